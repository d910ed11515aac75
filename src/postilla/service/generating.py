"""Asks a language model for the answer, and marks it unsure where the judge was."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import cache

from postilla.answer.conflicts import rival_of
from postilla.answer.generate import sources
from postilla.answer.generate.exchange import Brief, NoUsableReply, generate
from postilla.answer.judge import Judgement
from postilla.answer.wording import phrase
from postilla.models.chat import Chat
from postilla.models.chat_reply import estimate_tokens
from postilla.service import browsing
from postilla.service.parts import Parts
from postilla.service.request import Request
from postilla.types import Answer, Document, Hit, Match, Span


def generated(
    parts: Parts, chat: Chat, request: Request, judgements: Sequence[Judgement], hits: Sequence[Hit]
) -> Generator[str, None, Answer]:
    """The answer's text piece by piece, then the Answer.

    It is not `answered` if the model was not asked, failed or declined. Of those, only a declined
    one has the `mode` "llm".
    """
    settings, inquiry = parts.settings, judgements[0].search.inquiry
    judgements = [replace(j, outcome="sure") if sources.summarises(j) else j for j in judgements]
    corpus = _whole_corpus(parts, request, hits) if settings.whole_corpus else None
    nothing = Answer(request.question, False, "")
    # Despite a refusal, the model is asked if it has tools or will read more than the judge did.
    if all(one.outcome == "refused" for one in judgements) and not (corpus or request.tools):
        return nothing

    @cache
    def read(document: Document) -> tuple[str, Sequence[Span]]:
        return browsing.document(parts, request.asker, document.id)[1:]

    def reading(budget: float) -> sources.Reading:
        if corpus and budget >= settings.context_tokens:
            return sources.everything(corpus)
        return sources.gather(judgements, hits, None if request.filters.section else read, budget)

    brief = Brief(
        request.question, inquiry.language, request.history, request.facts, request.tools,
        request.instructions, request.standalone or inquiry.earlier,
    )  # fmt: skip
    try:
        answer = yield from generate(brief, reading, chat, parts.models(), settings)
    except NoUsableReply as failure:
        return replace(nothing, notices=(failure.notice,), tokens=failure.tokens)
    if not answer.answered:
        return answer
    conflict = any(map(rival_of, judgements))
    is_sure = not conflict and all(
        one.outcome == "sure"
        and (sources.summarises(one) or one.best_document_in(answer.citations))
        for one in judgements
    )
    names = [] if is_sure else ["conflict" if conflict else "model_unsure"]
    names += ["too_large"] if settings.whole_corpus and not corpus else []
    return replace(
        answer,
        outcome=answer.outcome if is_sure else "unsure",
        conflict=conflict,
        notices=(*(phrase(name, inquiry.language) for name in names), *answer.notices),
    )


def _whole_corpus(parts: Parts, request: Request, hits: Sequence[Hit]) -> list[Hit] | None:
    """All that the asker may search, with the hits first; None if it does not fit the budget."""
    found = {(hit.document.id, hit.chunk.start) for hit in hits}
    everything, tokens = list(hits), 0
    with parts.index.searching(request.asker, request.filters) as view:
        for document, chunk in view.all_chunks():
            own = chunk.excerpt(chunk.passages[0][0], chunk.end)
            tokens += estimate_tokens(own.text)
            if tokens > parts.settings.context_tokens:
                return None
            if (document.id, chunk.start) not in found:
                everything.append(Hit(document, chunk, (Match(own, 0.0, 0.0),), 0.0))
    return everything
