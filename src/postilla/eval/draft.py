"""Writes a starter CSV of passages, for someone to add questions to."""

import csv
import random
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

from postilla.errors import PostillaError
from postilla.eval.labels import is_in_force
from postilla.service.app import Postilla
from postilla.service.parts import EmptyIndexError
from postilla.text.markers import printable
from postilla.text.sentences import sentences
from postilla.types import Asker, Span

_ROWS = 50
_UNANSWERABLE_ROWS = 10
_WORDS = range(5, 61)
_FORMULA = re.compile(r"'*[=+\-@]")


def write_draft(app: Postilla, asker: Asker, path: Path) -> int:
    """Writes a CSV of sentences from the documents in force, and returns how many it holds."""
    documents = app.documents(asker)
    if not documents:
        raise EmptyIndexError
    chance = random.Random(0)
    chance.shuffle(documents)
    in_force = (document for document in documents if is_in_force(app, asker, document.source))
    offers = []
    for document in islice(in_force, _ROWS):
        _, text, spans = app.document(document.id, asker)
        found = list(dict.fromkeys(_statements(text, spans)))
        chance.shuffle(found)
        offers.append([(document.source, section, quote) for section, quote in found])
    passages = sorted(islice(filter(None, chain(*zip_longest(*offers))), _ROWS))
    if not passages:
        raise PostillaError("No document in force has a whole sentence. Ingest more of them.")
    rows = [["", "yes", source, quote, section] for source, section, quote in passages]
    rows += [["", "no", "", "", ""]] * _UNANSWERABLE_ROWS
    try:
        # The byte-order mark tells Excel that this is UTF-8.
        with path.open("x", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            writer.writerow(["id", "question", "answerable", "source", "quote", "section"])
            writer.writerows([f"q{n}", *map(_as_text, row)] for n, row in enumerate(rows, 1))
    except FileExistsError:
        raise PostillaError(
            f"{path} exists, and was left alone. Name another: `postilla eval --draft FILE`."
        ) from None
    return len(passages)


def _statements(text: str, spans: Sequence[Span]) -> Iterator[tuple[str, str]]:
    for span in spans:
        if span.kind in ("paragraph", "item", "row"):
            for sentence in sentences(text[span.start : span.end]):
                if len(sentence.split()) in _WORDS and not sentence.endswith((":", "?")):
                    yield span.section, sentence


def _as_text(cell: str) -> str:
    """The cell on one line, with a ' in front if a spreadsheet would run it as a formula."""
    cell = " ".join(printable(cell).split())
    return f"'{cell}" if _FORMULA.match(cell) else cell
