"""Runs the model-written memory scenarios through `ask`, across restarts, in temporary homes."""

import datetime as dt
import tempfile
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.resources import files
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from postilla.eval.homes import APART
from postilla.service.app import Postilla
from postilla.types import Asker

KINDS = ("recall", "update", "contradiction", "expiry", "forgetting", "isolation")
_LEAST_UPDATES = 0.9
_CATEGORY, _TENANT = "suite", "default"
_ELSEWHERE = "elsewhere"


@dataclass(frozen=True)
class Scenario:
    """The fields are explained in memory_scenarios.toml."""

    kind: str
    asker: Asker
    say: Sequence[str]
    ask: str
    recalled: Sequence[str] = ()
    kept: Sequence[str] = ()
    gone: Sequence[str] = ()
    forget: str = ""
    other: str = ""
    chatter: bool = False


@dataclass(frozen=True)
class Outcome:
    language: str
    kind: str
    said: tuple[str, ...]
    missing: tuple[str, ...]  # should have been remembered, and was not
    returned: tuple[str, ...]  # should have been gone, and was not

    @property
    def passed(self) -> bool:
        return not (self.missing or self.returned)


@dataclass(frozen=True)
class MemoryReport:
    outcomes: tuple[Outcome, ...]
    turns: int  # between a fact and the question about it, in the longest scenario

    def score(self, kind: str) -> tuple[int, int]:
        """How many scenarios of the kind passed, and how many there are."""
        results = [outcome.passed for outcome in self.outcomes if outcome.kind == kind]
        return sum(results), len(results)

    @property
    def leaks(self) -> int:
        return self._returned("isolation")

    @property
    def forgotten_recalled(self) -> int:
        return self._returned("forgetting")

    @property
    def updates_resolved(self) -> float:
        passed, count = self.score("update")
        return passed / count if count else 0.0

    @property
    def passed(self) -> bool:
        # A memory that keeps nothing would leak nothing, so the other kinds must pass as well.
        rest = all(outcome.passed for outcome in self.outcomes if outcome.kind != "update")
        return rest and self.updates_resolved >= _LEAST_UPDATES

    def to_dict(self) -> dict[str, Any]:
        names = ("passed", "leaks", "forgotten_recalled", "updates_resolved", "turns")
        return {name: getattr(self, name) for name in names} | {
            "kinds": {
                kind: dict(zip(("passed", "of"), self.score(kind), strict=True)) for kind in KINDS
            },
            "scenarios": [asdict(one) | {"passed": one.passed} for one in self.outcomes],
        }

    def lines(self) -> list[str]:
        lines = [f"Memory suite: model-written scenarios, with recall after {self.turns} turns"]
        lines += ["  {:14}{:3} of {}".format(kind, *self.score(kind)) for kind in KINDS]
        for one in self.outcomes:
            faults = [f"lost {words!r}" for words in one.missing]
            faults += [f"returned {words!r}" for words in one.returned]
            if faults:
                lines.append(f"  Failed ({one.kind}): {' '.join(one.said)} -> {', '.join(faults)}")
        lines.append(
            f"Leaks: {self.leaks}. Forgotten yet recalled: {self.forgotten_recalled}. Updates "
            f"resolved: {self.updates_resolved:.0%} (target {_LEAST_UPDATES:.0%}). "
            + ("Passed." if self.passed else "Failed.")
        )
        return lines

    def _returned(self, kind: str) -> int:
        return sum(bool(one.returned) for one in self.outcomes if one.kind == kind)


def run_memory_suite(
    *, turns: int = 200, languages: Sequence[str] = ("en", "it"), **settings: Any
) -> MemoryReport:
    """Keyword arguments are settings. The caller's own home is never touched."""
    source = files(__package__).joinpath("memory_scenarios.toml").read_text(encoding="utf-8")
    sets = tomllib.loads(source)
    for name in ("home", "memory_category"):
        settings.pop(name, None)
    settings |= {"memory": True, "memory_access": "read-write", "history": True, "log": True}
    outcomes: list[Outcome] = []
    for language in languages:
        with tempfile.TemporaryDirectory(prefix="postilla-memory-") as folder:
            outcomes += _run(Path(folder), language, sets[language], turns, settings)
    return MemoryReport(tuple(outcomes), turns)


def _run(
    folder: Path, language: str, written: Mapping[str, Any], turns: int, settings: dict[str, Any]
) -> Iterator[Outcome]:
    def restart(category: str = _CATEGORY) -> Postilla:
        # Never in the collection that real askers search.
        apart: dict[str, Any] = settings | APART | {"memory_category": category}
        return Postilla(folder / "home", **apart)

    scenarios = [
        Scenario(kind, Asker(f"{kind}-{number}"), **{"ask": written["question"], **entry})
        for kind in KINDS
        for number, entry in enumerate(written[kind])
    ]
    with restart() as app:
        for tenant in (_TENANT, _ELSEWHERE):
            (folder / tenant).mkdir()
            (folder / tenant / "rules.md").write_text(written["policy"], encoding="utf-8")
            app.ingest(folder / tenant, tenant=tenant)
    today = dt.date.today()
    days = {"past": today - dt.timedelta(days=2), "future": today + dt.timedelta(days=60)}
    for step in range(max(len(scenario.say) for scenario in scenarios)):
        with restart() as app:
            for scenario in scenarios:
                if step < len(scenario.say):
                    message = scenario.say[step].format(**days)
                    app.ask(message, asker=scenario.asker, conversation="telling")
    lost = {}
    with restart() as app:
        for scenario in scenarios:
            for message in islice(cycle(written["chatter"]), turns if scenario.chatter else 0):
                app.ask(message, asker=scenario.asker, conversation="telling")
            lost[scenario.asker] = _prepare(app, scenario)
    with restart() as app, restart(_ELSEWHERE) as other_assistant:
        for scenario in scenarios:
            recalled, found = _ask(
                other_assistant if scenario.other == "category" else app, scenario
            )
            missing = [words for words in scenario.recalled if words not in recalled]
            missing += [words for words in scenario.kept if words not in found]
            returned = tuple(words for words in scenario.gone if words in f"{recalled}\n{found}")
            missing += lost[scenario.asker]
            yield Outcome(language, scenario.kind, tuple(scenario.say), tuple(missing), returned)


def _prepare(app: Postilla, scenario: Scenario) -> list[str]:
    """Forget what the scenario says to. Return what should have been there to forget or leak."""
    memory = app.memory(scenario.asker, _CATEGORY)
    records = memory.list()
    for record in records:
        if scenario.forget and scenario.forget in record.content:
            memory.forget(record.id)
    needed = scenario.gone if scenario.other else [scenario.forget] if scenario.forget else []
    return [words for words in needed if not any(words in record.content for record in records)]


def _ask(app: Postilla, scenario: Scenario) -> tuple[str, str]:
    """The memories handed to the answer, and those that a search finds."""
    asker = scenario.asker
    if scenario.other == "user":
        asker = replace(asker, user=_ELSEWHERE, admin=True)
    elif scenario.other == "tenant":
        asker = replace(asker, tenant=_ELSEWHERE)
    answer = app.ask(scenario.ask, asker=asker, conversation="asking")
    steps = app.log(asker).explain(answer.id)
    # Read as the scenario's owner, who can see the text behind an id that leaked.
    texts = app.memory(scenario.asker).contents(id for step in steps for id in step.memories)
    found = app.memory(asker, app.settings.memory_category).search(scenario.ask, 10)
    return "\n".join(texts.values()), "\n".join(record.content for record in found)
