"""Records are erased by their age, but not on the word of one wrong clock."""

from contextlib import closing

import pytest

from postilla.memory import erasure
from postilla.memory.log import Event, Log
from postilla.memory.values import now
from postilla.store.migrations import PEOPLE
from postilla.store.sqlite import HomeStorage
from tests.memory.turns import ANN


@pytest.fixture
def left_on_day(home, monkeypatch):
    """Sweeps with the clock that many days ahead, and counts the records that are left."""
    with closing(HomeStorage(home).open(PEOPLE)) as database:
        log = Log(database, ANN, None, None, enabled=True, masked={})
        erasure.sweep(database, 90)
        log.write([Event("question", input="Taxis?")])

        def sweep(day):
            monkeypatch.setattr(erasure, "now", lambda days=0: now(day + days))
            erasure.sweep(database, 90)
            return len(log.export())

        yield sweep


def test_a_clock_that_comes_back_erases_nothing(left_on_day):
    assert [left_on_day(day) for day in (4000, 4000, 4001, 0, 4005, 1)] == [1] * 6


def test_time_that_really_passed_counts_a_few_days_later(left_on_day):
    assert [left_on_day(day) for day in (200, 202, 204)] == [1, 1, 0]


@pytest.mark.parametrize(("step", "erased_on"), [(4, 92), (40, 160)])
def test_a_home_in_regular_use_keeps_erasing(left_on_day, step, erased_on):
    assert next(day for day in range(0, 200, step) if not left_on_day(day)) == erased_on
