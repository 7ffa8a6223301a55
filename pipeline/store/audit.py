"""Reading all of a store to see whether it is whole: its pages, its schema, and each memory's labels and text."""

import re
import sqlite3
from collections.abc import Callable
from contextlib import closing

from membrick.pipeline.state import database
from membrick.pipeline.store import checksums, migrations
from membrick.pipeline.store.reader import FORMAT, StoreReader, format_of, inflate
from membrick.stages.identity import digest

_BEAT_ROWS = 2000
_NAMED = 3
_COLUMNS_BY_FORMAT = {1: 18, 2: 20}  # of `captures`, without `seq`
_COMMENT_OR_SPACE = re.compile(r"--.*|\s+")
_TEXT = """SELECT p.start, k.digest, k.body FROM pieces p JOIN chunks k ON k.id = p.chunk
    WHERE p.capture = ? ORDER BY p.start"""


def flaw(
    path: str, beat: Callable[[], None] = lambda: None, also: Callable[[StoreReader], str | None] = lambda _: None
) -> str | None:
    """What is wrong with the store at `path`, if anything, or else what `also` finds. Raises if the machine fails."""
    try:
        with closing(database.connect(path, timeout=10)) as connection:
            connection.execute("BEGIN")
            return _flaw(connection, path, beat) or (
                also(StoreReader(connection)) if format_of(connection, path) else None
            )
    except database.DamagedError as error:
        return str(error.why)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if database.is_about_the_machine(error):
            raise
        return "SQLite cannot read all of it"  # its own message may quote a memory


def _flaw(connection: sqlite3.Connection, path: str, beat: Callable[[], None]) -> str | None:
    version = format_of(connection, path)
    if not version:
        return "it has tables but no format" if connection.execute("SELECT 1 FROM sqlite_master").fetchone() else None
    if version == FORMAT and not shape(connection) >= _expected_shape(connection):
        return "its schema is not ours"
    columns = connection.execute("SELECT count(*) FROM pragma_table_info('captures')").fetchone()[0] - 1
    if version < FORMAT and columns > _COLUMNS_BY_FORMAT[version]:
        return "its format number is wrong"
    connection.text_factory = lambda text: text.decode(errors="replace")
    if damaged := _damaged_memories(connection, columns, beat):
        names = ", ".join(ascii(memory)[1:-1][:12] for memory in damaged[:_NAMED])
        more = ", ..." if len(damaged) > _NAMED else ""
        return f"{len(damaged):,} of its memories cannot be trusted: {names}{more}"
    if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
        return "it fails SQLite's integrity check"
    return None


def _damaged_memories(connection: sqlite3.Connection, column_count: int, beat: Callable[[], None]) -> list[str]:
    """The ids of the memories whose row or text differs from its checksum."""
    if checksums.are_kept(connection):
        columns = ", ".join(f"c.{name}" for name in checksums.COLUMNS[:column_count])
        query = f"""SELECT c.seq, c.id, c.digest, s.id, s.checksum, {columns}
            FROM captures c LEFT JOIN seals s ON s.capture = c.seq"""
    else:
        query = "SELECT seq, id, digest, id, NULL FROM captures"
    damaged = []
    for number, (seq, memory, expected, checked_id, checksum, *values) in enumerate(connection.execute(query)):
        has_its_labels = memory == checked_id and checksum in (None, checksums.checksum(values))
        if not has_its_labels or _digest_of_text(connection, seq) != expected:
            damaged.append(str(memory))
        if number % _BEAT_ROWS == 0:
            beat()
    return damaged


def _digest_of_text(connection: sqlite3.Connection, seq: int) -> bytes | None:
    """The digest of a capture's text as it is stored; None if a piece is damaged or missing."""
    digests = []
    size = 0
    for start, stored, body in connection.execute(_TEXT, (seq,)):
        text = inflate(body)
        if text is None or start != size or digest(text) != stored:
            return None
        digests.append(stored)
        size += len(text)
    return digest(*digests)


def _expected_shape(connection: sqlite3.Connection) -> set[object]:
    """The shape of a new store. A writer adds the checksums when it first opens one."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as fresh:
        migrations.create(fresh)
        if checksums.are_kept(connection):
            checksums.set_up(fresh)
        return shape(fresh)


def shape(connection: sqlite3.Connection) -> set[object]:
    """A database's tables, indexes and triggers.

    A table goes by its columns, since a migration spells it otherwise than a new store does.
    """
    found: set[object] = set()
    for kind, name, sql in connection.execute("SELECT type, name, sql FROM sqlite_master").fetchall():
        if kind == "table":
            found.add((name, *connection.execute("SELECT * FROM pragma_table_info(?)", (name,))))
        else:
            found.add((name, _COMMENT_OR_SPACE.sub("", str(sql))))
    return found
