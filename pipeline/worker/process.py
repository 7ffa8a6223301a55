"""What both kinds of worker process need."""

import os
import sys

from membrick.config.workspace import Workspace
from membrick.pipeline.state import worker_lock


def holds_worker_lock(workspace: Workspace, fd: int) -> bool:
    """Return True if `fd` still refers to the workspace's worker lock file; False once that is deleted or moved."""
    try:
        return os.path.samestat(os.fstat(fd), os.stat(worker_lock.path(workspace)))
    except OSError:
        return False


def installed_code() -> tuple[int, int] | None:
    """Return the inode and the modification time of the package's `__init__.py`; None once it is uninstalled.

    They change when Membrick is upgraded in place.
    """
    try:
        status = os.stat(str(sys.modules[__name__.partition(".")[0]].__file__))
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
