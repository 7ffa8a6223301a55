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
from typing import Any

from membrick import __version__
from membrick.config.base import disk
from membrick.config.base.errors import MembrickError
from membrick.config.scopes import scopes_of
from membrick.config.workspace import Workspace
from membrick.pipeline.index import embedder
from membrick.pipeline.index.reader import IndexReader
from membrick.pipeline.recall import brief, hints, search  # noqa: F401  # loaded now, so that no asker waits for it
from membrick.pipeline.recall.rank.gather import Source
from membrick.pipeline.recall.request import Answer
from membrick.pipeline.state import socket_path
from membrick.pipeline.state.log import logger, trace
from membrick.pipeline.store.reader import open_for_reading

_AT_ONCE = 4
_PATIENCE_SECONDS = 2.0
_LONGEST_REQUEST = 8 << 20
# An answer lets go of the interpreter at each query, and would wait out a drain's whole 5 ms turn to get it back.
_SWITCH_SECONDS = 0.0001


class Listener:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._sockets: dict[Workspace, tuple[socket.socket, os.stat_result] | None] = {}
        self._places = threading.Semaphore(_AT_ONCE)
        self._wake, self._woken = socket.socketpair()
        self._selector.register(self._woken, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()
        sys.setswitchinterval(_SWITCH_SECONDS)

    def serve(self, workspaces: Iterable[Workspace]) -> None:
        """Listen for these, whose worker lock this process holds, and for no others."""
        wanted = set(workspaces)
        for workspace in self._sockets.keys() - wanted:
            self._unbind(workspace)
        for workspace in wanted - self._sockets.keys():
            self._sockets[workspace] = self._bind(workspace)

    def close(self) -> None:
        self.serve([])
        self._wake.close()
        self._thread.join()

    def _bind(self, workspace: Workspace) -> tuple[socket.socket, os.stat_result] | None:
        """Starts listening for a workspace. None where there can be no socket, as in some sandboxes."""
        path = socket_path.path(workspace)
        try:
            listening = socket.socket(socket.AF_UNIX)
            disk.remove(path)  # what a killed worker left
            socket_path.reach(workspace, listening.bind)
            os.chmod(path, 0o600)
            disk.chown_to_folder_owner(path)
            listening.listen()
            listening.setblocking(False)
            self._selector.register(listening, selectors.EVENT_READ, workspace)
            return listening, os.lstat(path)
        except OSError as error:
            logger(workspace).warning("no_socket", cause=error.strerror)
            return None

    def _unbind(self, workspace: Workspace) -> None:
        if bound := self._sockets.pop(workspace):
            listening, ours = bound
            self._selector.unregister(listening)
            with closing(listening), suppress(OSError):
                if os.path.samestat(ours, os.lstat(socket_path.path(workspace))):  # not yet our successor's
                    os.unlink(socket_path.path(workspace))

    def _accept(self) -> None:
        """Gives each connection a thread, or closes it if too many are open."""
        while True:
            for key, _ in self._selector.select():
                if key.fileobj is self._woken:
                    return
                with suppress(OSError):
                    line, _ = key.fileobj.accept()  # type: ignore[union-attr]
                    if self._places.acquire(blocking=False):
                        threading.Thread(target=self._handle_connection, args=(line, key.data), daemon=True).start()
                    else:
                        line.close()

    def _handle_connection(self, line: socket.socket, workspace: Workspace) -> None:
        try:
            line.settimeout(_PATIENCE_SECONDS)
            with line.makefile("rb") as incoming:
                message = json.loads(incoming.read(_LONGEST_REQUEST))
            if message["version"] == __version__:
                _answer(line, workspace, message["kind"], message["request"])
        except (OSError, MembrickError):
            pass
        except BaseException as error:  # tantivy's panics are not even Exceptions
            logger(workspace).warning("not_answered", **trace(error))
        finally:
            line.close()
            self._places.release()


def _answer(line: socket.socket, workspace: Workspace, kind: str, request: Any) -> None:
    """Answers one request. The reply goes out before the index is closed, which takes a tenth as long as the search."""
    asked_of = Workspace(request["root"])
    if asked_of.root not in [scope.workspace.root for scope in scopes_of(workspace)]:
        return
    # A hook cannot wait for the model to load, and a command would have to load it itself.
    model = embedder.for_workspace(workspace, wait=kind == "search")
    if kind == "context":
        answer = Answer(request, model)
        _send(line, answer.reply)
    elif store := open_for_reading(asked_of):
        with closing(store):
            source = Source(asked_of, IndexReader(asked_of.index), store, model)
            found = search.search(request, source)
        _send(line, found)


def _send(line: socket.socket, reply: object) -> None:
    line.sendall(json.dumps(reply).encode())
    line.shutdown(socket.SHUT_WR)
