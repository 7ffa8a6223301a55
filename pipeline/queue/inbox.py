"""The inbox: one file for each event, written with no lock.

A file is named `<arrival in ns>-<pid>-<bytes>.v<format>`, so a listing alone gives order, age, size and format.
"""

from __future__ import annotations

import os
import time

from membrick.config.base import disk, system, tracked
from membrick.config.base.errors import MembrickError
from membrick.config.limits import MIB
from membrick.config.workspace import LOCAL_MODE, is_local
from membrick.pipeline.queue.item import FORMAT, READABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.workspace import Workspace

_SAMPLED_FILES = 256
_BLOCK_BYTES = 4096
_UNREADABLE = ".unreadable"


def put(workspace: Workspace, pieces: list[bytes], *, max_megabytes: float) -> None:
    """Write an encoded event, given as `pieces`, durably to a new inbox file. Raises if the queue is full."""
    size = sum(map(len, pieces))
    names = sample(workspace, _SAMPLED_FILES)
    if _queued_bytes(workspace, names) + size > max_megabytes * MIB:
        raise MembrickError(
            f"the queue is full (queue.max_megabytes = {max_megabytes:g}), so this was not captured",
            "Run `membrick queue status`.",
        )
    latest = int(max(names, default="0").partition("-")[0])
    at = max(time.time_ns(), latest + 1)  # a clock that is set back must not jump the queue
    disk.write_atomically(f"{workspace.inbox}/{at:020}-{os.getpid()}-{size}.v{FORMAT}", pieces, mode=LOCAL_MODE)


def may_be_taken(workspace: Workspace, name: str) -> bool:
    """Return True if the inbox file `name` was queued on this machine, and so is safe to store.

    A file that came through git is moved aside. Local files are known by permission bits that git cannot set; those of
    earlier releases lack the bits, and need further checks.
    """
    path = f"{workspace.inbox}/{name}"
    if is_local(path) or (checkout := tracked.checkout_of(workspace.folder)) is None:
        return True
    if checkout.is_being_written():
        return False
    from membrick.config.base import from_git

    workspace.set_aside_gits_files()
    try:
        if workspace.trusted() and from_git.has_foreign_mode(
            os.lstat(path)
        ):  # `git apply` leaves no trace in the index
            from_git.set_aside(workspace.folder, os.path.relpath(path, workspace.folder))
    except FileNotFoundError:
        pass
    return os.path.lexists(path)


def waiting(workspace: Workspace) -> list[str]:
    """Return the names of the inbox's event files that this release can read, oldest first."""
    return sorted(name for name in disk.names(workspace.inbox) if format_of(name) in READABLE)


def newer(workspace: Workspace) -> list[str]:
    """Return the names of the inbox files that a later release queued, in a format that this one cannot read."""
    return [name for name in disk.names(workspace.inbox) if format_of(name) > FORMAT]


def set_aside(workspace: Workspace, name: str) -> None:
    """Rename an inbox file that this user cannot read, so that it holds up no other event."""
    os.rename(f"{workspace.inbox}/{name}", f"{workspace.inbox}/{name}{_UNREADABLE}")


def unreadable(workspace: Workspace) -> list[str]:
    """Return the paths of the inbox files that were set aside because they could not be read."""
    return [f"{workspace.inbox}/{name}" for name in disk.names(workspace.inbox) if name.endswith(_UNREADABLE)]


def take_back_readable(workspace: Workspace) -> None:
    """Queue again each inbox file that was set aside as unreadable and can now be read."""
    for path in unreadable(workspace):
        disk.chown_to_folder_owner(path)
        if os.access(path, os.R_OK):
            os.rename(path, path.removesuffix(_UNREADABLE))


def sample(workspace: Workspace, most: int) -> list[str]:
    """Return the names of up to `most` waiting inbox files, unordered. Stays fast however many are waiting."""
    with os.scandir(workspace.inbox) as entries:
        return [entry.name for entry, _ in zip(entries, range(most), strict=False) if format_of(entry.name) in READABLE]


def format_of(name: str) -> int:
    """Return the queue format's version from an inbox file's name; 0 if it is not the name of a finished event."""
    stem, _, version = name.rpartition(".v")
    fields = [*stem.split("-"), version]
    is_event = len(fields) == 4 and all(fields) and "".join(fields).isdecimal()
    return int(version) if is_event else 0


def arrival(name: str) -> float:
    """Return when an event was queued, in seconds since 1970, which its inbox file's name records."""
    return int(name.partition("-")[0]) / 1e9


def size_from_name(name: str) -> int:
    """Return the size in bytes of a queued event, which its inbox file's name records."""
    return int(name.rpartition("-")[2].partition(".")[0])


def remove_abandoned(workspace: Workspace) -> None:
    """Delete the temporary files over a minute old that killed hooks left in the workspace. No hook lives so long."""
    for folder in (workspace.inbox, workspace.state, workspace.folder):
        disk.remove_older(folder, 60, disk.TEMPORARY)


def remove_half_written(workspace: Workspace) -> None:
    """Delete the inbox's temporary files that killed hooks left, however recent. A live hook's file is spared."""
    for name in disk.names(workspace.inbox):
        if name.endswith(disk.TEMPORARY) and not _is_being_written(f"{workspace.inbox}/{name}"):
            disk.remove(f"{workspace.inbox}/{name}")


def _is_being_written(path: str) -> bool:
    """Return True if a hook may still be writing this temporary file: it is locked, still empty, or already gone."""
    try:
        fd = disk.open_file(path, os.O_RDONLY)
    except FileNotFoundError:
        return True
    except (OSError, MembrickError):
        return False
    try:
        return not os.fstat(fd).st_size or not system.try_lock(fd, shared=True)
    finally:
        os.close(fd)


def _queued_bytes(workspace: Workspace, names: list[str]) -> int:
    """Return the size in bytes of the inbox and the ledger together. `names` is a sample of the inbox's files.

    Exact for a short queue. A long one is measured every few seconds, so that a backlog does not slow each hook.
    """
    if len(names) < _SAMPLED_FILES // 2:
        return _bytes_on_disk(names) + disk.size(workspace.ledger)
    path = f"{workspace.state}/backlog.json"
    known = disk.read_state(path)
    if not 0 <= time.time() - known.get("at", 0) < 5:
        known = {"at": time.time(), "bytes": _bytes_on_disk(waiting(workspace))}
        disk.write_state(path, known)
    return int(known["bytes"]) + disk.size(workspace.ledger)


def _bytes_on_disk(names: list[str]) -> int:
    """Return the total size in bytes of the named inbox files, counting each as at least one disk block."""
    return sum(max(size_from_name(name), _BLOCK_BYTES) for name in names)
