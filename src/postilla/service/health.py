"""Getting ready for questions, and finding out whether they would be answered."""

import threading
import time

from postilla.errors import PostillaError, StoreError
from postilla.service.parts import Parts
from postilla.service.people import People
from postilla.service.request import Request
from postilla.service.searching import search
from postilla.store.migrations import PEOPLE
from postilla.types import Asker, Filters

_POLL_SECONDS, _RETRY_SECONDS = 0.2, 2
_SETTLED_SECONDS = 30  # without a change, after which an ingest elsewhere is taken to have ended


class IndexKeeper:
    """Applies other processes' changes to the embedded index, so that no question has to.

    It only saves time: a question still applies whatever is left before it searches.
    """

    def __init__(self, parts: Parts) -> None:
        self._parts, self._stopping = parts, threading.Event()
        self._thread = threading.Thread(target=self._keep, name="index keeper", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _keep(self) -> None:
        parts, applied, settles_at = self._parts, None, None
        while not self._stopping.wait(_POLL_SECONDS):
            try:
                state = parts.catalogue.stamp() if parts.has_catalogue() else None
                if state != applied:
                    parts.index.catch_up()
                    applied, settles_at = state, time.monotonic() + _SETTLED_SECONDS
                elif settles_at and time.monotonic() > settles_at:
                    settles_at = None
                    if parts.settings.database_url:  # an ingest optimises only its own home's
                        parts.index.optimise()
            except (PostillaError, OSError):  # the next question or health check reports it
                self._stopping.wait(_RETRY_SECONDS)


def warm(parts: Parts) -> None:
    chat, manifest = parts.chat, parts.manifest()
    if not manifest or not manifest.languages:  # the first documents choose the models
        return
    search(parts, Request("leave", Asker(""), Filters(), ()), 1)
    roles = ["chooser", "reader"] if "en" in manifest.languages else []
    if chat:
        roles.append("entailment")
        if manifest.family == "multilingual":
            roles.append("multilingual_entailment")
    for role in roles:
        getattr(parts.models(manifest), role)


def check(parts: Parts, people: People) -> list[str]:
    """Raise what a question would raise; return the faults that it would survive.

    No model is run, so that a frequent probe costs little.
    """
    if (manifest := parts.manifest()) and manifest.languages:
        models = parts.models(parts.checked_manifest())
        for role in ("embedder", "reranker") if parts.settings.rerank else ("embedder",):
            getattr(models, role)
        with parts.index.searching(Asker(""), Filters()) as view:
            view.chunks([0])
    try:
        if parts.storage.has(PEOPLE):
            people.log(Asker("")).filter(limit=1)
            people.database().require_room(0)
    except StoreError as error:
        return [str(error)]
    return []
