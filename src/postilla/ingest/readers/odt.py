"""OpenDocument text. The format stores tracked deletions apart, and they are not read."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from postilla.ingest.limits import Limits
from postilla.ingest.readers.cleaning import check_box, clean, superscript, symbol
from postilla.ingest.readers.drawing import LazyPictures, equation, tick
from postilla.ingest.readers.links import Marks
from postilla.ingest.readers.package import Element, Package, attribute, local_name, needs_password
from postilla.ingest.readers.prose import format_number, is_clause, with_page_header
from postilla.ingest.readers.tables import MAX_COLUMNS, nested_table_blocks, table_blocks
from postilla.types import Block, Reading

Style = dict[str, str]  # properties by their local names

_UNSEEN = {
    "tracked-changes", "annotation", "table-of-content", "hidden-text", "hidden-paragraph",
    "forms", "title", "desc", "binary-data", "ruby-text", "number", "script",
}  # fmt: skip
_STRIKE = re.compile("text-line-through-(style|type)")  # a program may write either alone
_MAX_LEVEL = 10
_POINTS = {"cm": 72 / 2.54, "mm": 7.2 / 2.54, "in": 72, "pt": 1}


def read(data: bytes, limits: Limits) -> Reading:
    source, marks = Source.of(data, limits), Marks()
    body = source.content.find("{*}body/{*}text")
    if body is None:
        raise ValueError("it has no text document inside")
    walker = Walker(source)
    blocks = walker.blocks(body, {})
    mark_links(body, marks)
    blocks = marks.placed(blocks, lambda: Walker(source).blocks(body, {}))
    if any(block.kind == "heading" and block.level == 0 for block in blocks):
        blocks = [replace(b, level=b.level + 1) if b.kind == "heading" else b for b in blocks]
    reading = source.finish(blocks, walker.warnings)
    return replace(reading, blocks=tuple(with_page_header(blocks, _page_headers(source))))


def mark_links(root: Element, marks: Marks) -> None:
    for link in reversed(list(root.iter("{*}a"))):
        marks.inside(link, attribute(link, "href"))


@dataclass(frozen=True, slots=True)
class Source:
    """The parts of an OpenDocument file."""

    package: Package
    styles: Element
    content: Element
    pictures: LazyPictures
    limits: Limits

    @classmethod
    def of(cls, data: bytes, limits: Limits) -> Self:
        package = Package(data, limits)
        if package.xml("META-INF/manifest.xml").find(".//{*}encryption-data") is not None:
            raise needs_password()
        styles, content = package.xml("styles.xml"), package.xml("content.xml")
        return cls(package, styles, content, LazyPictures(limits), limits)

    def finish(self, blocks: list[Block], warnings: Iterable[str]) -> Reading:
        title = self.package.xml("meta.xml").findtext("{*}meta/{*}title")
        return self.pictures.finish(Reading(tuple(blocks), title, warnings=tuple(warnings)))


def _page_headers(source: Source) -> list[Block]:
    """The headers of the page styles that are in use."""
    pages = list(source.styles.iter("{*}master-page"))
    used = {attribute(style, "master-page-name") for style in source.content.iter("{*}style")}
    used |= {attribute(page, "name") for page in pages[:1]}
    used |= {attribute(p, "next-style-name") for p in pages if attribute(p, "name") in used}
    headers = [
        header
        for page in pages
        if attribute(page, "name") in used
        for header in page.iterchildren("{*}header", "{*}header-left", "{*}header-first")
        if attribute(header, "display") != "false"
    ]
    for header in headers:
        for number in header.iter("{*}page-number", "{*}page-count"):
            number.text = "#"
        for logo in header.iter("{*}image"):
            logo.clear()
    # Automatic styles are named afresh in each part, so the content's must not be consulted.
    return Walker(replace(source, content=source.styles)).blocks(headers, {})


class _Counter:
    """The numbers of one list, or of the headings."""

    def __init__(self, style: Element) -> None:
        self._levels = {
            attribute(level, "level"): level for level in ([] if style is None else style)
        }
        self._counts: dict[int, int] = {}

    def next(self, depth: int, start: str = "") -> str:
        count = self._counts[depth] + 1 if depth in self._counts else self._first(depth)
        self._counts = {outer: n for outer, n in self._counts.items() if outer < depth}
        self._counts[depth] = int(start or count)
        level = self._levels.get(str(depth))
        if not attribute(level, "num-format"):
            font = attribute(
                None if level is None else level.find("{*}text-properties"), "font-name"
            )
            return tick(symbol(font, attribute(level, "bullet-char")))
        shown = range(max(1, depth - int(attribute(level, "display-levels", "1")) + 1), depth + 1)
        numbers = [
            format_number(self._counts.setdefault(outer, self._first(outer)), style)
            for outer in shown
            if (style := attribute(self._levels.get(str(outer)), "num-format"))
        ]
        return attribute(level, "num-prefix") + ".".join(numbers) + attribute(level, "num-suffix")

    def _first(self, depth: int) -> int:
        return int(attribute(self._levels.get(str(depth)), "start-value", "1"))


class Walker:
    def __init__(self, source: Source) -> None:
        self.warnings: dict[str, None] = {}  # each once
        self._source, self._limits = source, source.limits
        roots = [source.styles, source.content]
        self._styles, self._list_styles, self._fonts = (
            {attribute(style, "name"): style for root in roots for style in root.iter(tag)}
            for tag in ("{*}style", "{*}list-style", "{*}font-face")
        )
        self._controls = {
            attribute(control, "id"): control
            for forms in source.content.iter("{*}forms")
            for control in forms.iterfind(".//{*}form/*")
        }
        self._resolved: dict[tuple[str, str], Style] = {}
        self._outline = _Counter(source.styles.find(".//{*}outline-style"))
        self._lists: dict[str, _Counter] = {}  # by id, and the latest of each style

    def blocks(
        self,
        children: Iterable[Element],
        style: Style,
        counter: _Counter | None = None,
        depth: int = 0,
    ) -> list[Block]:
        """`style` is what the text takes from around it, as from a spreadsheet's cell."""
        blocks: list[Block] = []
        for child in children:
            name = local_name(child)
            hidden = (
                attribute(child, "display") == "none" or attribute(child, "is-hidden") == "true"
            )
            if hidden or name in _UNSEEN:
                continue
            if name in ("p", "h"):
                blocks += self._paragraph(child, style, depth)
            elif name == "list":
                blocks += self._list(child, counter or self._counter(child), depth + 1)
            elif name == "table":
                blocks += self._table(child)
            elif name == "frame":
                blocks += self._frame(child)
            elif name == "control":
                blocks.append(Block("paragraph", self._control(child)))
            else:
                blocks += self.blocks(child, style, counter, depth)
        return blocks

    def style(self, element: Element, kind: str = "text-properties") -> Style:
        return self.named_style(attribute(element, "style-name"), kind)

    def named_style(self, name: str, kind: str = "text-properties") -> Style:
        """A style's properties, with those that it inherits."""
        if (name, kind) not in self._resolved:
            styles = [self._styles[s] for s in self._lineage(name) if s in self._styles]
            self._resolved[name, kind] = {
                _STRIKE.sub("struck", key.rpartition("}")[2]): value
                for style in reversed(styles)
                for properties in style.iterchildren("{*}" + kind)
                for key, value in properties.items()
            }
        return self._resolved[name, kind]

    def _lineage(self, name: str) -> Iterator[str]:
        for _ in range(_MAX_LEVEL):
            if name:
                yield name
            name = attribute(self._styles.get(name), "parent-style-name")

    def _paragraph(self, paragraph: Element, style: Style, depth: int) -> list[Block]:
        asides: list[Block] = []
        text = self._text(paragraph, style, asides).strip()
        level = 0 if "Title" in self._lineage(attribute(paragraph, "style-name")) else None
        if local_name(paragraph) == "h":
            level = min(int(attribute(paragraph, "outline-level", "1")), _MAX_LEVEL)
            if not depth and attribute(paragraph, "is-list-header") != "true":
                number = self._outline.next(level, attribute(paragraph, "start-value"))
                text = text and f"{number} {text}".strip()
        if not clean(text):
            in_cell = local_name(paragraph.getparent()) == "table-cell"
            # In a cell, an empty line keeps the values level with those of the next cell.
            return asides or [Block("paragraph", "")] * in_cell
        if level is not None and not is_clause(text):
            return [Block("heading", clean(text), level), *asides]
        return [Block("item" if depth else "paragraph", text, depth), *asides]

    def _text(self, element: Element, outer: Style, asides: list[Block]) -> str:
        style = outer | self.style(element)
        unseen = style.get("struck", "none") != "none"
        unseen |= style.get("display") == "none"
        font = style.get("font-name", "")
        font = attribute(self._fonts.get(font), "font-family", font or style.get("font-family", ""))
        raised = not style.get("text-position", "0").startswith(("sub", "-", "0"))

        def shown(text: str | None) -> str:
            if unseen or not text:
                return ""
            text = symbol(font, text.replace("\n", " "))
            return superscript(text) if raised else text

        pieces = [shown(element.text)]
        for child in element:
            name = local_name(child)
            if name in ("s", "tab", "line-break"):
                pieces.append("\n" if name == "line-break" else " ")
            elif name in ("note", "fieldmark", "control", "frame", "custom-shape", "g"):
                pieces.append("" if unseen else self._inset(child, asides))
            elif name not in _UNSEEN or (name == "title" and ":text:" in child.tag):
                pieces.append(self._text(child, style, asides))
            pieces.append(shown(child.tail))
        return "".join(pieces)

    def _inset(self, element: Element, asides: list[Block]) -> str:
        """What a note, a form field or a frame puts in its line. The rest goes to `asides`."""
        name = local_name(element)
        if name == "note":
            mark = superscript(element.findtext("{*}note-citation") or "")
            words = " ".join(block.text for block in self.blocks(element, {}))
            asides.append(Block("paragraph", f"{mark} {words}"))
            return mark
        if name == "fieldmark":
            return _field_value(element)
        if name == "control":
            return self._control(element)
        if (formula := next(self._object(element).iter("{*}math"), None)) is not None:
            return equation(formula)
        asides += self.blocks([element], {})
        return ""

    def _control(self, shape: Element) -> str:
        control = self._controls.get(attribute(shape, "control"))
        if control is None:
            return ""
        if local_name(control) in ("checkbox", "radio"):
            state = attribute(control, "current-state") or attribute(control, "current-selected")
            return check_box(state in ("checked", "true")) + attribute(control, "label") + " "
        chosen = (o for o in control if attribute(o, "current-selected") == "true")
        value = ", ".join(attribute(option, "label") for option in chosen)
        hides = local_name(control) == "password"
        return "" if hides else f" {value or attribute(control, 'current-value')} "

    def _object(self, frame: Element) -> Element:
        """The chart or formula in a frame, or else the frame."""
        if (link := frame.find("{*}object")) is None or len(link):
            return frame if link is None else link
        folder = attribute(link, "href").removeprefix("./").rstrip("/")
        return self._source.package.xml(f"{folder}/content.xml")

    def _frame(self, frame: Element) -> list[Block]:
        inside = self._object(frame)
        if (chart := inside.find(".//{*}chart/{*}chart")) is not None:
            return _chart(chart)
        if (formula := next(inside.iter("{*}math"), None)) is not None:
            return [Block("paragraph", equation(formula))]
        if inside is not frame or frame.find("{*}object-ole") is not None:
            self.warnings["An embedded object was not read. Save the file as PDF."] = None
            return []
        package = self._source.package
        # A drawing comes with a bitmap of itself, last.
        paths = [
            p for i in frame.iterchildren("{*}image") if (p := attribute(i, "href")) in package
        ]
        if paths and frame.find("{*}table") is None:
            width, height = (_points(attribute(frame, side)) for side in ("width", "height"))
            size = (width, height) if width and height else None
            return self._source.pictures.blocks(package.data(paths[-1]), size)
        return self.blocks(frame, {})

    def _counter(self, element: Element) -> _Counter:
        style = attribute(element, "style-name")
        resumes = attribute(element, "continue-numbering") == "true"
        counter = self._lists.get(
            attribute(element, "continue-list") or (style if resumes else "\0")
        )
        counter = counter or _Counter(self._list_styles.get(style))
        self._lists[style] = self._lists[attribute(element, "id")] = counter
        return counter

    def _list(self, element: Element, counter: _Counter, depth: int) -> list[Block]:
        blocks: list[Block] = []
        for item in element:
            numbered = (
                local_name(item) == "list-item" and len(item) and local_name(item[0]) != "list"
            )
            number = counter.next(depth, attribute(item, "start-value")) if numbered else ""
            inner = self.blocks(item, {}, counter, depth)
            if number and inner:
                inner[0] = replace(inner[0], text=f"{number} {inner[0].text}")
            blocks += inner
        return blocks

    def _table(self, table: Element) -> list[Block]:
        grid: list[list[list[Block] | None]] = []
        covered: dict[tuple[int, int], list[Block]] = {}  # under a cell merged downwards
        header_rows = size = 0
        for row in table.iter("{*}table-row"):
            if next(row.iterancestors("{*}table")) is not table:
                continue
            cells: list[list[Block] | None] = []
            for cell in row.iterchildren("{*}table-cell", "{*}covered-table-cell"):
                content = self.blocks(cell, {}) if local_name(cell) == "table-cell" else None
                for below in range(
                    1, min(int(attribute(cell, "number-rows-spanned", "1")), len(table))
                ):
                    covered[len(grid) + below, len(cells)] = content or []
                for _ in range(
                    min(int(attribute(cell, "number-columns-repeated", "1")), MAX_COLUMNS)
                ):
                    cells.append(covered.get((len(grid), len(cells)), content))
            size += sum(1 + sum(len(block.text) for block in cell or []) for cell in cells)
            self._limits.check_characters(size)
            header_rows += local_name(row.getparent()) == "table-header-rows"
            grid.append(cells)
        return nested_table_blocks(grid, header_rows or None)


def _field_value(field: Element) -> str:
    """A form field that came from Word."""
    settings = [(attribute(one, "name"), attribute(one, "value")) for one in field]
    if attribute(field, "type").endswith("FORMCHECKBOX"):
        return check_box(("Checkbox_Checked", "true") in settings)
    entries = [value for name, value in settings if name == "Dropdown_ListEntry"]
    chosen = int(dict(settings).get("Dropdown_Selected", 0))
    return entries[chosen] if 0 <= chosen < len(entries) else ""


def _chart(chart: Element) -> list[Block]:
    """Its titles, and the table of values that it keeps."""

    def words(element: Element) -> str:
        return " ".join("".join(line.itertext()) for line in element.iterchildren("{*}p"))

    titles = [Block("paragraph", words(one)) for one in chart.iter("{*}title", "{*}subtitle")]
    grid = [[words(cell).replace("NaN", "") for cell in row] for row in chart.iter("{*}table-row")]
    return titles + table_blocks(grid, header_rows=1)


def _points(length: str) -> float:
    found = re.fullmatch(r"(\d*\.?\d+)(cm|mm|in|pt)", length)
    return float(found[1]) * _POINTS[found[2]] if found else 0
