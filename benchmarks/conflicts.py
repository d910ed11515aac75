"""Plants contradictions in a copy of a handbook, and counts those that `conflicts` finds.

    python -m benchmarks.conflicts HANDBOOK data/conflicts/clef.jsonl WORK_FOLDER

Each line puts its `text` `into` a file: under a `heading` at the end of a Markdown file, which may
be new, or else as a paragraph in the middle. It counts as found if it is reported `against` that
file, with a sentence that `says` those words.
"""

import json
import shutil
import sys
import time
from pathlib import Path

from benchmarks.peers.processes import hardware
from postilla import Postilla


def plant(handbook: Path, plants: list[dict[str, str]], folder: Path) -> None:
    shutil.copytree(handbook, folder, copy_function=shutil.copyfile)
    for one in plants:
        path = folder / one["into"]
        text = path.read_text(encoding="utf-8") if path.exists() else f"# {path.stem}"
        gap, opening = ("</p>", "<p>") if path.suffix == ".html" else ("\n\n", "")
        paragraphs = text.strip().split(gap)
        if one["heading"]:
            paragraphs += [f"## {one['heading']}", one["text"]]
        else:
            middle = min(len(paragraphs) // 2 + 1, len(paragraphs) - bool(opening))
            paragraphs.insert(middle, opening + one["text"])
        path.write_text(gap.join(paragraphs) + "\n", encoding="utf-8")


def main(handbook: Path, lines: Path, work: Path) -> None:
    plants = [json.loads(line) for line in lines.read_text(encoding="utf-8").splitlines()]
    if not (work / "docs").exists():
        plant(handbook, plants, work / "docs")
    with Postilla(work / "home") as app:
        app.ingest(work / "docs")
        start = time.process_time()
        conflicts = app.conflicts()
        seconds = time.process_time() - start
    found, others = set(), 0
    for conflict in conflicts:
        sides = [(side.quote, side.source) for side in conflict.sides]
        planted = {
            one["text"]
            for one in plants
            for (quote, _), (other, source) in (sides, sides[::-1])
            if one["text"] in quote and source == one["against"] and one["says"] in other
        }
        found |= planted
        others += not planted
        print("planted" if planted else "other", *(f"\n  {s}: {q}" for q, s in sides))
    for one in plants:
        if one["text"] not in found:
            print("missed", one["text"])
    print(f"Found {len(found)} of {len(plants)}, with {others} others, in {seconds:.0f} CPU s.")
    print(hardware())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]))
