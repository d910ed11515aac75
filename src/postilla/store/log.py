"""The rows of the log: one user's own, and the answers that a tenant's administrators review.

A review is two columns of the answer's own row. It holds no text, and goes when the row does.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from postilla.store.conversations import MINE
from postilla.store.database import Database, Row, marks

Review = Literal["taught", "not_covered", "dismissed"]

# A greeting or a noted fact has no `answered`.
_ANSWERS = "FROM log WHERE tenant = ? AND action = 'answer' AND answered IS NOT NULL"
_OUTCOME = "CASE WHEN answered = 0 THEN 'refused' ELSE coalesce(outcome, 'sure') END AS result"
_SELECTIONS = {
    "gaps": "(answered = 0 OR vote = 0)",
    "voted_up": "vote = 1",
    "open": "review IS NULL AND (answered = 0 OR vote = 0 OR outcome = 'unsure')",
    "not_covered": "review = 'not_covered'",
    "dismissed": "review = 'dismissed'",
}
_FILTERS = {
    "conversation": "conversation = ?",
    "action": "action = ?",
    "answer": "answer = ?",
    "since": "time >= ?",
    "until": "time <= ?",
    "text": "replace(lower(input), ?, '') != lower(input)",
}


class LogRows:
    def __init__(self, database: Database, tenant: str, user: str) -> None:
        self._database, self._owner = database, (tenant, user)

    def add(self, records: Sequence[Mapping[str, Any]]) -> None:
        """All of them name the same columns."""
        if records:
            rows = [(*self._owner, *record.values()) for record in records]
            columns = ", ".join(["tenant", '"user"', *records[0]])
            with self._database.transaction() as db:
                db.executemany(f"INSERT INTO log ({columns}) VALUES {marks(rows[0])}", rows)

    def latest(self, filters: Mapping[str, str], limit: int | None) -> list[Row]:
        """Newest first. `text` is a part of the input, whatever the case of its ASCII letters."""
        where = " AND ".join([MINE, *(_FILTERS[name] for name in filters)])
        values = (v.encode().lower().decode() if n == "text" else v for n, v in filters.items())
        return self._database.rows(
            f"SELECT * FROM log WHERE {where} ORDER BY seq DESC LIMIT ?",
            (*self._owner, *values, limit or 2**62),
        )

    def vote(self, answer: str, up: bool | None, comment: str | None) -> bool:
        """A complaint brings a question back to the inbox, but undoes no "not covered".

        False if the user has no such answer.
        """
        theirs, key = f"{MINE} AND answer = ? AND action = 'answer'", (*self._owner, answer)
        with self._database.transaction() as db:
            if up is False:
                db.execute(
                    "UPDATE log SET review = NULL, review_item = NULL "
                    f"WHERE {theirs} AND review != 'not_covered'",
                    key,
                )
            statement = f"UPDATE log SET vote = ?, comment = ? WHERE {theirs}"
            return db.execute(statement, (up, comment, *key)).rowcount > 0


def typed_questions(database: Database, answer: str | None) -> list[str]:
    """What was typed to get an answer, before any rewriting."""
    query = "SELECT input FROM log WHERE answer = ? AND action = 'question'"
    return [row[0] for row in database.rows(query, (answer,))]


class LoggedAnswers:
    def __init__(self, database: Database, tenant: str) -> None:
        self._database, self._tenant = database, tenant

    def latest(self, selection: str, limit: int = 2**31) -> list[Row]:
        """Newest first. `result` is "sure", "taught", "unsure" or "refused"."""
        return self._database.rows(
            f"SELECT *, {_OUTCOME} {_ANSWERS} AND {_SELECTIONS[selection]} "
            "ORDER BY seq DESC LIMIT ?",
            (self._tenant, limit),
        )

    def count(self, selection: str) -> int:
        sql = f"SELECT count(*) {_ANSWERS} AND {_SELECTIONS[selection]}"
        return int(self._database.rows(sql, (self._tenant,))[0][0])

    def between(self, since: str, until: str) -> list[Row]:
        """Without the questions' words."""
        return self._database.rows(
            f"SELECT time, vote, sources, audiences, {_OUTCOME} {_ANSWERS} "
            "AND time BETWEEN ? AND ? ORDER BY seq",
            (self._tenant, since, until),
        )

    def unanswered(self, since: str, until: str, limit: int) -> list[Row]:
        """The latest that were refused and still wait, or were found not to be covered."""
        return self._database.rows(
            f"SELECT *, {_OUTCOME} {_ANSWERS} AND time BETWEEN ? AND ? "
            "AND (review = 'not_covered' OR review IS NULL AND answered = 0) "
            "ORDER BY seq DESC LIMIT ?",
            (self._tenant, since, until, limit),
        )

    def not_covered(self) -> list[Row]:
        """Every question reads these, so they have an index of their own."""
        return self._database.rows(
            "SELECT input, sources, outcome FROM log WHERE tenant = ? AND review = 'not_covered'",
            (self._tenant,),
        )

    def users(self) -> list[str]:
        sql = 'SELECT DISTINCT "user" FROM log WHERE tenant = ?'
        return [row["user"] for row in self._database.rows(sql, (self._tenant,))]

    def settle(self, rows: Iterable[Row], review: Review, item: str) -> None:
        with self._database.transaction() as db:
            db.executemany(
                "UPDATE log SET review = ?, review_item = ? WHERE seq = ?",
                [(review, item, row["seq"]) for row in rows],
            )

    def reopen(self, item: str) -> bool:
        with self._database.transaction() as db:
            cursor = db.execute(
                "UPDATE log SET review = NULL, review_item = NULL "
                "WHERE tenant = ? AND review_item = ?",
                (self._tenant, item),
            )
        return cursor.rowcount > 0
