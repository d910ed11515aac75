"""Notices another figure for the same thing: in a second document, or for another case."""

from postilla.answer.features import Candidate
from postilla.answer.judge import Judgement
from postilla.answer.selection import best_unit
from postilla.answer.units import Unit, units_in
from postilla.text.figures import Figure, figures
from postilla.text.terms import query_terms, terms
from postilla.types import SECTION_SEPARATOR

_WELL_COVERED = 0.8
_RIVALS_SHARE = 0.1  # of the best passage's vote
_SAME_WORDING = 0.6  # of the terms of the two sentences
# Periods of one scale are compared with each other: 30 days is not 2 months.
_SCALES = {"minute": "hour", "week": "day", "month": "day", "year": "day"}


def rival_of(judgement: Judgement) -> Candidate | None:
    """A passage of another document that answers as well, in like words, with other figures."""
    if judgement.outcome == "refused" or judgement.confidence < _WELL_COVERED:
        return None
    best, *others = judgement.candidates
    for rival in others:
        is_close = rival.sentences and rival.share >= _RIVALS_SHARE * best.share
        if is_close and rival.hit.document != best.hit.document:
            ours, theirs = best_unit(best), best_unit(rival)
            if _differ(ours, theirs) and _same_matter(ours, theirs, judgement):
                return rival
    return None


def other_cases(judgement: Judgement) -> list[Unit]:
    """Similar sentences in sibling sections, such as each office's, if the question names none."""
    best, *others = judgement.candidates
    ours, inquiry = best_unit(best), judgement.search.inquiry
    parent, _, own = ours.excerpt.section.rpartition(SECTION_SEPARATOR)
    language = best.hit.document.language
    asked = set(query_terms(inquiry.whole, inquiry.language, [language]))
    if not best.sentences or asked.intersection(terms(own, language)):
        return []
    return [
        unit
        for other in others
        if other.hit.document == best.hit.document
        for unit in units_in(other.hit, other.match)
        for above, _, heading in [unit.excerpt.section.rpartition(SECTION_SEPARATOR)]
        if above == parent and heading != own and _differ(ours, unit) and _alike(ours, unit)
    ]


def measure_of(figure: Figure) -> str:
    return _SCALES.get(figure.unit, figure.unit)


def _differ(first: Unit, second: Unit) -> bool:
    ours, theirs = _values(first), _values(second)
    return any(not (ours[k] <= theirs[k] or theirs[k] <= ours[k]) for k in ours.keys() & theirs)


def _same_matter(first: Unit, second: Unit, judgement: Judgement) -> bool:
    """Whether they are about one thing. In two languages words cannot tell, so it is assumed."""
    language, inquiry = first.hit.document.language, judgement.search.inquiry
    if language != second.hit.document.language:
        return True
    # If the question names the first one's case, Spain and not Ireland, there is no conflict.
    asked = set(query_terms(inquiry.question, inquiry.language, [language]))
    titles = [
        set(terms(unit.in_context().partition("\n")[0], language)) for unit in (first, second)
    ]
    if (asked & titles[0]) - set(terms(second.in_context(), language)):
        return False
    return _alike(first, second)


def _alike(first: Unit, second: Unit) -> bool:
    ours, theirs = _wording(first), _wording(second)
    return 2 * len(ours & theirs) >= _SAME_WORDING * (len(ours) + len(theirs)) > 0


def _wording(unit: Unit) -> set[str]:
    text, language = unit.excerpt.text, unit.hit.document.language
    counted = " ".join(figure.text for figure in figures(text, language))
    return set(terms(text, language)) - set(terms(counted, language))


def _values(unit: Unit) -> dict[str, set[object]]:
    """The unit's figures, grouped by what they measure."""
    values: dict[str, set[object]] = {}
    for figure in figures(unit.excerpt.text, unit.hit.document.language):
        if figure.unit:
            values.setdefault(measure_of(figure), set()).add((figure.value, figure.unit))
    return values
