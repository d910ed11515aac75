"""Warms the models, opens the port and serves until it is told to stop."""

import signal
import socket
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress

import uvicorn
from fastapi import FastAPI

from postilla.errors import PostillaError, StoreError, UsageError
from postilla.interfaces.http.api import build
from postilla.interfaces.http.identity import is_loopback
from postilla.service.app import Postilla
from postilla.service.people import check_memory_settings
from postilla.types import Asker, Notify

_RETRY_SECONDS = 5


def serve(
    app: Postilla, host: str, port: int, local: Asker, *, watch: bool, notify: Notify
) -> None:
    check_memory_settings(app.settings)
    if app.settings.database_url:
        _wait_for_database(app, notify)
    api = build(app, local if is_loopback(host) else None)
    needs_sign_in = api.state.site.doorkeeper.needs_sign_in()
    if not needs_sign_in and not is_loopback(host):
        raise UsageError(
            f"Without tokens, anyone who reaches {host or 'this machine'} could read every "
            "document. Run `postilla token create --user NAME` first, or leave --host out."
        )
    stop = threading.Event()
    watcher = threading.Thread(target=_follow, args=(app, stop, notify), daemon=True)
    listen(host, port).close()  # a port that is taken is reported before the wait
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        # uvicorn raises the signal again once it has stopped; this way the home is still closed.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        app.warm()
        # Only now, so that a proxy goes to another server meanwhile.
        listener = stack.enter_context(listen(host, port))
        if watch:
            watcher.start()
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        audience = "those who sign in" if needs_sign_in else "this machine alone"
        notify(f"Postilla is ready at {address} for {audience}. Press Ctrl-C to stop.")
        server_for(api).run([listener])
    stop.set()
    if watcher.is_alive():
        watcher.join(_RETRY_SECONDS)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise PostillaError(
            f"Cannot listen on {host}, port {port}: {reason}. Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server_for(api: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        api,
        log_level="warning",
        proxy_headers=False,  # trust rests on the peer's own address, never on what it claims
        server_header=False,
        ws="none",
        timeout_keep_alive=75,  # longer than proxies keep an idle connection
        timeout_graceful_shutdown=10,
    )
    return uvicorn.Server(config)


def _wait_for_database(app: Postilla, notify: Notify) -> None:
    """It may be starting too."""
    said = ""
    while True:
        try:
            app.tokens.required()
            return
        except StoreError as error:
            if str(error) != said:
                notify(f"Waiting for the database. {(said := str(error))}")
        time.sleep(1)


def _follow(app: Postilla, stop: threading.Event, notify: Notify) -> None:
    """Keeps trying: a new home has no folder to follow until its first ingest."""
    said = ""
    while not stop.is_set():
        try:
            for report in app.watch(stop=stop):
                counts = Counter(file.status for file in report.files)
                notify("Watching: " + ", ".join(f"{n} {status}" for status, n in counts.items()))
                for file in report.failed:
                    notify(f"Failed: {file.source}. {file.reason}")
        except (PostillaError, OSError) as error:
            if str(error) != said and not stop.is_set():
                notify(f"Not watching yet. {(said := str(error))}")
        stop.wait(_RETRY_SECONDS)
