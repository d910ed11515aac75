"""Recomputes what a claim works out: its sums, its comparisons and its superlatives."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations, permutations

from postilla.answer.check.figures import agrees, in_smallest_unit, is_among, unstated
from postilla.answer.check.statements import Fault, Statement
from postilla.text.figures import Figure, figures

_MOST_OPERANDS = 9  # with many more, some sum gives any figure by chance
_MORE = (
    r"(?:more|longer|higher|greater|later) than|over|above|beyond|past|exceed\w*"
    r"|più d\w+|oltre|sopra|super\w+"
)
_LESS = (
    r"(?:less|fewer|shorter|lower|earlier) than|under|below|within|inside|short of"
    r"|meno d\w+|sotto|entro|inferior\w|rientra\w*"
)
# What stands between the two figures of "7 months is well short of the three years needed".
_COMPARISON = re.compile(
    r"(?P<verb>(?:,(?= (?:you|it|that|which)\b))?(?:[ '’-]\w+){0,6}?) "
    rf"(?:(?P<more>{_MORE})|{_LESS})(?:[ '’-]\w+){{0,3}}[ '’]",
    re.IGNORECASE,
)
_NEW_CLAUSE = re.compile(
    r"\b(?:and|but|or|as|since|because|so|if|when|only|any\w*|e|ma|o|perché|se|quindi|solo)\b"
)
_IS = re.compile(r"\b(?:is|are|falls?|stays?|puts?|goes|be|è|sei|sono|resta\w*)\b|['’](?:re|s)\b")
_NOT = re.compile(r"\b(?:not|non|no)\b|n['’]t\b")
_EXTREME = re.compile(
    r"(?<!at )(?<!at the )(?<!al )\b(?:(?P<most>latest|highest|largest|biggest|longest"
    r"|most expensive|più (?:tardi|alt\w|lung\w+|grand\w|car\w))|earliest|lowest|smallest|shortest"
    r"|cheapest|fewest|più (?:presto|bass\w|brev\w|piccol\w))\b",
    re.IGNORECASE,
)
# Factors that words stand for.
_IMPLIED = {
    Decimal(2): r"\b(?:hal[fv]|doubl|twice|metà|dimezz|doppi|raddoppi)",
    Decimal("1.5"): r"time.and.a.half",
    Decimal(12): r"^(?=.*\b(?:month|mes[ei]|mensil))(?=.*\b(?:year|annu|ann[oi]))",
}
_WORDS = {
    "en": ("{} is more than {}.", "{} is less than {}.", "That comes to {}."),
    "it": ("{} è più di {}.", "{} è meno di {}.", "Il risultato è {}."),
}


@dataclass(frozen=True, slots=True)
class Working:
    given: Sequence[Figure]  # the claim's figures that come from the question
    computed: Sequence[Figure]  # those that follow from other figures
    notes: Sequence[str]  # what was found true, in words, for a model that cannot count
    compares: bool  # it makes a comparison or names an extreme, rightly
    fault: Fault | None


def working_of(
    claim: str,
    question: str,
    language: str,
    chosen: Sequence[Statement],
    found: Sequence[Statement],
) -> Working:
    claimed, asked = figures(claim, language), figures(question, language)
    ruled = [figure for statement in chosen for figure in statement.figures]
    given = [f for f in claimed if is_among(f, asked) and not is_among(f, chosen[0].figures)]
    own = [f for f in claimed if f not in given and not is_among(f, chosen[0].figures)]
    asked = [figure for figure in asked if figure.kind != "ordinal"]
    said = " ".join((claim, question, *(statement.text for statement in chosen)))
    implied = [
        Figure(n, "", "ordinal", "", 0, 0) for n, s in _IMPLIED.items() if re.search(s, said)
    ]
    computed = _computed(claimed, own, asked, implied + ruled, found)

    more, less, comes_to = _WORDS.get(language, _WORDS["en"])
    notes = [comes_to.format(figure.text) for figure in computed]
    limits = [f for f in chosen[0].figures if is_among(f, claimed)] or chosen[0].figures
    for figure in computed or given or asked[:2]:
        orders = ((other, _order(figure, other)) for other in limits)
        notes += [(more if n > 0 else less).format(figure.text, f.text) for f, n in orders if n]
    results = [*_comparisons(claim, claimed, [*given, *computed]), *_extremes(claim, chosen, found)]
    fault = next(filter(None, results), None)
    return Working(given, computed, notes[:2], bool(results) and not fault, fault)


def _computed(
    claimed: Sequence[Figure],
    wanted: Sequence[Figure],
    asked: Sequence[Figure],
    ruled: Sequence[Figure],
    found: Sequence[Statement],
) -> list[Figure]:
    """The wanted figures that a calculation gives.

    All its operands but one must be the asker's or computed, or else all must be in the claim.
    """
    computed: list[Figure] = []
    missing = unstated(wanted, found)
    for figure in (*wanted, *wanted):  # twice, as a result may be named before its steps
        shown = [f for f in claimed if f != figure and (f not in missing or f in computed)]
        operands = list(dict.fromkeys((*asked, *shown, *ruled)))[:_MOST_OPERANDS]
        ways = list(_ways_to(figure, operands))
        own = [
            used for used in ways if sum(f in asked or f in computed for f in used) > len(used) - 2
        ]
        is_shown = figure in missing and any(all(f in shown for f in used) for used in ways)
        if figure not in computed and (own or is_shown):
            computed.append(figure)
    return computed


def _ways_to(result: Figure, operands: Sequence[Figure]) -> Iterator[tuple[Figure, ...]]:
    """The operands of each sum, difference, product or quotient that gives the result."""
    if result.kind == "date":
        yield from (pair for pair in permutations(operands, 2) if _is_day_after(result, *pair))
    if result.kind == "time":
        yield from (pair for pair in permutations(operands, 2) if _is_time_after(result, *pair))
    if not isinstance(result.value, Decimal):
        return
    numbers = [(f, f.value) for f in operands if isinstance(f.value, Decimal) and f.value]
    alike = [(f, value) for f, _ in numbers if (value := _in_unit_of(result, f)) is not None]
    factors = [(f, n / 100 if f.kind == "percent" else n) for f, n in numbers if n != 1]
    places = Decimal(1).scaleb(min(int(result.value.as_tuple().exponent), 0))

    def gives(value: Decimal) -> bool:
        is_rounded = places < 1 and abs(abs(value) - Decimal(result.value)) <= places / 2
        return is_rounded or abs(value) == result.value

    for (one, a), (other, b) in combinations(alike, 2):
        if gives(a + b) or gives(a - b):
            yield one, other
        for third, c in alike:
            if third not in (one, other) and (gives(a + b + c) or gives(a + b - c)):
                yield one, other, third
    for one, a in alike:
        for factor, n in factors:
            if factor is one or (factor.kind == "amount" and factor.unit == one.unit):
                continue
            is_share = factor.kind == "percent" and (gives(a * (1 - n)) or gives(a * (1 + n)))
            if gives(a * n) or gives(a / n) or is_share:
                yield one, factor
            for other, b in alike:  # "3 nights at 20 euros over the limit", "2 rides less the cap"
                if other not in (one, factor) and (gives((a - b) * n) or gives(a * n - b)):
                    yield one, factor, other
            for other, b in numbers:  # "the 20 km beyond the first 10, at 0.40 euros"
                if other is not factor and other.unit == factor.unit and gives(a * (n - b)):
                    yield one, factor, other


def _in_unit_of(result: Figure, figure: Figure) -> Decimal | None:
    value, unit = in_smallest_unit(figure)
    one, wanted = in_smallest_unit(Figure(Decimal(1), result.unit, result.kind, "", 0, 0))
    if not isinstance(value, Decimal) or not isinstance(figure.value, Decimal):
        return None
    if figure.kind == "ordinal":
        return None
    # A bare number's unit is left unsaid, or is in a table's header.
    is_bare = any(one.kind == "count" and not one.unit for one in (figure, result))
    if is_bare or figure.kind == result.kind == "count":
        return figure.value
    is_same_money = figure.kind != "amount" or "cent" in (figure.unit, result.unit)
    is_alike = figure.unit == result.unit or (unit == wanted and is_same_money)
    return value / Decimal(one) if is_alike else None


def _is_day_after(result: Figure, start: Figure, period: Figure) -> bool:
    """Whether `result` is `period` after or before `start`. No year means a non-leap year."""
    if start.kind != "date" or period.kind != "duration":
        return False
    with suppress(ValueError, ArithmeticError):
        first, last = (
            dt.date.fromisoformat(str(day.value).replace("--", "2001-")) for day in (start, result)
        )
        value, unit = in_smallest_unit(period)
        if unit == "month":
            months = (last.month - first.month) % 12
            return first.day == last.day and Decimal(value) % 12 in (months, -months % 12)
        days = dt.timedelta(minutes=float(value))
        return f"{last:%m%d}" in (f"{first + days:%m%d}", f"{first - days:%m%d}")
    return False


def _is_time_after(result: Figure, start: Figure, period: Figure) -> bool:
    if start.kind != "time" or period.unit not in ("hour", "minute"):
        return False
    first, last = (int(str(f.value)[:2]) * 60 + int(str(f.value)[3:5]) for f in (start, result))
    return in_smallest_unit(period)[0] in ((last - first) % 1440, (first - last) % 1440)


def _order(one: Figure, other: Figure) -> int:
    """1 if the first is more, -1 if it is less; 0 if they are equal or cannot be compared."""
    if one.kind == other.kind == "time":
        return (str(one.value) > str(other.value)) - (str(one.value) < str(other.value))
    if one.kind != other.kind or (one.kind == "count" and one.unit != other.unit):
        return 0
    (a, unit), (b, other_unit) = in_smallest_unit(one), in_smallest_unit(other)
    if not (isinstance(a, Decimal) and isinstance(b, Decimal)):
        return 0
    if {unit, other_unit} == {"month", "minute"}:  # a month is near enough, if the gap is wide
        if {"hour", "minute"} & {one.unit, other.unit}:
            return 0
        a, b = (x * 43_800 if u == "month" else x for x, u in ((a, unit), (b, other_unit)))
        return 0 if abs(a - b) < max(a, b) / 10 else (a > b) - (a < b)
    return 0 if _in_unit_of(one, other) is None else (a > b) - (a < b)


def _comparisons(
    claim: str, claimed: Sequence[Figure], own: Sequence[Figure]
) -> Iterator[Fault | None]:
    """For each figure of the asker's that is compared with another: what is wrong, or None."""
    for one, other in combinations(claimed, 2):
        said = _COMPARISON.fullmatch(claim, one.end, other.start)
        if not (said and one in own and (order := _order(one, other))):
            continue
        verb, word = said["verb"].lower(), said[0][len(said["verb"]) :].lower()
        is_said = _IS.search(verb) or re.match(r" (?:exceed|supera|rientra)", word)
        if is_said and not _NEW_CLAUSE.search(verb):
            is_right = (order > 0) == (bool(said["more"]) != bool(_NOT.search(verb)))
            truth = f"{one.text} is {'more' if order > 0 else 'less'} than {other.text}"
            yield None if is_right else Fault(truth)


def _extremes(
    claim: str, chosen: Sequence[Statement], found: Sequence[Statement]
) -> Iterator[Fault | None]:
    """Whether the row that is called the highest or the earliest is so, in its column."""
    row, said = chosen[0], _EXTREME.findall(claim)
    if len(said) != 1 or not row.is_row or _NOT.search(claim) or _EXTREME.search(row.text):
        return
    rows = [s for s in found if (s.passage, s.lead) == (row.passage, row.lead) and s.is_row]
    claimed, beaten = figures(claim, row.language), 1 if said[0] else -1
    for column, figure in enumerate(row.figures):
        if any(agrees(own, figure) for own in claimed):
            peers = [s for s in rows if len(s.figures) == len(row.figures)]
            rival = next((s for s in peers if _order(s.figures[column], figure) == beaten), None)
            yield Fault(f"another row has {rival.figures[column].text}", rival) if rival else None
            return
