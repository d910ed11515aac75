"""Rich Text Format.

It is parsed here because the libraries give plain text, with struck and hidden words left in.
"""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from postilla.ingest.limits import Limits
from postilla.ingest.readers import docx
from postilla.ingest.readers import word_builder as word
from postilla.ingest.readers.cleaning import symbol
from postilla.ingest.readers.drawing import tick
from postilla.ingest.readers.html import read_page
from postilla.ingest.readers.html_blocks import Page
from postilla.types import Reading

_TOKEN = re.compile(
    rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|((?:\\'[0-9a-fA-F]{2})+)|\\(.)|([{}])"
    rb"|[\r\n]+|([^\\{}\r\n]+)",
    re.DOTALL,
)
_CHARACTERS = {
    "tab": " ", "emdash": "—", "endash": "–", "emspace": " ", "enspace": " ", "qmspace": " ",
    "bullet": "•", "lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”", "~": " ",
    "_": "-", "\\": "\\", "{": "{", "}": "}", "chpgn": "#",
}  # fmt: skip
_CODE_PAGES = {
    77: "mac_roman", 128: "cp932", 129: "cp949", 134: "gbk", 136: "cp950", 161: "cp1253",
    162: "cp1254", 163: "cp1258", 177: "cp1255", 178: "cp1256", 186: "cp1257", 204: "cp1251",
    222: "cp874", 238: "cp1250", 2: "latin-1", 0: "cp1252",
}  # fmt: skip
_UNSEEN = {
    "colortbl", "footer", "footerl", "footerr", "footerf", "nonshppict", "nonesttables", "shprslt",
    "mmathPict", "xe", "tc", "txe", "annotation", "filetbl", "listtable", "revtbl", "pn",
    "fonttbl", "stylesheet",
}  # fmt: skip
# A star marks a group that a reader may skip. These are the ones that hold content.
_STARRED = {"shppict", "shpinst", "nesttableprops", "do", "footnote", "moMath", "moMathPara"}
_HIDING = {"strike", "striked", "v", "deleted", "mvf"}
_CHARACTER_WORDS = {*_HIDING, "b", "super", "up", "f"}
_PARAGRAPH_WORDS = {"s", "intbl", "itap", "ilvl", "outlinelevel"}


@dataclass(slots=True)
class _Group:
    """What stands between braces: text, control words with their numbers, and inner groups."""

    items: list["bytes | tuple[str, int] | _Group"] = field(default_factory=list)
    starred: bool = False

    @property
    def name(self) -> str:
        return self.items[0][0] if self.items and isinstance(self.items[0], tuple) else ""

    @property
    def words(self) -> dict[str, int]:
        return dict(item for item in self.items if isinstance(item, tuple))

    def groups(self, *names: str) -> Iterator["_Group"]:
        """Those of the given names, at any depth."""
        for item in self.items:
            if isinstance(item, _Group):
                yield from [item] if item.name in names else item.groups(*names)


def read(data: bytes, limits: Limits) -> Reading:
    document = _parse(data, limits)
    walker = _Walker(document)
    if "fromhtml" in document.words:
        return read_page(walker.wrapped_html(document, {}), Page(limits))
    body = walker.story(document, {})
    return docx.read(walker.builder.docx(body, walker.styles), limits)


def _parse(data: bytes, limits: Limits) -> _Group:
    place = data.find(b"{\\rtf", 0, 100)
    if place < 0:
        raise ValueError("it does not begin as RTF does")
    stack = [_Group()]
    while token := _TOKEN.match(data, place):
        place, items = token.end(), stack[-1].items
        name, number, hexadecimal, sign, brace, plain = token.groups()
        if name == b"bin":
            items.append(data[place : (place := place + max(0, int(number or 0)))].hex().encode())
        elif name:
            items.append((name.decode(), int(number or 1)))
        elif sign == b"*":
            stack[-1].starred |= not items
        elif sign:
            items.append(("par" if sign in b"\r\n" else sign.decode("latin-1"), 1))
        elif brace == b"{":
            items.append(inner := _Group())
            stack.append(inner)
            limits.check_nesting(len(stack))
        elif brace and len(stack) == 2:
            break
        elif brace:
            stack.pop()
        elif piece := plain or bytes.fromhex((hexadecimal or b"").replace(b"\\'", b"").decode()):
            items.append(piece)
    else:
        raise ValueError("its end is missing")
    return stack[1]


def _joined(group: _Group) -> Iterator["bytes | tuple[str, int] | _Group"]:
    """Its items, with neighbouring text as one: a character's bytes may be written both ways."""
    pieces: list[bytes] = []
    for item in group.items:
        if isinstance(item, bytes):
            pieces.append(item)
            continue
        if pieces:
            yield b"".join(pieces)
            pieces = []
        yield item
    if pieces:
        yield b"".join(pieces)


class _Walker:
    """Rebuilds an RTF document as .docx.

    A `state` holds the control words in force. Each group works on its own copy.
    """

    def __init__(self, document: _Group) -> None:
        self.builder = word.Builder()
        words = document.words
        self._encoding = "mac_roman" if "mac" in words else "cp1252"
        with suppress(LookupError):  # no code page, or an unknown one
            self._encoding = codecs.lookup(f"cp{words['ansicpg']}").name
        self._default_font = words.get("deff", 0)
        self._fonts: dict[int, tuple[str, str]] = {}  # name and encoding
        self.styles: dict[int, str] = {}
        self._story, self._row = word.Story(), word.Row()
        self._list = ""  # the open paragraph's bullet or number
        self._lists: dict[tuple[str, int], int] = {}
        self._has_title_page, self._has_facing_pages = "titlepg" in words, "facingp" in words
        for table in document.groups("fonttbl"):
            self._add_fonts(table)
        for style in (s for sheet in document.groups("stylesheet") for s in sheet.items):
            if isinstance(style, _Group) and "s" in style.words:
                self.styles[style.words["s"]] = self._plain(style, {}).strip("; ")

    def story(self, group: _Group, state: dict[str, int]) -> str:
        outer = self._story, self._row, self._list
        self._story, self._list = word.Story(), ""
        state = self._walk(group, {"uc": state.get("uc", 1)})
        self._story.end_paragraph(self._paragraph_settings(state))
        markup = self._story.markup()
        self._story, self._row, self._list = outer
        return markup

    def wrapped_html(self, group: _Group, state: dict[str, int]) -> str:
        """The HTML of a mail that Outlook stored as RTF, with each tag in a group of its own."""
        pieces = []
        for item in self._decoded(group, state):
            if isinstance(item, _Group):
                if item.name == "htmltag":
                    pieces.append(self.wrapped_html(item, state | {"htmlrtf": 0}))
                elif not item.starred and item.name not in _UNSEEN:
                    pieces.append(self.wrapped_html(item, dict(state)))
            elif not state.get("htmlrtf"):
                pieces.append(item if isinstance(item, str) else "\n" * (item[0] == "par"))
        return "".join(pieces)

    def _add_fonts(self, table: _Group) -> None:
        number, encoding = 0, self._encoding
        for item in _joined(table):
            if isinstance(item, _Group):
                if not item.starred:
                    self._add_fonts(item)
            elif isinstance(item, bytes):
                self._fonts.setdefault(number, (item.decode("latin-1").strip("; "), encoding))
            elif item[0] == "f":
                number, encoding = item[1], self._encoding
            elif item[0] == "fcharset":
                encoding = _CODE_PAGES.get(item[1], encoding)

    def _font(self, state: dict[str, int]) -> tuple[str, str]:
        return self._fonts.get(state.get("f", self._default_font), ("", self._encoding))

    def _decoded(
        self, group: _Group, state: dict[str, int]
    ) -> Iterator["str | tuple[str, int] | _Group"]:
        """The group's text, inner groups and other control words. It updates `state` on the way."""
        skip = 0  # characters to skip: the fallback after a Unicode character
        half = ""  # the first half of a surrogate pair
        for item in _joined(group):
            if isinstance(item, bytes):
                yield item[skip:].decode(self._font(state)[1], "replace")
                skip = max(0, skip - len(item))
                continue
            if isinstance(item, _Group):
                skip = 0
                yield item
            elif item[0] == "u":
                skip, char = state.get("uc", 1), chr(item[1] % 0x10000)
                shown, half = ("", char) if "\ud800" <= char < "\udc00" else (half + char, "")
                yield shown
            elif item[0] in _CHARACTERS:
                yield "" if skip else _CHARACTERS[item[0]]
                skip = max(0, skip - 1)
            elif not _apply(state, *item):
                yield item

    def _plain(self, group: _Group, state: dict[str, int]) -> str:
        pieces, state = [], dict(state)
        for item in self._decoded(group, state):
            if isinstance(item, str):
                pieces.append(symbol(self._font(state)[0], item) if "f" in state else item)
            elif isinstance(item, _Group) and not item.starred:
                pieces.append(self._plain(item, state))
        return "".join(pieces)

    def _walk(self, group: _Group, state: dict[str, int]) -> dict[str, int]:
        for item in self._decoded(group, state):
            if isinstance(item, str):
                self._add(word.text(item), state)
            elif isinstance(item, _Group):
                self._enter(item, dict(state))
            else:
                self._act(*item, state)
        return state

    def _add(self, content: str, state: dict[str, int]) -> None:
        if not any(map(state.get, _HIDING)):
            raised = bool(state.get("super") or state.get("up", 0) > 3)
            font, bold = self._font(state)[0], bool(state.get("b"))
            self._story.runs.append(word.run(content, font=font, bold=bold, raised=raised))

    def _enter(self, group: _Group, state: dict[str, int]) -> None:
        name = group.name
        if name == "field":
            self._field(group, state)
        elif name == "footnote":
            self._add(self.builder.note(self.story(group, state)), state)
        elif name in ("shptxt", "dptxbxtext"):
            self._add(word.tag("txbxContent", self.story(group, state)), state)
        elif name in ("header", "headerr", "headerl", "headerf"):
            if {"headerf": self._has_title_page, "headerl": self._has_facing_pages}.get(name, True):
                self.builder.add_header(self.story(group, state))
        elif name in ("listtext", "pntext"):
            self._list = self._plain(group, state).strip() or "•"
        elif name in ("pict", "sp"):  # a shape's properties may hold its picture
            for picture in [group] if name == "pict" else group.groups("pict"):
                self._picture(picture, state)
        elif name in ("moMath", "moMathPara"):
            self._add(self._equation(group, state), state)
        elif name == "object":
            self._add(word.tag("object"), state)
            for result in group.groups("result"):
                self._walk(result, state)
        elif name == "info":
            self.builder.title = "".join(self._plain(t, state) for t in group.groups("title"))[:500]
        elif name in _STARRED or not (group.starred or name in _UNSEEN):
            self._walk(group, state)

    def _act(self, name: str, number: int, state: dict[str, int]) -> None:
        depth, row = state.get("itap") or state.get("intbl", 0), self._row
        if name == "line":
            self._add(word.tag("br"), state)
        elif name in ("par", "sect") and not state.get("deleted"):
            self._story.end_paragraph(self._paragraph_settings(state), depth)
        elif name in ("page", "column"):
            self._add(word.text(" "), state)
        elif name in ("cell", "nestcell"):
            inner = 1 if name == "cell" else max(2, depth)
            self._story.end_cell(self._paragraph_settings(state), inner)
        elif name in ("row", "nestrow"):
            self._story.end_row(row, 1 if name == "row" else max(2, depth))
        elif name == "trowd":
            self._row = word.Row()
        elif name == "cellx":
            self._row = replace(row, edges=(*row.edges, number))
        elif name == "clvmrg":
            self._row = replace(row, continued=row.continued | {len(row.edges)})
        elif name == "clmrg":
            self._row = replace(row, joined=row.joined | {len(row.edges)})
        elif name == "trhdr":
            self._row = replace(row, is_header=True)

    def _paragraph_settings(self, state: dict[str, int]) -> str:
        settings = word.setting("pStyle", state.get("s", 0))
        if "outlinelevel" in state:
            settings += word.setting("outlineLvl", state["outlinelevel"])
        label, self._list = self._list, ""
        if not label:
            return settings
        # RTF stores each number as it is shown, so each becomes a list whose text is that number.
        level = state.get("ilvl", 0)
        key = (tick(label) if len(label) == 1 and not label.isdigit() else label, level)
        if key not in self._lists:
            number = self._lists[key] = len(self._lists) + 1
            design = word.tag("lvl", word.setting("lvlText", key[0]), ilvl=level)
            self.builder.lists.append(word.tag("num", design, numId=number))
        return settings + word.list_place(self._lists[key], level)

    def _field(self, group: _Group, state: dict[str, int]) -> None:
        inner = [item for item in group.items if isinstance(item, _Group)]
        code = "".join(
            self._plain(g, {"uc": state.get("uc", 1)}) for g in inner if g.name == "fldinst"
        )
        runs = self._story.runs
        runs.append(word.run(word.field_mark("begin") + word.text(code, "instrText")))
        for form in (f for g in inner if g.name == "fldinst" for f in g.groups("formfield")):
            words = next((g for g in form.items if isinstance(g, _Group)), form).words | form.words
            result = words.get("ffres", word.NO_RESULT)
            result = words.get("ffdefres", 0) if result == word.NO_RESULT else result
            entries = [self._plain(entry, state) for entry in form.groups("ffl")]
            self._add(word.form_field("FORMCHECKBOX" in code, result, entries), state)
        runs.append(word.run(word.field_mark("separate")))
        for shown in (g for g in inner if g.name == "fldrslt"):
            self._walk(shown, dict(state))
        self._story.runs.append(word.run(word.field_mark("end")))

    def _picture(self, group: _Group, state: dict[str, int]) -> None:
        digits = b"".join(item for item in group.items if isinstance(item, bytes))
        digits, words = re.sub(rb"[^0-9a-fA-F]", b"", digits), group.words
        data = bytes.fromhex(digits[: len(digits) // 2 * 2].decode())
        width = words.get("picwgoal", 0) * words.get("picscalex", 100) / 100
        height = words.get("pichgoal", 0) * words.get("picscaley", 100) / 100
        self._add(self.builder.picture(data, width, height), state)

    def _equation(self, group: _Group, state: dict[str, int]) -> str:
        """An equation as Word's markup. RTF names each group after Word's element, with an "m"."""
        name = group.name[1:] if group.name.startswith("m") else ""
        if name.endswith("Chr") or name == "chr":
            return word.setting(name, self._plain(group, state))
        if name == "r":
            return word.text(self._plain(group, state))
        inside = "".join(self._equation(g, state) for g in group.items if isinstance(g, _Group))
        if not name:
            return inside or word.text(self._plain(group, state)) * ("mr" in group.words)
        return word.tag(name, inside)


def _apply(state: dict[str, int], name: str, number: int) -> bool:
    """Whether the control word only changes the state."""
    if name in ("plain", "pard"):
        for key in _CHARACTER_WORDS if name == "plain" else _PARAGRAPH_WORDS:
            state.pop(key, None)
    elif name in ("nosupersub", "sub"):
        state["super"] = 0
    elif name in _CHARACTER_WORDS or name in _PARAGRAPH_WORDS or name in ("uc", "htmlrtf"):
        state[name] = number
    else:
        return False
    return True
