"""Chooses the words to quote from a passage: those that answer, and what they need beside them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from postilla.answer.cases import cases_named, is_by_office, is_named
from postilla.answer.features import Candidate
from postilla.answer.units import Unit, units_in, units_of
from postilla.text.figures import figures
from postilla.text.questions import case_units, codes_in, holds_codes
from postilla.text.terms import query_terms, terms
from postilla.types import Case, Inquiry

# A sure answer leaves out a paragraph whose sentences are all this many logits behind the best.
_FAR_BEHIND = 7.0

_LEANS_BACK = re.compile(
    r"(this|these|that|those|it|they|such|however|but|otherwise|instead|then|if (so|not)"
    r"|for example|quest[oaie]|tal[ei]|ess[oaie]|tuttavia|ma|però|altrimenti"
    r"|in (tal|questo) caso|(ad|per) esempio)\b",
    re.IGNORECASE,
)
_EXCEPTS = re.compile(
    r"(however|but|except\w*|unless|otherwise|note|(this|these|it) (\w+ )?(do(es)? not|only)"
    r"|tuttavia|ma|però|salvo|tranne|altrimenti|fa(nno)? eccezione)\b",
    re.IGNORECASE,
)
_RESTRICTS = re.compile(
    r"\b(not|never|cannot|only|unless|except\w*|exclud\w+|must|needs?|requires?|provided|however"
    r"|prohibit\w+|forbid\w+|banned|ineligible|subject to|non|mai|sol(o|tanto)|salvo|tranne"
    r"|esclus\w+|vietat\w|proibit\w|dev(e|ono)|serve|occorre|richied\w+|purché)\b",
    re.IGNORECASE,
)
_EXCLUDES = re.compile(
    r"\b(excluded|exempt|exceptions?|(not |in)eligible|not (apply|entitled|covered|available)"
    r"|esclus[oaie]|eccezion[ei]|non (si applica\w*|spetta\w*|vale))\b",
    re.IGNORECASE,
)
_BOUND = re.compile(
    r"\d\s?[-–+]|[<>≤≥]|\b(to|from|between|above|over|under|below|than|least|or more|after"
    r"|fino|da|tra|oltre|meno di|più di|almeno|superior[ei]|inferior[ei]|dopo)\b",
    re.IGNORECASE,
)
_LEFT_OUT = re.compile(
    r"\b(except|excluding|other than|outside|not|tranne|eccetto|salvo|esclus\w|fuori|non)\b[^)]*",
    re.IGNORECASE,
)


@dataclass
class Selection:
    """Units of one section of one document."""

    candidate: Candidate
    room: int  # words
    units: list[Unit] = field(default_factory=list)
    cut_short: bool = False  # a list, a table or a condition did not fit

    @property
    def words(self) -> int:
        return sum(unit.words for unit in self.units)

    def add(self, *units: Unit) -> bool:
        """With their lead-ins and headers; all of them, or none if there is no room."""
        taken = {unit.excerpt.end for unit in self.units}
        texts = {unit.excerpt.text for unit in self.units if unit.kind == "paragraph"}
        whole = {part.excerpt.end: part for unit in units for part in (*unit.leads(), unit)}
        new = [u for end, u in whole.items() if end not in taken and u.excerpt.text not in texts]
        if self.words + sum(unit.words for unit in new) > self.room:
            return False
        self.units += new
        return True


def best_unit(candidate: Candidate) -> Unit:
    return _by_score(candidate)[0]


def select(
    candidates: Sequence[Candidate],
    inquiry: Inquiry,
    room: int,
    cases: Sequence[Case] = (),
    narrow: bool = False,
) -> Selection:
    """The first passage, then its neighbours, as far as there is room.

    Only a `narrow` answer leaves out what is about another case or another matter.
    """
    selection, own = Selection(candidates[0], room), _by_score(candidates[0])
    if inquiry.wants_overview:
        selection.cut_short = not all(map(selection.add, own))
        return selection
    unwanted = _other_cases(own, inquiry, cases) if narrow else set()
    best, *others = (unit for unit in own if unit not in unwanted)
    if not selection.add(best):
        selection.units, selection.cut_short = [best.clipped(room)], True
    if narrow:
        others = _without_far_paragraphs(others, candidates[0], best)
    needed = [unit for unit in _needed_by(best, inquiry) if unit not in unwanted]
    further = [unit for neighbour in candidates[1:] for unit in _by_score(neighbour)]
    in_passage = [unit for unit in needed if unit in own]
    asked = set(query_terms(inquiry.focus, inquiry.language, [best.hit.document.language]))
    lines = [unit for unit in (*others, *further, *needed) if unit.kind in ("row", "item")]
    named = [u for u in lines if asked.intersection(terms(u.excerpt.text, u.hit.document.language))]
    # Of a list that will not fit, the lines with the question's words come first.
    conditions = [unit for unit in in_passage if unit not in lines]
    for unit in (*conditions, *named, *in_passage, *others, *further, *needed):
        if unit not in unwanted:
            selection.add(unit)
    for unit in list(selection.units):
        needed += [other for other in _list_under(unit) or _fellows(unit) if other not in unwanted]
    selection.cut_short |= not all([selection.add(unit) for unit in needed])  # noqa: C419
    return selection


def as_taught(candidate: Candidate, room: int) -> Selection:
    """The taught sentences, then their lead-ins and headers, and any list that they open."""
    selection, taught = Selection(candidate, room), candidate.match.passage
    own = [
        unit
        for unit in units_of(candidate.hit)
        if unit.excerpt.start < taught.end and unit.excerpt.end > taught.start
    ]
    if sum(unit.words for unit in own) <= room:
        selection.units = list(own)
    elif not selection.add(own[0]):  # several questions share the room
        selection.units, selection.cut_short = [own[0].clipped(room)], True
    added = [selection.add(unit) for unit in (*own, *_list_under(own[-1]))]
    selection.cut_short |= not all(added)
    return selection


def _by_score(candidate: Candidate) -> list[Unit]:
    units = units_in(candidate.hit, candidate.match)
    ranked = sorted(units, key=lambda unit: -candidate.sentences.get(unit, 0))
    return ranked or units_of(candidate.hit)[-1:]


def _other_cases(ranked: Sequence[Unit], inquiry: Inquiry, cases: Sequence[Case]) -> set[Unit]:
    """The rows, or the like sentences, that are for a case other than the asker's."""
    best, language = ranked[0], ranked[0].hit.document.language
    if codes := codes_in(inquiry.focus):
        coded = {unit.block for unit in ranked if holds_codes(unit.excerpt.text, codes)}
        others = {unit.block for unit in ranked if codes_in(unit.excerpt.text)} - coded
        return {unit for unit in ranked if coded and unit.block in others}
    if best.kind == "row":
        return _other_rows(ranked, inquiry, cases)
    fit = cases_named(cases, best.excerpt.text, language)
    if not fit or best.kind == "item":
        return set()
    theirs = {unit for unit in ranked if cases_named(cases, unit.excerpt.text, language) >= fit}
    wording = set(terms(best.excerpt.text, language))
    return {
        unit
        for unit in set(ranked) - theirs
        if 2 * len(wording.intersection(terms(unit.excerpt.text, language))) > len(wording)
    }


def _other_rows(ranked: Sequence[Unit], inquiry: Inquiry, cases: Sequence[Case]) -> set[Unit]:
    best, language = ranked[0], ranked[0].hit.document.language
    header = best.lead.text if best.lead else ""
    labels = {row: row.excerpt.text.partition(" | ")[0] for row in _fellows(best)}
    # "Italy, except Milan" is not the row for Milan.
    stated = {row: _LEFT_OUT.sub("", label) for row, label in labels.items()}
    asked = set(query_terms(inquiry.question, inquiry.language, [language]))
    asked -= set(terms(f"{header} {best.excerpt.section}", language))
    named = {row for row, label in stated.items() if asked.intersection(terms(label, language))}
    is_case = asked.intersection(terms(labels.get(best, ""), language))
    if (
        named.intersection(ranked)
        and is_case
        and not case_units(inquiry.question, inquiry.language)
    ):
        return set(labels) - named
    own = [case for case in cases if is_by_office(best) or case.topic not in ("workplace", "home")]
    theirs = {
        row for row, label in stated.items() if any(is_named(c, label, language) for c in own)
    }
    return set(labels) - theirs - named if best in theirs else set()


def _without_far_paragraphs(units: Sequence[Unit], candidate: Candidate, best: Unit) -> list[Unit]:
    scores = candidate.sentences
    floor = scores.get(best, 0) - _FAR_BEHIND
    near = {unit.block for unit in (best, *units) if scores.get(unit, 0) >= floor}
    return [unit for unit in units if unit.block in near]


def _needed_by(unit: Unit, inquiry: Inquiry) -> Iterator[Unit]:
    """What must be quoted with it: a sentence it refers to, its list, exceptions and conditions."""
    around = units_of(unit.hit)
    place = around.index(unit)
    if place and around[place - 1].block == unit.block and _LEANS_BACK.match(unit.excerpt.text):
        yield around[place - 1]
    # One item of "You qualify if:" would mislead without the others.
    items = _list_under(unit) or _fellows(unit)
    yield from items
    last = max([place, *(around.index(item) for item in items if item in around)])
    for other in around[last + 1 :]:
        is_beside = other.excerpt.section == around[last].excerpt.section
        if not (is_beside and _EXCEPTS.match(other.excerpt.text)):
            break
        yield other
    yield from _other_bands(unit, case_units(inquiry.question, inquiry.language))
    yield from _conditions(unit)


def _fellows(unit: Unit) -> list[Unit]:
    """The whole of the list or table that it is in, as far as its chunk has it."""
    around = units_of(unit.hit)
    if unit.kind not in ("item", "row") or unit not in around:
        return []
    place = around.index(unit)

    def is_fellow(other: Unit) -> bool:
        return (
            other.kind == unit.kind
            and other.excerpt.section == unit.excerpt.section
            and (unit.kind == "item" or other.lead == unit.lead)
        )

    before = list(takewhile(is_fellow, reversed(around[:place])))
    return [*reversed(before), *takewhile(is_fellow, around[place:])]


def _list_under(unit: Unit) -> list[Unit]:
    around = units_of(unit.hit)
    if not unit.excerpt.text.endswith(":") or unit not in around:
        return []
    depth = unit.level if unit.kind == "item" else 0
    following = around[around.index(unit) + 1 :]
    items = takewhile(
        lambda other: other.kind == "row" or (other.kind == "item" and other.level > depth),
        following,
    )
    return list(items) or following[:1]


def _other_bands(unit: Unit, asked: set[str]) -> list[Unit]:
    """The other bands of a scale. All are quoted, as no model can tell which one a figure is in."""

    def is_band(other: Unit) -> bool:
        text = other.excerpt.text
        found = figures(text, other.hit.document.language)
        has_unit = any(figure.unit in asked for figure in found)
        return (has_unit or (other.kind == "row" and bool(found))) and bool(_BOUND.search(text))

    section = [u for u in units_of(unit.hit) if u.excerpt.section == unit.excerpt.section]
    bands = [other for other in section if is_band(other)] if asked else []
    return bands if len(bands) > 1 else []


def _conditions(unit: Unit) -> Iterator[Unit]:
    """Later sentences of its paragraph that restrict it, and exclusions in the next paragraph."""
    around = units_of(unit.hit)
    later = around[around.index(unit) + 1 :]
    next_block = next((other.block for other in later if other.block != unit.block), None)
    for other in later:
        follows = other.block == next_block and other.excerpt.section == unit.excerpt.section
        cue = _RESTRICTS if other.block == unit.block else _EXCLUDES if follows else None
        if cue and cue.search(other.excerpt.text) and not other.excerpt.text.endswith(":"):
            yield other
