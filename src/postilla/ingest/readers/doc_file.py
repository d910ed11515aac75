"""The structures of a Word 97-2003 file, under the names that Microsoft's [MS-DOC] gives them.

A CP is a character's number in the text, an FC a byte's offset in the file, and a sprm one setting.
"""

import io
import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import olefile

from postilla.errors import UnreadableFileError
from postilla.ingest.readers.package import needs_password

Sprms = dict[int, bytes]  # each setting's operand, by its code

# Where the header lists each table.
STYLES, FOOTNOTE_MARKS, FOOTNOTES, SECTIONS, HEADERS, CHARACTER_PAGES = 1, 2, 3, 6, 11, 12
PARAGRAPH_PAGES, FONTS, DOCUMENT_SETTINGS, PIECES, SHAPES, ENDNOTE_MARKS = 13, 15, 31, 33, 40, 46
ENDNOTES, TEXT_BOXES, LISTS, LIST_USES = 47, 56, 73, 74
_STORIES = ("body", "footnotes", "headers", "macros", "comments", "endnotes", "boxes")
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, None, 3)
TABLE_LAYOUT, _TAB_STOPS, _STORED_ELSEWHERE = 0xD608, 0xC615, 0x6646
# A quick save abbreviates these settings.
_SHORT_SPRMS = {
    0x18: 0x2416, 0x19: 0x2417, 0x41: 0x0800, 0x55: 0x0835, 0x57: 0x0837, 0x5C: 0x083C,
    0x68: 0x2A48, 0x73: 0x2A53,
}  # fmt: skip
_WORD_97 = 0xC0


def number(data: bytes, place: int = 0, kind: str = "H") -> int:
    value: int = struct.unpack_from("<" + kind, data, place)[0]
    return value


def counted_text(data: bytes, place: int) -> tuple[str, int]:
    """A UTF-16 string with its length in front, and the offset at which it ends."""
    end = place + 2 + 2 * number(data, place)
    return data[place + 2 : end].decode("utf-16-le", "replace"), end


def sprms(data: bytes) -> Sprms:
    found, place = {}, 0
    while place + 2 < len(data):
        code, place = number(data, place), place + 2
        size = _OPERAND_BYTES[code >> 13]
        if code in (TABLE_LAYOUT, 0xD606):
            size, place = number(data, place) - 1, place + 2
        elif code == _TAB_STOPS and data[place] == 255:
            removed = 1 + 4 * data[place + 1]
            size, place = removed + 1 + 3 * data[place + 1 + removed], place + 1
        elif size is None:
            size, place = data[place], place + 1
        found[code] = data[place : place + size]
        place += max(size, 0)
    return found


class DocFile:
    def __init__(self, data: bytes) -> None:
        with olefile.OleFileIO(io.BytesIO(data)) as file:
            self.main = _stream(file, "WordDocument")
            flags = number(self.main, 10)
            if number(self.main, 2) < _WORD_97:
                raise UnreadableFileError("It is from Word 95 or earlier. Save it as .docx.")
            if flags & 0x100 or file.exists("\tDRMContent"):
                raise needs_password()
            self._tables = _stream(file, "1Table" if flags & 0x200 else "0Table")
            self.data = _stream(file, "Data")
            summary = "\x05SummaryInformation"
            about = file.getproperties(summary) if file.exists(summary) else {}
        title = about.get(2) or b""
        encoding = "utf-8" if about.get(1, 0) % 0x10000 == 65001 else "cp1252"
        self.title = title.decode(encoding, "replace") if isinstance(title, bytes) else str(title)
        self.stories: dict[str, range] = {}
        start = 0
        for index, name in enumerate(_STORIES):
            self.stories[name] = range(
                start, start := start + number(self.main, 76 + 4 * index, "I")
            )
        self._pieces = list(self._read_pieces())
        self._piece_starts = [piece[0] for piece in self._pieces]
        self._characters = self._read_pages(CHARACTER_PAGES)
        self._paragraphs = self._read_pages(PARAGRAPH_PAGES)

    def table(self, index: int, and_beyond: bool = False) -> bytes:
        start, size = struct.unpack_from("<II", self.main, 154 + 8 * index)
        return self._tables[start : None if and_beyond and size else start + size]

    def ranges(self, index: int, size: int) -> list[tuple[int, int, bytes]]:
        """A table that lists stretches, each with a record of `size` bytes."""
        return _ranges(self.table(index), size)

    def runs(self, cps: range) -> Iterator[tuple[int, str, Sprms, Any]]:
        """Stretches of one look within one paragraph: the CP, the text and both sets of settings.

        The paragraph's are its style's number and its sprms, and hold for the mark that ends it.
        """
        first = max(0, bisect_right(self._piece_starts, cps.start) - 1)
        for start, end, fc, width, extra in self._pieces[first:]:
            if start >= cps.stop:
                return
            cp, end = max(start, cps.start), min(end, cps.stop)
            while cp < end:
                place = fc + (cp - start) * width
                look_end, look = _at(self._characters, place)
                paragraph_end, (style, layout) = _at(self._paragraphs, place)
                count = max(1, min(end - cp, (min(look_end, paragraph_end) - place) // width))
                raw = self.main[place : place + count * width]
                if len(raw) < count * width:
                    raise ValueError("its text is cut short")
                text = raw.decode("cp1252", "replace") if width == 1 else _wide(raw)
                yield cp, text, look[1] | extra, (style, layout | extra)
                cp += count

    def _read_pieces(self) -> Iterator[tuple[int, int, int, int, Sprms]]:
        """Each piece of text: its CPs and FC, a character's bytes, and a quick save's sprms."""
        table, place, saved = self.table(PIECES), 0, []
        while table[place] == 1:
            size = number(table, place + 1)
            saved.append(sprms(table[place + 3 : (place := place + 3 + size)]))
        for start, end, record in _ranges(table[place + 5 :], 8):
            fc, change = number(record, 2, "I"), number(record, 6)
            short = _SHORT_SPRMS.get(change >> 1 & 0x7F)
            extra = (
                saved[change >> 1] if change & 1 else {short: bytes([change >> 8])} if short else {}
            )
            narrow = fc & 0x40000000
            yield start, end, (fc - narrow) // 2 if narrow else fc, 1 if narrow else 2, extra

    def _read_pages(self, index: int) -> list[tuple[int, tuple[int, Sprms]]]:
        """The FC at which each stretch ends, with its style and its settings."""
        found = []
        for _, _, record in self.ranges(index, 4):
            start = 512 * (number(record, 0, "I") & 0x3FFFFF)
            page = self.main[start : start + 512]
            count = page[511]
            for i in range(count):
                is_look = index == CHARACTER_PAGES
                place = 2 * page[4 * (count + 1) + i * (1 if is_look else 13)]
                settings: tuple[int, Sprms] = (0, {})
                if place and is_look:
                    settings = (0, sprms(page[place + 1 : place + 1 + page[place]]))
                elif place:
                    settings = self._paragraph_settings(page, place)
                found.append((number(page, 4 * (i + 1), "I"), settings))
        return sorted(found, key=lambda stretch: stretch[0])

    def _paragraph_settings(self, page: bytes, place: int) -> tuple[int, Sprms]:
        if page[place]:
            record = page[place + 1 : place + 2 * page[place]]
        else:
            record = page[place + 2 : place + 2 + 2 * page[place + 1]]
        settings = sprms(record[2:])
        if _STORED_ELSEWHERE in settings:
            start = number(settings[_STORED_ELSEWHERE], 0, "I")
            settings |= sprms(self.data[start + 2 : start + 2 + number(self.data, start)])
        return number(record.ljust(2, b"\0")), settings


def _stream(file: Any, name: str) -> bytes:
    return bytes(file.openstream(name).read()) if file.exists(name) else b""


def _ranges(table: bytes, size: int) -> list[tuple[int, int, bytes]]:
    count = max(0, (len(table) - 4) // (4 + size))
    bounds = struct.unpack_from(f"<{count + 1}I", table) if table else ()
    records = table[4 * (count + 1) :]
    return [(a, b, records[i * size : (i + 1) * size]) for i, (a, b) in enumerate(pairwise(bounds))]


def _at(stretches: list[tuple[int, tuple[int, Sprms]]], fc: int) -> tuple[int, tuple[int, Sprms]]:
    index = bisect_right(stretches, fc, key=lambda stretch: stretch[0])
    return stretches[index] if index < len(stretches) else (1 << 32, (0, {}))


def _wide(raw: bytes) -> str:
    """Decodes UTF-16 one unit at a time, so that surrogate pairs keep Word's positions (CPs)."""
    return "".join(map(chr, struct.unpack(f"<{len(raw) // 2}H", raw)))
