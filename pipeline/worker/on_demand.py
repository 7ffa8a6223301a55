"""The worker that a hook starts, and its reasons to leave."""

import os
import threading
import time

import anyio

from membrick.config.base import system
from membrick.config.base.errors import MembrickError
from membrick.config.snapshot import snapshot
from membrick.config.workspace import Workspace
from membrick.pipeline.queue import inbox
from membrick.pipeline.state import flags, worker_lock
from membrick.pipeline.state.log import logger
from membrick.pipeline.worker import process
from membrick.pipeline.worker.watch import Watch

_STUCK_SECONDS = 3600  # how long it stays for work that cannot be done; the next hook starts another


def serve(workspace: Workspace, fd: int, provider: str) -> None:
    watch, code, log = Watch(workspace), process.installed_code(), logger(workspace)

    def must_go(stop: threading.Event) -> str | None:
        if stop.is_set():
            return "signal"
        if not process.holds_worker_lock(workspace, fd):
            return "workspace gone"
        return None if process.installed_code() == code else "replaced"

    async def main(stop: threading.Event) -> None:
        while not (reason := must_go(stop)):
            if worked := watch.has_work(time.time()):
                await anyio.to_thread.run_sync(watch.work, lambda: bool(must_go(stop)))
            if (reason := _may_go(watch, provider)) and not _called_back(watch, fd):
                break
            if not worked:
                await anyio.sleep(process.TICK_SECONDS)
        if reason != "workspace gone":
            log.info("stopped", reason=reason)
        if reason == "replaced" and process.installed_code():
            system.unlock(fd)
            worker_lock.start_worker(workspace, provider)  # the new code takes over the backlog

    worker_lock.sign(fd, pid=os.getpid(), mode="on-demand")
    log.info("started", mode="on-demand")
    process.run_until_signalled(main)


def _may_go(watch: Watch, provider: str) -> str | None:
    workspace = watch.workspace
    try:
        if flags.requested(workspace, flags.LEAVE):
            return "asked to"
        if not workspace.enabled(provider):
            return "disabled"
        idle_seconds = snapshot(workspace)["worker"]["idle_seconds"]
    except (OSError, MembrickError):
        return "settings unreadable"
    return "idle" if time.time() - watch.active_at >= max(idle_seconds, _STUCK_SECONDS * watch.waiting) else None


def _called_back(watch: Watch, fd: int) -> bool:
    """Give up the worker lock, then look once more: a hook that saw it held just now has started no worker."""
    system.unlock(fd)
    try:
        return not watch.failing and bool(inbox.waiting(watch.workspace)) and system.try_lock(fd)
    except (OSError, MembrickError):
        return False
