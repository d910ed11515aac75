import io
import random

import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps
from reportlab.lib.utils import ImageReader
from reportlab.platypus import Table

from postilla.errors import UnreadableFileError
from postilla.ingest.limits import Limits
from postilla.ingest.readers import pictures
from postilla.ingest.readers.pdf import ocr
from postilla.types import Block, Reading
from tests.ingest.readers.pdf_support import GRID, drawn, flowed, needs_ocr, texts
from tests.ingest.readers.support import reading

NOTICE = "The barrier stays open until half past eight."
ROWS = [["Contract", "Monthly subsidy"], ["Full time", "48 euros"], ["Part time", "29 euros"]]
TEXT = Reading((Block("paragraph", "See below."),))


def cropped(pdf):
    page = pypdfium2.PdfDocument(pdf)[0].render(scale=3).to_pil().convert("RGB")
    return ImageOps.expand(page.crop(ImageOps.invert(page).getbbox()), 20, "white")


def encoded(picture, kind="PNG", **options):
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def notice():
    return cropped(drawn([(72, 700, NOTICE)]))


@pytest.fixture(scope="module")
def table():
    tight = [(side, (0, 0), (-1, -1), 2) for side in ("LEFTPADDING", "RIGHTPADDING")]
    return cropped(flowed([Table(ROWS, style=GRID + tight)]))


@pytest.fixture
def no_ocr(monkeypatch):
    monkeypatch.setattr(ocr, "is_available", lambda: False)


def logo():
    picture = Image.new("RGB", (700, 260), "white")
    pen = ImageDraw.Draw(picture)
    pen.ellipse((20, 30, 220, 230), "teal")
    pen.text((240, 70), "Northwind", "navy", ImageFont.load_default(84))
    pen.text((244, 170), "Logistics Ltd", "grey", ImageFont.load_default(36))
    return picture


def photograph():
    grain = Image.frombytes("L", (300, 200), random.Random(1).randbytes(60_000))
    return grain.resize((900, 600)).filter(ImageFilter.GaussianBlur(1))


def among_text(picture, strips=1):
    def page(canvas):
        canvas.drawString(72, 700, "The subsidy depends on your contract.")
        height = 280 * picture.height / picture.width / strips
        for n in range(strips):
            top, bottom = (picture.height * k // strips for k in (n, n + 1))
            strip = ImageReader(picture.crop((0, top, picture.width, bottom)))
            canvas.drawImage(strip, 72, 680 - height * (n + 1), 280, height)
        canvas.drawString(72, 440, "Send the receipt to payroll.")

    return drawn(page)


@needs_ocr
@pytest.mark.parametrize("kind", ["clear PNG", "turned JPEG", "16-bit PNG"])
def test_an_image_file_is_read_as_a_viewer_shows_it(notice, kind):
    if kind == "clear PNG":
        picture = Image.new("RGBA", notice.size, "black")
        picture.putalpha(ImageOps.invert(notice.convert("L")))
        data = encoded(picture)
    elif kind == "turned JPEG":
        (exif := Image.Exif())[0x0112] = 6
        data = encoded(notice.rotate(90, expand=True), "JPEG", exif=exif)
    else:
        data = encoded(notice.convert("I").point(lambda v: v * 200 + 9000).convert("I;16"))
    assert pictures.read(data, Limits()).blocks == (Block("paragraph", NOTICE),)


@needs_ocr
def test_a_long_screenshot_keeps_its_letters(notice):
    small = notice.reduce(2)
    picture = Image.new("RGB", (small.width, 9000), "white")
    picture.paste(small, (0, 1980))
    assert pictures.read(encoded(picture), Limits()).blocks == (Block("paragraph", NOTICE),)


@needs_ocr
def test_a_tiff_has_pages(notice, table):
    data = encoded(notice, "TIFF", save_all=True, append_images=[table])
    found = [(block.page, block.text) for block in pictures.read(data, Limits()).blocks]
    assert found == [(1, NOTICE), *((2, " | ".join(row)) for row in ROWS)]
    with pytest.raises(UnreadableFileError, match="2 pages"):
        pictures.read(data, Limits(max_pages=1))


@needs_ocr
def test_an_embedded_picture_gives_blocks(notice):
    found = pictures.Pictures()
    assert found.blocks(encoded(notice), (450, 50)) == [Block("paragraph", NOTICE)]
    assert found.finish(TEXT) == TEXT


@needs_ocr
@pytest.mark.parametrize("strips", [1, 12])
def test_a_pictured_table_is_read_in_its_place(table, strips):
    assert texts(among_text(table, strips)) == [
        "The subsidy depends on your contract.",
        *(" | ".join(row) for row in ROWS),
        "Send the receipt to payroll.",
    ]


@needs_ocr
def test_pictures_give_way_when_time_runs_out(table):
    found = reading("a.pdf", among_text(table), max_seconds=0)
    assert len(found.blocks) == 2
    assert "max_file_seconds" in found.warnings[0]


def test_without_ocr_pictures_of_text_are_reported(no_ocr, notice, table):
    advice = r"postilla\[ocr\]"
    with pytest.raises(UnreadableFileError, match=advice):
        pictures.read(encoded(notice), Limits())
    (warning,) = reading("a.pdf", among_text(table)).warnings
    assert warning.endswith(f"Pages: 1. {ocr.INSTALL_OCR}")
    found = pictures.Pictures()
    for picture in (table, table, ImageOps.invert(notice), notice.rotate(2, fillcolor="white")):
        assert found.blocks(encoded(picture), (400, 100)) == []
    assert found.finish(TEXT).warnings[0].startswith("3 pictures")
    with pytest.raises(UnreadableFileError, match=advice):
        found.finish(Reading(()))


@pytest.mark.parametrize("make", [logo, photograph])
def test_logos_and_photographs_earn_no_warning(no_ocr, make):
    found = pictures.Pictures()
    assert found.blocks(encoded(make()), (300, 120)) == []
    assert found.finish(TEXT) == TEXT
    assert pictures.read(encoded(make()), Limits()) == Reading(())
    assert reading("a.pdf", among_text(make())).warnings == ()


def test_a_picture_that_does_not_open_is_reported_unless_it_is_small():
    found = pictures.Pictures()
    found.blocks(b"a small drawing", (120, 40))
    assert found.finish(TEXT) == TEXT
    found.blocks(b"a large drawing", (450, 300))
    assert "EMF" in found.finish(TEXT).warnings[0]
    with pytest.raises(UnreadableFileError, match="not a real picture"):
        pictures.read(b"a large drawing", Limits())


def test_a_huge_picture_is_refused_before_it_is_unpacked():
    with pytest.raises(UnreadableFileError, match="80 megapixels"):
        pictures.read(encoded(Image.new("1", (9000, 9000))), Limits())
