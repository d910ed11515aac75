"""One self-contained page: the figures, the recall curve, and what went wrong."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from statistics import fmean

from postilla.eval import metrics, wording
from postilla.eval.answers import CONFLICTS
from postilla.eval.intervals import Estimate
from postilla.eval.questions import Question
from postilla.eval.run import Run, main_k
from postilla.eval.wording import Fault, faults
from postilla.text.markers import printable

# Okabe and Ito's colours, with dashes for print.
_PENS = {
    "keyword": ("#e69f00", "2 4"),
    "vector": ("#009e73", "8 4"),
    "hybrid": ("#cc79a7", "12 4 2 4"),
    "reranked": ("#0072b2", "none"),
    "textbook": ("#888888", "4 4"),
}
_HEAD = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Postilla evaluation</title>
<style>
:root { color-scheme: light dark; --rule: #8884; --quiet: light-dark(#555, #aaa) }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem;
  overflow-wrap: break-word }
h2 { margin-top: 2.5rem } h3 { font-size: 1rem; margin: 0 }
.table { overflow-x: auto } table { border-collapse: collapse; width: 100% }
th, td { text-align: left; padding: .3rem .6rem; border-bottom: 1px solid var(--rule) }
td { font-variant-numeric: tabular-nums } small { color: var(--quiet) }
article { border: 1px solid var(--rule); border-radius: 6px; padding: .8rem 1rem; margin: 1rem 0 }
article p { margin: .5rem 0 } pre { overflow-x: auto }
blockquote { margin: .3rem 0; padding-left: .8rem; border-left: 3px solid var(--rule);
  white-space: pre-line }
svg { width: 100%; height: auto; font-size: 13px } svg text { fill: currentColor }
</style></head><body><main><h1>Postilla evaluation</h1>"""


def html_report(run: Run, further: Sequence[str] = ()) -> str:
    """`further` holds the lines of any calibration, comparison or sweep."""
    return printable("\n".join([_HEAD, *_sections(run, further), "</main></body></html>\n"]))


def _sections(run: Run, further: Sequence[str]) -> Iterator[str]:
    if run.answers:
        yield from _answers(run)
    for warning in wording.label_warnings(run):
        yield f"<p>{escape(warning)}</p>"
    yield f"<h2>Search</h2><p>{escape(wording.search_headline(run))}</p>"
    yield _table(
        ["Measure", *(wording.STAGE_NAMES[stage] for stage in run.figures)],
        (
            [_measure(name), *(_figure(name, column[name]) for column in run.figures.values())]
            for name in run.figures[run.final]
        ),
    )
    yield f"<p><small>{wording.search_note(run)}</small></p>"
    yield "<h2>Evidence found in the first K results</h2>"
    yield from _recall_curve(run)
    if further:
        text = escape("\n".join(further).strip())
        yield f"<h2>Settings and comparisons</h2><pre>{text}</pre>"
    if doubtful := faults(run):
        yield f"<h2>Answers to look at ({len(doubtful)})</h2>"
    for fault in doubtful:
        yield from _fault(fault)
    yield f"<h2>Missed: not among the first {main_k(run.ks)} results ({len(run.missed)})</h2>"
    for question in run.missed:
        yield from _miss(run, question)
    if bad := run.labels.bad_labels:
        yield f"<h2>Labels that were not counted ({len(bad)})</h2>"
        cells = ([b.id, b.source, b.quote or "", b.problem] for b in bad)
        yield _table(["Question", "File", "Quote", "Problem"], ([*map(escape, r)] for r in cells))
    yield "<h2>How this was run</h2>"
    setup = ([name, escape(str(value))] for name, value in run.setup.items() if value != "")
    yield _table(["Setting", "Value"], setup)


def _answers(run: Run) -> Iterator[str]:
    yield f"<h2>Answers</h2><p>{wording.answer_headline(run)}</p>"
    rows = [
        [wording.ANSWER_NAMES[name], _figure(name, figure), counts, f"<code>{name}</code>"]
        for name, figure, counts in wording.answer_rows(run)
    ]
    rows.append([wording.CONFLICTS_NAME, "", str(run.conflicts), f"<code>{CONFLICTS}</code>"])
    yield _table(["Measure", "Share", "Count", "Name"], rows)
    yield f"<p><small>{wording.ANSWER_NOTE}</small></p>"


def _fault(fault: Fault) -> Iterator[str]:
    answer = fault.answer
    chances = {"confidence": answer.confidence, "certainty": answer.certainty}
    known = " · ".join(f"{name} {n:.2f}" for name, n in chances.items() if n is not None)
    yield from _opening(fault.question)
    yield f"<p><b>{escape(fault.problem.capitalize())}</b> <small>{known}</small></p>"
    yield f"{_quote(answer.text)}</article>"


def _opening(question: Question) -> Iterator[str]:
    yield f"<article><h3>{escape(question.text)} <small>{escape(question.id)}</small></h3>"
    for label in question.evidence:
        yield f"<p><b>Wanted</b> {escape(label.source)}</p>{_quote(label.quote)}"


def _miss(run: Run, question: Question) -> Iterator[str]:
    yield from _opening(question)
    ranks = (
        f"{wording.STAGE_NAMES[stage]}: {wording.place(results[question.id].rank)}"
        for stage, results in run.stages.items()
    )
    yield f"<p><small>{' · '.join(ranks)}</small></p>"
    for rank, found in enumerate(run.stages[run.final][question.id].top, 1):
        origin = escape(" · ".join(filter(None, (found.source, found.section))))
        yield f"<p><b>Result {rank}</b> {origin}</p>{_quote(found.text)}"
    yield "</article>"


def _recall_curve(run: Run) -> Iterator[str]:
    depth = max(metrics.CUTOFF, *run.ks)
    curves = {
        stage: [
            fmean(metrics.recall(result.ranks, k) for result in results.values())
            for k in range(1, depth + 1)
        ]
        for stage, results in run.stages.items()
    }
    floor = min(8, int(10 * min(curve[0] for curve in curves.values())))  # in tenths

    def x(k: int) -> float:
        return round(50 + 560 * (k - 1) / (depth - 1), 1)

    def y(value: float) -> float:
        return round(270 - 255 * (10 * value - floor) / (10 - floor), 1)

    yield '<svg viewBox="0 0 760 320" role="img" aria-label="Recall at each depth, by stage">'
    for tenth in range(floor, 11):
        level = y(tenth / 10)
        yield f'<path d="M50 {level}H610" stroke="#8884"/>'
        yield f'<text x="42" y="{level + 4}" text-anchor="end">{tenth * 10}%</text>'
    for k in range(1, depth + 1, max(1, depth // 10)):
        yield f'<text x="{x(k)}" y="290" text-anchor="middle">{k}</text>'
    yield '<text x="330" y="312" text-anchor="middle">K, the number of results read</text>'
    for number, (stage, curve) in enumerate(curves.items()):
        colour, dashes = _PENS[stage]
        width = 5 if stage == "hybrid" else 2.5  # it often runs under the re-ranked line
        pen = f'fill="none" stroke="{colour}" stroke-width="{width}" stroke-dasharray="{dashes}"'
        line = " ".join(f"{x(k)},{y(value)}" for k, value in enumerate(curve, 1))
        level = 20 + 24 * number
        yield f'<polyline points="{line}" {pen}/><path d="M630 {level}h36" {pen}/>'
        yield f'<text x="674" y="{level + 4}">{wording.STAGE_NAMES[stage]}</text>'
    yield "</svg>"


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are markup already."""
    head = "".join(f"<th>{cell}</th>" for cell in heads)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f'<div class="table" tabindex="0"><table><tr>{head}</tr>{body}</table></div>'


def _measure(name: str) -> str:
    return {"median_ms": "Median time", "p95_ms": "p95 time"}.get(name, wording.figure_name(name))


def _figure(name: str, figure: Estimate) -> str:
    scale, unit = (1, "&nbsp;ms") if name.endswith("_ms") else (100, "%")
    value, low, high = (f"{scale * n:.0f}" for n in (figure.value, figure.low, figure.high))
    return f"{value}{unit}&nbsp;<small>({low}–{high})</small>"


def _quote(text: str | None) -> str:
    return f"<blockquote>{escape(text)}</blockquote>" if text else ""
