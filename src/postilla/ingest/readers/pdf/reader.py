"""PDF: pypdf first; PDFium where pypdf fails, glues words, or the layout needs positions."""

import io
import logging
import re
from contextlib import closing, suppress
from typing import Any

import pypdfium2
from pypdf import PdfReader

from postilla.errors import UnreadableFileError
from postilla.ingest.limits import Limits
from postilla.ingest.readers.pdf import ocr
from postilla.ingest.readers.pdf.attachments import is_portfolio, is_protected
from postilla.ingest.readers.pdf.blocks import Outline, blocks_of, outline_key
from postilla.ingest.readers.pdf.links import with_links
from postilla.ingest.readers.pdf.margins import without_line_numbers, without_margins
from postilla.ingest.readers.pdf.page import Page
from postilla.ingest.readers.pdf.plain import plain_pages
from postilla.ingest.readers.pdf.positioned import positioned_pages
from postilla.types import Reading

_NEEDS_ANOTHER_VIEWER = re.compile(r"Adobe|Acrobat|PDF[ -](?i:viewer|reader)")
_COVER_CHARACTERS = 1500
_STAMP_CHARACTERS = 60  # a scanner's date or a page number, but not a slide's text


def read(data: bytes, limits: Limits) -> Reading:
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its repairs are not the user's concern
    pages = _plain(data, limits)
    title: str | None = None
    outline: Outline = {}
    wraps, form = False, None
    try:
        with closing(pypdfium2.PdfDocument(data)) as pdf:
            limits.check_pages(len(pdf))
            if (wraps := bool(pdf.count_attachments())) and is_protected(data):
                raise _protected()
            title, outline, form = _title(pdf), _outline(pdf), pdf.get_formtype()
            if len(pages) != len(pdf):
                pages = []  # so that pypdf's incomplete pages are not used if PDFium fails
                pages = positioned_pages(pdf, limits)
    except pypdfium2.PdfiumError as error:
        if not pages:
            raise _unopened(error.err_code) from None
    if _is_cover_sheet(pages):
        if form == pypdfium2.raw.FORMTYPE_XFA_FULL:
            raise UnreadableFileError(
                "The PDF is a dynamic (XFA) form, whose content only Adobe Reader shows. "
                "Open it there, and print it to a new PDF."
            )
        if wraps and is_portfolio(data):
            return Reading(())
    warnings = _check_whole(data, pages) + _check_pictures(pages) + _check_lines(pages)
    blocks = blocks_of(without_margins(without_line_numbers(pages)), outline)
    blocks = with_links(blocks, data, lambda page: blocks_of(without_line_numbers([page]), outline))
    return Reading(tuple(blocks), title, warnings=warnings)


def _plain(data: bytes, limits: Limits) -> list[Page]:
    """The pages as pypdf reads them; none if it fails, or if the layout needs PDFium."""
    with suppress(Exception):
        pdf = PdfReader(io.BytesIO(data))
        if len(pdf.pages) <= limits.max_pages:
            return plain_pages(pdf)
    return []


def _is_cover_sheet(pages: list[Page]) -> bool:
    """Whether the only page just says which viewer shows the real content."""
    text = " ".join(word.text for word in pages[0].words) if len(pages) == 1 else ""
    return len(text) < _COVER_CHARACTERS and bool(_NEEDS_ANOTHER_VIEWER.search(text))


def _unopened(code: int | None) -> UnreadableFileError:
    if code == pypdfium2.raw.FPDF_ERR_PASSWORD:
        return UnreadableFileError("The PDF needs a password. Save a copy without one.")
    return _protected() if code == pypdfium2.raw.FPDF_ERR_SECURITY else _damaged()


def _protected() -> UnreadableFileError:
    return UnreadableFileError(
        "The PDF is protected by rights management or a certificate, so its text is encrypted. "
        "Ask its owner for a copy without the protection."
    )


def _damaged() -> UnreadableFileError:
    return UnreadableFileError(
        "The PDF is damaged or incomplete. Copy or download it again, or export a new one."
    )


def _title(pdf: Any) -> str | None:
    try:
        return str(pdf.get_metadata_value("Title"))
    except UnicodeError:
        return None


def _outline(pdf: Any) -> Outline:
    outline: Outline = {}
    with suppress(UnicodeError, pypdfium2.PdfiumError):
        for mark in pdf.get_toc():
            target, key = mark.get_dest(), outline_key(mark.get_title())
            if key and target and (index := target.get_index()) is not None:
                outline.setdefault((index + 1, key), mark.level + 1)
    return outline


def _check_whole(data: bytes, pages: list[Page]) -> tuple[str, ...]:
    """Warns of a file that was cut short, or refuses it if PDFium shows lost pages as blank."""
    if b"%%EOF" in data.rstrip(b"\0 \r\n")[-4096:]:
        return ()
    if not all(page.words or page.unread for page in pages):
        raise _damaged()
    return ("The PDF does not end properly and may be incomplete. Compare it with the original.",)


def _check_pictures(pages: list[Page]) -> tuple[str, ...]:
    scans = [page for page in pages if page.unread]
    pictured = [page for page in pages if page.unread_pictures]
    if not (scans or pictured):
        return ()
    advice = ocr.NO_TIME if ocr.is_available() else ocr.INSTALL_OCR
    sizes = [(sum(len(word.text) for word in page.words), page.unread) for page in pages]
    has_text = any(size > _STAMP_CHARACTERS * is_scan for size, is_scan in sizes)
    if not (has_text or any(page.pictures for page in pages)):
        raise UnreadableFileError(f"The PDF is a scan, with no text to read. {advice}")
    kinds = (
        ("Scanned pages were not read:", scans),
        ("Pictures that seem to hold text were not read. Pages:", pictured),
    )
    return tuple(f"{what} {_listed(found)}. {advice}" for what, found in kinds if found)


def _check_lines(pages: list[Page]) -> tuple[str, ...]:
    if not (crossed := [page for page in pages if page.crossed]):
        return ()
    return (
        "A long line runs through some words, which were read all the same. If they are struck "
        f"out, delete them from the file. Pages: {_listed(crossed)}.",
    )


def _listed(pages: list[Page]) -> str:
    first = ", ".join(str(page.number) for page in pages[:10])
    return first + (f" and {len(pages) - 10} more" if pages[10:] else "")
