"""Asking the worker, which has the libraries and the model loaded already."""

from __future__ import annotations

import time

from membrick import __version__
from membrick.config.base import jsontext
from membrick.pipeline.state import socket_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from membrick.config.workspace import Workspace


def ask_worker(
    workspace: Workspace,
    kind: str,
    request: Mapping[str, object],
    seconds: float,
    meanwhile: Callable[[], float] = lambda: 0,
) -> Any:
    """Send a "context" or "search" request to the worker's socket, and return its parsed JSON answer.

    Return None if the worker is absent, unreachable, of another version or slower than `seconds`. `meanwhile` is called
    after sending, and returns a number of seconds by which to extend the deadline.
    """
    if (path := socket_path.find(workspace)) is None:
        return None
    try:
        import _socket as socket  # the public module loads `enum` and `selectors`, which a hook cannot afford
    except ImportError:
        import socket  # type: ignore[no-redef]

    deadline = time.monotonic() + seconds
    pieces = list[bytes]()
    try:
        connection = socket.socket(socket.AF_UNIX)
    except OSError:  # as a sandbox may say
        return None
    try:
        connection.settimeout(seconds)
        socket_path.reach(path, connection.connect)
        connection.sendall(jsontext.dumps({"version": __version__, "kind": kind, "request": request}).encode())
        connection.shutdown(socket.SHUT_WR)
        deadline += meanwhile()
        while (left := deadline - time.monotonic()) > 0:
            connection.settimeout(left)
            if not (piece := connection.recv(1 << 16)):
                return jsontext.loads(b"".join(pieces))
            pieces.append(piece)
    except (OSError, ValueError):
        pass
    finally:
        connection.close()
    return None
