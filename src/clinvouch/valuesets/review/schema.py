"""The tables of `reviews.sqlite`. A released migration is never edited."""


def _append_only(*tables: str) -> str:
    return ";".join(
        f"CREATE TRIGGER no_{change}_of_{table} BEFORE {change} ON {table} "
        "BEGIN SELECT raise(ABORT, 'the history is append-only'); END"
        for table in tables
        for change in ("update", "delete")
    )


MIGRATIONS = [
    f"""
    CREATE TABLE entry (
        id TEXT NOT NULL, revision INTEGER NOT NULL, action TEXT NOT NULL, reviewer TEXT NOT NULL,
        time TEXT NOT NULL, seen INTEGER NOT NULL, note TEXT NOT NULL, undoes INTEGER,
        PRIMARY KEY (id, revision)
    ) WITHOUT ROWID;
    CREATE INDEX entry_undoes ON entry (id, undoes) WHERE undoes IS NOT NULL;
    CREATE INDEX entry_action ON entry (id, action);
    CREATE TABLE mark (
        id TEXT NOT NULL, revision INTEGER NOT NULL, system TEXT NOT NULL, code TEXT NOT NULL,
        display TEXT NOT NULL, verdict TEXT,
        PRIMARY KEY (id, revision, system, code), FOREIGN KEY (id, revision) REFERENCES entry
    ) WITHOUT ROWID;
    CREATE INDEX mark_code ON mark (id, code);
    CREATE TABLE proposal (
        id TEXT NOT NULL, revision INTEGER NOT NULL, header BLOB NOT NULL, suggestions BLOB NOT NULL,
        PRIMARY KEY (id, revision), FOREIGN KEY (id, revision) REFERENCES entry
    );
    CREATE TABLE version (
        id TEXT NOT NULL, number INTEGER NOT NULL, url TEXT NOT NULL,
        facts BLOB NOT NULL, codes BLOB NOT NULL,
        PRIMARY KEY (id, number)
    );
    CREATE INDEX version_url ON version (url);
    {_append_only("entry", "mark", "proposal", "version")}
    """,
    f"""
    CREATE TABLE answer (
        id TEXT NOT NULL, revision INTEGER NOT NULL, question TEXT NOT NULL, answer TEXT NOT NULL,
        title TEXT NOT NULL, found BLOB NOT NULL,
        PRIMARY KEY (id, revision), FOREIGN KEY (id, revision) REFERENCES entry
    );
    CREATE TABLE inference (
        id TEXT NOT NULL, revision INTEGER NOT NULL, suggestions BLOB NOT NULL,
        PRIMARY KEY (id, revision), FOREIGN KEY (id, revision) REFERENCES entry
    );
    {_append_only("answer", "inference")}
    """,
]
