"""Letting one process at a time do a job that spans several writes, such as a sync."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from membrick.config.base import disk, system
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace

_PATIENCE_SECONDS = 120


@contextmanager
def job_lock(workspace: Workspace, job: str) -> Iterator[None]:
    """Hold the workspace's file lock for the named job. Raises if another process keeps it for two minutes."""
    fd = disk.open_file(f"{workspace.state}/{job}.lock", os.O_RDWR | os.O_CREAT)
    try:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not system.try_lock(fd):
            if time.monotonic() > deadline:
                raise MembrickError(f"another Membrick process holds {job}.lock", "Try again when it has finished.")
            time.sleep(0.01)
        yield
    finally:
        os.close(fd)
