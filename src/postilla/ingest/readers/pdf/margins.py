"""Removes running headers, running footers, page numbers and line numbers."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

from postilla.ingest.readers.pdf.page import (
    Page,
    Row,
    Text,
    baseline,
    join,
    phrases,
    rows_of,
    typical_size,
)
from postilla.ingest.readers.prose import ends_sentence, section_depth

_MARGIN = 0.14  # of the page's height
_MAX_ROWS = 5
_PAGE_LABEL = re.compile(
    r"[-–— ]*(?:pag(?:e|ina|\.)?|p\.)?\s*(\d{1,4}|[ivx]{1,5})(?:\s*(?:of|di|de|/)\s*\d+)?[-–— ]*",
    re.IGNORECASE,
)

Places = dict[str, list[tuple[int, float]]]  # by wording: the page and the distance to its edge


def without_margins(pages: list[Page]) -> list[Page]:
    edges = [_edges(page) for page in pages]
    places: Places = defaultdict(list)
    for page, sides in zip(pages, edges, strict=True):
        for row in (row for side in sides for row in _in_margin(side, page)):
            for wording in _wordings(row, page):
                places[wording].append((page.number, _inset(row, page)))
    needed = 2 if len(pages) < 6 else 3
    body_size = typical_size(word for page in pages for word in page.words)
    result = []
    for page, sides in zip(pages, edges, strict=True):
        rows = [row for side in sides for row in _running(side, page, places, needed, body_size)]
        dropped = {word for row in rows for word in row}
        words = [word for word in page.words if word not in dropped]
        # If nothing is left of the first page, the pages are identical, so its words are kept.
        result.append(replace(page, words=words) if words or page.number > 1 else page)
    stamps = _repeated_stamps(pages, needed)
    return [replace(p, sideways=[s for s in p.sideways if _stamp(s) not in stamps]) for p in result]


def _edges(page: Page) -> tuple[list[Row], list[Row]]:
    """The outermost rows, from the top down and from the bottom up."""
    rows = rows_of(page.words)
    return rows[: _MAX_ROWS + 1], rows[::-1][: _MAX_ROWS + 1]


def _inset(row: Row, page: Page) -> float:
    return min(baseline(row), page.height - baseline(row))


def _in_margin(side: list[Row], page: Page) -> list[Row]:
    return [row for row in side[:_MAX_ROWS] if _inset(row, page) < _MARGIN * page.height]


def _wordings(row: Row, page: Page) -> list[str]:
    """The text itself, then the text with each number taken as one that counts the pages.

    Lines that differ in any other figure are content.
    """
    text = join(row).text
    return [text] + [
        f"{text[: match.start()]}\0{int(match[0]) - page.number}\0{text[match.end() :]}"
        for match in list(re.finditer(r"\d{1,7}", text))[-12:]
    ]


def _running(
    side: list[Row], page: Page, places: Places, needed: int, body_size: float
) -> list[Row]:
    count = 0
    for row in side[:_MAX_ROWS]:
        line, inset = join(row), _inset(row, page)
        if not (count == 0 and inset < 0.2 * page.height and _is_page_number(line.text, page)):
            large = line.size > 1.15 * body_size
            # "Article 3" at the top of page 3 is a heading, and so is a title on the first page.
            numbered = line.text[0].isalpha() and section_depth(line.text)
            fixed = numbered or (large and len(line.text.split()) < 6)
            repeats = max(
                len({n for n, other in places.get(wording, []) if abs(other - inset) < line.size})
                for wording in _wordings(row, page)[: 1 if fixed else None]
            )
            if repeats < needed or (large and page.number == 1):
                break
        count += 1
    while 0 < count < len(side) and _belongs_to_body(side[count - 1], side[count], page):
        count -= 1
    return side[:count]


def _is_page_number(text: str, page: Page) -> bool:
    label = _PAGE_LABEL.fullmatch(text)
    return bool(label and (not text.isdecimal() or int(text) <= page.number))


def _belongs_to_body(row: Row, inner: Row, page: Page) -> bool:
    """Whether a repeated row is tied to the next one, as a table's header on each page is."""
    low, high = sorted((baseline(row), baseline(inner)))
    size = typical_size(row)
    if _is_page_number(join(row).text, page):
        return high - low < 1.3 * size
    crossing = [rule for rule in page.verticals if rule.start < low and rule.end > high - size]
    cells = len(phrases(row))
    same_columns = (
        cells > 1 and high - low < 2.5 * size and _stands_over(phrases(row), phrases(inner))
    )
    return len(crossing) > 2 or same_columns or high - low < 1.4 * size


def _stands_over(headings: Row, values: Row) -> bool:
    under = [
        {v for v in values if v.left < h.right + h.size and v.right > h.left - h.size}
        for h in headings
    ]
    return len({frozenset(cells) for cells in under if len(cells) == 1}) > max(1, len(headings) / 2)


def without_line_numbers(pages: list[Page]) -> list[Page]:
    """Removes the line numbers of drafts and transcripts, but not a table's or a list's numbers."""
    columns = [_counting_column(page) for page in pages]
    proven = {
        round(numbers[-1].right / 20)
        for page, numbers in zip(pages, columns, strict=True)
        if numbers and _count_lines(numbers, page)
    }
    return [
        replace(page, words=_others(page, numbers))
        if numbers and round(numbers[-1].right / 20) in proven
        else page
        for page, numbers in zip(pages, columns, strict=True)
    ]


def _others(page: Page, numbers: list[Text]) -> list[Text]:
    dropped = set(numbers)
    return [word for word in page.words if word not in dropped]


def _counting_column(page: Page) -> list[Text]:
    """Numbers that rise by ones, fives or tens, with the text to one side of them."""
    figures = [word for word in page.words if word.text.isdecimal() and len(word.text) < 6]
    if len(figures) < 2:
        return []
    for side in (1, -1):
        outermost = min(figures, key=lambda word: side * word.centre)
        column = [word for word in figures if abs(word.centre - outermost.centre) < 1.2 * word.size]
        column.sort(key=lambda word: word.y)
        runs = [column[:1]]
        for above, word in pairwise(column):
            if int(word.text) - int(above.text) in (1, 5, 10):
                runs[-1].append(word)
            else:
                runs.append([word])
        run = max(runs, key=len)
        edge = max(side * x for word in run for x in (word.left, word.right))
        intruders = (
            word
            for word in page.words
            if min(side * word.left, side * word.right) < edge + 0.3 * word.size
            and run[0].y - word.size < word.y < run[-1].y + word.size
            and word not in run
        )
        if len(run) > 1 and not any(intruders):
            return run
    return []


def _count_lines(numbers: list[Text], page: Page) -> bool:
    """Whether sentences run on past the numbers, or blank lines have them too."""
    first, last = numbers[0], numbers[-1]
    step = int(numbers[1].text) - int(first.text)
    rules = [r for r in page.horizontals if r.start < first.centre < r.end]
    if len(numbers) < (4 if step == 1 else 2) or sum(first.y < r.at < last.y for r in rules) > 1:
        return False
    rows = rows_of(_others(page, numbers))
    if any(_is_heading_over(first, row) for row in rows):
        return False
    lines = [join(row) for row in rows]
    beside = [
        next((i for i, line in enumerate(lines) if abs(line.y - number.y) < 0.9 * line.size), None)
        for number in numbers
    ]
    numbered = [index for index in beside if index is not None]
    if not numbered or fmean(len(phrases(rows[index])) > 1 for index in numbered) > 0.5:
        return False
    if step > 1:  # as many lines lie between two numbers as they count, blank ones apart
        between = [b - a for a, b in pairwise(numbered)]
        return bool(between) and all(step / 2 <= count <= step for count in between)
    if all(lines[i].text.islower() and ". " not in lines[i].text for i in numbered):
        return False  # no sentence begins in them, so they are a list's entries
    left, right = min(lines[i].left for i in numbered), max(lines[i].right for i in numbered)
    run_on = sum(
        lines[index].text[0].islower()
        and not ends_sentence(above := lines[index - 1].text)
        and not above.endswith(("; and", "; or"))
        and len(above) > 28
        and lines[index - 1].right - left > 0.7 * (right - left)
        for index in numbered[1:]
    )
    return run_on >= max(2, len(numbered) / 8) or len(numbers) - len(numbered) + run_on > 2


def _is_heading_over(number: Text, row: Row) -> bool:
    if not 0.5 < (number.y - baseline(row)) / number.size < 2.2:
        return False
    cells = phrases(row)
    over = [cell for cell in cells if cell.left < number.right and cell.right > number.left]
    return bool(over) and (len(cells) > 1 or len(over[0].text) < 20)


def _stamp(words: Row) -> str:
    return " ".join(word.text for word in words)


def _repeated_stamps(pages: list[Page], needed: int) -> set[str]:
    counts: dict[str, int] = defaultdict(int)
    for words in (words for page in pages for words in page.sideways):
        counts[_stamp(words)] += 1
    return {stamp for stamp, count in counts.items() if count >= needed}
