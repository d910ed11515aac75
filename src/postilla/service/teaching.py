"""An administrator ties questions to sentences, and staff's words to the documents' words."""

import datetime as dt
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from postilla.answer.quote import SURE_WORDS
from postilla.errors import NotFoundError, UsageError
from postilla.retrieval.vocabulary import has_words
from postilla.service import browsing
from postilla.service.following import Follower, Standing, State, Stretch, same_words
from postilla.service.parts import Parts
from postilla.service.request import checked_text
from postilla.store.lessons import Lesson, Lessons, Term
from postilla.store.records import PREVIOUS, Audience, Manifest
from postilla.text.terms import fold, terms, words
from postilla.types import Asker, Citation, Document, Notice

_LONGEST_TERM = 12  # words


@dataclass(frozen=True, slots=True)
class TaughtAnswer:
    """Its `quote` is served only while the `state` is "active"."""

    id: str
    question: str
    state: State
    document: str
    source: str
    title: str
    section: str
    quote: str
    start: int | None  # None when the document has lost the words
    created_at: str
    successor: Citation | None = None  # the words that probably took their place

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Imported:
    answers: int
    terms: int
    failed: tuple[str, ...]  # the reason for each line that was left out


class Teaching:
    """Teaches answers and terms. An administrator sees only the documents of their own groups."""

    def __init__(self, parts: Parts, admin: Asker) -> None:
        self._parts, self._admin = parts, admin

    def answer(
        self,
        question: str,
        quote: str,
        *,
        source: str | None = None,
        document: str | None = None,
        start: int | None = None,
        replaces: str | None = None,
    ) -> TaughtAnswer:
        """Tie a question to whole sentences of the document with this `source` or id.

        `start` tells repeats of the quote apart. It replaces the answer with the id `replaces`,
        and any that the same people were given for the same question.
        """
        follower = self._follower()
        new = self._lesson(follower, self._documents(), question, quote, source, document, start)
        self._store(follower, [new], [replaces] if replaces else [])
        return self._shown(new)

    def term(self, word: str, meaning: str) -> Term:
        """Read `word` in a question as `meaning`. It replaces an earlier meaning of the word."""
        languages = self._manifest().languages
        word, meaning = (
            " ".join(checked_text(text, noun, self._parts.settings).split())
            for text, noun in ((word, "word"), (meaning, "meaning"))
        )
        if max(len(words(word)), len(words(meaning))) > _LONGEST_TERM:
            message = f"A term and its meaning have at most {_LONGEST_TERM} words each. Shorten it."
            raise UsageError(Notice(message, "term_too_long", limit=_LONGEST_TERM))
        if words(word) == words(meaning):
            message = "The word and its meaning are the same. Give the documents' word second."
            raise UsageError(Notice(message, "term_same"))
        with self._parts.index.browsing(self._admin) as view:
            if not has_words(view, meaning, languages):
                message = f"No document has the words “{meaning}”. Write it as the documents do."
                raise NotFoundError(Notice(message, "term_not_found"))
        new = Term(_new_id(), word, meaning)
        with self._lessons.database.transaction():
            earlier = [old.id for old in self._lessons.terms() if words(old.word) == words(word)]
            self._lessons.change([new], earlier)
        return new

    def answers(self) -> list[TaughtAnswer]:
        """Oldest first, each as it stands in today's documents."""
        if not self._has_home():
            return []
        follower = self._follower()
        standings = map(follower.standing, self._lessons.all())
        return [self._shown(one) for one in standings if self._sees_lesson(follower, one)]

    def count(self) -> int:
        """How many answers the tenant was taught, counting those that this admin may not see."""
        return len(self._lessons.all()) if self._has_home() else 0

    def terms(self) -> list[Term]:
        """The taught terms whose meaning stands in a document that this admin may read."""
        if not (taught := self._lessons.terms() if self._has_home() else []):
            return []
        languages = self._manifest().languages
        with self._parts.index.browsing(self._admin) as view:
            return [term for term in taught if has_words(view, term.meaning, languages)]

    def forget(self, id: str) -> None:
        """Removes the taught answer or term with this id."""
        is_term = self._has_home() and any(term.id == id for term in self._lessons.terms())
        if not (is_term or self._is_seen(id)):
            message = "Nothing taught has that id. See `postilla teach list`."
            raise NotFoundError(Notice(message, "not_found"))
        self._lessons.change(drop=[id])

    def export(self) -> list[dict[str, Any]]:
        """Lines for `restore`. The answers' lines are a question set for `eval` too."""
        answers = [
            {
                "id": one.id,
                "question": one.question,
                "evidence": [{"source": one.source, "quote": one.quote, "start": one.start}],
                "state": one.state,
            }
            for one in self.answers()
        ]
        return [*answers, *({"word": t.word, "meaning": t.meaning} for t in self.terms())]

    def restore(self, lines: Iterable[object]) -> Imported:
        """Teach each line of an export. One that cannot be taught does not stop the others."""
        follower, documents = self._follower(), self._documents()
        new, term_count, failed = [], 0, []
        for number, line in enumerate(lines, 1):
            try:
                if isinstance(line, Mapping) and "word" in line:
                    self.term(line["word"], line.get("meaning", ""))
                    term_count += 1
                    continue
                question, quote, source, start = _answer_in(line)
                one = self._lesson(follower, documents, question, quote, source, None, start)
                # An export quotes whole sentences, so any more words mean that they were edited.
                is_export = isinstance(line, Mapping) and "state" in line
                if is_export and not same_words(one.lesson.quote, quote):
                    raise UsageError("Its sentence has changed. Read it, and teach it again.")
                new.append(one)
            except (UsageError, NotFoundError) as error:
                failed.append(f"Line {number}: {error}")
        if new:
            self._store(follower, new, [])
        return Imported(len(new), term_count, tuple(failed))

    def _lesson(
        self,
        follower: Follower,
        documents: list[Document],
        question: str,
        quote: str,
        source: str | None,
        document: str | None,
        start: int | None,
    ) -> Standing:
        question = " ".join(checked_text(question, "question", self._parts.settings).split())
        quote = checked_text(quote, "quote", self._parts.settings)
        texts = (follower.text(one.id) for one in _named(documents, source, document))
        # A selection in the text itself comes with its place, and may begin inside a word.
        found = [
            one
            for text in filter(None, texts)
            for one in (text.containing(quote) if start is not None else []) or text.as_typed(quote)
        ]
        if not found:
            message = (
                "The document does not have these words, or has them only as a heading. Copy "
                "the sentences as they stand in it: `postilla search` shows its text."
            )
            raise NotFoundError(Notice(message, "quote_not_found"))
        stretch = max(found, key=lambda one: _fit(one, question, start))
        if (count := len(stretch.excerpt.text.split())) > SURE_WORDS:
            message = (
                f"Those sentences have {count} words, and an answer at most {SURE_WORDS}. "
                "Quote only the ones that answer."
            )
            raise UsageError(Notice(message, "quote_too_long", limit=SURE_WORDS))
        now = dt.datetime.now(dt.UTC).isoformat(timespec="microseconds")
        blank = Lesson(_new_id(), question, "", now, "", "", "", "", 0, ())
        return Standing(follower.pointed(blank, stretch), stretch.text.state, stretch)

    def _store(self, follower: Follower, new: list[Standing], replaced: list[str]) -> None:
        # A question may have one answer for each audience.
        latest = {(*words(s.lesson.question), frozenset(s.lesson.groups)): s.lesson for s in new}
        asked = {key[:-1] for key in latest}
        same = (old for old in self._lessons.all() if tuple(words(old.question)) in asked)
        dropped = [id for id in replaced if self._is_seen(id)] + [
            old.lesson.id
            for old in map(follower.standing, same)
            if (*words(old.lesson.question), frozenset(old.lesson.groups)) in latest
            or (old.state not in ("active", "waiting") and self._sees_lesson(follower, old))
        ]
        models, lessons = self._parts.models(), list(latest.values())
        vectors = models.embedder.embed_queries([lesson.question for lesson in lessons])
        with self._lessons.database.transaction():
            self._lessons.change(lessons, dropped)
            by_id = {lesson.id: vector for lesson, vector in zip(lessons, vectors, strict=True)}
            self._lessons.set_vectors(models.names.embedder, by_id)

    def _shown(self, standing: Standing) -> TaughtAnswer:
        lesson, stretch, after = standing.lesson, standing.stretch, standing.successor
        is_shown = after is not None and self._sees(after.document.groups)
        return TaughtAnswer(
            lesson.id,
            lesson.question,
            "gone" if standing.state == "changed" and not is_shown else standing.state,
            lesson.document,
            lesson.source,
            lesson.title,
            lesson.section,
            stretch.excerpt.text if stretch else lesson.quote,
            stretch.excerpt.start if stretch else None,
            lesson.created_at,
            Citation.of("doc-1", after.document, after.excerpt) if after and is_shown else None,
        )

    def _is_seen(self, id: str) -> bool:
        if not self._has_home() or (lesson := self._lessons.get(id)) is None:
            return False
        follower = self._follower()
        return self._sees_lesson(follower, follower.standing(lesson))

    def _sees_lesson(self, follower: Follower, standing: Standing) -> bool:
        """Whether this admin may see it. If its quote has gone, its last known audience decides."""
        if standing.stretch:
            return self._sees(standing.stretch.document.groups)
        lesson = standing.lesson
        if text := follower.text(lesson.document):
            return self._sees(lesson.groups) and self._sees(text.document.groups)
        own = PurePosixPath(lesson.source.removesuffix(PREVIOUS))
        files = map(str, (own, *own.parents))  # it may be the member of an archive
        return self._sees(lesson.groups) and self._closed_files.isdisjoint(files)

    @cached_property
    def _closed_files(self) -> set[str]:
        """Files that have gone or are held back, and were last kept from this admin."""
        catalogue = self._parts.catalogue
        states = [(source, state) for (_, source), state in catalogue.departed().items()]
        for root in catalogue.roots():
            states += [one for one in catalogue.files(root).items() if one[1].status != "indexed"]
        return {
            source
            for source, state in states
            if state.tenant == self._admin.tenant
            and not all(limit.admits(self._admin) for limit in state.limits)
        }

    def _sees(self, groups: tuple[str, ...]) -> bool:
        return Audience(self._admin.tenant, groups).admits(self._admin)

    def _has_home(self) -> bool:
        return bool(self._parts.manifest() and self._parts.catalogue.manifest())

    def _documents(self) -> list[Document]:
        return browsing.documents(self._parts, self._admin)

    def _follower(self) -> Follower:
        self._manifest()
        return Follower(self._parts, self._admin.tenant)

    def _manifest(self) -> Manifest:
        manifest = self._parts.checked_manifest()
        if self._parts.catalogue.manifest() is None:
            raise UsageError("This home only reads another's index. Teach in that other home.")
        return manifest

    @property
    def _lessons(self) -> Lessons:
        return Lessons(self._parts.catalogue, self._admin.tenant)


def _named(documents: list[Document], source: str | None, id: str | None) -> list[Document]:
    """The documents with this id, else this path in their folder, else this name or whole path."""
    if id is None and not source:
        raise UsageError("Name the document that has the quote.")
    path = fold(source or "").replace("\\", "/").removeprefix("./")
    found = [one for one in documents if (one.id == id if id else fold(one.source) == path)]
    if not (found or id):
        places = {one: fold(f"/{one.root}/{one.source}").replace("\\", "/") for one in documents}
        found = [one for one, place in places.items() if place.endswith(f"/{path.lstrip('/')}")]
    if not found:
        message = (
            "There is no such document. `postilla status` lists them; "
            "one that is limited to a group needs --group."
        )
        raise NotFoundError(Notice(message, "not_found"))
    return found


def _fit(stretch: Stretch, question: str, start: int | None) -> tuple[bool, int, int]:
    """Ranks places with the same words: in force, then near `start`, then by shared terms."""
    language, excerpt = stretch.document.language, stretch.excerpt
    around = terms(f"{stretch.document.title} {excerpt.section} {excerpt.text}", language)
    away = 0 if start is None else max(excerpt.start - start, start - excerpt.end, 0)
    shared = set(terms(question, language)).intersection(around)
    return stretch.text.state == "active", -away, len(shared)


def _answer_in(line: object) -> tuple[str, str, str, int | None]:
    if not isinstance(line, Mapping):
        raise UsageError("It is not a JSON object. Write one on each line.")
    evidence = line.get("evidence")
    first = evidence[0] if isinstance(evidence, list) and evidence else line
    if isinstance(first, Mapping):
        question, quote, source = line.get("question"), first.get("quote"), first.get("source")
        if isinstance(question, str) and isinstance(quote, str) and isinstance(source, str):
            start = first.get("start")
            return question, quote, source, start if isinstance(start, int) else None
    raise UsageError('It needs "question", "source" and "quote"; or "word" and "meaning".')


def _new_id() -> str:
    return uuid.uuid4().hex[:12]
