"""Word 97-2003.

It is parsed here because the libraries leave in text that a style strikes through, and leave out
check boxes, symbols and list numbers.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from postilla.ingest.limits import Limits
from postilla.ingest.readers import doc_file, docx
from postilla.ingest.readers import word_builder as word
from postilla.ingest.readers.doc_file import DocFile, Sprms, counted_text, number, sprms
from postilla.types import Reading

# The codes of character settings ("sprms" in [MS-DOC]). The first four are switches, which may also
# mean "the opposite of the style".
_DELETED, _BOLD, _STRUCK, _HIDDEN, _STRUCK_TWICE = 0x0800, 0x0835, 0x0837, 0x083C, 0x2A53
_SCRIPT, _STYLE, _FONT, _SYMBOL, _DATA_PLACE = 0x2A48, 0x4A30, 0x4A4F, 0x6A09, 0x6A03
# Those of paragraphs, rows and sections.
_IN_TABLE, _ENDS_ROW, _DEPTH, _ENDS_INNER_CELL = 0x2416, 0x2417, 0x6649, 0x244B
_ENDS_INNER_ROW, _LIST_LEVEL, _LIST, _OUTLINE_LEVEL = 0x244C, 0x260A, 0x460B, 0x2640
_HEADER_ROW, _TITLE_PAGE = 0x3404, 0x300A

_SPECIAL = re.compile("([\x00-\x1f])")
_FIELD_STEPS = {"\x13": "begin", "\x14": "separate", "\x15": "end"}
_PLAIN = {"\t": " ", "\x0e": " ", "\x1e": "-"}
# Built-in styles are known by number, whatever the language of their names.
_BUILT_IN = {62: "title", **{n: f"heading {n}" for n in range(1, 10)}}
_BUILT_IN |= {18 + n: f"toc {n}" for n in range(1, 10)}
_NUMBER_FORMATS = {
    1: "upperRoman", 2: "lowerRoman", 3: "upperLetter", 4: "lowerLetter", 22: "decimalZero",
    23: "bullet", 255: "none",
}  # fmt: skip
# The record of a PNG or a JPEG: its size, one or two checksums, and the picture.
_PICTURE = re.compile(rb"[\x1d\x1e\x2a]\xf0(....)(.{17}|.{33})(?=\x89PNG|\xff\xd8\xff)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class _Style:
    name: str
    base: int
    layout: Sprms
    look: Sprms


def read(data: bytes, limits: Limits) -> Reading:
    file = DocFile(data)
    limits.check_characters(file.stories["boxes"].stop)
    return docx.read(_Converter(file).docx(), limits)


class _Converter:
    def __init__(self, file: DocFile) -> None:
        self._file, self._builder = file, word.Builder()
        self._styles = dict(_styles(file.table(doc_file.STYLES)))
        self._fonts = list(_fonts(file.table(doc_file.FONTS)))
        self._notes = {  # by the CP of their marks
            mark: self._within(story, start, end)
            for story, marks, texts in (
                ("footnotes", doc_file.FOOTNOTE_MARKS, doc_file.FOOTNOTES),
                ("endnotes", doc_file.ENDNOTE_MARKS, doc_file.ENDNOTES),
            )
            for (mark, _, _), (start, end, _) in zip(
                file.ranges(marks, 2), file.ranges(texts, 0), strict=False
            )
        }
        self._shapes = {cp: number(s, 0, "I") for cp, _, s in file.ranges(doc_file.SHAPES, 26)}
        self._boxes = {  # by their shapes; the last entry is a blank, and some are deleted ones
            number(box, 14, "I"): self._within("boxes", start, end)
            for start, end, box in file.ranges(doc_file.TEXT_BOXES, 22)[:-1]
            if not number(box, 8)
        }

    def docx(self) -> bytes:
        builder = self._builder
        builder.title, builder.lists = self._file.title, list(self._lists())
        body = self._story(self._file.stories["body"])
        # Text boxes in groups, and floating pictures, are not tied to a place in the text.
        body += "".join(map(self._story, list(self._boxes.values())))
        floating = "".join(map(builder.picture, _pictures(self._file.main)))
        for header in self._headers():
            builder.add_header(self._story(header))
        names = {index: style.name for index, style in self._styles.items()}
        return builder.docx(body + word.tag("p", word.run(floating)), names)

    def _within(self, story: str, start: int, end: int) -> range:
        return self._file.stories[story][start:end]

    def _headers(self) -> Iterator[range]:
        """The text range of each page header that is printed.

        The file lists six note separators, then six parts for each section: its even and odd
        headers, its even and odd footers, and its first page's header and footer.
        """
        file = self._file
        parts = file.ranges(doc_file.HEADERS, 0)[6:]
        facing = int.from_bytes(file.table(doc_file.DOCUMENT_SETTINGS)[:1]) & 1
        for index, (_, _, section) in enumerate(file.ranges(doc_file.SECTIONS, 12)):
            place = number(section, 2, "i")
            size = number(file.main, place) if place > 0 else 0
            has_title_page = _is_on(sprms(file.main[place + 2 : place + 2 + size]), _TITLE_PAGE)
            for offset, printed in ((4, has_title_page), (1, True), (0, facing)):
                for start, end, _ in parts[6 * index + offset :][:1] if printed else ():
                    yield self._within("headers", start, end)

    def _lineage(self, index: int) -> list[_Style]:
        """The styles that this one is based on, base first, and then itself."""
        styles: list[_Style] = []
        while index in self._styles and len(styles) < 20:
            styles.insert(0, self._styles[index])
            index = styles[0].base
        return styles

    def _look(self, paragraph_style: int, own: Sprms) -> Sprms:
        styles = self._lineage(paragraph_style)
        styles += self._lineage(number(own[_STYLE])) if _STYLE in own else []
        look: Sprms = {}
        for layer in (*(style.look for style in styles), own):
            for code, operand in layer.items():
                if code >> 13 or operand not in (b"\x80", b"\x81"):
                    look[code] = operand
                elif operand == b"\x81":
                    look[code] = bytes([not _is_on(look, code)])
        return look

    def _story(self, cps: range) -> str:
        story = word.Story()
        in_code: list[bool] = []  # for each open field
        # A paragraph's style is stored with its end, so its pieces wait for that.
        waiting: list[tuple[int, str, Sprms]] = []
        for cp, text, own, (style, layout) in self._file.runs(cps):
            for piece in filter(None, _SPECIAL.split(text)):
                if piece in "\r\x07\x0c":
                    for place, words, settings in waiting:
                        story.runs.append(
                            self._run(place, words, self._look(style, settings), in_code)
                        )
                    waiting = []
                    if piece != "\r" or not _is_on(own, _DELETED):
                        self._end(story, piece, style, layout)
                else:
                    waiting.append((cp, piece, own))
                cp += len(piece)
        return story.markup()

    def _run(self, cp: int, text: str, look: Sprms, in_code: list[bool]) -> str:
        if step := _FIELD_STEPS.get(text):
            outer = in_code if step == "begin" else in_code[:-1]
            in_code[:] = outer if step == "end" else [*outer, step == "begin"]
            return word.run(word.field_mark(step))
        box = self._boxes.pop(self._shapes.get(cp, -1), None) if text == "\x08" else None
        if any(_is_on(look, code) for code in (_DELETED, _STRUCK, _STRUCK_TWICE)):
            return ""
        place = number(look[_DATA_PLACE], 0, "I") if _DATA_PLACE in look else None
        if any(in_code):  # Word hides a form field's data, although the field shows
            if text == "\x01" and place is not None:
                return word.run(_form_field(self._file.data, place))
            return word.run(word.text(text, "instrText"))
        if _is_on(look, _HIDDEN):
            return ""
        font = number(look[_FONT]) if _FONT in look else -1
        if cp in self._notes:
            return word.run(self._builder.note(self._story(self._notes.pop(cp))))
        if box is not None:
            return word.run(word.tag("txbxContent", self._story(box)))
        if text == "\x01" and place is not None:
            return word.run(self._picture(place))
        if _SYMBOL in look:
            font, text = number(look[_SYMBOL]), chr(number(look[_SYMBOL], 2)) * len(text)
        content = word.tag("br") if text == "\x0b" else word.text(_PLAIN.get(text, text))
        raised = look.get(_SCRIPT) == b"\1"
        return word.run(content, font=self._font(font), bold=_is_on(look, _BOLD), raised=raised)

    def _font(self, index: int) -> str | None:
        return self._fonts[index] if 0 <= index < len(self._fonts) else None

    def _picture(self, place: int) -> str:
        data = self._file.data[place : place + 36]
        if len(data) < 36:
            return ""
        record = self._file.data[place : place + number(data, 0, "I")]
        width, height = (number(data, at, "h") * number(data, at + 4) / 1000 for at in (28, 30))
        # A drawing in another format is passed on whole, to be reported as not read.
        return self._builder.picture(next(_pictures(record), record), width, height)

    def _end(self, story: word.Story, mark: str, style: int, own: Sprms) -> None:
        layout = {k: v for one in self._lineage(style) for k, v in one.layout.items()} | own
        depth = number(layout[_DEPTH], 0, "i") if _DEPTH in layout else 0
        depth = max(depth, _is_on(layout, _IN_TABLE) or mark == "\x07")
        settings = word.setting("pStyle", style)
        if _LIST in layout:
            level = layout.get(_LIST_LEVEL, b"\0")[0]
            settings += word.list_place(abs(number(layout[_LIST], 0, "h")), level)
        if _OUTLINE_LEVEL in layout:
            settings += word.setting("outlineLvl", layout[_OUTLINE_LEVEL][0])
        if _is_on(layout, _ENDS_ROW) or _is_on(layout, _ENDS_INNER_ROW):
            story.end_row(_row(layout), depth)
        elif mark == "\x07" or _is_on(layout, _ENDS_INNER_CELL):
            story.end_cell(settings, depth)
        else:
            story.end_paragraph(settings, depth)

    def _lists(self) -> Iterator[str]:
        """The markup of each list's design (`abstractNum`), and then of each use of one (`num`)."""
        table = self._file.table(doc_file.LISTS, and_beyond=True)
        count = number(table) if table else 0
        place = 2 + 28 * count
        for start in range(2, place, 28):
            levels = ""
            for index in range(1 if table[start + 26] & 1 else 9):
                level, place = self._level(table, place, index)
                levels += level
            yield word.tag("abstractNum", levels, abstractNumId=number(table, start, "I"))
        table = self._file.table(doc_file.LIST_USES)
        place = 4 + 16 * (number(table, 0, "I") if table else 0)
        for list_id, start in enumerate(range(4, place, 16), start=1):
            content, place = word.setting("abstractNumId", number(table, start, "I")), place + 4
            for _ in range(table[start + 12]):
                first, flags, level = number(table, place, "i"), table[place + 4], ""
                place += 8
                if flags & 0x20:
                    first = number(table, place, "i")
                    level, place = self._level(table, place, flags & 0xF)
                restart = word.setting("startOverride", first) if flags & 0x10 else ""
                content += word.tag("lvlOverride", restart + level, ilvl=flags & 0xF)
            yield word.tag("num", content, numId=list_id)

    def _level(self, table: bytes, place: int, index: int) -> tuple[str, int]:
        look_start = place + 28 + table[place + 25]
        look_end = look_start + table[place + 24]
        look = sprms(table[look_start:look_end])
        pattern, end = counted_text(table, look_end)
        pattern = re.sub("[\0-\x08]", lambda level: f"%{ord(level[0]) + 1}", pattern)
        font = self._font(number(look[_FONT])) if _FONT in look else None
        content = (
            word.setting("start", number(table, place, "i"))
            + word.setting("numFmt", _NUMBER_FORMATS.get(table[place + 4], "decimal"))
            + word.tag("isLgl") * bool(table[place + 5] & 4)
            + word.setting("lvlText", pattern)
            + word.tag("rPr", word.tag("rFonts", ascii=font or ""))
        )
        return word.tag("lvl", content, ilvl=index), end


def _is_on(settings: Sprms, code: int) -> bool:
    return settings.get(code) in (b"\1", b"\x81")


def _row(layout: Sprms) -> word.Row:
    table = layout.get(doc_file.TABLE_LAYOUT, b"\0")
    count, cells = table[0], table[3 + 2 * table[0] :]
    edges = [number(table, 3 + 2 * index, "h") for index in range(count)]
    continued = (i for i in range(len(cells) // 20) if number(cells, 20 * i) >> 5 & 3 == 1)
    return word.Row(edges, frozenset(continued), is_header=_is_on(layout, _HEADER_ROW))


def _styles(table: bytes) -> Iterator[tuple[int, _Style]]:
    place, fixed_size = 2 + number(table), number(table, 4)
    for index in range(number(table, 2)):
        size = number(table, place)
        record, place = table[place + 2 : place + 2 + size], place + 2 + size
        kind = number(record, 2) & 0xF if record else 0
        if kind not in (1, 2):  # a paragraph's or a character's
            continue
        name, at = counted_text(record, fixed_size)
        parts, at = [], at + 2
        while at + 2 <= len(record):
            at += at % 2
            parts.append(record[at + 2 : (at := at + 2 + number(record.ljust(at + 2, b"\0"), at))])
        layout, look = [*([b""] if kind == 2 else []), *parts, b"", b""][:2]
        name = _BUILT_IN.get(number(record) & 0xFFF, name)
        yield index, _Style(name, number(record, 2) >> 4, sprms(layout[2:]), sprms(look))


def _fonts(table: bytes) -> Iterator[str]:
    place = 4
    while place < len(table):
        record = table[place + 1 : (place := place + 1 + table[place])]
        yield record[39:].decode("utf-16-le", "replace").partition("\0")[0]


def _pictures(data: bytes) -> Iterator[bytes]:
    for found in _PICTURE.finditer(data):
        yield data[found.end() : found.end(1) + number(found[1], 0, "I")]


def _form_field(data: bytes, place: int) -> str:
    """The markup of a check box or a drop-down. Empty for a text field and for a link's data."""
    place += 68
    if data[place : place + 4] != b"\xff" * 4 or not (kind := number(data, place + 4) & 3):
        return ""
    result = number(data, place + 4) >> 2 & 0x1F
    place = counted_text(data, place + 10)[1] + 2  # its name
    result, place = number(data, place) if result == word.NO_RESULT else result, place + 2
    for _ in ("format", "help", "status", "entry macro", "exit macro"):
        place = counted_text(data, place)[1] + 2
    entries, count, place = [], number(data, place + 2) if kind == 2 else 0, place + 6
    for _ in range(count):
        entry, place = counted_text(data, place)
        entries.append(entry)
    return word.form_field(kind == 1, result, entries)
