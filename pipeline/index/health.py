"""Whether the index can be used as it is."""

import json
import os
import zlib

from membrick.config.base import disk
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.index import reader as index

_FOOTER_BYTES = 8  # each segment file ends in JSON with its checksum, then that JSON's length and a magic number


def flaw(workspace: Workspace, expected: int | None, *, thorough: bool = False) -> str | None:
    """Return a sentence that says what is wrong with the search index; None if it can be used.

    `expected` is how many documents it should hold, if that is known. `thorough` also reads every byte against
    tantivy's own checksums.
    """
    try:
        opened = index.open_folder(workspace.index)
        if opened.schema != index.schema():
            return "the index has another schema"
        # tantivy deletes the files that this list names, wherever they are.
        managed = json.loads(disk.read(f"{workspace.index}/.managed.json") or b"[]")
        if not isinstance(managed, list) or not all(isinstance(name, str) and "/" not in name for name in managed):
            return "the index lists files that are not its own"
        held = opened.searcher().num_docs
        if expected not in (None, held):
            return f"the index has {held} documents where the store expects {expected}"
        return _bad_checksum(workspace.index) if thorough else None
    except BaseException as error:
        if not index.is_fault(error) and not isinstance(error, MembrickError):
            raise
        return str(error) if isinstance(error, index.UnusableError) else "the index is damaged"


def documents(workspace: Workspace) -> int:
    """Return how many documents (chunks) the search index holds; 0 if it cannot be used."""
    return 0 if flaw(workspace, None) else index.IndexReader(workspace.index).documents


def _bad_checksum(folder: str) -> str | None:
    """Return a sentence that names the first index file which fails its checksum; None if all pass."""
    meta = json.loads(disk.read(f"{folder}/meta.json") or b"")
    live = tuple(segment["segment_id"].replace("-", "") for segment in meta["segments"])
    for name in os.listdir(folder):
        if name.startswith(live) and not name.endswith(".del") and not _is_intact(f"{folder}/{name}"):
            return f"the index file {name} is damaged"
    return None


def _is_intact(path: str) -> bool:
    """Return whether a tantivy segment file matches the CRC-32 in its footer."""
    with open(path, "rb") as file:
        file.seek(-_FOOTER_BYTES, os.SEEK_END)
        length = int.from_bytes(file.read(4), "little")
        left = file.seek(-_FOOTER_BYTES - length, os.SEEK_END)
        footer = json.loads(file.read(length))
        file.seek(0)
        checksum = 0
        while block := file.read(min(left, 1 << 20)):
            checksum = zlib.crc32(block, checksum)
            left -= len(block)
    return isinstance(footer, dict) and checksum == footer.get("crc")
