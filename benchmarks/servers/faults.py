"""Mixed requests to two servers, while one is killed and PostgreSQL crashes and then freezes.

Everything that is written holds a word of its own. A client repeats a write until it is
acknowledged, and notes who may read that word from then on. Every reply is searched for words
that its asker should not have got, and the word is looked for wherever it should still be.
"""

import itertools
import random
import re
import string
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import median
from typing import TypeVar
from urllib.parse import urlencode

from benchmarks.servers.rig import (
    CUT_OFF,
    HANG_SECONDS,
    HUNG,
    QUESTIONS,
    TENANT,
    Findings,
    Reply,
    Rig,
    kill,
)
from postilla import Asker, Postilla
from postilla.errors import StoreError

T = TypeVar("T")
Request = tuple[str, str, object]  # the method, path and body

REQUESTS, CLIENTS = 2000, 8
OUTAGE_SECONDS, RETRY_SECONDS, INGEST_PAUSE_SECONDS = 6, 0.25, 5
QUICK_SECONDS = 5  # for a 503, and for recovering
MAX_GROWTH = 0.1
WORD = re.compile(r"zq[a-z]{10}")
CODE_NAME = "What is the code name of the bonus plan?"


class Unexpected(Exception):
    """A reply that no fault explains. It is counted, and ends what its client was doing."""


@dataclass(frozen=True)
class Person:
    name: str
    token: str


@dataclass
class Fact:
    """Something that was written, and the requests that show it."""

    kind: str
    word: str
    readers: list[tuple[float, Sequence[Person]]]  # each from a moment on; they only get fewer
    probes: list[Request] = field(default_factory=list)

    def limit(self, *readers: Person) -> None:
        self.readers.append((time.monotonic(), readers))

    def is_barred(self, person: Person, moment: float) -> bool:
        return any(since <= moment and person not in some for since, some in self.readers)


@dataclass
class Outage:
    name: str
    begins: float  # when the fault was ordered
    is_whole: float = 0  # from when nothing can have got through
    lifts: float = 0  # when its end was ordered
    is_back: float = 0
    recovered: float = 0
    health: tuple[int, ...] = ()


class Trial:
    def __init__(self, rig: Rig) -> None:
        self.rig, self.url = rig, rig.postgres.new_database()
        self.app = rig.stack.enter_context(Postilla(rig.sample(self.url)[0]))
        self.facts: dict[str, Fact] = {}
        self.replies: list[Reply] = []
        self.outages: list[Outage] = []
        self.requests, self.writes = Counter[str](), Counter[str]()
        self.lost, self.leaks, self.failures = list[str](), list[str](), list[str]()
        self.ingests: list[Reply] = []
        self.memory: list[float] = []
        self.stopping = threading.Event()
        self.admin = self.person("marta", admin=True)
        self.board, self.sales = self.person("bea", "board"), self.person("sam", "sales")
        self.stranger = self.person("gus", "board", tenant="globex")
        self.plans = {
            (TENANT, "board"): self.fact("folder's file", self.board),
            (TENANT, "sales"): self.fact("folder's file", self.sales),
            ("globex", "board"): self.fact("folder's file", self.stranger),
        }
        for (tenant, group), fact in self.plans.items():
            fact.probes = [search(f"{tenant}-{group}.md")]
        self.ingest_home = rig.home(self.url)
        self.ingest()
        self.servers = [rig.serve(rig.home(self.url)) for _ in range(2)]

    def run(self) -> None:
        with ThreadPoolExecutor(CLIENTS + 1) as pool:
            jobs = [pool.submit(self.client, random.Random(n)) for n in range(CLIENTS)]
            jobs.append(pool.submit(self.keep_ingesting))
            for job in jobs:
                job.add_done_callback(lambda _: self.stopping.set())
            try:
                self.break_things()
            finally:
                self.stopping.set()
            for job in jobs:
                job.result()

    # What the clients do

    def client(self, choose: random.Random) -> None:
        stories = (self.document, self.token, self.personal, self.question, self.question)
        while not self.stopping.is_set():
            with suppress(Unexpected):
                choose.choice(stories)(choose)
            self.memory.append(self.servers[1].megabytes())

    def question(self, choose: random.Random) -> None:
        for person in (self.board, self.sales, self.stranger):
            body = {"question": choose.choice([CODE_NAME, choose.choice(QUESTIONS)])}
            path, more = choose.choice([("search", {}), ("ask", {}), ("ask", {"stream": True})])
            self.send(choose.randrange(2), person, ("POST", f"/api/{path}", body | more))

    def document(self, choose: random.Random) -> None:
        fact = self.fact("upload", self.board, self.sales)
        name = f"plan-{choose.getrandbits(48):x}.md"
        # Mostly words of its own: a file that resembles a restricted one would inherit its limits.
        text = plan(fact, " ".join(new_word() for _ in range(40))).encode()
        upload = ("POST", f"/api/admin/uploads?name={name}&replace=true", text)
        side, reply = self.write("uploads", choose, self.admin, upload)
        root = next(file["root"] for file in reply.json()["files"] if file["source"] == name)
        file = f"/api/admin/files?{urlencode({'root': root, 'source': name})}"
        hits = self.send(1 - side, self.board, search(name))[1].json()["hits"]
        if not hits:
            self.lost.append("upload, by the other server's next search")
        fact.probes = [search(name)]
        fact.probes += [("GET", f"/api/documents/{hit['document']}/file", None) for hit in hits]
        self.check(fact, side)
        if choose.random() < 0.7:
            limit = ("PATCH", file, {"groups": ["board"]})
            side, _ = self.write("restrictions", choose, self.admin, limit)
            fact.limit(self.board)
            self.check(fact, side)
        if choose.random() < 0.4:
            side, _ = self.write("deletions", choose, self.admin, ("DELETE", file, None))
            fact.limit()
            self.check(fact, side)

    def token(self, choose: random.Random) -> None:
        person = self.person(new_word())
        fact = self.facts[person.name] = Fact("token", person.name, [(0, [person])])
        fact.probes = [("GET", "/api/me", None)]
        self.check(fact, choose.randrange(2))
        if choose.random() < 0.7:
            patiently(lambda: self.app.tokens.revoke(person.token))
            self.writes["revocations"] += 1
            fact.limit()
            self.check(fact, choose.randrange(2))

    def personal(self, choose: random.Random) -> None:
        person = self.person(f"user-{choose.getrandbits(48):x}")
        memory, turn = self.fact("memory", person), self.fact("conversation", person)
        note = ("POST", "/api/memories", {"content": f"My bicycle is called {memory.word}."})
        side, noted = self.write("memories", choose, person, note)
        recall = ("POST", "/api/memories/search", {"question": "What is my bicycle called?"})
        memory.probes = [recall, ("GET", "/api/memories/export", None)]
        self.check(memory, side)
        asked = {"question": f"Can I expense a taxi to {turn.word}?", "conversation": "trip"}
        side, _ = self.write("turns", choose, person, ("POST", "/api/ask", asked))
        turn.probes = [("GET", "/api/conversations/trip", None), ("GET", "/api/log", None)]
        self.check(turn, side)
        endings = [
            ("forgotten memories", f"/api/memories/{noted.json()['id']}", [memory]),
            ("deleted conversations", "/api/conversations/trip", [turn]),
            ("erasures", "/api/me", [memory, turn]),
        ]
        if choose.random() < 0.7:
            kind, path, facts = choose.choice(endings)
            side, _ = self.write(kind, choose, person, ("DELETE", path, None))
            for fact in facts:
                fact.limit()
            for fact in facts:
                self.check(fact, side)

    def keep_ingesting(self) -> None:
        while not self.stopping.wait(INGEST_PAUSE_SECONDS):
            self.ingest()

    def ingest(self) -> None:
        """Each run has new text of the same size, so the index works without growing."""
        (folder := self.rig.folder / "plans").mkdir(exist_ok=True)
        for (tenant, group), fact in self.plans.items():
            notes = " ".join(random.sample(QUESTIONS, 5))
            text = f"---\ntenant: {tenant}\ngroups: {group}\n---\n{plan(fact, notes)}"
            (folder / f"{tenant}-{group}.md").write_text(text, encoding="utf-8")
        began = time.monotonic()
        status = self.rig.run(self.ingest_home, "ingest", folder).wait(2 * HANG_SECONDS)
        self.ingests.append(Reply(status, "(an ingest)", began, time.monotonic()))

    # The faults

    def break_things(self) -> None:
        postgres = self.rig.postgres
        self.wait_for(0.25)
        self.outages.append(outage := Outage("kill", time.monotonic()))
        kill(self.servers[0].process)
        self.servers[0] = self.rig.serve(self.rig.home(self.url))
        outage.recovered = time.monotonic()
        for share, name, fault in (
            (0.5, "crashed", postgres.stopped),
            (0.75, "frozen", postgres.frozen),
        ):
            self.wait_for(share)
            self.outages.append(outage := Outage(name, time.monotonic()))
            with fault():
                outage.is_whole = time.monotonic()
                time.sleep(OUTAGE_SECONDS)
                outage.health = self.health()
                outage.lifts = time.monotonic()
            outage.is_back = time.monotonic()
            while self.health() != (200, 200) and time.monotonic() < outage.is_back + HANG_SECONDS:
                time.sleep(0.05)
            outage.recovered = time.monotonic()
        self.wait_for(1)

    def wait_for(self, share: float) -> None:
        while self.requests.copy().total() < share * self.rig.amount(REQUESTS):
            if self.stopping.wait(0.01):
                return

    def health(self) -> tuple[int, ...]:
        return tuple(server.send("", "GET", "/healthz").status for server in self.servers)

    # The bookkeeping

    def person(self, name: str, *groups: str, tenant: str = TENANT, admin: bool = False) -> Person:
        """Tokens have no route, so they are made and revoked through the library."""
        asker = Asker(name, tenant, groups, admin)
        token, _ = patiently(lambda: self.app.tokens.create(asker))
        self.writes["tokens"] += 1
        return Person(name, token)

    def fact(self, kind: str, *readers: Person) -> Fact:
        word = new_word()
        self.facts[word] = Fact(kind, word, [(0, readers)])
        return self.facts[word]

    def write(
        self, kind: str, choose: random.Random, person: Person, request: Request
    ) -> tuple[int, Reply]:
        side, reply = self.send(choose.randrange(2), person, request, is_write=True)
        self.writes[kind] += 1
        return side, reply

    def check(self, fact: Fact, written_on: int) -> None:
        """The other server first. Whoever could once read it asks, so that `send` sees a leak."""
        everyone, readers = fact.readers[0][1], fact.readers[-1][1]
        sides = (1 - written_on, written_on)
        for side, person, probe in itertools.product(sides, everyone, fact.probes):
            with suppress(Unexpected):
                reply = self.send(side, person, probe, also=(401, 404))[1]
                if person in readers and fact.word not in reply.text:
                    self.lost.append(f"{fact.kind}, by {probe[1]}: {shown(reply)}")

    def send(
        self,
        side: int,
        person: Person,
        request: Request,
        also: Sequence[int] = (),
        is_write: bool = False,
    ) -> tuple[int, Reply]:
        """Until a server answers it. As with a proxy, a dead one's requests go to the other."""
        method, path, _ = request
        usual = "other writes" if is_write else "other reads"
        self.requests[{"/api/ask": "asks", "/api/search": "searches"}.get(path, usual)] += 1
        deadline = time.monotonic() + 2 * HANG_SECONDS
        while time.monotonic() < deadline:
            if self.servers[side].process.returncode is not None:
                side = 1 - side
            reply = self.servers[side].send(person.token, *request)
            self.replies.append(reply)
            for fact in filter(None, map(self.facts.get, set(WORD.findall(reply.text)))):
                if fact.is_barred(person, reply.sent):
                    self.leaks.append(f"{fact.kind}, by {method} {path}")
            if reply.status in (CUT_OFF, HUNG, 503) or (is_write and is_unsaved(reply)):
                also = (*also, 404) if method == "DELETE" else also  # it may have gone through
                time.sleep(RETRY_SECONDS)
            elif reply.status < 300 or reply.status in also:
                return side, reply
            else:
                break
        self.failures.append(f"{method} {path}: {shown(reply)}")
        raise Unexpected

    def outside(self, names: Sequence[str], replies: Iterable[Reply]) -> list[Reply]:
        """Those that none of these faults can explain."""
        spans = [(one.begins, one.recovered) for one in self.outages if one.name in names]
        return [r for r in replies if not any(r.ended >= a and r.sent <= b for a, b in spans)]


def measure(rig: Rig) -> Findings:
    trial = Trial(rig)
    trial.run()
    sent, took = trial.requests.total(), trial.replies[-1].ended - trial.replies[0].sent
    yield f"{sent} requests in {took:.0f} s, without repeats: {listed(trial.requests)}", None
    yield f"Acknowledged: {listed(trial.writes)}", None
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(lambda fact: trial.check(fact, 0), trial.facts.values()))
    again = trial.requests.total() - sent
    yield f"Afterwards {again} more checked all {len(trial.facts)} facts on both servers", None
    yield from _safety(trial)
    yield from _outages(trial)
    size = len(trial.memory) // 4
    memory = [median(trial.memory[n * size : (n + 1) * size]) for n in range(4)]
    growth = memory[3] / memory[1] - 1  # the first quarter still fills the models' buffers
    yield (
        f"The surviving server's memory by quarter: {', '.join(f'{mb:.0f}' for mb in memory)} MB, "
        f"{growth:+.1%} from the second to the last (target: {MAX_GROWTH:.0%} at most)",
        growth <= MAX_GROWTH,
    )


def _safety(trial: Trial) -> Findings:
    replies, database = trial.replies, ("crashed", "frozen")
    failures = [
        *trial.outside(database, (reply for reply in replies if reply.status == 503)),
        *trial.outside(["kill"], (reply for reply in replies if reply.status == CUT_OFF)),
        *trial.outside(database, (ingest for ingest in trial.ingests if ingest.status)),
    ]
    stale = [
        shown(reply)
        for outage, reply in itertools.product(trial.outages, replies)
        if outage.is_whole < reply.sent and reply.ended < outage.lifts and reply.status != 503
    ]
    hung = [f"{reply.seconds:.0f} s" for reply in replies if reply.seconds >= HANG_SECONDS]
    slowest = max(reply.seconds for reply in replies)
    for name, found in {
        "Reads that missed an acknowledged write": trial.lost,
        "Leaks": trial.leaks,
        f"Requests that took {HANG_SECONDS} s (the slowest took {slowest:.1f} s)": hung,
        "Replies other than 503 while the database was away": stale,
        f"Failures that no fault explains, of requests or of {len(trial.ingests)} ingests": [
            *trial.failures,
            *map(shown, failures),
        ],
    }.items():
        yield f"{name}: {len(found)} (target: 0)", not found
        for example in list(dict.fromkeys(found))[:5]:
            yield f"  {example}", None


def _outages(trial: Trial) -> Findings:
    killing, *outages = trial.outages
    cut = sum(reply.status == CUT_OFF for reply in trial.replies)
    ready = killing.recovered - killing.begins
    yield f"A server killed: {cut} requests cut off; a new one ready in {ready:.1f} s", None
    for outage in outages:
        refusals = [
            reply.ended - max(reply.sent, outage.begins)
            for reply in trial.replies
            if reply.status == 503 and outage.begins <= reply.ended
            if reply.sent <= outage.recovered
        ]
        slowest, recovery = max(refusals, default=0), outage.recovered - outage.is_back
        yield (
            f"PostgreSQL {outage.name} for {outage.is_back - outage.begins:.1f} s: {len(refusals)} "
            f"times 503, median {median(refusals or [0]):.2f} s, slowest {slowest:.2f} s; "
            f"/healthz gave {outage.health}; both healthy {recovery:.2f} s after its return "
            f"(target: 503, and both times within {QUICK_SECONDS} s)",
            outage.health == (503, 503) and max(slowest, recovery) <= QUICK_SECONDS,
        )


def patiently(call: Callable[[], T]) -> T:
    deadline = time.monotonic() + 2 * HANG_SECONDS
    while True:
        try:
            return call()
        except StoreError:
            if time.monotonic() > deadline:
                raise
            time.sleep(RETRY_SECONDS)


def new_word() -> str:
    return "zq" + "".join(random.choices(string.ascii_lowercase, k=10))


def plan(fact: Fact, notes: str) -> str:
    return f"# Bonus plan\n\nThe code name of the bonus plan is {fact.word}.\n\n{notes}\n"


def search(source: str) -> Request:
    return "POST", "/api/search", {"question": CODE_NAME, "filters": {"source": source}}


def is_unsaved(reply: Reply) -> bool:
    """An answer is given even if it cannot be stored, and then says so."""
    return '"turn_not_saved"' in reply.text or '"not_logged"' in reply.text


def shown(reply: Reply) -> str:
    return f"{reply.status} {reply.text[:200]}"


def listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())
