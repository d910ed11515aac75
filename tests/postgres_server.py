"""A real PostgreSQL on loopback, which can be stopped, frozen and started again."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

PASSWORD = "s3cret-of-the-database"
# Debian keeps the server's programs off the PATH.
_PATH = os.pathsep.join([*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]])
INITDB = shutil.which("initdb", path=_PATH)


class Postgres:
    def __init__(self, folder, durable):
        self._data = folder / "data"
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        (folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(folder, self._user)
        self._run(
            "initdb",
            *("--username=admin", f"--pwfile={folder}/password", "--auth=scram-sha-256"),
            # A company's database sorts text as people do, and Postilla must not depend on that.
            *("--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en"),
            "--no-sync",
        )
        with (self._data / "postgresql.conf").open("a") as settings:
            settings.write(
                f"port = {self.port}\nlisten_addresses = '127.0.0.1'\n"
                f"unix_socket_directories = ''\nfsync = {durable}\n"
            )

    def url(self, database="postgres", user="admin"):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty one."""
        name = f"test_{uuid.uuid4().hex}"
        self.sql(f"CREATE DATABASE {name}")
        return self.url(name)

    def sql(self, statement, url=None):
        import psycopg

        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def start(self):
        self._run("pg_ctl", "start", "--wait", f"--log={self._data}/log")

    def stop(self):
        """As in a crash: the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        """Its connections stay open, and nothing answers on them."""
        main = psutil.Process(int((self._data / "postmaster.pid").read_text().split()[0]))
        main.suspend()
        processes = [main, *main.children()]
        try:
            _signal(processes, signal.SIGSTOP)
            yield
        finally:
            _signal(processes, signal.SIGCONT)

    def _run(self, program, *arguments):
        command = [Path(INITDB).with_name(program), f"--pgdata={self._data}", *arguments]
        done = subprocess.run(
            command, user=self._user, cwd=self._data.parent, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


def tables_holding(url, text):
    """Those whose rows hold it, as text or as bytes."""
    import psycopg

    with psycopg.connect(url) as connection:
        names = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'postilla'")
        rows = {n: connection.execute(f"TABLE postilla.{n}").fetchall() for (n,) in names}
    return [name for name in rows if text.lower() in repr(rows[name]).lower()]


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


@contextmanager
def running_postgres(durable=False):
    """`durable` waits for the disk at each commit, as a real installation does."""
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="postilla-postgres-") as folder:
        server = Postgres(Path(folder), durable)
        server.start()
        try:
            yield server
        finally:
            server.stop()
