"""Small files under `state/` through which hooks, workers and commands tell each other things without a lock."""

from __future__ import annotations

import os
import time

from ..config import disk, jsontext
from ..config.errors import MembrickError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..config.workspace import Workspace

REJECTED, RECALL_TIMEOUTS, DEATHS_IN_A_ROW = "rejected", "recall-timeouts", "deaths"
LEAVE, CHECK_INDEX = "leave", "check-index"
FAULT, REJECTION = "fault", "rejection"
_NOTE_BYTES = 4000
_FREE_SPACE = "Free some disk space; queued work resumes by itself."


def count(workspace: Workspace, counter: str) -> None:
    """A counter is a file's length, because appending needs no lock."""
    disk.append(f"{workspace.state}/{counter}.count", b".")


def counted(workspace: Workspace, counter: str) -> int:
    return disk.size(f"{workspace.state}/{counter}.count")


def reset(workspace: Workspace, counter: str) -> None:
    disk.remove(f"{workspace.state}/{counter}.count")


def request(workspace: Workspace, what: str) -> None:
    disk.append(f"{workspace.state}/{what}.request", b"")
    os.utime(workspace.inbox)  # the one thing that an idle worker watches


def requested(workspace: Workspace, what: str) -> bool:
    return os.path.lexists(f"{workspace.state}/{what}.request")


def withdraw(workspace: Workspace, what: str) -> None:
    disk.remove(f"{workspace.state}/{what}.request")


def note(workspace: Workspace, topic: str) -> dict[str, Any]:
    return disk.read_state(f"{workspace.state}/{topic}.json")


def leave_note(workspace: Workspace, topic: str, fields: dict[str, Any]) -> None:
    """Overwrites a block in place, which still works on a full disk, when a note matters most."""
    fd = disk.open_file(f"{workspace.state}/{topic}.json", os.O_WRONLY | os.O_CREAT)
    try:
        os.pwrite(fd, jsontext.dumps(fields).encode().ljust(_NOTE_BYTES), 0)
    finally:
        os.close(fd)


def describe(error: BaseException) -> dict[str, Any]:
    """An error as it may be kept and shown: when, one line without credentials, and what to do."""
    from ..stages.redact.credentials import safe_line

    text = str(error)
    if isinstance(error, MembrickError):
        text, remedy = error.cause, error.remedy
    elif getattr(error, "sqlite_errorname", "") == "SQLITE_IOERR_SHMSIZE":  # its message is only "disk I/O error"
        text, remedy = "SQLite has no room for its side files, so the disk is probably full", _FREE_SPACE
    elif "No space left" in text or "disk is full" in text or "quota" in text:
        remedy = _FREE_SPACE
    elif isinstance(error, PermissionError) or "readonly" in text or "Permission denied" in text:
        remedy = "Give this user read and write access to .membrick."
    else:
        text, remedy = f"{type(error).__name__}: {text}", "Run `membrick doctor`."
    return {"at": time.time(), "cause": safe_line(text, 400), "remedy": remedy}


def one_line(error: BaseException) -> str:
    return as_line(describe(error))


def as_line(described: dict[str, Any]) -> str:
    return f"{str(described.get('cause')).removesuffix('.')}. {described.get('remedy', '')}".rstrip()
