"""Pictures of text: image files, and the pictures that other readers find in their documents."""

import hashlib
import io
import time
from dataclasses import replace
from itertools import pairwise
from typing import Any

from postilla.errors import UnreadableFileError
from postilla.ingest.limits import Limits
from postilla.ingest.readers.pdf import ocr
from postilla.ingest.readers.pdf.blocks import blocks_of
from postilla.ingest.readers.pdf.margins import without_margins
from postilla.ingest.readers.pdf.page import Page
from postilla.types import Block, Reading

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP")
_MAX_PIXELS = 80_000_000  # A3 at 600 dpi is 70 million
_FEW_LETTERS = 6  # an image file with fewer is not worth the seconds that OCR takes
_PAGE_SIDE = 842  # points; a picture of unknown size is laid out as if it filled an A4 page
_METAFILE_TEXT = b"\x54\0\0\0"  # EMF's record for drawing text


def read(data: bytes, limits: Limits) -> Reading:
    """An image file. A logo or a photograph has no blocks."""
    with _opened(data) as image:
        # Only a TIFF's frames are pages; the others' are an animation or a preview.
        count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        limits.check_pages(count)
        pages = []
        for index in range(count):
            image.seek(index)
            if ocr.is_icon(*image.size):
                continue
            for picture in _screens(_flat(image)):
                if ocr.has_letters(picture, _FEW_LETTERS) and ocr.is_available():
                    pages.append(_page(picture, index + 1))
                elif ocr.shows_text(picture, None):
                    raise UnreadableFileError(f"It is a picture of text. {ocr.INSTALL_OCR}")
    if not any(map(ocr.says_something, pages)):
        return Reading(())
    blocks = blocks_of(without_margins(pages) if count > 1 else pages, {})
    return Reading(tuple(blocks if count > 1 else (replace(b, page=None) for b in blocks)))


class Pictures:
    """The pictures of one document. Each is looked at once, however often it is asked for."""

    def __init__(self, limits: Limits | None = None) -> None:
        self._deadline = ocr.deadline(limits or Limits())
        self._blocks: dict[bytes, list[Block]] = {}
        self._unread = 0
        self._unopened = 0

    def blocks(self, data: bytes, size: tuple[float, float] | None = None) -> list[Block]:
        """What a picture says. `size` is its width and height as shown, in points."""
        if size and ocr.is_icon(*size):
            return []
        key = hashlib.sha256(data).digest()
        if key not in self._blocks:
            self._blocks[key] = self._read(data, size[0] * size[1] if size else None)
        return [replace(block, page=None) for block in self._blocks[key]]

    def finish(self, reading: Reading) -> Reading:
        """Warns of the pictures that were not read, or refuses a document that has nothing else."""
        warnings = []
        if self._unread:
            advice = ocr.NO_TIME if ocr.is_available() else ocr.INSTALL_OCR
            warnings.append(f"{_not_read(self._unread)} {advice}")
        if self._unopened:
            warnings.append(
                f"{_not_read(self._unopened)} The cause is damage, size or a format such as EMF. "
                "Paste the content as text or as PNG, or save the document as PDF."
            )
        if warnings and not any(block.text.strip() for block in reading.blocks):
            raise UnreadableFileError(" ".join(["It holds only pictures.", *warnings]))
        return replace(reading, warnings=(*reading.warnings, *warnings))

    def _read(self, data: bytes, area: float | None) -> list[Block]:
        try:
            with _opened(data) as image:
                if ocr.is_icon(*image.size):
                    return []
                screens = _screens(_flat(image))
        except Exception:  # one bad picture must not cost the document its text
            self._unopened += _may_hold_text(data, area)
            return []
        if not any(ocr.shows_text(picture, area) for picture in screens):
            return []
        if time.monotonic() > self._deadline or not ocr.is_available():
            self._unread += 1
            return []
        pages = [_page(picture, 1) for picture in screens]
        blocks = blocks_of(pages, {}) if any(map(ocr.says_something, pages)) else []
        # A picture's large type must not start a section in the document around it.
        return [replace(b, kind="paragraph", level=0) if b.kind == "heading" else b for b in blocks]


def _not_read(count: int) -> str:
    if count == 1:
        return "1 picture that seems to hold text was not read."
    return f"{count} pictures that seem to hold text were not read."


def _may_hold_text(data: bytes, area: float | None) -> bool:
    """For a picture that cannot be looked at: whether it is more than a logo."""
    if data[40:44] == b" EMF" and data.count(_METAFILE_TEXT) > 3:
        return True  # a range pasted from Excel
    return bool(area and area > 3 * ocr.LOGO_AREA)


def _opened(data: bytes) -> Any:
    from PIL import Image, UnidentifiedImageError

    try:
        return Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        raise UnreadableFileError(
            "It is damaged, or not a real picture. Open it and save it as PNG or JPEG."
        ) from None
    except Image.DecompressionBombError:
        raise _too_large() from None


def _too_large() -> UnreadableFileError:
    return UnreadableFileError(
        f"The picture is over the limit of {_MAX_PIXELS // 10**6} megapixels. Save a smaller copy."
    )


def _flat(image: Any) -> Any:
    """As a viewer shows it: upright, on white, and no larger than OCR needs."""
    from PIL import Image, ImageOps

    image.draft("RGB", (ocr.LONG_SIDE, ocr.LONG_SIDE))  # a JPEG can be decoded at a smaller size
    if image.width * image.height > _MAX_PIXELS:
        raise _too_large()
    across, down = (float(dots) for dots in image.info.get("dpi", (1, 1)))
    if image.mode.startswith("I;16"):
        image = image.convert("I").point(lambda value: value / 256)
    grey = image.mode in ("1", "L", "I")
    picture = image.convert("RGBA" if image.has_transparency_data else "L" if grey else "RGB")
    if down and 1.5 < across / down < 3:  # a fax's dots are twice as tall as they are wide
        picture = picture.resize((picture.width, round(picture.height * across / down)))
    ImageOps.exif_transpose(picture, in_place=True)
    picture.thumbnail((ocr.LONG_SIDE, picture.height if _is_long(picture) else ocr.LONG_SIDE))
    if picture.mode == "RGBA":
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    return picture


def _is_long(picture: Any) -> bool:
    return bool(picture.height > max(ocr.LONG_SIDE, 2 * picture.width))


def _screens(picture: Any) -> list[Any]:
    """Cuts a long screenshot between its lines. Shrunk as a whole, it would lose its letters."""
    if not _is_long(picture):
        return [picture]
    import numpy as np

    cuts = [0]
    while (end := cuts[-1] + ocr.LONG_SIDE) < picture.height:
        rows = np.asarray(picture.crop((0, end - 300, picture.width, end)).convert("L"), np.int16)
        detail = np.abs(np.diff(rows)).sum(axis=1)
        cuts.append(end - 295 + int(np.convolve(detail, np.ones(10), "valid").argmin()))
    bounds = pairwise([*cuts, picture.height])
    return [picture.crop((0, top, picture.width, bottom)) for top, bottom in bounds]


def _page(picture: Any, number: int) -> Page:
    return ocr.read_picture(picture, max(1.3, max(picture.size) / _PAGE_SIDE), number)
