"""What is filled in on a page: form fields, a reviewer's edits, and drawn boxes and ticks."""

import ctypes
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import pypdfium2.raw as pdfium

from postilla.ingest.readers.pdf.drawing import (
    Box,
    Item,
    Point,
    Shape,
    box_around,
    holds,
    middle,
    on_page,
    rendered,
    upright,
    upright_box,
)
from postilla.ingest.readers.pdf.page import BOXES, EMPTY, TICKED, Text, typical_size

_NOT_SHOWN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_PASSWORD = 1 << 13
_TICKABLE = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES = (pdfium.FPDF_FORMFIELD_COMBOBOX, pdfium.FPDF_FORMFIELD_LISTBOX)
_MARKS_IN_A_BOX = set("xX×✓✔✗✘✕✖√•●■")
_ICON = 32  # pixels
_MAX_SMALL_SHAPES = 600  # more than any form has: a map, or letters drawn as curves


@dataclass(slots=True)
class Annotations:
    values: list[tuple[Box, str]] = field(default_factory=list)
    struck: list[Box] = field(default_factory=list)


def take_annotations(pdf: Any, page: Any) -> Annotations:
    """Reads fields and edits, and hides them, so that flattening the page does not draw them too.

    A field's value is trusted over its drawing, which may be stale, missing or cut off.
    """
    found = Annotations()
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        if not (annotation := pdfium.FPDFPage_GetAnnot(page, index)):
            continue
        flags = pdfium.FPDFAnnot_GetFlags(annotation)
        if flags & _NOT_SHOWN or _take(pdf.formenv, annotation, found):
            pdfium.FPDFAnnot_SetFlags(annotation, flags | pdfium.FPDF_ANNOT_FLAG_HIDDEN)
        pdfium.FPDFPage_CloseAnnot(annotation)
    return found


def _take(form: Any, annotation: Any, found: Annotations) -> bool:
    kind, rect = pdfium.FPDFAnnot_GetSubtype(annotation), pdfium.FS_RECTF()
    pdfium.FPDFAnnot_GetRect(annotation, rect)
    area = box_around([(rect.left, rect.top), (rect.right, rect.bottom)])
    value = None
    if kind == pdfium.FPDF_ANNOT_STRIKEOUT:
        found.struck += list(_quadrilaterals(annotation)) or [area]
        return True
    if kind == pdfium.FPDF_ANNOT_CARET:  # the words that a reviewer puts in
        value = _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents")
        x = middle(area)[0]
        area = (x, area[1], x, area[3])
    elif kind == pdfium.FPDF_ANNOT_WIDGET:
        value = _field_value(form and form.raw, annotation)
    if value and value.strip():
        found.values.append((area, value))
    return value is not None


def _quadrilaterals(annotation: Any) -> Iterator[Box]:
    quad = pdfium.FS_QUADPOINTSF()
    for index in range(pdfium.FPDFAnnot_CountAttachmentPoints(annotation)):
        if pdfium.FPDFAnnot_GetAttachmentPoints(annotation, index, quad):
            yield box_of_quadrilateral(quad)


def box_of_quadrilateral(quad: Any) -> Box:
    xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
    return min(xs), min(ys), max(xs), max(ys)


def _field_value(form: Any, widget: Any) -> str | None:
    """The field's value as text. None if it must be read from its drawing, as a signature is."""
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    state = _string(pdfium.FPDFAnnot_GetStringValue, widget, b"AS")
    if kind in _TICKABLE or (kind < 0 and state):  # merging PDFs often loses the list of fields
        ticked = state != "Off" if state else pdfium.FPDFAnnot_IsChecked(form, widget)
        return TICKED if ticked else EMPTY
    if kind < 0:
        return _string(pdfium.FPDFAnnot_GetStringValue, widget, b"V") or None
    if kind in _CHOICES:
        labels = [
            _string(pdfium.FPDFAnnot_GetOptionLabel, form, widget, option)
            for option in range(pdfium.FPDFAnnot_GetOptionCount(form, widget))
            if pdfium.FPDFAnnot_IsOptionSelected(form, widget, option)
        ]
        return ", ".join(labels) or _string(pdfium.FPDFAnnot_GetFormFieldValue, form, widget)
    if kind == pdfium.FPDF_FORMFIELD_TEXTFIELD:
        if pdfium.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD:
            return ""
        return _string(pdfium.FPDFAnnot_GetFormFieldValue, form, widget) or None
    return "" if kind == pdfium.FPDF_FORMFIELD_PUSHBUTTON else None


def _string(get: Callable[..., int], *arguments: Any) -> str:
    size = get(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2 + 1))()
    get(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "ignore").rstrip("\0")


def with_values(
    texts: list[Text], values: list[tuple[Box, str]], turn: int, box: Box
) -> list[Text]:
    """Puts each value on the line of its label, in place of the blank or box printed under it."""
    placed: list[Text] = []
    usual = typical_size(texts) if values else 0
    for area, value in ((upright_box(area, turn, box), value) for area, value in values):
        left, top, right, bottom = area
        texts = [t for t in texts if t.text.strip(f"_.…□{BOXES}") or not holds(area, _centre(t))]
        beside = _beside((left, top, right, min(bottom, top + 24)), texts)
        y, size = (beside.y, beside.size) if beside else (min(middle(area)[1] + 3, top + 14), usual)
        if value in (TICKED, EMPTY) or left == right:
            placed.append(Text(" ".join(value.split()), left, right, y, size))
            continue
        # Lines stay inside the field, and so inside its cell, however long the value is.
        room = max(1, int((bottom - y) / (1.2 * size)) + 1)
        width = max(1, int((right - left) / (0.5 * size)))
        lines = textwrap.wrap(value, width, break_long_words=False, break_on_hyphens=False)
        for index, line in enumerate([*lines[: room - 1], " ".join(lines[room - 1 :])]):
            end = min(right, left + 2 + 0.5 * size * len(line))
            placed += [Text(line, left + 2, end, y + 1.2 * size * index, size)] if line else []
    return texts + placed


def _centre(text: Text) -> Point:
    return text.centre, text.y - 0.3 * text.size


def _beside(area: Box, texts: list[Text]) -> Text | None:
    """The nearest word that stands level with an area."""
    left, top, right, bottom = area
    level = (t for t in texts if top - 0.3 * t.size < _centre(t)[1] < bottom + 0.1 * t.size)
    y = middle(area)[1]
    return min(
        level,
        key=lambda t: max(t.left - right, left - t.right) + 4 * abs(_centre(t)[1] - y),
        default=None,
    )


def with_drawn_marks(
    texts: list[Text], shapes: list[Shape], turn: int, box: Box
) -> tuple[list[Text], set[Shape]]:
    """Adds the check boxes, ticks and crosses that are shapes. Also returns those shapes."""
    small = [shape for shape in shapes if shape.sides[1] < 22 and shape.sides[0] > 1.5]
    if len(small) > _MAX_SMALL_SHAPES:
        return texts, set()
    groups: list[list[Shape]] = []  # each is a shape, and the smaller ones on top of it
    for shape in sorted(small, key=lambda s: (not _is_frame(s), -s.sides[1])):
        if group := next((g for g in groups if holds(g[0].box, middle(shape.box))), None):
            group.append(shape)
        else:
            groups.append([shape])
    areas = [upright_box(group[0].box, turn, box) for group in groups]
    # An empty circle is a bullet, unless another one is chosen.
    has_choice = any(_is_round(g[0]) and any(map(_is_round, _inner(g))) for g in groups)
    used: set[Shape] = set()
    for group, area in zip(groups, areas, strict=True):
        inside = [t for t in texts if t.left < area[2] and t.right > area[0]]
        inside = [t for t in inside if area[1] < _centre(t)[1] < area[3]]
        in_comb = sum(abs(o[1] - area[1]) < 1 and abs(o[0] - area[2]) < 1.5 for o in areas) or sum(
            abs(o[1] - area[1]) < 1 and abs(o[2] - area[0]) < 1.5 for o in areas
        )
        if in_comb or any(text.text not in _MARKS_IN_A_BOX for text in inside):
            continue
        mark = _mark(group, bool(inside), has_choice, turn, box)
        others = [text for text in texts if text not in inside] if mark else []
        if mark and (beside := _beside(area, others)):
            texts = [*others, Text(mark, area[0], area[2], beside.y, beside.size)]
            used.update(group)
    return texts, used


def _is_frame(shape: Shape) -> bool:
    """A square or a circle, the size of a check box."""
    left, bottom, right, top = shape.box
    short, long = shape.sides
    on_edge = (min(x - left, right - x, y - bottom, top - y) < long / 6 for x, y in shape.points)
    square_cut = (min(abs(a[0] - b[0]), abs(a[1] - b[1])) < 0.3 for a, b in shape.straight)
    return (
        short > max(6, 0.85 * long) and len(shape.points) > 3 and all(on_edge) and all(square_cut)
    )


def _is_round(shape: Shape) -> bool:
    short, long = shape.sides
    sides = (abs(a[0] - b[0]) + abs(a[1] - b[1]) for a, b in shape.straight)
    return len(shape.points) > 8 and short > 0.85 * long and max(sides, default=0) < long / 5


def _inner(group: list[Shape]) -> list[Shape]:
    """What is drawn in a frame, apart from the frame's own border and background."""
    frame = group[0]
    return [
        shape
        for shape in group[1:]
        if not (_is_frame(shape) and shape.sides[1] > 0.72 * frame.sides[1])
        and not (shape.order == frame.order and _is_round(shape) and shape.fill)  # a letter's hole
        and not _is_bevel(shape, frame)
    ]


def _is_bevel(shape: Shape, frame: Shape) -> bool:
    """The shading that some forms draw just inside a box's border."""
    x, y = middle(frame.box)
    reach = 0.33 * frame.sides[1]
    on_rim = all(max(abs(px - x), abs(py - y)) > reach for px, py in shape.points)
    return bool(on_rim and shape.fill and not shape.stroke and len(shape.points) < 9)


def _mark(group: list[Shape], is_marked: bool, has_choice: bool, turn: int, box: Box) -> str | None:
    frame = group[0]
    if not _is_frame(frame):
        return _icon(group, turn, box)
    inner = _inner(group)
    icon = _icon(inner, turn, box) if inner else None
    rims = [shape for shape in group if shape not in inner]
    is_hollow = any(s.stroke for s in rims) or (len(rims) > 1 and rims[1].order == frame.order)
    is_solid = any(
        shape.fill and sum(shape.fill) < 560 and [s.order for s in rims].count(shape.order) == 1
        for shape in rims
    )
    if _is_round(frame):
        if icon or not has_choice or not is_hollow:
            return icon
        return TICKED if is_marked or any(map(_is_round, inner)) else None if inner else EMPTY
    if is_solid:  # an icon, a ticked box as browsers draw it, or a swatch in a chart's key
        return TICKED if icon == "✓" else icon
    if not is_hollow:
        return None
    return TICKED if inner or is_marked else EMPTY


def _icon(shapes: list[Shape], turn: int, box: Box) -> str | None:
    points = [upright(*point, turn, box) for shape in shapes for point in shape.points]
    left, top, right, bottom = box_around(points)
    sides = [(abs(a[0] - b[0]), abs(a[1] - b[1])) for shape in shapes for a, b in shape.straight]
    # Neither a tick nor a cross has a level or upright edge; letters drawn as curves do.
    if bottom - top < 3 or any(
        min(side) < 0.1 and max(side) > (right - left) / 6 for side in sides
    ):
        return None
    sign = _sign(points)
    return sign if sides or sign == "✓" else None


def _sign(points: list[Point]) -> str | None:
    """A tick or a cross, told by where its points lie in the square around them."""
    left, top, right, bottom = box_around(points)
    width, height = right - left, bottom - top
    if not 0.6 * height < width < 1.8 * height:
        return None
    unit = [((x - left) / width, (y - top) / height) for x, y in points]
    corners = {(x > 0.5, y > 0.5) for x, y in unit if min(abs(x - 0.5), abs(y - 0.5)) > 0.25}
    if len(corners) == 4 and all(abs(abs(x - 0.5) - abs(y - 0.5)) < 0.3 for x, y in unit):
        return "✗"
    foot, start = fmean(x for x, y in unit if y > 0.95), min(unit)[1]
    if not 0.2 < foot < 0.47 or start < 0.25:
        return None
    heights = (
        (y, start + (1 - start) * x / foot if x < foot else (1 - x) / (1 - foot)) for x, y in unit
    )
    return "✓" if all(abs(y - expected) < 0.45 for y, expected in heights) else None


def with_pictured_marks(
    texts: list[Text], page: Any, pictures: list[Item], turn: int
) -> list[Text]:
    """Adds the ticks and crosses that are small pictures."""
    box = page.get_bbox()
    icons = []
    for picture in pictures[:_MAX_SMALL_SHAPES]:
        if part := on_page(picture.box, box):
            area = upright_box(part, turn, box)
            short, long = sorted((area[2] - area[0], area[3] - area[1]))
            if 5 < long < min(28, 1.6 * short) and (beside := _beside(area, texts)):
                icons.append((area, beside))
    if not icons:
        return texts
    x, y, *_ = whole = box_around([point for area, _ in icons for point in (area[:2], area[2:])])
    scale = min(4, 3000 / max(whole[2] - x, whole[3] - y))
    drawn = rendered(page, whole, turn, scale, grayscale=True)
    marks = []
    for (left, top, right, bottom), beside in icons:
        place = (left - x, top - y, right - x, bottom - y)
        inside = [edge * scale + inset for edge, inset in zip(place, (1, 1, -2, -2), strict=True)]
        if sign := _pictured_sign(drawn.crop(inside).resize((_ICON, _ICON))):
            marks.append(Text(sign, left, right, beside.y, beside.size))
    return texts + marks


def _pictured_sign(icon: Any) -> str | None:
    """The tick or cross in an icon, whether dark on the page or pale inside a disc or square."""
    darkest, palest = icon.getextrema()
    if palest - darkest < 40:
        return None
    rows: list[list[int]] = [[] for _ in range(_ICON)]
    for index, level in enumerate(icon.tobytes()):
        if 2 * level < darkest + palest:
            rows[index // _ICON].append(index % _ICON)
    dark: list[Point] = [(x, y) for y, row in enumerate(rows) for x in row]
    enclosed: list[Point] = [
        (x, y) for y, row in enumerate(rows) if row for x in range(row[0], row[-1]) if x not in row
    ]
    return _sign(dark) or (_sign(enclosed) if 15 < len(enclosed) < len(dark) / 2 else None)
