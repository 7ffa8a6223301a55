"""Reading the records of an SQLite file page by page, as sqlite.org/fileformat.html lays them out.

SQLite gives up on a whole table, or the whole file, for one bad header or inner page, and Python has no binding for
its recovery. This needs neither header nor schema, so damage costs only the records that it touches.
Both of our databases zero what they delete, so nothing deleted comes back.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from membrick.config.base import disk

MAGIC = b"SQLite format 3\0"
_FILE_HEADER_BYTES = 100
_PAGE_SIZES = [1 << power for power in range(9, 16)]
_USUAL_PAGE_BYTES = 4096
_APPLES_RESERVE = 12  # bytes that macOS's own SQLite keeps at the end of each page
_LOG_HEADER_BYTES = 32
_FRAME_HEADER_BYTES = 24
_TABLE_LEAF = 13
_INDEX_LEAF = 10
_INDEX_INNER = 2
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_REAL = 7
_FIRST_SIZED = 12
_GARBLED = (IndexError, ValueError, struct.error)


class CellAddress(NamedTuple):
    """Where a record is in an SQLite file: its page's number, its byte offset in that page, and the page's type."""

    page: int
    offset: int
    kind: int


class Record(NamedTuple):
    """One row or index entry read from an SQLite file's pages: where it is, its rowid, and its columns' values.

    `rowid` is None in an index, and in a table WITHOUT ROWID.
    """

    place: CellAddress
    rowid: int | None
    values: list[Any]


def is_cut(path: str) -> bool:
    """Return whether an SQLite file is missing or truncated: shorter than its header says."""
    if disk.size(path) < _FILE_HEADER_BYTES:
        return True
    with open(disk.open_file(path, os.O_RDONLY), "rb") as file:
        header = file.read(_FILE_HEADER_BYTES)
    return header.startswith(MAGIC) and int.from_bytes(header[16:18]) * int.from_bytes(header[28:32]) > disk.size(path)


class Pages:
    """Reads the records of a possibly damaged SQLite file from its raw pages, without SQLite. Call `close` after."""

    def __init__(self, path: str) -> None:
        """Open the file and its write-ahead log, and find the page size: the usual one if the header is bad."""
        with ExitStack() as stack:
            self._file = stack.enter_context(open(disk.open_file(path, os.O_RDONLY), "rb")).fileno()
            self.header = os.pread(self._file, _FILE_HEADER_BYTES, 0).ljust(_FILE_HEADER_BYTES, b"\0")
            stated = int.from_bytes(self.header[16:18])
            self._page_bytes = stated if stated in _PAGE_SIZES and self.header.startswith(MAGIC) else _USUAL_PAGE_BYTES
            self._usable = self._page_bytes - (_APPLES_RESERVE if self.header[20] == _APPLES_RESERVE else 0)
            self._page_count = -(-os.fstat(self._file).st_size // self._page_bytes)
            self._log_offsets: dict[int, int] = {}
            with suppress(FileNotFoundError):
                self._log = stack.enter_context(open(disk.open_file(f"{path}-wal", os.O_RDONLY), "rb")).fileno()
                self._read_log()
            self.close = stack.pop_all().close

    def records(self) -> Iterator[Record]:
        """Yield every record of any table or index that can still be read, page by page, skipping garbled ones."""
        for number in range(1, self._page_count + 1):
            page = self._page(number)
            start = _FILE_HEADER_BYTES if number == 1 else 0
            kind = page[start]
            if kind not in (_TABLE_LEAF, _INDEX_LEAF, _INDEX_INNER):
                continue
            first = start + (12 if kind == _INDEX_INNER else 8)
            cells = min(int.from_bytes(page[start + 3 : start + 5]), (self._usable - first) // 2)
            for offset in dict.fromkeys(struct.unpack_from(f">{cells}H", page, first)):
                try:
                    yield self._record(page, CellAddress(number, offset, kind))
                except _GARBLED:
                    continue

    def record_at(self, place: CellAddress) -> Record:
        """Read again the record at an address that `records` gave."""
        return self._record(self._page(place.page), place)

    def _read_log(self) -> None:
        """Note where the write-ahead log has a later, committed version of each page."""
        salt = os.pread(self._log, 8, 16)
        uncommitted: dict[int, int] = {}
        frame_bytes = _FRAME_HEADER_BYTES + self._page_bytes
        for at in range(_LOG_HEADER_BYTES, os.fstat(self._log).st_size - frame_bytes + 1, frame_bytes):
            number, pages_after_commit, frames_salt = struct.unpack(">II8s", os.pread(self._log, 16, at))
            if frames_salt != salt:
                return
            uncommitted[number] = at + _FRAME_HEADER_BYTES
            if pages_after_commit:
                self._log_offsets |= uncommitted
                self._page_count = min(pages_after_commit, self._page_count + len(uncommitted))
                uncommitted = {}

    def _page(self, number: int) -> bytes:
        """Return the bytes of the page with this number (from 1), from the write-ahead log if that has a later one."""
        if number in self._log_offsets:
            return os.pread(self._log, self._page_bytes, self._log_offsets[number]).ljust(self._page_bytes, b"\0")
        return os.pread(self._file, self._page_bytes, (number - 1) * self._page_bytes).ljust(self._page_bytes, b"\0")

    def _record(self, page: bytes, place: CellAddress) -> Record:
        """Parse the record at an address in `page`, following its overflow pages. Raises if it is garbled."""
        size, at = _varint(page, place.offset + (4 if place.kind == _INDEX_INNER else 0))
        rowid, at = _varint(page, at) if place.kind == _TABLE_LEAF else (None, at)
        local = self._bytes_on_page(size, place.kind)
        pieces = [page[at : at + local]]
        left = size - local
        following = int.from_bytes(page[at + local : at + local + 4])
        seen = set()
        while left > 0:
            if not 1 <= following <= self._page_count or following in seen:
                raise ValueError("a broken chain of overflow pages")
            seen.add(following)
            overflow = self._page(following)
            pieces.append(overflow[4 : min(4 + left, self._usable)])
            following = int.from_bytes(overflow[:4])
            left -= len(pieces[-1])
        return Record(place, rowid, _parse_fields(b"".join(pieces)))

    def _bytes_on_page(self, size: int, kind: int) -> int:
        """Return how many of a record's `size` bytes are on its own page, of type `kind`, and do not overflow."""
        most = self._usable - 35 if kind == _TABLE_LEAF else (self._usable - 12) * 64 // 255 - 23
        if size <= most:
            return size
        least = (self._usable - 12) * 32 // 255 - 23
        filling_the_last_page = least + (size - least) % (self._usable - 4)
        return filling_the_last_page if filling_the_last_page <= most else least


def _parse_fields(payload: bytes) -> list[Any]:
    """Decode the bytes of an SQLite record into its columns' values. Raises if they are garbled."""
    body, at = _varint(payload, 0)
    header_end = body
    values: list[Any] = []
    while at < header_end:
        kind, at = _varint(payload, at)
        if kind in _CONSTANTS:
            values.append(_CONSTANTS[kind])
            continue
        if kind >= _FIRST_SIZED:
            length = (kind - _FIRST_SIZED) // 2
            field = payload[body : body + length]
            values.append(field.decode(errors="replace") if kind % 2 else field)
        elif kind == _REAL:
            length = 8
            values += struct.unpack_from(">d", payload, body)
        elif length := _INTEGER_BYTES.get(kind, 0):
            values.append(int.from_bytes(payload[body : body + length], signed=True))
        else:
            raise ValueError("a reserved type")
        body += length
    if body != len(payload):
        raise ValueError("the fields do not fill the record")
    return values


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Return the value of SQLite's variable-length integer at offset `at`, and the offset just after it."""
    if (value := data[at]) < 0x80:
        return value, at + 1
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    return value << 8 | data[at + 8], at + 9
