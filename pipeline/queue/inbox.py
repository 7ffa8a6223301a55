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

_COUNTED_EVERY_TIME = 256
_BLOCK = 4096
_UNREADABLE = ".unreadable"


def put(workspace: Workspace, pieces: list[bytes], *, max_megabytes: float) -> None:
    """Writes an item to the inbox durably. Raises if the queue is full."""
    size = sum(map(len, pieces))
    names = sample(workspace, _COUNTED_EVERY_TIME)
    if _queued_bytes(workspace, names) + size > max_megabytes * MIB:
        raise MembrickError(
            f"the queue is full (queue.max_megabytes = {max_megabytes:g}), so this was not captured",
            "Run `membrick queue status`.",
        )
    latest = int(max(names, default="0").partition("-")[0])
    at = max(time.time_ns(), latest + 1)  # a clock that is set back must not jump the queue
    disk.publish(f"{workspace.inbox}/{at:020}-{os.getpid()}-{size}.v{FORMAT}", pieces, mode=LOCAL_MODE)


def may_be_taken(workspace: Workspace, name: str) -> bool:
    """Whether a file that was listed is an event from this machine. One that git brought is set aside.

    Ours have a mode that git cannot give. Earlier releases wrote plain private files, so those need a closer look.
    """
    path = f"{workspace.inbox}/{name}"
    if is_local(path) or (checkout := tracked.checkout_of(workspace.folder)) is None:
        return True
    if checkout.is_being_written():
        return False
    from membrick.config.base import from_git

    workspace.set_aside_gits_files()
    try:
        if workspace.trusted() and from_git.is_open(os.lstat(path)):  # `git apply` leaves no trace in the index
            from_git.set_aside(workspace.folder, os.path.relpath(path, workspace.folder))
    except FileNotFoundError:
        pass
    return os.path.lexists(path)


def waiting(workspace: Workspace) -> list[str]:
    """The files that this release can read, oldest first."""
    return sorted(name for name in disk.names(workspace.inbox) if format_of(name) in READABLE)


def newer(workspace: Workspace) -> list[str]:
    """The files that a later release queued."""
    return [name for name in disk.names(workspace.inbox) if format_of(name) > FORMAT]


def set_aside(workspace: Workspace, name: str) -> None:
    """Renames a file that this user cannot read, so that it holds up no other."""
    os.rename(f"{workspace.inbox}/{name}", f"{workspace.inbox}/{name}{_UNREADABLE}")


def unreadable(workspace: Workspace) -> list[str]:
    """The paths of the files that were set aside."""
    return [f"{workspace.inbox}/{name}" for name in disk.names(workspace.inbox) if name.endswith(_UNREADABLE)]


def take_back_readable(workspace: Workspace) -> None:
    """Queues again those set-aside files that can now be read."""
    for path in unreadable(workspace):
        disk.chown_to_folder_owner(path)
        if os.access(path, os.R_OK):
            os.rename(path, path.removesuffix(_UNREADABLE))


def sample(workspace: Workspace, most: int) -> list[str]:
    """Some of the waiting files, at a cost that does not grow with the backlog."""
    with os.scandir(workspace.inbox) as entries:
        return [entry.name for entry, _ in zip(entries, range(most), strict=False) if format_of(entry.name) in READABLE]


def format_of(name: str) -> int:
    """The format of a file by its name; 0 for one that is not a finished item."""
    stem, _, version = name.rpartition(".v")
    fields = [*stem.split("-"), version]
    return int(version) if len(fields) == 4 and all(fields) and "".join(fields).isdecimal() else 0


def arrival(name: str) -> float:
    """When a file was queued, in seconds since 1970."""
    return int(name.partition("-")[0]) / 1e9


def size_of(name: str) -> int:
    """A queued file's size in bytes, as its name gives it."""
    return int(name.rpartition("-")[2].partition(".")[0])


def remove_abandoned(workspace: Workspace) -> None:
    """Removes what killed hooks left half-written. No hook lives for a minute."""
    for folder in (workspace.inbox, workspace.state, workspace.folder):
        disk.remove_older(folder, 60, disk.TEMPORARY)


def remove_half_written(workspace: Workspace) -> None:
    """Removes the text that hooks were writing when they were killed, however lately. A live hook's file is spared."""
    for name in disk.names(workspace.inbox):
        if name.endswith(disk.TEMPORARY) and not _is_being_written(f"{workspace.inbox}/{name}"):
            disk.remove(f"{workspace.inbox}/{name}")


def _is_being_written(path: str) -> bool:
    """Whether a temporary file's writer holds its lock, or may be about to take it."""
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
    """How large the queue is.

    Exact for a short queue. A long one is measured every few seconds, so that a backlog does not slow each hook.
    """
    if len(names) < _COUNTED_EVERY_TIME // 2:
        return _bytes_on_disk(names) + disk.size(workspace.ledger)
    path = f"{workspace.state}/backlog.json"
    known = disk.read_state(path)
    if not 0 <= time.time() - known.get("at", 0) < 5:
        known = {"at": time.time(), "bytes": _bytes_on_disk(waiting(workspace))}
        disk.write_state(path, known)
    return int(known["bytes"]) + disk.size(workspace.ledger)


def _bytes_on_disk(names: list[str]) -> int:
    return sum(max(size_of(name), _BLOCK) for name in names)
