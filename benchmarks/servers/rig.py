"""Homes, server processes and requests, for every part of the benchmark."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import psutil

from benchmarks.scale import SAMPLE
from postilla import Asker, Postilla
from tests.postgres_server import Postgres

Findings = Iterator[tuple[str, bool | None]]  # a line, and whether it meets its target, if any
TENANT = "acme"
QUESTIONS = [
    json.loads(line)["question"]
    for line in (SAMPLE / "questions.jsonl").read_text(encoding="utf-8").splitlines()
]
HANG_SECONDS = 30
_QUEUE_SECONDS = 300  # for a question behind those of many other clients
CUT_OFF, HUNG = 0, -1  # in place of a status


@dataclass(frozen=True)
class Reply:
    status: int
    text: str
    sent: float
    ended: float

    @property
    def seconds(self) -> float:
        return self.ended - self.sent

    def json(self) -> Any:
        return json.loads(self.text)


@dataclass(frozen=True)
class Server:
    home: Path
    process: psutil.Popen
    address: str

    def send(
        self, token: str, method: str, path: str, body: object = None, patience: int = HANG_SECONDS
    ) -> Reply:
        data = body if isinstance(body, bytes | None) else json.dumps(body)
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        sent = time.monotonic()
        try:
            with closing(HTTPConnection(self.address, timeout=patience)) as connection:
                connection.request(method, path, data, headers)
                reply = connection.getresponse()
                status, text = reply.status, reply.read().decode()
        except TimeoutError:
            status, text = HUNG, ""
        except (OSError, HTTPException):
            status, text = CUT_OFF, ""
        if "event: error\n" in text:  # a stream's status is sent before it can fail
            status = 503
        return Reply(status, text, sent, time.monotonic())

    def ask(self, token: str, question: str, **more: object) -> float:
        """The seconds that it took. A failure ends the benchmark, as it would pass for speed."""
        reply = self.send(token, "POST", "/api/ask", {"question": question, **more}, _QUEUE_SECONDS)
        if reply.status != 200 or not reply.json()["id"]:
            raise RuntimeError(f"A question failed or was not logged: {reply.status} {reply.text}")
        return reply.seconds

    def megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6


@dataclass(frozen=True)
class Rig:
    folder: Path
    logs: Path
    postgres: Postgres
    stack: ExitStack
    size: float
    documents: Path | None

    def amount(self, usual: int) -> int:
        return max(round(usual * self.size), 1)

    def home(self, url: str = "", place: Path | None = None) -> Path:
        """An empty one. With no URL, it uses SQLite."""
        home = place or Path(mkdtemp(prefix="home-", dir=self.folder))
        home.mkdir(parents=True, exist_ok=True)
        settings = f'database_url = "{url}"\nrequests_per_minute = 1000000\n'
        (home / "postilla.toml").write_text(settings, encoding="utf-8")
        return home

    def sample(self, url: str = "") -> tuple[Path, str]:
        """A home that has ingested the sample, and a reader's token."""
        with Postilla(home := self.home(url)) as app:
            app.ingest(SAMPLE / "docs", tenant=TENANT)
            return home, app.tokens.create(Asker("ada", TENANT))[0]

    def run(self, home: Path, *words: object, core: int | None = None) -> psutil.Popen:
        pin = [] if core is None else ["taskset", "--cpu-list", core]
        command = [*pin, sys.executable, "-m", "postilla", *words, "--home", home]
        self.logs.mkdir(parents=True, exist_ok=True)
        with self._log(home, words[0]).open("w") as log:
            process = psutil.Popen(list(map(str, command)), stdout=log, stderr=subprocess.STDOUT)
        self.stack.callback(kill, process)
        return process

    def serve(self, home: Path, core: int | None = None) -> Server:
        """Returns once it is ready."""
        process, log = self.run(home, "serve", "--port", 0, core=core), self._log(home, "serve")
        while not (ready := re.search(r"ready at http://(\S+) ", log.read_text(encoding="utf-8"))):
            if process.poll() is not None:
                raise RuntimeError(f"A server did not start:\n{log.read_text(encoding='utf-8')}")
            time.sleep(0.05)
        return Server(home, process, ready[1])

    def _log(self, home: Path, command: object) -> Path:
        return self.logs / f"{command}-{home.name}.log"


def kill(process: psutil.Popen) -> None:
    if process.poll() is None:
        process.kill()
        process.wait()
