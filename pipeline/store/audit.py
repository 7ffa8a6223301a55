"""Reading all of a store to see whether it is whole: its pages, its schema, and each memory's row and text."""

import re
import sqlite3
from collections.abc import Callable
from contextlib import closing

from membrick.pipeline.state import database
from membrick.pipeline.store import checksums, migrations
from membrick.pipeline.store.reader import FORMAT, StoreReader, format_of, try_decompress
from membrick.stages.identity import digest

_ROWS_PER_HEARTBEAT = 2000
_MOST_IDS_NAMED = 3
_COLUMNS_BY_FORMAT = {1: 18, 2: 20}  # of `captures`, without `seq`
_COMMENT_OR_SPACE = re.compile(r"--.*|\s+")
_CHUNKS_OF_CAPTURE = """SELECT p.start, k.digest, k.body FROM pieces p JOIN chunks k ON k.id = p.chunk
    WHERE p.capture = ? ORDER BY p.start"""


def find_damage(
    path: str, heartbeat: Callable[[], None] = lambda: None, also: Callable[[StoreReader], str | None] = lambda _: None
) -> str | None:
    """Check the whole store at `path`, and return a phrase that says how it is damaged, or None if it is intact.

    `heartbeat` is called regularly to signal progress. `also` is an extra check, run if the others pass.
    An error caused by the machine, and not by the file, is raised.
    """
    try:
        with closing(database.connect(path, timeout=10)) as connection:
            connection.execute("BEGIN")
            if why := _check_open_store(connection, path, heartbeat):
                return why
            return also(StoreReader(connection)) if format_of(connection, path) else None
    except database.DamagedError as error:
        return str(error.why)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if database.is_about_the_machine(error):
            raise
        return "SQLite cannot read all of it"  # its own message may quote a memory


def _check_open_store(connection: sqlite3.Connection, path: str, heartbeat: Callable[[], None]) -> str | None:
    """Check an open store's format, schema, memories and pages; describe the first damage, or return None if intact."""
    version = format_of(connection, path)
    if not version:
        return "it has tables but no format" if connection.execute("SELECT 1 FROM sqlite_master").fetchone() else None
    if version == FORMAT and not shape(connection) >= _expected_shape(connection):
        return "its schema is not ours"
    columns = connection.execute("SELECT count(*) FROM pragma_table_info('captures')").fetchone()[0] - 1
    if version < FORMAT and columns > _COLUMNS_BY_FORMAT[version]:
        return "its format number is wrong"
    connection.text_factory = lambda text: text.decode("utf-8", "replace")
    if damaged := _damaged_memories(connection, columns, heartbeat):
        names = ", ".join(ascii(memory)[1:-1][:12] for memory in damaged[:_MOST_IDS_NAMED])
        more = ", ..." if len(damaged) > _MOST_IDS_NAMED else ""
        return f"{len(damaged):,} of its memories cannot be trusted: {names}{more}"
    if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
        return "it fails SQLite's integrity check"
    return None


def _damaged_memories(connection: sqlite3.Connection, column_count: int, heartbeat: Callable[[], None]) -> list[str]:
    """Return the ids of the memories whose row or text differs from its checksum.

    `column_count` is how many columns, besides `seq`, the table `captures` has in this store's format.
    """
    if checksums.has_table(connection):
        columns = ", ".join(f"c.{name}" for name in checksums.COLUMNS[:column_count])
        query = f"""SELECT c.seq, c.id, c.digest, s.id, s.checksum, {columns}
            FROM captures c LEFT JOIN seals s ON s.capture = c.seq"""
    else:
        query = "SELECT seq, id, digest, id, NULL FROM captures"
    damaged = []
    for number, (seq, memory, expected, checked_id, checksum, *values) in enumerate(connection.execute(query)):
        is_row_intact = memory == checked_id and checksum in (None, checksums.checksum(values))
        if not is_row_intact or _digest_of_text(connection, seq) != expected:
            damaged.append(str(memory))
        if number % _ROWS_PER_HEARTBEAT == 0:
            heartbeat()
    return damaged


def _digest_of_text(connection: sqlite3.Connection, seq: int) -> bytes | None:
    """Recompute the digest of the stored text of the capture in row `seq`; None if a chunk is damaged or missing."""
    digests = []
    size = 0
    for start, stored, body in connection.execute(_CHUNKS_OF_CAPTURE, (seq,)):
        text = try_decompress(body)
        if text is None or start != size or digest(text) != stored:
            return None
        digests.append(stored)
        size += len(text)
    return digest(*digests)


def _expected_shape(connection: sqlite3.Connection) -> set[object]:
    """Return the tables, indexes and triggers that this store should have, which are those of a new store.

    The table of checksums is expected only if this store has it, since a writer adds it when it first opens a store.
    """
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as fresh:
        migrations.create(fresh)
        if checksums.has_table(connection):
            checksums.set_up(fresh)
        return shape(fresh)


def shape(connection: sqlite3.Connection) -> set[object]:
    """Return a database's tables, indexes and triggers, as a set that can be compared with another database's.

    A table is described by its columns, since a migration spells its SQL otherwise than a new store does.
    """
    found: set[object] = set()
    for kind, name, sql in connection.execute("SELECT type, name, sql FROM sqlite_master").fetchall():
        if kind == "table":
            found.add((name, *connection.execute("SELECT * FROM pragma_table_info(?)", (name,))))
        else:
            found.add((name, _COMMENT_OR_SPACE.sub("", str(sql))))
    return found
