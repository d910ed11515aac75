"""Measures real servers on loopback, with a PostgreSQL of their own. It needs Linux and two cores.

Each figure is printed beside its target, and the exit status is 1 if one is missed.
"""

import argparse
import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.peers.processes import hardware
from benchmarks.servers import faults, sizing, speed
from benchmarks.servers.rig import Rig
from tests.postgres_server import INITDB, running_postgres

PARTS = {
    "faults": faults.measure,
    "scaling": speed.scaling,
    "ingest": speed.ingest,
    "database": speed.database,
    "sizing": sizing.measure,
}
_MARKS = {True: "ok", False: "MISSED", None: ""}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.servers", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default, all"
    )
    parser.add_argument(
        "--documents", type=Path, help="a folder for `ingest` and `sizing`; or they generate one"
    )
    parser.add_argument(
        "--size", type=float, default=1, help="multiplies the amounts: 0.1 is a quick trial"
    )
    parser.add_argument("--logs", type=Path, help="a folder in which to keep the servers' output")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.parts if name not in PARTS]:
        parser.error(f"There is no part {unknown[0]}. Choose from {', '.join(PARTS)}.")
    if arguments.documents and not arguments.documents.is_dir():
        parser.error(f"{arguments.documents} is not a folder.")
    if arguments.size < 0.1:
        parser.error("Give a --size of 0.1 or more.")
    if not INITDB:
        parser.error("PostgreSQL's initdb is not on the PATH. Install PostgreSQL.")
    # A database or a model that the shell names must be neither measured nor written to.
    for name in list(os.environ):
        if name.startswith(("POSTILLA_", "QDRANT_", "OPENAI_")) and name != "POSTILLA_CACHE":
            del os.environ[name]

    is_met = True
    print(hardware())
    for name in arguments.parts or PARTS:
        began = time.monotonic()
        with ExitStack() as stack:
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="postilla-servers-")))
            postgres = stack.enter_context(running_postgres(durable=True))
            logs = (arguments.logs or folder) / name
            rig = Rig(folder, logs, postgres, stack, arguments.size, arguments.documents)
            version = postgres.sql("SHOW server_version")[0][0]
            print(f"\n{name}, with PostgreSQL {version}", flush=True)
            for line, met in PARTS[name](rig):
                print(f"{_MARKS[met]:6} {line}", flush=True)
                is_met &= met is not False
        print(f"{'':6} This part took {time.monotonic() - began:.0f} s.")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
