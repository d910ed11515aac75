"""Measures one home at 1, 10 and 100 thousand chunks.

    python -m benchmarks.scale FOLDER [--sizes 1000,10000,100000]

Real embedding would take hours. The documents are therefore generated from the sample's sentences
and invented words, and a passage's vector is the mean of its sentences' real vectors plus noise,
which clusters as real ones do. Everything else is the real path. Built homes are kept in FOLDER.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import time
import zlib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import accumulate
from pathlib import Path
from statistics import fmean, median
from unittest.mock import patch

import numpy as np

from benchmarks import DATA
from postilla import Asker, Filters, Postilla
from postilla.models.embedder import LocalEmbedder
from postilla.store.points import DENSE, Query
from postilla.text.sentences import sentences

SAMPLE = DATA / "sample"
CHUNKS_PER_FILE, SECTIONS_PER_FILE = 10, 54
# Most files are open to all; the askers "wide" and "narrow" see a tenant of their own.
TENANTS = {"narrow": 100, "wide": 10}  # one file in so many
NOISE = 0.012
MEASURED = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
COLD_QUESTION = "How much is refunded for a taxi?"
COLD_RUNS = 11


def sample_sentences() -> list[list[str]]:
    """The prose sentences of each sample policy."""
    texts = (path.read_text(encoding="utf-8") for path in sorted(SAMPLE.glob("docs/*.md")))
    paragraphs = (re.findall(r"^[A-Z][^:|\n]{60,}\.$", text, re.MULTILINE) for text in texts)
    return [[one for text in found for one in sentences(text)] for found in paragraphs if found]


def write_documents(folder: Path, count: int, topics: Sequence[Sequence[str]]) -> None:
    invented = [f"{'bdfgklmnprstvz'[n % 14]}o{n:x}a" for n in range(200_000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(invented) + 1)))
    for number in range(count):
        choose = random.Random(number)
        pool = [*choose.choice(topics), *choose.choice(topics)]
        tenant = next((name for name, step in TENANTS.items() if number % step == 1), "default")
        lines = [f"---\ntenant: {tenant}\n---\n# Policy {number}"]
        for section in range(SECTIONS_PER_FILE):
            filler = " ".join(choose.choices(invented, cum_weights=zipf, k=28)).capitalize()
            lines += [f"## Part {section}", f"{' '.join(choose.sample(pool, 3))} {filler}."]
        path = folder / f"{number // 100}" / f"{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n\n".join(lines), encoding="utf-8")


def build(folder: Path, chunks: int) -> None:
    topics = sample_sentences()
    write_documents(folder / "docs", chunks // CHUNKS_PER_FILE, topics)
    with Postilla(folder / "home", models="english") as app:
        pool = [sentence for topic in topics for sentence in topic]
        real = dict(zip(pool, app.models.embedder.embed_documents(pool), strict=True))

        def blended(_: object, texts: Sequence[str]) -> np.ndarray:
            rows = []
            for text in texts:
                known = [real[s] for s in sentences(text.rpartition("\n")[2]) if s in real]
                noise = np.random.default_rng(zlib.crc32(text.encode())).normal(0, NOISE, 384)
                rows.append(np.mean(known or [real[pool[0]]], axis=0) + noise)
            return np.array(rows) / np.linalg.norm(rows, axis=1, keepdims=True)

        with patch.object(LocalEmbedder, "embed_documents", blended):
            app.ingest(folder / "docs")
    (folder / "built").touch()


def run_command(*words: object) -> tuple[float, float]:
    """Its seconds, and its peak memory in MB."""
    # A child's peak includes that of its parent, so a small program stands between the two.
    command = [sys.executable, "-S", "-c", MEASURED, sys.executable, "-m", "postilla"]
    done = subprocess.run([*command, *map(str, words)], capture_output=True, check=True)
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes / 1024


def kept_of_exact(app: Postilla, vectors: Sequence[list[float]], tenant: str) -> float:
    """The share of exact search's top 10 that the approximate search also returns."""
    shares = []
    with app._parts.index.searching(Asker("bench", tenant), Filters()) as view:
        for vector in vectors:
            asked = [Query(DENSE, vector, 50), Query(DENSE, vector, 10, exact=True)]
            approximate, exact = view.query(asked)
            shares.append(len(exact.keys() & list(approximate)[:10]) / len(exact))
    return fmean(shares)


def measure(homes: Sequence[Path]) -> list[dict[str, str]]:
    """The homes take turns, so that a machine whose speed drifts treats them alike."""
    lines = (SAMPLE / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    questions = [json.loads(line)["question"] for line in lines]
    cold = [
        [run_command("ask", COLD_QUESTION, "--home", home) for home in homes]
        for _ in range(1 + COLD_RUNS)
    ][1:]
    with ExitStack() as stack:
        apps = [stack.enter_context(Postilla(home)) for home in homes]
        warm = [[app.search(question).timings_ms for app in apps] for question in questions][3:]
    return [
        describe(home, questions, [runs[n] for runs in cold], [runs[n] for runs in warm])
        for n, home in enumerate(homes)
    ]


def describe(
    home: Path,
    questions: Sequence[str],
    cold: Sequence[tuple[float, float]],
    timings: Sequence[Mapping[str, float]],
) -> dict[str, str]:
    again = run_command("ingest", "--home", home)[0]
    with Postilla(home) as app:
        vectors = app.models.embedder.embed_queries(questions).tolist()
        kept = [kept_of_exact(app, vectors, tenant) for tenant in ("default", "wide", "narrow")]
        chunks = app.status()["chunks"]
    disk = sum(path.stat().st_blocks * 512 for path in home.rglob("*") if path.is_file())
    return {
        "Chunks": f"{chunks:,}",
        "Warm search": f"{median(t['total'] for t in timings):.0f} ms",
        "Of it, Qdrant": f"{median(t['retrieve'] for t in timings):.0f} ms",
        "Cold `ask`": f"{median(seconds for seconds, _ in cold):.2f} s",
        "`ask` memory": f"{max(memory for _, memory in cold):.0f} MB",
        "Disk": f"{disk / 1e6:,.0f} MB",
        "Ingest, no change": f"{again:.1f} s",
        "Exact top 10 kept, seeing 89% / 10% / 1%": " / ".join(f"{share:.3f}" for share in kept),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", default="1000,10000,100000")
    parser.add_argument("--build-only", action="store_true")
    arguments = parser.parse_args()
    folders = {int(size): arguments.folder / size for size in arguments.sizes.split(",")}
    for size, folder in folders.items():
        if not (folder / "built").exists():
            started = time.perf_counter()
            build(folder, size)
            print(f"Built {size} chunks in {time.perf_counter() - started:.0f} s", file=sys.stderr)
    if not arguments.build_only:
        rows = measure([folder / "home" for folder in folders.values()])
        for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
