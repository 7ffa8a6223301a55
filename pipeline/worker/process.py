"""What both kinds of worker process need."""

import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable

import anyio
import anyio.abc

from membrick.config.workspace import Workspace
from membrick.pipeline.state import worker_lock

TICK_SECONDS = 0.04


def run_until_signalled(main: Callable[[threading.Event], Awaitable[None]]) -> None:
    """SIGTERM and SIGINT set the event that `main` is given, so that it can finish its batch."""
    stop = threading.Event()

    async def listen(*, task_status: anyio.abc.TaskStatus[None]) -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as received:
            task_status.started()
            async for _ in received:
                stop.set()

    async def run() -> None:
        async with anyio.create_task_group() as group:
            await group.start(listen)
            await main(stop)
            group.cancel_scope.cancel()

    anyio.run(run)


def holds_worker_lock(workspace: Workspace, fd: int) -> bool:
    """False once the workspace has been deleted or moved."""
    try:
        return os.path.samestat(os.fstat(fd), os.stat(worker_lock.path(workspace)))
    except OSError:
        return False


def installed_code() -> tuple[int, int] | None:
    """Changes when Membrick is upgraded in place, and is None once it is uninstalled."""
    try:
        status = os.stat(str(sys.modules[__name__.partition(".")[0]].__file__))
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
