"""python -m training.check WORK: rebuilds the claim check's weights, in half an hour on two cores.

Each entailment model is tuned on most of the passages in data/claims/training, and its weights are
fitted on the rest. WORK keeps the tunings, so that a second run only fits.
"""

import json
import random
import shutil
import sys
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from postilla.answer.check import verdicts
from postilla.answer.check.features import WEIGHTS, Case, entailed, features_of, pair_of
from postilla.answer.check.remarks import remark_pairs
from postilla.answer.check.statements import Passage, statements
from postilla.models.cross_encoder import CrossEncoder
from postilla.models.suite import DEFAULTS, Models
from postilla.models.weights import SHIPPED, Linear, tuning_file
from postilla.settings import Settings
from postilla.text.language import detect_language
from training.fit import logistic
from training.tune import Labelled, Tuner

DATA = Path(__file__).parents[1] / "data" / "claims" / "training"
TRUE = ("stated", "worked_out")
FALSE = ("figure", "negation", "condition", "swap", "added", "reasoning")
_RATE, _TEMPERATURE, _PAIRS_AT_ONCE = 1e-3, 2.0, 2
# The share of true sentences that must score 0.5 or more. The exact checks reject a few more.
_KEPT = {"en": 0.96, "it": 0.9}
_BARE_QUANTILE = 0.95  # of claims; for a sentence that shares no subject with its sources
_ORDINARY = 90


@dataclass(frozen=True)
class Sentence:
    passage: int  # its number in its file
    case: Case
    holds: bool


def sentences_in(name: str, models: Models) -> Iterator[Sentence]:
    """The labelled sentences of a file, except those that an exact check already rejects."""
    cases = tomllib.loads((DATA / f"{name}.toml").read_text(encoding="utf-8"))["case"]
    for number, written in enumerate(cases):
        passages = [Passage(written["passage"], detect_language(written["passage"]))]
        found = statements(passages)
        for ask in written["ask"]:
            texts = [(text, kind in TRUE) for kind in TRUE + FALSE for text in ask.get(kind, ())]
            for text, holds in texts:
                case = verdicts.case_of(text, ask["question"], passages, found, (), models)
                if not verdicts.exact_fault(case, passages):
                    yield Sentence(number, case, holds)


def remarks_in(language: str, sentences: Sequence[Sentence]) -> list[tuple[str, str]]:
    """The texts of remarks.toml in a language, and some ordinary claims, each with its kind."""
    written = tomllib.loads((DATA / "remarks.toml").read_text(encoding="utf-8"))
    ordinary = [one.case.sentence for one in random.Random(0).sample(list(sentences), _ORDINARY)]
    kinds = [(text, kind) for kind, texts in written.items() for text in texts]
    kinds += [(text, "claim") for text in ordinary]
    return [(text, kind) for text, kind in kinds if detect_language(text) == language]


def tune(
    name: str, sentences: Sequence[Sentence], remarks: Sequence[tuple[str, str]], path: Path
) -> None:
    order = random.Random(0).sample(list(sentences), len(sentences))
    groups = (order[n : n + _PAIRS_AT_ONCE] for n in range(0, len(order), _PAIRS_AT_ONCE))
    examples = [Labelled([pair_of(s.case) for s in g], [s.holds for s in g]) for g in groups]
    examples += [
        Labelled(remark_pairs(text, detect_language(text)), [kind == "remark", kind == "gap"])
        for text, kind in remarks
    ]
    tuner = Tuner(name, (0, _TEMPERATURE))
    tuner.learn(examples, _RATE)
    tuner.save(path)


def fitted(sentences: Sequence[Sentence], model: CrossEncoder, kept: float) -> Linear:
    """The bias is set so that the share `kept` of true sentences pass: false alarms cost trust."""
    logits = model.logits([pair_of(one.case) for one in sentences])
    rows = [
        features_of(s.case, own, model.labels) for s, own in zip(sentences, logits, strict=True)
    ]
    holds = np.array([one.holds for one in sentences])
    linear = logistic(rows, holds, np.ones(len(holds)))
    odds = np.array([linear.odds(row) for row in rows])
    least = float(np.quantile(odds[holds], 1 - kept))
    print(
        f"{len(rows)} sentences: AUC {roc_auc_score(holds, odds):.3f}, "
        f"caught {np.mean(odds[~holds] < least):.2f}, on what was fitted"
    )
    return replace(linear, bias=round(linear.bias - least, 4))


def thresholds(
    remarks: Sequence[tuple[str, str]], language: str, model: CrossEncoder
) -> dict[str, float]:
    """Thresholds for a remark that no claim in `remarks` reaches, since remarks go unchecked."""
    odds = np.array([entailed(model, remark_pairs(t, language)) for t, _ in remarks])
    is_claim = np.array([kind == "claim" for _, kind in remarks])
    least = np.maximum(odds[is_claim].max(axis=0), 0).round(3)
    print(f"Remarks found: {(odds > least).any(1)[~is_claim].mean():.2f}, above {least}")
    bare = max(round(float(np.quantile(odds[is_claim, 0], _BARE_QUANTILE)), 3), 0)
    return {"least_for_remark": least[0], "least_for_gap": least[1], "least_for_bare": bare}


def lessons(models: Models) -> Iterator[tuple[str, str, list[Sentence], list[Sentence]]]:
    """For each model: its role, its language, the sentences that tune it, and those that fit."""
    english = [one for name in ("english", "long") for one in sentences_in(name, models)]
    italian = list(sentences_in("italian", models))
    seen, unseen = ([s for s in english if bool(s.passage % 5) == side] for side in (True, False))
    yield "entailment", "en", seen, unseen
    # There is little Italian, so it is read twice, and some English helps with both steps.
    own, held = ([s for s in italian if bool(s.passage % 4) == side] for side in (True, False))
    yield "multilingual_entailment", "it", [*own, *own, *seen[::5]], [*held, *unseen[::5]]


def main(work: Path) -> None:
    models, weights = Models(DEFAULTS["english"], Settings(), print), {}
    work.mkdir(parents=True, exist_ok=True)
    for role, language, seen, unseen in lessons(models):
        name = getattr(models.names, role)
        remarks, tuning = remarks_in(language, [*seen, *unseen]), work / tuning_file(name)
        if not tuning.exists():
            tune(name, seen, [one for number, one in enumerate(remarks) if number % 3], tuning)
        shutil.copy(tuning, SHIPPED)
        model = getattr(models, role)
        score = asdict(fitted(unseen, model, _KEPT[language]))
        weights[name] = {"score": score, **thresholds(remarks[::3], language, model)}
    WEIGHTS.write_text(json.dumps(weights) + "\n", encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
