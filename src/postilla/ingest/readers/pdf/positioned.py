"""Reads PDFs with PDFium, which knows where every letter, line and picture is drawn."""

import ctypes
import hashlib
import re
import time
from dataclasses import dataclass, field, replace
from typing import Any

import pypdfium2.raw as pdfium

from postilla.ingest.limits import Limits
from postilla.ingest.readers.pdf import forms, ocr
from postilla.ingest.readers.pdf.drawing import (
    Box,
    Drawing,
    Item,
    box_around,
    bullets_of,
    drawing_of,
    holds,
    middle,
    on_page,
    rendered,
    rules_of,
    upright_box,
)
from postilla.ingest.readers.pdf.hidden import hidden_letters
from postilla.ingest.readers.pdf.page import Page, Picture
from postilla.ingest.readers.pdf.words import (
    Spell,
    strike,
    texts_of,
    with_scripts,
    with_stacked_fractions,
    words_by_turn,
)

_GARBLED = re.compile(
    "[\x00-\x08\x0e-\x1f\ufffd\ue000-\uefff]|[\uf000-\uf8ff](?=[\uf000-\uf8ff]{2})"
)
_LETTERHEAD = 0.08  # of the page's height, at its top and at its foot
_MAX_PICTURES = 400  # on one page; more are the tiles of a map or a pattern


@dataclass(frozen=True, slots=True)
class _Run:
    deadline: float  # for pictures among text
    logos: set[tuple[bytes, ...]] = field(default_factory=set)  # each is looked at once


def positioned_pages(pdf: Any, limits: Limits) -> list[Page]:
    if pdf.get_formtype() != pdfium.FORMTYPE_NONE:
        pdf.init_forms()
    run = _Run(ocr.deadline(limits))
    return [_page(pdf, index, run) for index in range(len(pdf))]


def _page(pdf: Any, index: int, run: _Run) -> Page:
    page = pdf[index]
    try:
        annotations = forms.take_annotations(pdf, page)
        # Typed notes and stamps are not part of a page's text until it is flattened.
        if pdfium.FPDFPage_GetAnnotCount(page) and (
            pdfium.FPDFPage_Flatten(page, pdfium.FLAT_NORMALDISPLAY) == pdfium.FLATTEN_SUCCESS
        ):
            page.close()
            page = pdf[index]
        return _read(page, index + 1, annotations, run)
    finally:
        page.close()


def drawn_page(
    page: Any, textpage: Any, number: int, spell: Spell, annotations: forms.Annotations
) -> tuple[Page, Drawing, int]:
    """The page as its own letters and lines show it, without OCR; and the turn of its text."""
    box, drawing = page.get_bbox(), drawing_of(page)
    by_turn = words_by_turn(textpage, box, hidden_letters(page, textpage, drawing))
    unturned = page.get_rotation() // 90
    turn = max(by_turn, key=lambda t: sum(len(w.letters) for w in by_turn[t]), default=unturned)
    shapes, crossed = drawing.shapes, False
    for own, found in by_turn.items():
        lines, doubtful = strike(found, textpage, shapes, annotations.struck, own, box)
        shapes, crossed = [shape for shape in shapes if shape not in lines], crossed or doubtful
    words = texts_of(by_turn.pop(turn, []), spell)
    words = with_scripts(with_stacked_fractions(words, shapes, turn, box))
    words, marks = forms.with_drawn_marks(words, shapes, turn, box)
    words = forms.with_pictured_marks(words, page, drawing.pictures, turn)
    words = forms.with_values(words, annotations.values, turn, box)
    shapes = [shape for shape in shapes if shape not in marks]
    words += bullets_of(shapes, words, turn, box)
    sideways = [with_scripts(texts_of(found, spell)) for found in by_turn.values()]
    height = upright_box(box, turn, box)[3]
    rules = rules_of(shapes, turn, box)
    result = Page(number, height, words, *rules, list(filter(None, sideways)), crossed=crossed)
    return result, drawing, turn


def _read(page: Any, number: int, annotations: forms.Annotations, run: _Run) -> Page:
    result, drawing, turn = drawn_page(
        page, page.get_textpage(), number, lambda letters: "".join(letters.values()), annotations
    )
    box = page.get_bbox()
    text = "".join(word.text for word in result.words)
    # A font that does not say which letters it draws gives control codes among wrong letters.
    if garbled := len(_GARBLED.findall(text)) > max(4, 0.1 * len(text)):
        result = replace(result, words=[], sideways=[])
    pictured = sum(_area(picture.box) for picture in drawing.pictures) / max(_area(box), 1)
    # A scan may carry a little real text, such as a stamp or a page number.
    scanned = pictured > 0.7 and len(text) < 200
    outlined = len(text) < 20 and drawing.curves > 300
    # On a page with almost no text, OCR reads even a smaller picture.
    scanned |= pictured > 0.15 and len(text) < 20 and ocr.is_available()
    if not (garbled or scanned or outlined):
        return _with_pictures(result, page, drawing.pictures, turn, run)
    scale = ocr.LONG_SIDE / max(page.get_size())
    picture = page.render(scale=scale, may_draw_forms=False).to_pil()
    if not ocr.is_available():
        # A cover with a photograph shows no more text than it holds.
        is_cover = text and not garbled and not ocr.shows_text(picture, None, len(text))
        return replace(result, unread=not is_cover)
    seen = ocr.read_picture(picture, scale, number)
    # Exact text beats OCR's reading of the same words.
    letters = sum(len(line.text.replace(" ", "")) for line in seen.words)
    if letters <= 1.2 * len(text) and not garbled:
        return result
    # The fields of a scanned form were not drawn, so their values go onto the reading.
    values = forms.with_values(seen.words, annotations.values, page.get_rotation() // 90, box)
    return replace(seen, words=values)


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _with_pictures(result: Page, page: Any, items: list[Item], turn: int, run: _Run) -> Page:
    """Reads the pictures that show text, such as a pasted table."""
    box, pictures, unread = page.get_bbox(), [], False
    done: list[Box] = []  # what was drawn for OCR, with any smaller pictures on top of it
    wholes = _whole_pictures(items[:_MAX_PICTURES], box)
    for whole, parts in sorted(wholes, key=lambda found: -_area(found[0])):
        if any(holds(other, middle(whole)) for other in done):
            continue
        left, top, right, bottom = area = upright_box(whole, turn, box)
        in_margin = max(top, bottom - 40) < _LETTERHEAD * result.height
        in_margin |= min(bottom, top + 40) > (1 - _LETTERHEAD) * result.height
        over = [word for word in result.words if holds(area, (word.centre, word.y))]
        known = sum(len(word.text) for word in over)
        if ocr.is_icon(right - left, bottom - top) or (in_margin and result.words) or known > 400:
            continue
        if (key := (str(area).encode(), *map(_digest, parts))) in run.logos:
            continue
        scale = min(3, ocr.LONG_SIDE / max(right - left, bottom - top))
        picture = rendered(page, area, turn, scale)
        if not ocr.shows_text(picture, _area(area), known):
            run.logos.add(key)
        elif time.monotonic() > run.deadline or not ocr.is_available():
            unread = True
        else:
            done.append(whole)
            for word in over:  # real text on top of the picture is read already
                x, y = (word.left - left) * scale, (word.y - top) * scale
                em, width = word.size * scale, (word.right - word.left) * scale
                blank = (int(x), int(y - 0.9 * em), int(x + width + 1), int(y + 0.25 * em))
                picture.paste(picture.getpixel((max(0, blank[0] - 1), max(0, blank[1]))), blank)
            if ocr.says_something(seen := ocr.read_picture(picture, scale, result.number)):
                pictures.append(Picture(seen, left, right, top))
    return replace(result, pictures=pictures, unread_pictures=unread)


def _whole_pictures(items: list[Item], box: Box) -> list[tuple[Box, list[Item]]]:
    """Each picture's area and parts, joining the strips that printer drivers cut one into."""
    wholes: list[tuple[Box, list[Item]]] = []
    for item in items:
        if wholes and _is_next_strip(last := wholes[-1][0], item.box):
            both = box_around([last[:2], last[2:], item.box[:2], item.box[2:]])
            wholes[-1] = (both, [*wholes[-1][1], item])
        else:
            wholes.append((item.box, [item]))
    return [(part, parts) for whole, parts in wholes if (part := on_page(whole, box))]


def _is_next_strip(one: Box, other: Box) -> bool:
    return any(
        abs(one[a] - other[a]) + abs(one[a + 2] - other[a + 2]) < 2
        and max(one[b] - other[b + 2], other[b] - one[b + 2]) < 1
        for a, b in ((0, 1), (1, 0))
    )


def _digest(picture: Item) -> bytes:
    size = pdfium.FPDFImageObj_GetImageDataRaw(picture.handle, None, 0)
    data = ctypes.create_string_buffer(size)
    pdfium.FPDFImageObj_GetImageDataRaw(picture.handle, data, size)
    return hashlib.sha256(data).digest()
