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

_BEAT_RECORDS = 10_000
_ID_LENGTH = 12
_KINDS = (*layout.KINDS, layout.PROPOSAL)
_FORMAT_1_COLUMNS = 18
_LATER_DEFAULTS = [0, None, *checksums.FORMAT_3_DEFAULTS]
_INTEGERS = ("created_at", "version_at", "received", "from_transcript", "size", "hidden", "pinned")
_MARK_TIMES = ("hidden_at", "pinned_at", "superseded_at")
_TEXTS = ("id", "source", "kind", "provider", "session", "tool", "provenance", "match_key", "details")
_ABOVE_ANY_CHUNK = 1 << 32  # where a piece has its chunk, a record of its index has a time, which is larger
_DETAILS = TypeAdapter(Details)
_LAST_MOMENT = 253_402_300_799_000


class RecoveredChunk(NamedTuple):
    digest: bytes
    size: int
    place: CellAddress


@dataclass(frozen=True, slots=True)
class Salvaged:
    """A memory whose text is whole. It is `doubtful` if one of its labels may have changed."""

    seq: int
    columns: dict[str, Any]
    chunks: list[RecoveredChunk]
    doubtful: bool
    recovered: "RecoveredFile"


class RecoveredFile:
    def __init__(self, path: str, beat: Callable[[], None] = lambda: None) -> None:
        self.path = path
        self.tombstones: dict[str, list[Any]] = {}
        self.sessions: dict[str, list[Any]] = {}
        self.counters: dict[str, int] = {}
        self.settings_files: dict[str, bytes] = {}
        self._rows: list[tuple[int, list[Any]]] = []
        self._checksums: dict[int, tuple[str, bytes | None]] = {}
        self._chunks: dict[int, RecoveredChunk] = {}
        self._alone: dict[bytes, RecoveredChunk] = {}  # by the digest of a memory that is just this chunk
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
                if number % _BEAT_RECORDS == 0:
                    beat()
        except BaseException:
            self.close()
            raise

    def memories(self) -> Iterator[Salvaged]:
        """Each memory whose text is whole."""
        known = {checksum for _, checksum in self._checksums.values()}
        for seq, values in self._rows:
            columns = dict(zip(checksums.COLUMNS, values, strict=True))
            if not _is_well_typed(columns):
                continue
            checked_id, checksum = self._checksums.get(seq, (None, None))
            is_true = checksums.checksum(values) in known or (checksum is None and _agrees_with_itself(columns))
            if (chunks := self._find_chunks(seq, columns, trust_its_digest=is_true)) is not None:
                yield Salvaged(seq, columns if is_true else _mended(columns, checked_id), chunks, not is_true, self)

    def ids(self) -> set[str]:
        """The ids of the memories that it is known to have held, readable or not."""
        from_rows = {seq: values[0] for seq, values in self._rows if values[0] == memory_id(str(values[1]))}
        known = {checksums.checksum(values) for _, values in self._rows}
        rowless = {seq: memory for seq, (memory, checksum) in self._checksums.items() if checksum not in known}
        return set((rowless | from_rows).values())

    def least_held(self) -> int:
        """How many memories it must have held: a backup says so, and their pieces may outlast their rows."""
        return max(self.counters.get(BACKED_UP, 0), len(self._pieces.keys() & self._indexed_pieces.keys()))

    def body(self, chunk: RecoveredChunk) -> bytes:
        """A chunk's text, still compressed."""
        return bytes(self._pages.record_at(chunk.place).values[2])

    def _classify_record(self, record: Record) -> None:
        """Files a record under the table that its shape belongs to."""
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
        """The same for a record of an index, or of a table without row ids."""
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

    def _add_chunk(self, number: int, body: bytes, place: CellAddress) -> None:
        try:
            text = zlib.decompress(body)
        except zlib.error:
            return
        chunk = self._chunks[number] = RecoveredChunk(digest(text), len(text), place)
        self._alone[digest(chunk.digest)] = chunk

    def _find_chunks(self, seq: int, columns: dict[str, Any], *, trust_its_digest: bool) -> list[RecoveredChunk] | None:
        """The chunks of a capture's whole text; None if any is lost."""
        if alone := self._alone.get(columns["digest"]):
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
    return len(memory) == _ID_LENGTH and (checksum is None or len(checksum) == len(checksums.checksum(())))


def _is_well_typed(columns: dict[str, Any]) -> bool:
    return (
        all(isinstance(columns[name], int) for name in (*_INTEGERS, *_MARK_TIMES))
        and all(isinstance(columns[name], str) for name in _TEXTS)
        and all(
            isinstance(columns[name], str | None) for name in ("joined", "supersedes", "superseded_by", "derived_from")
        )
        and isinstance(columns["reply_at"], int | None)
        and isinstance(columns["digest"], bytes)
    )


def _agrees_with_itself(columns: dict[str, Any]) -> bool:
    """Whether a row is plausible, which is all that can be checked of one with no checksum."""
    return _mended(columns, memory_id(columns["source"])) == columns


def _mended(columns: dict[str, Any], checked_id: str | None) -> dict[str, Any]:
    """The columns, with something usable in place of each that is plainly wrong."""
    mended = dict(columns)
    if checked_id == memory_id(columns["source"]):
        mended["id"] = checked_id
    if columns["kind"] not in _KINDS:
        mended["kind"] = layout.TOOL_RESULT if columns["tool"] else layout.TURN
    if not 0 <= columns["created_at"] <= _LAST_MOMENT:
        mended["created_at"] = min(max(columns["version_at"], 0), _LAST_MOMENT)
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
    """Whether the `details` column has the shape that readers rely on."""
    try:
        _DETAILS.validate_json(text)
    except ValueError:
        return False
    return True
