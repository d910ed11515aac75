"""Decides which addresses may be offered as links, and finds those that a text writes out."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from postilla.types import Anchor

_MAX_CHARACTERS = 4000
# No user name before the host: it disguises where a link leads, or gives away a password.
_ALLOWED = re.compile(
    r"https?://(?:\w[\w.-]*|\[[0-9a-f:.]+\])(?::\d{1,5})?(?:[/?#].*)?"
    r"|mailto:[^\s?]+(?:@|%40)[^\s?]+(?:\?.*)?",
    re.IGNORECASE,
)
_WRAPPING = re.compile(r"[\t\r\n]")  # browsers ignore these inside an address
_DELIMITER = re.compile(r"""[ "<>\\`]""")  # these would end it early in HTML or Markdown
_WRITTEN = re.compile(r"""(?i)\b(?:https?://|mailto:)(?:(?!\]\()[^\s<>"“”«»`|¦—])+""")
_PUNCTUATION = ".,;:!?…'’*"
_OPENERS = {")": "(", "]": "[", "}": "{"}


def safe_url(target: str | None) -> str | None:
    """None unless it is a whole http, https or mailto address that is safe to print."""
    url = _WRAPPING.sub("", target or "").strip()
    if len(url) > _MAX_CHARACTERS or not url.isprintable() or not _ALLOWED.fullmatch(url):
        return None
    scheme, _, rest = url.partition(":")
    return f"{scheme.lower()}:{_DELIMITER.sub(lambda found: quote(found[0]), rest)}"


def written_urls(text: str) -> Iterator[Anchor]:
    for found in _WRITTEN.finditer(text):
        if len(found[0]) <= _MAX_CHARACTERS:
            written = _without_punctuation(found[0])
            if url := safe_url(written):
                yield Anchor(found.start(), found.start() + len(written), url)


def _without_punctuation(written: str) -> str:
    """Strips final punctuation, and closing brackets that the address did not open."""
    while True:
        written = written.rstrip(_PUNCTUATION)
        last = written[-1]
        if last not in _OPENERS or written.count(last) <= written.count(_OPENERS[last]):
            return written
        written = written[:-1]
