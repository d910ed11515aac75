"""Mail: the message, then each attachment under its file name. MHTML is a web page as a mail."""

import mimetypes
import re
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email import message_from_bytes, policy
from typing import Any

from postilla.errors import UnreadableFileError
from postilla.ingest.limits import Limits
from postilla.ingest.readers import registry
from postilla.ingest.readers.cleaning import clean
from postilla.ingest.readers.html import declared_encoding, read_page
from postilla.ingest.readers.html_blocks import Page
from postilla.ingest.readers.links import Marks
from postilla.ingest.readers.text import text_blocks
from postilla.text.decoding import decode
from postilla.types import Block, Reading

_QUOTE_MARKS = re.compile(r"(?m)^(> ?)+")
_LINK_TARGET = re.compile(r"<(https?|mailto):[^<>\s]+>|\[cid:[^\]]+\]")
# Mail programs write a link as its words, then its target. Where the words begin is not shown.
_LAST_LINKED_WORD = re.compile(r"(?<![^\s>])([^\s<>]+)(?= ?\n?<((?:https?|mailto):[^<>\s]+)>)")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


def read(data: bytes, limits: Limits) -> Reading:
    return read_message(_parse(data), limits)


def read_saved_page(data: bytes, limits: Limits) -> Reading:
    """MHTML. Its date is the day on which it was saved, and so is not kept."""
    message = _parse(data)
    page = _page(message, limits)
    texts = [_text(part) for part in message.walk() if part.get_content_type() == "text/html"]
    if not texts:
        raise ValueError("it has no page inside")
    # Later pages are advertisements in a browser's file, so they are read only under a frameset, as
    # Excel writes for its sheets.
    readings = [read_page(text, page) for text in texts[: None if "<frameset" in texts[0] else 1]]
    blocks = tuple(block for reading in readings for block in reading.blocks)
    return page.pictures.finish(Reading(blocks, readings[0].title or _subject(message)))


def read_message(message: Any, limits: Limits) -> Reading:
    mail = _Mail(limits, _page(message, limits))
    blocks = mail.message(message, 0)
    metadata: dict[str, str | list[str]] = {}
    with suppress(AttributeError, TypeError, ValueError):  # no date, or not a valid one
        metadata["date"] = message["date"].datetime.date().isoformat()
    reading = Reading(tuple(blocks), _subject(message), metadata, tuple(mail.warnings))
    return mail.page.pictures.finish(reading)


def encrypted() -> UnreadableFileError:
    return UnreadableFileError(
        "The mail is encrypted or sealed with a key or password. Save a plain copy."
    )


def _parse(data: bytes) -> Any:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = decode(data).encode()
    message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    if not message.keys():
        raise ValueError("it has no mail headers")
    return message


def _content(part: Any) -> bytes:
    """The part's decoded bytes.

    The encoding's name is trimmed first: Python's parser does not recognise it with even a space
    beside it.
    """
    encoding = re.match(r"\W*([\w-]*)", str(part.get("content-transfer-encoding", "")))
    if encoding and encoding[1]:
        part.replace_header("content-transfer-encoding", encoding[1])
    return bytes(part.get_payload(decode=True) or b"")


def _text(part: Any) -> str:
    data = _content(part)
    return decode(data, part.get_content_charset() or declared_encoding(data))


def _is_picture(part: Any) -> bool:
    guess = mimetypes.guess_type(part.get_filename() or "")[0] or ""
    return part.get_content_maintype() == "image" or guess.startswith("image/")


def _page(message: Any, limits: Limits) -> Page:
    """A Page that holds the pictures and style sheets which came in the message."""
    files: dict[str, bytes] = {}
    for part in filter(_is_picture, message.walk()):
        location = str(part.get("content-location", "")).strip()
        content_id = "cid:" + str(part.get("content-id", "")).strip("<> ")
        files |= dict.fromkeys((location, location.rpartition("/")[2], content_id), _content(part))
    sheets = (_text(part) for part in message.walk() if part.get_content_type() == "text/css")
    files.pop("", None)
    return Page(limits, files=files, style_sheets=tuple(sheets))


def _subject(message: Any) -> str:
    return clean(str(message["subject"] or ""))


def _under(heading: str, blocks: list[Block]) -> list[Block]:
    # A mail has no pages, and an attachment's would be taken for the mail's.
    inner = [replace(b, level=b.level + (b.kind == "heading"), page=None) for b in blocks]
    return [Block("heading", heading, 1), *inner] if inner else []


def _plain_body(part: Any, text: str) -> list[Block]:
    text = _LINK_TARGET.sub("", text)
    if str(part.get_param("format")).lower() == "flowed":
        space = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?<!^--) \n(?=.)", space, text, flags=re.MULTILINE)
    return text_blocks(text)


@dataclass(slots=True)
class _Mail:
    limits: Limits
    page: Page
    shown: set[str] = field(default_factory=set)  # the pictures that a body has placed
    warnings: list[str] = field(default_factory=list)

    def message(self, message: Any, depth: int) -> list[Block]:
        return _under(_subject(message), self._part(message, depth + 1))

    def _part(self, part: Any, depth: int) -> list[Block]:
        self.limits.check_nesting(depth)
        kind = part.get_content_type()
        if kind in _ENCRYPTED:
            raise encrypted()
        if kind == "message/rfc822":
            inner = part.get_payload(0)
            if not inner.keys() and "base64" in str(part["content-transfer-encoding"]).lower():
                # The standard forbids base64 for an attached mail, so the parser left it encoded.
                inner = _parse(b64decode(inner.get_payload()))
            return self.message(inner, depth)
        if kind == "multipart/alternative" and part.is_multipart():
            versions = sorted(
                part.get_payload(), key=lambda p: p.get_content_type() == "text/plain"
            )
            return next(filter(None, (self._part(version, depth + 1) for version in versions)), [])
        if part.is_multipart():
            return [block for inner in part.get_payload() for block in self._part(inner, depth + 1)]
        if part.get_content_maintype() == "multipart":
            raise ValueError("its parts cannot be told apart")
        if kind in ("text/plain", "text/html") and not part.get_filename():
            return self._body(part, _text(part))
        if _is_picture(part):
            placed = str(part.get("content-id", "")).strip("<> ") in self.shown
            return [] if placed else self.page.pictures.blocks(_content(part))
        if "signature" in kind or kind == "text/css":
            return []
        return self._attachment(part, _content(part), depth)

    def _body(self, part: Any, text: str) -> list[Block]:
        if part.get_content_subtype() == "html":
            self.shown.update(re.findall(r"""cid:([^"'\s>]+)""", text))
            return list(read_page(text, self.page).blocks)
        text, marks = _QUOTE_MARKS.sub("", text), Marks()
        marked = _LAST_LINKED_WORD.sub(lambda link: marks.around(link[1], link[2]), text)
        return marks.placed(_plain_body(part, text), lambda: _plain_body(part, marked))

    def _attachment(self, part: Any, data: bytes, depth: int) -> list[Block]:
        name = clean(part.get_filename() or "")
        typed = name if "." in name else mimetypes.guess_extension(part.get_content_type()) or ""
        if typed.lower().endswith(".eml"):
            with suppress(ValueError):  # a damaged one is reported below
                return self.message(_parse(data), depth)
        try:
            if part.get_content_maintype() == "text" and part.get_content_charset():
                data = decode(data, part.get_content_charset()).encode()
            reading = registry.read_enclosed(typed, data, self.limits)
        except UnreadableFileError as error:
            self.warnings.append(f"The attachment {name or typed} was not read. {error}")
            return []
        self.warnings += [f"In the attachment {name}: {warning}" for warning in reading.warnings]
        blocks = list(reading.blocks)
        for member, inner in reading.members.items():
            blocks += _under(member, list(inner.blocks))
        return _under(name, blocks) if name else blocks
