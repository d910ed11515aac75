"""Text with its place on a page. Units are points; y grows downwards, in the text's own upright."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from postilla.ingest.readers.cleaning import superscript
from postilla.ingest.readers.prose import BULLET, NUMBER
from postilla.ingest.readers.tables import Cells

TICKED, EMPTY = "☒", "☐"
BOXES = "☐☑☒□"

_WIDE_GAP = 0.7  # in ems; wider than a space, narrower than any gap between columns


@dataclass(frozen=True, slots=True)
class Text:
    """A word, or several on one line."""

    text: str
    left: float
    right: float
    y: float  # the baseline
    size: float
    bold: bool = False

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2


@dataclass(frozen=True, slots=True)
class Rule:
    """A drawn line. A horizontal one lies at y = `at`, and runs from x = `start` to `end`."""

    at: float
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Page:
    number: int
    height: float
    words: list[Text]
    horizontals: list[Rule] = field(default_factory=list)
    verticals: list[Rule] = field(default_factory=list)
    sideways: list[list[Text]] = field(default_factory=list)  # words of each other direction
    unread: bool = False  # it shows text as a picture, and there was no OCR to read it
    pictures: list["Picture"] = field(default_factory=list)
    unread_pictures: bool = False  # a part of it does, and there was no OCR or no time left
    crossed: bool = False  # a line runs through words, and may or may not strike them


@dataclass(frozen=True, slots=True)
class Picture:
    """What OCR read in a part of a page, as a page of its own, and where that part is."""

    content: Page
    left: float
    right: float
    top: float


@dataclass(frozen=True, slots=True)
class Column:
    """Lines of running text, top to bottom."""

    lines: list[Text]
    pictured: bool = False  # in a picture among real text, so its type says nothing of headings


@dataclass(frozen=True, slots=True)
class Table:
    rows: list[Cells]  # a cell's lines are separated by "\n"
    edges: list[float]  # between its columns


Row = list[Text]


def rows_of(texts: Iterable[Text]) -> list[Row]:
    """Groups what shares a baseline, top to bottom and left to right."""
    rows: list[Row] = []
    anchor = None
    for text in sorted(texts, key=lambda text: text.y):
        if anchor and text.y - anchor.y <= 0.5 * min(
            max(text.size, anchor.size), 1.5 * anchor.size
        ):
            rows[-1].append(text)
            anchor = text if text.size > anchor.size * 1.1 else anchor
        else:
            rows.append([text])
            anchor = text
    return [line for row in rows for line in _untangle(row)]


def _untangle(row: Row) -> list[Row]:
    """Splits a row in which two lines of small type were joined by larger type beside them."""
    across = sorted(row, key=lambda text: text.left)
    if any(a.right - b.left > 1 and abs(a.y - b.y) > 0.8 * a.size for a, b in pairwise(across)):
        cut = max(range(1, len(row)), key=lambda i: row[i].y - row[i - 1].y)
        return _untangle(row[:cut]) + _untangle(row[cut:])
    return [across]


def baseline(row: Row) -> float:
    return max(row, key=lambda text: len(text.text)).y


def typical_size(texts: Iterable[Text]) -> float:
    return median([text.size for text in texts] or [10])


def join(row: Sequence[Text]) -> Text:
    """One line, in the style that most of it has."""
    if len(row) == 1:
        return row[0]
    main = max(row, key=lambda text: (text.size * min(len(text.text), 4), len(text.text)))
    parts = []
    for index, text in enumerate(row):
        raised = text.size < 0.85 * main.size and main.y - text.y > 0.2 * main.size
        touches = index and -0.3 * main.size < text.left - row[index - 1].right < 0.08 * main.size
        touches = touches and text.text not in BOXES and row[index - 1].text not in BOXES
        if raised and text.text.isdigit():
            parts.append(superscript(text.text))
        else:
            parts.append(text.text if touches else f" {text.text}")
    bold = all(text.bold for text in row if text.text[:1].isalpha()) and main.bold
    right = max(text.right for text in row)
    return Text("".join(parts).strip(), row[0].left, right, main.y, main.size, bold)


def phrases(row: Row) -> Row:
    """Joins a row's words, except across gaps that may separate columns."""
    groups: list[Row] = []
    for word in row:
        if groups and (_is_near(groups[-1], word) or _is_label_of_box(groups, word)):
            groups[-1].append(word)
        else:
            groups.append([word])
    if len(groups) == 2 and _is_clause_number(groups[0], groups[1][0]):
        return [join(row)]
    return [join(group) for group in groups]


def _is_clause_number(group: Row, word: Text) -> bool:
    """Whether the group is the number of the clause that `word` opens, up to an inch away."""
    number = group[0].text
    is_marker = len(group) == 1 and not (number[0].isdigit() and number[-1].isdigit())
    opens = word.text[0].isupper() and word.left - group[0].right < 8 * word.size
    return is_marker and opens and bool(NUMBER.match(f"{number} X"))


def _is_label_of_box(groups: list[Row], word: Text) -> bool:
    """Whether `word` labels the lone check box before it, being much the nearer neighbour."""
    box = groups[-1][0]
    if len(groups[-1]) > 1 or box.text not in BOXES or word.text in BOXES:
        return False
    gap = word.left - box.right
    before = box.left - groups[-2][-1].right if groups[1:] else float("inf")
    return gap < min(2.5 * word.size, 0.6 * before)


def _is_near(group: Row, word: Text) -> bool:
    last = group[-1]
    gap = (word.left - last.right) / max(min(word.size, last.size), 1)
    if len(group) == 1 and gap < 4 and (last.text == "•" or any(map(str.isalpha, word.text[:3]))):
        if last.text in BOXES:
            return gap < _WIDE_GAP
        # A list's marker belongs to its item, however far the tab has set it.
        line = f"{last.text} X"
        marker = NUMBER.match(line) or (last.text not in "-–—" and BULLET.match(line))
        if marker and marker.end() == len(line) - 1:
            return True
    return gap < _WIDE_GAP
