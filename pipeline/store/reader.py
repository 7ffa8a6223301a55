"""Reading the store. Recall runs this inside a hook, so it imports little and never waits long."""

from __future__ import annotations

import zlib

from membrick.config.base import jsontext
from membrick.config.base.errors import NewerFormatError
from membrick.pipeline.state import database
from membrick.pipeline.store.in_force import IN_FORCE, VISIBLE
from membrick.stages import layout
from membrick.stages.provenance import Provenance
from membrick.stages.tool_record import ToolRecord

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any

    from membrick.config.workspace import Workspace
    from membrick.stages.details import Details

FORMAT = 3
# Two counters that `salvage` has to tell from any other row of a word and a number.
SCANNED = "Scanned with"
BACKED_UP = "Memories backed up"
_BEYOND_ANY_FORMAT = 16
_SERIALIZED = 3  # the level of thread safety at which threads may share a connection
# A capture's branch. `json_extract` alone would fail a whole query for one damaged row.
BRANCH = "iif(json_valid(c.provenance), json_extract(c.provenance, '$.branch'), NULL)"
# The rows of `files` for a path, which may be a folder, or lack its first folders.
FILES_AT = "FROM files f WHERE instr('/' || f.path || '/', '/' || ? || '/')"
# The results that name the path, and the conversation of their sessions.
_ON_PATH = f"""(c.session, iif(c.kind IN ('tool_call', 'tool_result'), c.seq, 0)) IN (
    SELECT session, capture * each.value FROM (SELECT * {FILES_AT}), json_each('[0, 1]') each)"""


class Row:
    """One row of the table `captures`: a memory without its text. `schema.sql` explains the columns."""

    seq: int
    id: str
    source: str
    kind: str
    created_at: int
    version_at: int
    received: int
    from_transcript: int
    provider: str
    session: str
    tool: str
    size: int
    digest: bytes
    reply_at: int | None
    match_key: str
    joined: str | None
    supersedes: str | None
    derived_from: str | None
    hidden: int
    hidden_at: int
    pinned: int
    pinned_at: int
    superseded_by: str | None
    superseded_at: int
    chunk: int = 0  # from `owners` only
    start: int = 0  # likewise: where that chunk begins in this capture
    _provenance: Provenance | None = None

    def __init__(self, names: Sequence[str], values: Sequence[object]) -> None:
        self.__dict__ = dict(zip(names, values, strict=True))

    @property
    def provenance(self) -> Provenance:
        """Return where the memory came from: its coding agent, session, git branch, tool, files and so on."""
        if self._provenance is None:
            self._provenance = Provenance(self._parsed("provenance"))
        return self._provenance

    @property
    def details(self) -> Details:
        """Return the memory's structured extras, such as a tool call's record or a rule's evidence; {} if none."""
        details: Details = self._parsed("details")
        return details

    @property
    def call(self) -> ToolRecord:
        """Return a tool call's parsed details, such as its command, files and outcome; empty for other memories."""
        return ToolRecord(self.details.get("tool", {}), self.provenance)

    @property
    def may_have_command(self) -> bool:
        """Return False if `call` has no shell command. This is much faster than parsing it."""
        return '"command"' in self.__dict__["details"]

    @property
    def in_force(self) -> bool:
        """Return True unless the memory is hidden, replaced by a correction, or a rule that is only proposed."""
        return not (self.hidden or self.superseded_by or self.kind == layout.PROPOSAL)

    @property
    def order(self) -> tuple[int, int]:
        """Return a key that sorts captures by time, and then in the order in which they were stored."""
        return self.created_at, self.seq

    def _parsed(self, column: str) -> Any:
        """Return the JSON object in a column, or {} if damaged: `doctor` reports that, and a search must go on."""
        try:
            found = jsontext.loads(self.__dict__[column].encode() or b"{}")
        except ValueError:
            return {}
        return found if isinstance(found, dict) else {}


class Where:
    """A filter on captures, as a condition `sql` on the alias `c` and its `values`. None sets no condition.

    `since` and `before` are in milliseconds. `standing` is one of the conditions in `in_force.py`.
    """

    def __init__(
        self,
        *,
        session: str | None = None,
        tool: str | None = None,
        provider: str | None = None,
        kind: str | None = None,
        since: int | None = None,
        before: int | None = None,
        branch: str | None = None,
        path: str | None = None,
        standing: str = IN_FORCE,
        pinned: bool = False,
    ) -> None:
        terms = {
            "c.session = ?": session,
            "c.tool = ?": tool,
            "c.provider = ?": provider,
            "c.kind = ?": kind,
            "c.created_at >= ?": since,
            "c.created_at < ?": before,
            f"{BRANCH} = ?": branch,
            _ON_PATH: path,
        }
        self.kind = kind
        self.standing = standing
        self.narrows = any(value is not None for value in terms.values())
        given = {term: value for term, value in terms.items() if value is not None}
        self.sql = " AND ".join([*given, standing, *(["c.pinned"] if pinned else [])])
        self.values = tuple(given.values())


def format_of(connection: sqlite3.Connection, path: str) -> int:
    """Return a store's format number, or 0 if it is not set up yet. Raise if it is damaged or of a later release."""
    try:
        version = int(connection.execute("PRAGMA user_version").fetchone()[0])
    except Exception as error:
        if database.is_damage(error):
            raise database.DamagedError(path, error) from None
        raise
    require_known_format(version)
    if not 0 <= version <= FORMAT:
        raise database.DamagedError(path, "its format number is wrong")
    return version


def require_known_format(version: int) -> None:
    """Raise `NewerFormatError` if the store format number `version` belongs to a later release.

    An implausibly high number that is one bit off a known format is taken for corruption, and does not raise.
    """
    is_flipped = version >= _BEYOND_ANY_FORMAT and any(
        (version ^ ours).bit_count() == 1 for ours in range(1, FORMAT + 1)
    )
    if version > FORMAT and not is_flipped:
        raise NewerFormatError(f"The store (format {version}; this release reads {FORMAT})")


def try_decompress(body: bytes) -> bytes | None:
    """Return the decompressed bytes of a zlib blob, such as a chunk's text, or None if the blob is damaged."""
    try:
        return zlib.decompress(body)
    except (zlib.error, TypeError):
        return None


def open_for_reading(workspace: Workspace, timeout: float = 10) -> StoreReader | None:
    """Open a workspace's store as one consistent snapshot, or return None while nothing has been stored.

    `timeout` is how many seconds to wait for a locked database.
    """
    if not database.is_there(workspace.store):
        return None
    connection = database.connect(workspace.store, timeout=timeout)
    try:
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute("BEGIN")
        if version := format_of(connection, workspace.store):
            if version < FORMAT:
                from membrick.pipeline.store import older_formats

                older_formats.add_views(connection, version)
            return StoreReader(connection)
    except BaseException:
        connection.close()
        raise
    connection.close()
    return None


def copy_into_memory(workspace: Workspace) -> StoreReader | None:
    """Return a copy of a workspace's store that threads can share.

    Return None if the store is of an older format, or if this build of SQLite cannot share a connection.
    """
    import sqlite3
    from contextlib import closing

    if sqlite3.threadsafety < _SERIALIZED or (store := open_for_reading(workspace)) is None:
        return None
    with closing(store):
        if not store.is_migrated:
            return None
        # With a cache of statements, two threads may be handed the same one.
        copy = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False, cached_statements=0)
        store.connection.backup(copy)
    copy.execute("PRAGMA trusted_schema = OFF")
    return StoreReader(copy)


class StoreReader:
    """The queries that read memories, their text and the store's counters from an open SQLite store."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    @property
    def is_migrated(self) -> bool:
        """Return whether the store has this release's format. An older one has no sessions or tool records."""
        return bool(self._db.execute("PRAGMA user_version").fetchone()[0] == FORMAT)

    def sql(self, statement: str, *values: object) -> sqlite3.Cursor:
        """Run an SQL statement with `values` as its parameters. Only `store/` and `derived/` may call this."""
        return self._db.execute(statement, values)

    @property
    def connection(self) -> sqlite3.Connection:
        """Return the open SQLite connection, for migrating, checking and copying the store."""
        return self._db

    def close(self) -> None:
        """Close the connection to the store."""
        self._db.close()

    def get(self, memory: str) -> Row | None:
        """Return the row of the memory whose whole id is `memory`, or None if there is none."""
        return next(self.rows("c.id = ?", memory), None)

    def at_seq(self, seq: int) -> Row | None:
        """Return the capture with the row number `seq`, or None if there is none."""
        return next(self.rows("c.seq = ?", seq), None)

    def with_ids(self, ids: Iterable[str], where: Where) -> Iterator[Row]:
        """Return the memories that have one of these ids and pass the filter `where`, in no order."""
        condition = f"c.id IN (SELECT value FROM json_each(?)) AND {where.sql}"
        return self.rows(condition, jsontext.dumps(list(ids)), *where.values)

    def is_empty(self) -> bool:
        """Return whether the store holds no memory."""
        return not self._db.execute("SELECT 1 FROM captures").fetchone()

    def select(self, where: Where, *, newest_first: bool = False, limit: int = -1) -> Iterator[Row]:
        """Return the captures that pass the filter `where`, in order of time. A `limit` of -1 sets none."""
        order = "DESC" if newest_first else "ASC"
        return self.rows(f"{where.sql} ORDER BY c.created_at {order}, c.seq {order} LIMIT ?", *where.values, limit)

    def with_id_prefix(self, prefix: str) -> list[Row]:
        """Return up to two memories whose id starts with `prefix`, which is enough to tell that it is ambiguous."""
        return list(self.rows("c.id >= ?1 AND c.id < ?1 || '~' LIMIT 2", prefix))

    def with_source(self, prefix: str) -> Iterator[Row]:
        """Return the memories whose `source`, the string that their id is a hash of, starts with `prefix`."""
        return self.rows("substr(c.source, 1, ?) = ?", len(prefix), prefix)

    def dependents_of(self, ids: Iterable[str]) -> list[Row]:
        """Return the notes and proposed rules that must be forgotten along with the memories in `ids`.

        These are the old versions of an edited note, and the notes and rules that cite one of the ids as evidence.
        """
        wanted = set(ids)
        notes = self.rows("c.kind IN ('note', 'proposal') AND (c.derived_from NOTNULL OR c.details != '')")
        return [row for row in notes if not wanted.isdisjoint([row.derived_from, *row.details.get("evidence", [])])]

    def count(self, where: Where) -> int:
        """Return how many captures pass the filter `where`."""
        return int(self._db.execute(f"SELECT count(*) FROM captures c WHERE {where.sql}", where.values).fetchone()[0])

    def total(self) -> int:
        """Return how many memories the store holds, hidden, superseded and proposed ones included."""
        return int(self._db.execute("SELECT count(*) FROM captures").fetchone()[0])

    def total_forgotten(self) -> int:
        """Return how many memories have been forgotten (permanently erased)."""
        return int(self._db.execute("SELECT count(*) FROM tombstones").fetchone()[0])

    def text_bytes(self) -> int:
        """Return the total size in bytes of all memories' text, before compression and deduplication."""
        return int(self._db.execute("SELECT total(size) FROM captures").fetchone()[0])

    def beside(self, row: Row, where: Where, *, later: bool, limit: int) -> list[Row]:
        """Return up to `limit` captures that pass `where`, just before `row` (after, if `later`), nearest first."""
        sign, order = (">", "ASC") if later else ("<", "DESC")
        condition = f"{where.sql} AND (c.created_at, c.seq) {sign} (?, ?) ORDER BY c.created_at {order}, c.seq {order}"
        return list(self.rows(f"{condition} LIMIT ?", *where.values, *row.order, limit))

    def matching_call_or_result(self, row: Row) -> Row | None:
        """Return the result that matches a tool call, or the call that matches a result; None if there is none."""
        other, sign = ("tool_result", ">=") if row.kind == "tool_call" else ("tool_call", "<=")
        condition = f"c.match_key = ? AND c.match_key != '' AND c.kind = ? AND c.created_at {sign} ?"
        nearest = f"{condition} ORDER BY abs(c.created_at - ?) LIMIT 1"
        return next(self.rows(nearest, row.match_key, other, row.created_at, row.created_at), None)

    def call_and_result(self, row: Row) -> list[Row]:
        """Return `[row, counterpart]`, where the counterpart is a tool call's result or a result's call.

        Return just `[row]` if there is no counterpart, or if the counterpart matches another row more closely.
        """
        twin = self.matching_call_or_result(row) if row.kind in layout.TOOL_KINDS else None
        twins_twin = self.matching_call_or_result(twin) if twin else None
        return [row, twin] if twin and twins_twin and twins_twin.seq == row.seq else [row]

    def owners(self, chunks: Iterable[int], where: Where) -> Iterator[tuple[int, int, Row]]:
        """For each id in `chunks`, yield (chunk id, byte offset, memory) for one memory that has it and passes `where`.

        If several memories contain the text chunk, prefer turns, notes and summaries to tool output, then the latest.
        """
        latest = f"""SELECT p.capture, p.start FROM pieces p CROSS JOIN captures c ON c.seq = p.capture
            WHERE p.chunk = wanted.value AND {where.sql}
            ORDER BY p.talk DESC, p.created_at DESC, p.capture DESC LIMIT 1"""
        query = f"""SELECT owner.*, piece.start, piece.chunk FROM json_each(?) wanted CROSS JOIN pieces piece
            ON (piece.capture, piece.start) = ({latest}) CROSS JOIN captures owner ON owner.seq = piece.capture"""
        for row in self._query(query, jsontext.dumps(list(chunks)), *where.values):
            yield row.chunk, row.start, row

    def chunks_where(self, where: Where, limit: int = -1) -> list[int]:
        """Return the ids of the text chunks of the captures that pass the filter `where`. A `limit` of -1 sets none."""
        query = f"SELECT p.chunk FROM captures c CROSS JOIN pieces p ON c.seq = p.capture WHERE {where.sql} LIMIT ?"
        return [chunk for (chunk,) in self._db.execute(query, (*where.values, limit))]

    def first_chunk(self, row: Row) -> int:
        """Return the id of the first chunk of a capture's text, or 0 if it has none."""
        found = self._db.execute("SELECT chunk FROM pieces WHERE capture = ? AND start = 0", (row.seq,)).fetchone()
        return int(found[0]) if found else 0

    def chunk_at(self, row: Row, offset: int) -> tuple[int, bytes]:
        """Return the start offset and the text of the chunk that holds byte `offset` of a capture's text.

        The text is empty if the chunk is missing or damaged.
        """
        query = """SELECT p.start, k.body FROM pieces p JOIN chunks k ON k.id = p.chunk
            WHERE p.capture = ? AND p.start <= ? ORDER BY p.start DESC LIMIT 1"""
        found = self._db.execute(query, (row.seq, offset)).fetchone()
        return (found[0], try_decompress(found[1]) or b"") if found else (0, b"")

    def pieces(self, row: Row) -> Iterator[bytes]:
        """Yield a capture's text, a chunk at a time. Raise `DamagedRowError` if a chunk is damaged."""
        query = "SELECT k.body FROM pieces p JOIN chunks k ON k.id = p.chunk WHERE p.capture = ? ORDER BY p.start"
        for (body,) in self._db.execute(query, (row.seq,)):
            if (text := try_decompress(body)) is None:
                raise database.DamagedRowError(f"the text of {row.id} cannot be read")
            yield text

    def text(self, memory: str) -> bytes:
        """Return the whole text of the memory whose id is `memory`; empty if there is no such memory."""
        row = self.get(memory)
        return b"".join(self.pieces(row)) if row else b""

    def is_forgotten(self, memory: str) -> bool:
        """Return True if the memory with this id was forgotten: erased, with a record kept so that it cannot return."""
        return bool(self._db.execute("SELECT 1 FROM tombstones WHERE id = ?", (memory,)).fetchone())

    def documents_expected(self) -> int | None:
        """Return how many documents the search index should hold, or None while it is known to be behind the store."""
        behind = self.counter("rebuild") or self._db.execute("SELECT 1 FROM unindexed").fetchone()
        return None if behind else self.counter("documents")

    def scanned_with(self) -> int:
        """Return a hash of the credential-redaction rules that were applied to all stored text, or 0 if unknown."""
        return self.counter(SCANNED)

    def identity(self) -> int:
        """Return the store's random id, which distinguishes its backups from those of an earlier store at this path."""
        return self.counter("identity")

    def count_visible_chunks(self) -> int:
        """Return how many distinct chunks of text belong to memories that are neither hidden nor only proposed."""
        query = f"SELECT count(DISTINCT p.chunk) FROM pieces p JOIN captures c ON c.seq = p.capture WHERE {VISIBLE}"
        return int(self._db.execute(query).fetchone()[0])

    def counter(self, name: str) -> int:
        """Return the number stored under `name` in the table `counters`, or 0 if it is not set."""
        found = self._db.execute("SELECT value FROM counters WHERE name = ?", (name,)).fetchone()
        return found[0] if found and isinstance(found[0], int) else 0

    def rows(self, condition: str, *values: object) -> Iterator[Row]:
        """Return the captures that meet an SQL condition on the alias `c`, which may end in ORDER BY or LIMIT."""
        return self._query(f"SELECT c.* FROM captures c WHERE {condition}", *values)

    def _query(self, query: str, *values: object) -> Iterator[Row]:
        """Run a SELECT of captures, and return its results as `Row` objects."""
        cursor = self._db.execute(query, values)
        names = [column[0] for column in cursor.description]
        return (Row(names, found) for found in cursor)
