"""Chooses a file's reader, and gives every reader's result and failure the same shape."""

from dataclasses import replace
from importlib import import_module

from postilla.errors import UnreadableFileError
from postilla.ingest.limits import Limits
from postilla.ingest.readers.cleaning import believable_title, clean, clean_blocks
from postilla.ingest.readers.links import with_written_links
from postilla.types import Reading

# Each suffix's module, which is imported on first use, and the format's name in messages.
_FORMATS = {
    "csv": ("csv", "CSV"),
    "docx": ("docx", "Word"),
    "eml": ("eml", "mail"),
    "htm": ("html", "HTML"),
    "html": ("html", "HTML"),
    "markdown": ("markdown", "Markdown"),
    "md": ("markdown", "Markdown"),
    "odt": ("odt", "OpenDocument"),
    "pdf": ("pdf.reader", "PDF"),
    "pptx": ("pptx", "PowerPoint"),
    "tsv": ("csv", "TSV"),
    "txt": ("text", "text"),
    "xhtml": ("html", "HTML"),
    "xlsm": ("xlsx", "Excel"),
    "xlsx": ("xlsx", "Excel"),
}
_SAVE_AS = {
    **dict.fromkeys(("doc", "docm", "dot", "dotx", "rtf", "pages"), "docx"),
    **dict.fromkeys(("xls", "xlsb", "ods", "numbers"), "xlsx"),
    **dict.fromkeys(("ppt", "pps", "ppsx", "odp"), "pptx"),
    "msg": "eml",
}


def is_supported(name: str) -> bool:
    return _suffix(name) in _FORMATS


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
    if data.startswith(b"{\\rtf"):
        raise UnreadableFileError(unsupported_reason(".rtf"))
    module, label = _FORMATS["pdf" if data.startswith(b"%PDF-") else _suffix(name)]
    try:
        reading: Reading = import_module(f"{__package__}.{module}").read(data, limits)
    except UnreadableFileError:
        raise
    except Exception as error:  # parsers raise anything at all on damaged input
        raise UnreadableFileError(_explain(error, label)) from error
    limits.check_characters(sum(len(block.text) for block in reading.blocks))
    blocks = tuple(map(with_written_links, clean_blocks(reading.blocks)))
    return replace(reading, blocks=blocks, title=believable_title(reading.title))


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
