"""Finds a taught answer's words in today's documents, or the words that took their place.

This reads all of a tenant's documents, so that a taught answer has one place for everybody.
Whoever shows what was found must first check it against the reader's own view.
"""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from typing import Literal

from postilla.answer.units import units_of
from postilla.errors import StoreError
from postilla.service.browsing import joined
from postilla.service.parts import Parts
from postilla.store.lessons import Lesson, Lessons
from postilla.store.points import CHUNK_TERMS, Query, chunk_point, revision_of, term_ids
from postilla.store.records import Stored, previous_id
from postilla.text.terms import terms, words
from postilla.types import SECTION_SEPARATOR, Chunk, Document, Excerpt, Hit, Match

# "waiting" and "expired" documents are not yet, or no longer, in force.
State = Literal["active", "waiting", "expired", "changed", "gone"]

_CHUNKS_SEARCHED = 12
# Shares of words in common, in order. From the first, a stretch probably replaced the quote; from
# the second, it is the same sentence after an edit.
_ALIKE, _EDITED = 0.45, 0.7
_DISTINCTIVE_WORDS = 12  # a shorter sentence may stand in another policy by chance
_SAME_SECTION = 0.1
_LINK_ADDRESS = re.compile(r"(?<=\])\([^)]*\)")
_TYPOGRAPHY = str.maketrans("‘’“”«»–—\u00a0", '\'\'""""-- ')


class Text:
    """One revision of a document, in one piece."""

    def __init__(self, stored: Stored, document: Document) -> None:
        self.document, self.revision = document, stored.revision
        self.chunks, self.is_copy = stored.chunks, stored.is_copy
        self._superseded = stored.superseded
        text, spans = joined(stored.chunks)
        self.whole = Chunk(text, 0, spans, ())

    @property
    def state(self) -> State:
        today, own = dt.date.today().isoformat(), self.document
        if (own.expires or today) < today or (self._superseded or "9999") <= today:
            return "expired"
        return "waiting" if (own.effective or today) > today else "active"

    def as_typed(self, quote: str) -> list["Stretch"]:
        """Where words that a person copied stand, ignoring case, punctuation and markup."""
        said = re.findall(r"[^\W_]+", _LINK_ADDRESS.sub("", quote))
        # Whole words and numbers only: "6 days" is not in "26 days", nor in "2.6 days".
        inner = r"[\W_]+".join(said)
        return self._widened(rf"(?i)(?<![^\W_])(?<!\d[.,]){inner}(?![^\W_]|[.,]\d)")

    def containing(self, quote: str) -> list["Stretch"]:
        return self._widened(r"\s+".join(map(re.escape, quote.translate(_TYPOGRAPHY).split())))

    def exactly(self, quote: str) -> list["Stretch"]:
        """Where the quote is whole sentences. With "Part-time" in front, it is another rule."""
        return [one for one in self.containing(quote) if same_words(one.excerpt.text, quote)]

    def sentences(self, start: int, end: int) -> list[Excerpt]:
        """The sentences that overlap this part of the text, without headings and table headers."""
        inside = (span for span in self.whole.spans if span.end > start and span.start < end)
        spans = tuple(span for span in inside if span.kind not in ("heading", "header"))
        hit = Hit(self.document, replace(self.whole, spans=spans), (), 0)
        found = (unit.excerpt for unit in units_of(hit))
        return [one for one in found if one.end > start and one.start < end]

    def stretch(self, start: int, end: int) -> "Stretch":
        return Stretch(self, self.whole.excerpt(start, end))

    def _widened(self, pattern: str) -> list["Stretch"]:
        """Each match, widened to whole sentences, items or rows."""
        places = (self.sentences(*found.span()) for found in re.finditer(pattern, self._plain))
        return [self.stretch(own[0].start, own[-1].end) for own in places if own]

    @cached_property
    def _plain(self) -> str:
        return self.whole.text.translate(_TYPOGRAPHY)


@dataclass(frozen=True, slots=True)
class Stretch:
    text: Text
    excerpt: Excerpt

    @property
    def document(self) -> Document:
        return self.text.document

    @property
    def place(self) -> tuple[str, str]:
        return self.document.id, self.excerpt.section

    @property
    def points(self) -> list[int]:
        """The index's ids for the chunks that hold it."""
        return [chunk_point(self.text.revision, number) for number in self._chunk_numbers()]

    def hit(self) -> Hit:
        """As a search would find it. If it lies across two chunks, they are joined."""
        numbers = self._chunk_numbers()
        chunk, last = self.text.chunks[numbers[0]], self.text.chunks[numbers[-1]]
        if last is not chunk:
            inside = (s for s in self.text.whole.spans if chunk.start < s.end)
            chunk = replace(
                chunk,
                text=self.text.whole.text[chunk.start : last.end],
                spans=tuple(s.within(chunk.start, last.end) for s in inside if s.start < last.end),
                passages=tuple(p for n in numbers for p in self.text.chunks[n].passages),
            )
        return Hit(self.document, chunk, (Match(self.excerpt, 1.0, 1.0),), 1.0)

    def _chunk_numbers(self) -> list[int]:
        start, end, chunks = self.excerpt.start, self.excerpt.end, list(enumerate(self.text.chunks))
        holding = [n for n, chunk in chunks if chunk.start <= start and end <= chunk.end]
        return holding[:1] or [n for n, chunk in chunks if chunk.start < end and start < chunk.end]


@dataclass(frozen=True, slots=True)
class Standing:
    lesson: Lesson
    state: State
    stretch: Stretch | None = None  # where its words are
    successor: Stretch | None = None


class Follower:
    """Finds where taught quotes stand today. It caches documents: make a new one after a change."""

    def __init__(self, parts: Parts, tenant: str) -> None:
        self._parts, self._tenant = parts, tenant
        self._lessons = Lessons(parts.catalogue, tenant)
        self._texts: dict[int, Text | None] = {}

    def text(self, document: str) -> Text | None:
        revision = self._lessons.revision_of(document)
        return None if revision is None else self._read(revision)

    def standing(self, lesson: Lesson) -> Standing:
        """Where the lesson's quote is today. If it has moved, its new place is stored."""
        own = self.text(lesson.document)
        if own and own.state == "waiting" and (previous := self.text(previous_id(lesson.document))):
            # The previous version is still in force. The lesson stays tied to the new one, so that
            # it is checked against that on its first day.
            held = (
                s for s in previous.exactly(lesson.quote) if s.excerpt.section == lesson.section
            )
            if previous.state == "active" and (stretch := next(held, None)):
                return Standing(lesson, "active", stretch)
        found = own.exactly(lesson.quote) if own else []
        stayed = min(
            (one for one in found if one.place not in lesson.elsewhere),
            key=lambda one: (
                one.excerpt.section != lesson.section,
                abs(one.excerpt.start - lesson.start),
            ),
            default=None,
        )
        if stayed and stayed.text.state != "expired":
            return Standing(self._moved(lesson, stayed), stayed.text.state, stayed)

        near = [one for one in self._near(lesson.quote) if one[0].state != "expired"]
        likeness, successor = _successor(lesson, near)
        # If its own document has the sentence edited, the old words elsewhere are a stale copy.
        edited = _successor(lesson, [one for one in near if one[0] is own]) if own else (0, None)
        if edited[0] >= _EDITED:
            return Standing(lesson, "changed", None, edited[1])
        for text in dict.fromkeys(text for text, _ in near):
            for one in text.exactly(lesson.quote):
                if _is_a_move(lesson, one) and not (stayed and text.state == "waiting"):
                    return Standing(self._moved(lesson, one), text.state, one)
        successor = successor if likeness >= _ALIKE else None
        if stayed:
            return Standing(lesson, "expired", stayed, successor)
        return Standing(lesson, "changed" if successor else "gone", None, successor)

    def pointed(self, lesson: Lesson, stretch: Stretch) -> Lesson:
        """The lesson, tied to this stretch."""
        document, excerpt = stretch.document, stretch.excerpt
        texts = dict.fromkeys([stretch.text, *(text for text, _ in self._near(excerpt.text))])
        # Other places with the same words are noted, so that the lesson never moves to one. A
        # document that is not yet in force is left out, as it may be the next version.
        rivals = (text for text in texts if text is stretch.text or text.state == "active")
        places = {one.place for text in rivals for one in text.exactly(excerpt.text)}
        return replace(
            lesson,
            quote=excerpt.text,
            document=document.id,
            source=document.source,
            title=document.title,
            section=excerpt.section,
            start=excerpt.start,
            groups=document.groups,
            elsewhere=tuple(sorted(places - {stretch.place})),
        )

    def searched(self, stretch: Stretch) -> Stretch:
        """The same stretch in the indexed copy: of identical documents, only one is searched."""
        text = stretch.text
        twin = self._read(self._lessons.searched_twin(text.revision)) if text.is_copy else None
        return twin.stretch(stretch.excerpt.start, stretch.excerpt.end) if twin else stretch

    def _moved(self, lesson: Lesson, stretch: Stretch) -> Lesson:
        now = (*stretch.place, stretch.document.groups, stretch.document.title)
        if now == (lesson.document, lesson.section, lesson.groups, lesson.title):
            return lesson
        lesson = self.pointed(lesson, stretch)
        with suppress(StoreError):  # a read-only home finds it again each time
            self._lessons.move(lesson)
        return lesson

    def _near(self, quote: str) -> list[tuple[Text, Chunk]]:
        """The chunks that share most of the quote's rare words."""
        languages = self._parts.checked_manifest().languages
        own = term_ids(term for language in languages for term in terms(quote, language))
        query = Query(CHUNK_TERMS, dict.fromkeys(sorted(own), 1.0), _CHUNKS_SEARCHED)
        with self._parts.index.maintaining(self._tenant) as view:
            points = list(view.query([query])[0])
            chunks = view.chunks(points)
        found = ((self._read(revision_of(p)), chunks[p][1]) for p in points if p in chunks)
        return [(text, chunk) for text, chunk in found if text]

    def _read(self, revision: int) -> Text | None:
        if revision not in self._texts:
            catalogue = self._parts.catalogue
            stored = catalogue.stored(revision)
            text = Text(stored, catalogue.located(stored.document)) if stored else None
            self._texts[revision] = text
        return self._texts[revision]


def same_words(one: str, other: str) -> bool:
    return one.translate(_TYPOGRAPHY).split() == other.translate(_TYPOGRAPHY).split()


def _is_a_move(lesson: Lesson, found: Stretch) -> bool:
    headings = (s.rpartition(SECTION_SEPARATOR)[2] for s in (lesson.section, found.excerpt.section))
    is_familiar = found.document.title == lesson.title or next(headings) == next(headings) != ""
    is_distinctive = len(lesson.quote.split()) >= _DISTINCTIVE_WORDS
    return found.place not in lesson.elsewhere and (is_familiar or is_distinctive)


def _successor(lesson: Lesson, near: Sequence[tuple[Text, Chunk]]) -> tuple[float, Stretch | None]:
    """The run of sentences that is most like the quote, and how alike they are."""
    old = words(lesson.quote)
    matcher = SequenceMatcher(None, b=old, autojunk=False)
    best, found = 0.0, None
    for text, chunk in near:
        for run in _runs(text.sentences(chunk.start, chunk.end), len(old)):
            place = (text.document.id, run[0].section)
            bonus = _SAME_SECTION * (place == (lesson.document, lesson.section))
            # A place that already had these words when they were taught is the last choice.
            bonus -= _ALIKE * (place in lesson.elsewhere)
            matcher.set_seq1([word for one in run for word in words(one.text)])
            if matcher.quick_ratio() + bonus > best and matcher.ratio() + bonus > best:
                best, found = matcher.ratio() + bonus, text.stretch(run[0].start, run[-1].end)
    return best, found


def _runs(sentences: Sequence[Excerpt], length: int) -> Iterator[Sequence[Excerpt]]:
    """Neighbouring sentences of one section, with up to half as many words again as `length`."""
    for first, opening in enumerate(sentences):
        count = 0
        for last in range(first, len(sentences)):
            count += len(sentences[last].text.split())
            if last > first and (
                count > 1.5 * length or sentences[last].section != opening.section
            ):
                break
            yield sentences[first : last + 1]
