"""Chooses a file's reader, and gives every reader's result and failure the same shape."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

from postilla.errors import UnreadableFileError
from postilla.ingest.limits import LIMITED_PART, Limits, UnclearAudienceError
from postilla.ingest.readers.cleaning import believable_title, clean, clean_blocks
from postilla.ingest.readers.links import with_written_links
from postilla.types import Block, Reading


class _Format(NamedTuple):
    suffixes: str
    reader: str  # "module.function", imported on first use
    label: str  # in messages
    # Raise it when a change, here or in shared code, alters what the format's files read as.
    # The next ingest then reads them again.
    version: int
    uses: str = ""  # the formats whose readers it calls, or that go under its name; "*" for any


_FORMATS = {
    "text": _Format("txt", "text.read", "text", 1),
    "markdown": _Format("md markdown", "markdown.read", "Markdown", 1, "html"),
    "csv": _Format("csv tsv", "csv.read", "CSV", 1),
    "html": _Format("html htm xhtml", "html.read", "HTML", 1),
    "mhtml": _Format("mhtml mht", "eml.read_saved_page", "MHTML", 1, "html picture"),
    "pdf": _Format("pdf", "archive.read_pdf", "PDF", 2, "picture"),
    "picture": _Format("png jpg jpeg tif tiff bmp gif webp", "pictures.read", "picture", 1),
    "docx": _Format("docx docm dotx", "docx.read", "Word", 1, "picture"),
    "doc": _Format("doc dot", "doc.read", "Word", 1, "docx rtf html mhtml picture"),
    "rtf": _Format("rtf", "rtf.read", "RTF", 1, "docx picture"),
    "odt": _Format("odt", "odt.read", "OpenDocument", 1, "picture"),
    "pptx": _Format("pptx pptm", "pptx.read", "PowerPoint", 1, "picture"),
    "xlsx": _Format("xlsx xlsm", "xlsx.read", "Excel", 1, "picture"),
    "xls": _Format("xls", "xls.read", "Excel", 1, "xlsx html mhtml csv"),
    "ods": _Format("ods", "ods.read", "OpenDocument", 1, "odt picture"),
    "eml": _Format("eml", "eml.read", "mail", 1, "*"),
    "msg": _Format("msg", "msg.read", "Outlook", 1, "*"),
    "zip": _Format("zip", "archive.read", "zip", 1, "*"),
}
_BY_SUFFIX = {suffix: kind for kind, one in _FORMATS.items() for suffix in one.suffixes.split()}
_SAVE_AS = {
    **dict.fromkeys(("pages", "wpd", "wps"), "docx"),
    **dict.fromkeys(("xlsb", "numbers"), "xlsx"),
    **dict.fromkeys(("ppt", "pps", "ppsx", "odp", "key"), "pptx"),
    **dict.fromkeys(("7z", "rar", "tar", "gz", "tgz"), "zip"),
    "heic": "jpg",
}
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_NEWER = {"doc": "docx", "rtf": "docx", "xls": "xlsx"}
_MIME = re.compile(rb"(?im)^content-type:\s*(multipart/related|text/html)")
_MARKUP = re.compile(rb"(?i)<(html|table|body|!doctype html|div|p)[\s>]")


def is_supported(name: str) -> bool:
    return _suffix(name) in _BY_SUFFIX


def version(name: str) -> int:
    """The version of the reader for this name. When it rises, the next ingest reads it again."""
    return _version(_BY_SUFFIX[_suffix(name)]) if is_supported(name) else 0


def format_name(name: str) -> str:
    return _FORMATS[_BY_SUFFIX[_suffix(name)]].label


@cache
def _version(kind: str) -> int:
    uses = _FORMATS[kind].uses
    kinds = set(_FORMATS) if uses == "*" else {kind, *uses.split()}
    # Installing OCR improves every reader of pictures.
    has_ocr = "picture" in kinds and find_spec("rapidocr") is not None
    return 2 * sum(_FORMATS[one].version for one in kinds) + has_ocr


def unsupported_reason(name: str) -> str:
    suffix = _suffix(name)
    if suffix in _SAVE_AS:
        return f"The .{suffix} format is not read. Save it as .{_SAVE_AS[suffix]}."
    cause = f"The .{suffix} format is not read" if suffix else "Its name shows no format"
    return f"{cause}. If it is a document, save it as PDF, DOCX or text."


def read(name: str, data: bytes, limits: Limits) -> Reading:
    """The file's blocks; none if it has no text. Every failure is an UnreadableFileError."""
    if not is_supported(name):
        raise UnreadableFileError(unsupported_reason(name))
    limits.check_size(len(data))
    if not data:
        return Reading(())
    format_ = _FORMATS[_kind(_BY_SUFFIX[_suffix(name)], data)]
    module, _, function = format_.reader.partition(".")
    try:
        reading: Reading = getattr(import_module(f"{__package__}.{module}"), function)(data, limits)
    except UnreadableFileError:
        raise
    except Exception as error:  # parsers raise anything at all on damaged input
        raise UnreadableFileError(_explain(error, format_.label)) from error
    limits.check_characters(sum(len(block.text) for block in reading.blocks))
    blocks = tuple(map(with_written_links, _with_one_tick(clean_blocks(reading.blocks))))
    return replace(reading, blocks=blocks, title=believable_title(reading.title))


def read_enclosed(name: str, data: bytes, limits: Limits) -> Reading:
    """Reads an attachment or an archive's member.

    It is shown to whoever may see the file around it, so one that states its own audience is
    refused.
    """
    from postilla.ingest.metadata import describe

    try:
        reading = read(name, data, limits.inside())
    except UnclearAudienceError as error:
        raise UnreadableFileError(f"{error} {LIMITED_PART}") from error
    try:
        stated = describe(Reading((), metadata=reading.metadata), name, {}, None)
    except UnreadableFileError as error:  # such as a misspelt key for its groups
        raise UnreadableFileError(f"{error} {LIMITED_PART}") from error
    if stated.groups is not None or stated.tenant:
        raise UnreadableFileError(LIMITED_PART)
    return reading


def _kind(named: str, data: bytes) -> str:
    """The file's real format, by its first bytes.

    Programs export web pages as .doc or .xls, and people change a suffix to "convert" a file.
    """
    head = data[:4096].replace(b"\0", b"")
    if data.startswith(b"%PDF-"):
        return "pdf"
    if data.startswith(b"{\\rtf"):
        return "rtf"
    if named not in (*_NEWER, *_NEWER.values()):
        return named
    old, new = ("xls", "xlsx") if named.startswith("xls") else ("doc", "docx")
    if data.startswith(_COMPOUND_FILE):  # which also holds a new file that is encrypted
        return new if "EncryptedPackage".encode("utf-16-le") in data else old
    if data.startswith(b"PK") or named == new:
        return new
    if _MIME.search(head):
        return "mhtml"
    if (
        re.search(rb"progid=|office:spreadsheet|office/word/2003", head[:1000])
        and b"<html" not in head
    ):
        raise UnreadableFileError(f"It is Office 2003's XML, which is not read. Save it as .{new}.")
    if _MARKUP.search(head):
        return "html"
    # Excel's earliest format begins with the byte of a tab.
    has_tabs = b"\t" in head.partition(b"\n")[0] and not data.startswith(b"\t")
    return "csv" if named == "xls" and has_tabs else named


def _with_one_tick(blocks: tuple[Block, ...]) -> Iterable[Block]:
    """Beside empty boxes, ☑ is written ☒; but not where a document uses ☒ to say no."""
    marks = {mark for block in blocks for mark in "☐☑☒" if mark in block.text}
    if marks != {"☐", "☑"}:
        return blocks
    return (replace(block, text=block.text.replace("☑", "☒")) for block in blocks)


def _explain(error: Exception, label: str) -> str:
    if isinstance(error, ImportError):
        return f"Reading {label} files needs the package {error.name}. Install Postilla again."
    if isinstance(error, MemoryError):
        return f"The {label} file needs more memory than is free. Split it into smaller files."
    if isinstance(error, RecursionError):
        return f"The {label} file is nested too deeply. Save a simpler copy."
    detail = clean(str(error))[:80] or type(error).__name__
    return f"It is damaged, or not a real {label} file ({detail}). Open it and save a new copy."


def _suffix(name: str) -> str:
    _, dot, suffix = name.rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""
