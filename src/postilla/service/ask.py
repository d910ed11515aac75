"""A question from start to end: context, search, judge, write, record."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, zip_longest
from typing import TYPE_CHECKING

from postilla.answer.judge import Judgement, judge
from postilla.answer.quote import quoted_answer, refusal
from postilla.answer.small_talk import small_talk
from postilla.answer.wording import phrase
from postilla.service.parts import Parts
from postilla.service.request import Request, Stopwatch
from postilla.service.searching import Searcher
from postilla.service.taught import Taught
from postilla.service.turn import Turn
from postilla.text.questions import questions_in
from postilla.types import Answer, Explanation, Hit, Hits, Message, Quoted, Search

if TYPE_CHECKING:
    from postilla.models.chat import Chat

HITS = 8  # chunks, from which the judge takes its passages
_BEST_HITS = 5
_MOST_QUESTIONS = 3  # in one message


def ask(
    parts: Parts, turn: Turn, explain: Callable[[Explanation], None] | None = None
) -> Generator[str | Answer, None, None]:
    """The answer's text piece by piece, then the Answer."""
    with turn.logging_failure():
        request = turn.context()
        answer = turn.reply() or small_talk(request.question, parts.models().weights.small_talk)
        if answer:
            yield Quoted(answer.answer)
        else:
            answer = yield from _answer(parts, turn, request, explain)
    yield turn.record(answer)


def _answer(
    parts: Parts, turn: Turn, request: Request, explain: Callable[[Explanation], None] | None
) -> Generator[str, None, Answer]:
    watch = Stopwatch()
    searcher = Searcher(parts, request, HITS, "reranked", watch, for_answer=True)
    taught = Taught(parts, searcher)
    judgements = [
        _judge(parts, searcher, taught, search)
        for search in _search_each(searcher, request, taught)
    ]
    chat = turn.chat
    if _is_not_covered(turn, judgements):
        rule = "an administrator found that it is not covered"
        judgements, chat = [replace(one, outcome="refused", rule=rule) for one in judgements], None
    watch.lap("judge")
    hits = _best_hits(judgements, is_for_model=bool(chat))
    turn.searched(Hits(hits, request.question, watch.milliseconds()))
    if explain:
        for judgement in judgements:
            explain(judgement.explanation())

    answer = yield from _write(parts, chat, request, judgements, hits)
    watch.lap("answer")
    return replace(
        answer,
        confidence=max(judgement.confidence for judgement in judgements),
        certainty=min(judgement.certainty for judgement in judgements),
        taught=all(one.taught and one.best_passage_in(answer.citations) for one in judgements),
        contact=_contact(answer, [*hits, *_weighed(judgements)], parts.settings.contact),
        notices=(*answer.notices, *_source_notices(parts, answer)),
        timings_ms={**answer.timings_ms, **watch.milliseconds()},
    )


def _search_each(searcher: Searcher, request: Request, taught: Taught) -> list[Search]:
    """A search for each question of the message, or one for all if one follows up another."""
    message = request.standalone or request.question
    history = () if request.standalone else request.history
    votes = searcher.models.weights.small_talk
    asked = [one for one in questions_in(message) if not small_talk(one, votes)]
    if asked != [message] and taught.has(message):
        asked = [message]
    if 1 < len(asked) <= _MOST_QUESTIONS:
        later = [
            searcher.search(question, [Message("user", before)])
            for before, question in pairwise(asked)
        ]
        if not any(search.inquiry.earlier for search in later):
            return [searcher.search(asked[0], history), *later]
    message = asked[0] if len(asked) == 1 else message
    return [searcher.search(message, history)]


def _judge(parts: Parts, searcher: Searcher, taught: Taught, whole: Search) -> Judgement:
    """A taught answer comes first, unless what is remembered of the asker picks another rule."""
    search = searcher.for_judge(searcher.without_chatter(whole))
    chosen = taught.judgement(whole, search)
    if chosen and not any(case.fact for case in search.cases):
        return chosen
    judged = judge(search, searcher.models, searcher.family, parts.settings)
    if chosen is None:
        return judged
    ours, theirs = chosen.candidates[0].match.passage, judged.candidates[0].match.passage
    is_own_rule = any(case.fact for case in judged.cases) and ours.text not in theirs.text
    return judged if is_own_rule else chosen


def _is_not_covered(turn: Turn, judgements: Sequence[Judgement]) -> bool:
    """Whether an admin marked the question as not covered, with the same best passages."""
    best = [one.candidates[0] for one in judgements if one.candidates]
    passages, taught = [one.match.passage.text for one in best], any(j.taught for j in judgements)
    return len(best) == len(judgements) and turn.is_not_covered(passages, taught)


def _best_hits(judgements: Sequence[Judgement], is_for_model: bool) -> list[Hit]:
    """The hits to record: each search's best in turn, and all that a language model will read."""
    theirs = [one.candidates[0].hit for one in judgements if one.cases or one.taught]
    ranks = zip_longest(*(one.search.hits[:_BEST_HITS] for one in judgements))
    weighed = _weighed(judgements) if is_for_model else []
    hits = (*theirs, *(hit for rank in ranks for hit in rank if hit), *weighed)
    return list({(hit.document.id, hit.chunk.start): hit for hit in hits}.values())


def _weighed(judgements: Sequence[Judgement]) -> list[Hit]:
    return [candidate.hit for one in judgements for candidate in one.candidates]


def _write(
    parts: Parts,
    chat: "Chat | None",
    request: Request,
    judgements: Sequence[Judgement],
    hits: Sequence[Hit],
) -> Generator[str, None, Answer]:
    """A language model's answer if there is one; else quotes, or a refusal."""
    language = judgements[0].search.inquiry.language
    attempt = Answer(request.question, False, "")
    if chat:
        from postilla.service.generating import generated

        attempt = yield from generated(parts, chat, request, judgements, hits)
    if attempt.answered:
        return attempt
    # The model said that the sources do not answer. That stands, unless the answer was taught.
    if attempt.mode == "llm" and not any(one.taught for one in judgements):
        worded = refusal(request.question, hits, language)
        answer = replace(attempt, answer=worded.answer, nearest=worded.nearest)
    else:
        answer = quoted_answer(request.question, judgements)
        answer = replace(answer, notices=(*attempt.notices, *answer.notices), tokens=attempt.tokens)
    yield Quoted(answer.answer)
    return answer


def _contact(answer: Answer, hits: Sequence[Hit], general: str) -> str | None:
    """Whom to ask after a refused or unsure answer: the nearest document's owner, or `general`."""
    if answer.outcome not in ("refused", "unsure"):
        return None
    nearest = answer.citations or answer.nearest
    owners = {hit.document.id: hit.document.owner for hit in hits}
    return (owners.get(nearest[0].document) if nearest else None) or general.strip() or None


def _source_notices(parts: Parts, answer: Answer) -> Iterator[str]:
    """A notice for each cited file that the last ingest could not read, or could not date."""
    for root, source in dict.fromkeys((cited.root, cited.source) for cited in answer.citations):
        state = parts.catalogue.file(root, source)
        if state and state.status == "failed":
            yield phrase("stale", answer.language, source)
        elif state and state.undated:
            yield phrase("undated", answer.language, source)
