"""Walks an HTML tree and gives its visible text as blocks."""

import re
from base64 import b64decode
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from lxml import etree

from postilla.errors import UnreadableFileError
from postilla.ingest.limits import Limits
from postilla.ingest.readers import html_looks
from postilla.ingest.readers.cleaning import check_box, superscript, symbol
from postilla.ingest.readers.drawing import LazyPictures, equation
from postilla.ingest.readers.links import Marks
from postilla.ingest.readers.package import Element, check_depth
from postilla.ingest.readers.prose import format_number
from postilla.ingest.readers.tables import Cells, cell_text, typed_table_blocks
from postilla.types import Block, BlockKind

_UNSEEN = re.compile(
    "title|script|style|template|noscript|iframe|object|canvas|audio|video|datalist|rp|xml"
    "|ix:header"
)
_BREAKING = re.compile(
    "address|article|aside|blockquote|body|caption|center|dd|details|dialog|div|dl|dt|fieldset"
    "|figcaption|figure|footer|form|header|hr|legend|main|nav|p|section|summary|table|td|th|tr"
)
_DATA_ADDRESS = re.compile(r"data:image/[\w.+-]+;base64,([A-Za-z0-9+/\s]*)")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_MAX_SPAN = 1000
_CELL_COST = 20  # in characters, so that spans cannot make a small file a huge grid
_LINE_BREAK = "\u2028"
_BLANK_LINE = re.compile(r"\u2028\s*\u2028")
_BULLETS = ("•", "·", "●", "▪", "◦")


@dataclass(frozen=True, slots=True)
class Page:
    """What reading a page needs: the limits, and the pictures and style sheets saved with it."""

    limits: Limits
    pictures: LazyPictures = field(default_factory=LazyPictures)
    files: Mapping[str, bytes] = field(default_factory=dict)  # that came with it, by address
    style_sheets: tuple[str, ...] = ()

    def picture(self, image: Element) -> list[Block]:
        """The text in a picture that is stored in the file. No address is ever opened."""
        address = image.get("src", "")
        data = self.files.get(address) or self.files.get(address.rpartition("/")[2])
        if inline := _DATA_ADDRESS.match(address):
            digits = "".join(inline[1].split())
            data = b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==")
        width, height = (0.75 * _integer(image.get(side), 0) for side in ("width", "height"))
        return (
            self.pictures.blocks(data, (width, height) if width and height else None)
            if data
            else []
        )


def parse_html(html: str, page: Page) -> Element:
    limits = page.limits
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    # Browsers show what follows a stray end of the page, while libxml2 may drop it.
    html = re.sub(r"(?i)</(body|html)\s*>", "", html).replace("\0", "")
    root = etree.fromstring(html.encode(errors="replace") or b" ", parser)
    for entry in parser.error_log:
        if "depth" in entry.message:
            limits.check_nesting(limits.max_nesting + 1)
        if entry.level_name == "FATAL" and root is not None:
            raise UnreadableFileError(f"The HTML is damaged at line {entry.line}. Save a new copy.")
    if root is None:
        return etree.Element("html")
    for font in root.iter("font"):
        if font.get("style") or font.get("class") or symbol(font.get("face"), "ü") != "ü":
            font.tag = "span"
    etree.strip_tags(root, "font")  # old pages leave hundreds of them open
    check_depth(root, limits)
    html_looks.apply_styles(root, page.style_sheets)
    return root


def linked_blocks(root: Element, page: Page) -> list[Block]:
    """The blocks with their links. It leaves marks in the tree."""
    blocks, marks = blocks_of(root, page), Marks()
    for link in reversed(list(root.iter("a"))):
        marks.inside(link, link.get("href"))
    return marks.placed(blocks, lambda: blocks_of(root, page))


def blocks_of(element: Element, page: Page) -> list[Block]:
    walker = _Walker(page)
    walker.visit_children(element, _Context())
    walker.flush(_Context())
    return walker.blocks


@dataclass(frozen=True, slots=True)
class _Context:
    kind: BlockKind = "paragraph"
    level: int = 0
    depth: int = 0  # of lists


class _Walker:
    def __init__(self, page: Page) -> None:
        self._page = page
        self.blocks: list[Block] = []
        self._pieces: list[str] = []
        self._number = ""  # waits for its item's first words

    def flush(self, context: _Context) -> None:
        text, self._pieces = "".join(self._pieces), []
        for part in _BLANK_LINE.split(text) if context.kind == "paragraph" else [text]:
            if not (part := part.strip()):
                continue
            if context.kind == "paragraph" and part.startswith(_BULLETS):
                self.blocks += [
                    Block("item", i, 1) for i in re.split(rf"(?:^|\u2028)\s*{part[0]}", part)
                ]
            else:
                self.blocks.append(Block(context.kind, self._number + part, context.level))
            self._number = ""

    def visit_children(self, element: Element, context: _Context) -> None:
        self._pieces.append(element.text or "")
        for child in element:
            self._visit(child, context)
            self._pieces.append(child.tail or "")

    def _visit(self, element: Element, context: _Context) -> None:
        tag = element.tag
        if _is_unseen(element):
            return
        if tag == "br":
            self._pieces.append("\n" if context.kind == "code" else _LINE_BREAK)
        elif (mark := html_looks.icon(element)) is not None or tag == "svg":
            self._pieces.append(mark or "")
        elif tag in ("input", "select"):
            self._pieces.append(html_looks.form_value(element))
        elif tag == "math":
            self._pieces.append(equation(element))
        elif tag == "img":
            if shown := self._page.picture(element):
                self.flush(context)
                self.blocks += shown
        elif tag == "sup" or html_looks.look(element).get("vertical-align") == "super":
            inner_blocks = blocks_of(element, self._page)
            space = " " * "".join(element.itertext())[-1:].isspace()
            self._pieces.append(superscript(" ".join(b.text for b in inner_blocks)) + space)
        elif tag == "table" and not _is_layout(element):
            self.flush(context)
            self.blocks += _table(element, self._page)
        elif inner := self._context_inside(element, context):
            self.flush(context)
            if tag == "li":
                self._number = element.get("data-number", "") + " " * (
                    "data-number" in element.attrib
                )
                if "inline-task-list" in element.getparent().get("class", ""):  # Confluence's
                    self._pieces.append(check_box("checked" in element.get("class", "").split()))
            self.visit_children(element, inner)
            self.flush(inner)
        else:
            self.visit_children(element, context)

    def _context_inside(self, element: Element, context: _Context) -> _Context | None:
        """None for an element that does not interrupt the line."""
        tag = element.tag
        if tag in _HEADINGS:
            return replace(context, kind="heading", level=int(tag[1]))
        if tag == "pre":
            return replace(context, kind="code", level=0)
        if tag in ("ul", "ol"):
            _number_items(element)
            return replace(context, depth=context.depth + 1)
        if tag == "li":
            return replace(context, kind="item", level=max(1, context.depth))
        return context if _BREAKING.fullmatch(tag) else None


def _is_unseen(element: Element) -> bool:
    if not isinstance(element.tag, str) or _UNSEEN.fullmatch(element.tag):
        return True
    return bool(element.attrib and html_looks.is_hidden(element)) or html_looks.is_struck(element)


def _number_items(element: Element) -> None:
    if element.tag == "ol":
        number = _integer(element.get("start"), 1)
        for item in element.iterchildren("li"):
            number = _integer(item.get("value"), number)
            if "data-number" not in item.attrib:
                item.set("data-number", format_number(number, element.get("type", "1")) + ".")
            number += 1


def _is_layout(table: Element) -> bool:
    """Whether the table only positions the parts of a page."""
    if table.get("role") == "presentation":
        return True
    rows = _rows(table)
    if any(row.find("th") is not None for row in rows):
        return False
    return len(rows) < 2 or next(table.iterdescendants("table", *_HEADINGS), None) is not None


def _rows(table: Element) -> list[Element]:
    paths = ("./thead/tr", "./tr | ./tbody/tr | ./form/tr", "./tfoot/tr")
    rows = (row for path in paths for row in table.xpath(path))
    return [row for row in rows if not (_is_unseen(row) or _is_unseen(row.getparent()))]


def _takes_no_room(cell: Element) -> bool:
    """Whether the cell is out of the layout. One that is only struck out keeps its column."""
    gone = "hidden" in cell.attrib or html_looks.look(cell).get("display") == "none"
    return gone and _is_unseen(cell)


def _one_line_each(blocks: list[Block]) -> list[Block]:
    """Replaces line ends with spaces, as a browser does."""
    return [replace(block, text=block.text.replace("\n", " ")) for block in blocks]


def _table(table: Element, page: Page) -> list[Block]:
    grid: list[Cells] = []
    hanging: dict[int, tuple[int, str | None]] = {}  # by column: the last row covered, the text
    header_rows = size = 0
    for number, row in enumerate(_rows(table)):
        cells = [cell for cell in row.iterchildren("td", "th") if not _takes_no_room(cell)]
        placed = {column: text for column, (last, text) in hanging.items() if last >= number}
        column = 0
        for cell in cells:
            while column in placed:
                column += 1
            inside = [] if _is_unseen(cell) else blocks_of(cell, page)
            text: str | None = re.sub(r"\s*\u2028\s*", "\n", cell_text(_one_line_each(inside)))
            for _ in range(max(1, min(_integer(cell.get("colspan"), 1), _MAX_SPAN - column))):
                placed[column] = text
                hanging[column] = (number + _integer(cell.get("rowspan"), 1) - 1, text)
                column, text = column + 1, None
        grid.append([placed.get(column, "") for column in range(max(placed, default=-1) + 1)])
        size += sum(len(text or "") + _CELL_COST for text in grid[-1])
        page.limits.check_characters(size)
        all_headings = all(
            cell.tag == "th" or not "".join(cell.itertext()).strip() for cell in cells
        )
        if header_rows == number and (all_headings or row.getparent().tag == "thead"):
            header_rows += 1
    # Browsers show captions, and any text astray between the rows, above the table.
    above = table.xpath("./*[not(self::tr or self::form or .//tr)]")
    blocks = [block for part in above if not _is_unseen(part) for block in blocks_of(part, page)]
    if header_rows == len(grid) > 1:
        header_rows = 1
    labelled_at_left = table.xpath("(./tr | ./tbody/tr)[1][th and td]")
    two_columns = bool(grid) and len(grid[0]) == 2
    return blocks + typed_table_blocks(
        grid, header_rows or (0 if labelled_at_left and two_columns else None)
    )


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and text.strip().isdecimal() and len(text) < 10 else default
