"""The migrations of index.db, in order. Add a step; never edit one."""

MIGRATIONS = (
    (
        "CREATE TABLE manifest (only INTEGER PRIMARY KEY CHECK (only = 1), json TEXT NOT NULL)",
        # The options of the last ingest of each path, so that the next one keeps them.
        """CREATE TABLE scopes (
            root TEXT NOT NULL, only TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (root, only)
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
        "CREATE INDEX documents_superseding ON documents (supersedes) WHERE supersedes",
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
    (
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
)
