"""Answering hooks and commands over each workspace's socket, in threads of its own so that a drain delays nobody.

Whatever goes wrong, the connection is just closed: the asker then looks for itself, and meets and reports the fault.
"""

import json
import os
import selectors
import socket
import sys
import threading
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Any, NamedTuple

from membrick import __version__
from membrick.config.base import disk
from membrick.config.base.errors import MembrickError
from membrick.config.scopes import scopes_of
from membrick.config.workspace import Workspace
from membrick.pipeline.index import embedder
from membrick.pipeline.index.reader import IndexReader
from membrick.pipeline.recall import brief, engine, hints, search  # noqa: F401  # loaded now, so no asker waits
from membrick.pipeline.recall.rank.gather import Source
from membrick.pipeline.recall.request import Answer
from membrick.pipeline.state import socket_path
from membrick.pipeline.state.log import logger, trace
from membrick.pipeline.store.reader import open_for_reading
from membrick.pipeline.worker import team_copies

_MOST_CONNECTIONS = 4
_PATIENCE_SECONDS = 2.0
_LONGEST_REQUEST_BYTES = 8 << 20
# An answer lets go of the interpreter at each query, and would wait out a drain's whole 5 ms turn to get it back.
_SWITCH_SECONDS = 0.0001


class _Bound(NamedTuple):
    """A listening Unix socket, its path, and the `lstat` of its file when it was bound."""

    listening: socket.socket
    path: str
    status: os.stat_result

    def is_in_place(self) -> bool:
        """Return True if the file at `path` is still this socket, and was not deleted or replaced by another worker."""
        try:
            return os.path.samestat(self.status, os.lstat(self.path))
        except OSError:
            return False


class Listener:
    """Answers recall and search requests on each served workspace's Unix socket, in background threads."""

    def __init__(self) -> None:
        """Start the thread that accepts connections, and make Python switch between threads more often."""
        self._selector = selectors.DefaultSelector()
        self._sockets: dict[Workspace, _Bound | None] = {}
        self._free_threads = threading.Semaphore(_MOST_CONNECTIONS)
        self._wake, self._woken = socket.socketpair()
        self._selector.register(self._woken, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()
        sys.setswitchinterval(_SWITCH_SECONDS)

    def serve(self, workspaces: Iterable[Workspace]) -> None:
        """Listen on the sockets of exactly these workspaces, recreating any socket file that was deleted or replaced.

        This process must hold the worker lock of each.
        """
        wanted = set(workspaces)
        for workspace, bound in list(self._sockets.items()):
            if workspace not in wanted or (bound and not bound.is_in_place()):
                self._unbind(workspace)
        for workspace in wanted - self._sockets.keys():
            self._sockets[workspace] = self._bind(workspace)

    def close(self) -> None:
        """Close and remove every socket, and wait for the accepting thread to end."""
        self.serve([])
        self._wake.close()
        self._thread.join()

    def _bind(self, workspace: Workspace) -> _Bound | None:
        """Start listening on a workspace's socket, and return it; None if that fails, as in some sandboxes."""
        socket_path.make_folder(workspace)
        paths = socket_path.choices(workspace)
        for path in paths:
            with suppress(OSError):
                disk.remove(path)  # what a killed worker left
        for path in paths:
            try:
                bound = _listen_at(path)
            except OSError as error:
                cause = error.strerror
                continue
            self._selector.register(bound.listening, selectors.EVENT_READ, workspace)
            return bound
        logger(workspace).warning("no_socket", cause=cause)
        return None

    def _unbind(self, workspace: Workspace) -> None:
        """Stop listening for a workspace, and delete its socket's file unless another worker has replaced it."""
        if bound := self._sockets.pop(workspace):
            self._selector.unregister(bound.listening)
            with closing(bound.listening), suppress(OSError):
                if bound.is_in_place():
                    os.unlink(bound.path)

    def _accept(self) -> None:
        """Accept connections until closed, giving each a thread, or dropping it if too many are being answered."""
        while True:
            for key, _ in self._selector.select():
                if key.fileobj is self._woken:
                    return
                with suppress(OSError):
                    connection, _ = key.fileobj.accept()  # type: ignore[union-attr]
                    if self._free_threads.acquire(blocking=False):
                        threading.Thread(
                            target=self._handle_connection, args=(connection, key.data), daemon=True
                        ).start()
                    else:
                        connection.close()

    def _handle_connection(self, connection: socket.socket, workspace: Workspace) -> None:
        """Read one JSON request from a connection, answer it if it is from this version, and close the connection."""
        try:
            connection.settimeout(_PATIENCE_SECONDS)
            with connection.makefile("rb") as incoming:
                message = json.loads(incoming.read(_LONGEST_REQUEST_BYTES))
            if message["version"] == __version__:
                _answer(connection, workspace, message["kind"], message["request"])
        except (OSError, MembrickError):
            pass
        except BaseException as error:  # tantivy's panics are not even Exceptions
            logger(workspace).warning("not_answered", **trace(error))
        finally:
            connection.close()
            self._free_threads.release()


def _listen_at(path: str) -> _Bound:
    """Create a non-blocking Unix socket that listens at `path`, and that only its folder's owner can use."""
    listening = socket.socket(socket.AF_UNIX)
    try:
        socket_path.reach(path, listening.bind)
        os.chmod(path, 0o600)
        disk.chown_to_folder_owner(path)
        listening.listen()
        listening.setblocking(False)
        return _Bound(listening, path, os.lstat(path))
    except OSError:
        listening.close()
        raise


def _answer(connection: socket.socket, workspace: Workspace, kind: str, request: Any) -> None:
    """Answer one "context" or "search" request, unless it names a store that `workspace` does not read.

    The reply is sent before the index is closed, since closing would add a tenth to the search's time.
    """
    asked_of = Workspace(request["root"])
    is_own = asked_of.root == workspace.root
    if not is_own and asked_of.root not in [scope.workspace.root for scope in scopes_of(workspace)]:
        return
    # A hook cannot wait for the model to load, and a command would have to load it itself.
    model = embedder.for_workspace(workspace, wait=kind == "search")
    if kind == "context":
        Answer(request, model, send=lambda reply: _send(connection, reply), copies=team_copies.for_request(request))
    elif store := open_for_reading(asked_of):
        with closing(store):
            source = Source(asked_of, IndexReader(asked_of.index), store, model)
            found = search.search(request, source)
        _send(connection, found)


def _send(connection: socket.socket, reply: object) -> None:
    """Send a reply as JSON, and shut the connection for writing, which marks the reply's end."""
    connection.sendall(json.dumps(reply).encode())
    connection.shutdown(socket.SHUT_WR)
