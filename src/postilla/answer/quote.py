"""Writes each outcome out of the documents' own sentences."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from postilla.answer.cases import alternatives
from postilla.answer.conflicts import other_cases, rival_of
from postilla.answer.features import Candidate
from postilla.answer.judge import Judgement
from postilla.answer.selection import Selection, as_taught, best_unit, select
from postilla.answer.units import Unit
from postilla.answer.wording import phrase
from postilla.text.figures import figures
from postilla.text.markers import escape_markers
from postilla.text.passages import heading_path
from postilla.text.terms import query_terms, terms
from postilla.types import Answer, Citation, Claim, Hit, Nearby

SURE_WORDS, UNSURE_WORDS = 120, 250
_UNSURE_PASSAGES = _NEAREST = 3
# A sure answer runs on into the next passage of its section, if that has this much of the vote.
_NEIGHBOURS_SHARE = 0.05
_NUMBERED = re.compile(r"\(?(\d+(\.\d+)*[.)]|\d+(\.\d+)+|[a-z][.)])\s")


@dataclass(frozen=True, slots=True)
class _Part:
    """What one question of a message gets."""

    judgement: Judgement
    opening: str = ""
    selections: Sequence[Selection] = ()


def quoted_answer(question: str, judgements: Sequence[Judgement]) -> Answer:
    """One answer to all the questions of a message. It is sure only if each of them is."""
    language = judgements[0].search.inquiry.language
    open_ones = [one for one in judgements if one.outcome != "refused"]
    if not open_ones:
        return refusal(question, [hit for one in judgements for hit in one.search.hits], language)
    # The rule for the asker's case is meant to differ from the usual one.
    rivals = [None if one.cases else rival_of(one) for one in judgements]
    is_sure = all(one.outcome == "sure" for one in judgements) and not any(rivals)
    room = (SURE_WORDS if is_sure else UNSURE_WORDS) // len(open_ones)
    parts = [_part(one, rival, room) for one, rival in zip(judgements, rivals, strict=True)]

    paragraphs, citations, claims, is_cut = [], [], [], False
    labels: dict[str, str] = {}
    for number, part in enumerate(parts, 1):
        if len(parts) > 1:  # by number, since the asker's words may be stored only as the question
            paragraphs.append(_heading(phrase("question", language, str(number))))
        paragraphs += [part.opening] if part.opening else []
        for selection in part.selections:
            hit, units = selection.candidate.hit, sorted(selection.units, key=_start)
            label = labels.setdefault(hit.document.id, f"doc-{len(labels) + 1}")
            if part.opening:
                paragraphs.append(_heading(heading_path(hit.title, units[0].excerpt.section)))
            stretches = list(_stretches(units))
            paragraphs += ["\n".join(map(_line, stretch)) for stretch in stretches]
            paragraphs[-1] += f" [{label}]"
            if selection.cut_short or _runs_on(units[0], units[-1], part.judgement):
                paragraphs[-1] += "\n…"
                is_cut = True
            citations += [Citation.of(label, hit.document, u.excerpt) for s in stretches for u in s]
            claims += [Claim(escape_markers(unit.excerpt.text), (label,), True) for unit in units]
    return Answer(
        question,
        True,
        "\n\n".join(paragraphs),
        citations=tuple(dict.fromkeys(citations)),
        claims=tuple(claims),
        notices=(phrase("cut_short", language),) if is_cut else (),
        key_words=tuple(dict.fromkeys(word for part in parts for word in _key_words(part))),
        memories=tuple(dict.fromkeys(c.fact for one in open_ones for c in one.cases if c.fact)),
        language=language,
        outcome="sure" if is_sure else "unsure",
        conflict=any(rivals),
    )


def refusal(question: str, hits: Sequence[Hit], language: str) -> Answer:
    documents = list(dict.fromkeys(hit.document for hit in hits))[:_NEAREST]
    nearest = tuple(Nearby(d.source, d.title, d.id) for d in documents)
    lines = [phrase("refusal", language)]
    if nearest:
        lines[0] += f" {phrase('nearest', language)}"
        lines += [escape_markers(f"- {near.title} ({near.source})") for near in nearest]
    notices = () if hits else (phrase("nothing_searched", language),)
    text = "\n".join(lines)
    return Answer(question, False, text, nearest=nearest, notices=notices, language=language)


def _part(judgement: Judgement, rival: Candidate | None, room: int) -> _Part:
    inquiry, candidates, cases = judgement.search.inquiry, judgement.candidates, judgement.cases
    if judgement.outcome == "refused":
        return _Part(judgement, phrase("refusal", inquiry.language))
    if judgement.taught:
        return _Part(judgement, "", [as_taught(candidates[0], min(room, SURE_WORDS))])
    if rival:
        both = [select([one], inquiry, room // 2, narrow=True) for one in (candidates[0], rival)]
        return _Part(judgement, phrase("conflict", inquiry.language), both)
    if judgement.outcome == "sure":
        best, *_ = _passages([one for one in candidates if one.share >= _NEIGHBOURS_SHARE])
        room, beside = min(room, SURE_WORDS), Selection(best[0], min(room, SURE_WORDS) // 2)
        known = judgement.search.cases
        units = (
            alternatives(best_unit(best[0]), known, candidates[1:])
            if cases
            else other_cases(judgement)
        )
        beside.cut_short = not all(map(beside.add, units))
        chosen = select(best, inquiry, room - beside.words, cases, narrow=True)
        beside.units = [unit for unit in beside.units if not cases or unit not in chosen.units]
        return _Part(judgement, "", [chosen, beside] if beside.units else [chosen])
    opening = phrase("unsure", inquiry.language)
    if names := ", ".join(f"“{escape_markers(name)}”" for name in judgement.unmentioned):
        opening += f" {phrase('unmentioned', inquiry.language, names)}"
    shown = _passages(candidates)[:_UNSURE_PASSAGES]
    sizes = [sum(len(one.match.passage.text.split()) for one in own) for own in shown]
    selections: list[Selection] = []
    for place, own in enumerate(shown):
        # Each takes what it needs, but leaves the later ones most of an even share.
        kept = sum(min(size, room // (len(shown) + 1)) for size in sizes[place + 1 :])
        left = room - sum(earlier.words for earlier in selections) - kept
        needs = sizes[place] + max(0, room - sum(sizes)) // len(shown)
        selections.append(
            select(own, inquiry, min(left, needs), cases, narrow=bool(cases) and not place)
        )
    return _Part(judgement, opening, selections)


def _passages(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    """Best first. A long section is searched in pieces; those that touch are one passage."""
    groups: list[list[Candidate]] = []
    for candidate in candidates:
        if own := next((g for g in groups if any(_touch(candidate, one) for one in g)), None):
            own.append(candidate)
        elif all(candidate.match.passage.text != g[0].match.passage.text for g in groups):
            groups.append([candidate])
    return groups


def _touch(one: Candidate, other: Candidate) -> bool:
    ours, theirs = one.match.passage, other.match.passage
    is_beside = min(abs(ours.start - theirs.end), abs(theirs.start - ours.end)) <= len("\n\n")
    return is_beside and (one.hit.document, ours.section) == (other.hit.document, theirs.section)


def _runs_on(first: Unit, last: Unit, judgement: Judgement) -> bool:
    """Whether the list or table goes on in another chunk, before or after."""
    chunk = last.hit.chunk
    ends_open = (last.hit.document.id, last.excerpt.end) in judgement.search.open_lists
    return ends_open or (first.excerpt == chunk.opening)


def _start(unit: Unit) -> int:
    return unit.excerpt.start


def _heading(text: str) -> str:
    return f"### {escape_markers(' '.join(text.split()))}"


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
    is_apart = right.start - left.end != 1 or left.start < second.hit.chunk.start
    if is_apart or "code" in (first.kind, second.kind):
        return None
    return replace(first, excerpt=second.hit.chunk.excerpt(left.start, right.end))


def _line(unit: Unit) -> str:
    text = escape_markers(unit.excerpt.text)
    return f"- {text}" if unit.kind == "item" and not _NUMBERED.match(text) else text


def _key_words(part: _Part) -> Iterator[str]:
    """The words that answer, and the figures and asked-about words of each best sentence."""
    inquiry = part.judgement.search.inquiry
    for selection in part.selections:
        # Emphasis would single out one sentence or row, which only a sure answer may do.
        if part.judgement.outcome != "sure" or sum(u.kind == "row" for u in selection.units) > 1:
            continue
        text, language = selection.units[-1].excerpt.text, selection.candidate.hit.document.language
        if best_unit(selection.candidate) in selection.units:
            text = best_unit(selection.candidate).excerpt.text
        if (key := selection.candidate.key_phrase.strip()) and key in text:
            yield key
        asked = set(query_terms(inquiry.focus, inquiry.language, [language]))
        yield from (figure.text for figure in figures(text, language) if figure.unit)
        yield from (
            w
            for w in re.findall(r"\b[^\W\d]\w{2,}", text)
            if asked.intersection(terms(w, language))
        )
