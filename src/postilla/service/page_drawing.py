"""Draws one page of a PDF with quotes highlighted. It runs as a program of its own.

In: a line of JSON, then the PDF. Out: a line with the first mark's height, then the PNG.
"""

import json
import sys
import unicodedata
from collections.abc import Iterator
from difflib import SequenceMatcher
from io import BytesIO
from typing import Any

import pypdfium2
from PIL import Image, ImageChops, ImageDraw

_WIDTH, _MAX_HEIGHT = 1400, 2800
_MARKER = (255, 226, 122)
_MIN_RUN = 16  # letters; shorter runs match by chance


def main() -> None:
    order = json.loads(sys.stdin.buffer.readline())
    page = pypdfium2.PdfDocument(sys.stdin.buffer.read())[order["page"] - 1]
    width, height = page.get_size()
    bitmap = page.render(scale=min(_WIDTH / width, _MAX_HEIGHT / height))
    picture = bitmap.to_pil().convert("RGB")
    ink = Image.new("RGB", picture.size, "white")
    to_pixels, tops = bitmap.get_posconv(page).to_bitmap, []
    for left, bottom, right, top in _boxes(page.get_textpage(), order["marks"]):
        xs, ys = zip(to_pixels(left, bottom), to_pixels(right, top), strict=True)
        ImageDraw.Draw(ink).rectangle((min(xs) - 4, min(ys) - 5, max(xs) + 4, max(ys) + 5), _MARKER)
        tops.append(min(ys) / picture.height)
    png = BytesIO()
    ImageChops.multiply(picture, ink).save(png, "PNG", compress_level=3)
    sys.stdout.buffer.write(json.dumps(tops[0] if tops else None).encode() + b"\n" + png.getvalue())


def _boxes(text: Any, marks: list[dict[str, str]]) -> Iterator[tuple[float, ...]]:
    codes = (pypdfium2.raw.FPDFText_GetUnicode(text, at) for at in range(text.count_chars()))
    placed = [(letter, at) for at, code in enumerate(codes) for letter in _letters(chr(code))]
    letters = "".join(letter for letter, _ in placed)
    for mark in marks:
        for start, size in _runs(letters, _letters(mark["quote"]), _letters(mark["before"])):
            first, last = placed[start][1], placed[start + size - 1][1]
            for index in range(text.count_rects(first, last - first + 1)):
                yield text.get_rect(index)


def _runs(page: str, quote: str, before: str) -> list[tuple[int, int]]:
    """Where the quote's letters are on the page, each place as a start and a length."""
    places: list[int] = []
    while quote and (found := page.find(quote, places[-1] + 1 if places else 0)) >= 0:
        places.append(found)
    if places:  # if it stands n times in the text before it, take the next
        return [(places[min(before.count(quote), len(places) - 1)], len(quote))]
    # It runs over the page's end, or was read in another order than the file's.
    blocks = SequenceMatcher(None, page, quote, autojunk=False).get_matching_blocks()
    return [(block.a, block.size) for block in blocks if block.size >= _MIN_RUN]


def _letters(text: str) -> str:
    """Only the letters and digits, since all else differs between the page and the text as read."""
    return "".join(char for char in unicodedata.normalize("NFKD", text).lower() if char.isalnum())


if __name__ == "__main__":
    main()
