"""How many names and illnesses are masked, and how many of a sample's own questions are changed.

python -m benchmarks.masking
"""

import json
import re
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks import DATA
from postilla import Asker, Postilla
from postilla.memory.masking import Masker
from postilla.service.browsing import Corpus


def measure(sample: str, language: str) -> None:
    lines = (DATA / "memory" / "masking.txt").read_text(encoding="utf-8").splitlines()
    marked = [line.partition("|")[2] for line in lines if line.startswith(f"{language}|")]
    questions = (DATA / sample / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    with TemporaryDirectory() as home, Postilla(home) as app:
        app.ingest(DATA / sample / "docs")
        masker = Masker(lambda: app.models, partial(Corpus(app._parts).uses, Asker("admin")))
        shown = [
            (word, masker.masked(re.sub("[{}]", "", text)))
            for text in marked
            for word in re.findall(r"\{(.*?)\}", text)
        ]
        changed = [
            masked
            for question in (json.loads(line)["question"] for line in questions)
            if (masked := masker.masked(question)) != question
        ]
    missed = [text for word, text in shown if word in text]
    print(f"{language}: masked {len(shown) - len(missed)} of {len(shown)}", *missed, sep="\n  ")
    print(f"{language}: changed {len(changed)} of {len(questions)}", *changed, sep="\n  ")


if __name__ == "__main__":
    measure("sample", "en")
    measure("sample-it", "it")
