"""Cuts a model's reply into sentences, each with its markers, while it is still arriving."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace

from postilla.answer.check.evidence import BARE_YES_OR_NO
from postilla.text.markers import printable
from postilla.text.sentences import sentence_spans

MARKS = {
    "worked_out": {"en": "[worked out]", "it": "[dedotto]"},
    "unsupported": {"en": "[not supported by the sources]", "it": "[non confermato dalle fonti]"},
    "uncited": {"en": "[no source cited]", "it": "[nessuna fonte citata]"},
}
# Models copy these marks from the conversation. They are removed, as only the check may add one.
_MARK = re.compile("|".join(f" ?{re.escape(m)}" for own in MARKS.values() for m in own.values()))
_LABEL = r"doc(?:ument[oi]?|s)?[\s_\-‐‑–]{0,3}"
# [doc-1], [Doc 1, doc-2], [doc-1, section X], (doc-1), 【doc-1】, and [doc-1](a link).
MARKER = re.compile(
    rf"\\?(?:[\[【]{{1,2}}\s*(?:(?:source|see|fonte):? )?{_LABEL}\d"
    r"[^\[\]【】\n]{0,160}[\]】]{1,2}"
    rf"(?:\((?:https?:|#)[^\s)]*\))?|\({_LABEL}\d[^()\n]{{0,160}}\))",
    re.IGNORECASE,
)
# [doc-1: "the source's words"], which may hold full stops and brackets, but no other marker.
_QUOTE_OPENS = rf"\[{_LABEL}\d{{1,6}}(?:[^\[\]\"“«\n]{{0,80}}:|,)?\s*[\"“«]"
_QUOTED = rf"{_QUOTE_OPENS}(?:(?!\[doc).){{1,700}}?[\"”»]\.?\s*\]"
_OPEN_QUOTE = re.compile(rf"{_QUOTE_OPENS}(?:(?!\[doc|[\"”»]\.?\s*\]).){{0,700}}\Z", re.I | re.S)
_ANY_MARKER = re.compile(f"{_QUOTED}|{MARKER.pattern}", re.IGNORECASE | re.DOTALL)
_RUN = re.compile(
    rf"[ \t]?(?:{_ANY_MARKER.pattern})(?:[ ,;]{{0,2}}(?:{_ANY_MARKER.pattern}))*", re.I | re.S
)
_QUOTE = re.compile(r"[\"“«](.*?)[\"”»]\.?(?=\s*(?:\]\Z|[;,]?\s*(?:doc|[\"“«])))", re.DOTALL)
_GAP = re.compile(r"\[?(?:\.\.\.|…)\]?")
_NUMBERS = re.compile(rf"{_LABEL}(\d{{1,6}}(?:\s*,\s*\d{{1,6}}(?=\s*[,:\])]))*)", re.IGNORECASE)
_EMPHASIS = re.compile(r"\*\*|`|(?<![\w*])\*(?=\w)|(?<=[\w.])\*(?![\w*])")
# What may yet become a marker, or a line such as "Sources:" that holds only markers.
_UNFINISHED = re.compile(r"[\[(【<][^\])】>\n]{0,170}\Z|\n[^\n]{0,10}\Z")
_BULLET = r"(?:[-*•]|\d{1,2}[.)])[ \t]+"
_LINE = re.compile(rf"^[ \t]*(?P<bullet>{_BULLET})?(?P<text>.*)", re.MULTILINE)
# Other headings are left out, but "## Not refunded" is the lead-in of the list under it.
_LIST_HEADING = re.compile(
    rf"^#{{1,6}} (?:{_BULLET})?(.{{1,100}}?):? ?(?=\n\n? *{_BULLET})", re.MULTILINE
)
_NO_CLAIM = re.compile(
    r"#{1,6} .*|</?\w+>\s*|\W*(?:(?:sources?|references?|font[ei])\W*)?", re.IGNORECASE
)
_SHORT_REPLY = 1500  # characters


@dataclass(frozen=True, slots=True)
class Reference:
    """The markers at one place in a text."""

    position: int  # in the text without markers
    numbers: tuple[int, ...]
    quotes: tuple[str, ...] = ()  # what the model says that those sources say


@dataclass(frozen=True, slots=True)
class Draft:
    """One sentence as the model wrote it, not yet checked."""

    text: str  # without markers
    references: tuple[Reference, ...]
    gap: str  # the white space before it
    bullet: str = ""


class Drafts:
    """Splits a streamed reply into sentences.

    One is complete only once the next has begun, since markers may follow its full stop.
    """

    def __init__(self) -> None:
        self.text = ""
        self.sentences: list[str] = []  # those given out
        self._seen = 0  # characters

    def add(self, piece: str) -> list[Draft]:
        self.text += piece
        # Each look reads the whole reply, so a very long one is looked at less often.
        if len(self.text) > _SHORT_REPLY and len(self.text) < self._seen * 1.05:
            return []
        self._seen = len(self.text)
        return self._new(_split(_UNFINISHED.sub("", _OPEN_QUOTE.sub("", self.text)))[:-1])

    def finish(self, truncated: bool) -> list[Draft]:
        drafts = _split(self.text)
        return self._new(drafts[:-1] if truncated else drafts)

    def _new(self, drafts: list[Draft]) -> list[Draft]:
        new = drafts[len(self.sentences) :]
        self.sentences += [draft.text for draft in new]
        return new


def read_markers(text: str) -> tuple[str, list[Reference]]:
    """The text without its markers, and where they stood. An escaped marker cites nothing."""
    clean, references, end = "", [], 0
    for run in _RUN.finditer(text):
        clean += text[end : run.start()]
        end = run.end()
        live = [marker[0] for marker in _ANY_MARKER.finditer(run[0]) if marker[0][0] != "\\"]
        lists = [found for marker in live for found in _NUMBERS.findall(_QUOTE.sub("", marker))]
        numbers = dict.fromkeys(int(number) for found in lists for number in found.split(","))
        quotes = (part for one in live for q in _QUOTE.findall(one) for part in _GAP.split(q))
        if numbers:
            references.append(
                Reference(len(clean), tuple(numbers), tuple(filter(str.strip, quotes)))
            )
        if text[end : end + 1].isalnum():
            clean += " "
    return clean + text[end:], references


def _split(reply: str) -> list[Draft]:
    reply = printable(unicodedata.normalize("NFC", reply).replace("\r", ""))
    reply = _LIST_HEADING.sub(r"\1:", _MARK.sub("", _EMPHASIS.sub("", reply)))
    text, references = read_markers(reply)
    places = list(_places(text))
    if len(places) > 1 and not places[1][2] and BARE_YES_OR_NO.fullmatch(text, *places[0][:2]):
        is_cited = any(reference.position < places[1][0] for reference in references)
        if not is_cited or " " not in text[slice(*places[0][:2])]:
            places[:2] = [(places[0][0], places[1][1], places[0][2])]
    starts = [start for start, _, _ in places]
    owners = [_owner(reference.position, text, starts) for reference in references]
    drafts: list[Draft] = []
    for index, (start, end, bullet) in enumerate(places):
        own = (r for r, owner in zip(references, owners, strict=True) if owner == index)
        moved = (replace(r, position=_place(r.position - start, end - start)) for r in own)
        breaks = text.count("\n", places[index - 1][1], start) if index else 0
        drafts.append(Draft(text[start:end], tuple(moved), "\n" * min(breaks, 2) or " ", bullet))
    return drafts


def _owner(position: int, text: str, starts: list[int]) -> int:
    """Which sentence a marker cites for: the one before, unless it opens the next one's line."""
    following = bisect_left(starts, position)
    if following < len(starts):
        before = text[text.rfind("\n", 0, starts[following]) + 1 : starts[following]]
        if starts[following] - len(before) <= position and not before.strip(" \t-*•"):
            return following
    return max(following - 1, 0)


def _places(text: str) -> Iterator[tuple[int, int, str]]:
    for line in _LINE.finditer(text):
        if _NO_CLAIM.fullmatch(line["text"]):
            continue
        offset, bullet = line.start("text"), "- " if line["bullet"] else ""
        for start, end in sentence_spans(line["text"]):
            yield offset + start, offset + end, bullet
            bullet = ""


def _place(position: int, length: int) -> int:
    """A marker outside its sentence goes to the end of it."""
    return position if 0 < position <= length else length
