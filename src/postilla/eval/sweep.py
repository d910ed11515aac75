"""Tries chunk sizes and re-ranking depths in a temporary copy of the home."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from postilla.eval.homes import copy_of, open_apart
from postilla.eval.intervals import Estimate, difference
from postilla.eval.metrics import CUTOFF
from postilla.eval.run import Run
from postilla.eval.searches import Searched, Steps, figures, run_searches, stage_searcher, unseen
from postilla.settings import Settings
from postilla.types import Asker

SIZES = (200, 325, 450)
DEPTHS = (0, 10, 25)  # 0: no re-ranking
MEASURE = f"mrr@{CUTOFF}"


@dataclass(frozen=True, slots=True)
class Trial:
    chunk_words: int
    rerank_depth: int
    current: bool
    figures: Mapping[str, Estimate]
    gain: Estimate  # in MEASURE, over the current settings


def sweep(
    settings: Settings,
    asker: Asker,
    run: Run,
    sizes: Sequence[int] = SIZES,
    depths: Sequence[int] = DEPTHS,
    steps: Steps = unseen,
) -> list[Trial]:
    """`run` holds the questions, and how the current settings did on them."""
    own_size, own_depth = run.setup["chunk_words"], run.setup["rerank_depth"]
    current = run.stages[run.final]

    def trial(size: int, depth: int, results: Mapping[str, Searched]) -> Trial:
        after, before = ([r[name].scores[MEASURE] for name in current] for r in (results, current))
        return Trial(size, depth, results is current, figures(results), difference(after, before))

    trials = [trial(own_size, own_depth, current)]
    with copy_of(settings) as home:
        # The index's own size comes first, while the copy still has it.
        for size in dict.fromkeys([own_size, *sizes]):
            if size != own_size:
                with open_apart(home, settings, unseen, **_index(run, size)) as app:
                    app.reindex(progress=partial(steps, f"indexing {size} words"))
            for depth in sorted(
                {*depths, own_depth} - ({own_depth} if size == own_size else set())
            ):
                reranking = {"rerank": depth > 0, "rerank_depth": depth or None}
                with open_apart(home, settings, unseen, **_index(run, size), **reranking) as app:
                    search = stage_searcher(app, asker, "reranked")
                    name = f"{size} words, depth {depth}"
                    results = run_searches(search, run.labels.questions, run.ks, name, steps)
                trials.append(trial(size, depth, results))
    return sorted(trials, key=lambda trial: (trial.chunk_words, trial.rerank_depth))


def clear_winner(trials: Sequence[Trial]) -> Trial | None:
    better = [trial for trial in trials if trial.gain.low > 0]
    return max(better, key=lambda trial: trial.gain.value, default=None)


def _index(run: Run, size: int) -> dict[str, object]:
    """Settings for this chunk size. They name the models, so `reindex` keeps them."""
    return {"chunk_words": size, "models": run.setup["models"], "embedder": run.setup["embedder"]}
