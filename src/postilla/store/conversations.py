"""The rows of one user's conversations, and of the long inputs that were kept out of them."""

from postilla.store.database import Connection, Database, Row

MINE = 'tenant = ? AND "user" = ?'
_LISTED = f"""SELECT *, (SELECT count(*) FROM turns WHERE conversation = key) AS length,
    (SELECT max(seq) FROM turns WHERE conversation = key) AS latest,
    (SELECT question FROM turns WHERE conversation = key ORDER BY seq LIMIT 1) AS title
    FROM conversations WHERE {MINE}"""


class ConversationRows:
    def __init__(self, database: Database, tenant: str, user: str) -> None:
        self._database, self._owner = database, (tenant, user)

    def all(self) -> list[Row]:
        """The latest first, each with its `length` and its first question as `title`."""
        order = "updated_at DESC, unanswered IS NULL, latest DESC NULLS LAST, key"
        return self._database.rows(f"{_LISTED} ORDER BY {order}", self._owner)

    def find(self, id: str) -> Row | None:
        return next(iter(self._database.rows(f"{_LISTED} AND id = ?", (*self._owner, id))), None)

    def turns(self, id: str | None) -> list[Row]:
        return self._database.rows(
            "SELECT turns.* FROM turns JOIN conversations ON conversation = key "
            f"WHERE {MINE} AND id = ? ORDER BY seq",
            (*self._owner, id),
        )

    def votes(self, id: str) -> dict[str, int]:
        """By answer."""
        rows = self._database.rows(
            f"SELECT answer, vote FROM log WHERE {MINE} AND conversation = ? AND vote IS NOT NULL",
            (*self._owner, id),
        )
        return {row[0]: row[1] for row in rows}

    def begin(self, id: str, question: str, moment: str) -> None:
        with self._database.transaction() as db:
            self._touch(db, id, question, moment)

    def append(
        self, id: str, question: str, answer: str, tools: str, audiences: str, moment: str
    ) -> None:
        with self._database.transaction() as db:
            db.execute(
                "INSERT INTO turns (conversation, question, answer, tools, audiences, created_at) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                (self._touch(db, id, None, moment), question, answer, tools, audiences, moment),
            )

    def set_summary(self, id: str, summary: str, last_turn: int, if_last_was: int) -> None:
        with self._database.transaction() as db:
            db.execute(
                "UPDATE conversations SET summary = ?, summarised = ? "
                f"WHERE {MINE} AND id = ? AND summarised = ?",
                (summary, last_turn, *self._owner, id, if_last_was),
            )

    def delete(self, id: str) -> bool:
        """With its turns, its long inputs and its log records. False if there is none."""
        key = (*self._owner, id)
        with self._database.transaction() as db:
            if not db.execute(f"DELETE FROM conversations WHERE {MINE} AND id = ?", key).rowcount:
                return False
            for table in ("log", "offloads"):
                db.execute(f"DELETE FROM {table} WHERE {MINE} AND conversation = ?", key)
        return True

    def add_offload(self, id: str, conversation: str | None, content: str, moment: str) -> None:
        with self._database.transaction() as db:
            values = (id, *self._owner, conversation, content, moment)
            db.execute("INSERT INTO offloads VALUES (?, ?, ?, ?, ?, ?)", values)

    def offloads(self) -> list[Row]:
        return self._database.rows(
            f"SELECT id, conversation, content, created_at FROM offloads WHERE {MINE} "
            "ORDER BY created_at, id",
            self._owner,
        )

    def offload(self, id: str, conversation: str | None) -> str | None:
        rows = self._database.rows(
            f"SELECT content FROM offloads WHERE {MINE} AND id = ? "
            "AND coalesce(conversation, '') = ?",
            (*self._owner, id, conversation or ""),
        )
        return rows[0][0] if rows else None

    def _touch(self, db: Connection, id: str, unanswered: str | None, moment: str) -> int:
        """Returns its key."""
        (row,) = db.execute(
            """INSERT INTO conversations (tenant, "user", id, created_at, updated_at, unanswered)
            VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (tenant, "user", id) DO UPDATE
            SET updated_at = excluded.updated_at, unanswered = excluded.unanswered RETURNING key""",
            (*self._owner, id, moment, moment, unanswered),
        ).fetchall()
        return int(row[0])
