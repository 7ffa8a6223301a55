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


class _OnDemand:
    def __init__(self, workspace: Workspace, fd: int, provider: str) -> None:
        self._watch = QueueWatch(workspace)
        self._fd = fd
        self._provider = provider
        self._code = process.installed_code()
        self._synced_after = 0.0  # the activity that the latest sync came after
        self.sync = BackgroundSync(workspace)
        self.reason: str | None = None

    def watches(self) -> list[QueueWatch]:
        return [self._watch]

    def must_stop(self) -> bool:
        if not process.holds_worker_lock(self._watch.workspace, self._fd):
            self.reason = _GONE
        elif process.installed_code() != self._code:
            self.reason = _REPLACED
        return self.reason is not None

    def is_over(self) -> bool:
        if not self.must_stop() and (reason := _reason_to_leave(self._watch, self._provider)):
            if reason == _IDLE and self._stays_for_sync():
                return False
            self.reason = None if _relock_if_new_work(self._watch, self._fd) else reason
        return self.reason is not None

    def _stays_for_sync(self) -> bool:
        """Starts a sync after the latest work, and says whether one is still running."""
        if not self.sync.is_running() and self._synced_after != self._watch.active_at:
            self._synced_after = self._watch.active_at
            self.sync.start()
        return self.sync.is_running() and self.sync.seconds_since_start() < _SYNC_SECONDS

    def quiet_seconds(self) -> float:
        return loop.TICK_SECONDS


def serve(workspace: Workspace, fd: int, provider: str) -> None:
    """Drains one workspace until there is a reason to leave. `fd` holds the worker lock."""
    policy = _OnDemand(workspace, fd, provider)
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
    return _IDLE if time.time() - watch.active_at >= max(idle_seconds, _WAITING_SECONDS * watch.waiting) else None


def _relock_if_new_work(watch: QueueWatch, fd: int) -> bool:
    """Give up the worker lock, then look once more: a hook that saw it held just now has started no worker."""
    system.unlock(fd)
    try:
        return not watch.failing and bool(inbox.waiting(watch.workspace)) and system.try_lock(fd)
    except (OSError, MembrickError):
        return False
