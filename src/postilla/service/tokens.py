"""Issuing, recognising and revoking the server's tokens."""

import builtins
import hashlib
import secrets
import threading
from dataclasses import replace

from postilla.errors import NotFoundError, UsageError
from postilla.memory.values import checked_name, new_id, now
from postilla.store.database import Storage
from postilla.store.migrations import ACCESS
from postilla.store.tokens import Access, Grant
from postilla.types import Asker

_MOST_DAYS = 36_500


class Tokens:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._lock = threading.Lock()
        self._access: Access | None = None

    def create(self, asker: Asker, days: float | None = None) -> tuple[str, Grant]:
        """The token, which cannot be had again, and its record. It expires after `days`."""
        checked_name(asker.user, "user")
        checked_name(asker.tenant, "tenant")
        for group in asker.groups:
            checked_name(group, "group")
        if days is not None and not 0 < days <= _MOST_DAYS:
            raise UsageError(f"Give the days as a number above 0, and up to {_MOST_DAYS}.")
        token = f"pst_{secrets.token_urlsafe(32)}"
        grant = Grant(new_id(), asker, now(), expires_at=now(days) if days else None)
        self.store().add(grant, digest(token))
        return token, grant

    def list(self) -> builtins.list[Grant]:
        return self.store().all() if self.required() else []

    def required(self) -> bool:
        """Whether the home ever had a token or sign-in. Ending them does not reopen a server."""
        return self._storage.has(ACCESS) or self._access is not None

    def recognise(self, token: str) -> Grant | None:
        grant = self.store().find(digest(token)) if self.required() else None
        return grant if grant and grant.is_valid(now()) else None

    def revoke(self, name: str) -> Grant:
        """`name` is a token's id, or the token itself."""
        known = {grant.id: grant for grant in self.list()}
        grant = known.get(name) or (self.store().find(digest(name)) if known else None)
        if grant is None:
            raise NotFoundError("There is no such token. `postilla token list` shows their ids.")
        moment = grant.revoked_at or now()
        self.store().revoke(grant.id, moment)
        return replace(grant, revoked_at=moment)

    def close(self) -> None:
        with self._lock:
            if self._access:
                self._access.close()
            self._access = None

    def store(self) -> Access:
        """This creates the tables, after which no caller is taken for the local user."""
        with self._lock:
            self._access = self._access or Access(self._storage)
            return self._access


def digest(token: str) -> str:
    # 256 random bits cannot be guessed, so a slow, salted hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
