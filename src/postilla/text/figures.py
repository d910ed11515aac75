"""The figures in a text, normalised so that "thirty days" and "30 giorni" compare equal."""

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise
from typing import Literal

from postilla.text.numerals import Numeral, numerals
from postilla.text.terms import terms

Kind = Literal["amount", "percent", "duration", "measure", "date", "time", "count", "ordinal"]

_QUALIFIERS = (
    r"(?:(?:working|business|work|calendar|consecutive|continuous|full|whole|clear|paid|unpaid"
    r"|extra|more|additional|further|complete|completed|leave|vacation|sick|holiday)[ -]?){0,2}"
)
_UNITS: dict[str, tuple[Kind, str]] = {
    "EUR": ("amount", "€|euros?|eur"),
    "USD": ("amount", r"\$|(?:us )?dollars?|dollar[oi]|usd"),
    "GBP": ("amount", "£|pounds?|sterlin[ae]|gbp"),
    "CHF": ("amount", "chf|(?:swiss )?francs?|franchi"),
    "cent": ("amount", "cents?|centesim[oi]|pence|(?<! )p"),
    "%": ("percent", "%|per ?cento?"),
    "second": ("duration", "seconds?|secondi"),
    "minute": ("duration", "minutes?|mins?|minut[oi]"),
    "hour": ("duration", f"{_QUALIFIERS}hours?|hrs?|h|or[ae]"),
    "day": ("duration", f"{_QUALIFIERS}days?|giorn[oi]|giornat[ae]|gg"),
    "week": ("duration", f"{_QUALIFIERS}weeks?|settiman[ae]"),
    "month": ("duration", f"{_QUALIFIERS}months?|mes[ei]|mensilità"),
    "year": ("duration", f"{_QUALIFIERS}years?|ann[oi]"),
    "km": ("measure", "km|kilomet(?:re|er)s?|chilometr[oi]"),
    "mile": ("measure", "miles?|migli[ao]"),
    "kg": ("measure", "kg|kilo(?:gram)?s?|chil[oi]|chilogramm[oi]"),
    "time": ("measure", "times?|volt[ae]"),
}
_NAMES = list(_UNITS)
_UNIT = re.compile(
    r"(?:[ \xa0\u202f-]|\s?di |['’])?(?:"
    + "|".join(f"({pattern})" for _, pattern in _UNITS.values())
    + r")(?:(?<=[€$£%])|(?![^\W\d]))",
    re.IGNORECASE,
)
_CURRENCY_BEFORE = re.compile(r"(?:[€$£]|\b(?:euro?|usd|gbp|chf))\s?$", re.IGNORECASE)
_RANGE = re.compile(r"\s?[-–—]\s?| (?:to|and|or|a|ai|al|e|o|ed) (?:i )?", re.IGNORECASE)
_NOUN = re.compile(r"[ \xa0-]([^\W\d_]{3,})")
_HALF_MORE = re.compile(r" (?:and a half|e mezz[oa])\b", re.IGNORECASE)
# "Within a month" holds a figure, and "60 euros a month" does not.
_WORDED = re.compile(
    r"\b(?:(?P<half>half(?: an?)?|mezz[oa]?)(?=[ '’-])"
    r"|(?:within|for|after|least|than|to|of|about|over) (?P<one>an?)(?= )|(?P<uno>una?)(?=[ '’])"
    r"|(?P<once>once)(?= (?:a|an|per|every|each|in)\b)|(?P<twice>twice)\b"
    r"|(?P<fortnight>fortnight)\b)",
    re.IGNORECASE,
)
_FIXED = {"once": (1, "time"), "twice": (2, "time"), "fortnight": (2, "week")}
# Words that are numbers only some of the time.
_NOT_A_NUMBER = {
    "one": r"(?:no|any|each|every|the|this|that|which) one|one(?! [a-z])|one (?:of|another|or)\b",
    "uno": "uno",
    "sei": r"(?:se|tu|non|quando|ti|che|ci) sei|^sei (?!\w+[ie]\b)|sei (?:in|un|una|stat[oa])\b",
    "prima": r"(?<!la )prima",
    "secondo": r"(?<!l )(?<!un )secondo",
}

# Dates and times of day.
# Fewer names than dates.py accepts: in a sentence, "set" and "ago" are not months.
_MONTH_NAMES = (
    "january jan gennaio", "february feb febbraio", "march mar marzo", "april apr aprile",
    "may maggio", "june jun giugno", "july jul luglio", "august aug agosto",
    "september sept sep settembre", "october oct ottobre", "november nov novembre",
    "december dec dicembre",
)  # fmt: skip
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
# In lower case, "may" and "march" are verbs: "up to 5 may attend".
_MONTH = rf"(?P<month>(?!(?-i:may|march|mar)\b(?! \d{{4}}))(?:{'|'.join(_MONTHS)}))\b"
_DAY = r"(?P<day>[0-3]?\d(?![\d:]|[.,]\d)|primo|first)(?:st|nd|rd|th|[°º])?"
_YEAR = r"(?P<year>[12]\d{3})(?!\d)"
_DATES = tuple(
    re.compile(rf"(?<![\w/])(?<!\d[.,]){form}(?!\w)", re.IGNORECASE)
    for form in (
        rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)",
        rf"(?P<day>\d\d?)(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark){_YEAR}",
        rf"{_DAY}[\s-](?:of\s)?{_MONTH}\.?,?[\s-](?:del\s)?{_YEAR}",
        rf"{_MONTH}\.?\s{_DAY},?\s{_YEAR}",
        rf"{_DAY}\s(?:of\s)?{_MONTH}",
        rf"{_MONTH}\.?,?\s(?:of\s|del\s)?{_YEAR}",
        rf"{_MONTH}\s(?:the\s)?{_DAY}",
    )
)
_AM_PM = r"\s?(?P<half>[ap])(?:\.m\.?|m\b)"
_CLOCK = r"(?P<hour>[01]?\d|2[0-4])"
_MINUTE = r"(?P<minute>[0-5]\d)"
_TIMES = tuple(
    re.compile(rf"(?<![\w:])(?<!\d[.,]){form}(?![.,]?\d)", re.IGNORECASE)
    for form in (
        rf"{_CLOCK}(?:[:.]{_MINUTE})?{_AM_PM}",
        rf"{_CLOCK}:{_MINUTE}(?::\d\d)?",
        rf"(?:(?<=\bore )|(?<=alle )|(?<=\ble )){_CLOCK}[.,]{_MINUTE}(?! ?(?:ore|euro|€|%))",
        rf"(?:(?<=\ble ore )|(?<=alle ore )){_CLOCK}",
        rf"(?:(?<=alle )|(?<=\ble )){_CLOCK}(?=\s*(?:[.,;)]|$|(?:alle|e|di|del\w*|nei|dal|in)\b))",
        rf"{_CLOCK} o['’]clock",
        r"(?P<named>noon|midday|midnight|mezzogiorno|mezzanotte)\b",
    )
)


@dataclass(frozen=True, slots=True)
class Figure:
    """Two figures are equal when their values and units are, however they were written.

    `unit` is a currency code, "%", a singular measure ("day", "km"), "date" or "time of day";
    for a count it is the stem of the thing counted, or empty.
    """

    value: Decimal | str  # a string for dates (2026-03-31, 2026-03, --03-31), times and 4.2.1
    unit: str
    kind: Kind
    text: str
    start: int
    end: int

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Figure) and (self.value, self.unit) == (other.value, other.unit)

    def __hash__(self) -> int:
        return hash((self.value, self.unit))


def figures(text: str, language: str = "en") -> list[Figure]:
    """In order of appearance. The digits of a code such as A002 are not a figure."""
    found: list[Figure] = []
    taken = bytearray(len(text))

    def add(figure: Figure) -> None:
        if not any(taken[figure.start : figure.end]):
            taken[figure.start : figure.end] = b"\1" * (figure.end - figure.start)
            found.append(figure)

    for value, start, end in _dates(text):
        add(Figure(value, "date", "date", text[start:end], start, end))
    for value, start, end in _times(text):
        add(Figure(value, "time of day", "time", text[start:end], start, end))
    for numeral in _without_repeats(text, list(numerals(text, language))):
        if figure := _measured(text, numeral, language, taken):
            add(figure)
    for figure in _worded(text):
        add(figure)
    return _with_ranges(text, sorted(found, key=lambda figure: figure.start))


def _without_repeats(text: str, found: list[Numeral]) -> Iterator[Numeral]:
    """One numeral for a number written twice, as in "thirty (30) days"."""
    index = 0
    while index < len(found):
        first, second = found[index], found[min(index + 1, len(found) - 1)]
        bracketed = text[first.end : second.start].strip() == "(" and text.startswith(
            ")", second.end
        )
        repeated = bracketed and first.value == second.value
        yield replace(first, end=second.end + 1, spelled=False) if repeated else first
        index += 2 if repeated else 1


def _measured(text: str, numeral: Numeral, language: str, taken: bytearray) -> Figure | None:
    value, start, end = numeral.value, numeral.start, numeral.end
    kind: Kind
    sign = _CURRENCY_BEFORE.search(text, max(0, start - 5), start)
    if sign and not taken[sign.start()] and not numeral.spelled:
        unit, kind, start = _unit_at(sign[0], 0)[0], "amount", sign.start()
    elif not numeral.ordinal and (after := _unit_at(text, end))[0]:
        (unit, end), kind = after, _UNITS[after[0]][0]
        if isinstance(value, Decimal) and (half := _HALF_MORE.match(text, end)):
            value, end = value + Decimal("0.5"), half.end()
    elif _is_other_word(text, numeral):
        return None
    else:
        noun = _NOUN.match(text, end)
        stems = terms(noun[1], language) if noun and not _is_year(text[start:end]) else []
        unit, kind = "".join(stems), "ordinal" if numeral.ordinal else "count"
        if numeral.ordinal or unit in _UNITS:
            unit = ""
    return Figure(value, unit, kind, text[start:end], start, end)


def _unit_at(text: str, position: int) -> tuple[str, int]:
    match = _UNIT.match(text, position)
    return (_NAMES[(match.lastindex or 1) - 1], match.end()) if match else ("", position)


def _is_year(digits: str) -> bool:
    return re.fullmatch(r"(?:1[89]|20)\d\d", digits) is not None


def _is_other_word(text: str, numeral: Numeral) -> bool:
    pattern = _NOT_A_NUMBER.get(text[numeral.start : numeral.end].lower())
    if pattern is None:
        return False
    before = max(0, numeral.start - 8)
    uses = re.finditer(pattern, text[before : numeral.end + 20], re.IGNORECASE)
    return any(use.start() <= numeral.start - before < use.end() for use in uses)


def _worded(text: str) -> Iterator[Figure]:
    for match in _WORDED.finditer(text):
        name = match.lastgroup or ""
        start, end = match.span(name)
        if name in _FIXED:
            value, unit = Decimal(_FIXED[name][0]), _FIXED[name][1]
        else:
            value, (unit, end) = Decimal("0.5" if name == "half" else 1), _unit_at(text, end)
            if not unit or (_UNITS[unit][0] != "duration" and match[name].lower() != "una"):
                continue
            if half := _HALF_MORE.match(text, end):
                value, end = value + Decimal("0.5"), half.end()
        yield Figure(value, unit, _UNITS[unit][0], text[start:end], start, end)


def _with_ranges(text: str, found: list[Figure]) -> list[Figure]:
    """Gives both ends of a range the same unit, as in "3 to 5 days" and "€10-20"."""
    for index, (low, high) in enumerate(pairwise(list(found))):
        if not _RANGE.fullmatch(text, low.end, high.start) or _is_year(low.text):
            continue
        if low.kind == "count" and not low.unit and high.kind not in ("date", "time", "ordinal"):
            found[index] = replace(low, unit=high.unit, kind=high.kind)
        elif low.kind == "amount" and high.kind == "count" and high.start - low.end == 1:
            found[index + 1] = replace(high, unit=low.unit, kind=low.kind)
    return found


def _dates(text: str) -> Iterator[tuple[str, int, int]]:
    """Values with their places, fullest form first; later ones may overlap earlier ones.

    A value is 2026-03-31, 2026-03 or --03-31. Where day and month could be either way round it
    is both readings, as in 2026-03-04|2026-04-03.
    """
    for form in _DATES:
        for match in form.finditer(text):
            parts = match.groupdict()
            name, written = parts["month"].casefold(), parts.get("day") or "0"
            month = int(name) if name.isdigit() else _MONTHS.get(name, 0)
            day = int(written) if written.isdigit() else 1
            orders = {(month, day), (day, month)} if "mark" in parts else {(month, day)}
            readings = sorted(filter(None, (_iso(parts.get("year"), *order) for order in orders)))
            if readings:
                yield "|".join(readings), match.start(), match.end()


def _iso(year: str | None, month: int, day: int) -> str | None:
    try:
        dt.date(int(year or 2000), month, day or 1)
    except ValueError:
        return None
    return f"{year or '-'}-{month:02}" + (f"-{day:02}" if day else "")


def _times(text: str) -> Iterator[tuple[str, int, int]]:
    """Values such as 17:30, with their places; later ones may overlap earlier ones."""
    for form in _TIMES:
        for match in form.finditer(text):
            parts = match.groupdict()
            if "named" in parts:
                hour = 0 if parts["named"].lower() in ("midnight", "mezzanotte") else 12
            else:
                hour = int(parts["hour"]) % 24
            if half := parts.get("half"):
                hour = hour % 12 + (12 if half in "pP" else 0)
            yield f"{hour:02}:{parts.get('minute') or '00'}", match.start(), match.end()
