"""Measures what taught answers add to a warm `ask`, in processor time.

    python -m benchmarks.taught [--taught 2000] [--questions 30]

Two copies of a home with the sample policies are asked in turn, and one has been taught. Its
questions are the English training questions, so many are near to those that are asked.
"""

import argparse
import json
import shutil
import tempfile
import time
from itertools import cycle
from pathlib import Path

from benchmarks import DATA
from postilla import Postilla
from postilla.text.sentences import sentences


def questions(path):
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [row["question"] for row in rows if len(row["question"].split()) < 30]


def lessons(app, count):
    quotes = [
        {"source": document.source, "quote": sentence}
        for document in app.documents()
        for _, text, spans in [app.document(document.id)]
        for span in spans
        for sentence in sentences(text[span.start : span.end])
        if span.kind == "paragraph"
    ]
    names = ("tts", "clef", "sparksuite")
    asked = {one: None for name in names for one in questions(DATA / "training" / f"{name}.jsonl")}
    pairs = zip(list(asked)[:count], cycle(quotes))
    return [{"question": question, **quote} for question, quote in pairs]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--taught", type=int, default=2000)
    parser.add_argument("--questions", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        with Postilla(home := Path(folder, "sample")) as app:
            app.ingest(DATA / "sample" / "docs")
        homes = [shutil.copytree(home, Path(folder, name)) for name in ("plain", "taught")]
        with Postilla(homes[0], log=False) as plain, Postilla(homes[1], log=False) as taught:
            teaching = taught.administration().teaching
            teaching.restore(lessons(taught, options.taught))
            first, *asked = questions(DATA / "sample" / "questions.jsonl")[: options.questions + 1]
            times = [[seconds(app, one) for app in (plain, taught)] for one in (first, *asked)][1:]
            print(f"{teaching.count()} taught")
    # A question that matches skips the judge, which would hide the cost to the others.
    for name, rows in ("All", times), ("Not matched", [row for row in times if not row[1][1]]):
        before, after = (sum(row[side][0] for row in rows) / len(rows) for side in (0, 1))
        change = after / before - 1
        print(
            f"{name}, {len(rows)}: {before * 1000:.0f} ms, then {after * 1000:.0f} ({change:+.1%})"
        )


def seconds(app, question):
    start = time.process_time()
    answer = app.ask(question)
    return time.process_time() - start, answer.taught


if __name__ == "__main__":
    main()
