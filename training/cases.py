"""Fits the stage that picks the asker's own rule, or scores it on held-out questions.

python -m training.cases fit HANDBOOKS WORK_FOLDER
python -m training.cases score HANDBOOKS WORK_FOLDER
"""

import json
import pickle
import random
import sys
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from postilla import Answer, Asker, Postilla
from postilla.answer.cases import Option, options_of
from postilla.answer.features import is_english
from postilla.answer.judge import judge
from postilla.answer.selection import best_unit
from postilla.models.weights import CASES_FILE, SHIPPED, Features, Linear
from postilla.service.ask import HITS
from postilla.service.request import Request, Stopwatch
from postilla.service.searching import Searcher
from training.fit import rounded, standardised
from training.questions import DATA, Question, folder_of, locator, questions_of

_MEMORY = DATA / "memory"
_CATEGORY = "default"
_PENALTY, _FOLDS = 1.5, 5
_BYSTANDERS = 5  # askers of each question, among those who have no rule of their own
# A real handbook mentions these often, and seldom has a rule for them.
_MENTIONED = {
    "clef": (
        "I am a manager", "I am an engineer", "I work in Oakland", "I live in California",
        "I work full-time", "I work remotely", "I work in product", "I am a founder",
    ),
    "cad-it": ("Sono dirigente", "Sono responsabile", "Lavoro in amministrazione"),
}  # fmt: skip
_REAL_QUESTIONS = {"clef": 50, "cad-it": 10}


@dataclass(frozen=True)
class Choice:
    """The options that one asker's question had, and whether each is their rule."""

    question: str
    facts: tuple[str, ...]
    options: Sequence[Features]
    right: Sequence[bool]
    has_rule: bool  # though it may not be among the options


def fit(handbooks: Path, work: Path) -> None:
    path = work / "choices.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps([asdict(one) for one in _observed(handbooks, work)]))
    seen = [Choice(**one) for one in pickle.loads(path.read_bytes())]
    questions = sorted({one.question for one in seen})
    tally: Counter[str] = Counter()
    for fold in range(_FOLDS):
        apart = set(questions[fold::_FOLDS])
        linear = _fitted([one for one in seen if one.question not in apart])
        tally.update(_verdict(one, linear) for one in seen if one.question in apart)
    print("Cross-validated:", dict(sorted(tally.items())))
    (SHIPPED / CASES_FILE).write_text(json.dumps(asdict(_fitted(seen))) + "\n", encoding="utf-8")


def score(handbooks: Path, work: Path) -> None:
    """Prints the held-out results. An answer is right if its first quote holds the rule."""
    for name in ("rules", "unaffected"):
        lines = (_MEMORY / f"held-out-{name}.jsonl").read_text(encoding="utf-8").splitlines()
        rows = list(map(json.loads, lines))
        total: Counter[str] = Counter()
        for handbook in dict.fromkeys(row["handbook"] for row in rows):
            folder = folder_of(handbook, handbooks)
            with _opened(handbook, folder, work) as app:
                own = [row for row in rows if row["handbook"] == handbook]
                tally = Counter(mark for row in own for mark in _marks(row, app, folder))
            print(f"{name}, {handbook}: {dict(sorted(tally.items()))}")
            total += tally
        print(f"{name}, all: {dict(sorted(total.items()))}")


def _marks(row: Mapping, app: Postilla, folder: Path) -> Iterator[str]:
    locate = locator(folder, app)
    evidence = tuple(filter(None, (locate(*label) for label in row["evidence"])))
    if not evidence:
        raise ValueError(f"No label of {row['question']!r} was found in its document.")
    question = Question("plain", row["question"], "", evidence)

    def grade(answer: Answer) -> int:
        """3 is sure and right, 2 right, 1 holds the rule further down, and -1 is sure and wrong."""
        holds = [question.is_answered_by(one.source, one) for one in answer.citations]
        places = [(one.source, one.section) for one in answer.citations]
        is_sure = answer.outcome == "sure"
        if any(held and place == places[0] for held, place in zip(holds, places, strict=True)):
            return 2 + is_sure
        return 1 if any(holds) else -is_sure

    known, unknown = (
        grade(app.ask(question.text, asker=_asker(app, facts))) for facts in (row["facts"], ())
    )
    yield "questions"
    yield from ["right"] * (known >= 2) + ["right without the fact"] * (unknown >= 2)
    yield from ["sure and wrong"] * (known < 0) + ["worse for the fact"] * (known < unknown)


def _observed(handbooks: Path, work: Path) -> Iterator[Choice]:
    chance = random.Random(0)
    written = tomllib.loads((_MEMORY / "rules.toml").read_text(encoding="utf-8"))
    for handbook, own in written.items():
        people = own["people"]
        with _opened(handbook, _MEMORY / handbook, work) as app:
            for question, rules in own["questions"].items():
                others = chance.sample([name for name in people if name not in rules], _BYSTANDERS)
                askers = [(name,) for name in (*rules, *others)]
                # People have a place and a contract at once, and one of the two decides.
                places = own["places"]
                askers += [(name, chance.choice(places)) for name in rules if name not in places]
                weigh = _weigher(app, question)
                for names in askers:
                    facts = tuple(chance.choice(people[name]) for name in names)
                    rule = next((rules[name] for name in rules if name in names), None)
                    options = weigh(facts)
                    right = [rule is not None and _holds(one, rule) for one in options]
                    features = [one.features for one in options]
                    yield Choice(question, facts, features, right, rule is not None)
    for handbook, facts in _MENTIONED.items():
        folder = folder_of(handbook, handbooks)
        with _opened(handbook, folder, work) as app:
            plain = (one for one in questions_of(handbook, folder, app) if one.kind == "plain")
            for asked in islice(plain, 0, 2 * _REAL_QUESTIONS[handbook], 2):
                weigh = _weigher(app, asked.text)
                for fact in chance.sample(facts, 2):
                    options = weigh((fact,))
                    units = [best_unit(one.candidate) for one in options]
                    right = [asked.is_answered_by(u.hit.source, u.excerpt) for u in units]
                    features = [one.features for one in options]
                    yield Choice(asked.text, (fact,), features, right, False)


def _weigher(app: Postilla, question: str) -> Callable[[Sequence[str]], list[Option]]:
    """Searches and judges the question once, for all its askers."""

    def searcher(request: Request) -> Searcher:
        return Searcher(app._parts, request, HITS, "reranked", Stopwatch(), True)

    anyone = searcher(Request(question, Asker("")))
    search = anyone.for_judge(anyone.search(question))
    usual = judge(search, app.models, anyone.family, app.settings)

    def weigh(facts: Sequence[str]) -> list[Option]:
        cases = app.memory(_asker(app, facts), _CATEGORY).cases([], {})
        own = searcher(Request(question, Asker(""), cases=tuple(cases))).for_judge(search)
        english = anyone.family == "english" or is_english(search)
        return options_of(own, usual.candidates, usual.confidence, app.models, english)

    return weigh


def _holds(option: Option, rule: str) -> bool:
    """Whether the rule is in the sentence that names the case, or under a heading that does."""
    sentence, passage = best_unit(option.candidate).excerpt, option.candidate.match.passage
    return rule in (passage if option.features["shape_headed"] else sentence).text


def _fitted(seen: Sequence[Choice]) -> Linear:
    useful = [one for one in seen if one.options]
    values, linear = standardised([option for one in useful for option in one.options])
    values = np.hstack([values, np.ones((len(values), 1))])
    right = np.concatenate([one.right for one in useful])
    starts = np.cumsum([0, *(len(one.options) for one in useful[:-1])])
    usual_is_right = np.array([not (one.has_rule and any(one.right)) for one in useful])

    def loss(weights: np.ndarray) -> float:
        votes = np.exp(values @ weights)
        good = np.add.reduceat(votes * right, starts) + usual_is_right
        shares = good / (np.add.reduceat(votes, starts) + 1)
        return float(-np.log(shares).sum() + _PENALTY * weights[:-1] @ weights[:-1])

    best = minimize(loss, np.zeros(values.shape[1]), method="L-BFGS-B").x
    return Linear(**linear, weights=rounded(best[:-1]), bias=round(float(best[-1]), 4))


def _verdict(choice: Choice, linear: Linear) -> str:
    votes = np.exp([linear.odds(option) for option in choice.options])
    is_chosen = bool(votes.size) and votes.max() / (1 + votes.sum()) >= 0.5
    picked = ("right" if choice.right[votes.argmax()] else "wrong") if is_chosen else "no"
    return f"{'own' if choice.has_rule else 'usual'} rule, {picked} pick"


def _asker(app: Postilla, facts: Sequence[str]) -> Asker:
    asker = Asker(" ".join(facts) or "anyone")
    memory = app.memory(asker, _CATEGORY)
    for fact in () if memory.list() else facts:
        memory.add(fact, consent=True)
    return asker


def _opened(handbook: str, folder: Path, work: Path) -> Postilla:
    app = Postilla(work / handbook, memory=True, memory_category=_CATEGORY, log=False)
    if not app.documents():
        app.ingest(folder)
    return app


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in ("fit", "score"):
        sys.exit(__doc__)
    {"fit": fit, "score": score}[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
