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
    """Adds one to a counter. A counter is a file's length, because appending needs no lock."""
    disk.append(f"{workspace.state}/{counter}.count", b".")


def counted(workspace: Workspace, counter: str) -> int:
    """A counter's value."""
    return disk.size(f"{workspace.state}/{counter}.count")


def reset(workspace: Workspace, counter: str) -> None:
    disk.remove(f"{workspace.state}/{counter}.count")


def request(workspace: Workspace, what: str) -> None:
    """Leaves a request for the worker, and wakes it."""
    disk.append(f"{workspace.state}/{what}.request", b"")
    os.utime(workspace.inbox)  # the one thing that an idle worker watches


def requested(workspace: Workspace, what: str) -> bool:
    return os.path.lexists(f"{workspace.state}/{what}.request")


def withdraw(workspace: Workspace, what: str) -> None:
    disk.remove(f"{workspace.state}/{what}.request")


def read_report(workspace: Workspace, topic: str) -> dict[str, Any]:
    return disk.read_state(f"{workspace.state}/{topic}.json")


def write_report(workspace: Workspace, topic: str, fields: dict[str, Any]) -> None:
    """Writes a small JSON report in place, which still works on a full disk, when a note matters most."""
    fd = disk.open_file(f"{workspace.state}/{topic}.json", os.O_WRONLY | os.O_CREAT)
    try:
        os.pwrite(fd, jsontext.dumps(fields).encode().ljust(_REPORT_BYTES), 0)
    finally:
        os.close(fd)
