"""Runs the real search and features on training questions, and labels what they give."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from postilla import Asker, Message, Postilla
from postilla.answer.features import Candidate, candidates_of, context_features, read_closely
from postilla.answer.judge import Judgement, rank
from postilla.answer.quote import quoted_answer
from postilla.models.suite import Models
from postilla.models.weights import Features, Linear
from postilla.retrieval.query import following
from postilla.service.ask import HITS
from postilla.service.request import Request, Stopwatch
from postilla.service.searching import Searcher
from postilla.text.questions import parted
from postilla.text.terms import terms
from postilla.types import Search
from training.questions import Question, talk

_CHATTER_EVERY = 12  # one question in this many is also asked after chatter
_SHORT_TERMS, _LONG_EVERY = 3, 5


@dataclass(frozen=True)
class Seen:
    question: Question
    search: Search
    candidates: Sequence[Candidate]
    # If sentences come before the question: their features, and whether they are needed.
    openings: Sequence[tuple[Features, bool]]
    features: Features | None = None
    is_right: bool = False  # a sure answer would hold the evidence

    @property
    def answering(self) -> list[bool]:
        asked = self.question
        return [asked.is_answered_by(c.hit.source, c.match.passage) for c in self.candidates]


def searched(questions: Sequence[Question], app: Postilla) -> Iterator[Seen]:
    """Each question is searched with the context that it really needs."""
    chance, models = random.Random(0), app.models
    searcher = _searcher(app)
    for number, question in enumerate(questions):
        search, contexts = searcher.search(question.text), []
        told, asked = parted(search.inquiry.question)
        if question.earlier:
            search = _after(searcher, search, question.earlier)
        elif told:
            alone, is_needed = searcher.search(asked), question.kind != "chatter"
            contexts.append((context_features(alone, search, models), is_needed))
            search = search if is_needed else alone
        elif number % _CHATTER_EVERY == 0:
            own = [t for t in talk() if t["language"] == search.inquiry.language] or talk()
            chatter = chance.choice([t["text"] for t in own if t["kind"] == "chatter"])
            padded = searcher.search(f"{chatter} {question.text}")
            if parted(padded.inquiry.question)[0]:
                contexts.append((context_features(search, padded, models), False))
        if not search.inquiry.wants_overview:
            search = searcher.for_judge(search)
            found = candidates_of(search, models, searcher.family == "english")
            yield Seen(question, search, found, contexts)


def read(seen: Seen, ranking: Linear, models: Models, family: str) -> Seen:
    ranked = rank(seen.candidates, ranking)
    ranked, features = read_closely(seen.search, ranked, models, family == "english")
    answer = quoted_answer("", [Judgement(seen.search, "sure", candidates=ranked)])
    is_right = any(seen.question.is_answered_by(one.source, one) for one in answer.citations)
    return replace(seen, candidates=ranked, features=features, is_right=is_right)


def turns(questions: Sequence[Question], app: Postilla) -> Iterator[tuple[Features, bool]]:
    """Covered follow-ups, and somewhat more changes of subject.

    Most of the changes are as short as follow-ups are, or length would give them away.
    """
    chance, searcher = random.Random(0), _searcher(app)
    follow_ups = [one for one in questions if one.earlier and one.evidence]
    whole = [one for one in questions if not one.earlier and not parted(one.text)[0]]
    short = [one for one in whole if len(terms(one.text, searcher.languages[0])) <= _SHORT_TERMS]
    changes = [*short[: len(follow_ups) * 3 // 2], *whole[-len(follow_ups) // _LONG_EVERY :]]
    for question in (*follow_ups, *changes):
        alone = searcher.search(question.text)
        in_context = _after(searcher, alone, question.earlier or chance.choice(whole).text)
        yield context_features(alone, in_context, app.models), bool(question.earlier)


def _searcher(app: Postilla) -> Searcher:
    return Searcher(app._parts, Request("", Asker("")), HITS, "reranked", Stopwatch(), True)


def _after(searcher: Searcher, search: Search, earlier: str) -> Search:
    return searcher.run(following(search.inquiry, [Message("user", earlier)]), False)
