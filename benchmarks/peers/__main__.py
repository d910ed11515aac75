"""Runs Postilla beside Haystack and LlamaIndex, and writes a table and a chart.

Each system runs in processes of its own, one at a time, on the CPU. Use a quiet machine.
"""

import argparse
import json
import re
import shlex
import sys
import tempfile
from pathlib import Path

from benchmarks import ROOT
from benchmarks.peers import chart, measuring, report, scoring
from benchmarks.peers.dataset import Dataset, load_dataset
from postilla.errors import PostillaError
from postilla.settings import Settings


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def chunking(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)(?:/(\d+))?", text)):
        raise ValueError(text)
    words = int(match[1])
    overlap = int(match[2] or round(words * Settings().chunk_overlap))
    if overlap >= words:
        raise ValueError(text)
    return words, overlap


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.peers", description=__doc__)
    add = parser.add_argument
    add("set", nargs="?", type=Path, default=ROOT / "data/sample", help="default: data/sample")
    add("--questions", type=positive, metavar="N", help="only N, spread evenly over the file")
    add("--out", type=Path, metavar="FOLDER", help="default: build/bench/<the set's name>")
    add("--only", action="append", choices=measuring.SYSTEMS, help="reuse the others' results")
    add("--report-only", action="store_true", help="run nothing; report the stored results")
    add(
        "--chunk-words",
        type=chunking,
        metavar="WORDS[/OVERLAP]",
        help="the peers' chunks, such as 350/50; default: the same as Postilla's",
    )
    add("--cold-runs", type=positive, default=5, metavar="N", help="default: 5")
    return parser.parse_args()


def stored(out: Path, system: str, dataset: Dataset) -> measuring.Result | None:
    path = out / f"{system}.json"
    if not path.exists():
        return None
    result: measuring.Result = json.loads(path.read_text(encoding="utf-8"))
    if result["dataset"] != dataset.fingerprint:
        raise PostillaError(
            f"{path} is for other documents or questions. Give the same set and --questions, "
            "or run every system again."
        )
    return result


def command_line(arguments: argparse.Namespace, dataset: Dataset) -> str:
    """For the published table, so without this machine's folders."""
    inside = (folder := arguments.set.resolve()).is_relative_to(ROOT)
    words = [str(folder.relative_to(ROOT)) if inside else dataset.name]
    if arguments.questions:
        words += ["--questions", str(arguments.questions)]
    if arguments.chunk_words:
        words += ["--chunk-words", "/".join(map(str, arguments.chunk_words))]
    words += ["--cold-runs", str(arguments.cold_runs)]
    return f"python -m benchmarks.peers {shlex.join(words)}"


def benchmark(arguments: argparse.Namespace, scratch: Path) -> str:
    dataset = load_dataset(arguments.set.resolve(), arguments.questions, scratch)
    out = arguments.out or ROOT / "build/bench" / dataset.name
    out.mkdir(parents=True, exist_ok=True)
    wanted = () if arguments.report_only else arguments.only or measuring.SYSTEMS
    kept = {name: stored(out, name, dataset) for name in measuring.SYSTEMS if name not in wanted}
    results = {name: result for name, result in kept.items() if result}
    if "postilla" not in (*wanted, *results):
        raise PostillaError(f"{out} has no results of Postilla. Run with `--only postilla` first.")
    for system in filter(wanted.__contains__, measuring.SYSTEMS):
        if system == "postilla":
            result = measuring.measure_postilla(dataset, scratch, arguments.cold_runs)
        else:
            setup = dict(results["postilla"]["setup"])
            if arguments.chunk_words:
                setup["chunk_words"], setup["overlap_words"] = arguments.chunk_words
            result = measuring.measure_peer(system, dataset, setup, scratch, arguments.cold_runs)
        result["command"] = command_line(arguments, dataset)
        (out / f"{system}.json").write_text(json.dumps(result), encoding="utf-8")
        results[system] = result
    results = {name: results[name] for name in measuring.SYSTEMS if name in results}
    variants = scoring.score_variants(results, dataset)
    text = report.markdown(dataset, results, variants, [n for n in results if n not in wanted])
    (out / "results.md").write_text(text, encoding="utf-8")
    (out / "chart.svg").write_text(chart.svg(variants, dataset), encoding="utf-8")
    return f"{text}\nWritten to {out}: results.md, chart.svg and each system's raw results."


def main() -> int:
    arguments = parse_arguments()
    try:
        with tempfile.TemporaryDirectory(prefix="postilla-bench-") as scratch:
            print(benchmark(arguments, Path(scratch)))
    except (PostillaError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
