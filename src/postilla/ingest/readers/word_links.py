"""Marks the linked words of a Word part: its hyperlink elements and its HYPERLINK fields."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from postilla.ingest.readers.links import Marks
from postilla.ingest.readers.package import Element, relationship_id
from postilla.ingest.readers.word_styles import W

_ARGUMENT = re.compile(r'"[^"]*"|\S+')
_SWITCHES_WITH_VALUES = ("\\l", "\\o", "\\t")  # bookmark, tip, frame


@dataclass(slots=True)
class _Field:
    code: str = ""
    texts: list[Element] = field(default_factory=list)


def mark_links(root: Element, targets: Mapping[str, str], marks: Marks) -> None:
    """`targets` are the part's relationships."""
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
    """Word keeps what follows an address's # apart."""
    return f"{address}#{bookmark}" if bookmark and "#" not in address else address
