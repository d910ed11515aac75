"""PowerPoint: each slide's title, text, tables, charts and speaker notes."""

import io
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pptx import Presentation
from pptx.shapes.group import GroupShape

from postilla.ingest.limits import Limits
from postilla.ingest.readers.cell_formats import displayed
from postilla.ingest.readers.cleaning import clean, superscript
from postilla.ingest.readers.drawing_links import mark_links
from postilla.ingest.readers.links import Marks
from postilla.ingest.readers.numbering import format_number
from postilla.ingest.readers.package import Element, Package, local_name, parse_xml
from postilla.ingest.readers.prose import heading_level, is_clause
from postilla.ingest.readers.tables import Cells, table_blocks
from postilla.types import Block, Reading

_A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_FURNITURE = ("sldNum", "ftr", "hdr", "dt")  # placeholders that repeat on every slide
_NUMBER_STYLES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}


def read(data: bytes, limits: Limits) -> Reading:
    Package(data, limits)
    deck = Presentation(io.BytesIO(data))
    limits.check_pages(len(deck.slides), "slides")
    blocks, hidden = [], []
    for number, slide in enumerate(deck.slides, start=1):
        if slide.element.get("show") in ("0", "false"):
            hidden.append(str(number))
        else:
            blocks += [replace(block, page=number) for block in _linked_slide(slide, limits)]
    warning = f"Hidden slides were not read: {', '.join(hidden)}. Unhide them to include them."
    return Reading(tuple(blocks), deck.core_properties.title, warnings=(warning,) if hidden else ())


def _linked_slide(slide: Any, limits: Limits) -> list[Block]:
    blocks, marks = _slide(slide, limits), Marks()
    for page in (slide, slide.notes_slide) if slide.has_notes_slide else (slide,):
        targets = {key: link.target_ref for key, link in page.part.rels.items() if link.is_external}
        mark_links(page.element, targets, marks)
    return marks.placed(blocks, lambda: _slide(slide, limits))


def _slide(slide: Any, limits: Limits) -> list[Block]:
    titles, body = [], []
    for shape in _in_order(slide.shapes):
        placeholder = shape.element.find("./*/{*}nvPr/{*}ph")
        role = None if placeholder is None else placeholder.get("type", "body")
        if role in ("title", "ctrTitle"):
            titles += _paragraphs(shape.element)
        elif role not in _FURNITURE:
            body += _shape(shape, role == "body", limits)
    if not titles and body[1:] and body[0].kind == "paragraph" and heading_level(body[0].text):
        titles.append(body.pop(0))
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
        body += _paragraphs(notes.element)
    title = " ".join(block.text for block in titles)
    return [Block("paragraph", title) if is_clause(title) else Block("heading", title, 1), *body]


def _in_order(shapes: Any) -> Iterator[Any]:
    """Top to bottom, but a heading keeps the text under it when two stand side by side."""
    placed = sorted(shapes, key=lambda shape: ((shape.top or 0) // 50_000, shape.left or 0))
    while placed:
        shape = placed.pop(0)
        yield from _in_order(shape.shapes) if isinstance(shape, GroupShape) else [shape]
        if under := next((i for i, other in enumerate(placed[:4]) if _is_under(other, shape)), 0):
            placed.insert(0, placed.pop(under))


def _is_under(lower: Any, upper: Any) -> bool:
    if None in (lower.left, lower.top, lower.width, upper.left, upper.top, upper.width):
        return False
    same_width = abs(lower.width - upper.width) < upper.width / 10
    aligned = abs(lower.left - upper.left) < upper.width / 10
    return bool(same_width and aligned and lower.height > 1.5 * upper.height)


def _shape(shape: Any, bulleted: bool, limits: Limits) -> list[Block]:
    if getattr(shape, "has_table", False):
        return _table(shape.table)
    if getattr(shape, "has_chart", False):
        return _chart(parse_xml(shape.chart_part.blob, limits))
    if (diagram := shape.element.find(".//{*}relIds")) is not None:  # SmartArt
        link = next(value for key, value in diagram.items() if key.endswith("}dm"))
        return _paragraphs(parse_xml(shape.part.related_part(link).blob, limits))
    return _paragraphs(shape.element, bulleted)


def _paragraphs(element: Element, bulleted: bool = False) -> list[Block]:
    blocks = []
    counts: dict[int, int] = {}
    for paragraph in element.iter(_A + "p"):
        if not (text := clean("".join(map(_run, paragraph)))):
            continue
        format_ = paragraph.find(_A + "pPr")
        marks = {} if format_ is None else {local_name(mark): mark for mark in format_}
        depth = 1 + (0 if format_ is None else int(format_.get("lvl", 0)))
        count = counts.get(depth)
        counts = {outer: n for outer, n in counts.items() if outer < depth}
        if (scheme := marks.get("buAutoNum")) is not None:
            counts[depth] = int(scheme.get("startAt", 1)) if count is None else count + 1
            text = f"{_number(counts[depth], scheme.get('type', ''))} {text}"
        listed = "buNone" not in marks and (bulleted or scheme is not None or "buChar" in marks)
        blocks.append(Block("item", text, depth) if listed else Block("paragraph", text))
    return blocks


def _run(run: Element) -> str:
    text = " " if run.tag == _A + "br" else str(run.findtext(_A + "t") or "")
    format_ = run.find(_A + "rPr")
    if format_ is None:
        return text
    if format_.get("strike", "noStrike") != "noStrike":
        return ""
    return text if format_.get("baseline", "0").startswith(("0", "-")) else superscript(text)


def _number(count: int, scheme: str) -> str:
    number = format_number(count, _NUMBER_STYLES.get(scheme[:7], "1"))
    if scheme.endswith("ParenBoth"):
        return f"({number})"
    return number + (")" if scheme.endswith("ParenR") else "." * scheme.endswith("Period"))


def _table(table: Any) -> list[Block]:
    grid: list[Cells] = []
    for row in table._tbl.iterchildren(_A + "tr"):
        cells: Cells = []
        for cell in row.iterchildren(_A + "tc"):
            if cell.hMerge:
                cells.append(None)
            elif cell.vMerge and grid:
                cells.append(grid[-1][len(cells)])
            else:
                cells.append(" ".join(block.text for block in _paragraphs(cell)))
        grid.append(cells)
    return table_blocks(grid)


def _chart(chart: Element) -> list[Block]:
    """Its titles, and the values that it plots as a table."""
    series = list(chart.iter("{*}ser"))
    labels = _points(series[0].find("{*}cat")) if series else {}
    values = [_points(one.find("{*}val")) for one in series]
    header = ["", *(one.findtext("{*}tx//{*}v") or "" for one in series)]
    rows = [[label, *(column.get(i, "") for column in values)] for i, label in labels.items()]
    return _paragraphs(chart) + (table_blocks([header, *rows], header_rows=1) if rows else [])


def _points(element: Element) -> dict[str, str]:
    if element is None:
        return {}
    code = element.findtext(".//{*}formatCode")
    points: dict[str, str] = {}
    for point in element.iter("{*}pt"):
        text = point.findtext("{*}v") or ""
        is_number = code and text.lstrip("-").replace(".", "", 1).isdecimal()
        points.setdefault(point.get("idx"), displayed(float(text), code) if is_number else text)
    return points
