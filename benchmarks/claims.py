"""Measures the claim check on labelled claims, and times it against re-ranking.

    python -m benchmarks.claims data/claims/held-out.toml [--no-multilingual] [--misses]

A file is TOML like those in data/claims, or JSON Lines of {"claim", "passages", "supported"},
with a "question" if there is one.
"""

import argparse
import json
import sys
import time
import tomllib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median

from postilla.answer.check.verdicts import check
from postilla.models.suite import DEFAULTS, Models
from postilla.settings import Settings

KINDS = ("faithful", "number", "negation", "other")


def read_claims(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".toml":
        return [
            {
                "claim": claim,
                "passages": [case["passage"]],
                "kind": kind,
                "language": case["language"],
            }
            for case in tomllib.loads(text)["case"]
            for kind in KINDS
            for claim in case.get(kind, ())
        ]
    rows = [json.loads(line) for line in text.split("\n") if line.strip()]
    return [
        {"language": "en", **r, "kind": "faithful" if r["supported"] else "other"} for r in rows
    ]


def seconds(work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def reranking_seconds(family, rows):
    """Twelve passages of 100 words, by the re-ranker that a home in that language has."""
    words = " ".join(dict.fromkeys(row["passages"][0] for row in rows)).split()[:1200] * 1200
    passages = [" ".join(words[start : start + 100]) for start in range(0, 1200, 100)]
    reranker = Models(DEFAULTS[family], Settings(), notify).reranker
    return median(seconds(reranker.relevance, row["claim"], passages)[0] for row in rows[:7])


def notify(line):
    print(line, file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--no-multilingual", action="store_true", help="measure the weaker check")
    parser.add_argument("--misses", action="store_true", help="list the wrong verdicts")
    options = parser.parse_args()
    names = DEFAULTS["english"]
    if options.no_multilingual:
        names = replace(names, multilingual_entailment="none")
    models, rows = Models(names, Settings(), notify), read_claims(options.file)
    right, times = defaultdict(list), defaultdict(list)
    for row in rows:
        taken, verdict = seconds(
            check, row["claim"], row["passages"], models, row.get("question", "")
        )
        correct = verdict.supported == (row["kind"] == "faithful")
        for language in (row["language"], "all"):
            right[language, row["kind"]].append(correct)
        if verdict.score:  # a failed exact check ends early, and would flatter the time
            times[row["language"]].append(taken)
        if options.misses and not correct:
            print(f"{row['kind']}: {row['claim']} ({verdict.reason or verdict.check})")
    for language in (*sorted(times), "all"):
        results = ((kind, right[language, kind]) for kind in KINDS)
        print(language, *(f"{kind} {sum(r)}/{len(r)}" for kind, r in results if r), sep="  ")
    wrong = [correct for kind in KINDS[1:] for correct in right["all", kind]]
    print(f"balanced accuracy {(fmean(right['all', 'faithful']) + fmean(wrong)) / 2:.3f}")
    for language, taken in sorted(times.items()):
        family = "english" if language == "en" else "multilingual"
        budget = reranking_seconds(family, [row for row in rows if row["language"] == language])
        print(
            f"{language}: a check {median(taken) * 1000:.0f} ms, re-ranking {budget * 1000:.0f} ms"
        )


if __name__ == "__main__":
    main()
