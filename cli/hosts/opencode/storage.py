"""Reading opencode's database. It holds every project's sessions, and account keys too, in tables never read here."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from membrick.cli.protocols.fields import Payload, as_dict, as_list, as_text, unpacked
from membrick.cli.protocols.reading import COPY, GENERATED, UNREADABLE, TranscriptImport
from membrick.config.base import jsontext

Message = tuple[str, int, Payload, list[Payload]]  # its id, its time, itself and its parts


class Session(NamedTuple):
    """One session in opencode's database. `parent` is the id of the session that started it as a subagent."""

    id: str
    parent: str | None
    folder: str
    is_fork: bool
    created: int
    updated: int
    undone_from: str  # the first message that `/undo` took back. They stay in the database until the next prompt


def open_read_only(path: Path) -> sqlite3.Connection:
    """Open an SQLite database read-only, with invalid UTF-8 in its texts replaced."""
    database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
    database.text_factory = lambda text: text.decode(errors="replace")
    return database


def _tables(database: sqlite3.Connection) -> set[str]:
    """Return the names of the database's tables, along with those of its indexes, views and triggers."""
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master")}


def read_sessions(database: sqlite3.Connection) -> list[Session]:
    """Return all sessions in the database, oldest first: those of opencode 1, then those of opencode 2."""
    tables = _tables(database)
    found = []
    for table in [name for name in ("session", "session_v2") if name in tables] or ["session"]:
        rows = database.execute(f"SELECT * FROM {table} ORDER BY time_created, id")
        names = [column[0] for column in rows.description]
        for row in (dict(zip(names, values, strict=True)) for values in rows):
            created = row["time_created"]
            updated = row.get("time_updated")
            found.append(
                Session(
                    row["id"],
                    row.get("parent_id"),
                    row.get("directory", ""),
                    is_fork=bool(row.get("fork_session_id")) or "(fork #" in as_text(row.get("title")),
                    created=created,
                    updated=updated if isinstance(updated, int) else 0,
                    undone_from=as_text(as_dict(unpacked(row.get("revert"))).get("messageID")),
                )
            )
    return found


def read_messages(database: sqlite3.Connection, session: str, reading: TranscriptImport) -> Iterator[Message]:
    """Yield each message of the session with this id, as its id, its time, its data and its parts.

    Those of opencode 1 come first, then those that only opencode 2 has, converted to the same form.
    """
    tables = _tables(database)
    seen = set()
    query = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    for key, when, data in database.execute(query, (session,)).fetchall() if "message" in tables else []:
        parts = database.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", (key,))
        seen |= {key, when}
        yield key, when, _parse_json_column(data, reading), [_parse_json_column(part, reading) for (part,) in parts]
    if not {"session_v2", "session_message"} <= tables:
        return
    query = "SELECT id, time_created, type, data FROM session_message WHERE session_id = ? ORDER BY seq"
    for key, when, kind, data in database.execute(query, (session,)).fetchall():
        if key in seen or when in seen:  # the upgrade carried it over
            reading.leave_out(COPY)
        else:
            yield key, when, *_from_version_2(as_text(kind), _parse_json_column(data, reading), reading)


def _from_version_2(kind: str, data: Payload, reading: TranscriptImport) -> tuple[Payload, list[Payload]]:
    """Convert an opencode 2 message of type `kind` to opencode 1's format: (message fields, content parts).

    Both are empty for a message that is not imported. Our knowledge of version 2's format comes from users' reports.
    """
    if kind == "user":
        return {"role": kind}, [{"type": "text", "text": data.get("text")}]
    if kind == "assistant":
        return {"role": kind}, [_part_from_version_2(as_dict(block)) for block in as_list(data.get("content"))]
    if kind == "compaction":
        return {"summary": True}, [{"type": "text", "text": data.get("summary")}]
    if kind == "shell":  # the person ran it, with `!`
        output = as_dict(data.get("output")).get("output", data.get("output"))
        state = {"status": "completed", "input": {"command": data.get("command")}, "output": output}
        return {}, [{"type": "tool", "tool": "bash", "state": state | {"metadata": {"exit": data.get("exit")}}}]
    if kind in ("synthetic", "system", "skill", "idle") or kind.endswith("-switched"):
        reading.leave_out(GENERATED)
    else:
        reading.not_understood(f"a message of type {kind!r}")
    return {}, []


def _part_from_version_2(block: Payload) -> Payload:
    """Convert a content block of opencode 2 to a message part of opencode 1. Only a tool call's shape differs."""
    if block.get("type") != "tool":
        return block
    state = as_dict(block.get("state"))
    outcome = {
        "output": state.get("content"),
        "error": as_dict(state.get("error")).get("message", state.get("error")),
        "metadata": state.get("metadata") or state.get("structured"),
    }
    return {"type": "tool", "tool": block.get("name"), "callID": block.get("id"), "state": state | outcome}


def _parse_json_column(data: object, reading: TranscriptImport) -> Payload:
    """Return the JSON object in a database value, or {} if it has none. Invalid JSON is counted as unreadable."""
    try:
        return as_dict(jsontext.loads(data if isinstance(data, bytes) else str(data).encode()))
    except (ValueError, RecursionError):
        reading.leave_out(UNREADABLE)
        return {}
