"""What a chunk, a question and a server cost, to work out a large installation on paper."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor, wait

from benchmarks import scale
from benchmarks.servers.rig import QUESTIONS, Findings, Rig, Server, kill
from postilla import Postilla

CHUNKS, CONVERSATIONS, CLIENTS = 3000, 50, 32
_SIZES = """SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables
    WHERE schemaname = 'postilla'"""
_CONNECTIONS = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'postilla'"


def measure(rig: Rig) -> Findings:
    url = rig.postgres.new_database()
    token = rig.sample(url)[1]
    server, start = _first_answer(rig, url, token)
    yield from _questions(rig, url, server, token)
    kill(server.process)
    yield from _chunks(rig, url, token, start)


def _questions(rig: Rig, url: str, server: Server, token: str) -> Findings:
    def load(name: str, conversations: int) -> int:
        """Three questions in each. Returns the most connections that were open."""
        questions, most = itertools.islice(itertools.cycle(QUESTIONS), 3 * conversations), 0
        with ThreadPoolExecutor(CLIENTS) as pool:
            jobs = [
                pool.submit(server.ask, token, question, conversation=f"{name}-{n % conversations}")
                for n, question in enumerate(questions)
            ]
            while wait(jobs, 0.5).not_done:
                most = max(most, rig.postgres.sql(_CONNECTIONS)[0][0])
        for job in jobs:
            job.result()
        return most

    idle, ready = rig.postgres.sql(_CONNECTIONS)[0][0], server.megabytes()
    load("warming", rig.amount(10))  # so that no table's first pages are counted
    before, count = _sizes(rig, url), 3 * rig.amount(CONVERSATIONS)
    most = load("talk", count // 3)
    grown = {name: (size - before[name]) / count for name, size in _sizes(rig, url).items()}
    yield (
        f"A question takes {grown['log']:,.0f} bytes in the log, and "
        f"{grown['turns'] + grown['conversations']:,.0f} more in a conversation of three "
        f"(over {count}, with indexes)",
        None,
    )
    yield f"A server's connections: {idle} at first, {most} under {CLIENTS} clients", None
    yield f"Its memory: {ready:.0f} MB at first, {server.megabytes():.0f} MB after them", None


def _chunks(rig: Rig, url: str, token: str, start: float) -> Findings:
    """`start` is the seconds to a new server's first answer with the sample alone."""
    home = rig.home(url, rig.folder / "large" / "home")
    before, (known, _) = _sizes(rig, url), _counts(rig, url)
    if rig.documents:
        with Postilla(home) as app:
            app.ingest(rig.documents)
    else:
        scale.build(home.parent, rig.amount(CHUNKS))
    total, passages = _counts(rig, url)
    chunks = total - known
    grown = {name: (size - before[name]) / chunks for name, size in _sizes(rig, url).items()}
    largest = sorted(grown, key=grown.__getitem__, reverse=True)[:3]
    kind = f"from {rig.documents}" if rig.documents else "with generated text and vectors"
    yield f"{chunks:,} chunks {kind}; {passages / total:.1f} passages to a chunk", None
    yield (
        f"A chunk takes {sum(grown.values()):,.0f} bytes in PostgreSQL, with indexes: "
        + ", ".join(f"{grown[name]:,.0f} in {name}" for name in largest),
        None,
    )
    server, took = _first_answer(rig, url, token)
    disk = sum(path.stat().st_blocks * 512 for path in server.home.rglob("*") if path.is_file())
    rate = f": it fills {chunks / (took - start):,.0f} chunks a second" if took > start + 1 else ""
    yield f"A new server answers in {took:.1f} s, or {start:.1f} s with the sample{rate}", None
    yield (
        f"It then has {server.megabytes():.0f} MB of memory, and {disk / total:,.0f} bytes on "
        "disk for each chunk",
        None,
    )


def _first_answer(rig: Rig, url: str, token: str) -> tuple[Server, float]:
    """A server with an empty home, and the seconds that it took."""
    began = time.monotonic()
    server = rig.serve(rig.home(url))
    server.ask(token, QUESTIONS[0])
    return server, time.monotonic() - began


def _sizes(rig: Rig, url: str) -> dict[str, int]:
    return dict(rig.postgres.sql(_SIZES, url))


def _counts(rig: Rig, url: str) -> tuple[int, int]:
    """Of chunks and of passages."""
    query = "SELECT sum(chunks), (SELECT count(*) FROM postilla.passages) FROM postilla.documents"
    chunks, passages = rig.postgres.sql(query, url)[0]
    return int(chunks), passages
