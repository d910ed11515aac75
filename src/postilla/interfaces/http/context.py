"""What the routes share: the service, the queues, and the request's asker."""

import os
from collections.abc import AsyncIterator, Callable, Generator
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from postilla.interfaces.http.identity import Doorkeeper, Identity
from postilla.interfaces.http.limits import Lane, RateLimit
from postilla.interfaces.http.metrics import Metrics
from postilla.service.app import Postilla
from postilla.types import Answer, Asker

T = TypeVar("T")
_RUNNING_WITH_LLM = 16  # they mostly wait for the other server


class Site:
    def __init__(self, app: Postilla, local: Asker | None) -> None:
        settings = app.settings
        usual = _RUNNING_WITH_LLM if settings.llm else 2 * (settings.threads or os.cpu_count() or 1)
        self.app = app
        self.doorkeeper = Doorkeeper(app, local)
        self.rate = RateLimit(settings.requests_per_minute)
        self.questions = Lane(settings.max_running or min(usual, 16), settings.max_waiting)
        self.files = Lane(2, settings.max_waiting)
        # Changes may wait long for an ingest, and must hold up nothing else meanwhile.
        self.changes = Lane(1, settings.max_waiting)
        self.metrics = Metrics(lambda: self.questions.admitted)

    def close(self) -> None:
        for lane in (self.questions, self.files, self.changes):
            lane.close()


@dataclass(frozen=True)
class Visit:
    request: Request
    site: Site
    identity: Identity

    @property
    def app(self) -> Postilla:
        return self.site.app

    @property
    def asker(self) -> Asker:
        return self.identity.asker

    async def in_turn(self, call: Callable[[], T]) -> T:
        """For work that runs a model."""
        return await self.site.questions.run(self.request, call)

    async def answering(self, question: str, **options: Any) -> AsyncIterator[str | Answer]:
        def pieces() -> Generator[str | Answer, None, None]:
            stream = self.app.stream(question, asker=self.asker, **options)
            try:
                for piece in stream:
                    if isinstance(piece, Answer):
                        self.site.metrics.count_answer(piece)
                    yield piece
            finally:
                stream.close()

        return await self.site.questions.stream(self.request, pieces)


async def finished(pieces: AsyncIterator[str | Answer]) -> Answer:
    return await anext(piece async for piece in pieces if isinstance(piece, Answer))


# The gate has checked the token already; naming the scheme puts it in the OpenAPI document.
async def _visit(
    request: Request, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]
) -> Visit:
    return Visit(request, request.app.state.site, request.state.identity)


Visitor = Annotated[Visit, Depends(_visit)]
