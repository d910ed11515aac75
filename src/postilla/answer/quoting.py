"""Writes an answer out of the documents' own sentences."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from postilla.answer.relevance import Readout
from postilla.answer.selection import Selection
from postilla.answer.units import Unit
from postilla.answer.wording import phrase
from postilla.text.figures import figures
from postilla.text.markers import escape_markers
from postilla.text.terms import query_terms, terms
from postilla.types import Answer, Citation, Claim, Inquiry

_NUMBERED = re.compile(r"\(?(\d+(\.\d+)*[.)]|\d+(\.\d+)+|[a-z][.)])\s")
_MAX_KEY_PHRASE_WORDS = 8


def quoted_answer(
    question: str, inquiry: Inquiry, selection: Selection, readout: Readout | None, caveat: str
) -> Answer:
    """The best sentence's document comes first; within a document, the order is its own."""
    documents = list(dict.fromkeys(unit.hit.document for unit in selection.units))
    opening = phrase("conflict", inquiry.language) if selection.conflict else caveat
    paragraphs = [opening] if opening else []
    citations, claims = [], []
    for number, document in enumerate(documents, 1):
        label = f"doc-{number}"
        own = [unit for unit in selection.units if unit.hit.document == document]
        own.sort(key=lambda unit: unit.excerpt.start)
        claims += [Claim(escape_markers(unit.excerpt.text), (label,), True) for unit in own]
        for stretch in _stretches(own):
            citations += [Citation.of(label, document, unit.excerpt) for unit in stretch]
            paragraphs.append("\n".join(map(_line, stretch)) + f" [{label}]")
    return Answer(
        question,
        True,
        "\n\n".join(paragraphs),
        citations=tuple(citations),
        claims=tuple(claims),
        notices=(phrase("cut_short", inquiry.language),) if selection.cut_short else (),
        key_words=_key_words(inquiry, selection, readout),
        memories=tuple(dict.fromkeys(fact for pick in selection.picks for fact in pick.facts)),
        language=inquiry.language,
        conflict=selection.conflict,
        outcome="unsure" if caveat else "sure",
    )


def _stretches(units: Sequence[Unit]) -> Iterator[list[Unit]]:
    """Neighbouring sentences become one quote; a list or a table stays under what leads it."""
    stretch: list[Unit] = []
    for unit in units:
        last = stretch[-1] if stretch else None
        if last and last.block == unit.block and (joined := _joined(last, unit)):
            stretch[-1] = joined
        elif last is None or _continues(last, unit):
            stretch.append(unit)
        else:
            yield stretch
            stretch = [unit]
    yield stretch


def _continues(last: Unit, unit: Unit) -> bool:
    if unit.kind not in ("item", "row"):
        return False
    if unit.lead and unit.lead.end in (last.excerpt.end, last.lead and last.lead.end):
        return True
    return last.kind == unit.kind and unit.excerpt.start - last.excerpt.end == 1


def _joined(first: Unit, second: Unit) -> Unit | None:
    left, right = first.excerpt, second.excerpt
    if right.start - left.end != 1 or "code" in (first.kind, second.kind):
        return None
    return replace(first, excerpt=first.hit.chunk.excerpt(left.start, right.end))


def _line(unit: Unit) -> str:
    text = escape_markers(unit.excerpt.text)
    return f"- {text}" if unit.kind == "item" and not _NUMBERED.match(text) else text


def _key_words(inquiry: Inquiry, selection: Selection, readout: Readout | None) -> tuple[str, ...]:
    """The words that answer, the figures, and the words that were asked about."""
    found = []
    if readout and readout.margin > 0 and len(readout.words.split()) <= _MAX_KEY_PHRASE_WORDS:
        found += [readout.words for unit in selection.units if readout.words in unit.excerpt.text]
    for pick in selection.picks:
        text, language = pick.unit.excerpt.text, pick.unit.hit.document.language
        asked = set(query_terms(inquiry.focus, inquiry.language, [language]))
        found += [figure.text for figure in figures(text, language) if figure.unit]
        found += [
            w
            for w in re.findall(r"\b[^\W\d]\w{2,}", text)
            if asked.intersection(terms(w, language))
        ]
    return tuple(dict.fromkeys(word for word in found if word.strip()))
