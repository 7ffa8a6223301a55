"""What can still be read of a store or a backup, however damaged. Records are known by their shape, then verified."""

import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from membrick.pipeline.state.pages import MAGIC, CellAddress, Pages, Record
from membrick.pipeline.store import checksums
from membrick.pipeline.store.reader import BACKED_UP, SCANNED, require_known_format
from membrick.stages import layout
from membrick.stages.details import Details
from membrick.stages.identity import digest, memory_id

_RECORDS_PER_HEARTBEAT = 10_000
_ID_LENGTH = 12
_KINDS = (*layout.KINDS, layout.PROPOSAL)
_FORMAT_1_COLUMNS = 18
_LATER_DEFAULTS = [0, None, *checksums.FORMAT_3_DEFAULTS]
_INTEGER_COLUMNS = ("created_at", "version_at", "received", "from_transcript", "size", "hidden", "pinned")
_MARK_TIME_COLUMNS = ("hidden_at", "pinned_at", "superseded_at")
_TEXT_COLUMNS = ("id", "source", "kind", "provider", "session", "tool", "provenance", "match_key", "details")
_OPTIONAL_ID_COLUMNS = ("joined", "supersedes", "superseded_by", "derived_from")
_ABOVE_ANY_CHUNK = 1 << 32  # where a piece has its chunk, a record of its index has a time, which is larger
_DETAILS = TypeAdapter(Details)
_LATEST_MILLISECONDS = 253_402_300_799_000  # the end of the year 9999


class RecoveredChunk(NamedTuple):
    """A readable chunk of text in a damaged file: its digest, its uncompressed size in bytes, and where it lies."""

    digest: bytes
    size: int
    address: CellAddress


@dataclass(frozen=True, slots=True)
class RecoveredMemory:
    """A memory whose whole text was recovered from the file `recovered`. It is `doubtful` if its row may be damaged."""

    seq: int
    columns: dict[str, Any]
    chunks: list[RecoveredChunk]
    doubtful: bool
    recovered: "RecoveredFile"


class RecoveredFile:
    """The memories, tombstones, sessions and settings that can still be read from a store's or a backup's raw pages."""

    def __init__(self, path: str, heartbeat: Callable[[], None] = lambda: None) -> None:
        """Read all surviving records of a possibly damaged store file, which stays open until `close` is called.

        `heartbeat` is called regularly to signal progress.
        """
        self.path = path
        self.tombstones: dict[str, list[Any]] = {}
        self.sessions: dict[str, list[Any]] = {}
        self.counters: dict[str, int] = {}
        self.settings_files: dict[str, bytes] = {}
        self._rows: list[tuple[int, list[Any]]] = []
        self._checksums: dict[int, tuple[str, bytes | None]] = {}
        self._chunks: dict[int, RecoveredChunk] = {}
        self._sole_chunks: dict[bytes, RecoveredChunk] = {}  # by the digest of a memory that is just this chunk
        # The table of pieces and its index say the same, so either can stand in for the other.
        self._pieces: dict[int, dict[int, int]] = defaultdict(dict)
        self._indexed_pieces: dict[int, dict[int, int]] = defaultdict(dict)
        self._pages = Pages(path)
        self.close = self._pages.close
        try:
            if self._pages.header.startswith(MAGIC):
                require_known_format(int.from_bytes(self._pages.header[60:64], signed=True))
            for number, record in enumerate(self._pages.records()):
                self._classify_record(record)
                if number % _RECORDS_PER_HEARTBEAT == 0:
                    heartbeat()
        except BaseException:
            self.close()
            raise

    def memories(self) -> Iterator[RecoveredMemory]:
        """Yield each memory whose whole text can be recovered. A damaged row is repaired and flagged as `doubtful`."""
        known = {checksum for _, checksum in self._checksums.values()}
        for seq, values in self._rows:
            columns = dict(zip(checksums.COLUMNS, values, strict=True))
            if not _is_well_typed(columns):
                continue
            checked_id, checksum = self._checksums.get(seq, (None, None))
            is_intact = checksums.checksum(values) in known or (checksum is None and _is_plausible(columns))
            if (chunks := self._find_chunks(seq, columns, trust_its_digest=is_intact)) is not None:
                usable = columns if is_intact else _repair_columns(columns, checked_id)
                yield RecoveredMemory(seq, usable, chunks, doubtful=not is_intact, recovered=self)

    def ids(self) -> set[str]:
        """Return the ids of the memories that the file is known to have held, readable or not."""
        from_rows = {seq: values[0] for seq, values in self._rows if values[0] == memory_id(str(values[1]))}
        known = {checksums.checksum(values) for _, values in self._rows}
        rowless = {seq: memory for seq, (memory, checksum) in self._checksums.items() if checksum not in known}
        return set((rowless | from_rows).values())

    def least_held(self) -> int:
        """Return a lower bound on how many memories the file held before it was damaged.

        It comes from the count that a backup records, or from chunk lists, which may survive a memory's lost row.
        """
        return max(self.counters.get(BACKED_UP, 0), len(self._pieces.keys() & self._indexed_pieces.keys()))

    def body(self, chunk: RecoveredChunk) -> bytes:
        """Return a chunk's text from the file, still compressed."""
        return bytes(self._pages.record_at(chunk.address).values[2])

    def _classify_record(self, record: Record) -> None:
        """Work out from its shape which table a raw SQLite record belongs to, and keep it with that table's rows."""
        if record.rowid is None:
            self._classify_keyed_record(record.values)
            return
        match record.values:
            case [None, bytes(), bytes(body)]:
                self._add_chunk(record.rowid, body, record.place)
            case [None, str(memory), bytes() | None as checksum] if _is_checksum_row(memory, checksum):
                self._checksums[record.rowid] = memory, checksum
            case [None, *values] if len(values) >= _FORMAT_1_COLUMNS:
                values += _LATER_DEFAULTS[len(values) - _FORMAT_1_COLUMNS :]
                self._rows.append((record.rowid, values[: len(checksums.COLUMNS)]))
            case [str(session), str(), str(), int(), int(), int() | None]:
                self.sessions[session] = record.values
            case ["choice", str(name), bytes(body), int(checksum)] if zlib.crc32(name.encode() + body) == checksum:
                self.settings_files[name] = body

    def _classify_keyed_record(self, values: list[Any]) -> None:
        """Keep a raw SQLite record without a row id if its values look like a chunk link, a tombstone or a counter."""
        match values:
            case [int(capture), int(start), int(chunk), int(), 0 | 1] if chunk < _ABOVE_ANY_CHUNK:
                self._pieces[capture][start] = chunk
            case [str(memory), str(kind), str(), int()] if len(memory) == _ID_LENGTH and kind in ("", *_KINDS):
                self.tombstones[memory] = values
            case [str(name), int(value)] if name in (SCANNED, BACKED_UP):
                self.counters[name] = value
        match values:
            case [int(chunk), 0 | 1, int(), int(capture), int(start)]:
                self._indexed_pieces[capture][start] = chunk

    def _add_chunk(self, number: int, body: bytes, address: CellAddress) -> None:
        """Keep the digest, size and address of the compressed chunk with the id `number`, unless it is damaged."""
        try:
            text = zlib.decompress(body)
        except zlib.error:
            return
        chunk = self._chunks[number] = RecoveredChunk(digest(text), len(text), address)
        self._sole_chunks[digest(chunk.digest)] = chunk

    def _find_chunks(self, seq: int, columns: dict[str, Any], *, trust_its_digest: bool) -> list[RecoveredChunk] | None:
        """Return, in order, the chunks of the text of the capture in row `seq`; None if any is lost.

        They must match the row's digest. If `trust_its_digest` is false, matching the row's size is enough, provided
        that the table `pieces` and its SQL index list the same chunks.
        """
        if alone := self._sole_chunks.get(columns["digest"]):
            return [alone]
        table = self._pieces.get(seq, {})
        index = self._indexed_pieces.get(seq, {})
        for pieces in (table, index, table | index):
            chunks = [self._chunks[number] for _, number in sorted(pieces.items()) if number in self._chunks]
            if digest(*(chunk.digest for chunk in chunks)) == columns["digest"]:
                return chunks
            if not trust_its_digest and table == index and sum(chunk.size for chunk in chunks) == columns["size"] > 0:
                return chunks
        return None


def _is_checksum_row(memory: str, checksum: bytes | None) -> bool:
    """Return True if two recovered values look like a row of the checksum table: a memory id, and a checksum or None.

    Only their lengths are checked.
    """
    return len(memory) == _ID_LENGTH and (checksum is None or len(checksum) == len(checksums.checksum(())))


def _is_well_typed(columns: dict[str, Any]) -> bool:
    """Return whether each column of a recovered row of `captures` has the type that the schema gives it."""
    return (
        all(isinstance(columns[name], int) for name in (*_INTEGER_COLUMNS, *_MARK_TIME_COLUMNS))
        and all(isinstance(columns[name], str) for name in _TEXT_COLUMNS)
        and all(isinstance(columns[name], str | None) for name in _OPTIONAL_ID_COLUMNS)
        and isinstance(columns["reply_at"], int | None)
        and isinstance(columns["digest"], bytes)
    )


def _is_plausible(columns: dict[str, Any]) -> bool:
    """Return True if no column of a recovered row is plainly invalid. Without a checksum, no more can be checked."""
    return _repair_columns(columns, memory_id(columns["source"])) == columns


def _repair_columns(columns: dict[str, Any], checked_id: str | None) -> dict[str, Any]:
    """Return a copy of a recovered row's columns, with each plainly invalid value replaced by a usable one.

    `checked_id`, a second copy of the row's id stored elsewhere, is used if it is the hash of the `source` column.
    """
    mended = dict(columns)
    if checked_id == memory_id(columns["source"]):
        mended["id"] = checked_id
    if columns["kind"] not in _KINDS:
        mended["kind"] = layout.TOOL_RESULT if columns["tool"] else layout.TURN
    if not 0 <= columns["created_at"] <= _LATEST_MILLISECONDS:
        mended["created_at"] = min(max(columns["version_at"], 0), _LATEST_MILLISECONDS)
    try:
        is_an_object = isinstance(json.loads(columns["provenance"]), dict)
    except ValueError:
        is_an_object = False
    if not is_an_object:
        labels = {"provider": columns["provider"], "session_id": columns["session"], "tool_name": columns["tool"]}
        mended["provenance"] = json.dumps({name: label for name, label in labels.items() if label})
    mended["details"] = columns["details"] if _are_valid_details(columns["details"]) else ""
    return mended


def _are_valid_details(text: str) -> bool:
    """Return whether the JSON of a capture's `details` column has the shape that readers rely on."""
    try:
        _DETAILS.validate_json(text)
    except ValueError:
        return False
    return True
