"""Who each token and each sign-in stands for. Only their digests are kept."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from postilla.store.database import Row, Storage
from postilla.store.migrations import ACCESS
from postilla.types import Asker

_MOST_ATTEMPTS = 10_000  # anyone can begin one


@dataclass(frozen=True, slots=True)
class Grant:
    """What is known about a token. Its id is no secret."""

    id: str
    asker: Asker
    created_at: str
    revoked_at: str | None = None
    expires_at: str | None = None

    def is_valid(self, moment: str) -> bool:
        return not self.revoked_at and (self.expires_at is None or moment < self.expires_at)

    def to_dict(self) -> dict[str, Any]:
        times = {name: getattr(self, name) for name in ("created_at", "revoked_at", "expires_at")}
        return {"id": self.id, **asdict(self.asker), **times}


@dataclass(frozen=True, slots=True)
class Profile:
    """What the provider said of a person at their latest sign-in."""

    name: str = ""
    email: str = ""  # only for showing: it may be unverified
    domain: str = ""  # empty unless the provider vouches for it
    groups: tuple[str, ...] = ()  # under the provider's names
    groups_fault: str = ""  # why there are none: "missing", "overflow" or "unreadable"


@dataclass(frozen=True, slots=True)
class Account:
    """A person at a provider, and the user whose conversations and memories are theirs."""

    id: str
    issuer: str
    tenant: str
    subject: str
    user: str
    profile: Profile
    signed_in_at: str | None = None


class Access:
    """A change that takes access away is checkpointed, so that a lost log cannot undo it."""

    def __init__(self, storage: Storage) -> None:
        self._database = storage.open(ACCESS)

    def add(self, grant: Grant, digest: str) -> None:
        asker = grant.asker
        names = (asker.user, asker.tenant, json.dumps(asker.groups), asker.admin)
        values = (grant.id, digest, *names, grant.created_at, grant.expires_at)
        self._change(
            "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, NULL, ?, "
            "(SELECT coalesce(max(number), 0) + 1 FROM tokens))",
            *values,
        )

    def all(self) -> list[Grant]:
        return [_grant(row) for row in self._database.rows("SELECT * FROM tokens ORDER BY number")]

    def find(self, digest: str) -> Grant | None:
        rows = self._database.rows("SELECT * FROM tokens WHERE digest = ?", [digest])
        return _grant(rows[0]) if rows else None

    def revoke(self, id: str, moment: str) -> None:
        self._change("UPDATE tokens SET revoked_at = ? WHERE id = ?", moment, id)

    def account(self, id: str) -> Account | None:
        rows = self._database.rows("SELECT * FROM accounts WHERE id = ?", [id])
        return _account(rows[0]) if rows else None

    def accounts(self, issuer: str, tenant: str, moment: str) -> list[tuple[Account, int]]:
        """Each with the number of its sessions that have not expired."""
        rows = self._database.rows(
            """SELECT *, (
                SELECT count(*) FROM sessions WHERE account = accounts.id AND expires_at > ?
            ) AS live FROM accounts WHERE issuer = ? AND tenant = ? ORDER BY user_name""",
            [moment, issuer, tenant],
        )
        return [(_account(row), row["live"]) for row in rows]

    def save_profile(self, account: Account) -> None:
        """A known account keeps its user."""
        self._save(account, "profile = excluded.profile, signed_in_at = excluded.signed_in_at")

    def save_user(self, account: Account) -> None:
        """A known account keeps its profile."""
        self._save(account, "user_name = excluded.user_name")

    def forget(self, account: str) -> None:
        self._change("DELETE FROM accounts WHERE id = ?", account)

    def add_attempt(
        self, digest: str, attempt: dict[str, Any], moment: str, expires_at: str
    ) -> None:
        with self._database.transaction() as db:
            ((number,),) = db.execute(
                "INSERT INTO attempts (digest, expires_at, json) VALUES (?, ?, ?) RETURNING number",
                [digest, expires_at, json.dumps(attempt)],
            ).fetchall()
            db.execute(
                "DELETE FROM attempts WHERE expires_at <= ? OR number <= ?",
                [moment, number - _MOST_ATTEMPTS],
            )

    def take_attempt(self, digest: str, moment: str) -> dict[str, Any] | None:
        """Only one caller gets it."""
        with self._database.transaction() as db:
            rows = db.execute(
                "DELETE FROM attempts WHERE digest = ? AND expires_at > ? RETURNING json",
                [digest, moment],
            ).fetchall()
        return json.loads(rows[0][0]) if rows else None

    def add_session(self, digest: str, account: str, moment: str, expires_at: str) -> None:
        with self._database.transaction() as db:
            db.execute("DELETE FROM sessions WHERE expires_at <= ?", [moment])
            db.execute("INSERT INTO sessions VALUES (?, ?, ?)", [digest, expires_at, account])

    def signed_in(self, digest: str, moment: str) -> Account | None:
        rows = self._database.rows(
            """SELECT accounts.* FROM sessions JOIN accounts ON accounts.id = sessions.account
            WHERE digest = ? AND expires_at > ?""",
            [digest, moment],
        )
        return _account(rows[0]) if rows else None

    def end_session(self, digest: str) -> None:
        self._change("DELETE FROM sessions WHERE digest = ?", digest)

    def end_sessions(self, account: str) -> None:
        self._change("DELETE FROM sessions WHERE account = ?", account)

    def end_all_sessions(self) -> None:
        self._change("DELETE FROM sessions")

    def close(self) -> None:
        self._database.close()

    def _save(self, account: Account, update: str) -> None:
        names = (account.id, account.issuer, account.tenant, account.subject, account.user)
        self._change(
            "INSERT INTO accounts VALUES (?, ?, ?, ?, ?, ?, ?) "
            f"ON CONFLICT (id) DO UPDATE SET {update}",
            *names,
            json.dumps(asdict(account.profile)),
            account.signed_in_at,
        )

    def _change(self, sql: str, *values: object) -> None:
        with self._database.transaction() as db:
            changed = db.execute(sql, values).rowcount
        if changed:
            self._database.checkpoint()


def _grant(row: Row) -> Grant:
    asker = Asker(row["user"], row["tenant"], tuple(json.loads(row["groups"])), bool(row["admin"]))
    return Grant(row["id"], asker, row["created_at"], row["revoked_at"], row["expires_at"])


def _account(row: Row) -> Account:
    said = json.loads(row["profile"])
    profile = Profile(**said | {"groups": tuple(said["groups"])})
    names = (row["id"], row["issuer"], row["tenant"], row["subject"], row["user_name"])
    return Account(*names, profile, row["signed_in_at"])
