"""Tells pictures of text from logos and photographs, and reads them with RapidOCR.

RapidOCR is optional, and its models come inside its wheel.
"""

import math
import time
from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby
from statistics import median
from typing import Any

from postilla.ingest.limits import Limits
from postilla.ingest.readers.pdf.page import Page, Rule, Text, typical_size

INSTALL_OCR = "Install OCR with `pip install 'postilla[ocr]'`, then ingest again."
NO_TIME = "There was no time for them. Split the file, or raise max_file_seconds."
LONG_SIDE = 2000  # pixels: about 170 dpi on A4
_DETECTION_SIDE = 1280  # finding lines takes most of the memory, and needs less detail
_SURE = 0.85
_KEPT = 0.6
_STRIP = 160  # pixels; narrow enough for a skewed line to stay apart from the next
LOGO_AREA = 15_000  # square points: 7.5 by 2.5 cm
_LOGO_WORDS = 4

Line = tuple[Any, str, float]  # four corners, clockwise from the top left; text; confidence


@cache
def is_available() -> bool:
    try:
        from rapidocr import RapidOCR  # noqa: F401
    except ImportError:
        return False
    return True


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    from postilla.settings import usable_cores

    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.use_cls": False,
            "Global.text_score": 0.0,
            "Global.return_word_box": True,
            "Global.return_single_char_box": True,
            "Det.limit_type": "max",
            "Det.limit_side_len": _DETECTION_SIDE,
            "Rec.rec_batch_num": 1,
            # Half the cores: embedding uses the rest, and threads without a core spin.
            "EngineConfig.onnxruntime.intra_op_num_threads": max(1, usable_cores() // 2),
        }
    )


def deadline(limits: Limits) -> float:
    """When to stop reading a document's pictures, so that they never cost it its own text."""
    return time.monotonic() + limits.max_seconds / 2


def is_icon(width: float, height: float) -> bool:
    """Whether a picture is shown too small, in points, to hold a sentence or a table."""
    return max(width, height) < 90 or min(width, height) < 12 or width * height < 3500


def shows_text(picture: Any, area: float | None, known_letters: int = 0) -> bool:
    """Whether a picture has more lettering than a logo. It needs no OCR, and takes milliseconds.

    `area` is its size as shown, in square points. `known_letters` of it are real text already.
    """
    return has_letters(picture, (60 if area and area < LOGO_AREA else 24) + 1.5 * known_letters)


def has_letters(picture: Any, count: float) -> bool:
    import numpy as np
    from PIL import ImageOps

    grey = picture.convert("L")
    grey.thumbnail((1400, 1400))
    pixels = np.asarray(ImageOps.autocontrast(grey), dtype=np.int16)
    return _letters(pixels) >= count or _letters(pixels.T) >= 2 * count


def _letters(pixels: Any) -> float:
    """About how many letters there are: a line of text is a band of strokes between calm rows."""
    import numpy as np

    change = pixels[:, 2:] - pixels[:, :-2]
    noise = 5 * np.median(np.abs(change[::7, ::7])) if change.size else 0  # a camera's grain
    darker, uneven = change < -max(45, noise), np.abs(change) > max(14, noise)
    strokes = darker[:, 1:] & ~darker[:, :-1]
    total = 0.0
    for x in range(0, strokes.shape[1], _STRIP):
        counts = np.pad(strokes[:, x : x + _STRIP].sum(axis=1), 4)
        grain = np.pad(uneven[:, x : x + _STRIP].sum(axis=1), 4)
        busy = counts > max(2, 0.3 * counts.max())
        for top, bottom in np.flatnonzero(np.diff(busy)).reshape(-1, 2) + 1:
            if 4 <= bottom - top <= 80:
                reach = max(3, bottom - top)
                above, below = grain[max(0, top - reach) : top], grain[bottom : bottom + reach]
                if 3 * max(above.min(), below.min()) <= np.median(grain[top:bottom]):
                    total += float(np.median(counts[top:bottom])) / 1.5  # strokes to a letter
    return total


def says_something(page: Page) -> bool:
    """Whether what was read is more than a logo's name."""
    words = [word for line in page.words for word in line.text.split()]
    return len(words) > _LOGO_WORDS or (len(words) > 2 and any(map(str.isdigit, "".join(words))))


def read_picture(picture: Any, scale: float, number: int) -> Page:
    """Its lines and borders, turned upright. `scale` is its pixels to the point."""
    import numpy as np

    pixels = np.asarray(picture.convert("RGB"))[:, :, ::-1]
    best: tuple[float, Any, Any] | None = None
    for turn in (0, 2, 1, 3):
        turned = np.ascontiguousarray(np.rot90(pixels, turn))
        found = _engine()(turned)
        if getattr(found, "txts", None) is None:
            break
        confidence = _confidence(list(zip(found.boxes, found.txts, found.scores, strict=True)))
        if best is None or confidence > best[0]:
            best = (confidence, found, turned)
        if confidence > _SURE:
            break
    if best is None:
        return Page(number, picture.height / scale, [])
    _, found, turned = best
    height = median(math.dist(box[0], box[3]) for box in found.boxes)
    horizontals, verticals = _borders(turned, height)
    lines = [line for line in _cell_lines(found, verticals) if line[2] >= _KEPT and line[1].strip()]
    across, down = (
        [Rule(rule.at / scale, rule.start / scale, rule.end / scale) for rule in rules]
        for rules in (horizontals, verticals)
    )
    texts = _texts(lines, scale, is_level=bool(verticals))
    return Page(number, turned.shape[0] / scale, texts, across, down)


def _borders(pixels: Any, line_height: float) -> tuple[list[Rule], list[Rule]]:
    """The lines of a table that stands straight, in pixels. Without them, cells run together."""
    import cv2  # comes with RapidOCR
    import numpy as np

    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    thickest = max(5, int(line_height / 4))

    square = np.ones((thickest, thickest), np.uint8)
    ink = (cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, square) > 25).astype(np.uint8)

    def found(image: Any, length: float) -> list[Rule]:
        long = np.ones((1, int(length) | 1), np.uint8)
        kept = cv2.morphologyEx(image, cv2.MORPH_OPEN, long)
        boxes = cv2.connectedComponentsWithStats(kept)[2][1:].tolist()
        return [
            Rule(y + h / 2, x, x + w) for x, y, w, h, _ in boxes if h <= thickest and w >= length
        ]

    horizontals = found(ink, 4 * line_height)
    verticals = found(np.ascontiguousarray(ink.T), 2 * line_height)
    return (horizontals, verticals) if len(horizontals) > 2 and verticals else ([], [])


def _cell_lines(found: Any, verticals: list[Rule]) -> Iterator[Line]:
    """The lines that were read, cut wherever one runs across a table's border."""
    located = found.word_results if len(found.word_results) == len(found.txts) else None
    for index, (box, text, score) in enumerate(
        zip(found.boxes, found.txts, found.scores, strict=True)
    ):
        (left, top), (right, bottom) = box[0], box[2]
        walls = sorted(
            rule.at
            for rule in verticals
            if left < rule.at < right and rule.start < (top + bottom) / 2 < rule.end
        )
        places = [i for i, letter in enumerate(text) if not letter.isspace()]
        if not (walls and located and len(located[index]) == len(places)):
            yield box, text, score
            continue
        middles = [(corners[0][0] + corners[2][0]) / 2 for _, _, corners in located[index]]
        sides = [left, *walls, right]
        letters = zip((bisect(walls, x) for x in middles), places, strict=True)
        for cell, group in groupby(letters, key=lambda letter: letter[0]):
            own = [place for _, place in group]
            x0, x1 = sides[cell : cell + 2]
            corners = [(x0, top), (x1, top), (x1, bottom), (x0, bottom)]
            yield corners, text[own[0] : own[-1] + 1].strip("| "), score


def _confidence(lines: list[Line]) -> float:
    """The mean confidence, weighted by length. A vertical line counts 0: the page is sideways."""
    sides = [(math.dist(box[0], box[1]), math.dist(box[0], box[3])) for box, _, _ in lines]
    read = sum(w * line[2] for (w, h), line in zip(sides, lines, strict=True) if w > h / 2)
    return read / max(1, sum(map(max, sides)))


def _texts(lines: list[Line], scale: float, is_level: bool) -> list[Text]:
    if not lines:
        return []
    longest = sorted(lines, key=lambda line: -len(line[1]))[: max(1, len(lines) // 3)]
    skew = median(math.atan2(b[1][1] - b[0][1], b[1][0] - b[0][0]) for b, _, _ in longest)
    skew = 0 if is_level else skew
    cos, sin = math.cos(skew) / scale, math.sin(skew) / scale
    texts = []
    for box, words, _ in lines:
        xs = [float(x * cos + y * sin) for x, y in box]
        middle = sum(float(y * cos - x * sin) for x, y in box) / 4
        size = 0.8 * math.dist(box[0], box[3]) / scale
        margin = min(0.2 * size, (max(xs) - min(xs)) / 4)  # boxes are drawn loosely
        y = middle + 0.3 * size
        texts.append(Text(words.strip(), min(xs) + margin, max(xs) - margin, y, size))
    return _two_sizes(texts)


def _two_sizes(texts: list[Text]) -> list[Text]:
    """Gives each text one of two sizes: usual or large.

    A box's height varies with its letters, so type counts as large only if it is also wide.
    """
    pitches = [(text.right - text.left) / len(text.text) for text in texts]
    size, usual = typical_size(texts), median(pitches)
    large = [t.size > 1.2 * size and p > 1.3 * usual for t, p in zip(texts, pitches, strict=True)]
    return [
        replace(t, size=size * (1.5 if big else 1)) for t, big in zip(texts, large, strict=True)
    ]
