"""The files in a sync folder: one for each machine, written whole and by rename.

A file is lines of JSON: a header, what was forgotten, the memories, and a hash of all that, by which a half-copied
file is known. A memory's line starts with a hash of its state, so that one which is no news need not be parsed.
"""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from membrick.config import scopes
from membrick.config.base import disk, jsontext
from membrick.config.base.errors import MembrickError
from membrick.pipeline.state.sync_link import Link, Project
from membrick.pipeline.store.reader import Row
from membrick.stages.identity import digest

FORMAT = 1
MEMORY_OPENING = b'{"state": "'
_STATE_CHARACTERS = 32
_END_OPENING = b'{"end": '
_HEADER_BYTES = 64 * 1024


def own_name(link: Link) -> str:
    """Return the name of the file that this workspace writes in the sync folder."""
    return f"{_prefix(link)}{link.writer}.jsonl"


def own_path(link: Link) -> str:
    """Return the path of the file that this workspace writes in the sync folder."""
    return f"{link.folder}/{own_name(link)}"


def _prefix(link: Link) -> str:
    """Return "membrick-user-" if `link` syncs the user's notes for all projects, and otherwise "membrick-project-".

    Sync file names start with this prefix, so that those notes can share a folder with a project.
    """
    return f"membrick-{scopes.USER if link.project['id'] == scopes.USER else scopes.PROJECT}-"


def stamps(link: Link) -> dict[str, list[int]]:
    """Return `[inode, size, mtime, ctime]` by file name for each sync file, conflict copies too, to detect changes."""
    found = {}
    for name in sorted(os.listdir(link.folder)):
        if _prefix(link) in name and not name.startswith((".", "~")) and not name.endswith((disk.TEMPORARY, ".tmp")):
            with suppress(FileNotFoundError):
                status = os.lstat(f"{link.folder}/{name}")
                if stat.S_ISREG(status.st_mode):
                    found[name] = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return found


def is_ours(link: Link, name: str) -> bool:
    """Return whether a file name is that of this workspace's sync file, or of a copy of that file."""
    return f"{_prefix(link)}{link.writer}" in name


def count_others(link: Link, names: Iterable[str]) -> int:
    """Return how many other machines wrote the sync files with these names."""
    writers = {name.partition(_prefix(link))[2][: len(link.writer)] for name in names}
    return len(writers - {link.writer})


def remove_copies(link: Link, names: Iterable[str]) -> None:
    """Remove the conflict copies of this workspace's sync file among `names`, and what a killed write left.

    They may hold forgotten text.
    """
    unfinished = [name for name in os.listdir(link.folder) if name.endswith(disk.TEMPORARY)]
    for name in (*names, *unfinished):
        if is_ours(link, name) and name != own_name(link):
            disk.remove(f"{link.folder}/{name}")


def open_file(link: Link, name: str) -> BinaryIO:
    """Open the file with this name in the sync folder, for reading bytes."""
    return open(disk.open_file(f"{link.folder}/{name}", os.O_RDONLY), "rb")


def header_of(file: BinaryIO) -> tuple[str, Project] | None:
    """Return the id of the workspace that wrote a sync file, and its project; None if the first line is not valid yet.

    Raise `MembrickError` if the file has a newer format.
    """
    file.seek(0)
    try:
        header = jsontext.loads(file.readline(_HEADER_BYTES))
        if header["membrick_sync"] > FORMAT:
            raise MembrickError("was written by a newer Membrick")
        project = header["project"]
        signs = list(map(str, project["signs"]))
        return str(header["writer"]), {"id": str(project["id"]), "name": str(project["name"]), "signs": signs}
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


def is_whole(file: BinaryIO) -> bool:
    """Return True if a sync file is complete: its closing line holds the correct hash of the lines before it.

    Line endings are ignored, since git may have changed them.
    """
    seen = hashlib.blake2b(digest_size=16)
    for line in _lines(file):
        if line.startswith(_END_OPENING):
            return line == _end_line(seen.hexdigest())
        seen.update(line)
    return False


def records(file: BinaryIO) -> Iterator[bytes]:
    """Yield the lines between a sync file's header and its closing hash, without their line endings."""
    lines = _lines(file)
    next(lines, None)
    for line in lines:
        if line.startswith(_END_OPENING):
            return
        yield line


def _lines(file: BinaryIO) -> Iterator[bytes]:
    """Rewind a file and return its lines without their line endings."""
    file.seek(0)
    return (line.rstrip(b"\r\n") for line in file)


def _end_line(hashed: str) -> bytes:
    """Return the JSON line that closes a sync file, given the hash of all its other lines."""
    return b'%s"%s"}' % (_END_OPENING, hashed.encode())


def write(link: Link, lines: Iterable[str]) -> None:
    """Replace this workspace's sync file, atomically, with a header, these lines and a closing hash."""
    header: dict[str, Any] = {"membrick_sync": FORMAT, "writer": link.writer, "project": link.project}

    def pieces() -> Iterator[bytes]:
        """Yield the header, the lines and last the hash of them all, each as bytes with a line break."""
        seen = hashlib.blake2b(digest_size=16)
        for part in ([jsontext.dumps(header)], lines):
            for line in map(str.encode, part):
                seen.update(line)
                yield line + b"\n"
        yield _end_line(seen.hexdigest()) + b"\n"

    disk.write_atomically(own_path(link), pieces())


def state_of(row: Row) -> str:
    """Return a hash of a memory's version and its hidden, pinned and superseded state, to compare across machines."""
    version = row.id, row.kind, row.digest, row.version_at, row.received, row.from_transcript
    marks = row.hidden, row.hidden_at, row.pinned, row.pinned_at, row.supersedes, row.superseded_by, row.superseded_at
    return digest(repr((version, marks)).encode()).hex()


def state_in(line: bytes) -> str:
    """Return the `state_of` hash (of a memory's version and flags) from the start of its line in a sync file."""
    return line[len(MEMORY_OPENING) : len(MEMORY_OPENING) + _STATE_CHARACTERS].decode(errors="replace")
