"""A checksum for each row of `captures`. Digests guard a memory's text, and SQLite itself guards no value.

Triggers invalidate the checksum of a row that any statement changes, and the writer then recomputes it.
The table is named `seals`.
"""

import sqlite3
import zlib
from collections.abc import Iterable

COLUMNS = (
    *("id", "source", "kind", "created_at", "version_at", "received", "from_transcript", "provider", "session", "tool"),
    *("provenance", "size", "digest", "reply_at", "match_key", "joined", "supersedes", "hidden", "pinned"),
    *("derived_from", "details", "hidden_at", "pinned_at", "superseded_by", "superseded_at"),
)
FORMAT_3_DEFAULTS = ("", 0, 0, None, 0)
_INVALIDATE = "BEGIN INSERT OR REPLACE INTO seals VALUES (new.seq, new.id, NULL); END"
_SET_UP = f"""BEGIN IMMEDIATE;
    CREATE TABLE seals (capture INTEGER PRIMARY KEY, id TEXT NOT NULL, checksum BLOB);
    CREATE INDEX seals_void ON seals (capture) WHERE checksum IS NULL;
    CREATE TRIGGER seals_on_insert AFTER INSERT ON captures {_INVALIDATE};
    CREATE TRIGGER seals_on_update AFTER UPDATE ON captures {_INVALIDATE};
    CREATE TRIGGER seals_on_delete AFTER DELETE ON captures BEGIN DELETE FROM seals WHERE capture = old.seq; END;
    INSERT INTO seals SELECT seq, id, NULL FROM captures;
    COMMIT"""


def checksum(values: Iterable[object]) -> bytes:
    """The checksum of a row's `COLUMNS`. Format 3's count only once they are set, so older checksums still hold."""
    row = tuple(values)
    if row[-len(FORMAT_3_DEFAULTS) :] == FORMAT_3_DEFAULTS:
        row = row[: -len(FORMAT_3_DEFAULTS)]
    return zlib.crc32(ascii(row).encode()).to_bytes(4)


def mismatched(connection: sqlite3.Connection) -> set[int]:
    """The `seq` of each row that differs from its checksum."""
    if not are_kept(connection):
        return set()
    columns = ", ".join(f"c.{name}" for name in COLUMNS)
    query = f"SELECT c.seq, s.checksum, {columns} FROM seals s CROSS JOIN captures c ON c.seq = s.capture"
    return {seq for seq, kept, *values in connection.execute(query) if kept not in (None, checksum(values))}


def are_kept(connection: sqlite3.Connection) -> bool:
    """Whether the store has the table of checksums."""
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE tbl_name = 'seals'").fetchone())


def set_up(connection: sqlite3.Connection) -> None:
    """Adds the table of checksums, unless it is there."""
    if not are_kept(connection):
        connection.executescript(_SET_UP)


def recompute(connection: sqlite3.Connection) -> bool:
    """Gives each changed row a new checksum. Returns whether there was one."""
    columns = ", ".join(f"c.{name}" for name in COLUMNS)
    void = f"SELECT c.seq, {columns} FROM seals s CROSS JOIN captures c ON c.seq = s.capture WHERE s.checksum IS NULL"
    fresh = [(checksum(values), seq) for seq, *values in connection.execute(void)]
    connection.executemany("UPDATE seals SET checksum = ? WHERE capture = ?", fresh)
    return bool(fresh)
