"""The record of what agents were given, silences included.

Hooks append a line each, with no lock. A line holds ids and reasons. The text that was given is a file of its own, so
that it can be erased alone. Past `_MOST_BYTES` the record becomes the one older file that is kept, and of the file
before that only each day's total stays.
"""

from __future__ import annotations

import os
import time

from membrick.config.base import disk, jsontext, system, times
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

FAILED = "recall failed, or ran out of time"  # the reason for a silence that was not chosen
_MOST_BYTES = 512 * 1024
_MOST_DAYS = 400


def record(
    workspace: Workspace,
    session: str,
    trigger: str,
    ids: list[str],
    size: int,
    reason: str,
    *,
    source: str | None = None,
    text_name: str = "",
) -> None:
    """Log the `ids` of the memories that were added to an agent's context, or the `reason` why none were.

    `trigger` is what caused the look-up, such as "error", and `source` that event's source id ("" for none). `size` is
    the bytes added. `text_name` is the file name under which `keep_text` saves the text.
    """
    newer = _paths(workspace)[0]
    if disk.size(newer) > _MOST_BYTES:
        _rotate(workspace)
    if session.strip("0123456789abcdef-"):  # anything but a UUID is cleaned as it is for the store
        from membrick.stages.redact.credentials import safe_line

        session = safe_line(session)
    line = {"at": times.now(), "session_id": session, "trigger": trigger, "ids": ids, "bytes": size, "reason": reason}
    if source is not None:
        line["event"] = source and _id_of(source)
    if text_name and ids:
        line["text"] = text_name
    disk.append(newer, f"{jsontext.dumps(line)}\n".encode())


def new_text_name() -> str:
    """Return a unique file name for saving the text of one reply to an agent. Several log lines may refer to it."""
    return f"{time.time_ns():x}-{os.getpid():x}"


def keep_text(workspace: Workspace, name: str, text: str, scope_roots: Iterable[str]) -> None:
    """Save a copy of the text that an agent was given. Call `record` first, since cleanup deletes unlogged copies.

    This project is first registered with each other store in `scope_roots`, so that erasing a memory there finds the
    copy. If that fails, nothing is saved.
    """
    try:
        for root in scope_roots:
            if root != workspace.root:
                _note_reader(Workspace(root), workspace.root)
        if not disk.has_folder(folder := _texts_folder(workspace)):
            os.mkdir(folder, 0o700)
            disk.chown_to_folder_owner(folder)
        disk.write_atomically(f"{folder}/{name}", [text.encode(errors="replace")], durable=False)
    except (OSError, MembrickError):
        pass  # the agent must still get it


def read(workspace: Workspace) -> list[dict[str, Any]]:
    """Return the parsed log of memories given to agents, newest line first. Older releases' lines lack `event`."""
    return [line for path in _paths(workspace) for line in reversed(_read_lines(path))]


def text(workspace: Workspace, name: str) -> bytes | None:
    """Return the saved copy of a text that a hook gave to an agent, by its file name; None if there is no such copy."""
    if not name or name.strip("0123456789abcdef-") or not disk.has_folder(folder := _texts_folder(workspace)):
        return None
    return disk.read(f"{folder}/{name}")


def bytes_by_day(workspace: Workspace) -> dict[str, int]:
    """Return the bytes injected into agents on each local date, including days whose lines have been rotated out."""
    return _add_daily_bytes(disk.read_state(_totals_path(workspace)), read(workspace))


def readers(workspace: Workspace) -> list[str]:
    """Return the roots of other projects whose saved replies to agents may quote this workspace's memories."""
    return [os.fsdecode(root) for root in (disk.read(_readers_path(workspace)) or b"").split(b"\0") if root]


def forget_sessions(workspace: Workspace, sessions: set[str]) -> None:
    """Delete these sessions' lines from the log of memories given to agents, and the saved texts of those lines."""
    if not sessions:
        return
    for path in _paths(workspace):
        lines = _read_lines(path)
        kept = [line for line in lines if line["session_id"] not in sessions]
        if len(kept) < len(lines):
            disk.write_atomically(path, [f"{jsontext.dumps(line)}\n".encode() for line in kept], durable=False)
    forget_texts(workspace)


def forget_texts(workspace: Workspace, must_go: Callable[[list[str], bytes], bool] | None = None) -> None:
    """Delete each saved copy of text given to an agent if no log line refers to it, or if `must_go` returns True.

    `must_go` is called with the ids of the memories that the text quotes, and with the text's bytes.
    """
    folder = _texts_folder(workspace)
    names = disk.names(folder)  # before the lines are read, so that a hook's new text has its line among them
    sources: dict[str, list[str]] = {}
    for line in read(workspace) if names else ():
        sources.setdefault(line.get("text", ""), []).extend(line["ids"])
    for name in names:
        if name not in sources or (must_go and must_go(sources[name], text(workspace, name) or b"")):
            disk.remove(f"{folder}/{name}")


def _rotate(workspace: Workspace) -> None:
    """Rotate the log of memories given to agents, unless another hook is rotating it or just has.

    The oldest file and its saved texts are deleted; only its daily byte totals are kept.
    """
    newer, older = _paths(workspace)
    lock = disk.open_file(f"{workspace.state}/injections.lock", os.O_WRONLY | os.O_CREAT)
    try:
        if not system.try_lock(lock) or disk.size(newer) <= _MOST_BYTES:
            return
        leaving = _read_lines(older)
        os.replace(newer, older)
        totals = _add_daily_bytes(disk.read_state(_totals_path(workspace)), leaving)
        disk.write_state(_totals_path(workspace), dict(sorted(totals.items())[-_MOST_DAYS:]))
        forget_texts(workspace)
    finally:
        os.close(lock)


def _add_daily_bytes(totals: dict[str, int], lines: list[dict[str, Any]]) -> dict[str, int]:
    """Add each line's injected bytes to `totals` under its local date, and return `totals`."""
    for line in lines:
        day = time.strftime("%Y-%m-%d", time.localtime(line["at"] // 1000))
        totals[day] = totals.get(day, 0) + line["bytes"]
    return totals


def _note_reader(scope: Workspace, root: str) -> None:
    """Record in the workspace `scope` that the project at `root` saves texts that may quote `scope`'s memories."""
    if root not in readers(scope):
        disk.append(_readers_path(scope), os.fsencode(root) + b"\0")


def _id_of(source: str) -> str:
    """Return the memory id of the event with this source id."""
    from membrick.stages.identity import memory_id  # a hook that has queued an event has loaded it

    return memory_id(source)


def _paths(workspace: Workspace) -> tuple[str, str]:
    """Return the paths of the log of memories given to agents: the current file, then the rotated one."""
    return f"{workspace.state}/injections.jsonl", f"{workspace.state}/injections.1.jsonl"


def _texts_folder(workspace: Workspace) -> str:
    """Return the path of the folder that keeps a copy of each text that hooks gave to an agent."""
    return f"{workspace.state}/injected"


def _totals_path(workspace: Workspace) -> str:
    """Return the path of the file with daily totals of bytes given to agents, for log lines lost to rotation."""
    return f"{workspace.state}/injections-by-day.json"


def _readers_path(workspace: Workspace) -> str:
    """Return the path of the file listing other projects whose saved replies may quote this workspace's memories."""
    return f"{workspace.state}/given-in"


def _read_lines(path: str) -> list[dict[str, Any]]:
    """Return the parsed lines of one log file of memories given to agents, skipping any cut short by a full disk."""
    found = []
    for line in (disk.read(path) or b"").splitlines():
        try:
            parsed = jsontext.loads(line)
        except ValueError:
            continue
        if isinstance(parsed, dict) and parsed.keys() >= {"at", "session_id", "trigger", "ids", "bytes", "reason"}:
            found.append(parsed)
    return found
