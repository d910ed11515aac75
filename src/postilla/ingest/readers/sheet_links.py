"""Finds where the cells of a sheet lead: their hyperlinks, and their HYPERLINK formulas."""

import re
from typing import Any

from openpyxl.utils import coordinate_to_tuple

from postilla.ingest.readers.package import Package, relationship_id

# The address is written out or is one cell. One that is calculated has no saved result.
_FORMULA = re.compile(r'\s*HYPERLINK\(\s*(?:"((?:[^"]|"")*)"|\$?([A-Z]{1,3})\$?(\d+))\s*[,)]')
_CELL = re.compile(r"[A-Z]{1,3}\d+")


def sheet_parts(package: Package) -> dict[str, str | None]:
    """Each sheet's part, by the sheet's name."""
    main = package.related("").get("officeDocument", "xl/workbook.xml")
    related, sheets = package.related(main), package.xml(main).iter("{*}sheet")
    return {sheet.get("name"): related.get(relationship_id(sheet)) for sheet in sheets}


def cell_targets(package: Package, part: str | None, sheet: Any) -> dict[tuple[int, int], str]:
    """By row and column."""
    targets = _formula_targets(package, part, sheet)
    for place, cell in sheet._cells.items():
        if (link := cell.hyperlink) and link.target:
            has_bookmark = link.location and "#" not in link.target
            targets[place] = f"{link.target}#{link.location}" if has_bookmark else link.target
    return targets


def _formula_targets(package: Package, part: str | None, sheet: Any) -> dict[tuple[int, int], str]:
    """openpyxl gives either the formulas or their results, and it was asked for the results."""
    if not part or part.lower() not in package.names or b"HYPERLINK(" not in package.data(part):
        return {}
    targets = {}
    for formula in package.xml(part).iterfind(".//{*}c/{*}f"):
        name, call = formula.getparent().get("r", ""), _FORMULA.match(formula.text or "")
        if not (call and _CELL.fullmatch(name)):
            continue
        if call[1] is not None:
            targets[coordinate_to_tuple(name)] = call[1].replace('""', '"')
        elif (cell := sheet._cells.get(coordinate_to_tuple(call[2] + call[3]))) is not None:
            targets[coordinate_to_tuple(name)] = str(cell.value)
    return targets
