"""The timed parts. What is compared takes turns, so that a drifting machine treats it alike."""

import itertools
import select
import socket
import socketserver
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import fmean, median, quantiles

import psutil

from benchmarks import scale
from benchmarks.servers.rig import QUESTIONS, Findings, Rig, Server, kill
from postilla import Postilla

MIN_SCALING, MAX_DURING_INGEST, MAX_ON_POSTGRESQL = 1.7, 1.5, 1.15
ROUNDS, ROUND_QUESTIONS, CLIENTS_EACH = 4, 24, 3
INGEST_QUESTIONS, INGEST_FILES, ALONE_SECONDS = 20, 500, 12
# The pause after each answer, and the passes over the questions while the ingest runs.
LOADS = {"back to back": (0.0, 5), "half a second apart": (0.5, 2)}


def scaling(rig: Rig) -> Findings:
    """Two servers that share nothing show what the machine itself allows."""
    cores, url = psutil.Process().cpu_affinity()[:2], rig.postgres.new_database()
    if len(cores) < 2:
        raise RuntimeError("This part needs two cores.")
    token = rig.sample(url)[1]
    separate = [rig.sample() for _ in cores]
    pairs = {
        "on one PostgreSQL": [(rig.serve(rig.home(url), core), token) for core in cores],
        "with a SQLite home each": [
            (rig.serve(home, core), own) for (home, own), core in zip(separate, cores, strict=True)
        ],
    }
    questions = _spread(rig.amount(ROUND_QUESTIONS))
    rates: dict[str, list[tuple[float, float]]] = {name: [] for name in pairs}
    for pair in pairs.values():
        _rate(pair, questions)
    for turn, (name, pair) in itertools.product(range(ROUNDS), pairs.items()):
        rates[name].append((_rate([pair[turn % 2]], questions), _rate(pair, questions)))
    for (name, found), target in zip(rates.items(), (MIN_SCALING, None), strict=True):
        one, two = map(fmean, zip(*found, strict=True))
        yield (
            f"Questions a second {name}: {one:.2f} from one server, {two:.2f} from two: "
            f"{two / one:.2f} times, by round {', '.join(f'{b / a:.2f}' for a, b in found)}"
            + (f" (target: {target})" if target else ""),
            target and two / one >= target,
        )


def _rate(servers: Sequence[tuple[Server, str]], questions: Sequence[str]) -> float:
    """The servers draw on one queue, which holds the questions once for each of them."""
    waiting = iter([question for question in questions for _ in servers])

    def client(server: Server, token: str) -> None:
        for question in waiting:
            server.ask(token, question)

    began = time.monotonic()
    with ThreadPoolExecutor(CLIENTS_EACH * len(servers)) as pool:
        for job in [pool.submit(client, *one) for one in servers * CLIENTS_EACH]:
            job.result()
    return len(questions) * len(servers) / (time.monotonic() - began)


def ingest(rig: Rig) -> Findings:
    """The new documents go to other tenants, so that each question does the same work."""
    folder = (rig.documents or rig.folder / "documents").resolve()
    if not rig.documents:
        scale.write_documents(folder, INGEST_FILES, scale.sample_sentences())
    yield from _during_ingest(rig, "SQLite", "", folder)
    yield from _during_ingest(rig, "PostgreSQL", rig.postgres.new_database(), folder)


def _during_ingest(rig: Rig, name: str, url: str, folder: Path) -> Findings:
    home, token = rig.sample(url)
    server = rig.serve(rig.home(url) if url else home)
    questions = _spread(rig.amount(INGEST_QUESTIONS))

    def times(pause: float, passes: int = 1) -> list[float]:
        found = []
        for question in questions * passes:
            found.append(server.ask(token, question))
            time.sleep(pause)
        return found

    times(0)
    idle = {load: times(pause) for load, (pause, _) in LOADS.items()}
    process, busy = rig.run(home, "ingest", folder), {}
    with Postilla(home) as app, ThreadPoolExecutor(1) as thread:

        def next_commit() -> tuple[float, int]:
            """Its time and the chunks so far: an ingest stores several files at once."""
            counts = app._parts.catalogue.chunk_counts
            before = sum(counts(str(folder)).values())
            while (chunks := sum(counts(str(folder)).values())) == before:
                if process.poll() is not None:
                    raise RuntimeError("The ingest ended too soon. Give it more documents.")
                time.sleep(0.05)
            return time.monotonic(), chunks

        commits = [next_commit()]
        time.sleep(rig.amount(ALONE_SECONDS))
        commits.append(next_commit())
        for load, (pause, passes) in LOADS.items():
            busy[load] = times(pause, passes)
            commit, more = thread.submit(next_commit), itertools.cycle(questions)
            while not commit.done():  # the load stays on until the ingest's rate is known
                server.ask(token, next(more))
                time.sleep(pause)
            commits.append(commit.result())
    kill(process)
    alone, *rates = ((b[1] - a[1]) / (b[0] - a[0]) for a, b in itertools.pairwise(commits))
    for (load, (pause, _)), rate in zip(LOADS.items(), rates, strict=True):
        idle[load] += times(pause)
        ratio = median(busy[load]) / median(idle[load])
        yield (
            f"{name}, questions {load}: {_summary(idle[load])} idle, {_summary(busy[load])} "
            f"during an ingest: {ratio:.2f} times (target: {MAX_DURING_INGEST} at most)",
            ratio <= MAX_DURING_INGEST,
        )
        yield (
            f"  The ingest: {rate:.1f} chunks a second, against {alone:.1f} with no questions "
            f"({rate / alone:.0%})",
            None,
        )
    kill(server.process)


def database(rig: Rig) -> Findings:
    url = rig.postgres.new_database()
    sides = [(rig.serve(home), token) for home, token in (rig.sample(), rig.sample(url))]
    questions = _spread(rig.amount(len(QUESTIONS)))
    for (server, token), question in itertools.product(sides, questions[::5]):
        server.ask(token, question, conversation="warming")
    for kind, is_kept in (("alone", False), ("in a conversation of three", True)):
        times: tuple[list[float], list[float]] = ([], [])
        for number, question in enumerate(questions):
            for side in (number % 2, 1 - number % 2):
                server, token = sides[side]
                conversation = f"talk-{number // 3}" if is_kept else None
                times[side].append(server.ask(token, question, conversation=conversation))
        ratio = median(times[1]) / median(times[0])
        extra = median(shared - own for own, shared in zip(*times, strict=True))
        yield (
            f"A question {kind}: {_summary(times[0])} on SQLite, {_summary(times[1])} on "
            f"PostgreSQL: {ratio - 1:+.1%}, and {extra * 1000:+.1f} ms for the median pair "
            f"(target: {MAX_ON_POSTGRESQL - 1:+.0%} at most)",
            ratio <= MAX_ON_POSTGRESQL,
        )
    yield from _round_trips(rig, url, sides[1][1], questions[::10])


def _round_trips(rig: Rig, url: str, token: str, questions: Sequence[str]) -> Findings:
    """On a real network each of them adds its latency, which loopback hides."""
    relay = rig.stack.enter_context(Relay(rig.postgres.port))
    threading.Thread(target=relay.serve_forever, daemon=True).start()
    rig.stack.callback(relay.shutdown)
    server = rig.serve(rig.home(url.replace(f":{relay.port}/", f":{relay.server_address[1]}/")))
    server.ask(token, questions[0], conversation="counting")
    before = relay.trips
    time.sleep(3)
    idle, counts = (relay.trips - before) / 3, []
    for conversation in (None, "counting"):
        before = relay.trips
        seconds = sum(server.ask(token, one, conversation=conversation) for one in questions)
        counts.append((relay.trips - before - idle * seconds) / len(questions))
    yield (
        f"Round trips to PostgreSQL: {counts[0]:.0f} for a question alone, {counts[1]:.0f} in a "
        f"conversation, and {idle:.0f} a second from an idle server",
        None,
    )


class Relay(socketserver.ThreadingTCPServer):
    """Stands before the database, and counts the times that it begins to reply."""

    daemon_threads = True

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.port, self.trips = port, 0

    def finish_request(self, client: socket.socket, _: object) -> None:
        with socket.create_connection(("127.0.0.1", self.port)) as far, suppress(OSError):
            last = far
            while data := (speaker := select.select([client, far], [], [])[0][0]).recv(1 << 16):
                self.trips += speaker is far and last is client
                (far if speaker is client else client).sendall(data)
                last = speaker


def _spread(count: int) -> list[str]:
    return [QUESTIONS[n * len(QUESTIONS) // count] for n in range(count)]


def _summary(seconds: Sequence[float]) -> str:
    slow = quantiles(seconds, n=20, method="inclusive")[-1]
    return f"median {median(seconds) * 1000:.0f} ms (p95 {slow * 1000:.0f}, n {len(seconds)})"
