"""Fits the judge's linear models to what was observed."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from postilla.answer.small_talk import BIAS, KINDS, OTHER_WORD, talk_words
from postilla.models.weights import Features, Fitted, Linear
from training.observe import Seen
from training.questions import talk

_RANK_PENALTY, _LOGISTIC_C = 3.0, 0.1
# The prior: the share of questions that the documents are assumed to cover.
_COVERED_SHARE = 0.72
# A near miss in the document's own words is the likeliest to be believed, so it counts double.
_CLOSE_MISS_WEIGHT = 2.0
_TALK_C = 30.0


def fitted(
    seen: Sequence[Seen], turns: Sequence[tuple[Features, bool]], models: dict[str, str]
) -> Fitted:
    rows = [one.features or {} for one in seen]
    covered = np.array([bool(one.question.evidence) for one in seen])
    weights = np.where(
        covered, _COVERED_SHARE / covered.mean(), (1 - _COVERED_SHARE) / (1 - covered.mean())
    )
    is_close = np.array([one.question.kind == "close" for one in seen])
    weights *= np.where(is_close & ~covered, _CLOSE_MISS_WEIGHT, 1)

    def context(own: Sequence[tuple[Features, bool]]) -> Linear:
        labels = np.array([label for _, label in own])
        even = np.where(labels, 0.5 / labels.mean(), 0.5 / (1 - labels.mean()))
        return logistic([row for row, _ in own], labels, even)

    return Fitted(
        models,
        rank=ranking(seen),
        covered=logistic(rows, covered, weights),
        right=logistic(rows, np.array([one.is_right for one in seen]), weights),
        follows=context(turns),
        scenario=context([pair for one in seen for pair in one.openings]),
    )


def ranking(seen: Sequence[Seen]) -> Linear:
    """A softmax over each question's passages, which should favour those that answer."""
    useful = [one for one in seen if any(one.answering)]
    values, linear = standardised([c.features for one in useful for c in one.candidates])
    right = np.concatenate([one.answering for one in useful])
    starts = np.cumsum([0, *(len(one.candidates) for one in useful[:-1])])

    def loss(weights: np.ndarray) -> float:
        votes = np.exp(values @ weights)
        shares = np.add.reduceat(votes * right, starts) / np.add.reduceat(votes, starts)
        return float(-np.log(shares).sum() + _RANK_PENALTY * weights @ weights)

    best = minimize(loss, np.zeros(values.shape[1]), method="L-BFGS-B").x
    return Linear(**linear, weights=rounded(best), bias=0.0)


def small_talk_votes(questions: Sequence[str]) -> dict[str, list[float]]:
    """Each word's weight for each kind of message. Words unseen in small talk share one entry."""
    examples = [row for row in talk() if row["kind"] in KINDS]
    chat = [row for row in examples if row["kind"] != "question"]
    known = {word for row in chat for word in talk_words(row["text"])}

    def counts(text: str) -> dict[str, int]:
        said = [word if word in known else OTHER_WORD for word in talk_words(text)]
        return {word: said.count(word) for word in said}

    table = DictVectorizer(sparse=False)
    values = table.fit_transform(map(counts, [*(row["text"] for row in examples), *questions]))
    labels = [*(KINDS.index(row["kind"]) for row in examples), *[0] * len(questions)]
    kinds = LogisticRegression(C=_TALK_C, max_iter=500).fit(values, labels)
    languages = LogisticRegression(C=_TALK_C, max_iter=500).fit(
        values[: len(examples)], [row["language"] == "it" for row in examples]
    )
    columns = np.vstack([kinds.coef_, languages.coef_]).T
    votes = dict(zip(table.feature_names_, columns.round(2).tolist(), strict=True))
    return votes | {BIAS: rounded(np.append(kinds.intercept_, languages.intercept_))}


def logistic(rows: Sequence[Features], labels: np.ndarray, weights: np.ndarray) -> Linear:
    values, linear = standardised(rows)
    model = LogisticRegression(C=_LOGISTIC_C, max_iter=1000).fit(values, labels, weights)
    return Linear(**linear, weights=rounded(model.coef_[0]), bias=round(model.intercept_[0], 4))


def standardised(rows: Sequence[Features]) -> tuple[np.ndarray, dict]:
    """A feature that never varies, or that no model gave, is left out."""
    names = [
        name
        for name in rows[0]
        if len({row[name] for row in rows if not math.isnan(row[name])}) > 1
    ]
    raw = np.array([[row[name] for name in names] for row in rows], float)
    means, deviations = np.nanmean(raw, 0), np.nanstd(raw, 0)
    values = np.nan_to_num((raw - means) / deviations)
    return values, {
        "names": names,
        "means": rounded(means),
        "deviations": rounded(deviations),
        "correlations": rounded(np.corrcoef(values.T)),
    }


def rounded(values: np.ndarray) -> list:
    return values.round(5).tolist()
