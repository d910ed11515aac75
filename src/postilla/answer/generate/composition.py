"""Builds a generated answer from its sentences, checking each before it is shown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from time import perf_counter

from postilla.answer.check.figures import unstated
from postilla.answer.check.negation import is_negative
from postilla.answer.check.statements import Passage, Source, Statement, statements
from postilla.answer.check.verdicts import Review, Support, remark_in, support, unsupported
from postilla.answer.generate.drafts import MARKS, Draft, Reference
from postilla.answer.generate.prompts import NOT_COVERED
from postilla.models.suite import Models
from postilla.text.figures import figures
from postilla.text.markers import escape_markers
from postilla.types import Citation, Claim, Notice

_FRAGMENT_WORDS = 6
_MOST_CITED = 5  # a sentence that cites more is checked against the first of them
_MOST_SENTENCES = 100
_OPENING_CONDITION = re.compile(r"(?:if|when|unless|only|for|se|quando|solo|per)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Sentence:
    draft: Draft
    lead_in: Draft | None  # if it means something only after that
    cited: Sequence[int]  # the sources that it was checked against, by the model's numbers
    found: Support


class Composition:
    """Sentences are shown as they come, until one is in doubt; the rest wait for the end.

    The whole reply waits if it opens with anything but a cited, supported sentence: that may
    turn out to be reasoning, or a word before a tool call.
    """

    def __init__(
        self, sources: Sequence[Source], asked: str, models: Models, language: str, strict: bool
    ) -> None:
        """`asked` is the question, with all else that is known of the asker's case."""
        self._sources, self._asked, self._models = sources, asked, models
        self._all_passages = [source.passage for source in sources]
        self._language, self._strict = language, strict
        self._labels: dict[int, str] = {}  # by the number that the model was given
        self._lead_in: Draft | None = None
        self._shown_lead_in: Draft | None = None
        self._held: list[_Sentence] = []
        self._unread: list[Draft] = []
        self._taken = 0
        self.text = ""
        self.claims: list[Claim] = []
        self.citations: list[Citation] = []
        self.declined = False  # it said that the sources do not answer
        self.dropped = 0
        self.used_weaker_check = False
        self.seconds = 0.0

    @property
    def supported(self) -> bool:
        return bool(self.citations)

    @property
    def is_full(self) -> bool:
        return self._taken >= _MOST_SENTENCES

    def add(self, draft: Draft) -> str:
        """The text that may now be shown."""
        if self.is_full:
            return ""
        self._taken += 1
        if self._held:
            self._unread.append(draft)
        elif sentence := self._checked(draft):
            opens_well = sentence.draft.references and sentence.found.statements
            is_clear = self.supported or (opens_well and sentence.found.verdict.supported)
            if is_clear and not sentence.found.in_doubt:
                return self._write(sentence)
            self._held.append(sentence)
        return ""

    def finish(self, review: Review) -> str:
        """The rest of the text; none if no sentence at all is supported."""
        self._held += filter(None, map(self._checked, self._unread))
        reviewed = iter(review([one.found for one in self._held if one.found.in_doubt]))
        held = [replace(s, found=next(reviewed)) if s.found.in_doubt else s for s in self._held]
        rest = "".join([self._write(sentence) for sentence in held])
        return rest if self.supported else ""

    def _checked(self, draft: Draft) -> _Sentence | None:
        """None for a line that is no sentence of the answer."""
        # With a space the words may be a policy's own, as in "Fines are NOT COVERED".
        if NOT_COVERED in draft.text.replace("\\", "") or draft.text.rstrip(".") == "NOT COVERED":
            self.declined = True
            return None
        if draft.text.endswith(":") and not draft.bullet:
            self._lead_in = draft
            return None
        if self._is_echo(draft):
            return None
        started = perf_counter()
        if "\n" in draft.gap and not draft.bullet:  # an item's second sentence ends no list
            self._lead_in = None
        above = self._lead_in if draft.bullet else None
        if above and not draft.references:
            inherited = (Reference(len(draft.text), one.numbers) for one in above.references)
            draft = replace(draft, references=tuple(inherited))
        lead_in = above if above and self._needs(above, draft) else None
        claim = f"{lead_in.text} {draft.text}" if lead_in else draft.text
        sentence = _Sentence(draft, lead_in, *self._check(claim, draft))
        self.seconds += perf_counter() - started
        return sentence

    def _is_echo(self, draft: Draft) -> bool:
        """Whether the line only repeats a source's title, which would pass the check as a claim."""
        title = " ".join(draft.text.partition("(in force since")[0].split()).rstrip(".")
        return not draft.bullet and any(
            title in (p.title, p.section, p.heading(p.section)) for p in self._all_passages
        )

    def _needs(self, lead_in: Draft, item: Draft) -> bool:
        """Whether an item means something only after its lead-in. If not, that is left out."""
        fragment = len(item.text.split()) < _FRAGMENT_WORDS or item.text[0].islower()
        text, language = lead_in.text, self._language
        qualifies = (
            is_negative(text, language) or figures(text, language) or _OPENING_CONDITION.match(text)
        )
        return fragment or bool(qualifies)

    def _check(self, claim: str, draft: Draft) -> tuple[Sequence[int], Support]:
        """A sentence that cites nothing is a remark, or is looked for in every source."""
        every = range(1, len(self._sources) + 1)
        if not draft.references:
            if remark := remark_in(claim, self._asked, self._passages(every), self._models):
                return (), remark
            return every, support(claim, self._passages(every), self._models, self._asked, None)
        named = (number for one in draft.references for number in one.numbers if number in every)
        cited = list(dict.fromkeys(named))[:_MOST_CITED]
        if not cited:
            return (), unsupported(
                claim, Notice("it cites a source that does not exist", "no_source")
            )
        quotes = [quote for one in draft.references for quote in one.quotes]
        found = support(claim, self._passages(cited), self._models, self._asked, quotes)
        if not found.verdict.supported:
            remark = remark_in(claim, self._asked, self._passages(every), self._models)
            found = remark if remark and remark.is_gap else found
        may_pass = found.verdict.supported or found.in_doubt
        if may_pass and (reason := self._misattributed(draft, cited)):
            found = unsupported(claim, reason)
        return cited, found

    def _misattributed(self, draft: Draft, cited: Sequence[int]) -> str | None:
        """In "60 euros [doc-1] or 90 [doc-2]" each figure must be in the source named after it."""
        start = 0
        for reference in draft.references if len(draft.references) > 1 else ():
            claimed = figures(draft.text[start : reference.position], self._language)
            own = [number for number in reference.numbers if number in cited]
            start, elsewhere = reference.position, statements(self._passages(cited))
            for figure in unstated(claimed, statements(self._passages(own))) if own else ():
                if not unstated([figure], elsewhere):
                    return f"another source than the one named says {figure.text}"
        return None

    def _passages(self, numbers: Sequence[int]) -> list[Passage]:
        return [self._all_passages[number - 1] for number in numbers]

    def _write(self, sentence: _Sentence) -> str:
        draft, lead_in, found = sentence.draft, sentence.lead_in, sentence.found
        verdict, before = found.verdict, len(self.text)
        self.declined |= found.is_gap
        if self._strict and not verdict.supported:
            self.dropped += 1
            return ""
        if lead_in and lead_in is not self._shown_lead_in:
            self._append(lead_in.gap, escape_markers(lead_in.text))
            self._shown_lead_in = lead_in
        evidence: dict[int, list[Statement]] = {}
        for statement in found.statements if verdict.supported else ():
            evidence.setdefault(sentence.cited[statement.passage], []).append(statement)
        shown, quoted = self._cited(draft, evidence)
        kind = verdict.kind if verdict.supported or draft.references else "uncited"
        if marks := MARKS.get(kind):
            shown += f" {marks.get(self._language, marks['en'])}"
        self._append(draft.gap, draft.bullet + shown)
        self.used_weaker_check |= verdict.check == "similarity" and verdict.supported
        labels = tuple(dict.fromkeys(citation.label for citation in quoted))
        quotes = tuple(citation.quote for citation in quoted)
        self.claims.append(
            Claim(found.claim, labels, verdict.supported, verdict.reason, verdict.kind, quotes)
        )
        return self.text[before:]

    def _cited(
        self, draft: Draft, evidence: dict[int, list[Statement]]
    ) -> tuple[str, list[Citation]]:
        """The sentence with its markers renumbered, less those that support nothing in it."""
        unnamed = Reference(len(draft.text.rstrip(".!")), tuple(evidence))
        places: dict[int, dict[int, None]] = {}
        for reference in draft.references or [unnamed]:
            for number in reference.numbers:
                if number in evidence:
                    places.setdefault(reference.position, {})[number] = None
        shown, start, quoted = "", 0, []
        for position, numbers in sorted(places.items()):
            shown += f"{escape_markers(draft.text[start:position])} "
            for number in numbers:
                quoted += self._cite(number, evidence[number])
                shown += f"[{self._labels[number]}]"
            start = position
        return shown + escape_markers(draft.text[start:]), list(dict.fromkeys(quoted))

    def _cite(self, number: int, evidence: Sequence[Statement]) -> list[Citation]:
        label = self._labels.setdefault(number, f"doc-{len(self._labels) + 1}")
        source = self._sources[number - 1]
        places = sorted({place for one in evidence for place in (one.lead, one.place) if place})
        own = [Citation.of(label, source.document, source.excerpt(place)) for place in places]
        self.citations += [citation for citation in own if citation not in self.citations]
        return own

    def _append(self, gap: str, text: str) -> None:
        self.text += gap + text if self.text else text
