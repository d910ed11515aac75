"""python -m training HANDBOOKS WORK: rebuilds src/postilla/weights, in two hours on two cores.

HANDBOOKS is a folder with handbook-tts/docs and the like; data/training/README.md says where they
come from. WORK keeps each step's result, so an interrupted run goes on from where it stopped. It
also gets WORK/without-NAME: weights for which nothing was fitted on that handbook.
"""

import json
import pickle
import random
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean
from typing import TypeVar

import numpy as np

from postilla import Postilla
from postilla.models.suite import DEFAULTS, Models
from postilla.models.weights import JUDGE_FILE, SHIPPED, Features, Fitted, tuning_file
from postilla.settings import Settings
from postilla.text.passages import as_read
from training import fit, observe
from training.observe import Seen
from training.questions import HANDBOOKS, Question, folder_of, questions_of
from training.tune import Example, Tuner, examples_of

T = TypeVar("T")
ALL = 10_000
# The cross-encoders are tuned twice, once on each half of the questions. The judge is then fitted
# on the scores that each tuning gives to the half that it did not see.
HALVES = {
    "english": {"a": {"tts": ALL}, "b": {"clef": ALL, "sparksuite": ALL, "sample": ALL}},
    "multilingual": {
        "a": {"cad-it": ALL, "tts": 450},
        "b": {"sample-it": ALL, "clef": 300, "sample": 250},
    },
}
# For each tuned model: its logit for "none of these", and how many logits make one unit of
# log-odds.
TUNED = {
    "english": {
        DEFAULTS["english"].reranker: (-3.0, 2.4),
        DEFAULTS["english"].chooser: (-1.0, 0.75),
    },
    "multilingual": {DEFAULTS["multilingual"].reranker: (-2.0, 2.2)},
}
# How many of each handbook's questions the judge of each family is fitted on.
OBSERVED = {
    "english": {"tts": 600, "clef": 450, "sparksuite": 350, "sample": 250},
    "multilingual": {"cad-it": ALL, "sample-it": ALL, "clef": 200},
}
_ROLES = ("embedder", "reranker", "chooser", "reader")
_PASSAGES_AN_EXAMPLE, _LEVEL_QUESTIONS = 5, 20


class Work:
    def __init__(self, handbooks: Path, folder: Path) -> None:
        self.handbooks, self.folder = handbooks, folder

    def open(self, handbook: str, family: str, weights: Path | None = None) -> Postilla:
        name = handbook if family == HANDBOOKS[handbook] else f"{handbook}-{family}"
        tunings = weights or self.folder / "untuned"
        app = Postilla(self.folder / "homes" / name, models=family, log=False, weights=str(tunings))
        app.ingest(folder_of(handbook, self.handbooks))
        return app

    def questions(self, handbook: str, app: Postilla) -> list[Question]:
        asked = list(questions_of(handbook, folder_of(handbook, self.handbooks), app))
        random.Random(0).shuffle(asked)
        return asked

    def tuned(self, family: str, half: str) -> Path:
        folder = self.folder / f"tuned-{family}-{half}"
        folder.mkdir(parents=True, exist_ok=True)
        for name, scale in TUNED[family].items():
            if (folder / tuning_file(name)).exists():
                continue
            print(f"Tuning {name} on {', '.join(HALVES[family][half])}", flush=True)
            examples: list[Example] = []
            for handbook, count in HALVES[family][half].items():
                with self.open(handbook, HANDBOOKS[handbook]) as app:
                    asked = self.questions(handbook, app)[:count]
                    if name != DEFAULTS[family].chooser:  # a re-ranker never reads a whole story
                        asked = [question for question in asked if question.kind != "story"]
                    examples += examples_of(asked, app, _PASSAGES_AN_EXAMPLE)
            tuner = Tuner(name, scale)
            tuner.learn(examples)
            tuner.save(folder / tuning_file(name))
        return folder

    def unseen_by(self, handbook: str, family: str) -> Path:
        """The tunings that never saw a handbook."""
        return self.tuned(
            family, next(h for h, own in HALVES[family].items() if handbook not in own)
        )

    def searched(self, handbook: str, family: str) -> list[Seen]:
        def search() -> list[Seen]:
            with self.open(handbook, family, self.unseen_by(handbook, family)) as app:
                asked = self.questions(handbook, app)
                return list(observe.searched(asked[: OBSERVED[family][handbook]], app))

        return self._kept(f"searched-{family}-{handbook}", search)

    def read(self, handbook: str, family: str) -> list[Seen]:
        def read() -> list[Seen]:
            others = [name for name in OBSERVED[family] if name != handbook]
            ranking = fit.ranking([one for name in others for one in self.searched(name, family)])
            with self.open(handbook, family, self.unseen_by(handbook, family)) as app:
                found = self.searched(handbook, family)
                return [observe.read(one, ranking, app.models, family) for one in found]

        return self._kept(f"read-{family}-{handbook}", read)

    def turns(self, handbook: str, family: str) -> list[tuple[Features, bool]]:
        def search() -> list[tuple[Features, bool]]:
            with self.open(handbook, family, self.unseen_by(handbook, family)) as app:
                return list(observe.turns(self.questions(handbook, app), app))

        return self._kept(f"turns-{family}-{handbook}", search)

    def levels(self, handbook: str, family: str, half: str) -> dict[str, float]:
        """The mean logit of each of a half's tuned models, on some of a handbook's pairs."""

        def measure() -> dict[str, float]:
            found = self.searched(handbook, family)[:_LEVEL_QUESTIONS]
            pairs = [
                (one.search.inquiry.whole, as_read(c.hit, c.match))
                for one in found
                for c in one.candidates[:2]
            ]
            settings = Settings.load(weights=str(self.tuned(family, half)))
            models = Models(DEFAULTS[family], settings, print)
            roles = [role for role in _ROLES if getattr(models.names, role) in TUNED[family]]
            return {role: float(getattr(models, role).logits(pairs).mean()) for role in roles}

        return self._kept(f"levels-{family}-{handbook}-{half}", measure)

    def fitted(self, family: str, halves: Sequence[str], without: str) -> Fitted:
        """The judge for the tunings of `halves`, fitted on every handbook but `without`.

        Each tuning has its own mean score, so the scores are first shifted to that of `halves`.
        """
        handbooks = [name for name in OBSERVED[family] if name != without]

        def level(role: str, of: Sequence[str]) -> float:
            return fmean(self.levels(name, family, half)[role] for name in handbooks for half in of)

        seen, turns = [], []
        for name in handbooks:
            own = next(half for half, tuned_on in HALVES[family].items() if name not in tuned_on)
            roles = self.levels(name, family, own)
            shifts = {role: level(role, halves) - level(role, [own]) for role in roles}
            turns += _shifted_pairs(self.turns(name, family), shifts)
            seen += [
                replace(
                    one,
                    features=_shifted(one.features or {}, shifts),
                    openings=_shifted_pairs(one.openings, shifts),
                )
                for one in self.read(name, family)
            ]
        return fit.fitted(seen, turns, {role: getattr(DEFAULTS[family], role) for role in _ROLES})

    def write(self, folder: Path, without: str = "") -> None:
        folder.mkdir(exist_ok=True)
        judges: dict[str, object] = {}
        asked: list[str] = []
        for family in OBSERVED:
            halves = [half for half, own in HALVES[family].items() if without not in own]
            for name in map(tuning_file, TUNED[family]):
                _average([self.tuned(family, half) / name for half in halves], folder / name)
            judges[family] = asdict(self.fitted(family, halves, without))
            others = (name for name in OBSERVED[family] if name != without)
            asked += [one.question.text for name in others for one in self.searched(name, family)]
        judges["small_talk"] = fit.small_talk_votes(asked)
        (folder / JUDGE_FILE).write_text(json.dumps(judges) + "\n", encoding="utf-8")

    def _kept(self, name: str, make: Callable[[], T]) -> T:
        path = self.folder / f"{name}.pickle"
        if not path.exists():
            print(f"Making {name}", flush=True)
            path.write_bytes(pickle.dumps(make()))
        return pickle.loads(path.read_bytes())


def _shifted(row: Features, shifts: dict[str, float]) -> Features:
    """Adds each model's shift to its features, except to a 0, which means "does not apply"."""
    return {name: x and x + shifts.get(name.partition("_")[0], 0) for name, x in row.items()}


def _shifted_pairs(
    pairs: Sequence[tuple[Features, bool]], shifts: dict[str, float]
) -> list[tuple[Features, bool]]:
    return [(_shifted(row, shifts), label) for row, label in pairs]


def _average(tunings: Sequence[Path], path: Path) -> None:
    """Saves the mean of low-rank tunings, by stacking their factors into one of a higher rank."""
    if len(tunings) == 1:
        shutil.copy(tunings[0], path)
        return
    stored = [np.load(tuning) for tuning in tunings]
    joined = {
        key: np.hstack([one[key] / len(stored) for one in stored])
        if key.endswith(".up")
        else np.vstack([one[key] for one in stored])
        for key in stored[0]
    }
    np.savez_compressed(path, **joined)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    work = Work(Path(sys.argv[1]), Path(sys.argv[2]))
    for handbook in ("tts", "clef", "cad-it"):
        work.write(work.folder / f"without-{handbook}", handbook)
    work.write(SHIPPED)
