"""The model-written training questions, with their evidence found in the text as it is read."""

import html
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

from postilla import Postilla
from postilla.types import Citation, Excerpt

DATA = Path(__file__).parents[1] / "data"
# Each handbook's family of models.
HANDBOOKS = {
    "tts": "english",
    "clef": "english",
    "sparksuite": "english",
    "sample": "english",
    "cad-it": "multilingual",
    "sample-it": "multilingual",
}
_MARKUP = re.compile(r"\]\([^)]*\)|<[^>]+>")
_LEAST_FOUND = 0.6  # of a label's words, in one run


@dataclass(frozen=True)
class Question:
    kind: str
    text: str
    earlier: str  # the question that a follow-up leans on
    evidence: tuple[tuple[str, int, int], ...]  # the source, and offsets in its text as read

    def is_answered_by(self, file: str, excerpt: Excerpt | Citation) -> bool:
        """Whether the excerpt holds most of a label, or lies mostly within one."""
        return any(
            min(end, excerpt.end) - max(start, excerpt.start)
            > min(end - start, excerpt.end - excerpt.start) / 2
            for source, start, end in self.evidence
            if source == file
        )


def folder_of(handbook: str, handbooks: Path) -> Path:
    own = DATA / handbook / "docs"
    return own if own.exists() else handbooks / f"handbook-{handbook}" / "docs"


def locator(folder: Path, app: Postilla) -> Callable[..., tuple[str, int, int] | None]:
    """Finds a label in the text as it is read.

    A label gives some words, or offsets in the raw document, which outlive any change to a reader.
    """
    ids = {document.source: document.id for document in app.documents()}

    @cache
    def words_of(source: str) -> list[re.Match[str]]:
        return list(re.finditer(r"\w+", app.document(ids[source])[1])) if source in ids else []

    @cache
    def locate(source: str, start: int | str, end: int = 0) -> tuple[str, int, int] | None:
        raw = (
            start if isinstance(start, str) else (folder / source).read_bytes().decode()[start:end]
        )
        wanted = re.findall(r"\w+", html.unescape(_MARKUP.sub(" ", raw)))
        read = words_of(source)
        matcher = SequenceMatcher(None, [word[0] for word in read], wanted, autojunk=False)
        run = matcher.find_longest_match()
        if not run.size or run.size < _LEAST_FOUND * len(wanted):
            return None
        return source, read[run.a].start(), read[run.a + run.size - 1].end()

    return locate


def questions_of(handbook: str, folder: Path, app: Postilla) -> Iterator[Question]:
    locate = locator(folder, app)
    for line in (DATA / "training" / f"{handbook}.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        evidence = tuple(filter(None, (locate(*label) for label in row["evidence"])))
        if evidence or not row["evidence"]:
            yield Question(row["kind"], row["question"], row.get("earlier", ""), evidence)


def talk() -> list[dict[str, str]]:
    """Small talk, short questions that resemble it, and chatter that comes before a question."""
    lines = (DATA / "training" / "talk.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]
