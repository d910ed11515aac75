"""What the routes share: the service, the queues, and the request's asker."""

import asyncio
import hashlib
import json
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from postilla.errors import StoreError
from postilla.interfaces.http.answering import Answering, Pieces
from postilla.interfaces.http.identity import Doorkeeper, Identity
from postilla.interfaces.http.limits import Lane, RateLimit
from postilla.interfaces.http.metrics import Metrics
from postilla.service.app import Postilla
from postilla.settings import usable_cores
from postilla.types import Answer, Asker, Notice

T = TypeVar("T")
_RUNNING_WITH_LLM = 16  # they mostly wait for the other server
_LOOKUPS = 8
_OTHER_PERSON = Notice(
    "X-Postilla-Person names someone other than who is signed in. Nothing was done.", "other_person"
)


class Site:
    def __init__(self, app: Postilla, local: Asker | None) -> None:
        settings = app.settings
        usual = _RUNNING_WITH_LLM if settings.llm else 2 * (settings.threads or usable_cores())
        self.app = app
        self.doorkeeper = Doorkeeper(app, local)
        # Of tokens and sessions. Every request needs one, so no other work may take these threads.
        self.lookups = ThreadPoolExecutor(_LOOKUPS, thread_name_prefix="lookup")
        self.rate = RateLimit(settings.requests_per_minute)
        self.questions = Lane(settings.max_running or min(usual, 16), settings.max_waiting)
        self.answering = Answering(self.questions)
        self.files = Lane(2, settings.max_waiting)
        # Changes may wait long for an ingest, and must hold up nothing else meanwhile.
        self.changes = Lane(1, settings.max_waiting)
        self.comparisons = Lane(1, settings.max_waiting)  # a first one may take minutes
        self.metrics = Metrics(lambda: self.questions.admitted)

    def close(self) -> None:
        self.answering.close()
        for lane in (self.questions, self.files, self.changes, self.comparisons):
            lane.close()
        self.lookups.shutdown(cancel_futures=True)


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

    @property
    def person(self) -> str:
        """Names the asker in a form that fits a header. It is no secret, and proves nothing."""
        names = json.dumps([self.asker.tenant, self.asker.user])
        return hashlib.sha256(names.encode()).hexdigest()[:32]

    async def in_turn(self, call: Callable[[], T]) -> T:
        """For work that runs a model."""
        return await self.site.questions.run(self.request, call)

    async def answering(self, question: str, **options: Any) -> AsyncIterator[str | Answer]:
        """It stops when the client hangs up."""

        def pieces() -> Pieces:
            return self._counted(self.app.stream(question, asker=self.asker, **options))

        return await self.site.questions.stream(self.request, pieces)

    async def keeping(
        self, question: str, conversation: str, **options: Any
    ) -> AsyncIterator[str | Answer]:
        """The question is saved first, and is answered even if the client hangs up."""

        def save() -> None:
            with suppress(StoreError):  # the answer will say so, if its turn cannot be saved either
                self.app.conversations(self.asker).begin(conversation, question.strip())

        # This only checks the question; the work begins with the first piece.
        stream = await asyncio.to_thread(
            self.app.stream, question, asker=self.asker, conversation=conversation, **options
        )
        job = await self.site.answering.start(self.asker, conversation, save, self._counted(stream))
        return job.listen()

    def _counted(self, stream: Pieces) -> Pieces:
        with closing(stream):
            for piece in stream:
                if isinstance(piece, Answer):
                    self.site.metrics.count_answer(piece)
                yield piece


async def finished(pieces: AsyncIterator[str | Answer]) -> Answer:
    return await anext(piece async for piece in pieces if isinstance(piece, Answer))


# The gate has checked the token already; naming the scheme puts it in the OpenAPI document.
async def _visit(
    request: Request, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]
) -> Visit:
    visit = Visit(request, request.app.state.site, request.state.identity)
    # A browser's tabs share one sign-in, so each tab says whose page it is showing.
    if request.headers.get("x-postilla-person", visit.person) != visit.person:
        raise HTTPException(409, _OTHER_PERSON)
    return visit


Visitor = Annotated[Visit, Depends(_visit)]
