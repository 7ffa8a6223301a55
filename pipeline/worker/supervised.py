"""The foreground worker: many workspaces from one process, in turns."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from membrick.config.base import system
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import FOLDER, Workspace
from membrick.pipeline.state import flags, worker_lock
from membrick.pipeline.state.log import logger
from membrick.pipeline.worker import loop, process
from membrick.pipeline.worker.background_sync import SECONDS_AFTER_A_SIGNAL, BackgroundSync
from membrick.pipeline.worker.watch import QueueWatch
from membrick.stages.redact import messages

_QUIET_TICK_SECONDS = 0.15
_QUIET_SECONDS_EACH = 0.003  # a look costs a `stat` for each workspace, so many are looked at less often
_ROUND_SECONDS = 2.0
_SYNC_EVERY_SECONDS = 300


def find_workspaces(roots: Sequence[str], parent: str | None) -> list[str]:
    """Return the workspace roots to serve: `roots`, and each folder in `parent` that has a `.membrick` folder."""
    found = list(roots)
    if parent is not None:
        with suppress(OSError):
            found += [f"{parent}/{name}" for name in os.listdir(parent) if os.path.isdir(f"{parent}/{name}/{FOLDER}")]
    return found


class _SupervisedPolicy:
    """The `WorkerPolicy` of the supervised worker, which holds the worker lock of many workspaces and syncs them.

    `report` is called with a line for the person whenever a workspace is taken on or cannot be served.
    """

    def __init__(self, roots: Sequence[str], parent: str | None, report: Callable[[str], None]) -> None:
        self._roots = roots
        self._parent = parent
        self._report = report
        self._watches: dict[str, QueueWatch] = {}
        self._locks: dict[str, int] = {}
        self._syncs: dict[str, BackgroundSync] = {}
        self._refused: dict[str, str] = {}
        self._code = process.installed_code()
        self._next_round = 0.0

    def watches(self) -> list[QueueWatch]:
        """Return a `QueueWatch` (a queue's monitor) for each workspace that this worker serves.

        Every few seconds, also refresh the set of workspaces, and start merging one's memories with other machines if
        due.
        """
        if time.monotonic() >= self._next_round:
            self._update_workspaces()
            self._sync_next()
            self._next_round = time.monotonic() + _ROUND_SECONDS
        return list(self._watches.values())

    def must_stop(self) -> bool:
        """Return whether Membrick has been upgraded or uninstalled since this worker started."""
        return process.installed_code() != self._code

    def is_over(self) -> bool:
        """Return False, since a supervised worker never exits for lack of work."""
        return False

    def quiet_seconds(self) -> float:
        """Return the seconds to sleep between polls of idle queues. More workspaces mean a longer sleep."""
        return min(max(_QUIET_TICK_SECONDS, _QUIET_SECONDS_EACH * len(self._watches)), _ROUND_SECONDS)

    def _update_workspaces(self) -> None:
        """Stop serving workspaces that are gone, and start serving new ones, taking over from on-demand workers."""
        for root, fd in list(self._locks.items()):
            if not process.holds_worker_lock(self._watches[root].workspace, fd):
                os.close(self._locks.pop(root))
                del self._watches[root]
                self._syncs.pop(root).close()
        for root in find_workspaces(self._roots, self._parent):
            if root not in self._locks:
                try:
                    self._take_on(root)
                except (OSError, MembrickError) as error:
                    if self._refused.get(root) != str(error):
                        self._refused[root] = str(error)
                        self._report(f"cannot serve {root}: {messages.error_line(error)}")

    def _sync_next(self) -> None:
        """Start merging memories with other machines for one workspace that is due, so that not all start at once."""
        for sync in self._syncs.values():
            if not sync.is_running() and sync.seconds_since_start() > _SYNC_EVERY_SECONDS:
                sync.start()
                if sync.is_running():
                    return

    def close(self) -> None:
        """Merge each workspace's memories with other machines a last time; kill merges after a few seconds."""
        deadline = time.monotonic() + SECONDS_AFTER_A_SIGNAL
        for sync in self._syncs.values():
            sync.finish(deadline)
            sync.close()

    def _take_on(self, root: str) -> None:
        """Start serving the workspace at `root` if its worker lock can be had, asking an on-demand worker to exit."""
        workspace = Workspace(root)
        if not workspace.open():
            return
        fd = worker_lock.take(workspace)
        if fd is None and (worker_lock.holder(workspace) or {}).get("mode") != "supervised":
            flags.withdraw(workspace, flags.LEAVE)
            fd = worker_lock.take_over(workspace)
        if fd is not None:
            self._locks[root] = fd
            self._watches[root] = QueueWatch(workspace)
            self._syncs[root] = BackgroundSync(workspace)
            flags.withdraw(workspace, flags.LEAVE)
            worker_lock.sign(fd, pid=os.getpid(), mode="supervised")
            logger(workspace).info("started", mode="supervised")
            self._report(f"serving {workspace.root}")


def serve(roots: Sequence[str], parent: str | None, report: Callable[[str], None]) -> None:
    """Run the supervised worker for the workspaces in `roots` and those inside the folder `parent`.

    It runs until signalled, or until Membrick is upgraded and the supervisor should start the new code. `report` is
    called with lines for the person.
    """
    system.allow_many_files()
    with closing(_SupervisedPolicy(roots, parent, report)) as workspaces:
        loop.run_until_signalled(workspaces)
