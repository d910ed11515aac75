"""Checks a claim's figures exactly: each must be in the source, and said of the same thing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from postilla.answer.check.statements import Fault, Statement, stems
from postilla.text.figures import Figure, figures
from postilla.types import Notice

# Only conversions that are exact: a month is not thirty days.
_IN_SMALLER_UNITS = {
    "hour": (60, "minute"), "day": (1440, "minute"), "week": (10_080, "minute"),
    "year": (12, "month"), "EUR": (100, "cent"), "USD": (100, "cent"), "GBP": (100, "cent"),
}  # fmt: skip
_MOST_MATCHES = 10  # a long table may hold one figure hundreds of times
_BREAK = re.compile(
    r"[;,(]|\b(?:and|or|but|while|whereas|plus|e|ed|o|oppure|ma|mentre|più)\b", re.IGNORECASE
)
_RANGE = re.compile(r"\b(?:between|[tf]ra) $", re.IGNORECASE)
_CEILING = (
    r"up to|at most|(?:no|not) more than|not exceed|max(?:imum)?(?: of)?|capped at"
    r"|fino ad?|massimo(?: di)?|non (?:più di|oltre)"
)
_FLOOR = r"at least|(?:no|not) (?:less|fewer) than|min(?:imum)?(?: of)?|almeno|minimo(?: di)?"
_BOUND = re.compile(rf"\b(?:(?P<maximum>{_CEILING})|(?P<minimum>{_FLOOR}))\s+$", re.IGNORECASE)
_PERIODS = {
    "hour": "hour|ora", "day": "day|night|giorno|notte", "week": "week|settimana",
    "month": "month|mese", "year": "year|annum|anno",
}  # fmt: skip
_PERIOD = re.compile(
    r"(?: of(?: \w+){1,2}| di(?: \w+){1,2})?"
    r"(?: (?:a|an|per|each|every|al|alla|ogni) | all['’]|/)(?:"
    + "|".join(f"(?P<{name}>{words})" for name, words in _PERIODS.items())
    + r")\b",
    re.IGNORECASE,
)
_LITERAL = re.compile(r"(?:https?://|www\.)[^\s<>()\[\]]+\w|[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+")
_CODE = re.compile(r"\b[A-Z]+-?\d+[A-Z\d]*\b")


@dataclass(frozen=True, slots=True)
class _Mention:
    """A figure with the words that say what it is a figure of."""

    figure: Figure
    text: str
    words: frozenset[str]
    clause: int  # among those of its sentence that hold a figure of this kind


_Stated = tuple[Statement, _Mention]


def unstated(claimed: Sequence[Figure], found: Sequence[Statement]) -> list[Figure]:
    """The figures that no statement has."""
    return [figure for figure in claimed if _is_missing(figure, found)]


def misplacement(
    claim: str, language: str, found: Sequence[Statement], known: Sequence[Figure] = ()
) -> Fault | None:
    """A figure that the source gives to another thing. `known` ones may stand anywhere."""
    claimed = figures(claim, language)
    for figure in claimed:
        if is_among(figure, known):
            continue
        ours = next(m for m in _mentions(claim, language, claimed, figure) if m.figure is figure)
        theirs = [
            (statement, mention)
            for statement in found
            for mention in _mentions(statement.text, statement.language, statement.figures, figure)
        ]
        matches = [pair for pair in theirs if agrees(figure, pair[1].figure)]
        rivals = [
            (statement, mention)
            for statement, mention in theirs
            if statement.language == language
            and (figure.unit or figure.kind != "count" or statement.is_row)
            and not agrees(figure, mention.figure)
        ]
        faults = [_fault(ours, match, rivals) for match in _likeliest(ours, matches)]
        if faults and all(faults):
            return faults[0]
    return None


def foreign_misplacement(claimed: Sequence[Figure], nearest: Statement) -> Fault | None:
    """Across languages: a figure that differs from the nearest statement's, in the same unit."""
    for figure in claimed:
        rivals = [other for other in nearest.figures if other.unit == figure.unit != ""]
        if rivals and not any(agrees(ours, rival) for ours in claimed for rival in rivals):
            return _other_figure(rivals[0], figure, nearest)
    return None


def without_figures(text: str, found: Sequence[Figure], filler: str = "…") -> str:
    for figure in reversed(found):
        text = text[: figure.start] + filler + text[figure.end :]
    return text


def literal_fault(claim: str, text: str) -> Fault | None:
    """A web address, e-mail address or code in the claim that the text does not have."""
    bare = text.lower().replace("-", "").replace(" ", "")
    for literal in _LITERAL.findall(claim) + _CODE.findall(claim):
        if literal.lower().replace("-", "") not in bare and not figures(literal):
            return Fault(lacking(literal))
    return None


def lacking(words: str) -> Notice:
    return Notice(f"the source does not say {words}", "source_lacks", words=words)


def agrees(claimed: Figure, stated: Figure) -> bool:
    """Whether `stated` supports `claimed`. A full date supports its year, but not the reverse."""
    if claimed.text == stated.text or claimed == stated:
        return True
    if stated.kind == "date":
        return any(_within(claimed, reading) for reading in str(stated.value).split("|"))
    if claimed.kind == "time" and stated.kind == "count":  # "from 9 to 5"
        return stated.value in _as_numbers(str(claimed.value))
    if stated.kind == "time" and claimed.kind == "count":
        return claimed.value in _as_numbers(str(stated.value))
    if {claimed.kind, stated.kind} & {"count", "ordinal"}:  # a table's unit is often in its header
        return claimed.value == stated.value
    return (
        claimed.unit != stated.unit
        and in_smallest_unit(claimed) == in_smallest_unit(stated)
        and (claimed.kind != "amount" or "cent" in (claimed.unit, stated.unit))
    )


def is_among(figure: Figure, known: Sequence[Figure]) -> bool:
    return any(agrees(figure, other) for other in known)


def is_loose(figure: Figure) -> bool:
    """A figure in words may be the writer's own, as in "three steps", "twice" or "half a day"."""
    is_small = isinstance(figure.value, Decimal) and figure.value <= Decimal("1.5")
    is_counted = figure.kind in ("count", "ordinal") or figure.unit == "time"
    return (is_small or is_counted) and not any(map(str.isdigit, figure.text))


def _within(claimed: Figure, date: str) -> bool:
    if claimed.kind != "date":
        return claimed.kind == "count" and str(claimed.value) == date[:4]
    parts = str(claimed.value).split("|")
    return any(
        date.startswith(part) or (part[0] == "-" and date.endswith(part[1:])) for part in parts
    )


def _as_numbers(time: str) -> list[Decimal]:
    return [hour + Decimal(time[3:5]) / 100 for hour in (int(time[:2]), int(time[:2]) % 12)]


def in_smallest_unit(figure: Figure) -> tuple[Decimal | str, str]:
    factor, unit = _IN_SMALLER_UNITS.get(figure.unit, (1, figure.unit))
    return figure.value * factor, unit


def _is_missing(figure: Figure, found: Sequence[Statement]) -> bool:
    stated = [other for statement in found for other in statement.figures]
    if any(agrees(figure, other) for other in stated):
        return False
    if figure.kind == "date" and _is_given_in_parts(figure, stated):
        return False
    # "One form" and "the first step" reword a source that counts nothing.
    vague = figure.kind in ("count", "ordinal") and figure.value == 1 and figure.text.isalpha()
    return not vague or any(_comparable(figure, other) for other in stated)


def _is_given_in_parts(date: Figure, stated: Sequence[Figure]) -> bool:
    """Whether the sources give the year in one place, and "31 March" in another."""
    year, rest = str(date.value)[:4], str(date.value)[4:]
    values = [str(figure.value) for figure in stated]
    return any(v[:4] == year for v in values) and any(v.startswith(f"-{rest}") for v in values)


def _comparable(one: Figure, other: Figure) -> bool:
    if one.kind == other.kind == "count":
        return one.unit == other.unit
    return one.kind == other.kind


def _mentions(
    text: str, language: str, found: Sequence[Figure], like: Figure
) -> Iterator[_Mention]:
    """Each figure that could stand in the place of `like`, with its clause of the sentence."""
    peers = [f for f in found if _comparable(like, f) or agrees(like, f)]
    if not peers:
        return
    groups, cuts = [[peers[0]]], [0]
    for before, figure in pairwise(peers):
        breaks = list(_BREAK.finditer(text, before.end, figure.start))
        is_range = len(breaks) == 1 and _RANGE.search(text, max(0, before.start - 8), before.start)
        if breaks and not is_range:
            cuts.append(next((b for b in breaks if b[0] in ",;"), breaks[-1]).start())
            groups.append([])
        groups[-1].append(figure)
    for clause, (start, end) in enumerate(pairwise([*cuts, len(text)])):
        own = stems(" ".join(figure.text for figure in groups[clause]), language)
        for figure in groups[clause]:
            yield _Mention(figure, text, stems(text[start:end], language) - own, clause)


def _likeliest(ours: _Mention, matches: list[_Stated]) -> list[_Stated]:
    return sorted(matches, key=lambda pair: -len(ours.words & pair[0].stems))[:_MOST_MATCHES]


def _fault(ours: _Mention, match: _Stated, rivals: list[_Stated]) -> Fault | None:
    statement, theirs = match
    if {_bound(ours), _bound(theirs)} == {"minimum", "maximum"}:
        return Fault(f"the source gives {theirs.figure.text} as a {_bound(theirs)}", statement)
    if _period(ours) and _period(theirs) and _period(ours) != _period(theirs):
        return Fault(f"the source gives {theirs.figure.text} per {_period(theirs)}", statement)
    for other, rival in rivals:
        if not (theirs.figure.unit or (statement.is_row and other.is_row)):
            continue  # bare numbers in prose count different things
        if other is statement:
            alike = rival.figure.unit == theirs.figure.unit
            misplaced = alike and _fits_other_clause(ours.words, theirs, rival)
        else:
            alike = _comparable(rival.figure, ours.figure) or statement.is_row
            misplaced = alike and _fits_better(ours.words, _about(other), _about(statement))
        if misplaced:
            return _other_figure(rival.figure, ours.figure, other)
    return None


def _other_figure(stated: Figure, claimed: Figure, statement: Statement) -> Fault:
    reason = f"the source gives {stated.text} for this, not {claimed.text}"
    return Fault(
        Notice(reason, "other_figure", source=stated.text, claimed=claimed.text), statement
    )


def _fits_other_clause(words: frozenset[str], match: _Mention, rival: _Mention) -> bool:
    """Whether the claim's words fit the rival figure's clause better than its own figure's.

    In "140 euros a night, or 190 in London" the later clause names only what sets it apart.
    """
    if rival.clause == match.clause:
        return False
    for_rival, for_match = rival.words - match.words, match.words - rival.words
    if rival.clause > match.clause and not match.clause:
        share = _share(words, for_rival)
        return share >= 0.5 and (len(for_rival) <= 2 or share > _share(words, for_match))
    return bool(for_match) and not words & for_match and bool(words & for_rival)


def _fits_better(words: frozenset[str], rival: frozenset[str], match: frozenset[str]) -> bool:
    for_rival, for_match = rival - match, match - rival
    if not words & for_match:
        return bool(words & for_rival) and bool(for_match)
    return _share(words, for_rival) > max(0.5, _share(words, for_match))


def _about(statement: Statement) -> frozenset[str]:
    """Everything that the sentence and its heading say, less its figures."""
    return statement.stems - stems(" ".join(f.text for f in statement.figures), statement.language)


def _share(words: frozenset[str], of: frozenset[str]) -> float:
    return len(words & of) / len(of) if of else 0


def _bound(mention: _Mention) -> str | None:
    start = mention.figure.start
    found = _BOUND.search(mention.text, max(0, start - 24), start)
    return found.lastgroup if found else None


def _period(mention: _Mention) -> str | None:
    found = _PERIOD.match(mention.text, mention.figure.end)
    return found.lastgroup if found else None
