"""The `flock` that makes a worker the only one in a workspace. The file's text is only for display."""

from __future__ import annotations

import os
import time

from membrick import __version__
from membrick.config.base import disk, jsontext, system
from membrick.pipeline.state import flags

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from membrick.config.workspace import Workspace

_WORKER = "membrick.pipeline.worker"  # an old worker starts its successor by this name, so it never changes
_QUICK_STARTS = 3
_RESTART_SECONDS = 20


def path(workspace: Workspace) -> str:
    """Return the path of the lock file that the workspace's one worker holds."""
    return f"{workspace.state}/worker.lock"


def take(workspace: Workspace) -> int | None:
    """Take the worker lock and return its file descriptor; None if a worker holds it."""
    fd = disk.open_file(path(workspace), os.O_RDWR | os.O_CREAT)
    for _ in range(20):
        if system.try_lock(fd):
            return fd
        if not system.try_lock(fd, shared=True):
            break
        system.unlock(fd)  # only `holder` was looking, and giving up now would strand an event
        time.sleep(0.001)
    os.close(fd)
    return None


def take_over(workspace: Workspace) -> int | None:
    """Ask the on-demand worker to exit, then take the worker lock and return its file descriptor.

    Return None if the lock is not free within a quarter of a second. A worker that was asked before is not waited for
    again.
    """
    if flags.requested(workspace, flags.LEAVE):
        return None
    flags.request(workspace, flags.LEAVE)
    for _ in range(25):
        time.sleep(0.01)
        if (fd := take(workspace)) is not None:
            return fd
    return None


def holder(workspace: Workspace) -> dict[str, Any] | None:
    """Return what the running worker wrote in the lock file, such as its pid, mode and version; None if none runs."""
    try:
        fd = disk.open_file(path(workspace), os.O_RDONLY)
    except FileNotFoundError:
        return None
    try:
        return None if system.try_lock(fd, shared=True) else disk.read_state(path(workspace))
    finally:
        os.close(fd)


def sign(fd: int, **fields: object) -> None:
    """Write Membrick's version and `fields`, such as the worker's pid, into the worker lock's open file."""
    try:
        os.pwrite(fd, jsontext.dumps({"version": __version__, **fields}).encode().ljust(256), 0)
    except OSError:
        pass  # a full disk must not keep the worker from starting


def start_worker(workspace: Workspace, provider: str) -> bool:
    """Start a background worker unless one is running or workers keep crashing. Return True if one was started.

    An older version's hook-started worker is first asked to exit. The new one exits if `provider`, the agent's host, is
    disabled.
    """
    fd = take(workspace)
    last = disk.read_state(path(workspace))
    if fd is None and _version_numbers(last.get("version", __version__)) < _version_numbers(__version__):
        fd = take_over(workspace) if last.get("mode") != "supervised" else None
    if fd is None:
        return False
    try:
        # A worker that comes up signs without `starts`, so the count grows only while workers die on the way.
        starts = last.get("starts", 0)
        if starts >= _QUICK_STARTS and 0 <= time.time() - last.get("at", 0) < _RESTART_SECONDS:
            return False
        sign(fd, starts=starts + 1, at=time.time())
        flags.withdraw(workspace, flags.LEAVE)
        log = disk.open_file(workspace.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        try:
            system.spawn_detached(_WORKER, [workspace.root, provider], lock=fd, log=log)
        finally:
            os.close(log)
    finally:
        os.close(fd)  # the worker's copy keeps the lock
    return True


def in_crash_loop(workspace: Workspace) -> bool:
    """Return whether the last few workers died as they started."""
    return bool(disk.read_state(path(workspace)).get("starts", 0) >= _QUICK_STARTS)


def _version_numbers(version: object) -> list[int]:
    """Return the numbers of a dotted version as a list, so that versions can be compared."""
    return [int(number) for number in str(version).split(".") if number.isdecimal()]
