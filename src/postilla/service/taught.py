"""Brings what was taught to bear on a question."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from postilla.answer.features import Candidate
from postilla.answer.judge import Judgement
from postilla.answer.taught import Pair, first_impression, same_question
from postilla.errors import StoreError
from postilla.models.suite import Models
from postilla.service.following import Follower, Stretch
from postilla.service.parts import Parts
from postilla.service.searching import Searcher
from postilla.store.lessons import Lesson, Lessons
from postilla.store.records import Stamp
from postilla.text.passages import heading_path
from postilla.text.terms import words
from postilla.types import Hit, Inquiry, Search

# Of the taught questions, this many are compared by their words, and this many read closely.
_NEAREST, _READ = 8, 2


class _Followed(NamedTuple):
    when: tuple[Stamp | None, dt.date]
    follower: Follower
    places: dict[str, Sequence[Stretch]]  # by lesson


class Syllabus:
    """One edition of a tenant's taught answers, held in memory between questions."""

    def __init__(self, parts: Parts, tenant: str, models: Models, edition: str) -> None:
        self._parts, self._tenant = parts, tenant
        self._store = Lessons(parts.catalogue, tenant)
        self.key = edition, models.names.embedder
        # Where a question has several answers, a limited one comes first, then the newest.
        self._lessons = sorted(
            self._store.all(), key=lambda one: (bool(one.groups), one.created_at), reverse=True
        )
        self._by_words: dict[tuple[str, ...], list[Lesson]] = {}
        for lesson in self._lessons:
            self._by_words.setdefault(tuple(words(lesson.question)), []).append(lesson)
        self._vectors = self._embedded(models)
        self._followed: _Followed | None = None

    def __len__(self) -> int:
        return len(self._lessons)

    def exact(self, question: str) -> list[Lesson]:
        return self._by_words.get(tuple(words(question)), [])

    def nearest(self, vector: np.ndarray) -> list[tuple[Lesson, float]]:
        cosines = self._vectors @ vector
        order = np.argsort(-cosines, kind="stable")[:_NEAREST]
        return [(self._lessons[number], float(cosines[number])) for number in order]

    def places(self, lesson: Lesson) -> Sequence[Stretch]:
        """Where its words stand today: in its document, and in the copy of it that is searched."""
        today = self._parts.catalogue.stamp(), dt.date.today()
        followed = self._followed
        if followed is None or followed.when != today:
            followed = self._followed = _Followed(today, Follower(self._parts, self._tenant), {})
        _, follower, known = followed
        if lesson.id not in known:
            current = self._store.get(lesson.id)  # it may have moved since this was loaded
            stretch = current and follower.standing(current).stretch
            known[lesson.id] = (stretch, follower.searched(stretch)) if stretch else ()
        return known[lesson.id]

    def _embedded(self, models: Models) -> np.ndarray:
        vectors = self._store.vectors(models.names.embedder)
        if new := [lesson for lesson in self._lessons if lesson.id not in vectors]:
            made = models.embedder.embed_queries([lesson.question for lesson in new])
            by_id = {lesson.id: vector for lesson, vector in zip(new, made, strict=True)}
            vectors |= by_id
            with suppress(StoreError):  # a read-only home makes them again next time
                self._store.set_vectors(models.names.embedder, by_id)
        return np.array([vectors[lesson.id] for lesson in self._lessons], np.float32)


class Taught:
    """The taught answers that one asker may be given."""

    def __init__(self, parts: Parts, searcher: Searcher) -> None:
        self._parts, self._searcher = parts, searcher

    def has(self, message: str) -> bool:
        """Whether these very words were taught."""
        lessons = self._syllabus.exact(message) if self._searcher.edition else []
        return any(self._hit(self._searcher.inquiry(message), lesson) for lesson in lessons)

    def judgement(self, whole: Search, search: Search) -> Judgement | None:
        """A sure one, if a taught answer fits.

        `whole` is the search for all that was typed, and `search` the one that was settled on.
        """
        if not (self._searcher.edition and search.hits and len(self._syllabus)):
            return None
        for reading in {one.inquiry.question: one for one in (whole, search)}.values():
            if found := self._exact(reading) or self._alike(reading):
                hit, chance = found
                best, rule = Candidate(hit, hit.matches[0], {}, 1.0), "an administrator taught it"
                return Judgement(search, "sure", chance, chance, [best], rule=rule, taught=True)
        return None

    @property
    def _syllabus(self) -> Syllabus:
        searcher, kept = self._searcher, self._parts.syllabuses
        edition, tenant = searcher.edition or "", searcher.tenant
        own = kept.get(tenant)
        if own is None or own.key != (edition, searcher.models.names.embedder):
            own = kept[tenant] = Syllabus(self._parts, tenant, searcher.models, edition)
        return own

    def _exact(self, search: Search) -> tuple[Hit, float] | None:
        typed = meant = search.inquiry.question
        for written, reworded in reversed(search.inquiry.rewordings):
            typed = typed.replace(reworded, written)
        lessons = [*self._syllabus.exact(typed), *self._syllabus.exact(meant)]
        hits = (self._fitting(search, lesson) for lesson in lessons)
        return next(((hit, 1.0) for hit in hits if hit), None)

    def _alike(self, search: Search) -> tuple[Hit, float] | None:
        if not search.hits or search.inquiry.is_fragment:
            return None
        models, family = self._searcher.models, self._searcher.family
        glanced = [(first_impression(p, models, family), p, one) for p, one in self._pairs(search)]
        likely = sorted((one for one in glanced if one[0]), key=lambda one: -one[0])
        found = ((self._fitting(search, lesson), pair) for _, pair, lesson in likely)
        read = [
            (hit, same_question(pair, models, family))
            for hit, pair in islice(((hit, pair) for hit, pair in found if hit), _READ)
        ]
        return max((one for one in read if one[1]), key=lambda one: one[1], default=None)

    def _pairs(self, search: Search) -> Iterator[tuple[Pair, Lesson]]:
        vector = self._searcher.vector(search.inquiry.question)
        for lesson, cosine in self._syllabus.nearest(vector):
            question = _reworded_like(search.inquiry, lesson.question)
            if question != lesson.question:
                cosine = float(self._searcher.vector(question) @ vector)
            passage = f"{heading_path(lesson.title, lesson.section)}\n{lesson.quote}"
            yield Pair(search, question, passage, cosine), lesson

    def _fitting(self, search: Search, lesson: Lesson) -> Hit | None:
        """A follow-up may be about more than its own words say, so search must agree."""
        hit = self._hit(search.inquiry, lesson)
        if hit is None or not search.inquiry.earlier:
            return hit
        start = hit.matches[0].passage.start
        own = (one.chunk for one in search.hits if one.document == hit.document)
        return hit if any(chunk.start <= start < chunk.end for chunk in own) else None

    def _hit(self, inquiry: Inquiry, lesson: Lesson) -> Hit | None:
        """The lesson's words, if the asker's audience, day and filters let them be searched."""
        places = self._syllabus.places(lesson)
        return next((p.hit() for p in places if self._searcher.may_search(inquiry, p.points)), None)


def _reworded_like(inquiry: Inquiry, question: str) -> str:
    for written, meant in inquiry.rewordings:
        parts = re.split(rf"(?<!\w){re.escape(written)}(?!\w)", question, flags=re.IGNORECASE)
        question = meant.join(parts)
    return question
