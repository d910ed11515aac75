"""Ties a PDF's link annotations to the words that lie under them."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import groupby
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from postilla.ingest.readers.links import Marks
from postilla.ingest.readers.pdf.drawing import Box, box_around
from postilla.ingest.readers.pdf.forms import box_of_quadrilateral, take_annotations
from postilla.ingest.readers.pdf.page import Page
from postilla.ingest.readers.pdf.positioned import drawn_page
from postilla.text.urls import safe_url
from postilla.types import Block

Area = tuple[Box, str]  # with its address


def with_links(
    blocks: list[Block], data: bytes, blocks_of: Callable[[Page], list[Block]]
) -> list[Block]:
    """Only pages with links are read again. The file is opened anew, as flattening drops them."""
    linked: list[Block] = []
    with suppress(pypdfium2.PdfiumError), closing(pypdfium2.PdfDocument(data)) as pdf:
        for number, group in groupby(blocks, key=lambda block: block.page or 1):
            own = list(group)
            with suppress(Exception):  # a damaged link must not cost the page its text
                own = _linked_page(pdf, number, own, blocks_of)
            linked += own
    return linked or blocks


def _linked_page(
    pdf: Any, number: int, blocks: list[Block], blocks_of: Callable[[Page], list[Block]]
) -> list[Block]:
    with closing(pdf[number - 1]) as page:
        if not (areas := list(_areas(pdf, page))):
            return blocks
        textpage, marks = page.get_textpage(), Marks()

        def spell(letters: dict[int, str]) -> str:
            # Rectangles are drawn loosely, so a word goes wherever its middle letter does.
            runs = (list(run) for _, run in groupby(letters, key=lambda i: letters[i].isalnum()))
            found = ((run, _url_over(textpage, run[len(run) // 2], areas)) for run in runs)
            return "".join(
                marks.around("".join(letters[i] for run, _ in same for i in run), url)
                for url, same in groupby(found, key=lambda pair: pair[1])
            )

        marked, _, _ = drawn_page(page, textpage, number, spell, take_annotations(pdf, page))
    return marks.placed(blocks, lambda: blocks_of(marked))


def _url_over(textpage: Any, index: int, areas: list[Area]) -> str | None:
    letter = pdfium.FS_RECTF()
    pdfium.FPDFText_GetLooseCharBox(textpage.raw, index, letter)
    x, y = (letter.left + letter.right) / 2, (letter.bottom + letter.top) / 2
    for (left, bottom, right, top), url in reversed(areas):  # the last lies on top
        if bottom <= y <= top and left <= x <= right:
            return url
    return None


def _areas(pdf: Any, page: Any) -> Iterator[Area]:
    position, link = ctypes.c_int(), pdfium.FPDF_LINK()
    while pdfium.FPDFLink_Enumerate(page.raw, position, link):
        action = pdfium.FPDFLink_GetAction(link)
        if action and pdfium.FPDFAction_GetType(action) == pdfium.PDFACTION_URI:
            size = pdfium.FPDFAction_GetURIPath(pdf.raw, action, None, 0)
            target = ctypes.create_string_buffer(size)
            pdfium.FPDFAction_GetURIPath(pdf.raw, action, target, size)
            # Bytes that are not UTF-8 become unprintable, and the address is then refused.
            if url := safe_url(target.value.decode(errors="surrogateescape")):
                yield from ((box, url) for box in _boxes(link))


def _boxes(link: Any) -> Iterator[Box]:
    """The link's quadrilaterals, or else its rectangle, which covers too much if it wraps."""
    quad, rect = pdfium.FS_QUADPOINTSF(), pdfium.FS_RECTF()
    count = pdfium.FPDFLink_CountQuadPoints(link)
    for index in range(count):
        if pdfium.FPDFLink_GetQuadPoints(link, index, quad):
            yield box_of_quadrilateral(quad)
    if not count and pdfium.FPDFLink_GetAnnotRect(link, rect):
        yield box_around([(rect.left, rect.bottom), (rect.right, rect.top)])
