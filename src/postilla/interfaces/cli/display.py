"""Answers and hits as a terminal shows them."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from postilla.answer.wording import remarks
from postilla.interfaces.cli.common import say, warn
from postilla.settings import Settings
from postilla.text.markers import one_line, printable
from postilla.types import CONTEXT_KEPT, Answer, Citation, Explanation, Hits, Link, Quoted, Verdict

_WORDS = {
    "en": {"sources": "Sources", "page": "page", "since": "in force since", "used": "Memory used"},
    "it": {"sources": "Fonti", "page": "pagina", "since": "in vigore dal", "used": "Memoria usata"},
}
_HEADING = "### "
_MARKER = re.compile(r"(?<!\\)\[doc-\d")
_BOLD = "\x1b[1m{}\x1b[22m"
_RED, _YELLOW, _MAGENTA = (f"\x1b[{code}m{{}}\x1b[39m" for code in (31, 33, 35))


def show_answer(pieces: Iterable[str | Answer]) -> Answer:
    """Print an answer as it arrives, then its sources and notices."""
    held = ""
    for piece in pieces:
        if isinstance(piece, Answer):
            answer = piece
        elif held or isinstance(piece, Quoted):
            held += piece  # only the Answer says how it should look
        else:
            say(piece, end="")
    _show_text(held, answer)
    for fact in answer.memories:
        say(f"{_words(answer)['used']}: {fact.content}")
    for notice in answer.notices:
        warn(notice)
    return answer


def _show_text(text: str, answer: Answer) -> None:
    print(_styled(text, answer), flush=True)
    _show_sources(answer)
    for remark in remarks(answer):
        say(one_line(remark))


def _show_sources(answer: Answer) -> None:
    if not answer.citations:
        return
    say(f"\n{_words(answer)['sources']}")
    places: dict[str, list[Citation]] = {}
    for citation in sorted(answer.citations, key=lambda citation: int(citation.label[4:])):
        if len({other.root for other in answer.citations if other.source == citation.source}) > 1:
            citation = replace(citation, source=f"{citation.root}/{citation.source}")
        places.setdefault(_place(citation, _words(answer)), []).append(citation)
    for place, cited in places.items():
        quotes = [f"      {_quote(one)}" for one in cited if answer.mode == "llm"]
        links = _link_lines((link for one in cited for link in one.links), 6)
        say("\n".join([f"  {place}", *quotes, *links]))


def show_stored(answer: Answer) -> None:
    """An earlier turn: its question, its answer and its sources."""
    say(f"> {answer.question}")
    _show_text(answer.answer, answer)


def show_quotes(answer: Answer) -> None:
    for one in answer.citations:
        lines = [_place(one, _words(answer)), f"    {_quote(one)}", *_link_lines(one.links, 4)]
        say("\n".join(lines))


def show_hits(hits: Hits, explain: bool, timed: bool = True) -> None:
    if not hits:
        say("Nothing was found. Check the filters, and `postilla status` for who may see what.")
    for rank, hit in enumerate(hits, 1):
        passage = hit.matches[0].passage
        place = (hit.source, hit.section, f"page {passage.page}" if passage.page else "", hit.date)
        say(f"{rank}. {_dotted(place)}")
        if explain:
            ranks = ", ".join(f"{stage} {place}" for stage, place in hit.ranks.items())
            say(f"   Ranks: {ranks}; score {hit.score:.2f}")
        lines = [f"   {line}" for line in passage.text.split("\n") if line]
        say("\n".join([*lines, *_link_lines(passage.links, 6), ""]))
    if explain and timed:
        show_timings(hits.timings_ms)


def show_explanation(why: Explanation, settings: Settings) -> None:
    """The search that was really run, and what the judge made of it."""
    inquiry, needs_context = why.search.inquiry, why.search.needs_context
    say(f"\nSearched for: {inquiry.question}")
    for typed, meant in inquiry.rewordings:
        say(f"  Read “{typed}” as “{meant}”")
    if inquiry.source:
        say(f"  Only in {one_line(inquiry.source)}")
    if needs_context is not None:
        verdict = "used" if needs_context >= CONTEXT_KEPT else "left out"
        say(
            f"  What came before was {verdict}: the chance that it is needed is {needs_context:.2f}"
        )
    for text, weight in inquiry.context:
        say(f"  With, at a weight of {weight:g}: {text}")
    say()
    show_hits(why.search.hits, explain=True, timed=False)
    low, high = settings.refusal_threshold, settings.sure_threshold
    say(f"Outcome: {why.outcome}" + (f", since {why.rule}" if why.rule else ""))
    say(f"  Confidence: {why.confidence:.2f} that it is covered; refused under {low:g}")
    say(f"  Certainty: {why.certainty:.2f} that the best passage answers; sure from {high:g}")
    say("The judge's vote")
    for source, section, share in why.passages:
        say(f"  {share:4.0%}  {_dotted((source, section))}")
    if why.evidence:
        say("For and against, in log-odds, compared with a usual question")
    for kind, odds in sorted(why.evidence.items(), key=lambda entry: -abs(entry[1])):
        say(f"  {odds:+.1f}  {kind}")


def show_verdict(verdict: Verdict) -> None:
    finding = "Supported" if verdict.supported else "Not supported"
    weaker = ", by the weaker similarity check" if verdict.check == "similarity" else ""
    reason = f": {verdict.reason}" if verdict.reason else ""
    say(f"{finding} (score {verdict.score:.2f}{weaker}){reason}")
    if cited := verdict.citation:
        lines = [f"  {_quote(cited)}", f"  {_place(cited, _WORDS['en'])}"]
        say("\n".join([*lines, *_link_lines(cited.links, 6)]))


def show_timings(timings: Mapping[str, float]) -> None:
    say("Time: " + ", ".join(f"{stage} {time:.0f} ms" for stage, time in timings.items()))


def _words(answer: Answer) -> Mapping[str, str]:
    return _WORDS.get(answer.language, _WORDS["en"])


def _place(citation: Citation, words: Mapping[str, str]) -> str:
    parts = (
        f"[{citation.label}] {citation.source}",
        citation.section,
        f"{words['page']} {citation.page}" if citation.page else "",
        citation.effective and f"{words['since']} {citation.effective}",
    )
    return _dotted(parts)


def _dotted(parts: Iterable[str | None]) -> str:
    return one_line(" · ".join(filter(None, parts)))


def _quote(citation: Citation) -> str:
    return f"“{' '.join(citation.quote.split())}”"


def _link_lines(links: Iterable[Link], indent: int) -> list[str]:
    """An address that the document writes out is not repeated."""
    lines = (
        link.url if link.text == link.url else f"{' '.join(link.text.split())}: {link.url}"
        for link in links
    )
    return [" " * indent + line for line in dict.fromkeys(lines)]


def _styled(text: str, answer: Answer) -> str:
    """The answer's text, or its last lines, safe to print and with a terminal's bold and colour."""
    is_plain = not sys.stdout.isatty() or bool(os.environ.get("NO_COLOR"))
    shown = []
    for heading, lines in _sections(printable(text), answer):
        if heading is not None:
            shown.append(heading if is_plain else _BOLD.format(heading))
        shown += lines if is_plain else _painted(lines, answer, is_headed=heading is not None)
    return "\n".join(shown)


def _sections(text: str, answer: Answer) -> Iterator[tuple[str | None, list[str]]]:
    quoted = {line for citation in answer.citations for line in citation.quote.split("\n")}
    heading: str | None = None
    lines: list[str] = []
    for line in text.split("\n"):
        # A document's own line may begin like a heading.
        if line.startswith(_HEADING) and line not in quoted and not _MARKER.search(line):
            yield heading, lines
            heading, lines = line.removeprefix(_HEADING), []
        else:
            lines.append(line)
    yield heading, lines


def _painted(lines: list[str], answer: Answer, is_headed: bool) -> list[str]:
    """Postilla's own remark opens the answer, or stands under a heading where nothing is cited."""
    colour = _colour(answer)
    first = next((number for number, line in enumerate(lines) if line), 0)
    painted = [_emphasised(line, answer) for line in lines]
    cited = lines if is_headed else lines[first : first + 1]
    if colour and any(lines) and not any(map(_MARKER.search, cited)):
        painted[first] = colour.format(lines[first])
    return painted


def _colour(answer: Answer) -> str | None:
    if answer.conflict:
        return _MAGENTA
    return {"unsure": _YELLOW, "refused": _RED}.get(answer.outcome)


def _emphasised(line: str, answer: Answer) -> str:
    if not answer.key_words:
        return line
    choices = "|".join(map(re.escape, sorted(answer.key_words, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?<!doc-)({choices})(?!\w)", _BOLD.format(r"\1"), line)
