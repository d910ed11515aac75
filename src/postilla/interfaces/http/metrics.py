"""The figures that Prometheus collects. No label holds a name or a question."""

from collections.abc import Callable
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from postilla.types import Answer, Outcome

_SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Metrics:
    def __init__(self, questions_admitted: Callable[[], float]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "postilla_requests", "Requests.", ["route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "postilla_request_seconds",
            "Time to the last byte.",
            ["route"],
            registry=registry,
            buckets=_SECONDS,
        )
        self._answers = Counter(
            "postilla_answers", "Questions answered or refused.", ["outcome"], registry=registry
        )
        self._outcomes = Counter(
            "postilla_outcomes", "Replies, by their outcome.", ["outcome"], registry=registry
        )
        for outcome in get_args(Outcome):  # a ratio needs every series, even one that is still 0
            self._outcomes.labels(outcome)
        Gauge(
            "postilla_questions_in_progress", "Questions running or waiting.", registry=registry
        ).set_function(questions_admitted)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def count_answer(self, answer: Answer) -> None:
        self._outcomes.labels(answer.outcome).inc()
        if answer.outcome != "chat":
            self._answers.labels("answered" if answer.answered else "refused").inc()
