"""What a page paints, and in which order: shapes, pictures and runs of letters."""

import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from postilla.ingest.readers.pdf.page import Rule, Text

THIN = 3  # points; a filled box thinner than this is a drawn line
_MAX_BULLETS = 200
_MAX_PATHS = 20_000  # more than any table has: a map or a drawing

Point = tuple[float, float]
Box = tuple[float, float, float, float]  # the least x and y, then the greatest
Colour = tuple[int, int, int]


def upright(x: float, y: float, turn: int, box: Box) -> Point:
    """From PDF space to that of text which is turned `turn` quarters anticlockwise."""
    left, bottom, right, top = box
    if turn % 2:
        return (y - bottom, x - left) if turn == 1 else (top - y, right - x)
    return (right - x, y - bottom) if turn else (x - left, top - y)


def upright_box(area: Box, turn: int, box: Box) -> Box:
    """Left, top, right and bottom, as `upright` places them."""
    return box_around([upright(*area[:2], turn, box), upright(*area[2:], turn, box)])


def box_around(points: Sequence[Point]) -> Box:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def middle(box: Box) -> Point:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def holds(box: Box, point: Point) -> bool:
    return box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]


@dataclass(slots=True, eq=False)
class Shape:
    """One unbroken outline of a path."""

    order: int  # later ones are painted over earlier ones
    box: Box
    points: list[Point]
    straight: list[tuple[Point, Point]]  # its sides, without the curves
    stroke: Colour | None
    fill: Colour | None

    @property
    def sides(self) -> list[float]:
        """Its shorter and its longer side."""
        return sorted((self.box[2] - self.box[0], self.box[3] - self.box[1]))


@dataclass(slots=True)
class Item:
    """A picture, or a run of letters, as one of PDFium's objects."""

    order: int
    box: Box
    handle: Any


@dataclass(slots=True)
class Drawing:
    shapes: list[Shape] = field(default_factory=list)
    pictures: list[Item] = field(default_factory=list)
    texts: list[Item] = field(default_factory=list)
    curves: int = 0


def drawing_of(page: Any) -> Drawing:
    drawing, paths = Drawing(), 0
    edges = [ctypes.c_float() for _ in range(4)]
    for order, (kind, handle, outer) in enumerate(_objects(page.raw, None)):
        if kind == pdfium.FPDF_PAGEOBJ_PATH:
            if (paths := paths + 1) < _MAX_PATHS:
                _trace(handle, order, _matrix(handle, outer), drawing)
        elif kind != pdfium.FPDF_PAGEOBJ_SHADING and pdfium.FPDFPageObj_GetBounds(handle, *edges):
            box = edges[0].value, edges[1].value, edges[2].value, edges[3].value
            items = drawing.texts if kind == pdfium.FPDF_PAGEOBJ_TEXT else drawing.pictures
            items.append(Item(order, outer.on_rect(*box) if outer else box, handle))
    return drawing


def _objects(parent: Any, outer: Any) -> Iterator[tuple[int, Any, Any]]:
    """Every object in the order of painting, with the matrix of the forms that hold it, if any."""
    count = pdfium.FPDFFormObj_CountObjects if outer else pdfium.FPDFPage_CountObjects
    get = pdfium.FPDFFormObj_GetObject if outer else pdfium.FPDFPage_GetObject
    for index in range(count(parent)):
        handle = get(parent, index)
        kind = pdfium.FPDFPageObj_GetType(handle)
        if kind == pdfium.FPDF_PAGEOBJ_FORM:
            yield from _objects(handle, _matrix(handle, outer))
        else:
            yield kind, handle, outer


def _matrix(handle: Any, outer: Any) -> Any:
    raw = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetMatrix(handle, raw)
    own = pypdfium2.PdfMatrix.from_raw(raw)
    return own.multiply(outer) if outer else own


def colour_of(handle: Any, stroked: bool = False) -> Colour | None:
    """None if it is wholly transparent."""
    red, green, blue, alpha = ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint(255)
    get = pdfium.FPDFPageObj_GetStrokeColor if stroked else pdfium.FPDFPageObj_GetFillColor
    get(handle, red, green, blue, alpha)
    return (red.value, green.value, blue.value) if alpha.value > 8 else None


def _trace(path: Any, order: int, matrix: Any, drawing: Drawing) -> None:
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDFPath_GetDrawMode(path, filled, stroked)
    x, y = ctypes.c_float(), ctypes.c_float()
    outlines: list[tuple[list[Point], list[tuple[Point, Point]]]] = []
    for index in range(pdfium.FPDFPath_CountSegments(path)):
        segment = pdfium.FPDFPath_GetPathSegment(path, index)
        kind = pdfium.FPDFPathSegment_GetType(segment)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        point = matrix.on_point(x.value, y.value)
        if kind == pdfium.FPDF_SEGMENT_MOVETO or not outlines:
            outlines.append(([point], []))
            continue
        points, straight = outlines[-1]
        if kind == pdfium.FPDF_SEGMENT_LINETO:
            straight.append((points[-1], point))
        else:
            drawing.curves += 1
        points.append(point)
    stroke = colour_of(path, stroked=True) if stroked.value else None
    fill = colour_of(path) if filled.value else None
    drawing.shapes += [
        Shape(order, box_around(points), points, straight, stroke, fill)
        for points, straight in outlines
        if len(points) > 1
    ]


def rules_of(shapes: list[Shape], turn: int, box: Box) -> tuple[list[Rule], list[Rule]]:
    horizontals, verticals = [], []
    lines = (shape for shape in shapes if shape.stroke or shape.sides[0] < THIN)
    for start, end in (side for shape in lines for side in shape.straight):
        (x0, y0), (x1, y1) = upright(*start, turn, box), upright(*end, turn, box)
        if abs(y1 - y0) < 1 and abs(x1 - x0) > THIN:
            horizontals.append(Rule(y0, min(x0, x1), max(x0, x1)))
        elif abs(x1 - x0) < 1 and abs(y1 - y0) > THIN:
            verticals.append(Rule(x0, min(y0, y1), max(y0, y1)))
    return _merge(horizontals), _merge(verticals)


def _merge(rules: list[Rule]) -> list[Rule]:
    """Joins touching rules into one: borders are often drawn cell by cell, from both sides."""
    lanes: list[list[Rule]] = []
    for rule in sorted(rules, key=lambda rule: rule.at):
        if lanes and rule.at - lanes[-1][0].at <= THIN:
            lanes[-1].append(rule)
        else:
            lanes.append([rule])
    merged: list[Rule] = []
    for lane in lanes:
        at = lane[0].at
        for rule in sorted(lane, key=lambda rule: rule.start):
            if merged and merged[-1].at == at and rule.start <= merged[-1].end + THIN:
                merged[-1] = Rule(at, merged[-1].start, max(merged[-1].end, rule.end))
            else:
                merged.append(Rule(at, rule.start, rule.end))
    return merged


def bullets_of(shapes: list[Shape], words: list[Text], turn: int, box: Box) -> list[Text]:
    """A "•" for each small dot before a line, since browsers draw bullets as shapes."""
    dots = [middle(s.box) for s in shapes if 2 < s.sides[1] < min(6.5, s.sides[0] + 0.5)]
    bullets = []
    for x, y in (upright(*dot, turn, box) for dot in dots[:_MAX_BULLETS]):
        near = [w for w in words if 0 < w.y - y < 0.7 * w.size and w.right > x - w.size]
        first = min(near, key=lambda word: word.left, default=None)
        if first and 0 < first.left - x < 2 * first.size:
            bullets.append(Text("•", x, x + 1, first.y, first.size))
    # A hollow bullet is two outlines, and counts once.
    return list({(round(bullet.left), bullet.y): bullet for bullet in bullets}.values())


def rendered(page: Any, area: Box, turn: int, scale: float, **options: bool) -> Any:
    """A picture of one area of the page, which is given as `upright_box` gives it."""
    box = page.get_bbox()
    _, _, width, height = upright_box(box, turn, box)
    crop = (area[0], height - area[3], width - area[2], area[1])
    rotation = (90 * turn - page.get_rotation()) % 360
    return page.render(scale, rotation, crop, may_draw_forms=False, **options).to_pil()


def on_page(area: Box, box: Box) -> Box | None:
    """The part of an area that lies on the page; None if that is next to nothing."""
    part = max(area[0], box[0]), max(area[1], box[1]), min(area[2], box[2]), min(area[3], box[3])
    return part if min(part[2] - part[0], part[3] - part[1]) > 3 else None
