"""A question from start to end: context, search, judge, write, record."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from postilla.answer.confidence import confidence
from postilla.answer.doubt import doubt_about_hits, doubt_about_quote
from postilla.answer.quoting import quoted_answer
from postilla.answer.refusal import refusal
from postilla.answer.relevance import read_out, score_units
from postilla.answer.selection import select
from postilla.answer.wording import phrase
from postilla.service.parts import Parts
from postilla.service.request import Request
from postilla.service.searching import search
from postilla.service.stopwatch import Stopwatch
from postilla.service.turn import Turn
from postilla.text.questions import asked_part, asks_for_fact
from postilla.types import Answer, Hit, Inquiry, Match, Quoted

if TYPE_CHECKING:
    from postilla.models.chat import Chat

_HITS = 5
# A language model can judge a doubtful case itself, so only a clear miss is kept from it.
_GENERATION_LENIENCY = 0.5


def ask(parts: Parts, turn: Turn) -> Generator[str | Answer, None, None]:
    """The answer's text piece by piece, then the Answer."""
    with turn.logging_failure():
        request = turn.context()
        watch, question = Stopwatch(), request.question
        reads = not parts.chat and asks_for_fact(question) and asked_part(question) == question
        hits, inquiry = search(parts, request, _HITS, "reranked", watch, ["reader"] * reads)
        turn.searched(hits)
        answer = None
        if parts.chat:
            answer = yield from _generated(parts, parts.chat, request, inquiry, hits)
        if answer is None or not answer.answered:
            answer = _without_generation(parts, request, inquiry, hits, answer)
            if not answer.answered and turn.only_tells():
                noted = phrase("noted", answer.language)
                answer = replace(answer, answer=noted, outcome="chat", nearest=())
            text = Quoted(answer.answer)
            text.key_words = answer.key_words
            yield text
        watch.lap("answer")
        notices = (*answer.notices, *_source_notices(parts, answer))
    timings = {**answer.timings_ms, **watch.milliseconds()}
    yield turn.record(replace(answer, notices=notices, timings_ms=timings))


def _without_generation(
    parts: Parts, request: Request, inquiry: Inquiry, hits: Sequence[Hit], attempt: Answer | None
) -> Answer:
    """`attempt` is the language model's refusal, or its failure if its mode is not "llm"."""
    if attempt and attempt.mode == "llm":
        worded = refusal(request.question, hits, inquiry.language)
        return replace(attempt, answer=worded.answer, nearest=worded.nearest)
    answer = _quoted(parts, request, inquiry, hits)
    if attempt:
        return replace(answer, notices=(*attempt.notices, *answer.notices), tokens=attempt.tokens)
    return answer


def _quoted(parts: Parts, request: Request, inquiry: Inquiry, hits: Sequence[Hit]) -> Answer:
    models = parts.models()
    readout = read_out(inquiry, hits, models) if hits else None
    sureness = confidence(inquiry, hits, readout, models)
    scored = []
    if hits and sureness >= parts.settings.refusal_threshold:
        scored = score_units(inquiry, hits, request.facts, readout, models)
    if not scored:
        refused = refusal(request.question, hits, inquiry.language)
        hint = "nothing_searched" if not hits else "scenario" if inquiry.has_scenario else None
        hints = (phrase(hint, inquiry.language),) if hint else ()
        return replace(refused, confidence=sureness, certainty=sureness, notices=hints)
    doubt = doubt_about_hits(inquiry, hits, sureness)
    selection = select(inquiry, scored, is_sure=not doubt)
    doubt = doubt or doubt_about_quote(inquiry, selection, models.reranker)
    answer = quoted_answer(request.question, inquiry, selection, readout, doubt)
    return replace(answer, confidence=sureness, certainty=sureness)


def _generated(
    parts: Parts, chat: "Chat", request: Request, inquiry: Inquiry, hits: Sequence[Hit]
) -> Generator[str, None, Answer]:
    from postilla.answer.generation import NoUsableReply, generate

    settings, models = parts.settings, parts.models()
    nothing = Answer(request.question, False, "")
    sureness = confidence(inquiry, hits, None, models)
    everything = _whole_corpus(parts, request, hits) if settings.whole_corpus else None
    is_clear_miss = sureness < _GENERATION_LENIENCY * settings.refusal_threshold
    if is_clear_miss and not (everything or request.tools):
        return nothing
    try:
        answer = yield from generate(
            request.question,
            everything or hits,
            chat=chat,
            models=models,
            settings=settings,
            language=inquiry.language,
            history=request.history,
            facts=request.facts,
            tools=request.tools,
            instructions=request.instructions,
        )
    except NoUsableReply as failure:
        return replace(nothing, notices=(str(failure),), tokens=failure.tokens)
    if settings.whole_corpus and everything is None:
        answer = replace(answer, notices=(*answer.notices, phrase("too_large", inquiry.language)))
    return replace(answer, confidence=sureness, certainty=sureness)


def _whole_corpus(parts: Parts, request: Request, hits: Sequence[Hit]) -> list[Hit] | None:
    """All that the asker may search, with the hits first; None if it does not fit the budget."""
    from postilla.answer.generation import fits_budget

    found = {(hit.document.id, hit.chunk.start) for hit in hits}
    everything, words = list(hits), 0
    with parts.index.searching(request.asker, request.filters) as view:
        for document, chunk in view.all_chunks():
            own = chunk.excerpt(chunk.passages[0][0], chunk.end)
            words += len(own.text.split())
            if not fits_budget(words, parts.settings):
                return None
            if (document.id, chunk.start) not in found:
                everything.append(Hit(document, chunk, (Match(own, 0.0, 0.0),), 0.0))
    return everything


def _source_notices(parts: Parts, answer: Answer) -> Iterator[str]:
    """What the last ingest found wrong with a cited file."""
    for root, source in dict.fromkeys((cited.root, cited.source) for cited in answer.citations):
        state = parts.catalogue.file(root, source)
        if state and state.status == "failed":
            yield phrase("stale", answer.language, source)
        elif state and state.undated:
            yield phrase("undated", answer.language, source)
