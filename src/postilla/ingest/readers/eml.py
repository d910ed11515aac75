"""Mail: the message, then each attachment under its file name."""

import mimetypes
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email import message_from_bytes, policy
from typing import Any

from postilla.errors import UnreadableFileError
from postilla.ingest.limits import Limits
from postilla.ingest.readers import registry
from postilla.ingest.readers.cleaning import clean
from postilla.ingest.readers.front_matter import ACCESS_KEYS
from postilla.ingest.readers.html import read_page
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
    message = _parse(data)
    mail = _Mail(limits)
    blocks = mail.message(message, 0)
    metadata: dict[str, str | list[str]] = {}
    with suppress(AttributeError, TypeError, ValueError):  # no date, or not a valid one
        metadata["date"] = message["date"].datetime.date().isoformat()
    return Reading(tuple(blocks), _subject(message), metadata, tuple(mail.warnings))


def _parse(data: bytes) -> Any:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = decode(data).encode()
    message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    if not message.keys():
        raise ValueError("it has no mail headers")
    return message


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
    warnings: list[str] = field(default_factory=list)

    def message(self, message: Any, depth: int) -> list[Block]:
        return _under(_subject(message), self._part(message, depth + 1))

    def _part(self, part: Any, depth: int) -> list[Block]:
        self.limits.check_nesting(depth)
        kind = part.get_content_type()
        if kind in _ENCRYPTED:
            raise UnreadableFileError(
                "The mail is encrypted or sealed with a key or password. Save a plain copy."
            )
        if kind == "message/rfc822":
            return self.message(part.get_payload(0), depth)
        if kind == "multipart/alternative" and part.is_multipart():
            versions = sorted(
                part.get_payload(), key=lambda p: p.get_content_type() == "text/plain"
            )
            return next(filter(None, (self._part(version, depth + 1) for version in versions)), [])
        if part.is_multipart():
            return [block for inner in part.get_payload() for block in self._part(inner, depth + 1)]
        if part.get_content_maintype() == "multipart":
            raise ValueError("its parts cannot be told apart")
        data = part.get_payload(decode=True) or b""
        if kind in ("text/plain", "text/html") and not part.get_filename():
            return self._body(part, decode(data, part.get_content_charset()))
        if part.get_content_maintype() == "image" or "signature" in kind:
            return []
        return self._attachment(part, data, depth)

    def _body(self, part: Any, text: str) -> list[Block]:
        if part.get_content_subtype() == "html":
            return list(read_page(text, self.limits).blocks)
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
            reading = registry.read(typed, data, self.limits)
            if any(reading.metadata.get(key) for key in ACCESS_KEYS):
                raise UnreadableFileError("It limits who may read it. Ingest it as a file.")
        except UnreadableFileError as error:
            self.warnings.append(f"The attachment {name or typed} was not read. {error}")
            return []
        self.warnings += [f"In the attachment {name}: {warning}" for warning in reading.warnings]
        return _under(name, list(reading.blocks))
