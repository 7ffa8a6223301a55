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
    """Return the four-byte CRC of a capture's row, given its values in the order of `COLUMNS`.

    The columns added in store format 3 are skipped while all have their defaults, so older checksums stay valid.
    """
    row = tuple(values)
    if row[-len(FORMAT_3_DEFAULTS) :] == FORMAT_3_DEFAULTS:
        row = row[: -len(FORMAT_3_DEFAULTS)]
    return zlib.crc32(ascii(row).encode()).to_bytes(4)


def mismatched_rows(connection: sqlite3.Connection) -> set[int]:
    """Return the row number of each capture that differs from its stored checksum; none if the store keeps none."""
    if not has_table(connection):
        return set()
    columns = ", ".join(f"c.{name}" for name in COLUMNS)
    query = f"SELECT c.seq, s.checksum, {columns} FROM seals s CROSS JOIN captures c ON c.seq = s.capture"
    return {seq for seq, kept, *values in connection.execute(query) if kept not in (None, checksum(values))}


def has_table(connection: sqlite3.Connection) -> bool:
    """Return whether the store has the table of checksums."""
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE tbl_name = 'seals'").fetchone())


def set_up(connection: sqlite3.Connection) -> None:
    """Add the table of checksums and its triggers to a store, unless they are there."""
    if not has_table(connection):
        connection.executescript(_SET_UP)


def recompute(connection: sqlite3.Connection) -> bool:
    """Store a new checksum for each capture that was added or changed, and return whether there was any."""
    columns = ", ".join(f"c.{name}" for name in COLUMNS)
    query = f"SELECT c.seq, {columns} FROM seals s CROSS JOIN captures c ON c.seq = s.capture WHERE s.checksum IS NULL"
    fresh = [(checksum(values), seq) for seq, *values in connection.execute(query)]
    connection.executemany("UPDATE seals SET checksum = ? WHERE capture = ?", fresh)
    return bool(fresh)
