"""The name of the socket on which a workspace's worker answers.

It is in a private folder under /tmp. That path is short enough for an address, a hook with no environment finds it,
and the project holds no socket for a copy or a search to fail on. Where a sandbox denies /tmp, it is in `state/`.
"""

from __future__ import annotations

import os
import stat

from membrick.stages.identity import short_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from membrick.config.workspace import Workspace

_PARENT = "/tmp"
_LONGEST_ADDRESS_BYTES = 100


def choices(workspace: Workspace) -> list[str]:
    """Return the paths at which the worker's socket may be, the usual one first.

    A folder that anyone else could write to is never used.
    """
    in_workspace = f"{workspace.state}/worker.sock"
    try:
        folder, owner = _folder_and_owner(workspace)
        status = os.lstat(folder)
    except OSError:
        return [in_workspace]
    is_private = stat.S_ISDIR(status.st_mode) and not status.st_mode & 0o077 and status.st_uid == owner
    return [f"{folder}/{short_hash(workspace.root)}.sock", in_workspace] if is_private else [in_workspace]


def find(workspace: Workspace) -> str | None:
    """Return the path of the socket of the workspace's worker; None if no socket exists."""
    for path in choices(workspace):
        try:
            if stat.S_ISSOCK(os.lstat(path).st_mode):
                return path
        except OSError:
            pass
    return None


def make_folder(workspace: Workspace) -> None:
    """Create the private folder under /tmp for the sockets of the workspace's owner. A failure is ignored."""
    try:
        folder, owner = _folder_and_owner(workspace)
        os.mkdir(folder, 0o700)
        os.lchown(folder, owner, -1)  # root may be acting for the owner
    except OSError:
        pass


def reach(path: str, bind_or_connect: Callable[[bytes], None]) -> None:
    """Call `bind_or_connect`, a Unix socket's `bind` or `connect` method, with the address for `path`.

    A path too long for a socket address is passed as `/proc/self/fd/<folder's fd>/<name>`, which works on Linux.
    """
    if len(address := os.fsencode(path)) <= _LONGEST_ADDRESS_BYTES:
        bind_or_connect(address)
        return
    folder = os.open(os.path.dirname(path), os.O_RDONLY | os.O_DIRECTORY)
    try:
        bind_or_connect(f"/proc/self/fd/{folder}/{os.path.basename(path)}".encode())
    finally:
        os.close(folder)


def _folder_and_owner(workspace: Workspace) -> tuple[str, int]:
    """Return the folder under /tmp for the sockets of the workspace's owner, and that owner's user id."""
    owner = os.lstat(workspace.state).st_uid
    return f"{_PARENT}/membrick-{owner}", owner
