"""Makes text plain: what a person sees, and nothing that only a program sees."""

import re
import unicodedata
from collections.abc import Iterable

from postilla.types import Block

_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|"  # a terminal's colour code
    "[\x00-\x08\x0e-\x1b\x7f\xad\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\ud800-\udfff\ue000-\uf8ff\ufeff\ufff9-\ufffc\ufffe\uffff\U000e0000-\U000e007f]"
)
_MISREAD_PUNCTUATION = re.compile("[\x80-\x9f]")  # Windows' dashes and quotes, taken for Latin-1
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_PLACEHOLDER_TITLE = re.compile(
    r"microsoft (word|excel|powerpoint) - .*|.*\.(docx?|xlsx?|pptx?|pdf|odt|rtf|txt|html?|indd|dvi"
    r"|tex|qxd|tiff?|jpe?g|png)"
    r"|[a-z]:\\.*|/.*|(about|file|https?):\S+|[\W\d_]*|\(?(untitled|senza (titolo|nome))\b.*"
    r"|\(?(anonymous|unknown|unspecified|none|no title|title|titolo|document[o]?|word document"
    r"|(powerpoint )?presentation|presentazione.*powerpoint|slide|diapositiva|book|sheet|layout"
    r"|scan|scanned (document|image)|new page|print)[\s\d_-]*\)?",
    re.IGNORECASE,
)


def clean(text: str) -> str:
    """One line of visible text."""
    return " ".join(_visible(text).split())


def clean_blocks(blocks: Iterable[Block]) -> tuple[Block, ...]:
    kept = []
    for block in blocks:
        text = clean_text(block)
        if text.strip("| "):
            # A block that has anchors is clean already, so they stay in place.
            kept.append(Block(block.kind, text, block.level, block.page, block.anchors))
    return tuple(kept)


def clean_text(block: Block) -> str:
    if block.kind != "code":
        return clean(block.text)
    lines = _visible(block.text).expandtabs(4).splitlines()
    return "\n".join(line.rstrip() for line in lines).strip()


def believable_title(title: str | None) -> str | None:
    """Drops the titles that programs fill in by themselves."""
    title = clean(title or "")
    return None if len(title) > 300 or _PLACEHOLDER_TITLE.fullmatch(title) else title


def superscript(text: str) -> str:
    """Sets raised digits apart, so that 500 with footnote 1 never reads as 5001."""
    return f" {text.translate(_RAISED)}" if text.strip().isdigit() else text


def _visible(text: str) -> str:
    text = _INVISIBLE.sub("", text)
    if text.isascii():
        return text
    text = _MISREAD_PUNCTUATION.sub(" ", text)
    text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return unicodedata.normalize("NFC", text.replace("\u2011", "-"))
