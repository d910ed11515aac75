"""Compares the start-up of this checkout with that of another, such as the last release.

    python -m benchmarks.startup OTHER_CHECKOUT [--runs 21]

Each ingests the sample into a home of its own, with this environment's libraries. They take
turns, so that a machine whose speed drifts treats them alike.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median, quantiles

from benchmarks import DATA, ROOT
from benchmarks.peers.processes import hardware, run

COMMANDS = (["--help"], ["status"], ["ask", "Can I expense a taxi?"])


def seconds(checkout: Path, home: Path, words: list[str]) -> float:
    variables = {"PYTHONPATH": str(checkout / "src"), "POSTILLA_HOME": str(home)}
    return run([sys.executable, "-m", "postilla", *words], variables).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--runs", type=int, default=21)
    arguments = parser.parse_args()
    # Without this check, Python would find the installed package and compare it with itself.
    if not (arguments.other / "src" / "postilla").is_dir():
        parser.error(f"{arguments.other} has no src/postilla. Name a checkout of Postilla.")
    with tempfile.TemporaryDirectory() as scratch:
        this, other = (
            (ROOT, Path(scratch, "this")),
            (arguments.other.resolve(), Path(scratch, "other")),
        )
        for side in (this, other):
            seconds(*side, ["ingest", str(DATA / "sample" / "docs")])
        for words in COMMANDS:
            times: dict[tuple[Path, Path], list[float]] = {this: [], other: []}
            for turn in range(1 + arguments.runs):
                for side in (this, other) if turn % 2 else (other, this):
                    times[side].append(seconds(*side, words))
            ours, theirs = times[this][1:], times[other][1:]  # the first turn fills the caches
            low, middle, high = quantiles(a / b for a, b in zip(ours, theirs, strict=True))
            print(
                f"{words[0]}: {median(ours):.3f} s here, {median(theirs):.3f} s there; "
                f"ratio {middle:.2f}, with quartiles {low:.2f} and {high:.2f}",
                flush=True,
            )
    print(hardware())


if __name__ == "__main__":
    main()
