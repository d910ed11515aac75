import random

import ir_measures
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ir_measures import RR, R, Success, nDCG
from scipy.stats import binomtest

from postilla.eval import intervals, metrics
from postilla.eval.metrics import Found, holds
from postilla.eval.questions import Evidence

NAMES = st.sampled_from([f"d{number}" for number in range(20)])


@given(
    st.lists(NAMES, min_size=1, max_size=15, unique=True),
    st.dictionaries(NAMES, st.integers(1, 3), min_size=1, max_size=14),
)
def test_metrics_agree_with_ir_measures(ranking, grades):
    ks = (1, 3, 5, 10)
    measures = {"mrr@10": RR @ 10, "ndcg@10": nDCG @ 10}
    measures |= {f"hit@{k}": Success @ k for k in ks} | {f"recall@{k}": R @ k for k in ks}
    run = {"q": {name: 100.0 - rank for rank, name in enumerate(ranking)}}
    expected = ir_measures.calc_aggregate(measures.values(), {"q": grades}, run)
    labels = [Evidence(name, grade=grade) for name, grade in grades.items()]
    scores = metrics.scores([Found(name, "") for name in ranking], labels, ks)
    assert scores == pytest.approx({name: expected[measure] for name, measure in measures.items()})


def test_ndcg_ranks_files_and_the_rest_rank_chunks():
    found = [Found("a", "one"), Found("a", "two"), Found("b", "three"), Found("b", "four")]
    scores = metrics.scores(found, [Evidence("b", "four"), Evidence("b", "five")], (3, 5))
    assert (scores["hit@3"], scores["hit@5"], scores["recall@5"]) == (0, 1, 0.5)
    assert scores["mrr@10"] == 1 / 4
    assert scores["ndcg@10"] == pytest.approx(0.6309, abs=1e-4)


def test_a_quote_matches_whole_words_whatever_the_markup():
    found = Found("a.md", "Up to **60**\neuros", "Taxis")
    assert holds(found, Evidence("a.md", "Taxis: up to 60 euros."))
    assert not holds(found, Evidence("a.md", "0 euros"))
    assert not holds(found, Evidence("b.md", "60 euros"))


@pytest.mark.parametrize(("hits", "count"), [(0, 8), (10, 10), (41, 50), (1, 1)])
def test_a_rate_gets_wilsons_interval(hits, count):
    expected = binomtest(hits, count).proportion_ci(method="wilson")
    estimate = intervals.share([1.0] * hits + [0.0] * (count - hits))
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=1e-6)


def test_paired_intervals_cover_the_true_difference():
    chance, covered = random.Random(1), 0
    for _ in range(400):
        pairs = chance.choices([(1, 1), (1, 0), (0, 1), (0, 0)], [70, 15, 5, 10], k=60)
        change = intervals.difference(*zip(*pairs, strict=True))
        covered += change.low <= 0.1 <= change.high
    assert 0.92 <= covered / 400 <= 0.99


def test_paired_intervals_cover_a_change_in_precision():
    """None is an answer that is not sure: the precision goes from 60 in 80 to 55 in 60."""
    chance, covered = random.Random(1), 0
    kinds = [(1, 1), (0, 0), (None, 1), (None, 0), (1, None), (None, None)]
    for _ in range(3000):
        pairs = chance.choices(kinds, [50, 5, 10, 15, 5, 15], k=100)
        change = intervals.difference(*zip(*pairs, strict=True))
        covered += change.low <= 55 / 60 - 60 / 80 <= change.high
    assert 0.92 <= covered / 3000 <= 0.99


def test_pairing_sees_a_steady_gain_but_not_two_lucky_questions():
    before = [1.0] * 50 + [0.0] * 50
    assert intervals.difference([1.0] * 58 + [0.0] * 42, before).excludes_zero
    assert not intervals.difference([1.0, 1.0], [0.0, 0.0]).excludes_zero
