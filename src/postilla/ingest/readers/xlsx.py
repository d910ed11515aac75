"""Excel: each visible sheet's tables, with values as they are displayed."""

import re
import warnings
from typing import Any

from lxml import etree
from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils import coordinate_to_tuple, range_boundaries
from openpyxl.utils.escape import unescape

from postilla.ingest.limits import Limits
from postilla.ingest.readers import drawing
from postilla.ingest.readers.cell_formats import displayed
from postilla.ingest.readers.cleaning import check_box, clean
from postilla.ingest.readers.links import Marks
from postilla.ingest.readers.package import Element, Package, relationship_id
from postilla.ingest.readers.sheets import Place, Sheet, run_text, sheet_blocks
from postilla.types import Block, Reading

_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(<v ?/>|<v></v>)?</c>')
# The address is written out or is one cell. One that is calculated has no saved result.
_LINK = re.compile(r'\s*HYPERLINK\(\s*(?:"((?:[^"]|"")*)"|\$?([A-Z]{1,3})\$?(\d+))\s*[,)]')
_CELL = re.compile(r"[A-Z]{1,3}\d+")
_FEATURES = "xl/featurePropertyBag/featurePropertyBag.xml"
_ROW_PIXELS = 20  # the usual height


def read(data: bytes, limits: Limits) -> Reading:
    package, pictures = Package(data, limits), drawing.LazyPictures(limits)
    with warnings.catch_warnings(action="ignore"):  # about features that it would not save
        book = load_workbook(
            package.transitional(), data_only=True, keep_links=False, rich_text=True
        )
    limits.check_pages(len(book.sheetnames), "sheets")
    main = package.related("").get("officeDocument", "xl/workbook.xml")
    related, listed = package.related(main), package.xml(main).iter("{*}sheet")
    parts = {sheet.get("name"): related.get(relationship_id(sheet), "") for sheet in listed}
    sheets = (
        _sheet(package, parts.get(name, ""), book[name], pictures) for name in book.sheetnames
    )
    blocks, notes = sheet_blocks(sheets, limits)
    if any(_UNCALCULATED.search(package.data(p)) for p in parts.values() if p in package):
        notes.append("Some formulas have no saved result. Open the file in Excel and save it.")
    return pictures.finish(Reading(tuple(blocks), book.properties.title, warnings=tuple(notes)))


def _sheet(package: Package, part: str, source: Any, pictures: drawing.LazyPictures) -> Sheet:
    sheet = Sheet(source.title, hidden=source.sheet_state != "visible")
    if sheet.hidden:
        return sheet
    related = package.related(part)
    sheet.drawn = lambda marks: _drawn(package, related.get("drawing", ""), pictures, marks)
    if not hasattr(source, "_cells"):  # a sheet that is one chart
        return sheet
    has_boxes = _FEATURES in package and b"Checkbox" in package.data(_FEATURES)
    sheet.links = _formula_links(package, part, source)
    fonts = list(source.parent._fonts)
    # iter_rows would create every cell up to the last formatted one, which can be billions.
    for place, cell in source._cells.items():
        if cell.value is None:
            continue
        font = fonts[cell._style.fontId]
        is_box = has_boxes and isinstance(cell.value, bool)
        if text := (check_box(cell.value) if is_box else _text(cell, font)).strip():
            sheet.texts[place] = text
        if font.b:
            sheet.bold.add(place)
        if (link := cell.hyperlink) and link.target:
            has_bookmark = link.location and "#" not in link.target
            sheet.links[place] = f"{link.target}#{link.location}" if has_bookmark else link.target
    sheet.merged = [
        ((area.min_row, area.min_col), (area.max_row, area.max_col))
        for area in source.merged_cells.ranges
    ]
    _note_hidden(source, sheet)
    if related.get("vmlDrawing", "") in package:
        _add_controls(package.data(related["vmlDrawing"]), sheet)
    return sheet


def _text(cell: Any, font: Any) -> str:
    def shown(text: str, own: Any) -> str:
        name = own.name if own is font else own.rFont
        return run_text(unescape(text), name, bool(own.strike), own.vertAlign == "superscript")

    if not isinstance(cell.value, CellRichText):
        return shown(displayed(cell.value, cell.number_format), font)
    runs = (shown(r, font) if isinstance(r, str) else shown(r.text, r.font) for r in cell.value)
    return displayed("".join(runs), cell.number_format)


def _note_hidden(source: Any, sheet: Sheet) -> None:
    filters = [source.auto_filter, *(table.autoFilter for table in source.tables.values())]
    filtered = [range_boundaries(f.ref) for f in filters if f and f.ref and f.filterColumn]
    for number, row in source.row_dimensions.items():
        by_filter = any((top or 0) < number <= (end or number) for _, top, _, end in filtered)
        if row.hidden and not row.outlineLevel and not by_filter:
            sheet.hidden_rows.add(number)
    for column in source.column_dimensions.values():
        if column.hidden and not column.outlineLevel and column.min:
            sheet.hidden_columns.update(range(column.min, min(column.max, 16_384) + 1))


def _add_controls(markup: bytes, sheet: Sheet) -> None:
    """Check boxes and option buttons float over the sheet. Each goes into the cell under it."""
    if not re.search(rb'ObjectType="(Checkbox|Radio)"', markup):
        return
    # Excel leaves tags such as <br> open here.
    root = etree.fromstring(markup, etree.XMLParser(recover=True, resolve_entities=False))
    for control in root.iter("{*}ClientData"):
        anchor = [int(n) for n in re.findall(r"\d+", control.findtext("{*}Anchor") or "")]
        shape = control.getparent()
        unseen = re.search(r"visibility:\s*hidden", shape.get("style", ""))
        if control.get("ObjectType") in ("Checkbox", "Radio") and len(anchor) == 8 and not unseen:
            left, _, top, drop, _, _, bottom, reach = anchor
            place = (int((top + bottom + (drop + reach) / _ROW_PIXELS) / 2) + 1, left + 1)
            label = "".join(t for box in shape.iter("{*}textbox") for t in box.itertext())
            box = check_box((control.findtext("{*}Checked") or "").strip() == "1")
            sheet.texts[place] = clean(sheet.texts.get(place, "") + box + label)


def _drawn(
    package: Package, part: str, pictures: drawing.LazyPictures, marks: Marks | None
) -> list[Block]:
    """Text boxes, charts and pictures."""
    root, related = drawing.without_alternatives(package.xml(part)), package.related(part)
    if marks:
        drawing.mark_links(root, package.targets(part), marks)
    blocks = []
    for shape in root.iter("{*}sp", "{*}pic", "{*}graphicFrame") if part else ():
        if drawing.is_hidden(shape.find("*/{*}cNvPr")):
            continue
        blocks += drawing.paragraphs(shape)
        for name, key in (("chart", "id"), ("relIds", "dm"), ("blip", "embed")):
            found: Element = shape.find(f".//{{*}}{name}")
            target = "" if found is None else related.get(relationship_id(found, key), "")
            if target in package and name == "blip":
                size = drawing.shown_size(shape.find("*/{*}xfrm/{*}ext"))
                blocks += pictures.blocks(package.data(target), size)
            elif target in package:
                read = drawing.chart if name == "chart" else drawing.paragraphs
                blocks += read(package.xml(target))
    return blocks


def _formula_links(package: Package, part: str, source: Any) -> dict[Place, str]:
    """The addresses of HYPERLINK formulas, from the XML, as openpyxl loaded only the results."""
    if part not in package or b"HYPERLINK(" not in package.data(part):
        return {}
    targets = {}
    for formula in package.xml(part).iterfind(".//{*}c/{*}f"):
        name, call = formula.getparent().get("r", ""), _LINK.match(formula.text or "")
        if not (call and _CELL.fullmatch(name)):
            continue
        if call[1] is not None:
            targets[coordinate_to_tuple(name)] = call[1].replace('""', '"')
        elif (cell := source._cells.get(coordinate_to_tuple(call[2] + call[3]))) is not None:
            targets[coordinate_to_tuple(name)] = str(cell.value)
    return targets
