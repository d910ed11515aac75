"""PowerPoint: each slide's title, text, tables, charts and speaker notes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pptx import Presentation
from pptx.shapes.group import GroupShape

from postilla.ingest.limits import Limits
from postilla.ingest.readers import drawing
from postilla.ingest.readers.drawing import A, LazyPictures, paragraphs
from postilla.ingest.readers.links import Marks
from postilla.ingest.readers.package import Element, Package, parse_xml, relationship_id
from postilla.ingest.readers.prose import heading_level, is_clause
from postilla.ingest.readers.tables import Cells, cell_text, table_blocks, typed_table_blocks
from postilla.types import Block, Reading

_FURNITURE = ("sldNum", "ftr", "hdr", "dt")  # placeholders that repeat on every slide
_LEVEL = 100_000  # in EMU, about 3 mm: boxes whose tops are this close stand in one row
_MAX_LABEL_WORDS = 8
_MAX_ARRANGED = 300  # boxes on a slide; more are a map or a drawing, and comparing them is slow


@dataclass(eq=False, slots=True)
class _Box:
    """A shape's words, and its place on the slide."""

    blocks: list[Block]
    left: float
    top: float
    width: float
    height: float

    @property
    def middle(self) -> float:
        return self.left + self.width / 2

    @property
    def is_label(self) -> bool:
        return len(self.blocks) == 1 and _is_label(self.blocks[0])

    def is_beside(self, other: "_Box") -> bool:
        level = abs(self.top - other.top) < max(_LEVEL, min(self.height, other.height) / 2)
        return level and abs(self.middle - other.middle) > 0.4 * (self.width + other.width)

    def is_in_line(self, other: "_Box") -> bool:
        """Whether one stands over the other."""
        overlap = min(self.left + self.width, other.left + other.width) - max(self.left, other.left)
        return overlap > min(self.width, other.width) / 2


def read(data: bytes, limits: Limits) -> Reading:
    deck, pictures = Presentation(Package(data, limits).transitional()), LazyPictures(limits)
    limits.check_pages(len(deck.slides), "slides")
    blocks, hidden = [], []
    for number, slide in enumerate(deck.slides, start=1):
        if slide.element.get("show") in ("0", "false"):
            hidden.append(str(number))
        else:
            blocks += [replace(b, page=number) for b in _linked_slide(slide, pictures, limits)]
    notes = [f"Hidden slides were not read: {', '.join(hidden)}. Unhide them to include them."]
    notes *= bool(hidden)
    if any(slide.element.xpath(".//p:oleObj | .//p:control") for slide in deck.slides):
        notes.append("An embedded object was not read. Save the slides as PDF to include it.")
    title = deck.core_properties.title
    return pictures.finish(Reading(tuple(blocks), title, warnings=tuple(notes)))


def _linked_slide(slide: Any, pictures: LazyPictures, limits: Limits) -> list[Block]:
    drawing.without_alternatives(slide.element)
    blocks, marks = _slide(slide, pictures, limits), Marks()
    for page in (slide, slide.notes_slide) if slide.has_notes_slide else (slide,):
        targets = {key: link.target_ref for key, link in page.part.rels.items() if link.is_external}
        drawing.mark_links(page.element, targets, marks)
    return marks.placed(blocks, lambda: _slide(slide, pictures, limits))


def _slide(slide: Any, pictures: LazyPictures, limits: Limits) -> list[Block]:
    titles, boxes = [], []
    for shape, place in _placed(slide.shapes):
        placeholder = shape.element.find("./*/{*}nvPr/{*}ph")
        role = None if placeholder is None else placeholder.get("type", "body")
        if role in ("title", "ctrTitle"):
            titles += paragraphs(shape.element)
        elif role not in _FURNITURE and (found := _shape(shape, role, pictures, limits)):
            boxes.append(_Box(found, *place))
    body = list(_in_order(boxes))
    if not titles and body[1:] and body[0].kind == "paragraph" and heading_level(body[0].text):
        titles.append(body.pop(0))
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
        body += paragraphs(notes.element)
    title = " ".join(block.text for block in titles)
    return [Block("paragraph", title) if is_clause(title) else Block("heading", title, 1), *body]


def _placed(shapes: Any) -> Iterator[tuple[Any, tuple[float, float, float, float]]]:
    """Each shape that shows, with its left, top, width and height; a group scales its own."""
    for shape in shapes:
        if drawing.is_hidden(shape.element.find("./*/{*}cNvPr")):
            continue
        left, top, width, height = (
            getattr(shape, side, None) or 0 for side in ("left", "top", "width", "height")
        )
        if not isinstance(shape, GroupShape):
            yield shape, (left, top, width, height)
            continue
        frame: Element = shape.element.xfrm
        origin, extent = (None, None) if frame is None else (frame.chOff, frame.chExt)
        x, y = (left, top) if origin is None else (origin.x, origin.y)
        across = width / extent.cx if extent is not None and extent.cx else 1
        down = height / extent.cy if extent is not None and extent.cy else 1
        for inner, (a, b, w, h) in _placed(shape.shapes):
            yield inner, (left + (a - x) * across, top + (b - y) * down, w * across, h * down)


def _in_order(boxes: list[_Box]) -> Iterator[Block]:
    """Top to bottom, except that headings side by side each keep what stands under them."""
    boxes = sorted(boxes, key=lambda box: (box.top // 50_000, box.left))
    while boxes:
        row = [boxes[0], *filter(boxes[0].is_beside, boxes[1:_MAX_ARRANGED])]
        row.sort(key=lambda box: box.left)
        columns = _columns(row, boxes) if len(row) > 1 and len(boxes) < _MAX_ARRANGED else []
        if columns:
            yield from _column_blocks(columns)
        else:
            for box in row:
                is_list = len(row) > 1 and len(box.blocks) > 1 and _heads_list(box.blocks)
                yield from _led_list(box.blocks) if is_list else box.blocks
        taken = {box for column in columns or [row] for box in column}
        boxes = [box for box in boxes if box not in taken]


def _columns(row: list[_Box], boxes: list[_Box]) -> list[list[_Box]]:
    """The column under each box of the row, down to a box that spans two; or [] if only one."""
    if not all(box.is_label for box in row):
        return []
    columns = [[head] for head in row]
    for box in (box for box in boxes if box not in row):
        above = [column for column in columns if column[0].is_in_line(box)]
        if len(above) > 1:
            break
        if above:
            above[0].append(box)
        elif box.is_label and box.middle < row[0].left:  # the label of a row of values
            if columns[0][0].blocks:
                columns.insert(0, [replace(box, blocks=[], top=row[0].top)])
            columns[0].append(box)
    return columns if sum(len(column) > 1 for column in columns) > 1 else []


def _column_blocks(columns: list[list[_Box]]) -> list[Block]:
    rows = list(zip(*columns, strict=False))
    is_grid = len({len(column) for column in columns}) == 1 and all(
        len(box.blocks) <= 1 and (box is row[0] or box.is_beside(row[0]))
        for row in rows
        for box in row
    )
    # Single lines that are level may be labels with their values, or lists. A table suits both.
    if is_grid:
        return table_blocks([[cell_text(box.blocks) for box in row] for row in rows])
    return [b for column in columns for b in _led_list([b for box in column for b in box.blocks])]


def _is_label(block: Block) -> bool:
    return len(block.text.split()) <= _MAX_LABEL_WORDS and not block.text.endswith(".")


def _heads_list(blocks: list[Block]) -> bool:
    first, second = blocks[:2]
    return _is_label(first) and second.kind == "item" and second.level > first.level


def _led_list(blocks: list[Block]) -> list[Block]:
    """A heading and its lines as a lead-in and a list, so that an item is quoted with it."""
    head, *rest = blocks
    return [
        Block("paragraph", head.text.rstrip(":") + ":" * bool(rest)),
        *(replace(b, kind="item", level=1) if b.kind == "paragraph" else b for b in rest),
    ]


def _shape(shape: Any, role: str | None, pictures: LazyPictures, limits: Limits) -> list[Block]:
    element: Element = shape.element
    if getattr(shape, "has_table", False):
        return _table(shape.table)
    for name, key, blocks_of in (("chart", "id", drawing.chart), ("relIds", "dm", paragraphs)):
        if (link := element.find(f".//{{*}}{name}")) is not None:  # relIds is SmartArt
            part = shape.part.related_part(relationship_id(link, key))
            return blocks_of(parse_xml(part.blob, limits))
    picture = element.find("{*}blipFill/{*}blip")
    if picture is not None and (key := relationship_id(picture, "embed")) in shape.part.rels:
        size = (shape.width.pt, shape.height.pt) if shape.width and shape.height else None
        return pictures.blocks(shape.part.related_part(key).blob, size)
    return paragraphs(element, role == "body")


def _table(table: Any) -> list[Block]:
    grid: list[Cells] = []
    for row in table._tbl.iterchildren(A + "tr"):
        cells: Cells = []
        for cell in row.iterchildren(A + "tc"):
            if cell.hMerge:
                cells.append(None)
            elif cell.vMerge and grid:
                cells.append(grid[-1][len(cells)])
            else:
                cells.append(cell_text(paragraphs(cell)))
        grid.append(cells)
    return typed_table_blocks(grid)
