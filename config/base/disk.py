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


def _not_ours(path: str, expected: str) -> MembrickError:
    return MembrickError(f"{path} is a symlink or not a {expected}", "Move it out of the way.")


def open_file(path: str, flags: int, mode: int = 0o600) -> int:
    """Opens a file without following a symlink, and returns its descriptor."""
    try:
        fd = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, mode)
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise _not_ours(path, "plain file") from None
        raise
    if flags & os.O_CREAT:
        chown_to_folder_owner(path)
    return fd


def chown_to_folder_owner(path: str) -> None:
    """Gives what root made in a user's folder, as under sudo, to that user. Otherwise it would stop their work."""
    if os.geteuid():
        return
    try:
        folder = os.stat(os.path.dirname(path))
        if folder.st_uid and _is_made_by_root(os.lstat(path)):
            os.lchown(path, folder.st_uid, folder.st_gid)
    except OSError:
        pass  # it is gone again, or the file system has no owners to set


def _is_made_by_root(status: os.stat_result) -> bool:
    """Whether it is root's folder, or root's file with one hard link. With more, anyone may have linked it here."""
    return status.st_uid == 0 and (stat.S_ISDIR(status.st_mode) or status.st_nlink == 1)


def has_file(path: str) -> bool:
    """Whether a plain file is at a path that a library will open. Anything else there is an error."""
    try:
        if stat.S_ISREG(os.lstat(path).st_mode):
            return True
    except FileNotFoundError:
        return False
    raise _not_ours(path, "plain file")


def has_folder(path: str) -> bool:
    """Whether a folder is there. Anything else there is an error."""
    try:
        if stat.S_ISDIR(os.lstat(path).st_mode):
            return True
    except FileNotFoundError:
        return False
    raise _not_ours(path, "folder")


def make_folder(path: str) -> None:
    """Makes a private folder, but never its parents: a deleted workspace must stay deleted."""
    if not has_folder(path):
        try:
            os.mkdir(path, 0o700)
        except FileExistsError:
            return
        chown_to_folder_owner(path)
        sync_folder(os.path.dirname(path))


def sync_folder(path: str) -> None:
    """Makes the names in a folder survive a power cut."""
    try:
        fd = os.open(path, os.O_RDONLY)
    except PermissionError:  # a sandbox may grant `.membrick` but not the folder that holds it
        return
    try:
        system.sync(fd)
    finally:
        os.close(fd)


def publish(path: str, pieces: Iterable[bytes], *, durable: bool = True, mode: int = 0o600) -> None:
    """Replace `path` all at once. When `durable`, it also survives a power cut once this returns."""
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
    """Locks a temporary file, which tells it from one that a kill left."""
    try:
        system.try_lock(fd)
    except OSError:
        pass  # a host's or a synced folder may be on a file system without locks


def append(path: str, data: bytes) -> None:
    fd = open_file(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    try:
        os.write(fd, data)
    finally:
        os.close(fd)


def read(path: str) -> bytes | None:
    """A file's bytes, or None if it is missing."""
    try:
        with open(open_file(path, os.O_RDONLY), "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None


def read_state(path: str) -> dict[str, Any]:
    """A small JSON file of ours. One that is missing or torn counts as empty."""
    try:
        state = jsontext.loads(read(path) or b"{}")
    except (ValueError, RecursionError):
        return {}
    return state if isinstance(state, dict) else {}


def write_state(path: str, state: dict[str, Any]) -> None:
    """Replaces a small JSON file of ours, without syncing it."""
    publish(path, [jsontext.dumps(state).encode()], durable=False)


def remove(path: str) -> None:
    """Removes a file, if it is there."""
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass


def size(path: str) -> int:
    """A file's bytes, or 0 if it is missing."""
    try:
        return os.lstat(path).st_size
    except FileNotFoundError:
        return 0


def names(folder: str) -> list[str]:
    """The names in a folder; none if it is missing."""
    try:
        return os.listdir(folder) if has_folder(folder) else []
    except FileNotFoundError:
        return []


def remove_older(folder: str, seconds: float, suffix: str = "") -> None:
    """Removes the files that end in `suffix` and have not changed for so many seconds."""
    for name in names(folder):
        try:
            if name.endswith(suffix) and os.lstat(f"{folder}/{name}").st_mtime < time.time() - seconds:
                os.unlink(f"{folder}/{name}")
        except FileNotFoundError:
            pass
