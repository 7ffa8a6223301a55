"""The right to write the ledger, the store and the index.

A worker holds it only while it works, so a command can take it and do its own work with or without a worker running.
"""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from membrick.config.base import disk, system
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace

_PID_BYTES = 12


class BusyError(MembrickError):
    """Another process holds the write lock, and has shown no progress for as long as the caller would wait."""

    def __init__(self, pid: str) -> None:
        holder = f"the Membrick process with pid {pid}" if pid.isdecimal() else "another Membrick process"
        super().__init__(f"{holder} is writing and makes no progress", "If it is frozen, continue or end it.")


class WriteLock:
    """The held write lock, through which its holder sees whether others wait, and shows them its progress."""

    def __init__(self, lock: int, turnstile: int) -> None:
        self._lock = lock
        self._turnstile = turnstile

    def wanted(self) -> bool:
        """Return whether another process is waiting for the write lock."""
        if not system.try_lock(self._turnstile):
            return True
        system.unlock(self._turnstile)
        return False

    def beat(self) -> None:
        """Touch the lock file, so that processes which wait for the write lock see progress and keep waiting."""
        os.utime(self._lock)


@contextmanager
def write_lock(workspace: Workspace, patience: float) -> Iterator[WriteLock]:
    """Hold the workspace's write lock. Raises `BusyError` once its holder shows no progress for `patience` seconds."""
    with ExitStack() as stack:
        lock = _open_lock_file(workspace.write_lock, stack)
        turnstile = _open_lock_file(f"{workspace.state}/turnstile.lock", stack)
        # Whoever waits holds the turnstile, so a busy worker cannot let go of the lock and take it straight back.
        for fd in (turnstile, lock):
            beat = os.fstat(lock).st_mtime_ns
            since = time.monotonic()
            while not system.try_lock(fd):
                if (latest := os.fstat(lock).st_mtime_ns) != beat:
                    beat = latest
                    since = time.monotonic()
                if time.monotonic() - since >= patience:
                    blocking = lock if fd == lock or not _is_free(lock) else turnstile
                    raise BusyError(_read_pid(blocking))
                time.sleep(0.005)
            _write_pid(fd)
        system.unlock(turnstile)
        yield WriteLock(lock, turnstile)


def _write_pid(fd: int) -> None:
    """Write this process's id into an open lock file, so that a waiting process can name the holder."""
    with suppress(OSError):  # a full disk must not keep anyone from the lock
        os.pwrite(fd, str(os.getpid()).encode().ljust(_PID_BYTES), 0)


def _read_pid(fd: int) -> str:
    """Return the process id that is written in an open lock file, as text; "" if there is none."""
    return os.pread(fd, _PID_BYTES, 0).decode(errors="replace").strip()


def _is_free(fd: int) -> bool:
    """Return True if no other process holds the lock on the open file `fd`.

    After a timeout this shows whom to blame: if the write lock is free, the first waiter in line is the stuck one.
    """
    if free := system.try_lock(fd):
        system.unlock(fd)
    return free


def _open_lock_file(path: str, stack: ExitStack) -> int:
    """Open or create a lock file and return its descriptor, which `stack` will close."""
    fd = disk.open_file(path, os.O_RDWR | os.O_CREAT)
    stack.callback(os.close, fd)
    return fd
