"""Finds the letters that a page holds but does not show.

Text is suspect if it has its background's colour, lies under a shape, is tiny or is in a layer. The
page is then drawn with and without it, and a word is hidden only if that makes no difference. Most
pages have no suspect text.
"""

import ctypes
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

import pypdfium2.raw as pdfium

from postilla.ingest.readers.pdf.drawing import (
    THIN,
    Box,
    Colour,
    Drawing,
    Item,
    Shape,
    box_around,
    colour_of,
    holds,
    middle,
    on_page,
    rendered,
    upright_box,
)

_UNPAINTED = (pdfium.FPDF_TEXTRENDERMODE_INVISIBLE, pdfium.FPDF_TEXTRENDERMODE_CLIP)
_WHITE = (255, 255, 255)
_TINY = 2  # points
_BAND = 16  # points; fills are looked up by the bands of the page that they touch
_FAINT = 12  # of 255 levels of grey
_MAX_DRAWINGS = 8

Letter = tuple[int, Box]  # its index on the page, and its place


def hidden_letters(page: Any, textpage: Any, drawing: Drawing) -> set[int]:
    suspects = _suspects(drawing, page.get_bbox())
    if not suspects:
        return set()
    words = _words_by_object(textpage, {_address(t.handle) for g in suspects.values() for t in g})
    hidden: set[int] = set()
    for reason, texts in list(suspects.items())[:_MAX_DRAWINGS]:
        own = [word for text in texts for word in words[_address(text.handle)]]
        if reason == "tiny":
            own = [word for word in own if _is_tiny(word, textpage)]
        elif own:
            own = list(_unseen(page, texts, own))
        hidden.update(index for word in own for index, _ in word)
    return hidden


def _suspects(drawing: Drawing, box: Box) -> dict[str, list[Item]]:
    """The runs of text that may be invisible, by reason. Each group is then tested by drawing."""
    fills: dict[int, list[Shape]] = defaultdict(list)
    for shape in drawing.shapes:
        if shape.fill and shape.sides[0] > THIN and (part := on_page(shape.box, box)):
            for band in range(int(part[1] // _BAND), int(part[3] // _BAND) + 1):
                fills[band].append(shape)
    found: dict[str, list[Item]] = defaultdict(list)
    for text in drawing.texts:
        left, bottom, right, top = text.box
        x, y = middle(text.box)
        behind, covered = _WHITE, False
        for shape in fills.get(int(y // _BAND), ()):
            if shape.box[1] < y < shape.box[3] and shape.box[0] < right and shape.box[2] > left:
                if shape.order > text.order:
                    covered = True
                elif shape.fill and shape.box[0] < x < shape.box[2]:
                    behind = shape.fill
        if _blends_in(text, behind):
            found["pale"].append(text)
        elif covered:
            found["covered"].append(text)
        elif top - bottom < _TINY:
            found["tiny"].append(text)
        elif layer := _layer(text):
            found[layer].append(text)
    low = found["tiny"]
    in_a_row = any(after.order == text.order + 1 for text, after in pairwise(low))
    if not in_a_row and all(text.box[2] - text.box[0] < _TINY for text in low):
        del found["tiny"]  # only full stops
    if "pale" in found:
        found["pale"] = _without_transcripts(found["pale"], drawing, box)
    return {reason: texts for reason, texts in found.items() if texts}


def _is_tiny(word: list[Letter], textpage: Any) -> bool:
    """Whether a word is too small to read. Punctuation does not count: a dot is always tiny."""
    codes = (pdfium.FPDFText_GetUnicode(textpage.raw, index) for index, _ in word)
    small = all(max(x1 - x0, y1 - y0) < _TINY for _, (x0, y0, x1, y1) in word)
    return small and any(code < 0x2000 and chr(code).isalnum() for code in codes)


def _blends_in(text: Item, behind: Colour) -> bool:
    if pdfium.FPDFTextObj_GetTextRenderMode(text.handle) in _UNPAINTED:
        return True
    colour = colour_of(text.handle)
    return not colour or all(abs(a - b) < 30 for a, b in zip(colour, behind, strict=True))


def _layer(text: Item) -> str | None:
    """Names the optional content that it belongs to, which may be switched off."""
    for index in range(pdfium.FPDFPageObj_CountMarks(text.handle)):
        mark = pdfium.FPDFPageObj_GetMark(text.handle, index)
        name, size = (ctypes.c_ushort * 64)(), ctypes.c_ulong()
        pdfium.FPDFPageObjMark_GetName(mark, name, 128, size)
        if bytes(name)[: size.value] == b"O\0C\0\0\0":
            pdfium.FPDFPageObjMark_GetParamStringValue(mark, b"Name", name, 128, size)
            return f"layer {bytes(name).hex()}"
    return None


def _without_transcripts(pale: list[Item], drawing: Drawing, box: Box) -> list[Item]:
    """Drops from the suspects the invisible text layer of a scan, or of text drawn as curves."""

    def length(texts: list[Item], area: Box) -> float:
        inside = (text.box for text in texts if holds(area, middle(text.box)))
        return sum(max(right - left, top - bottom) for left, bottom, right, top in inside)

    areas = [picture.box for picture in drawing.pictures] + [box] * (drawing.curves > 300)
    for area in areas:
        if 2 * length(pale, area) > length(drawing.texts, area) > 0:
            pale = [text for text in pale if not holds(area, middle(text.box))]
        if not pale:
            break
    return pale


def _address(handle: Any) -> int:
    return ctypes.addressof(handle.contents) if handle else 0


def _words_by_object(textpage: Any, wanted: set[int]) -> dict[int, list[list[Letter]]]:
    def owner(index: int) -> int:
        if pdfium.FPDFText_GetUnicode(textpage.raw, index) in (10, 13, 32):
            return 0
        return _address(pdfium.FPDFText_GetTextObject(textpage.raw, index))

    words: dict[int, list[list[Letter]]] = defaultdict(list)
    for address, indices in groupby(range(textpage.count_chars()), key=owner):
        if address in wanted:
            words[address].append([(index, textpage.get_charbox(index)) for index in indices])
    return words


def _unseen(page: Any, texts: list[Item], words: list[list[Letter]]) -> Iterator[list[Letter]]:
    from PIL import ImageChops

    box = page.get_bbox()
    corners = [corner for word in words for _, place in word for corner in (place[:2], place[2:])]
    left, bottom, right, top = box_around(corners)
    if not (part := on_page((left - 3, bottom - 3, right + 3, top + 3), box)):
        return
    area = upright_box(part, 0, box)
    scale = min(2, 3000 / max(area[2] - area[0], area[3] - area[1]))
    shown = rendered(page, area, 0, scale, grayscale=True)
    for text in texts:
        pdfium.FPDFPageObj_SetIsActive(text.handle, False)
    change = ImageChops.difference(shown, rendered(page, area, 0, scale, grayscale=True))
    for text in texts:
        pdfium.FPDFPageObj_SetIsActive(text.handle, True)

    def shows(place: Box) -> bool:
        x0, y0, x1, y1 = upright_box(place, 0, box)
        x, y = (x0 - area[0]) * scale - 1, (y0 - area[1]) * scale - 1
        pixels = change.crop((x, y, x + (x1 - x0) * scale + 2, y + (y1 - y0) * scale + 2))
        return pixels.point(lambda level: level > _FAINT).getbbox() is not None

    yield from (word for word in words if 2 * sum(shows(place) for _, place in word) <= len(word))
