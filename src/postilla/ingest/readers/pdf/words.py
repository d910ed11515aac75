"""Makes words of a page's letters, as a person would read them.

Struck letters go, raised ones stay apart from figures, and symbol fonts give what they draw.
"""

import ctypes
import math
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import pypdfium2.raw as pdfium

from postilla.ingest.readers.cleaning import superscript, symbol
from postilla.ingest.readers.pdf.drawing import (
    THIN,
    Box,
    Point,
    Shape,
    middle,
    upright,
    upright_box,
)
from postilla.ingest.readers.pdf.page import Text

_BOLD_FONT = re.compile(r"(?i)bold|black|heavy|demi|cmbx|sfbx|-medi$")
_LEADER = re.compile(r"\.{4,}$|^\.{4,}|^\.\.$")  # dots that guide the eye to the next column
_LINE_END_HYPHENS = (0x02, 0xAD, 0xFFFE)
_WINGDINGS_MARKS = "¨ûüýþ"
_SAME_MARKS = dict(zip("✔✘✕✖❏❐❑❒\uf00c\uf00d", "✓✗✗✗☐☐☐☐✓✗", strict=True))
_ICON_FONTS = {
    "awesome": dict(
        zip("\uf058\uf05d\uf057\uf05c\uf046\uf14a\uf096\uf0c8", "✓✓✗✗☒☒☐☐", strict=True)
    ),
    "material": dict(
        zip("\ue5ca\ue876\ue86c\ue5cd\ue14c\ue5c9\ue834\ue835", "✓✓✓✗✗✗☒☐", strict=True)
    ),
}
_SLASHES = ("/", "⁄", "∕")
_OVERHANG = 2  # ems by which a line may pass the words that it strikes

# Writes a word, given each of its letters with that letter's index on the page.
Spell = Callable[[dict[int, str]], str]


@dataclass(slots=True, eq=False)
class Word:
    letters: dict[int, str]
    turn: int | None  # None for a slanted watermark
    left: float
    right: float
    y: float
    size: float
    font: str


def words_by_turn(textpage: Any, box: Box, hidden: set[int]) -> dict[int, list[Word]]:
    """The page's words, by the direction in which they run, in the order of the file."""
    handle = textpage.raw
    found: dict[int, list[Word]] = defaultdict(list)
    word, foot = None, 0.0
    rect, x, y = pdfium.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    for index in range(textpage.count_chars()):
        code = pdfium.FPDFText_GetUnicode(handle, index)
        letter = "-" if code in _LINE_END_HYPHENS else chr(code if code < 0x110000 else 0xFFFD)
        if letter.isspace():
            word = None
            continue
        pdfium.FPDFText_GetLooseCharBox(handle, index, rect)
        # Asking for a letter's font is slow, so inside a word only a possible symbol is asked.
        ordinary = code < 0x2700 and letter not in _WINGDINGS_MARKS
        # Most letters stand upright, level with the last one and right after it.
        if word and ordinary and rect.bottom == foot and word.turn == 0 and index not in hidden:
            right = rect.right - box[0]
            if abs(rect.left - box[0] - word.right) < 0.3 * word.size and rect.left < box[2]:
                word.letters[index], word.right = letter, max(right, word.right)
                continue
        foot = rect.bottom
        pdfium.FPDFText_GetCharOrigin(handle, index, x, y)
        on_page = box[0] - 5 <= x.value <= box[2] + 5 and box[1] - 5 <= y.value <= box[3] + 5
        if index in hidden or not on_page:
            continue
        if word and ordinary:
            left, right, line = _extent(rect, (x.value, y.value), word.turn or 0, box)
            if word.turn is None or _adjoins(word, left, line):
                word.letters[index] = letter
                word.right = max(word.right, right)
                continue
        turn, size, font = _style(handle, index)
        extent = _extent(rect, (x.value, y.value), turn or 0, box)
        meant = _symbol(font, letter)
        if word and not meant and word.turn == turn and _adjoins(word, extent[0], extent[2]):
            word.letters[index], word.right = letter, extent[1]
            continue
        word = Word({index: meant or letter}, turn, *extent, size, font)
        if turn is not None:
            found[turn].append(word)
        if meant:
            word = None
    return found


def _adjoins(word: Word, left: float, y: float) -> bool:
    return (
        word.left - 1 <= left < word.right + 0.3 * word.size and abs(y - word.y) < 0.12 * word.size
    )


def _extent(rect: Any, origin: Point, turn: int, box: Box) -> tuple[float, float, float]:
    one = upright(rect.left, rect.top, turn, box)[0]
    other = upright(rect.right, rect.bottom, turn, box)[0]
    return min(one, other), max(one, other), upright(*origin, turn, box)[1]


def _style(handle: Any, index: int) -> tuple[int | None, float, str]:
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFText_GetMatrix(handle, index, matrix)
    nominal = pdfium.FPDFText_GetFontSize(handle, index)
    size = abs(nominal) * math.hypot(matrix.c, matrix.d)
    quarters = math.atan2(matrix.b, matrix.a) / (math.pi / 2) + 2 * (nominal < 0)
    watermark = abs(quarters - round(quarters)) > 0.15 and size > 20
    name = ctypes.create_string_buffer(128)
    pdfium.FPDFText_GetFontInfo(handle, index, name, len(name), None)
    return None if watermark else round(quarters) % 4, max(size, 1), name.value.decode("latin-1")


@cache
def _symbol(font: str, letter: str) -> str | None:
    """What a letter of a symbol font draws; None for an ordinary letter."""
    icons = next((icons for name, icons in _ICON_FONTS.items() if name in font.lower()), {})
    if mark := _SAME_MARKS.get(letter) or icons.get(letter):
        return mark
    if "symbol" in font.lower() and letter < "\uf000":
        return None  # PDFium has read it already
    drawn = symbol(font, letter)
    return None if drawn == letter else drawn.strip() or "•"


def strike(
    words: list[Word], textpage: Any, shapes: list[Shape], marked: list[Box], turn: int, box: Box
) -> tuple[set[Shape], bool]:
    """Takes out the letters under a drawn line or in a `marked` area.

    Returns the lines that struck, and whether a longer line runs through words that were kept.
    """
    by_height = sorted(words, key=_waist)
    waists = [_waist(word) for word in by_height]

    @cache
    def at_height(y: float) -> list[Word]:
        near = by_height[bisect(waists, y - 6) : bisect(waists, y + 6)]
        return [word for word in near if abs(_waist(word) - y) < 0.17 * word.size]

    struck: dict[Word, list[tuple[float, float]]] = defaultdict(list)
    lines, doubtful = set(), False
    for shape, (left, top, right, bottom) in _level_lines(shapes, turn, box):
        level = at_height(round((top + bottom) / 2, 1))
        if not (crossed := [word for word in level if word.left < right and word.right > left]):
            continue
        slack = _OVERHANG * max(word.size for word in crossed)
        first, last = min(word.left for word in crossed), max(word.right for word in crossed)
        fits = first - slack < left and right < last + slack and last - first > (right - left) / 2
        colour = shape.stroke or shape.fill or (0, 0, 0)
        long = sum(len(word.letters) for word in crossed) > 7
        # A table's border or a chart's grid runs on past the words; so may a red pen.
        if fits or (long and colour[0] > 100 + max(colour[1:])):
            lines.add(shape)
            for word in crossed:
                struck[word].append((left, right))
        else:
            doubtful |= long and max(colour) < 160
    for area in (upright_box(area, turn, box) for area in marked):
        for word in words:
            if area[1] < _waist(word) < area[3]:
                struck[word].append((area[0], area[2]))
    for word, spans in struck.items():
        for index in list(word.letters):
            x = upright(*middle(textpage.get_charbox(index, loose=True)), turn, box)[0]
            if any(left <= x <= right for left, right in spans):
                del word.letters[index]
    _close_gaps([word for word in struck if not word.letters], words)
    return lines, doubtful


def _waist(word: Word) -> float:
    return word.y - 0.31 * word.size


def _level_lines(shapes: list[Shape], turn: int, box: Box) -> Iterator[tuple[Shape, Box]]:
    for shape in shapes:
        thickness, length = shape.sides
        colour = shape.stroke or shape.fill
        is_line = thickness < THIN or (not shape.fill and thickness < min(5, length / 8))
        if is_line and colour and min(colour) < 235:
            left, top, right, bottom = place = upright_box(shape.box, turn, box)
            if right - left > max(2, 1.5 * (bottom - top)):
                yield shape, place


def _close_gaps(gone: list[Word], words: list[Word]) -> None:
    """Widens a neighbour over each struck word, so that the gap is not taken for a column's."""
    for y in {word.y for word in gone}:
        line = sorted((w for w in words if abs(w.y - y) < 0.2 * w.size), key=lambda w: w.left)
        start = None  # of the struck words that open a phrase
        heir = None
        for last, word in zip([None, *line], line, strict=False):
            if not last or word.left - last.right > 0.7 * word.size:
                start = heir = None
            if word.letters:
                word.left, start, heir = word.left if start is None else start, None, word
            elif heir:  # a little is held back, so that it does not run into the next word
                heir.right = max(heir.right, word.right - 0.15 * word.size)
            elif start is None:
                start = word.left


def texts_of(words: list[Word], spell: Spell) -> list[Text]:
    # Keyed by place, because some programs make bold by printing a word twice.
    texts: dict[tuple[str, int, int], Text] = {}
    for word in words:
        raw = spell(word.letters).encode("utf-16", "surrogatepass")
        if text := _LEADER.sub("", raw.decode("utf-16", "ignore")):
            bold = _is_bold(word.font)
            place = (text, round(word.left), round(word.y))
            texts[place] = Text(text, word.left, word.right, word.y, word.size, bold)
    return list(texts.values())


@cache
def _is_bold(font: str) -> bool:
    return bool(_BOLD_FONT.search(font))


def with_stacked_fractions(
    texts: list[Text], shapes: list[Shape], turn: int, box: Box
) -> list[Text]:
    """Writes one number over another as 1/12. A line of text runs level with a fraction's bar."""
    bars = [bar for _, bar in _level_lines([s for s in shapes if s.sides[1] < 40], turn, box)]
    figures = [text for text in texts if text.text.isdecimal()] if bars else []
    for left, y, right, _ in bars[:200]:
        inside = [t for t in figures if left - 1 < t.left and t.right < right + 1]
        over = [text for text in inside if 0 < y - text.y < 0.7 * text.size]
        under = [text for text in inside if 0.6 * text.size < text.y - y < 1.4 * text.size]
        if len(over) != 1 or len(under) != 1:
            continue
        for text in texts:
            near = max(left - text.right, text.left - right) < 1.5 * text.size
            if near and 0.1 < (text.y - y) / text.size < 0.45:
                written = f"{over[0].text}/{under[0].text}"
                fraction = replace(text, text=written, left=left + 0.15 * text.size, right=right)
                texts = [fraction if t is over[0] else t for t in texts if t is not under[0]]
                break
    return texts


def with_scripts(texts: list[Text]) -> list[Text]:
    """Ties raised and lowered text to the word before it, without letting two figures merge."""
    result: list[Text] = []
    for text, after in zip(texts, [*texts[1:], None], strict=False):
        last = result[-1] if result else None
        if not last or abs(rise := (last.y - text.y) / last.size) < 0.1:
            result.append(text)
            continue
        gap = (text.left - last.right) / last.size
        if not (-0.3 < gap < 0.6 and -0.45 < rise < 0.7):
            result.append(text)
        elif written := _scripted(last, text, after, rise, touches=gap < 0.12):
            result[-1] = replace(last, text=written, right=text.right)
        else:
            result.append(text)
    return result


def _scripted(last: Text, text: Text, after: Text | None, rise: float, touches: bool) -> str | None:
    smaller = text.size < 0.9 * last.size
    space = "" if touches else " "
    if last.text.endswith(_SLASHES) or text.text.startswith(_SLASHES):
        return (last.text + text.text).replace("⁄", "/") if touches else None
    if not (smaller or (touches and rise > 0.2 and text.size < 1.1 * last.size)):
        return None
    if rise < 0:
        apart = last.text[-1].isdigit() and text.text[0].isdigit()
        return last.text + (" " if apart else space) + text.text if touches else None
    slash = after and after.text.startswith(_SLASHES) and after.left - text.right < 0.2 * last.size
    if text.text[0].isdigit() and (slash or any(mark in text.text for mark in _SLASHES)):
        return f"{last.text} {text.text}"  # a numerator
    if last.text[-1].isdigit() or not any(map(str.isalpha, text.text)):
        mark = superscript(text.text)
        return last.text + (mark if mark[0] == " " else space + mark)
    return last.text + space + text.text
