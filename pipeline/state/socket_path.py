"""The name of the socket on which a workspace's worker answers."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from membrick.config.workspace import Workspace

_NAME = "worker.sock"
_LONGEST_ADDRESS = 100


def path(workspace: Workspace) -> str:
    return f"{workspace.state}/{_NAME}"


def reach(workspace: Workspace, bind_or_connect: Callable[[bytes], None]) -> None:
    """Binds or connects to the workspace's socket.

    An address is short, and a workspace can be deep. Linux can name a folder by its descriptor; macOS cannot.
    """
    if len(address := os.fsencode(path(workspace))) <= _LONGEST_ADDRESS:
        bind_or_connect(address)
        return
    folder = os.open(workspace.state, os.O_RDONLY | os.O_DIRECTORY)
    try:
        bind_or_connect(f"/proc/self/fd/{folder}/{_NAME}".encode())
    finally:
        os.close(folder)
