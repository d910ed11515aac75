"""Word documents, as they read with every tracked change accepted.

The XML is walked directly: python-docx's paragraphs leave out insertions, content controls,
text boxes, footnotes and automatic numbers.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from postilla.errors import UnreadableFileError
from postilla.ingest.limits import Limits
from postilla.ingest.readers import drawing, registry
from postilla.ingest.readers.cleaning import check_box, clean, superscript, symbol
from postilla.ingest.readers.drawing import equation
from postilla.ingest.readers.links import Marks
from postilla.ingest.readers.package import (
    Element,
    Package,
    attribute,
    local_name,
    relationship_id,
)
from postilla.ingest.readers.prose import BULLET, heading_level, is_clause, with_page_header
from postilla.ingest.readers.tables import MAX_COLUMNS, nested_table_blocks
from postilla.ingest.readers.word_display import (
    Numbering,
    Styles,
    W,
    drawn_by,
    form_value,
    is_on,
    mark_links,
    run_settings,
    value,
)
from postilla.types import Block, Reading

_UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "rt"}
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_HIDING = ("vanish", "strike", "dstrike")
_PAGE_FIELD = re.compile(r"\s*(PAGE|NUMPAGES|SECTIONPAGES)\b", re.IGNORECASE)
_TITLE_LEVEL = 0
_RAISED_HALF_POINTS = 4
_UNREAD_OBJECT = (
    "An embedded object, such as a sheet, an old equation or a control, was not read. "
    "Save the document as PDF to include it."
)


def read(data: bytes, limits: Limits) -> Reading:
    package = Package(data, limits)
    main = package.related("").get("officeDocument", "word/document.xml")
    body = drawing.without_alternatives(package.xml(main)).find(W + "body")
    if body is None:
        raise ValueError("it has no document inside")
    related, marks, pictures = package.related(main), Marks(), drawing.LazyPictures(limits)
    notes = {
        kind: drawing.without_alternatives(package.xml(related.get(f"{kind}s")))
        for kind in ("footnote", "endnote")
    }
    walker = _Walker(package, related, notes, pictures, limits)
    blocks = walker.blocks(body)
    mark_links(body, package.targets(main), marks)
    for kind, root in notes.items():
        mark_links(root, package.targets(related.get(f"{kind}s", "")), marks)
    blocks = marks.placed(
        blocks, lambda: _Walker(package, related, notes, pictures, limits).blocks(body)
    )
    if any(block.kind == "heading" and block.level == _TITLE_LEVEL for block in blocks):
        blocks = [replace(b, level=b.level + 1) if b.kind == "heading" else b for b in blocks]
    title = package.xml("docProps/core.xml").findtext("{*}title")
    reading = pictures.finish(Reading(tuple(blocks), title, warnings=tuple(walker.warnings)))
    return replace(reading, blocks=tuple(with_page_header(blocks, walker.page_headers(body))))


@dataclass(slots=True)
class _Field:
    """A field that has begun and not yet ended."""

    code: str = ""
    result: int | None = None  # where in the line its result starts; None while it is still code
    shown: str = ""  # a form field's value


@dataclass(slots=True)
class _Line:
    """A paragraph being gathered."""

    pieces: list[str] = field(default_factory=list)
    bold: bool = True
    asides: list[Block] = field(default_factory=list)  # its text boxes and footnotes
    fields: list[_Field] = field(default_factory=list)

    def add(self, text: str) -> None:
        if self.fields and any(field.result is None for field in self.fields):
            self.fields[-1].code += text
        else:
            self.pieces.append(text)


class _Walker:
    def __init__(
        self,
        package: Package,
        related: dict[str, str],
        notes: dict[str, Element],
        pictures: drawing.LazyPictures,
        limits: Limits,
    ) -> None:
        self.warnings: dict[str, None] = {}  # each once
        self._pictures = pictures
        self._in_header = False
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

    def page_headers(self, body: Element) -> list[Block]:
        """The page headers that are printed. A file also keeps those that were switched off."""
        self._in_header = True
        settings = self._package.xml(self._related.get("settings"))
        parts = [
            self._related.get(relationship_id(header))
            for section in body.iter(W + "sectPr")
            for header in section.iterchildren(W + "headerReference")
            if header.get(W + "type") != "first" or is_on(value(section, "titlePg"))
            if header.get(W + "type") != "even" or is_on(value(settings, "evenAndOddHeaders"))
        ]
        roots = (drawing.without_alternatives(self._package.xml(p)) for p in dict.fromkeys(parts))
        return [block for root in roots for block in self.blocks(root, in_body=False)]

    def blocks(self, parent: Element, in_body: bool = True) -> list[Block]:
        blocks: list[Block] = []
        line = _Line()
        for child in _children(parent, ("p", "tbl", "altChunk")):
            if child.tag == W + "tbl":
                blocks += self._table(child)
            elif child.tag == W + "altChunk":
                blocks += self._embedded(child)
            else:
                self._gather(child, line, self._styles.run_settings(value(child, "pPr/pStyle")))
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
            # In a cell, an empty line keeps the values level with those of the next cell.
            return [] if in_body else [Block("paragraph", "")]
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
        return [Block("item", text, depth) if depth else Block("paragraph", raw)]

    def _outline_level(self, paragraph: Element, style: str) -> int | None:
        if style == "title":
            return _TITLE_LEVEL
        if named := re.fullmatch(r"heading ?([1-9])", style):
            return int(named[1])
        level = int(self._styles.of(paragraph, "pPr/outlineLvl") or 9)
        return level + 1 if level < 9 else None

    def _gather(self, element: Element, line: _Line, settings: dict[str, str]) -> None:
        """`settings` are those of the run or the paragraph around the element."""
        for child in element:
            name = local_name(child)
            if name == "t":
                line.add(symbol(settings.get("rFonts"), child.text or ""))
                line.bold &= is_on(settings.get("b")) or not (child.text or "").strip()
            elif name == "r":
                self._gather_run(child, line, settings)
            elif name in _UNSEEN or _is_placeholder(child):
                continue
            elif name in _CHARACTERS:
                line.add(_CHARACTERS[name])
            elif name == "sym":
                drawn = chr(int(child.get(W + "char", "20"), 16))
                line.add(symbol(child.get(W + "font"), drawn))
            elif name in ("oMath", "oMathPara"):
                line.add(equation(child))
            elif name in ("fldChar", "instrText", "ffData", "fldSimple"):
                self._gather_field(child, line, settings)
            elif name == "sdt" and (box := child.find(f"{W}sdtPr/{{*}}checkbox")) is not None:
                struck = any(is_on(value(child, f"sdtContent/r/rPr/{way}")) for way in _HIDING)
                ticked = is_on(attribute(box.find("{*}checked"), "val", "0"))
                line.add("" if struck else check_box(ticked))
            elif name == "txbxContent":
                line.asides += self.blocks(child, in_body=False)
            elif name in ("footnoteReference", "endnoteReference"):
                self._add_note(self._notes.pop((name, child.get(W + "id")), None), line)
            elif name in ("chart", "relIds", "blip", "imagedata", "object"):
                line.asides += [] if self._in_header else self._drawn(child)
            elif not (name in ("anchor", "inline") and drawing.is_hidden(child.find("{*}docPr"))):
                self._gather(child, line, settings)

    def _gather_run(self, run: Element, line: _Line, settings: dict[str, str]) -> None:
        if own := run_settings(run.find(W + "rPr")):
            settings = settings | self._styles.run_settings(own.get("rStyle")) | own
        if any(is_on(settings.get(name)) for name in _HIDING):
            # A hidden run may still begin or end a field. If that were missed, the text after it
            # would be taken for the field's code.
            for step in run.iterchildren(W + "fldChar"):
                self._step(step, line, seen=False)
            return
        start = len(line.pieces)
        self._gather(run, line, settings)
        if line.pieces[start:] and _is_raised(settings, line.pieces[start:], run):
            line.pieces[start:] = [superscript("".join(line.pieces[start:]))]

    def _gather_field(self, element: Element, line: _Line, settings: dict[str, str]) -> None:
        name = local_name(element)
        if name == "fldChar":
            self._step(element, line, seen=True)
            self._gather(element, line, settings)
        elif name == "fldSimple":
            line.fields.append(_Field(element.get(W + "instr", ""), len(line.pieces)))
            self._gather(element, line, settings)
            self._end_field(line, seen=True)
        elif line.fields and name == "instrText":
            line.fields[-1].code += element.text or ""
        elif line.fields:
            line.fields[-1].shown = form_value(element)

    def _step(self, element: Element, line: _Line, seen: bool) -> None:
        step = element.get(W + "fldCharType")
        if step == "begin":
            line.fields.append(_Field())
        elif line.fields and step == "separate":
            line.fields[-1].result = len(line.pieces)
        elif line.fields:
            self._end_field(line, seen)

    def _end_field(self, line: _Line, seen: bool) -> None:
        if not line.fields:
            return
        ended = line.fields.pop()
        start = len(line.pieces) if ended.result is None else ended.result
        kind = ended.code.upper().split()[:1]
        if self._in_header and _PAGE_FIELD.match(ended.code):
            line.pieces[start:] = ["#"]
        elif shown := ended.shown or drawn_by(ended.code):
            del line.pieces[start:]
            line.add(shown if seen else "")
        elif kind == ["FORMCHECKBOX"] and seen and not "".join(line.pieces[start:]).strip():
            self.warnings["It does not record which boxes are ticked. Save it as .docx."] = None
        elif kind in (["EMBED"], ["CONTROL"]) and seen and not self._in_header:
            self.warnings[_UNREAD_OBJECT] = None

    def _drawn(self, element: Element) -> list[Block]:
        """A chart, SmartArt, a picture or an embedded file."""
        name = local_name(element)
        if name == "object":
            return self._embedded(next(element.iter("{*}OLEObject", W + "control"), element))
        key = {"relIds": "dm", "blip": "embed"}.get(name, "id")
        part = self._related.get(relationship_id(element, key), "")
        if part not in self._package:
            return []
        if name == "chart":
            return drawing.chart(self._package.xml(part))
        if name == "relIds":
            return drawing.paragraphs(self._package.xml(part))
        frame = next(element.iterancestors("{*}inline", "{*}anchor"), element)
        size = drawing.shown_size(frame.find("{*}extent"))
        return self._pictures.blocks(self._package.data(part), size)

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
        # If every row is marked as a header, Word ignores the marks, and so does this.
        return nested_table_blocks(grid, header_rows if 0 < header_rows < len(grid) else None)

    def _embedded(self, element: Element) -> list[Block]:
        """Another file, which Word shows inside this one."""
        part = self._related.get(relationship_id(element), "")
        # An embedded workbook is left alone: the page shows one range, and the rest may be private.
        if local_name(element) == "altChunk":
            with suppress(UnreadableFileError, KeyError):
                inner = registry.read_enclosed(part, self._package.data(part), self._limits)
                self.warnings |= dict.fromkeys(inner.warnings)
                return list(inner.blocks)
        self.warnings[_UNREAD_OBJECT] = None
        return []


def _is_raised(settings: dict[str, str], pieces: list[str], run: Element) -> bool:
    if settings.get("vertAlign") == "superscript":
        return run.find(W + "t") is not None
    # Only a few raised characters are a superscript: a whole line may be raised to align it with a
    # picture.
    lift = settings.get("position", "")
    return lift.isdecimal() and int(lift) >= _RAISED_HALF_POINTS and len("".join(pieces)) < 4


def _children(parent: Element, names: tuple[str, ...]) -> Iterator[Element]:
    """The children with these names, even inside content controls and tracked insertions."""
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
        and element.find(f"{W}sdtPr/{{*}}checkbox") is None
    )


def _span(count: str) -> int:
    return min(int(count), MAX_COLUMNS)
