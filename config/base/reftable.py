"""Reading HEAD from a reftable, since a hook cannot wait for git and must know the branch of the moment.

The format is in git's `Documentation/technical/reftable`. Refs are sorted, so HEAD is among a table's first records.
"""

from __future__ import annotations

_READ_BYTES = 4096
_HEADER_BYTES = {1: 24, 2: 28}  # by version
_SYMBOLIC = 3  # the type of a record's value; 1 and 2 are so many hashes, and 0 is a deletion


def head(folder: str) -> str:
    """Return the ref that HEAD names in git's `reftable` folder, or "" if HEAD is detached or cannot be read."""
    for _ in range(2):  # git may merge the tables between our reading their list and opening one
        try:
            with open(f"{folder}/tables.list", encoding="utf-8") as listing:
                names = listing.read(_READ_BYTES).split()
            for name in reversed(names):
                with open(f"{folder}/{name}", "rb") as table:
                    target = _head_in(table.read(_READ_BYTES))
                if target is not None:
                    return target
        except (OSError, ValueError, LookupError):
            continue
    return ""


def _head_in(table: bytes) -> str | None:
    """Return the ref that HEAD names in one reftable file's bytes.

    The result is "" if HEAD is detached or deleted there, and None if the table has no record for HEAD.
    """
    at = _HEADER_BYTES[table[4]]
    if table[at : at + 1] != b"r":
        return None
    hash_bytes = 32 if table[24:at] == b"s256" else 20
    block_end = int.from_bytes(table[at + 1 : at + 4], "big")
    restarts = int.from_bytes(table[block_end - 2 : block_end], "big")
    at += 4
    name = b""
    while at < block_end - 2 - 3 * restarts and name < b"HEAD":
        shared, at = _read_varint(table, at)
        length_and_type, at = _read_varint(table, at)
        length, kind = divmod(length_and_type, 8)
        name = name[:shared] + table[at : at + length]
        _, at = _read_varint(table, at + length)
        value_bytes, at = _read_varint(table, at) if kind == _SYMBOLIC else (kind * hash_bytes, at)
        if name == b"HEAD":
            return table[at : at + value_bytes].decode(errors="replace") if kind == _SYMBOLIC else ""
        at += value_bytes
    return None


def _read_varint(table: bytes, at: int) -> tuple[int, int]:
    """Decode git's variable-length integer at offset `at` of `table`, and return it with the offset after it."""
    value = table[at] & 0x7F
    while table[at] & 0x80:
        at += 1
        value = ((value + 1) << 7) | (table[at] & 0x7F)
    return value, at + 1
