"""Checks that each label names a file, and words, that a search could find."""

import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache

from postilla.errors import PostillaError
from postilla.eval.metrics import fold
from postilla.eval.questions import Evidence, Question
from postilla.service.app import Postilla
from postilla.service.parts import EmptyIndexError
from postilla.types import Asker, Filters

_OPENING_WORDS, _OPENING_HITS = 60, 10


@dataclass(frozen=True, slots=True)
class BadLabel:
    id: str
    source: str
    quote: str | None
    problem: str


@dataclass(frozen=True, slots=True)
class Checked:
    questions: tuple[Question, ...]  # with only their sound labels
    bad_labels: tuple[BadLabel, ...]
    left_out: tuple[str, ...]  # the ids of questions that have no sound label


def check_against_index(app: Postilla, asker: Asker, questions: Sequence[Question]) -> Checked:
    ids: dict[str, list[str]] = {}  # two ingested folders may each hold a file of one name
    for document in app.documents(asker):
        ids.setdefault(document.source, []).append(document.id)
    if not ids and not app.status()["documents"]:
        raise EmptyIndexError

    def text_of(source: str) -> str | None:
        if not is_in_force(app, asker, source):
            return None
        return "\n".join(app.document(name, asker)[1] for name in ids[source])

    @cache
    def found_as(source: str) -> str:
        """The name that a search gives this file: of identical files, it returns only one."""
        text = app.document(ids[source][0], asker)[1]
        opening = " ".join(fold(text).split()[:_OPENING_WORDS])[: app.settings.max_question_chars]
        hits = app.search(opening or "policy", _OPENING_HITS, asker=asker, stage="keyword")
        if any(hit.source == source for hit in hits):
            return source
        twins = (hit.source for hit in hits if app.document(hit.document.id, asker)[1] == text)
        return next(twins, source)

    return check_labels(questions, ids, text_of, found_as)


def is_in_force(app: Postilla, asker: Asker, source: str) -> bool:
    """Whether the file may be searched today. If so, any vector search in it finds something."""
    return bool(app.search("policy", 1, asker=asker, filters=Filters(source), stage="vector"))


def check_labels(
    questions: Sequence[Question],
    sources: Collection[str],
    text_of: Callable[[str], str | None],
    found_as: Callable[[str], str] = str,
) -> Checked:
    """Checks each label against the index. `text_of` gives None for a file not in force."""
    spellings: dict[str, list[str]] = {}
    for source in sources:
        for key in {_plain(source), _plain(source).rpartition("/")[2]}:
            spellings.setdefault(key, []).append(source)

    @cache
    def folded(source: str) -> str | None:
        return None if (text := text_of(source)) is None else fold(text)

    def resolved(label: Evidence) -> Evidence | str:
        named = [label.source] if label.source in sources else spellings.get(_plain(label.source))
        if not named:
            return "the file is not in the index"
        if len(named) > 1:
            return "several files have this name; give its folder too"
        if (text := folded(named[0])) is None:
            return "the file is not in force today"
        if label.quote is not None and fold(label.quote) not in text:
            return "the quote is not in the file"
        return replace(label, source=found_as(named[0]))

    kept, bad, left_out = [], [], []
    for question in questions:
        sound = []
        for label in question.evidence:
            if isinstance(outcome := resolved(label), str):
                bad.append(BadLabel(question.id, label.source, label.quote, outcome))
            else:
                sound.append(outcome)
        if question.answerable and not sound:
            left_out.append(question.id)
        else:
            kept.append(replace(question, evidence=tuple(sound)))
    if not any(question.answerable for question in kept):
        raise _nothing_to_score(bad)
    return Checked(tuple(kept), tuple(bad), tuple(left_out))


def _nothing_to_score(bad: Sequence[BadLabel]) -> PostillaError:
    if not bad:
        return PostillaError("No question has evidence. Add some that the documents do answer.")
    return PostillaError(
        f"None of the labels matches these documents ({bad[0].source}: {bad[0].problem}). Use the "
        "home (and --tenant or --group) that they were written for, or start your own questions "
        "with `postilla eval --draft`."
    )


def _plain(path: str) -> str:
    path = unicodedata.normalize("NFC", " ".join(path.split())).replace("\\", "/")
    return path.removeprefix("./").lower()
