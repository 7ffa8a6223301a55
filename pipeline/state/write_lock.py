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
    def __init__(self, pid: str) -> None:
        holder = f"the Membrick process with pid {pid}" if pid.isdecimal() else "another Membrick process"
        super().__init__(f"{holder} is writing and makes no progress", "If it is frozen, continue or end it.")


class WriteLock:
    def __init__(self, lock: int, turnstile: int) -> None:
        self._lock = lock
        self._turnstile = turnstile

    def wanted(self) -> bool:
        """Whether another process is waiting."""
        if not system.try_lock(self._turnstile):
            return True
        system.unlock(self._turnstile)
        return False

    def beat(self) -> None:
        """Show those who wait that work goes on."""
        os.utime(self._lock)


@contextmanager
def write_lock(workspace: Workspace, patience: float) -> Iterator[WriteLock]:
    """Holds the write lock. It waits until the holder has shown no progress for `patience` seconds."""
    with ExitStack() as stack:
        lock, turnstile = (_opened(f"{workspace.state}/{name}", stack) for name in ("write.lock", "turnstile.lock"))
        # Whoever waits holds the turnstile, so a busy worker cannot let go of the lock and take it straight back.
        for fd in (turnstile, lock):
            beat = os.fstat(lock).st_mtime_ns
            since = time.monotonic()
            while not system.try_lock(fd):
                if (latest := os.fstat(lock).st_mtime_ns) != beat:
                    beat = latest
                    since = time.monotonic()
                if time.monotonic() - since >= patience:
                    raise BusyError(_read_pid(lock if fd == lock or not _is_free(lock) else turnstile))
                time.sleep(0.005)
            _write_pid(fd)
        system.unlock(turnstile)
        yield WriteLock(lock, turnstile)


def _write_pid(fd: int) -> None:
    with suppress(OSError):  # a full disk must not keep anyone from the lock
        os.pwrite(fd, str(os.getpid()).encode().ljust(_PID_BYTES), 0)


def _read_pid(fd: int) -> str:
    return os.pread(fd, _PID_BYTES, 0).decode(errors="replace").strip()


def _is_free(fd: int) -> bool:
    """Whether nobody holds a lock, as when whoever is next in line for it is the frozen one."""
    if free := system.try_lock(fd):
        system.unlock(fd)
    return free


def _opened(path: str, stack: ExitStack) -> int:
    fd = disk.open_file(path, os.O_RDWR | os.O_CREAT)
    stack.callback(os.close, fd)
    return fd
