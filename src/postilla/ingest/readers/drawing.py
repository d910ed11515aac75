"""What office formats all draw alike: text in shapes, SmartArt, charts, equations and pictures."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from postilla.ingest.limits import Limits
from postilla.ingest.readers.cell_formats import displayed
from postilla.ingest.readers.cleaning import TICKS, clean, superscript, symbol
from postilla.ingest.readers.links import Marks
from postilla.ingest.readers.package import Element, local_name, relationship_id
from postilla.ingest.readers.prose import format_number
from postilla.ingest.readers.tables import table_blocks
from postilla.types import Block, Reading

if TYPE_CHECKING:
    from postilla.ingest.readers.pictures import Pictures

A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_NUMBER_STYLES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_UNITS_IN_A_POINT = 12_700
_MAX_POINTS = 100_000  # of one series

_ATOM = re.compile(r"[\w.,%]*|\([^()]*\)")
# The parts of each structure in an equation, in the order of both markups, and how they join.
_STRUCTURES = {
    **dict.fromkeys(("f", "mfrac"), " {0}/{1} "),
    **dict.fromkeys(("sSup", "msup", "mover"), "{0}^{1} "),
    **dict.fromkeys(("sSub", "msub", "munder"), "{0}_{1} "),
    **dict.fromkeys(("sSubSup", "msubsup", "munderover"), "{0}_{1}^{2} "),
    "sPre": " _{0}^{1} {2}",
    "limLow": "{0}_{1} ",
    "limUpp": "{0}^{1} ",
    "mroot": " root({1}) {0} ",
}
_UNSEEN_IN_EQUATIONS = {"del", "moveFrom", "annotation", "annotation-xml", "mphantom"}


class LazyPictures:
    """`Pictures`, imported only for a document that has one."""

    def __init__(self, limits: Limits | None = None) -> None:
        self._limits = limits
        self._pictures: Pictures | None = None

    def blocks(self, data: bytes, size: tuple[float, float] | None = None) -> list[Block]:
        from postilla.ingest.readers.pictures import Pictures

        self._pictures = self._pictures or Pictures(self._limits)
        return self._pictures.blocks(data, size)

    def finish(self, reading: Reading) -> Reading:
        return self._pictures.finish(reading) if self._pictures else reading


def without_alternatives(root: Element) -> Element:
    """Keeps, in place, one version of what a file holds twice, for newer and older programs."""
    for both in reversed(list(root.iter("{*}AlternateContent"))):
        # Ink and 3D models have no words, while the older version of each is a picture.
        wordy = ("{*}t", "{*}graphicFrame", "{*}graphicData", "{*}sym", "{*}control")
        versions = [v for v in both if next(v.iter(*wordy), None) is not None] or both[-1:]
        for child in list(versions[0]) if versions else ():
            both.addprevious(child)
        both.getparent().remove(both)
    return root


def paragraphs(element: Element, bulleted: bool = False) -> list[Block]:
    """A shape's paragraphs as blocks, with their numbers and the line breaks that were typed."""
    blocks = []
    counts: dict[int, int] = {}
    for paragraph in element.iter(A + "p"):
        format_ = paragraph.find(A + "pPr")
        marks = {} if format_ is None else {local_name(mark): mark for mark in format_}
        depth = 1 + (0 if format_ is None else int(format_.get("lvl", 0)))
        default = paragraph.getparent().find(f"{A}lstStyle/{A}lvl{depth}pPr/{A}defRPr")
        text = "".join(_run(run, default) for run in paragraph).strip()
        if not clean(text):
            continue
        count = counts.get(depth)
        counts = {outer: n for outer, n in counts.items() if outer < depth}
        if (scheme := marks.get("buAutoNum")) is not None:
            counts[depth] = int(scheme.get("startAt", 1)) if count is None else count + 1
            text = f"{_number(counts[depth], scheme.get('type', ''))} {text}"
        elif (bullet := marks.get("buChar")) is not None:
            font = marks["buFont"].get("typeface") if "buFont" in marks else None
            text = f"{tick(symbol(font, bullet.get('char', '')))} {text}".strip()
        listed = "buNone" not in marks and (bulleted or scheme is not None or "buChar" in marks)
        blocks.append(Block("item", text, depth) if listed else Block("paragraph", text))
    return blocks


def tick(bullet: str) -> str:
    """A bullet that says yes or no; "" for one that only marks an item."""
    bullet = clean(bullet).replace("✔", "✓").replace("✘", "✗")
    return bullet if len(bullet) == 1 and bullet in TICKS else ""


def _run(run: Element, default: Element) -> str:
    if run.tag == A + "br":
        return "\n"
    if local_name(run) == "m":
        return equation(run)
    text = str(run.findtext(A + "t") or "")
    formats = [found for found in (run.find(A + "rPr"), default) if found is not None]

    def setting(name: str) -> str:
        return next((str(found.get(name)) for found in formats if found.get(name)), "")

    if setting("strike") not in ("", "noStrike"):
        return ""
    for kind in ("sym", "latin") if "\uf000" <= text.strip()[:1] <= "\uf0ff" else ("latin",):
        if (font := run.find(f"{A}rPr/{A}{kind}")) is not None:
            # The symbol font draws only the private-use characters of its run.
            face = font.get("typeface")
            text = "".join(c if kind == "sym" and c < "\uf000" else symbol(face, c) for c in text)
    return text if (setting("baseline") or "0").startswith(("0", "-")) else superscript(text)


def _number(count: int, scheme: str) -> str:
    number = format_number(count, _NUMBER_STYLES.get(scheme[:7], "1"))
    if scheme.endswith("ParenBoth"):
        return f"({number})"
    return number + (")" if scheme.endswith("ParenR") else "." * scheme.endswith("Period"))


def chart(root: Element) -> list[Block]:
    """Its titles, and the values that it plots as a table."""
    columns: list[tuple[str, dict[int, str], dict[int, str]]] = []  # name, labels, values
    for one in root.iter("{*}ser"):
        if not local_name(one.getparent()).startswith("filtered"):  # switched off by its author
            labels, values = (
                _points(next(one.iterchildren(*names), None))
                for names in (("{*}cat", "{*}xVal"), ("{*}val", "{*}yVal"))
            )
            columns.append((one.findtext("{*}tx//{*}v") or "", labels, values))
    data = {one.get("id"): one for one in root.iter("{*}data")}
    for one in root.iter("{*}series"):  # waterfalls, funnels and the other newer kinds
        link = one.find("{*}dataId")
        if link is not None and (own := data.get(link.get("val"))) is not None:
            labels, values = _points(own.find("{*}strDim")), _points(own.find("{*}numDim"))
            columns.append((one.findtext("{*}tx//{*}v") or "", labels, values))
    tables: dict[tuple[tuple[int, str], ...], list[tuple[str, dict[int, str]]]] = {}
    for name, labels, values in columns:
        labels = labels or columns[0][1] or {index: str(index + 1) for index in values}
        tables.setdefault(tuple(labels.items()), []).append((name, values))
    blocks = [replace(block, kind="paragraph", level=0) for block in paragraphs(root)]
    for shared, series in tables.items():
        rows = [[label, *(values.get(i, "") for _, values in series)] for i, label in shared]
        blocks += table_blocks([["", *(name for name, _ in series)], *rows], header_rows=1)
    return blocks


def _points(element: Element) -> dict[int, str]:
    """A series' values or labels, by index. A nested label is prefixed with its outer ones."""
    points: dict[int, str] = {}
    if element is None:
        return points
    for depth, level in enumerate(element.findall(".//{*}lvl") or [element]):
        code = level.findtext(".//{*}formatCode") or level.get("formatCode")
        own = {
            int(point.get("idx", 0)): _shown(point.findtext("{*}v") or point.text or "", code)
            for point in level.findall(".//{*}pt")[:_MAX_POINTS]
        }
        outer = ""
        for index in points if depth else ():
            outer = own.get(index, outer)
            points[index] = f"{outer} {points[index]}"
        points = points or dict(sorted(own.items()))
    return points


def _shown(text: str, code: str | None) -> str:
    try:
        return displayed(float(text), code) if code else text
    except (ValueError, ArithmeticError):
        return text


def shown_size(extent: Element) -> tuple[float, float] | None:
    """A picture's width and height in points."""
    if extent is None or not (extent.get("cx") and extent.get("cy")):
        return None
    return int(extent.get("cx")) / _UNITS_IN_A_POINT, int(extent.get("cy")) / _UNITS_IN_A_POINT


def is_hidden(properties: Element) -> bool:
    return properties is not None and properties.get("hidden") in ("1", "true")


def mark_links(root: Element, targets: Mapping[str, str], marks: Marks) -> None:
    """`targets` are the part's relationships. A shape that is a link lends it to its words."""
    for tag, path in (("{*}r", "{*}rPr/{*}hlinkClick"), ("{*}sp", "*/{*}cNvPr/{*}hlinkClick")):
        for owner in root.iter(tag):
            if (link := owner.find(path)) is not None:
                for text in owner.iter("{*}t"):
                    marks.inside(text, targets.get(relationship_id(link)))


def equation(element: Element) -> str:
    """An equation on one line, from Office's markup or from MathML.

    It is set apart by spaces, so that 1 beside the fraction 1/2 never reads as 11/2.
    """
    text = re.sub(r" +([),;])|(\() +", r"\1\2", " ".join(_linear(element).split()))
    return f" {text} "


def _linear(element: Element) -> str:
    name = local_name(element)
    if name in _UNSEEN_IN_EQUATIONS or _is_struck(element):
        return ""
    parts = [_linear(child) for child in element if not local_name(child).endswith("Pr")]
    if name in _STRUCTURES:
        return _STRUCTURES[name].format(*map(_grouped, parts), "", "", "")
    if name in ("d", "mfenced"):
        inside = _math_setting(element, "sepChr", "|" if name == "d" else ",").join(parts)
        return (
            _math_setting(element, "begChr", "(") + inside + _math_setting(element, "endChr", ")")
        )
    if name == "nary":
        lower, upper, body = [*parts, "", "", ""][:3]
        limits = "".join(sign + _grouped(p) for sign, p in (("_", lower), ("^", upper)) if p)
        return f" {_math_setting(element, 'chr', '∫')}{limits} {body}"
    if name == "rad" and len(parts) > 1 and parts[0].strip():
        return f" root({parts[0]}) {_grouped(parts[1])} "
    if name in ("rad", "msqrt"):
        return f"√{_grouped(''.join(parts))} "
    if name in ("eqArr", "m", "mtable"):
        return "; ".join(parts)
    if name in ("func", "mr", "mtr", "oMathPara"):
        return " ".join(parts)
    own = element.text or ""
    return (own if name == "t" else own.strip()) + "".join(parts)


def _grouped(text: str) -> str:
    text = text.strip()
    return text if _ATOM.fullmatch(text) else f"({text})"


def _math_setting(element: Element, name: str, default: str) -> str:
    found = element.find(f"{{*}}{local_name(element)}Pr/{{*}}{name}")
    return default if found is None else str(next(iter(found.values()), default))


def _is_struck(run: Element) -> bool:
    return any(
        local_name(setting) in ("strike", "dstrike", "vanish")
        and not {"0", "false"} & set(setting.values())
        for setting in run.iterfind("{*}rPr/*")
    )
