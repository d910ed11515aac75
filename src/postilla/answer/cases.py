"""The rule for this asker: which passages speak of their place, contract, hours or role.

The judge first weighs a question as it would for anyone. This stage then lets each passage that
names one of the asker's cases compete with that verdict. docs/judge.md has the method.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from postilla.answer.features import Candidate, coverage
from postilla.answer.units import Unit, units_in
from postilla.models.suite import Models
from postilla.models.weights import Features
from postilla.text.dates import leading_date
from postilla.text.passages import as_read
from postilla.text.terms import terms, words
from postilla.types import Case, Hit, Match, Search

# What documents call each value. The values of one topic exclude each other.
_NAMES = {
    "hours": {
        "part-time": "part time, part timer, tempo parziale",
        "full-time": "full time, full timer, tempo pieno",
    },
    "contract": {
        "contractor": "contractor, freelancer, consultant, self employed, consulente, partita iva, "
        "collaboratore esterno, libero professionista",
        "intern": "intern, internship, trainee, stagista, tirocinante",
        "apprentice": "apprentice, apprendista",
        "fixed-term": "fixed term, term employee, temporary employee, tempo determinato",
        "permanent": "permanent employee, permanent staff, tempo indeterminato",
    },
    "mode": {
        "remote": "fully remote, remote employee, remote worker, remote staff, telelavoro",
        "hybrid": "hybrid employee, hybrid worker, hybrid staff, lavoro ibrido",
        "on-site": "on site employee, on site staff, office based",
    },
}
_COMMON = ("employee", "employed", "staff", "worker", "time", "on", "based", "tempo", "lavoro")
_NOT_STAFF = ("contractor", "intern")
_PLACES = ("workplace", "home")
_MOST_READ, _MOST_SENTENCES = 3, 2  # passages, and sentences of each
# No model reads a passage unless it has this much of the judge's vote, or of the question's words,
# or is as near in meaning as this many of the search's passages.
_SOME_VOTE, _SOME_WORDS, _NEAREST = 0.02, 0.25, 8

_OFFICE = re.compile(r"\b(office|site|location|branch|sede|ufficio|filiale)", re.IGNORECASE)
_STAFF = re.compile(r"\b(employees?|staff|dipendent[ei]|personale)\b", re.IGNORECASE)
_NEGATION = re.compile(
    r"\b(not?|never|cannot|only|instead|except|exclu\w+|out of|non|mai|né|sol[oi]|esclus\w+)\b"
    r"|n['’]t\b",
    re.IGNORECASE,
)
_FIRST_PERSON = re.compile(r"\b(i|my|me|we|mi|mi[aeo]|miei|ho|posso|devo|prendo)\b", re.IGNORECASE)
_WHERE = {
    "en": re.compile(r"\b(?:in|at|for) (?:the )?(\w{3,})|(\w{3,}) (?:office|site|staff|employees)"),
    "it": re.compile(r"\b(?:in|ad?|di|per) (\w{3,})()"),
}
_SOMEONE_ELSES = frozenset(
    ["your", "their", "the", "by", "tuo", "proprio", "al", "dal", "del", "il"]
)


@dataclass(frozen=True, slots=True)
class Option:
    """A passage that names some of the asker's cases. The sentence that does is scored highest."""

    candidate: Candidate
    cases: tuple[Case, ...]
    features: Features


def names_of(case: Case) -> list[str]:
    """The whole name first, then any word that may stand for it."""
    if names := _NAMES.get(case.topic, {}).get(case.value):
        return names.split(", ")
    if case.topic in _NAMES:  # "employee" is everywhere in a handbook, and sets nobody apart
        return [] if case.value == "employee" else [case.value]
    if case.topic in _PLACES:  # "Washington DC" is also plain "Washington"
        return list(dict.fromkeys([case.value, re.sub(r" (?:[A-Z]{2}|City)$", "", case.value)]))
    return list(dict.fromkeys([case.value, *case.value.split()]))


def keywords_of(case: Case) -> str:
    """The words to search for a case by, without common ones such as "employed"."""
    return " ".join(word for name in names_of(case) for word in name.split() if word not in _COMMON)


def is_named(case: Case, text: str, language: str) -> bool:
    return any(_places_of(name, text, language) for name in names_of(case))


def cases_named(cases: Sequence[Case], text: str, language: str) -> int:
    return sum(is_named(case, text, language) for case in cases)


def is_by_office(row: Unit) -> bool:
    """Whether the table's first column is offices. Other cities are usually travel destinations."""
    return bool(row.lead and _OFFICE.search(row.lead.text.partition(" | ")[0]))


def cases_meant(cases: Sequence[Case], search: Search) -> tuple[Case, ...]:
    """The asker's cases, less those that the question sets aside by naming another."""
    inquiry = search.inquiry
    cases = [_in_usual_words(case, inquiry.language) for case in cases]
    own = {(case.topic, case.value) for case in cases}
    others = {
        topic
        for topic, value in values_in(inquiry.whole, inquiry.language)
        if (topic, value) not in own
    }
    if others - {"mode"}:  # it is about somebody else. "Can I be fully remote?" is not.
        return ()
    if _STAFF.search(inquiry.question) and not _FIRST_PERSON.search(inquiry.question):
        others.add("contract")
    places = _places_asked_about(search) if any(c.topic in _PLACES for c in cases) else set()
    if places - {word for case in cases for word in words(case.value)}:
        others.update(_PLACES)
    return tuple(case for case in cases if case.topic not in others and names_of(case))


def options_of(
    search: Search, ranked: Sequence[Candidate], confidence: float, models: Models, english: bool
) -> list[Option]:
    """The likeliest passages that name one of the asker's cases, each with its features.

    `ranked` and `confidence` are the judge's verdict for an asker of whom nothing is known.
    """
    known = {_place(h, m): Candidate(h, m, {}) for h in search.case_hits for m in h.matches}
    known |= {_place(one.hit, one.match): one for one in ranked}
    cosines = sorted((match.similarity for _, match in search.passages), reverse=True)
    promising = []
    for one in known.values():
        if units := _naming(search, one):
            shared = coverage(search, one.hit, units[0].in_context())
            shared = 0 if math.isnan(shared) else shared
            is_near = one.match.similarity >= cosines[:_NEAREST][-1]
            # "Contractors get no holiday pay" has the subject of "Holiday Policy", and little else.
            shared += _SOME_WORDS * _has_subject(search, units[0], ranked[0])
            if one.share >= _SOME_VOTE or shared >= _SOME_WORDS or is_near:
                promising.append((shared + _cosine_lead(search, one, ranked[0]) / 2, one, units))
    promising.sort(key=lambda entry: -entry[0])
    return [
        _option(search, one, units, ranked[0], confidence, models, english)
        for _, one, units in promising[:_MOST_READ]
    ]


def alternatives(unit: Unit, cases: Sequence[Case], others: Sequence[Candidate]) -> list[Unit]:
    """If the rule is for some hours, and the asker's are unknown: the rule for the other hours."""
    language = unit.hit.document.language
    named = {pair for pair in values_in(unit.in_context(), language) if pair[0] == "hours"}
    if len(named) != 1 or any(case.topic == "hours" for case in cases):
        return []
    for other in others:
        own = units_in(other.hit, other.match) if other.hit.document == unit.hit.document else []
        for rival in own:
            if {p for p in values_in(rival.excerpt.text, language) if p[0] == "hours"} - named:
                return [rival]
    return []


def _in_usual_words(case: Case, language: str) -> Case:
    """The case under its name in `_NAMES`: "freelancer" becomes the contract "contractor"."""
    for topic, value in () if case.topic in _PLACES else values_in(case.value, language):
        return replace(case, topic=topic, value=value)
    return case


def _option(
    search: Search,
    candidate: Candidate,
    naming: Sequence[Unit],
    best: Candidate,
    confidence: float,
    models: Models,
    english: bool,
) -> Option:
    inquiry, hit = search.inquiry, candidate.hit
    language, scores = hit.document.language, dict(candidate.sentences)
    if unread := [unit for unit in naming if unit not in scores]:
        texts = [unit.in_context() for unit in unread]
        scores |= zip(unread, models.reranker.relevance(inquiry.focus, texts), strict=True)
    unit = max(naming, key=scores.__getitem__)
    heading, _, sentence = (text := unit.in_context()).partition("\n")
    cases = tuple(case for case in search.cases if is_named(case, text, language))
    # Score this sentence and the judge's against the question with the asker's case added.
    usual = max(best.sentences, key=best.sentences.__getitem__, default=unit)
    names = (next(n for n in names_of(case) if _places_of(n, text, language)) for case in cases)
    told, both = f"{', '.join(names)}: {inquiry.whole}", [text, usual.in_context()]
    as_told, usual_as_told = models.reranker.relevance(told, both)
    chosen = usual_chosen = math.nan
    if english and (chooser := models.chooser):
        chosen, usual_chosen = chooser.relevance(told, both)
    usual_heading = usual.in_context().partition("\n")[0]
    covered = coverage(search, hit, text)
    mentions = _mentions(sentence, language, cases)
    is_place = all(case.topic in _PLACES for case in cases)
    is_headed = any(is_named(case, heading, language) for case in cases)
    is_not_staff = any(case.value in _NOT_STAFF for case in cases)
    features = {
        "chooser": chosen,
        "chooser_ahead": chosen - usual_chosen,
        "reranker_sentence": scores[unit],
        "reranker_sentence_behind": scores[unit] - best.sentences.get(usual, scores[unit]),
        "reranker_told": as_told,
        "reranker_told_ahead": as_told - usual_as_told,
        "lead_in_meaning": _cosine_lead(search, candidate, best),
        "lead_covered": confidence,
        "words_in_sentence": coverage(search, hit, sentence),
        "words_behind": covered - coverage(search, best.hit, usual.in_context()),
        "words_of_subject": float(_has_subject(search, unit, best)),
        "words_exclude": float(bool(_NEGATION.search(sentence))),
        "words_exclude_asked": bool(_NEGATION.search(sentence)) * coverage(search, hit, sentence),
        "words_whole_name": float(
            any(c.topic in _NAMES or _places_of(c.value, text, language) for c in cases)
        ),
        "words_usual_for_others": float(
            unit != usual and _is_for_others(usual.in_context(), language, search.cases)
        ),
        "lead_share": candidate.share,
        "lead_same_section": float(heading == usual_heading),
        "lead_same_document": float(hit.document == best.hit.document),
        "shape_headed": float(is_headed),
        "shape_opens": float(any(at < 3 for at in mentions)),
        "shape_someone_else": float(not (is_place or is_headed or mentions)),
        "shape_place": float(is_place),
        "shape_listed": float(unit.kind in ("row", "item")),
        "shape_not_staff": float(is_not_staff),
        "shape_personal": float(bool(_FIRST_PERSON.search(inquiry.whole))),
    }
    # The quote is built around a passage's best sentence, so that must be the asker's.
    if not candidate.sentences:
        scores = dict.fromkeys(units_in(hit, candidate.match), scores[unit]) | scores
    scores[unit] = max(scores.values()) + 0.01
    return Option(replace(candidate, sentences=scores, key_phrase=""), cases, features)


def _naming(search: Search, candidate: Candidate) -> list[Unit]:
    """The passage's likeliest sentences that name a case, themselves or by their headings."""
    hit, language, cases = candidate.hit, candidate.hit.document.language, search.cases
    if not any(is_named(case, as_read(hit, candidate.match), language) for case in cases):
        return []
    units = units_in(hit, candidate.match)
    # If the sentence that answers is for others, the rest of its section is no rule either.
    answering = max(candidate.sentences, key=candidate.sentences.__getitem__, default=None)
    if answering and _is_for_others(answering.in_context(), language, cases):
        own = [case for case in cases if case.topic in _NAMES]
        units = [unit for unit in units if _mentions(unit.in_context(), language, own)]
    named = [u for u in units if any(is_named(case, u.in_context(), language) for case in cases)]
    # "Full-time employees in Lyon" is no rule for a contractor in Lyon.
    named = [unit for unit in named if not _is_for_others(unit.in_context(), language, cases)]
    jobs = [case for case in cases if case.topic not in _PLACES]
    named = [
        unit
        for unit in named
        if unit.kind != "row" or is_by_office(unit) or _mentions(unit.in_context(), language, jobs)
    ]
    addressed = [unit for unit in named if _mentions(unit.in_context(), language, cases)]
    fits = {unit: cases_named(cases, unit.in_context(), language) for unit in addressed or named}
    fittest = [unit for unit, fit in fits.items() if fit == max(fits.values())]
    ranked = sorted(fittest, key=lambda unit: -coverage(search, hit, unit.in_context()))
    return ranked[:_MOST_SENTENCES]


def _has_subject(search: Search, unit: Unit, best: Candidate) -> bool:
    """Whether it has a word that is both in the question and in the usual rule's headings."""
    texts = (
        search.inquiry.focus,
        as_read(best.hit, best.match).partition("\n")[0],
        unit.excerpt.text,
    )
    return bool(set.intersection(*(set(terms(t, unit.hit.document.language)) for t in texts)))


def _mentions(text: str, language: str, cases: Sequence[Case]) -> list[int]:
    """Where the text names a case as the reader's own. "Ask your manager" does not."""
    said = words(text)
    return [
        place
        for case in cases
        for name in names_of(case)
        for place in _places_of(name, text, language)
        if case.topic != "role" or _SOMEONE_ELSES.isdisjoint(said[max(place - 2, 0) : place])
    ]


def _is_for_others(text: str, language: str, cases: Sequence[Case]) -> bool:
    """Whether the text names another value of one of the asker's topics, and not theirs."""
    named = set(values_in(text, language))
    topics = {topic for topic, _ in named}
    return any(
        (case.topic, case.value) not in named
        and (case.topic in topics or (case.value in _NOT_STAFF and bool(_STAFF.search(text))))
        for case in cases
    )


def values_in(text: str, language: str) -> Iterator[tuple[str, str]]:
    for topic, values in _NAMES.items():
        for value, names in values.items():
            if any(_places_of(name, text, language) for name in names.split(", ")):
                yield topic, value


def _places_asked_about(search: Search) -> set[str]:
    """Words of the question that stand where a place does, and that the documents capitalise."""
    question, where = search.inquiry.whole, _WHERE.get(search.inquiry.language, _WHERE["en"])
    found = " ".join(as_read(*passage) for passage in search.passages[:3])
    held = set(re.findall(r"(?<=[a-z,] )\w+|^\w+", found))
    placed = {first or second for first, second in where.findall(question)}
    titles = " ".join(f"{hit.title} {hit.section}" for hit in search.hits[:1])
    placed |= {name for name in re.findall(r"(?<=\w )[A-Z][a-z]+", question) if name in titles}
    return {
        words(word)[0]
        for word in placed
        if words(word) and terms(word, search.inquiry.language)
        if word.istitle() or (word.title() in held and word.lower() not in held)
        if not leading_date(f"1 {word} 2000")
    }


def _places_of(name: str, text: str, language: str) -> list[int]:
    """Where the name stands among the words of the text, in any inflection."""
    wanted, said = _stems(name, language), _stems(text, language)
    return [n for n in range(len(said)) if wanted and said[n : n + len(wanted)] == wanted]


@lru_cache(maxsize=512)
def _stems(text: str, language: str) -> tuple[str, ...]:
    # English stems would take "internal" for "intern", and "engine" for "engineer".
    if language == "en":
        return tuple(word.removesuffix("s") for word in words(text))
    return tuple(word.rstrip("aeio") if len(word) > 4 else word for word in words(text))


def _cosine_lead(search: Search, candidate: Candidate, best: Candidate) -> float:
    """Its cosine less the best's, over the range of the search's, so that embedders compare."""
    cosines = [match.similarity for _, match in search.passages]
    spread = max(max(cosines) - min(cosines), 1e-3)
    return (candidate.match.similarity - best.match.similarity) / spread


def _place(hit: Hit, match: Match) -> tuple[str, int]:
    return hit.document.id, match.passage.start
