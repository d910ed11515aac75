"""Measures what long-term memory adds to a warm `ask`.

    python -m benchmarks.memory [--records 1000 10000] [--rounds 3]

Each question is asked with memory off and on, in turn, over the sample policies. The records are
generated, and all belong to the asker.
"""

import argparse
import json
import random
import tempfile
import time
from statistics import fmean

from benchmarks import DATA
from postilla import Postilla
from postilla.types import Asker

QUESTIONS = (
    "How much annual leave do I get?",
    "Can I expense a taxi to the airport?",
    "What is the hotel limit?",
    "How long is parental leave?",
    "Who approves a purchase?",
    "What should I do if I lose my laptop?",
    "Can I work from abroad?",
    "May I accept a gift from a supplier?",
)
VERBS = ("booked", "cancelled", "asked about", "paid for", "returned", "shared", "approved")
THINGS = ("a taxi", "a hotel", "a laptop", "a course", "a train ticket", "a desk", "a team lunch")
PLACES = ("Turin", "Lyon", "Leeds", "Porto", "Graz", "Malmö", "Ghent", "Bari")


def records(count):
    pick = random.Random(0).choice
    yield {"content": "I am a part-time employee in Lyon"}
    for number in range(count - 1):
        yield {"content": f"I {pick(VERBS)} {pick(THINGS)} in {pick(PLACES)}, case {number}"}


def timed(app, question, asker):
    wall, cpu = time.perf_counter(), time.process_time()
    app.ask(question, asker=asker)
    return (time.perf_counter() - wall) * 1000, (time.process_time() - cpu) * 1000


def measure(plain, remembering, count, rounds):
    asker = Asker(f"owner-{count}")
    memory = remembering.memory(asker, "bench")
    memory.import_records(records(count))
    off, on = [], []
    for _ in range(rounds + 1):
        for question in QUESTIONS:
            off.append(timed(plain, question, asker))
            on.append(timed(remembering, question, asker))
    result = {"records": count}
    for index, clock in enumerate(("wall", "cpu")):
        # The first round warms both up.
        without, with_memory = (
            fmean(times[index] for times in runs[len(QUESTIONS) :]) for runs in (off, on)
        )
        result[clock] = {
            "off_ms": round(without),
            "on_ms": round(with_memory),
            "added": f"{with_memory / without - 1:.0%}",
        }
    memory.add("I speak French")
    wall, cpu = timed(remembering, QUESTIONS[0], asker)
    result["first_ask_after_a_write"] = {"wall_ms": round(wall), "cpu_ms": round(cpu)}
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--records", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as home,
        Postilla(home, memory=False) as plain,
        Postilla(home, memory=True, memory_category="bench") as remembering,
    ):
        plain.ingest(DATA / "sample" / "docs")
        for count in arguments.records:
            print(json.dumps(measure(plain, remembering, count, arguments.rounds)), flush=True)


if __name__ == "__main__":
    main()
