"""Turns the bytes of a text file into text, whichever program saved it."""

import re
import unicodedata

from postilla.errors import UnreadableFileError

# The encodings to choose from. Given all that it knows, chardet takes
# "£40" for Polish and "già" for Russian.
_USUAL = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le",
          "utf-32-be", "cp1252")  # fmt: skip
_RARE = ("mac-roman", "cp932", "gb18030", "cp949")
_LINE_END = re.compile("\r\r\n|\r\n?|[\x85\u2028\u2029]")
_MAX_MARKS = 30  # on one letter; Unicode's own bound for text that can be normalised as a stream
_LONG_RUN = re.compile(rf"[^\w\s\x00-\x7f]{{{_MAX_MARKS + 1},}}")


def decode(data: bytes, declared: str | None = None) -> str:
    """The text in NFC with "\\n" line ends. `declared` is the encoding that the file claims."""
    import chardet
    from chardet.registry import lookup_encoding

    named = lookup_encoding(declared or "")
    encoding = chardet.detect(
        data,
        include_encodings=(*_USUAL, *([named] if named else _RARE)),
        prefer_superset=True,
        max_bytes=len(data) + 1,
    )["encoding"]
    text = data.decode(encoding or "ascii", "replace")
    # Almost any bytes are valid UTF-16, but a real text has a space, a digit or a line end.
    if encoding is None or (b"\0" in data and not re.search("[\n -~]", text)):
        raise UnreadableFileError(
            "The file is binary or damaged, not text in a known encoding. Save it again as UTF-8."
        )
    return composed(_LINE_END.sub("\n", text.rstrip("\0\x1a")))


def composed(text: str) -> str:
    """NFC. Its time grows with the square of a run of combining marks, so long runs are cut."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _LONG_RUN.sub(_without_excess_marks, text))


def _without_excess_marks(run: re.Match[str]) -> str:
    kept, marks = [], 0
    for char in run[0]:
        marks = marks + 1 if unicodedata.category(char).startswith("M") else 0
        if marks <= _MAX_MARKS:
            kept.append(char)
    return "".join(kept)
