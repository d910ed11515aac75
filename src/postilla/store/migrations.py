"""The tables, as ordered migrations for SQLite and PostgreSQL alike. Add a step; never edit one.

Types have SQLite's names, which `postgres.py` translates. Times are ISO strings in UTC.
"""

from postilla.store.database import Schema, SqliteOnly
from postilla.store.home import ACCESS_FILE, CATALOGUE_FILE, PEOPLE_FILE

# A tenant's folder of uploads, under any home; and the last part of that path.
_SLASHED = "replace(root, char(92), '/')"
_NAME = f"substr(root, length(rtrim({_SLASHED}, replace({_SLASHED}, '/', ''))) + 1)"
_IS_UPLOAD = f"{_SLASHED} GLOB '*/uploads/' || {_NAME} AND root GLOB '*-{'[0-9a-f]' * 12}'"


def _on_sqlite(*statements: str) -> tuple[str, ...]:
    return tuple(map(SqliteOnly, statements))


def _touch_shelf(event: str, row: str) -> str:
    return SqliteOnly(f"""CREATE TRIGGER memory_{event.lower()} AFTER {event} ON memories BEGIN
        INSERT INTO shelves VALUES ({row}.tenant, {row}.scope, {row}.owner, random())
        ON CONFLICT DO UPDATE SET revision = random();
    END""")


_CATALOGUE = (
    (
        """CREATE TABLE manifest (
            "only" INTEGER PRIMARY KEY CHECK ("only" = 1), json TEXT NOT NULL
        )""",
        # The options of the last ingest of each path, so that the next one keeps them.
        """CREATE TABLE scopes (
            root TEXT NOT NULL, "only" TEXT NOT NULL, json TEXT NOT NULL,
            PRIMARY KEY (root, "only")
        )""",
        """CREATE TABLE files (
            root TEXT NOT NULL, source TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (root, source)
        )""",
        """CREATE TABLE documents (
            revision INTEGER PRIMARY KEY AUTOINCREMENT,
            root TEXT NOT NULL,
            source TEXT NOT NULL,
            tenant TEXT NOT NULL,
            language TEXT NOT NULL,
            json TEXT NOT NULL,
            chunks INTEGER NOT NULL,
            twin TEXT NOT NULL,
            supersedes INTEGER NOT NULL,
            superseded TEXT,
            is_copy INTEGER NOT NULL DEFAULT 0,
            UNIQUE (root, source)
        )""",
        "CREATE INDEX documents_twin ON documents (twin)",
        "CREATE INDEX documents_language ON documents (language)",
        SqliteOnly("CREATE INDEX documents_superseding ON documents (supersedes) WHERE supersedes"),
        "CREATE INDEX documents_superseded ON documents (superseded) WHERE superseded IS NOT NULL",
        """CREATE TABLE contents (
            revision INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE,
            heading TEXT NOT NULL, blocks BLOB NOT NULL, chunks BLOB NOT NULL
        )""",
        """CREATE TABLE names (
            revision INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE, name TEXT NOT NULL,
            PRIMARY KEY (revision, name)
        ) WITHOUT ROWID""",
        "CREATE INDEX names_name ON names (name)",
        """CREATE TABLE passages (
            revision INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
            number INTEGER NOT NULL, key BLOB NOT NULL, vector BLOB NOT NULL,
            PRIMARY KEY (revision, number)
        )""",
        "CREATE INDEX passages_key ON passages (key)",
        # Revisions that Qdrant must add, rewrite or drop, in the order they were committed.
        """CREATE TABLE changes (
            number INTEGER PRIMARY KEY AUTOINCREMENT, revision INTEGER NOT NULL
        )""",
    ),
    _on_sqlite(
        # A file's state lists FileState's fields: 2 is `context`, 5 `warnings`, 10 `undated`.
        """UPDATE files SET json = json_set(json, '$[10]', json(CASE WHEN EXISTS (
            SELECT 1 FROM json_each(files.json, '$[5]')
            WHERE value GLOB '''effective'' was left unset*'
                OR value GLOB '''expires'' was left unset*'
        ) THEN 'true' ELSE 'false' END))""",
        # No context matches this, so the next ingest reads each file again, for its links. The
        # digest stays, because a renamed or copied file inherits its restrictions by it.
        "UPDATE files SET json = json_set(json, '$[2]', '')",
        # Qdrant is built again, from the stored vectors.
        """UPDATE manifest
            SET json = json_set(json, '$.format', 2, '$.generation', lower(hex(randomblob(16))))""",
    ),
    (
        # Uploads become relative to the home. In a home that was moved, one name may have been
        # stored under both places; the file on disk is the later one.
        *_on_sqlite(
            f"""CREATE TEMP TABLE uploaded AS
            SELECT root, source, revision, 'uploads/' || {_NAME} AS relative
            FROM documents WHERE {_IS_UPLOAD}""",
            """DELETE FROM uploaded WHERE revision NOT IN (
                SELECT max(revision) FROM uploaded GROUP BY relative, source
            )""",
            f"""DELETE FROM documents
            WHERE {_IS_UPLOAD} AND revision NOT IN (SELECT revision FROM uploaded)""",
            # An upload with no document was never confirmed to its sender, so it stays unpublished.
            f"""DELETE FROM files
            WHERE {_IS_UPLOAD} AND (root, source) NOT IN (SELECT root, source FROM uploaded)""",
            f"""DELETE FROM scopes
            WHERE {_IS_UPLOAD} AND (root, only) NOT IN (SELECT root, source FROM uploaded)""",
            *(
                f"UPDATE {table} SET root = 'uploads/' || {_NAME} WHERE {_IS_UPLOAD}"
                for table in ("scopes", "files", "documents")
            ),
            """UPDATE documents SET json = json_set(json, '$.root', root)
            WHERE revision IN (SELECT revision FROM uploaded)""",
            """UPDATE documents SET is_copy = 0 WHERE revision IN (
                SELECT min(revision) FROM documents GROUP BY twin HAVING min(is_copy) = 1
            )""",
            """UPDATE manifest SET json = json_set(json, '$.generation', lower(hex(randomblob(16))))
            WHERE EXISTS (SELECT 1 FROM uploaded)""",
            "DROP TABLE uploaded",
        ),
        "ALTER TABLE documents ADD COLUMN file TEXT NOT NULL DEFAULT ''",
        "UPDATE documents SET file = source",
        "CREATE INDEX documents_file ON documents (root, file)",
        # FileState's `kept`, `held`, `row` and `text`. Which of the last two named a file's own
        # audience (8 and 9) was not recorded.
        *_on_sqlite(
            """UPDATE files SET json = json_insert(
                json, '$[#]', json('false'), '$[#]', json('[]'),
                '$[#]', json('[null, null]'), '$[#]', json('[null, null]')
            )""",
            """UPDATE files SET json = json_set(json, '$[13]', NULL, '$[14]', NULL)
            WHERE json_extract(json, '$[8]') OR json_extract(json, '$[9]')""",
        ),
        # Limited files: the last state of each that has gone, and every version that was read.
        """CREATE TABLE departed (
            root TEXT NOT NULL, source TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (root, source)
        )""",
        """CREATE TABLE traces (
            root TEXT NOT NULL, source TEXT NOT NULL, digest TEXT NOT NULL, json TEXT NOT NULL,
            sample BLOB, PRIMARY KEY (root, source, digest)
        )""",
        "CREATE INDEX traces_unsampled ON traces (root) WHERE sample IS NULL",
        # A file that was failing has no digest (1), yet its last good version is served.
        *_on_sqlite(
            """UPDATE files SET json = json_set(json, '$[1]', lower(hex(randomblob(16))))
            WHERE json_extract(json, '$[1]') = ''
            AND (root, source) IN (SELECT root, source FROM documents)""",
            """INSERT INTO traces
            SELECT root, source, json_extract(json, '$[1]'), json, NULL FROM files
            WHERE json_extract(json, '$[1]') != ''
            AND (json_array_length(json, '$[7]') > 0 OR json_extract(json, '$[6]') != 'default')""",
        ),
    ),
    (
        # Taught answers. `vector` is the question's, as `embedder` made it.
        """CREATE TABLE lessons (
            id TEXT PRIMARY KEY, tenant TEXT NOT NULL, json TEXT NOT NULL,
            embedder TEXT, vector BLOB
        )""",
        "CREATE INDEX lessons_tenant ON lessons (tenant)",
        """CREATE TABLE terms (
            id TEXT PRIMARY KEY, tenant TEXT NOT NULL, word TEXT NOT NULL, meaning TEXT NOT NULL
        )""",
        # Tells every process, cheaply, whether its copy of what a tenant taught is current.
        "CREATE TABLE syllabus (tenant TEXT PRIMARY KEY, edition TEXT NOT NULL)",
        SqliteOnly("CREATE INDEX documents_id ON documents (json_extract(json, '$.id'))"),
    ),
    (
        # Each text that an edit replaced, under the id of its document.
        """CREATE TABLE versions (
            number INTEGER PRIMARY KEY AUTOINCREMENT, document TEXT NOT NULL, json TEXT NOT NULL,
            blocks BLOB NOT NULL, replaced_at TEXT NOT NULL
        )""",
        "CREATE INDEX versions_document ON versions (document)",
        # Pairs of sentences are named by digests, so neither table holds any text.
        """CREATE TABLE compared (
            number INTEGER PRIMARY KEY AUTOINCREMENT, pair TEXT NOT NULL UNIQUE, score REAL NOT NULL
        )""",
        """CREATE TABLE dismissed (
            tenant TEXT NOT NULL, conflict TEXT NOT NULL, day TEXT NOT NULL,
            PRIMARY KEY (tenant, conflict)
        )""",
    ),
    (
        """CREATE TABLE syncs (
            root TEXT NOT NULL, part TEXT NOT NULL, synced_at TEXT, error TEXT, failed_at TEXT,
            PRIMARY KEY (root, part)
        )""",
        """CREATE TABLE remote_tables (
            root TEXT NOT NULL, source TEXT NOT NULL, token TEXT NOT NULL, data BLOB NOT NULL,
            PRIMARY KEY (root, source)
        )""",
    ),
    (
        "ALTER TABLE documents ADD COLUMN id TEXT NOT NULL DEFAULT ''",
        *_on_sqlite(
            "UPDATE documents SET id = json_extract(json, '$.id')",
            "DROP INDEX documents_id",
            "DROP INDEX documents_superseding",
        ),
        "CREATE INDEX documents_id ON documents (id)",
        "CREATE INDEX documents_superseding ON documents (supersedes) WHERE supersedes = 1",
        # Random, so that a database which was wound back never passes for what a replica has seen.
        "ALTER TABLE changes ADD COLUMN mark TEXT NOT NULL DEFAULT ''",
        # The files' own bytes, for servers that share no disk. It stays empty in SQLite.
        """CREATE TABLE originals (
            root TEXT NOT NULL, source TEXT NOT NULL, digest TEXT NOT NULL, data BLOB NOT NULL,
            PRIMARY KEY (root, source)
        )""",
    ),
)

_PEOPLE = (
    (
        # `owner` is the user, the group or '', by scope. `user` is who wrote the record.
        """CREATE TABLE memories (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL,
            tenant TEXT NOT NULL, scope TEXT NOT NULL, owner TEXT NOT NULL,
            category TEXT NOT NULL, "user" TEXT NOT NULL,
            content TEXT NOT NULL, source TEXT NOT NULL, status TEXT NOT NULL,
            created_at TEXT NOT NULL, confirmed_at TEXT, expires_at TEXT, superseded_by TEXT,
            confidence REAL NOT NULL, importance REAL NOT NULL, sensitivity TEXT NOT NULL,
            terms TEXT NOT NULL, topics TEXT NOT NULL,
            UNIQUE (tenant, scope, owner, category, id))""",
        "CREATE INDEX memories_by_expiry ON memories (expires_at) WHERE expires_at IS NOT NULL",
        """CREATE TABLE memory_vectors (
            seq INTEGER PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
            model TEXT NOT NULL, vector BLOB NOT NULL)""",
        # Tells every process, cheaply, whether its copy of an owner's records is current.
        """CREATE TABLE shelves (
            tenant TEXT, scope TEXT, owner TEXT, revision INTEGER NOT NULL,
            PRIMARY KEY (tenant, scope, owner))""",
        _touch_shelf("INSERT", "new"),
        _touch_shelf("UPDATE", "new"),
        _touch_shelf("DELETE", "old"),
        """CREATE TABLE categories (
            tenant TEXT, "user" TEXT, name TEXT, description TEXT NOT NULL,
            PRIMARY KEY (tenant, "user", name))""",
        # `summarised` is the last turn that the summary covers.
        """CREATE TABLE conversations (
            key INTEGER PRIMARY KEY AUTOINCREMENT,
            tenant TEXT NOT NULL, "user" TEXT NOT NULL, id TEXT NOT NULL,
            summary TEXT NOT NULL DEFAULT '', summarised INTEGER NOT NULL DEFAULT 0,
            created_at TEXT NOT NULL, updated_at TEXT NOT NULL,
            UNIQUE (tenant, "user", id))""",
        """CREATE TABLE turns (
            seq INTEGER PRIMARY KEY AUTOINCREMENT,
            conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
            question TEXT NOT NULL, answer TEXT NOT NULL, tools TEXT NOT NULL,
            audiences TEXT NOT NULL, created_at TEXT NOT NULL)""",
        "CREATE INDEX turns_by_conversation ON turns (conversation, seq)",
        """CREATE TABLE offloads (
            id TEXT PRIMARY KEY, tenant TEXT NOT NULL, "user" TEXT NOT NULL, conversation TEXT,
            content TEXT NOT NULL, created_at TEXT NOT NULL)""",
        """CREATE TABLE log (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, tenant TEXT NOT NULL, "user" TEXT NOT NULL,
            conversation TEXT, answer TEXT, step INTEGER NOT NULL, time TEXT NOT NULL,
            action TEXT NOT NULL, tool TEXT, input TEXT NOT NULL, output TEXT NOT NULL,
            sources TEXT NOT NULL, tokens TEXT NOT NULL, memories TEXT NOT NULL,
            audiences TEXT NOT NULL, answered INTEGER, vote INTEGER)""",
        'CREATE INDEX log_by_user ON log (tenant, "user", seq)',
        "CREATE INDEX log_by_answer ON log (answer)",
        "CREATE INDEX log_by_time ON log (time)",
    ),
    _on_sqlite(
        # Format 1 told the kinds of answer apart only by these words. A language model's are its
        # own. One damaged turn must not lock everyone out.
        """UPDATE turns SET answer = json_insert(answer,
            '$.outcome', CASE
                WHEN NOT json_extract(answer, '$.answered') THEN CASE
                    WHEN json_extract(answer, '$.answer') IN ('Noted.', 'Ne ho preso nota.')
                    THEN 'chat' ELSE 'refused' END
                WHEN json_extract(answer, '$.mode') = 'extractive' AND (
                    json_extract(answer, '$.answer') GLOB 'This is the closest passage*'
                    OR json_extract(answer, '$.answer') GLOB 'Questo è il passaggio*')
                THEN 'unsure' ELSE 'sure' END,
            '$.conflict', json(CASE
                WHEN json_extract(answer, '$.mode') = 'extractive' AND (
                    json_extract(answer, '$.answer') GLOB 'Two documents in force*'
                    OR json_extract(answer, '$.answer') GLOB 'Due documenti in vigore*')
                THEN 'true' ELSE 'false' END),
            '$.certainty', NULL
        ) WHERE json_valid(answer)""",
        """UPDATE turns SET answer = json_set(answer, '$.citations', json((
            SELECT json_group_array(json_insert(value, '$.links', json('[]')))
            FROM json_each(turns.answer, '$.citations')
        ))) WHERE json_valid(answer)""",
    ),
    # The conversation's last question, from when it is asked until its answer is stored.
    ("ALTER TABLE conversations ADD COLUMN unanswered TEXT",),
    (
        # The time by which records are erased, and a later reading that is not yet believed.
        "CREATE TABLE clock (believed TEXT, doubted TEXT)",
        """INSERT INTO clock SELECT max(time), NULL FROM (
            SELECT time FROM log UNION ALL SELECT created_at FROM memories) AS times""",
    ),
    (
        # Of an answer: how sure it was, its asker's comment, and an administrator's review.
        "ALTER TABLE log ADD COLUMN outcome TEXT",
        "ALTER TABLE log ADD COLUMN comment TEXT",
        "ALTER TABLE log ADD COLUMN review TEXT",
        "ALTER TABLE log ADD COLUMN review_item TEXT",
        "CREATE INDEX log_not_covered ON log (tenant) WHERE review = 'not_covered'",
        # Earlier records tell an unsure answer only by its opening words.
        """UPDATE log SET outcome = 'unsure'
            WHERE action = 'answer' AND answered = 1 AND tool = 'extractive' AND (
                output LIKE '%This is the closest passage%' OR output LIKE '%I am not sure. %'
                OR output LIKE '%Questo è il passaggio%' OR output LIKE '%Non ne ho la certezza. %'
                OR output LIKE '%Two documents in force%'
                OR output LIKE '%Due documenti in vigore%')""",
    ),
    # `memories.py` keeps the shelves up to date.
    _on_sqlite(*(f"DROP TRIGGER memory_{event}" for event in ("insert", "update", "delete"))),
    (
        # Who or what was erased lately, by digest, so that no answer under way brings it back.
        "CREATE TABLE erasures (subject TEXT PRIMARY KEY, mark TEXT NOT NULL, time TEXT NOT NULL)",
    ),
)

_ACCESS = (
    (
        """CREATE TABLE tokens (
            id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, "user" TEXT NOT NULL,
            tenant TEXT NOT NULL, groups TEXT NOT NULL, admin INTEGER NOT NULL,
            created_at TEXT NOT NULL, revoked_at TEXT
        )""",
    ),
    (
        "ALTER TABLE tokens ADD COLUMN expires_at TEXT",
        """CREATE TABLE accounts (
            id TEXT PRIMARY KEY, issuer TEXT NOT NULL, tenant TEXT NOT NULL, subject TEXT NOT NULL,
            user_name TEXT NOT NULL, profile TEXT NOT NULL, signed_in_at TEXT,
            UNIQUE (issuer, tenant, user_name)
        )""",
        """CREATE TABLE sessions (
            digest TEXT PRIMARY KEY, expires_at TEXT NOT NULL,
            account TEXT NOT NULL REFERENCES accounts (id) ON DELETE CASCADE
        )""",
        "CREATE INDEX sessions_by_account ON sessions (account)",
    ),
    (
        "ALTER TABLE tokens ADD COLUMN number INTEGER NOT NULL DEFAULT 0",
        SqliteOnly("UPDATE tokens SET number = rowid"),
    ),
    (
        # Sign-ins that have begun. The provider may send the browser back to any server.
        """CREATE TABLE attempts (
            number INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL UNIQUE,
            expires_at TEXT NOT NULL, json TEXT NOT NULL
        )""",
        "CREATE INDEX attempts_by_expiry ON attempts (expires_at)",
    ),
)

CATALOGUE = Schema(CATALOGUE_FILE, _CATALOGUE)
# An answer waits for its log record, so a stuck writer must be given up on soon.
PEOPLE = Schema(PEOPLE_FILE, _PEOPLE, busy_seconds=5)
ACCESS = Schema(ACCESS_FILE, _ACCESS)
