"""A checksum for each row of `captures`. Digests guard a memory's text, and SQLite itself guards no value.

Triggers void the seal of a row that any statement changes, and the writer then seals it again.
"""

import sqlite3
import zlib
from collections.abc import Iterable

COLUMNS = (
    *("id", "source", "kind", "created_at", "version_at", "received", "from_transcript", "provider", "session", "tool"),
    *("provenance", "size", "digest", "reply_at", "match_key", "joined", "supersedes", "hidden", "pinned"),
    "derived_from",
)
_VOID = "BEGIN INSERT OR REPLACE INTO seals VALUES (new.seq, new.id, NULL); END"
_SET_UP = f"""BEGIN IMMEDIATE;
    CREATE TABLE seals (capture INTEGER PRIMARY KEY, id TEXT NOT NULL, checksum BLOB);
    CREATE INDEX seals_void ON seals (capture) WHERE checksum IS NULL;
    CREATE TRIGGER seals_on_insert AFTER INSERT ON captures {_VOID};
    CREATE TRIGGER seals_on_update AFTER UPDATE ON captures {_VOID};
    CREATE TRIGGER seals_on_delete AFTER DELETE ON captures BEGIN DELETE FROM seals WHERE capture = old.seq; END;
    INSERT INTO seals SELECT seq, id, NULL FROM captures;
    COMMIT"""


def checksum(values: Iterable[object]) -> bytes:
    """Of a row's `COLUMNS`."""
    return zlib.crc32(ascii(tuple(values)).encode()).to_bytes(4)


def are_kept(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE tbl_name = 'seals'").fetchone())


def set_up(connection: sqlite3.Connection) -> None:
    if not are_kept(connection):
        connection.executescript(_SET_UP)


def renew(connection: sqlite3.Connection) -> bool:
    """Returns whether any row had changed."""
    columns = ", ".join(f"c.{name}" for name in COLUMNS)
    void = f"SELECT c.seq, {columns} FROM seals s CROSS JOIN captures c ON c.seq = s.capture WHERE s.checksum IS NULL"
    fresh = [(checksum(values), seq) for seq, *values in connection.execute(void)]
    connection.executemany("UPDATE seals SET checksum = ? WHERE capture = ?", fresh)
    return bool(fresh)
