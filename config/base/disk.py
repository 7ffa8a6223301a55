"""The one seam for files under `.membrick`: private, never through a symlink, and durable on request."""

from __future__ import annotations

import errno
import os
import stat
import time

from membrick.config.base import jsontext, system
from membrick.config.base.errors import MembrickError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

TEMPORARY = ".membrick-tmp"
SQLITE_SIDE_FILES = ("-wal", "-shm", "-journal")  # the endings of the files that SQLite keeps beside a database


def _wrong_type_error(path: str, expected: str) -> MembrickError:
    """Return the error for a path that holds a symlink or something else where a file or folder was `expected`."""
    return MembrickError(f"{path} is a symlink or not a {expected}", "Move it out of the way.")


def open_file(path: str, flags: int, mode: int = 0o600) -> int:
    """Open a file without following a symlink, and return its descriptor."""
    try:
        fd = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, mode)
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise _wrong_type_error(path, "plain file") from None
        raise
    if flags & os.O_CREAT:
        chown_to_folder_owner(path)
    return fd


def chown_to_folder_owner(path: str) -> None:
    """Give a file or folder that root made, as under sudo, to the user who owns its parent folder.

    Left as root's, it would stop that user's work. This does nothing unless the process runs as root.
    """
    if os.geteuid():
        return
    try:
        folder = os.stat(os.path.dirname(path))
        if folder.st_uid and _is_made_by_root(os.lstat(path)):
            os.lchown(path, folder.st_uid, folder.st_gid)
    except OSError:
        pass  # it is gone again, or the file system has no owners to set


def _is_made_by_root(status: os.stat_result) -> bool:
    """Return whether `status` describes a folder that root owns, or a file that root owns and that has one hard link.

    A file with more links does not count: anyone may have linked one of root's other files here.
    """
    return status.st_uid == 0 and (stat.S_ISDIR(status.st_mode) or status.st_nlink == 1)


def has_file(path: str) -> bool:
    """Return whether a regular file is at `path`. Raise MembrickError if a symlink or anything else is there.

    Call it before a library opens the path, since the library would follow a symlink.
    """
    try:
        if stat.S_ISREG(os.lstat(path).st_mode):
            return True
    except FileNotFoundError:
        return False
    raise _wrong_type_error(path, "plain file")


def has_folder(path: str) -> bool:
    """Return whether a folder is at `path`. Raise MembrickError if a symlink or anything else is there."""
    try:
        if stat.S_ISDIR(os.lstat(path).st_mode):
            return True
    except FileNotFoundError:
        return False
    raise _wrong_type_error(path, "folder")


def make_folder(path: str) -> None:
    """Make a private folder if it is missing, but never its parents: a deleted workspace must stay deleted."""
    if not has_folder(path):
        try:
            os.mkdir(path, 0o700)
        except FileExistsError:
            return
        chown_to_folder_owner(path)
        sync_folder(os.path.dirname(path))


def sync_folder(path: str) -> None:
    """Flush a folder's entries to disk, so that files made or renamed in it survive a power cut."""
    try:
        fd = os.open(path, os.O_RDONLY)
    except PermissionError:  # a sandbox may grant `.membrick` but not the folder that holds it
        return
    try:
        system.sync(fd)
    finally:
        os.close(fd)


def write_atomically(path: str, pieces: Iterable[bytes], *, durable: bool = True, mode: int = 0o600) -> None:
    """Write `pieces` to `path` atomically, by renaming a temporary file over any file that is there.

    When `durable`, the file also survives a power cut once this returns.
    """
    temporary = f"{path}.{os.getpid()}-{time.monotonic_ns()}{TEMPORARY}"
    try:
        with open(open_file(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            if mode & 0o077:  # asked for, so the umask has no say
                os.fchmod(file.fileno(), mode)
            _mark_as_being_written(file.fileno())
            file.writelines(pieces)
            file.flush()
            if durable:
                system.sync(file.fileno())
            os.rename(temporary, path)
    except BaseException:
        remove(temporary)
        raise
    if durable:
        sync_folder(os.path.dirname(path))


def _mark_as_being_written(fd: int) -> None:
    """Lock an open temporary file, so that clean-up can tell it from one that a killed process left behind."""
    try:
        system.try_lock(fd)
    except OSError:
        pass  # a host's or a synced folder may be on a file system without locks


def append(path: str, data: bytes) -> None:
    """Append `data` to a file without syncing it, and create the file if it is missing."""
    fd = open_file(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    try:
        os.write(fd, data)
    finally:
        os.close(fd)


def read(path: str) -> bytes | None:
    """Return a file's bytes, or None if it is missing. Raise MembrickError if it is a symlink."""
    try:
        with open(open_file(path, os.O_RDONLY), "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None


def read_state(path: str) -> dict[str, Any]:
    """Return the object in one of Membrick's small JSON state files; {} if the file is missing or malformed."""
    try:
        state = jsontext.loads(read(path) or b"{}")
    except (ValueError, RecursionError):
        return {}
    return state if isinstance(state, dict) else {}


def write_state(path: str, state: dict[str, Any]) -> None:
    """Replace one of Membrick's small JSON state files atomically, without syncing it to disk."""
    write_atomically(path, [jsontext.dumps(state).encode()], durable=False)


def remove(path: str) -> None:
    """Remove a file, if it is there."""
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass


def size(path: str) -> int:
    """Return a file's size in bytes, or 0 if it is missing."""
    try:
        return os.lstat(path).st_size
    except FileNotFoundError:
        return 0


def names(folder: str) -> list[str]:
    """Return the names of a folder's entries, unsorted; [] if the folder is missing."""
    try:
        return os.listdir(folder) if has_folder(folder) else []
    except FileNotFoundError:
        return []


def remove_older(folder: str, seconds: float, suffix: str = "") -> None:
    """Remove the files in `folder` whose names end in `suffix` and that last changed more than `seconds` ago."""
    for name in names(folder):
        try:
            if name.endswith(suffix) and os.lstat(f"{folder}/{name}").st_mtime < time.time() - seconds:
                os.unlink(f"{folder}/{name}")
        except FileNotFoundError:
            pass
