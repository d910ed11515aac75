"""Searching, answering and checking."""

from collections.abc import AsyncIterator
from dataclasses import asdict

from fastapi import APIRouter, Response

from postilla.interfaces.http import schemas
from postilla.interfaces.http.context import Visitor, finished
from postilla.interfaces.http.replies import discreet, event, event_stream, shown_to
from postilla.types import Answer, Verdict

router = APIRouter(prefix="/api", tags=["questions"])


@router.post("/search", response_model=schemas.Results)
async def search(body: schemas.Search, visit: Visitor) -> Response:
    """The best `k` chunks, however weak."""
    hits = await visit.in_turn(
        lambda: visit.app.search(body.question, body.k, asker=visit.asker, **body.options())
    )
    return shown_to(visit.asker, hits.to_dict())


@router.post("/ask", response_model=Answer, responses=schemas.content("text/event-stream"))
async def ask(body: schemas.Ask, visit: Visitor) -> Response:
    """An answer with citations. Tell its kind by `outcome`, never by its wording.

    - `sure`: it answers the question. With `conflict`, two documents disagree and both are quoted.
    - `unsure`: up to three passages that may not answer it. Do not present them as the answer.
    - `refused`: the documents do not cover it; `nearest` names those that came closest.
    - `chat`: the reply to a greeting, thanks or a fact to remember, with no citation.

    `answered` is true for `sure` and `unsure` alone. In `answer`, a line that begins with `### `
    heads a passage, or one of several questions. A citation's `links` are those inside its quote.
    """
    pieces = await visit.answering(body.question, conversation=body.conversation, **body.options())
    if not body.stream:
        return shown_to(visit.asker, (await finished(pieces)).to_dict())

    async def events() -> AsyncIterator[str]:
        async for piece in pieces:
            if isinstance(piece, Answer):
                yield event(discreet(visit.asker, piece.to_dict()), "answer")
            elif piece:
                yield event({"text": piece}, "text")

    return event_stream(events, visit.asker)


@router.post("/verify", response_model=Verdict)
async def verify(body: schemas.Verify, visit: Visitor) -> Response:
    """Whether the passages support a claim; with none given, whether the documents do."""
    verdict = await visit.in_turn(
        lambda: visit.app.verify(
            body.claim, body.passages, asker=visit.asker, filters=body.filters.checked()
        )
    )
    return shown_to(visit.asker, asdict(verdict))
