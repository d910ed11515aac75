"""Builds a .docx in memory from a stream of text and marks, as RTF and .doc files store them.

The old formats then go through the Word reader, and so follow every one of its rules.
"""

import io
import re
import zipfile
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from xml.sax.saxutils import escape, quoteattr

_NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'
)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
NO_RESULT = 25  # stored by a form field that shows its default
_SAME_EDGE = 30  # twentieths of a point
_MAX_TABLE_DEPTH = 20
_UNITS_IN_A_TWIP = 635


def tag(name: str, content: str = "", **attributes: object) -> str:
    """An element of Word's namespace. `content` is markup."""
    given = "".join(f" w:{key}={quoteattr(str(value))}" for key, value in attributes.items())
    return f"<w:{name}{given}>{content}</w:{name}>"


def setting(name: str, value: object) -> str:
    return tag(name, val=value)


def text(words: str, name: str = "t") -> str:
    return tag(name, escape(words))


def run(content: str, *, font: str | None = None, bold: bool = False, raised: bool = False) -> str:
    settings = (tag("rFonts", ascii=font) if font else "") + tag("b") * bold
    settings += setting("vertAlign", "superscript") * raised
    return tag("r", tag("rPr", settings) + content)


def field_mark(step: str) -> str:
    return tag("fldChar", fldCharType=step)


def form_field(is_box: bool, result: int, entries: Iterable[str] = ()) -> str:
    if is_box:
        return tag("ffData", tag("checkBox", setting("checked", result)))
    listed = "".join(setting("listEntry", entry) for entry in entries)
    return tag("ffData", tag("ddList", setting("result", result) + listed))


def list_place(list_id: object, level: int) -> str:
    return tag("numPr", setting("ilvl", level) + setting("numId", list_id))


@dataclass(frozen=True, slots=True)
class Row:
    """A table row's layout."""

    edges: Sequence[int] = ()  # the right edge of each cell
    continued: frozenset[int] = frozenset()  # the cells that continue the one above
    joined: frozenset[int] = frozenset()  # those that continue the one on their left
    is_header: bool = False


class Story:
    """The body, a header, a note or a text box. Depth 0 is outside any table."""

    def __init__(self) -> None:
        self.runs: list[str] = []  # of the open paragraph
        self._blocks: dict[int, list[str]] = defaultdict(list)  # of the open cell, by depth
        self._cells: dict[int, list[str]] = defaultdict(list)  # of the open row
        self._rows: dict[int, list[tuple[list[str], Row]]] = defaultdict(list)  # of the open table

    def end_paragraph(self, settings: str = "", depth: int = 0) -> None:
        depth = min(depth, _MAX_TABLE_DEPTH)
        self._close_tables(depth)
        self._blocks[depth].append(tag("p", tag("pPr", settings) + "".join(self.runs)))
        self.runs = []

    def end_cell(self, settings: str, depth: int) -> None:
        depth = min(depth, _MAX_TABLE_DEPTH)
        self.end_paragraph(settings, depth)
        self._cells[depth].append("".join(self._blocks.pop(depth)))

    def end_row(self, layout: Row, depth: int) -> None:
        depth = min(depth, _MAX_TABLE_DEPTH)
        self._rows[depth].append((self._cells.pop(depth, []), layout))

    def markup(self) -> str:
        self.end_paragraph()
        return "".join(self._blocks[0])

    def _close_tables(self, outer: int) -> None:
        deepest = max((*self._blocks, *self._cells, *self._rows), default=0)
        for depth in range(deepest, outer, -1):
            if depth in self._cells:  # a row that was never ended
                self.end_row(Row(), depth)
            if rows := self._rows.pop(depth, None):
                self._blocks[depth - 1].append(_table(rows))
            self._blocks[depth - 1] += self._blocks.pop(depth, [])


def _table(rows: list[tuple[list[str], Row]]) -> str:
    """The table's markup. The cell edges of all rows form the grid, from which spans follow."""
    grid: list[int] = []
    for edge in sorted({edge for _, layout in rows for edge in layout.edges}):
        if not grid or edge - grid[-1] > _SAME_EDGE:
            grid.append(edge)
    # If all rows have as many cells, none is merged, however uneven their widths are.
    is_even = len({len(cells) for cells, _ in rows}) == 1
    markup = []
    for cells, layout in rows:
        column, row = 0, [tag("trPr", tag("tblHeader") * layout.is_header)]
        for index, content in enumerate(cells):
            span = 1
            if not is_even and index < len(layout.edges):
                span = max(1, bisect_left(grid, layout.edges[index] - _SAME_EDGE) + 1 - column)
            merges = tag("vMerge") * (index in layout.continued)
            merges += tag("hMerge") * (index in layout.joined)
            row.append(tag("tc", tag("tcPr", setting("gridSpan", span) + merges) + content))
            column += span
        markup.append(tag("tr", "".join(row)))
    return tag("tbl", "".join(markup))


class Builder:
    def __init__(self) -> None:
        self.title = ""
        self.lists: list[str] = []  # w:abstractNum and w:num elements
        self._notes: list[str] = []
        self._parts: dict[str, str | bytes] = {}
        self._headers: list[str] = []

    def note(self, content: str) -> str:
        """Adds a footnote, and returns the markup that refers to it."""
        self._notes.append(tag("footnote", content, id=len(self._notes)))
        return tag("footnoteReference", id=len(self._notes) - 1)

    def picture(self, data: bytes, width: float = 0, height: float = 0) -> str:
        """The markup that shows it. Its size is in twentieths of a point, if that is known."""
        name = f"picture{len(self._parts)}"
        self._parts[name] = data
        across, down = (int(side * _UNITS_IN_A_TWIP) for side in (width, height))
        extent = f'<extent cx="{across}" cy="{down}"/>' if across > 0 and down > 0 else ""
        return f'<inline>{extent}<blip r:embed="{name}"/></inline>'

    def add_header(self, content: str) -> None:
        name = f"header{len(self._parts)}"
        self._parts[name] = _part("hdr", content)
        self._headers.append(f'<w:headerReference r:id="{name}"/>')

    def docx(self, body: str, style_names: Mapping[int, str]) -> bytes:
        styles = (tag("style", setting("name", name), styleId=n) for n, name in style_names.items())
        section = tag("sectPr", "".join(self._headers))
        parts = self._parts | {
            "styles": _part("styles", "".join(styles)),
            "numbering": _part("numbering", "".join(self.lists)),
            "footnotes": _part("footnotes", "".join(self._notes)),
        }
        links = "".join(f'<link Id="{name}" Type="{name}" Target="{name}"/>' for name in parts)
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr("word/document.xml", _part("document", tag("body", body + section)))
            archive.writestr("word/_rels/document.xml.rels", f"<links>{links}</links>")
            archive.writestr("docProps/core.xml", _part("core", text(self.title, "title")))
            for name, content in parts.items():
                archive.writestr(f"word/{name}", content)
        return buffer.getvalue()


def _part(name: str, content: str) -> str:
    # Both formats store a character beyond the first 65,536 as two halves.
    whole = content.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return f"<w:{name} {_NAMESPACES}>{_NOT_IN_XML.sub('', whole)}</w:{name}>"
