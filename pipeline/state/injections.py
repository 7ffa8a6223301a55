"""The record of what agents were given, silences included. It holds ids and reasons, and never a prompt or a memory.

Hooks append a line each, with no lock. Past `_MOST_BYTES` the file becomes the one older file that is kept.
"""

from __future__ import annotations

import os

from membrick.config.base import disk, jsontext, times

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from membrick.config.workspace import Workspace

_MOST_BYTES = 512 * 1024


def record(workspace: Workspace, session: str, trigger: str, ids: list[str], size: int, reason: str) -> None:
    """Appends one injection, or one silence."""
    newer, older = _paths(workspace)
    if disk.size(newer) > _MOST_BYTES:
        os.replace(newer, older)
    if session.strip("0123456789abcdef-"):  # anything but a UUID is cleaned as it is for the store
        from membrick.stages.redact.credentials import safe_line

        session = safe_line(session)
    line = {"at": times.now(), "session_id": session, "trigger": trigger, "ids": ids, "bytes": size, "reason": reason}
    disk.append(newer, f"{jsontext.dumps(line)}\n".encode())


def read(workspace: Workspace) -> list[dict[str, Any]]:
    """The record's lines, newest first."""
    return [line for path in _paths(workspace) for line in reversed(_lines(path))]


def forget_sessions(workspace: Workspace, sessions: set[str]) -> None:
    """Removes these sessions' lines."""
    for path in _paths(workspace) if sessions else ():
        lines = _lines(path)
        kept = [line for line in lines if line["session_id"] not in sessions]
        if len(kept) < len(lines):
            disk.publish(path, [f"{jsontext.dumps(line)}\n".encode() for line in kept], durable=False)


def _paths(workspace: Workspace) -> tuple[str, str]:
    return f"{workspace.state}/injections.jsonl", f"{workspace.state}/injections.1.jsonl"


def _lines(path: str) -> list[dict[str, Any]]:
    """The lines of one file. One that a full disk cut short is passed over."""
    found = []
    for line in (disk.read(path) or b"").splitlines():
        try:
            parsed = jsontext.loads(line)
        except ValueError:
            continue
        if isinstance(parsed, dict) and parsed.keys() >= {"at", "session_id", "trigger", "ids", "bytes", "reason"}:
            found.append(parsed)
    return found
