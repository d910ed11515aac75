"""What Word displays that a paragraph's text does not hold: styles, list numbers and fields."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from postilla.ingest.readers.cleaning import check_box, symbol
from postilla.ingest.readers.drawing import tick
from postilla.ingest.readers.links import Marks
from postilla.ingest.readers.package import Element, local_name, relationship_id
from postilla.ingest.readers.prose import format_number

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"

_NUMBER_STYLES = {
    "decimalZero": "01",
    "lowerLetter": "a",
    "upperLetter": "A",
    "lowerRoman": "i",
    "upperRoman": "I",
}

_ARGUMENT = re.compile(r'"[^"]*"|\S+')
_SWITCHES_WITH_VALUES = ("\\l", "\\o", "\\t")  # bookmark, tip, frame
_SYMBOL = re.compile(r'\s*SYMBOL\s+(\d{1,5}|0x[0-9a-f]{1,4})\b(?:.*\\f\s*"([^"]*)")?', re.I)
_FRACTION = re.compile(r"\s*EQ\s+([^\\]*)\\f\s*\(([^(),;]+)[,;]([^()]+)\)(.*)", re.I)


def value(element: Element, path: str) -> str | None:
    """The `w:val` at a path such as "pPr/pStyle"; "true" for a bare switch."""
    found = None if element is None else element.find(W + path.replace("/", "/" + W))
    return None if found is None else str(found.get(W + "val", "true"))


def is_on(setting: str | None) -> bool:
    return setting not in (None, "0", "false", "off")


def run_settings(properties: Element) -> dict[str, str]:
    """The settings in a `w:rPr` by name, with the font under "rFonts"."""
    settings = {}
    for setting in () if properties is None else properties:
        name = local_name(setting)
        if name != "rFonts":
            settings[name] = setting.get(W + "val", "true")
        elif font := setting.get(W + "ascii") or setting.get(W + "hAnsi"):
            settings[name] = font
        elif setting.get(W + "asciiTheme"):
            settings[name] = "theme"
    return settings


class Styles:
    def __init__(self, root: Element) -> None:
        self._by_id = {style.get(W + "styleId"): style for style in root.iter(W + "style")}
        self._values: dict[tuple[str | None, str], str | None] = {}
        self._run_settings: dict[str | None, dict[str, str]] = {}

    def chain(self, style_id: str | None) -> Iterator[Element]:
        seen = set()
        while style_id in self._by_id and style_id not in seen:
            seen.add(style_id)
            yield self._by_id[style_id]
            style_id = value(self._by_id[style_id], "basedOn")

    def get(self, style_id: str | None, path: str) -> str | None:
        """A style's own or inherited value."""
        if (style_id, path) not in self._values:
            found = (value(style, path) for style in self.chain(style_id))
            self._values[style_id, path] = next(filter(None, found), None)
        return self._values[style_id, path]

    def run_settings(self, style_id: str | None) -> dict[str, str]:
        """What a style, with those that it is based on, sets for its text."""
        if style_id not in self._run_settings:
            settings = self._run_settings[style_id] = {}
            for style in reversed(list(self.chain(style_id))):
                settings |= run_settings(style.find(W + "rPr"))
        return self._run_settings[style_id]

    def of(self, paragraph: Element, path: str) -> str | None:
        return value(paragraph, path) or self.get(value(paragraph, "pPr/pStyle"), path)


class Numbering:
    """Counts as Word does, so each paragraph must be given once, in order."""

    def __init__(self, root: Element, styles: Styles) -> None:
        self._styles = styles
        self._lists = {num.get(W + "numId"): num for num in root.iterchildren(W + "num")}
        self._designs = {
            design.get(W + "abstractNumId"): design for design in root.iter(W + "abstractNum")
        }
        self._levels: dict[str, dict[int, Element]] = {}
        self._counts: dict[str | None, dict[int, int]] = {}  # lists of one design count together
        self._begun: set[tuple[str, int]] = set()

    def next(self, paragraph: Element) -> tuple[str, int]:
        """The paragraph's number ("" for a plain bullet) and its depth (0 outside a list)."""
        list_id = self._styles.of(paragraph, "pPr/numPr/numId")
        if list_id is None or list_id not in self._lists:
            return "", 0
        levels = self._levels_of(list_id)
        index = self._level_index(paragraph, levels)
        if index not in levels:
            return "", index + 1
        counts = self._count(list_id, index, levels)
        level = levels[index]
        if value(level, "numFmt") == "bullet":
            font = run_settings(level.find(W + "rPr")).get("rFonts")
            return tick(symbol(font, value(level, "lvlText") or "")), index + 1

        def number(match: re.Match[str]) -> str:
            outer = levels.get(int(match[1]) - 1)
            style = value(outer, "numFmt") or ""
            count = counts.get(int(match[1]) - 1, _start(outer))
            legal = is_on(value(level, "isLgl"))
            shown = format_number(count, "1" if legal else _NUMBER_STYLES.get(style, "1"))
            return "" if style in ("none", "bullet") else shown

        return re.sub(r"%(\d)", number, value(level, "lvlText") or ""), index + 1

    def _design_id(self, list_id: str) -> str | None:
        design_id = value(self._lists[list_id], "abstractNumId")
        if link := value(self._designs.get(design_id), "numStyleLink"):
            linked = self._lists.get(self._styles.get(link, "pPr/numPr/numId"))
            return value(linked, "abstractNumId")
        return design_id

    def _levels_of(self, list_id: str) -> dict[int, Element]:
        if list_id not in self._levels:
            sources = (self._designs.get(self._design_id(list_id)), self._lists[list_id])
            self._levels[list_id] = {
                int(level.get(W + "ilvl", 0)): level
                for source in sources
                if source is not None
                for level in source.iter(W + "lvl")
            }
        return self._levels[list_id]

    def _level_index(self, paragraph: Element, levels: dict[int, Element]) -> int:
        if own := value(paragraph, "pPr/numPr/ilvl"):
            return int(own)
        for style in self._styles.chain(value(paragraph, "pPr/pStyle")):
            for index, level in levels.items():
                if value(level, "pStyle") == style.get(W + "styleId"):
                    return index
        return int(self._styles.of(paragraph, "pPr/numPr/ilvl") or 0)

    def _count(self, list_id: str, index: int, levels: dict[int, Element]) -> dict[int, int]:
        counts = self._counts.setdefault(self._design_id(list_id), {})
        starts = {
            int(override.get(W + "ilvl", 0)): int(start)
            for override in self._lists[list_id].iterchildren(W + "lvlOverride")
            if (start := value(override, "startOverride"))
        }
        for outer in range(min(index, 9)):
            if outer not in counts:
                counts[outer] = starts.get(outer, _start(levels.get(outer)))
                self._begun.add((list_id, outer))
        if index not in counts or (index in starts and (list_id, index) not in self._begun):
            counts[index] = starts.get(index, _start(levels[index]))
        else:
            counts[index] += 1
        self._begun.add((list_id, index))
        for inner in [inner for inner in counts if inner > index]:
            if index < int(value(levels.get(inner), "lvlRestart") or inner):
                del counts[inner]
        return counts


def _start(level: Element) -> int:
    return int(value(level, "start") or 1)


def form_value(form: Element) -> str:
    """The state of a check box or the choice in a list, from a field's `w:ffData`."""
    if (box := form.find(W + "checkBox")) is not None:
        return check_box(is_on(value(box, "checked") or value(box, "default")))
    entries = [entry.get(W + "val", "") for entry in form.iter(W + "listEntry")]
    chosen = int(value(form, "ddList/result") or value(form, "ddList/default") or 0)
    return entries[chosen] if 0 <= chosen < len(entries) else ""


def drawn_by(code: str) -> str:
    """What a field shows that stores no result: a symbol or a fraction."""
    if found := _SYMBOL.match(code):
        return symbol(found[2], chr(int(found[1], 16 if "x" in found[1].lower() else 10)))
    if found := _FRACTION.match(code):
        return f" {found[1]} {found[2].strip()}/{found[3].strip()} {found[4]}"
    return ""


@dataclass(slots=True)
class _Field:
    code: str = ""
    texts: list[Element] = field(default_factory=list)


def mark_links(root: Element, targets: Mapping[str, str], marks: Marks) -> None:
    """Mark each link's words in place. `targets` gives the address of each relationship id."""
    for link in reversed(list(root.iter(W + "hyperlink", W + "fldSimple"))):
        if link.tag == W + "fldSimple":
            target = _field_target(link.get(W + "instr", ""))
        else:
            target = _at(targets.get(relationship_id(link), ""), link.get(W + "anchor"))
        for text in link.iter(W + "t"):
            marks.inside(text, target)
    # Other fields are flat runs between a beginning and an end, with their code in pieces.
    fields: list[_Field] = []
    for node in root.iter(W + "fldChar", W + "instrText", W + "t"):
        step = node.get(W + "fldCharType")
        if step == "begin":
            fields.append(_Field())
        elif not fields:
            continue
        elif node.tag == W + "instrText":
            fields[-1].code += node.text or ""
        elif node.tag == W + "t":
            fields[-1].texts.append(node)
        elif step == "end":
            ended = fields.pop()
            if target := _field_target(ended.code):
                for text in ended.texts:
                    marks.inside(text, target)
            elif fields:
                fields[-1].texts += ended.texts


def _field_target(code: str) -> str:
    arguments = (argument.strip('"') for argument in _ARGUMENT.findall(code))
    if next(arguments, "").upper() != "HYPERLINK":
        return ""
    address, switches = "", {}
    for argument in arguments:
        if argument in _SWITCHES_WITH_VALUES:
            switches[argument] = next(arguments, "")
        elif not argument.startswith("\\"):
            address = address or argument
    return _at(address, switches.get("\\l"))


def _at(address: str, bookmark: str | None) -> str:
    """The address with its #fragment, which Word stores separately as a bookmark."""
    return f"{address}#{bookmark}" if bookmark and "#" not in address else address
