"""Picks, from all that the sources say, the few statements that bear on one claim."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from postilla.answer.check.figures import agrees, without_figures
from postilla.answer.check.statements import Passage, Statement, stems
from postilla.models.embedder import Embedder
from postilla.text.figures import Figure, figures
from postilla.text.terms import words

_MOST_STATEMENTS = 5
_MOST_WORDS = 100  # the entailment model's time grows with each word that it reads
_HEADING_WEIGHT, _QUESTION_WEIGHT = 0.6, 0.3
# To be added, a statement near the main one must bring about one new word; a far one, several.
_NEAR_GAIN, _FAR_GAIN, _NEAR_STATEMENTS = 0.35, 1.25, 3
_FIGURE_WEIGHT = 1.8
_RUNNER_UP_GAP = 0.15  # in cosine
_SHORTEST_QUOTE = 2  # words
# A whole sentence such as "No." or "Not yet.", which is checked together with the next one.
BARE_YES_OR_NO = re.compile(r"(?:yes|no|sì|non?t?)(?:,?(?: [\w'’]+){1,3})?[.!]", re.IGNORECASE)
_OPENING = re.compile(
    r"(?:(?:yes|no|sì|however|also|in addition|additionally|tuttavia|inoltre|invece)[,.:!] )?"
    r"(?:(?:according to|as per|based on|under|secondo|in base a\w*) (?P<named>[^,]{1,80}), "
    r"|(?P<subject>(?:the|our|la|il) [^,]{1,80}?),? "
    r"(?:says|states|dice|prevede che|stabilisce che) (?:that |che )?)?",
    re.IGNORECASE,
)
A_DOCUMENT = re.compile(
    r"polic|handbook|document|source|guide|rules|regolamento|politica|manuale|font[ei]",
    re.IGNORECASE,
)
_IN_FORCE = re.compile(
    r"(?: ?\(|, )(?:effective|in (?:force|effect)|in vigore)"
    r"(?: since| from| as of| dal(?:l['’])?)?:? ?$",
    re.IGNORECASE,
)


def by_quote(
    quote: str, passages: Sequence[Passage], found: Sequence[Statement]
) -> list[Statement]:
    """The statements that hold these words, unbroken. Case and punctuation may differ."""
    said = re.findall(r"\w+", quote)
    if len(said) < _SHORTEST_QUOTE:
        return []
    pattern = re.compile(r"\b" + r"\W+".join(said) + r"\b", re.IGNORECASE)
    for index, passage in enumerate(passages):
        if at := pattern.search(passage.text):
            own = (statement for statement in found if statement.passage == index)
            return [s for s in own if s.place[0] < at.end() and at.start() < s.place[1]]
    return []


def by_words(
    claim: str,
    question: str,
    language: str,
    found: Sequence[Statement],
    quoted: Sequence[Statement],
) -> list[Statement]:
    """The quoted statements or the one that shares most with the claim, then those that add most.

    The question's words count a little, since "It takes two weeks" names no subject.
    """
    claimed = figures(claim, language)
    wanted = dict.fromkeys(stems(question, language), _QUESTION_WEIGHT)
    wanted |= dict.fromkeys(stems(claim, language), 1.0)
    holds = {statement: _shared(wanted, claimed, statement) for statement in found}
    counts = Counter(feature for features in holds.values() for feature in features)
    left = set(counts)

    def gain(statement: Statement) -> float:
        features = holds[statement].items()
        return math.fsum(weight / math.sqrt(counts[f]) for f, weight in features if f in left)

    def adds_enough(statement: Statement) -> bool:
        is_near = abs(places[statement] - places[chosen[0]]) <= _NEAR_STATEMENTS
        return gain(statement) >= (_NEAR_GAIN if is_near and not quoted else _FAR_GAIN)

    places = {statement: place for place, statement in enumerate(found)}
    chosen: list[Statement] = []
    room = _MOST_WORDS
    while len(chosen) < _MOST_STATEMENTS:
        fitting = [s for s in quoted if s not in chosen] or [
            s
            for s in found
            if not chosen or (len(s.text.split()) <= room and adds_enough(s))
            # The model mixes up the cells of two rows, so a second one is added only for a figure.
            if not (s.is_row and any(one.is_row for one in chosen))
            or any(f[0] == "#" for f in left & holds[s].keys())
        ]
        if not fitting:
            break
        best = max(fitting, key=lambda statement: (gain(statement), -len(statement.text)))
        chosen.append(best)
        left -= holds[best].keys()
        room -= len(best.text.split())
    return chosen


def _shared(
    wanted: dict[str, float], claimed: Sequence[Figure], statement: Statement
) -> dict[str, float]:
    """The claim's words and figures that the statement has, each with its weight."""
    held = statement.stems.intersection(wanted)
    own = stems(statement.text, statement.language) if held else frozenset()
    if statement.is_heading:  # it asserts nothing
        held = frozenset()
    agreed = (f"#{f.start}" for f in claimed if any(agrees(f, o) for o in statement.figures))
    weights = {word: wanted[word] * (1 if word in own else _HEADING_WEIGHT) for word in held}
    return weights | dict.fromkeys(agreed, _FIGURE_WEIGHT)


def by_meaning(
    claim: str, language: str, found: Sequence[Statement], embedder: Embedder
) -> tuple[list[Statement], float]:
    """Across languages: the nearest statement or two, and the cosine of the nearest.

    Figures are masked, or a misplaced one would match the statement that it was taken from.
    """
    texts = [without_figures(statement.text, statement.figures) for statement in found]
    vectors = embedder.embed_documents([without_figures(claim, figures(claim, language)), *texts])
    cosines = vectors[1:] @ vectors[0]
    order = cosines.argsort()[::-1][:2]
    best = float(cosines[order[0]])
    return [found[index] for index in order if cosines[index] >= best - _RUNNER_UP_GAP], best


def effective_dates(passages: Sequence[Passage]) -> list[Figure]:
    return [figure for passage in passages for figure in figures(passage.effective or "")]


def unattributed(claim: str, language: str, passages: Sequence[Passage]) -> str:
    """The claim without "yes" or "according to the policy", which no policy says of itself.

    A note such as "(in force since 1 May 2026)" goes too, if that is its source's date.
    """
    dates = effective_dates(passages)
    for figure in reversed(figures(claim, language) if dates else []):
        note = _IN_FORCE.search(claim, 0, figure.start)
        if note and any(agrees(figure, date) for date in dates):
            claim = claim[: note.start()] + claim[figure.end :].removeprefix(")")
    opening = _OPENING.match(claim)
    if not opening or not (rest := claim[opening.end() :].strip()):
        return claim
    if named := opening["named"] or opening["subject"]:
        titles = stems(" ".join(passage.title for passage in passages), language)
        is_a_source = A_DOCUMENT.search(named) and not figures(named, language)
        if not (is_a_source or stems(named, language) <= titles):
            return claim
    return rest[0].upper() + rest[1:]


def with_opening(parts: Sequence[str]) -> list[str]:
    """The sentences, with a first one such as "No." joined to the one that gives the reason."""
    is_bare = len(parts) > 1 and BARE_YES_OR_NO.fullmatch(parts[0])
    return [" ".join(parts[:2]), *parts[2:]] if is_bare else list(parts)


def is_copied(claim: str, statement: Statement) -> bool:
    return words(claim) == words(statement.text)
