"""Where a drain can fail. `python -m support.faults ROOT BOUNDARY CALL AFTER` runs a drain that is killed there."""

import errno
import os
import signal
import sqlite3
import sys

from membrick import MemoryService
from membrick.config import limits
from membrick.config.base import disk
from membrick.pipeline.index.writer import IndexWriter
from membrick.pipeline.ingest import steps
from membrick.pipeline.queue.ledger import Ledger
from membrick.pipeline.store.writer import StoreWriter

DURABLE_WRITES = [
    (Ledger, "claim"),
    (StoreWriter, "save"),
    (IndexWriter, "commit"),
    (StoreWriter, "mark_indexed"),
    (Ledger, "settle"),
    (disk, "write_atomically"),
    (disk, "sync_folder"),
]
BOUNDARIES = [*DURABLE_WRITES, (steps, "redact"), (steps, "chunk"), (steps, "dedup"), (disk, "remove"), (os, "rename")]


def full_disk(owner):
    """Return the error that a write by this class or module raises on a full disk."""
    if owner in (Ledger, StoreWriter):
        return sqlite3.OperationalError("database or disk is full")
    return OSError(errno.ENOSPC, "No space left on device")


def kill_at(owner, name, call, after):
    """Patch the function `owner.name` to kill this process at call number `call`, before it runs or `after` it."""
    real = getattr(owner, name)
    calls = 0

    def wrapped(*args, **kwargs):
        nonlocal calls
        calls += 1
        if calls != call:
            return real(*args, **kwargs)
        if after:
            real(*args, **kwargs)
        return os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, name, wrapped)


if __name__ == "__main__":
    root = sys.argv[1]
    boundary, call, after = map(int, sys.argv[2:])
    limits.BATCH_EVENTS = 7
    kill_at(*BOUNDARIES[boundary], call, after)
    MemoryService(root).drain()
