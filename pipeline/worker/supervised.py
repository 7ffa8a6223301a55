"""The foreground worker: many workspaces from one process, in turns."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import anyio

from membrick.config.base import system
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import FOLDER, Workspace
from membrick.pipeline.state import flags, worker_lock
from membrick.pipeline.state.log import logger
from membrick.pipeline.worker import process
from membrick.pipeline.worker.watch import Watch
from membrick.stages.redact import messages

_TURN_SECONDS = 0.5
_QUIET_TICK_SECONDS = 0.15
_QUIET_SECONDS_EACH = 0.003  # a look costs a `stat` for each workspace, so many are looked at less often
_ROUND_SECONDS = 2.0


def find_workspaces(roots: Sequence[str], parent: str | None) -> list[str]:
    """`roots`, and each folder in `parent` that a hook has captured in."""
    found = list(roots)
    if parent is not None:
        with suppress(OSError):
            found += [f"{parent}/{name}" for name in os.listdir(parent) if os.path.isdir(f"{parent}/{name}/{FOLDER}")]
    return found


class _Workspaces:
    def __init__(self, roots: Sequence[str], parent: str | None, tell: Callable[[str], None]) -> None:
        self._roots, self._parent, self._tell = roots, parent, tell
        self.watches: dict[str, Watch] = {}
        self._locks: dict[str, int] = {}
        self._refused: dict[str, str] = {}

    def make_round(self) -> None:
        """Drop workspaces that are gone, take on new ones, and take over from on-demand workers."""
        for root, fd in list(self._locks.items()):
            if not process.holds_worker_lock(self.watches[root].workspace, fd):
                os.close(self._locks.pop(root))
                del self.watches[root]
        for root in find_workspaces(self._roots, self._parent):
            if root not in self._locks:
                try:
                    self._take_on(root)
                except (OSError, MembrickError) as error:
                    if self._refused.get(root) != str(error):
                        self._refused[root] = str(error)
                        self._tell(f"cannot serve {root}: {messages.one_line(error)}")

    def _take_on(self, root: str) -> None:
        workspace = Workspace(root)
        if not workspace.open():
            return
        fd = worker_lock.take(workspace)
        if fd is None and (worker_lock.holder(workspace) or {}).get("mode") != "supervised":
            flags.request(workspace, flags.LEAVE)
            for _ in range(20):  # be there when it leaves, or the next hook would start another
                time.sleep(0.01)
                if (fd := worker_lock.take(workspace)) is not None:
                    break
        if fd is not None:
            self._locks[root], self.watches[root] = fd, Watch(workspace)
            flags.withdraw(workspace, flags.LEAVE)
            worker_lock.sign(fd, pid=os.getpid(), mode="supervised")
            logger(workspace).info("started", mode="supervised")
            self._tell(f"serving {workspace.root}")


def serve(roots: Sequence[str], parent: str | None, tell: Callable[[str], None]) -> None:
    """Runs until signalled, or until Membrick is upgraded and the supervisor should start the new code."""
    workspaces, code = _Workspaces(roots, parent, tell), process.installed_code()

    async def main(stop: threading.Event) -> None:
        def enough(started: float) -> bool:
            return stop.is_set() or time.monotonic() - started > _TURN_SECONDS

        next_round = worked_at = 0.0
        while not stop.is_set():
            if time.monotonic() >= next_round:
                if process.installed_code() != code:
                    return
                workspaces.make_round()
                next_round = time.monotonic() + _ROUND_SECONDS
            now = time.time()
            busy = [watch for watch in workspaces.watches.values() if watch.has_work(now)]
            for watch in busy:
                if not stop.is_set():
                    await anyio.to_thread.run_sync(watch.work, partial(enough, time.monotonic()))
                    worked_at = time.monotonic()
            if not busy:
                quiet = min(max(_QUIET_TICK_SECONDS, _QUIET_SECONDS_EACH * len(workspaces.watches)), _ROUND_SECONDS)
                await anyio.sleep(process.TICK_SECONDS if time.monotonic() - worked_at < 1 else quiet)

    system.allow_many_files()
    process.run_until_signalled(main)
