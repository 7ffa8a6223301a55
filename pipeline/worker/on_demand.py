"""The worker that a hook starts, and its reasons to leave."""

import os
import time
from contextlib import closing, suppress

from membrick.config.base import system
from membrick.config.base.errors import MembrickError
from membrick.config.snapshot import snapshot
from membrick.config.workspace import Workspace
from membrick.pipeline.ingest.drain import drain
from membrick.pipeline.queue import inbox
from membrick.pipeline.state import flags, worker_lock
from membrick.pipeline.state.log import logger
from membrick.pipeline.worker import loop, process
from membrick.pipeline.worker.background_sync import SECONDS_AFTER_A_SIGNAL, BackgroundSync
from membrick.pipeline.worker.watch import QueueWatch

_GONE = "workspace gone"
_REPLACED = "replaced"
_IDLE = "idle"
_WAITING_SECONDS = 3600  # how long it stays for work that is not due yet
_SYNC_SECONDS = 600  # how long it stays for a sync
_FAILING_SECONDS = 20  # the fault may be its own, such as a limit that it inherited; the next hook starts another


class _OnDemandPolicy:
    """The `WorkerPolicy` of a worker that a hook started: it serves one workspace until it has a `reason` to exit."""

    def __init__(self, workspace: Workspace, fd: int, provider: str) -> None:
        self._watch = QueueWatch(workspace)
        self._fd = fd
        self._provider = provider
        self._code = process.installed_code()
        self._synced_after = 0.0  # the activity that the latest sync came after
        self.sync = BackgroundSync(workspace)
        self.reason: str | None = None

    def watches(self) -> list[QueueWatch]:
        """Return a list with the `QueueWatch` of the one workspace that this worker serves."""
        return [self._watch]

    def must_stop(self) -> bool:
        """Return True if the worker must stop now, as when the workspace is gone or Membrick was upgraded.

        The cause is saved in `self.reason`.
        """
        if not process.holds_worker_lock(self._watch.workspace, self._fd):
            self.reason = _GONE
        elif process.installed_code() != self._code:
            self.reason = _REPLACED
        return self.reason is not None

    def is_over(self) -> bool:
        """Return True if the worker should exit, as when idle, disabled or failing, and save why in `self.reason`.

        In those cases the worker lock is released first. Return False instead if a new event has just arrived, or if an
        idle worker is still merging memories with other machines.
        """
        if not self.must_stop() and (reason := _reason_to_leave(self._watch, self._provider)):
            if reason == _IDLE and self._stays_for_sync():
                return False
            self.reason = None if _relock_if_new_work(self._watch, self._fd) else reason
        return self.reason is not None

    def _stays_for_sync(self) -> bool:
        """Return True if the worker should delay its exit because it is merging memories with other machines.

        Starts that merge if none has run since the last activity. A merge older than `_SYNC_SECONDS` is not waited for.
        """
        if not self.sync.is_running() and self._synced_after != self._watch.active_at:
            self._synced_after = self._watch.active_at
            self.sync.start()
        return self.sync.is_running() and self.sync.seconds_since_start() < _SYNC_SECONDS

    def quiet_seconds(self) -> float:
        """Return the seconds to sleep between polls of an idle queue: the same short interval as for a busy one."""
        return loop.TICK_SECONDS


def serve(workspace: Workspace, fd: int, provider: str) -> None:
    """Store one workspace's queued events until idle or told to exit. `fd` is the open, held worker lock.

    Also merge memories with other machines, back up on an idle exit, and start a new worker after an upgrade. The
    worker exits if `provider`, the agent's host whose hook started it, is disabled.
    """
    policy = _OnDemandPolicy(workspace, fd, provider)
    log = logger(workspace)
    worker_lock.sign(fd, pid=os.getpid(), mode="on-demand")
    log.info("started", mode="on-demand")
    policy.sync.start()
    with closing(policy.sync):
        loop.run_until_signalled(policy)
        if policy.reason is None:
            policy.sync.finish(time.monotonic() + SECONDS_AFTER_A_SIGNAL)
    if policy.reason == _IDLE:
        with suppress(Exception):  # recorded by `drain`
            drain(workspace, backup=True)
    if policy.reason != _GONE:
        log.info("stopped", reason=policy.reason or "signal")
    if policy.reason == _REPLACED and process.installed_code():
        system.unlock(fd)
        worker_lock.start_worker(workspace, provider)  # the new code takes over the backlog


def _reason_to_leave(watch: QueueWatch, provider: str) -> str | None:
    """Return why the on-demand worker should exit, such as "idle", "failing" or "disabled"; None if it should stay."""
    workspace = watch.workspace
    if watch.seconds_failing > _FAILING_SECONDS:
        return "failing"
    try:
        if flags.requested(workspace, flags.LEAVE):
            return "asked to"
        if not workspace.enabled(provider):
            return "disabled"
        idle_seconds = snapshot(workspace)["worker"]["idle_seconds"]
    except (OSError, MembrickError):
        return "settings unreadable"
    stay_seconds = max(idle_seconds, _WAITING_SECONDS if watch.waiting else 0)
    return _IDLE if time.time() - watch.active_at >= stay_seconds else None


def _relock_if_new_work(watch: QueueWatch, fd: int) -> bool:
    """Release the worker lock, and retake it if an event is waiting. Return True if it was retaken.

    This closes a race: a hook that just saw the lock held has not started a worker for its event.
    """
    system.unlock(fd)
    try:
        return not watch.failing and bool(inbox.waiting(watch.workspace)) and system.try_lock(fd)
    except (OSError, MembrickError):
        return False
