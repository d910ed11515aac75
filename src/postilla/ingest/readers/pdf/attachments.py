"""The files that a PDF carries inside it: a portfolio's documents, and attachments."""

import io
import logging
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import pypdfium2
from pypdf import PdfReader

from postilla.errors import UnreadableFileError
from postilla.ingest.limits import Limits


def embedded_files(data: bytes, limits: Limits) -> Iterator[tuple[str, bytes]]:
    """Each file's name, as the PDF gives it, and its content; none if the PDF does not open."""
    if not _has_attachments(data):
        return
    unpacked = 0
    for file in _attachments(data):
        name = str(file.alternative_name or file.name)
        if _is_payload(file):
            continue  # the PDF itself is refused, as protected
        try:
            content = file.content  # pypdf stops at 75 MB, where PDFium would unpack any size
        except Exception as error:
            raise UnreadableFileError(
                f"The file {name!r} inside the PDF is damaged or too large. Save it separately."
            ) from error
        limits.check_unpacked(unpacked := unpacked + len(content))
        yield name, content


def is_portfolio(data: bytes) -> bool:
    with suppress(Exception):
        return _has_attachments(data) and "/Collection" in _opened(data).root_object
    return False


def is_protected(data: bytes) -> bool:
    """Whether the PDF only wraps the real document, which rights management has encrypted."""
    return any(map(_is_payload, _attachments(data)))


def _is_payload(file: Any) -> bool:
    # Microsoft's first version is older than the standard's mark, and shows only in the name.
    return (
        file.pdf_object.get("/AFRelationship") == "/EncryptedPayload"
        or "/EP" in file.pdf_object
        or "MicrosoftIRMServices" in str(file.name)
        or str(file.alternative_name or file.name).lower().endswith((".ppdf", ".pfile"))
    )


def _has_attachments(data: bytes) -> bool:
    """Asks PDFium, which answers far faster than pypdf."""
    with suppress(pypdfium2.PdfiumError), closing(pypdfium2.PdfDocument(data)) as pdf:
        return bool(pdf.count_attachments())
    return False


def _attachments(data: bytes) -> list[Any]:
    with suppress(Exception):  # pypdf raises anything at all on a damaged file
        return list(_opened(data).attachment_list)
    return []


def _opened(data: bytes) -> PdfReader:
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    return PdfReader(io.BytesIO(data))
