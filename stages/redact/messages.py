"""Errors as they may be kept and shown: in one line, without credentials, and with what to do."""

from __future__ import annotations

import time

from membrick.config.base.errors import MembrickError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FREE_SPACE = "Free some disk space; queued work resumes by itself."


def describe(error: BaseException) -> dict[str, Any]:
    """Return an error as a dict: the present time (`at`, in Unix seconds), its redacted `cause`, and a `remedy`."""
    from membrick.stages.redact.credentials import safe_line

    text = str(error)
    if isinstance(error, MembrickError):
        text = error.cause
        remedy = error.remedy
    elif getattr(error, "sqlite_errorname", "") == "SQLITE_IOERR_SHMSIZE":  # its message is only "disk I/O error"
        text = "SQLite has no room for its side files, so the disk is probably full"
        remedy = _FREE_SPACE
    elif "No space left" in text or "disk is full" in text or "quota" in text:
        remedy = _FREE_SPACE
    elif isinstance(error, PermissionError) or "readonly" in text or "Permission denied" in text:
        remedy = "Give this user read and write access to .membrick."
    else:
        text = f"{type(error).__name__}: {text}"
        remedy = "Run `membrick doctor`."
    return {"at": time.time(), "cause": safe_line(text, 400), "remedy": remedy}


def error_line(error: BaseException) -> str:
    """Return an error's cause, without credentials, and its remedy as one line of text."""
    return format_description(describe(error))


def format_description(described: dict[str, Any]) -> str:
    """Return the cause and the remedy in a dict from `describe` as one line of text."""
    return f"{str(described.get('cause')).removesuffix('.')}. {described.get('remedy', '')}".rstrip()
