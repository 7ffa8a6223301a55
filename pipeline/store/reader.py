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
# A capture's branch. `json_extract` alone would fail a whole query for one damaged row.
BRANCH = "iif(json_valid(c.provenance), json_extract(c.provenance, '$.branch'), NULL)"
# The rows of `files` for a path, which may be a folder, or lack its first folders.
FILES_AT = "FROM files f WHERE instr('/' || f.path || '/', '/' || ? || '/')"
# The results that name the path, and the conversation of their sessions.
_ON_PATH = f"""(c.session, iif(c.kind IN ('tool_call', 'tool_result'), c.seq, 0)) IN (
    SELECT session, capture * each.value FROM (SELECT * {FILES_AT}), json_each('[0, 1]') each)"""


class Row:
    """A capture without its text. `schema.sql` explains the columns."""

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

    def __init__(self, names: Sequence[str], values: Sequence[object]) -> None:
        self.__dict__.update(zip(names, values, strict=True))

    @property
    def provenance(self) -> Provenance:
        return Provenance(self._parsed("provenance"))

    @property
    def details(self) -> Details:
        details: Details = self._parsed("details")
        return details

    @property
    def call(self) -> ToolRecord:
        """What the tool did. For a memory that is no tool call, the record is empty."""
        return ToolRecord(self.details.get("tool", {}), self.provenance)

    @property
    def in_force(self) -> bool:
        """Whether it meets `in_force.IN_FORCE`."""
        return not (self.hidden or self.superseded_by or self.kind == layout.PROPOSAL)

    @property
    def order(self) -> tuple[int, int]:
        """A key that sorts captures by time."""
        return self.created_at, self.seq

    def _parsed(self, column: str) -> Any:
        """The JSON object in a column. A damaged one is empty: `doctor` tells of it, and a search must go on."""
        try:
            found = jsontext.loads(self.__dict__[column].encode() or b"{}")
        except ValueError:
            return {}
        return found if isinstance(found, dict) else {}


class Where:
    """A condition on captures, which SQL knows as `c`. None sets no condition, and `standing` is from `in_force`."""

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
    """A store's format number; 0 for one that is not set up yet."""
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
    """Raises for a later release's format.

    A number far ahead that differs from one of ours in a single bit is damage, not a later release's.
    """
    is_flipped = version >= _BEYOND_ANY_FORMAT and any(
        (version ^ ours).bit_count() == 1 for ours in range(1, FORMAT + 1)
    )
    if version > FORMAT and not is_flipped:
        raise NewerFormatError(f"The store (format {version}; this release reads {FORMAT})")


def inflate(body: bytes) -> bytes | None:
    """A chunk's text, or None if it is damaged."""
    try:
        return zlib.decompress(body)
    except (zlib.error, TypeError):
        return None


def open_for_reading(workspace: Workspace, timeout: float = 10) -> StoreReader | None:
    """Opens the store; None while nothing has been stored. All reads see one moment of it."""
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


class StoreReader:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    @property
    def is_migrated(self) -> bool:
        """Whether the store has this release's format. An older one has no sessions or tool records."""
        return bool(self._db.execute("PRAGMA user_version").fetchone()[0] == FORMAT)

    def sql(self, statement: str, *values: object) -> sqlite3.Cursor:
        """Runs a statement. Only `store/` and `derived/` may call it."""
        return self._db.execute(statement, values)

    @property
    def connection(self) -> sqlite3.Connection:
        """The open database, for migrating, checking and copying it."""
        return self._db

    def close(self) -> None:
        self._db.close()

    def get(self, memory: str) -> Row | None:
        """The memory with this whole id."""
        return next(self.rows("c.id = ?", memory), None)

    def at_seq(self, seq: int) -> Row | None:
        """The capture with this row number."""
        return next(self.rows("c.seq = ?", seq), None)

    def with_ids(self, ids: Iterable[str], where: Where) -> Iterator[Row]:
        """Those of these memories that meet the condition, in no order."""
        condition = f"c.id IN (SELECT value FROM json_each(?)) AND {where.sql}"
        return self.rows(condition, jsontext.dumps(list(ids)), *where.values)

    def is_empty(self) -> bool:
        """Whether it holds no memory."""
        return not self._db.execute("SELECT 1 FROM captures").fetchone()

    def select(self, where: Where, *, newest_first: bool = False, limit: int = -1) -> Iterator[Row]:
        """The captures that meet a condition, in order of time."""
        order = "DESC" if newest_first else "ASC"
        return self.rows(f"{where.sql} ORDER BY c.created_at {order}, c.seq {order} LIMIT ?", *where.values, limit)

    def with_id_prefix(self, prefix: str) -> list[Row]:
        """The memories whose id starts so: two at most, which is enough to tell that it is ambiguous."""
        return list(self.rows("c.id >= ?1 AND c.id < ?1 || '~' LIMIT 2", prefix))

    def with_source(self, prefix: str) -> Iterator[Row]:
        """The memories whose source starts with `prefix`."""
        return self.rows("substr(c.source, 1, ?) = ?", len(prefix), prefix)

    def resting_on(self, ids: Iterable[str]) -> list[Row]:
        """The memories that are forgotten with these: a note's earlier texts, and what cites one as evidence."""
        wanted = set(ids)
        notes = self.rows("c.kind IN ('note', 'proposal') AND (c.derived_from NOTNULL OR c.details != '')")
        return [row for row in notes if not wanted.isdisjoint([row.derived_from, *row.details.get("evidence", [])])]

    def count(self, where: Where) -> int:
        return int(self._db.execute(f"SELECT count(*) FROM captures c WHERE {where.sql}", where.values).fetchone()[0])

    def total(self) -> int:
        """How many memories there are, of any standing."""
        return int(self._db.execute("SELECT count(*) FROM captures").fetchone()[0])

    def total_forgotten(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM tombstones").fetchone()[0])

    def text_bytes(self) -> int:
        return int(self._db.execute("SELECT total(size) FROM captures").fetchone()[0])

    def beside(self, row: Row, where: Where, *, later: bool, limit: int) -> list[Row]:
        """The captures just before or just after `row`, nearest first."""
        sign, order = (">", "ASC") if later else ("<", "DESC")
        condition = f"{where.sql} AND (c.created_at, c.seq) {sign} (?, ?) ORDER BY c.created_at {order}, c.seq {order}"
        return list(self.rows(f"{condition} LIMIT ?", *where.values, *row.order, limit))

    def twin(self, row: Row) -> Row | None:
        """The result of a call, or the call of a result."""
        other, sign = ("tool_result", ">=") if row.kind == "tool_call" else ("tool_call", "<=")
        condition = f"c.match_key = ? AND c.match_key != '' AND c.kind = ? AND c.created_at {sign} ?"
        nearest = f"{condition} ORDER BY abs(c.created_at - ?) LIMIT 1"
        return next(self.rows(nearest, row.match_key, other, row.created_at, row.created_at), None)

    def step(self, row: Row) -> list[Row]:
        """The memory, then the other half of its step if it is a call or a result that has one."""
        twin = self.twin(row) if row.kind in layout.TOOL_KINDS else None
        twins_twin = self.twin(twin) if twin else None
        return [row, twin] if twin and twins_twin and twins_twin.seq == row.seq else [row]

    def owners(self, chunks: Iterable[int], where: Where) -> Iterator[tuple[int, int, Row]]:
        """For each chunk, the latest capture that holds it, conversation first, and the chunk's offset there."""
        latest = f"""SELECT p.capture, p.start FROM pieces p CROSS JOIN captures c ON c.seq = p.capture
            WHERE p.chunk = wanted.value AND {where.sql}
            ORDER BY p.talk DESC, p.created_at DESC, p.capture DESC LIMIT 1"""
        query = f"""SELECT owner.*, piece.start, piece.chunk FROM json_each(?) wanted CROSS JOIN pieces piece
            ON (piece.capture, piece.start) = ({latest}) CROSS JOIN captures owner ON owner.seq = piece.capture"""
        for row in self._query(query, jsontext.dumps(list(chunks)), *where.values):
            yield row.chunk, row.start, row

    def chunks_where(self, where: Where, limit: int = -1) -> list[int]:
        """The chunks of the captures that meet a condition."""
        query = f"SELECT p.chunk FROM captures c CROSS JOIN pieces p ON c.seq = p.capture WHERE {where.sql} LIMIT ?"
        return [chunk for (chunk,) in self._db.execute(query, (*where.values, limit))]

    def first_chunk(self, row: Row) -> int:
        found = self._db.execute("SELECT chunk FROM pieces WHERE capture = ? AND start = 0", (row.seq,)).fetchone()
        return int(found[0]) if found else 0

    def chunk_at(self, row: Row, offset: int) -> tuple[int, bytes]:
        """The chunk that holds `offset`, and where it starts."""
        query = """SELECT p.start, k.body FROM pieces p JOIN chunks k ON k.id = p.chunk
            WHERE p.capture = ? AND p.start <= ? ORDER BY p.start DESC LIMIT 1"""
        found = self._db.execute(query, (row.seq, offset)).fetchone()
        return (found[0], inflate(found[1]) or b"") if found else (0, b"")

    def pieces(self, row: Row) -> Iterator[bytes]:
        """A capture's text, a chunk at a time. Raises if one is damaged."""
        query = "SELECT k.body FROM pieces p JOIN chunks k ON k.id = p.chunk WHERE p.capture = ? ORDER BY p.start"
        for (body,) in self._db.execute(query, (row.seq,)):
            if (text := inflate(body)) is None:
                raise database.DamagedRowError(f"the text of {row.id} cannot be read")
            yield text

    def text(self, memory: str) -> bytes:
        """A memory's whole text; empty if there is no such memory."""
        row = self.get(memory)
        return b"".join(self.pieces(row)) if row else b""

    def is_forgotten(self, memory: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM tombstones WHERE id = ?", (memory,)).fetchone())

    def documents_expected(self) -> int | None:
        """How many documents the index should hold; None while it is known to be behind."""
        behind = self.counter("rebuild") or self._db.execute("SELECT 1 FROM unindexed").fetchone()
        return None if behind else self.counter("documents")

    def scanned_with(self) -> int:
        """The fingerprint of the redaction rules that all its text has passed, or 0."""
        return self.counter(SCANNED)

    def identity(self) -> int:
        """A number that tells this store's backups from those of one that was here before it."""
        return self.counter("identity")

    def count_visible_chunks(self) -> int:
        query = f"SELECT count(DISTINCT p.chunk) FROM pieces p JOIN captures c ON c.seq = p.capture WHERE {VISIBLE}"
        return int(self._db.execute(query).fetchone()[0])

    def counter(self, name: str) -> int:
        """A named number of the store's; 0 if it is not set."""
        found = self._db.execute("SELECT value FROM counters WHERE name = ?", (name,)).fetchone()
        return found[0] if found and isinstance(found[0], int) else 0

    def rows(self, condition: str, *values: object) -> Iterator[Row]:
        """The captures that meet an SQL condition, which knows them as `c`."""
        return self._query(f"SELECT c.* FROM captures c WHERE {condition}", *values)

    def _query(self, query: str, *values: object) -> Iterator[Row]:
        cursor = self._db.execute(query, values)
        names = [column[0] for column in cursor.description]
        return (Row(names, found) for found in cursor)
