"""python -m training.taught HANDBOOKS WORK: refits the matching of taught questions.

It takes about ten minutes on one core, and rewrites src/postilla/weights/taught.json.
"""

import json
import pickle
import random
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from postilla import Asker, Postilla
from postilla.answer import taught
from postilla.models.suite import DEFAULTS
from postilla.models.weights import SHIPPED, TAUGHT_FILE, Features, Linear, Matcher
from postilla.service.ask import HITS
from postilla.service.following import Follower
from postilla.service.request import Request, Stopwatch
from postilla.service.searching import Searcher
from postilla.text.passages import heading_path
from training.fit import rounded, standardised
from training.questions import DATA, HANDBOOKS, Question, folder_of, questions_of

_PENALTY, _FOLDS = 3.0, 5
_NEIGHBOURS, _SEARCHED = 5, 16  # other questions of the handbook, among this many of the nearest
_STRANGERS = 3
_MARGIN = 40  # characters; evidence as near as this may answer both questions
# The look-alikes were written to be nearer than the paraphrases, so a free fit would learn that
# being near is a bad sign.
_FOR = ("embedder", "words_shared", "words_quoted", "reranker_forward", "reranker_back")
_AGAINST = ("words_in_rival", "words_swapped", "words_name_dropped", "words_negated")


@dataclass(frozen=True)
class Example:
    taught: str
    kind: str  # "same", "other" (a look-alike), "neighbour" or "stranger"
    stages: Sequence[Features]
    difference: str | None


def written(handbook: str) -> list[dict]:
    """The labelled rows, with unrelated questions added so that the fit sees other topics too."""
    lines = (DATA / "training" / "taught.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if row["handbook"] == handbook]
    chance = random.Random(0)
    for row in rows:
        others = [text for other in rows if other is not row for text in other["same"]]
        row["stranger"] = chance.sample(others, _STRANGERS)
    return rows


def observed(handbook: str, folder: Path, app: Postilla) -> Iterator[Example]:
    questions = [
        q for q in questions_of(handbook, folder, app) if not q.earlier and q.kind != "story"
    ]
    vectors = app.models.embedder.embed_queries([question.text for question in questions])
    numbers = {question.text: number for number, question in enumerate(questions)}
    ids = {document.source: document.id for document in app.documents()}
    follower = Follower(app._parts, "default")
    # The matching reads nothing that re-ranking adds.
    searcher = Searcher(app._parts, Request("", Asker("")), HITS, "hybrid", Stopwatch())
    for row in written(handbook):
        if row["question"] not in numbers:
            continue
        question, vector = questions[numbers[row["question"]]], vectors[numbers[row["question"]]]
        source, start, end = question.evidence[0]
        if not ((text := follower.text(ids[source])) and (own := text.sentences(start, end))):
            continue
        quote = text.stretch(own[0].start, own[-1].end).excerpt
        passage = f"{heading_path(text.document.title, quote.section)}\n{quote.text}"
        nearest = (questions[number] for number in np.argsort(-(vectors @ vector))[:_SEARCHED])
        row["neighbour"] = [one.text for one in nearest if _apart(one, question)][:_NEIGHBOURS]
        for kind in ("same", "other", "neighbour", "stranger"):
            for search in map(searcher.search, row[kind]):
                cosine = float(searcher.vector(search.inquiry.question) @ vector)
                pair = taught.Pair(search, question.text, passage, cosine)
                first = taught.glance(pair)
                second = {**first, **taught.skim(pair, app.models)}
                stages = [first, second, {**second, **taught.read(pair, app.models)}]
                yield Example(question.text, kind, stages, taught.plain_difference(pair))


def fitted(examples: Sequence[Example]) -> list[Linear]:
    labels = np.array([one.kind == "same" for one in examples])
    return [_logistic(rows, labels) for rows in zip(*(one.stages for one in examples), strict=True)]


def cross_validated(examples: Sequence[Example]) -> str:
    """The share of each kind that is captured, by fits that never saw its taught question."""
    questions, captured = list(dict.fromkeys(one.taught for one in examples)), Counter[str]()
    for fold in range(_FOLDS):
        apart = set(questions[fold::_FOLDS])
        stages = fitted([one for one in examples if one.taught not in apart])
        for one in (one for one in examples if one.taught in apart and not one.difference):
            chances = np.array(list(map(Linear.chance, stages, one.stages)))
            is_related = one.stages[1]["reranker_entry"] >= taught.UNRELATED
            captured[one.kind] += is_related and bool(all(chances >= taught.FLOORS))
    totals = Counter(one.kind for one in examples)
    return ", ".join(f"{kind} {captured[kind] / n:.2f} of {n}" for kind, n in totals.items())


def _apart(one: Question, other: Question) -> bool:
    return not any(
        source == own and start < own_end + _MARGIN and own_start < end + _MARGIN
        for source, start, end in one.evidence
        for own, own_start, own_end in other.evidence
    )


def _logistic(rows: Sequence[Features], labels: np.ndarray) -> Linear:
    values, linear = standardised(rows)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = values @ weights[1:] + weights[0]
        errors, penalty = expit(odds) - labels, _PENALTY * weights[1:]
        cost = np.logaddexp(0, odds).sum() - odds @ labels + penalty @ weights[1:] / 2
        return cost, np.append(errors.sum(), values.T @ errors + penalty)

    bounds = [
        (0 if name.startswith(_FOR) else None, 0 if name in _AGAINST else None)
        for name in ("bias", *linear["names"])
    ]
    bias, *weights = rounded(minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x)
    return Linear(**linear, weights=weights, bias=bias)


def _examples(handbook: str, handbooks: Path, work: Path) -> list[Example]:
    path, folder = work / f"taught-{handbook}.pickle", folder_of(handbook, handbooks)
    if not path.exists():
        with Postilla(work / "homes" / handbook, log=False) as app:
            if not app.documents():
                app.ingest(folder)
            path.write_bytes(pickle.dumps(list(map(asdict, observed(handbook, folder, app)))))
    return [Example(**one) for one in pickle.loads(path.read_bytes())]


def main(handbooks: Path, work: Path) -> None:
    matchers = {}
    for family, names in DEFAULTS.items():
        own = (name for name in HANDBOOKS if HANDBOOKS[name] == family)
        examples = [one for name in own for one in _examples(name, handbooks, work)]
        print(f"Captured, {family}: {cross_validated(examples)}")
        models = {"embedder": names.embedder, "reranker": names.reranker}
        matchers[family] = asdict(Matcher(models, fitted(examples)))
    (SHIPPED / TAUGHT_FILE).write_text(json.dumps(matchers) + "\n", encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
