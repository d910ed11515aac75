"""OpenDocument text. Tracked deletions are kept apart from the text, and are left there."""

from collections.abc import Iterator
from dataclasses import replace

from postilla.ingest.limits import Limits
from postilla.ingest.readers.cleaning import clean, superscript
from postilla.ingest.readers.links import Marks
from postilla.ingest.readers.numbering import format_number
from postilla.ingest.readers.package import Element, Package, local_name, needs_password
from postilla.ingest.readers.prose import is_clause
from postilla.ingest.readers.tables import MAX_COLUMNS, nested_table_blocks
from postilla.types import Block, Reading

_UNSEEN = {
    "tracked-changes", "annotation", "table-of-content", "hidden-text", "hidden-paragraph",
    "forms", "title", "desc", "binary-data", "ruby-text", "number", "script",
}  # fmt: skip
_MAX_LEVEL = 10


def read(data: bytes, limits: Limits) -> Reading:
    package = Package(data, limits)
    if package.xml("META-INF/manifest.xml").find(".//{*}encryption-data") is not None:
        raise needs_password()
    content = package.xml("content.xml")
    body = content.find("{*}body/{*}text")
    if body is None:
        raise ValueError("it has no text document inside")
    roots, marks = [package.xml("styles.xml"), content], Marks()
    blocks = _Walker(roots, limits).blocks(body)
    for link in reversed(list(body.iter("{*}a"))):
        marks.inside(link, _get(link, "href"))
    blocks = marks.placed(blocks, lambda: _Walker(roots, limits).blocks(body))
    if any(block.kind == "heading" and block.level == 0 for block in blocks):
        blocks = [replace(b, level=b.level + 1) if b.kind == "heading" else b for b in blocks]
    return Reading(tuple(blocks), package.xml("meta.xml").findtext("{*}meta/{*}title"))


def _get(element: Element, name: str, default: str = "") -> str:
    """An attribute, in whichever namespace."""
    items = () if element is None else element.items()
    return next((value for key, value in items if key.endswith("}" + name)), default)


class _Counter:
    """The numbers of one list, or of the headings."""

    def __init__(self, style: Element) -> None:
        self._levels = {_get(level, "level"): level for level in ([] if style is None else style)}
        self._counts: dict[int, int] = {}

    def next(self, depth: int, start: str = "") -> str:
        count = self._counts[depth] + 1 if depth in self._counts else self._first(depth)
        self._counts = {outer: n for outer, n in self._counts.items() if outer < depth}
        self._counts[depth] = int(start or count)
        level = self._levels.get(str(depth))
        if not _get(level, "num-format"):
            return ""
        shown = range(max(1, depth - int(_get(level, "display-levels", "1")) + 1), depth + 1)
        numbers = [
            format_number(self._counts.setdefault(outer, self._first(outer)), style)
            for outer in shown
            if (style := _get(self._levels.get(str(outer)), "num-format"))
        ]
        return _get(level, "num-prefix") + ".".join(numbers) + _get(level, "num-suffix")

    def _first(self, depth: int) -> int:
        return int(_get(self._levels.get(str(depth)), "start-value", "1"))


class _Walker:
    def __init__(self, roots: list[Element], limits: Limits) -> None:
        self._limits = limits
        self._styles, self._list_styles = (
            {_get(style, "name"): style for root in roots for style in root.iter(tag)}
            for tag in ("{*}style", "{*}list-style")
        )
        self._outline = _Counter(roots[0].find(".//{*}outline-style"))
        self._lists: dict[str, _Counter] = {}  # by id, and the latest of each style

    def blocks(
        self, parent: Element, counter: _Counter | None = None, depth: int = 0
    ) -> list[Block]:
        blocks: list[Block] = []
        for child in parent:
            name = local_name(child)
            if name in _UNSEEN or _get(child, "display") == "none":
                continue
            if name in ("p", "h"):
                blocks += self._paragraph(child, depth)
            elif name == "list":
                blocks += self._list(child, counter or self._counter(child), depth + 1)
            elif name == "table":
                blocks += self._table(child)
            else:
                blocks += self.blocks(child, counter, depth)
        return blocks

    def _lineage(self, element: Element) -> Iterator[str]:
        name = _get(element, "style-name")
        for _ in range(_MAX_LEVEL):
            if name:
                yield name
            name = _get(self._styles.get(name), "parent-style-name")

    def _property(self, element: Element, name: str) -> str:
        styles = (self._styles[s] for s in self._lineage(element) if s in self._styles)
        found = (_get(style.find("{*}text-properties"), name) for style in styles)
        return next(filter(None, found), "")

    def _paragraph(self, paragraph: Element, depth: int) -> list[Block]:
        asides: list[Block] = []
        text = clean(self._text(paragraph, asides))
        level = 0 if "Title" in self._lineage(paragraph) else None
        if local_name(paragraph) == "h":
            level = min(int(_get(paragraph, "outline-level", "1")), _MAX_LEVEL)
            if not depth and _get(paragraph, "is-list-header") != "true":
                number = self._outline.next(level, _get(paragraph, "start-value"))
                text = text and f"{number} {text}".strip()
        if not text:
            return asides
        if level is not None and not is_clause(text):
            return [Block("heading", text, level), *asides]
        return [Block("item" if depth else "paragraph", text, depth), *asides]

    def _text(self, element: Element, asides: list[Block]) -> str:
        struck = self._property(element, "text-line-through-style") not in ("", "none")
        if struck or self._property(element, "display") == "none":
            return ""
        pieces = [element.text or ""]
        for child in element:
            name = local_name(child)
            if name in ("s", "tab", "line-break"):
                pieces.append(" ")
            elif name == "note":
                pieces.append(superscript(child.findtext("{*}note-citation") or ""))
                words = " ".join(block.text for block in self.blocks(child))
                asides.append(Block("paragraph", f"{pieces[-1]} {words}"))
            elif name in ("frame", "custom-shape", "g"):
                asides += self.blocks(child)
            elif name not in _UNSEEN or (name == "title" and ":text:" in child.tag):
                pieces.append(self._text(child, asides))
            pieces.append(child.tail or "")
        position = self._property(element, "text-position")
        raised = position and not position.startswith(("sub", "-", "0"))
        return superscript("".join(pieces)) if raised else "".join(pieces)

    def _counter(self, element: Element) -> _Counter:
        style = _get(element, "style-name")
        resumes = _get(element, "continue-numbering") == "true"
        counter = self._lists.get(_get(element, "continue-list") or (style if resumes else "\0"))
        counter = counter or _Counter(self._list_styles.get(style))
        self._lists[style] = self._lists[_get(element, "id")] = counter
        return counter

    def _list(self, element: Element, counter: _Counter, depth: int) -> list[Block]:
        blocks: list[Block] = []
        for item in element:
            numbered = (
                local_name(item) == "list-item" and len(item) and local_name(item[0]) != "list"
            )
            number = counter.next(depth, _get(item, "start-value")) if numbered else ""
            inner = self.blocks(item, counter, depth)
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
                content = self.blocks(cell) if local_name(cell) == "table-cell" else None
                for below in range(1, min(int(_get(cell, "number-rows-spanned", "1")), len(table))):
                    covered[len(grid) + below, len(cells)] = content or []
                for _ in range(min(int(_get(cell, "number-columns-repeated", "1")), MAX_COLUMNS)):
                    cells.append(covered.get((len(grid), len(cells)), content))
            size += sum(1 + sum(len(block.text) for block in cell or []) for cell in cells)
            self._limits.check_characters(size)
            header_rows += local_name(row.getparent()) == "table-header-rows"
            grid.append(cells)
        return nested_table_blocks(grid, header_rows or None)
