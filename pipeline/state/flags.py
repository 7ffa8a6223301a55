"""Small files under `state/` through which hooks, workers and commands tell each other things without a lock."""

from __future__ import annotations

import os

from membrick.config.base import disk, jsontext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from membrick.config.workspace import Workspace

REJECTED = "rejected"
RECALL_TIMEOUTS = "recall-timeouts"
DEAD_LETTERS_IN_A_ROW = "deaths"
LEAVE = "leave"
CHECK_INDEX = "check-index"
FAULT = "fault"
REJECTION = "rejection"
FAILED_NOTES = "failed-notes"
DAMAGE = "damage"
STORE_COUNTS = "holdings"
BACKUP = "backup"
BACKUP_FOLDERS = "shelves"
RETENTION = "retention"
_REPORT_BYTES = 4000


def count(workspace: Workspace, counter: str) -> None:
    """Add one to the named counter on disk. A counter is a file's length, because appending needs no lock."""
    disk.append(f"{workspace.state}/{counter}.count", b".")


def counted(workspace: Workspace, counter: str) -> int:
    """Return the value of the named counter on disk; 0 if it has never been counted."""
    return disk.size(f"{workspace.state}/{counter}.count")


def reset(workspace: Workspace, counter: str) -> None:
    """Set the named counter back to 0, by deleting its file."""
    disk.remove(f"{workspace.state}/{counter}.count")


def request(workspace: Workspace, what: str) -> None:
    """Create the flag file `what`, and wake the worker to act on it: `LEAVE` asks it to exit, for example."""
    disk.append(f"{workspace.state}/{what}.request", b"")
    os.utime(workspace.inbox)  # the one thing that an idle worker watches


def requested(workspace: Workspace, what: str) -> bool:
    """Return whether a request to the worker, such as `LEAVE` or `CHECK_INDEX`, is outstanding."""
    return os.path.lexists(f"{workspace.state}/{what}.request")


def withdraw(workspace: Workspace, what: str) -> None:
    """Remove a request to the worker, such as `LEAVE` or `CHECK_INDEX`, if it is outstanding."""
    disk.remove(f"{workspace.state}/{what}.request")


def read_report(workspace: Workspace, topic: str) -> dict[str, Any]:
    """Return the fields of the small JSON report on a topic, such as `FAULT`; empty if it is missing or torn."""
    return disk.read_state(f"{workspace.state}/{topic}.json")


def write_report(workspace: Workspace, topic: str, fields: dict[str, Any]) -> None:
    """Overwrite the small JSON report on a topic in place, which still works on a full disk, when it matters most."""
    fd = disk.open_file(f"{workspace.state}/{topic}.json", os.O_WRONLY | os.O_CREAT)
    try:
        os.pwrite(fd, jsontext.dumps(fields).encode().ljust(_REPORT_BYTES), 0)
    finally:
        os.close(fd)
