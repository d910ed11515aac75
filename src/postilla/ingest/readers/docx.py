"""Word documents, as they read with every tracked change accepted.

The XML is walked directly: python-docx's paragraphs leave out insertions, content controls,
text boxes, footnotes and automatic numbers.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from postilla.errors import UnreadableFileError
from postilla.ingest.limits import Limits
from postilla.ingest.readers import registry
from postilla.ingest.readers.cleaning import clean, superscript
from postilla.ingest.readers.links import Marks
from postilla.ingest.readers.package import Element, Package, local_name
from postilla.ingest.readers.prose import BULLET, heading_level, is_clause
from postilla.ingest.readers.tables import MAX_COLUMNS, nested_table_blocks
from postilla.ingest.readers.word_links import mark_links
from postilla.ingest.readers.word_styles import Numbering, Styles, W, is_on, value
from postilla.types import Block, Reading

# "Fallback" repeats, for old versions of Word, the content beside it.
_UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "instrText", "rt"}
_CHARACTERS = {"tab": " ", "ptab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-"}
_SYMBOLS = {"F0FC": "✓", "F0FB": "✗", "F0FE": "☑", "F0FD": "☒", "F0A8": "☐", "F06F": "☐"}
_COMPARISONS = {"F0A3": "≤", "F0B3": "≥", "F0B1": "±", "F0B0": "°", "F06D": "µ"}
_HIDING = ("vanish", "strike", "dstrike")
_RELATIONSHIP = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_TITLE_LEVEL = 0


def read(data: bytes, limits: Limits) -> Reading:
    package = Package(data, limits)
    main = package.related("").get("officeDocument", "word/document.xml")
    body = package.xml(main).find(W + "body")
    if body is None:
        raise ValueError("it has no document inside")
    related, marks = package.related(main), Marks()
    notes = {kind: package.xml(related.get(f"{kind}s")) for kind in ("footnote", "endnote")}
    walker = _Walker(package, related, notes, limits)
    blocks = walker.blocks(body)
    mark_links(body, package.targets(main), marks)
    for kind, root in notes.items():
        mark_links(root, package.targets(related.get(f"{kind}s", "")), marks)
    blocks = marks.placed(blocks, lambda: _Walker(package, related, notes, limits).blocks(body))
    if any(block.kind == "heading" and block.level == _TITLE_LEVEL for block in blocks):
        blocks = [replace(b, level=b.level + 1) if b.kind == "heading" else b for b in blocks]
    title = package.xml("docProps/core.xml").findtext("{*}title")
    return Reading(tuple(blocks), title, warnings=tuple(walker.warnings))


@dataclass(slots=True)
class _Line:
    """A paragraph being gathered."""

    pieces: list[str] = field(default_factory=list)
    bold: bool = True
    asides: list[Block] = field(default_factory=list)  # its text boxes and footnotes
    fields: list[bool] = field(default_factory=list)  # for each open field: is it still code?


class _Walker:
    def __init__(
        self, package: Package, related: dict[str, str], notes: dict[str, Element], limits: Limits
    ) -> None:
        self.warnings: list[str] = []
        self._package, self._related, self._limits = package, related, limits
        self._styles = Styles(package.xml(related.get("styles")))
        self._numbering = Numbering(package.xml(related.get("numbering")), self._styles)
        self._notes = {
            (f"{kind}Reference", note.get(W + "id")): note
            for kind, root in notes.items()
            for note in root
        }
        self._notes_seen = 0
        self._styled_level = 0  # of the last heading that had a heading's style

    def blocks(self, parent: Element, in_body: bool = True) -> list[Block]:
        blocks: list[Block] = []
        line = _Line()
        for child in _children(parent, ("p", "tbl", "altChunk")):
            if child.tag == W + "tbl":
                blocks += self._table(child)
            elif child.tag == W + "altChunk":
                blocks += self._embedded(self._related.get(child.get(_RELATIONSHIP), ""))
            else:
                self._gather(child, line, is_on(self._styles.of(child, "rPr/b")))
                # A deleted paragraph mark joins what is left to the next paragraph.
                gone = value(child, "pPr/rPr/del") or value(child, "pPr/rPr/moveFrom")
                if (
                    not gone
                    or local_name(child.getnext() if child.getnext() is not None else parent) != "p"
                ):
                    blocks += self._paragraph(child, line, in_body) + line.asides
                    line = _Line()
        return blocks

    def _paragraph(self, paragraph: Element, line: _Line, in_body: bool) -> list[Block]:
        raw = "".join(line.pieces).strip()
        number, depth = self._numbering.next(paragraph)
        style = (self._styles.get(value(paragraph, "pPr/pStyle"), "name") or "").lower()
        if not clean(raw) and not (number and not in_body):
            return []
        if re.fullmatch(r"toc (\d|heading)", style):
            return []
        text = clean(f"{number} {raw}")
        level = self._outline_level(paragraph, style)
        if level is not None and not is_clause(text):
            self._styled_level = level
            return [Block("heading", text, level)]
        emphasised = line.bold or (text.isupper() and re.match(r"\w{1,4}\. ", text))
        if in_body and emphasised and (number or not depth) and heading_level(text):
            return [Block("heading", text, self._styled_level + heading_level(text))]
        if not number and (bullet := BULLET.match(raw)):
            return [Block("item", raw[bullet.end() :], depth or 1)]
        return [Block("item", text, depth) if depth else Block("paragraph", text)]

    def _outline_level(self, paragraph: Element, style: str) -> int | None:
        if style == "title":
            return _TITLE_LEVEL
        if named := re.fullmatch(r"heading ?([1-9])", style):
            return int(named[1])
        level = int(self._styles.of(paragraph, "pPr/outlineLvl") or 9)
        return level + 1 if level < 9 else None

    def _gather(self, element: Element, line: _Line, bold: bool) -> None:
        for child in element:
            name = local_name(child)
            if name in _UNSEEN or _is_placeholder(child):
                continue
            if name == "fldChar":
                step = child.get(W + "fldCharType")
                outer = line.fields if step == "begin" else line.fields[:-1]
                line.fields = outer if step == "end" else [*outer, step == "begin"]
            elif any(line.fields) and name in ("t", *_CHARACTERS):
                continue
            elif name == "t":
                line.pieces.append(child.text or "")
                line.bold &= bold or not (child.text or "").strip()
            elif name in _CHARACTERS:
                line.pieces.append(_CHARACTERS[name])
            elif name == "sym":
                symbols = _COMPARISONS if child.get(W + "font") == "Symbol" else _SYMBOLS
                line.pieces.append(symbols.get(child.get(W + "char", "").upper(), " "))
            elif name == "txbxContent":
                line.asides += self.blocks(child, in_body=False)
            elif name in ("footnoteReference", "endnoteReference"):
                self._add_note(self._notes.pop((name, child.get(W + "id")), None), line)
            elif name == "r":
                self._gather_run(child, line, bold)
            else:
                self._gather(child, line, bold)

    def _gather_run(self, run: Element, line: _Line, bold: bool) -> None:
        own = {local_name(p): p.get(W + "val", "true") for p in run.iterfind(f"{W}rPr/*")}

        def setting(name: str) -> str | None:
            return own.get(name) or self._styles.get(own.get("rStyle"), f"rPr/{name}")

        if any(is_on(setting(name)) for name in _HIDING):
            return
        start = len(line.pieces)
        self._gather(run, line, bold if setting("b") is None else is_on(setting("b")))
        if setting("vertAlign") == "superscript" and run.find(W + "t") is not None:
            line.pieces[start:] = [superscript("".join(line.pieces[start:]))]

    def _add_note(self, note: Element, line: _Line) -> None:
        if note is not None:
            self._notes_seen += 1
            mark = superscript(str(self._notes_seen))
            text = " ".join(block.text for block in self.blocks(note, in_body=False))
            line.pieces.append(mark)
            line.asides.append(Block("paragraph", f"{mark} {text}"))

    def _table(self, table: Element) -> list[Block]:
        grid: list[list[list[Block] | None]] = []
        header_rows = 0
        for row in _children(table, ("tr",)):
            if value(row, "trPr/del"):
                continue
            cells: list[list[Block] | None] = [[]] * _span(value(row, "trPr/gridBefore") or "0")
            for cell in _children(row, ("tc",)):
                above = grid[-1] if grid else []
                if value(cell, "tcPr/hMerge") in ("true", "continue"):
                    cells.append(None)
                elif value(cell, "tcPr/vMerge") in ("true", "continue") and len(cells) < len(above):
                    cells.append(above[len(cells)])
                else:
                    cells.append([] if value(cell, "tcPr/cellDel") else self.blocks(cell, False))
                cells += [None] * (_span(value(cell, "tcPr/gridSpan") or "1") - 1)
            header_rows += header_rows == len(grid) and is_on(value(row, "trPr/tblHeader"))
            grid.append(cells)
        # Authors often mark every row to repeat, which Word ignores.
        return nested_table_blocks(grid, header_rows if 0 < header_rows < len(grid) else None)

    def _embedded(self, part: str) -> list[Block]:
        """Another file, which Word merges in when it opens this one."""
        name = re.sub(r"\.mht(ml)?$", ".eml", part)
        try:
            return list(registry.read(name, self._package.data(part), self._limits).blocks)
        except (UnreadableFileError, KeyError):
            self.warnings.append("An embedded part was not read. Save the file again in Word.")
            return []


def _children(parent: Element, names: tuple[str, ...]) -> Iterator[Element]:
    """Looks through the content controls and tracked insertions that may wrap them."""
    for child in parent:
        name = local_name(child)
        if name in names:
            yield child
        elif name not in _UNSEEN and not _is_placeholder(child):
            yield from _children(child, names)


def _is_placeholder(element: Element) -> bool:
    """A content control that still says "Click here to enter text". Its cell, if any, stays."""
    return bool(
        element.tag == W + "sdt"
        and is_on(value(element, "sdtPr/showingPlcHdr"))
        and element.find(f".//{W}tc") is None
    )


def _span(count: str) -> int:
    return min(int(count), MAX_COLUMNS)
