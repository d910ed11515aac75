"""Times warm searches and answers, and a whole `postilla ask`.

    python -m benchmarks.answering SET FOLDER [--questions 30] [--cold-runs 5]

SET has `docs/` and `questions.jsonl`. Its home is built in FOLDER, and kept. Use a quiet machine.
"""

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

from benchmarks.peers.processes import hardware, run
from postilla import Postilla
from postilla.eval.question_sets import load_questions

WARM_UP = "Which rules apply to a first, untimed question?"


def spread(questions: Sequence[str], count: int) -> list[str]:
    count = min(count, len(questions))
    return [questions[number * len(questions) // count] for number in range(count)]


def warm_ms(work: Callable[[str], object], questions: Sequence[str]) -> float:
    work(WARM_UP)
    times = []
    for question in questions:
        started = time.perf_counter()
        work(question)
        times.append(time.perf_counter() - started)
    return 1000 * median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--questions", type=int, default=30)
    parser.add_argument("--cold-runs", type=int, default=5)
    arguments = parser.parse_args()
    source = arguments.set.resolve()
    home = arguments.folder.resolve() / source.name
    questions = load_questions(source / "questions.jsonl")
    asked = spread([one.text for one in questions if not one.history], arguments.questions)

    # Before this process loads a model, because a child's peak memory includes its parent's.
    run([sys.executable, "-m", "postilla", "ingest", source / "docs", "--home", home])
    command = [sys.executable, "-m", "postilla", "ask", "--home", str(home), "--"]
    run([*command, asked[0]])
    cold = [run([*command, question]) for question in spread(asked, arguments.cold_runs)]

    with Postilla(home) as app:
        search = warm_ms(app.search, asked)
    # Opened anew, so that no answer gains from what its search left in a cache.
    with Postilla(home) as app:
        ask = warm_ms(app.ask, asked)
    print(
        f"{len(asked)} questions: warm search {search:.0f} ms, warm ask {ask:.0f} ms, "
        f"cold ask {median(usage.seconds for usage in cold):.1f} s, "
        f"peak memory {max(usage.peak_mb for usage in cold):.0f} MB\n{hardware()}"
    )


if __name__ == "__main__":
    main()
