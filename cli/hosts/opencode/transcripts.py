"""opencode's past sessions. One database holds every project's, and account keys too, in tables that are never read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from membrick.cli.hosts.opencode.hook import PROVIDER, parse_tool_use, typed
from membrick.cli.install.folders import path_from_env
from membrick.cli.protocols.fields import Payload, as_dict, as_list, as_text, unpacked
from membrick.cli.protocols.reading import COPY, GENERATED, UNFINISHED, UNREADABLE, WITHDRAWN, TranscriptImport
from membrick.cli.protocols.transcript import Conversation, PastEvent, Transcripts
from membrick.config.base import jsontext

_BOOKKEEPING = "agent compaction file patch reasoning retry snapshot step-finish step-start subtask text".split()
_Message = tuple[str, int, Payload, list[Payload]]  # its id, its time, itself and its parts


class _Session(NamedTuple):
    """One session in opencode's database. `parent` is the id of the session that started it as a subagent."""

    id: str
    parent: str | None
    folder: str
    is_fork: bool
    created: int
    updated: int
    undone_from: str  # the first message that `/undo` took back. They stay in the database until the next prompt


def search(reading: TranscriptImport) -> Iterator[Path]:
    """Yield the paths of opencode's databases with a session of the workspace being imported, and unreadable ones."""
    for path in sorted(path_from_env("XDG_DATA_HOME", ".local/share").glob("opencode/opencode*.db")):
        try:
            with closing(_open_read_only(path)) as database:
                ours = any(reading.belongs(folder, path) for folder in {each.folder for each in _sessions(database)})
        except sqlite3.Error:
            ours = True  # so that the import says what is wrong with it
        if ours:
            yield path


def read(path: Path, reading: TranscriptImport) -> Iterator[PastEvent]:
    """Yield the events of this project's sessions in an opencode database, the latest session first.

    If all of the database's sessions ran in one folder, they are read whatever that folder is.
    """
    try:
        with closing(_open_read_only(path)) as database:
            sessions = {each.id: each for each in _sessions(database)}
            folders = {each.folder for each in sessions.values()}
            ours = folders if len(folders) == 1 else {folder for folder in folders if reading.belongs(folder, path)}
            for session in sorted(sessions.values(), key=lambda each: -each.updated):
                if session.folder in ours:
                    reading.current_location = f"{path.name}: session {session.id}"
                    yield from _session_events(database, session, _root_session_id(session, sessions), reading)
    except sqlite3.Error as error:
        raise OSError(f"it is not a database of opencode's that Membrick knows ({error})") from None


def _open_read_only(path: Path) -> sqlite3.Connection:
    """Open an SQLite database read-only, with invalid UTF-8 in its texts replaced."""
    database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
    database.text_factory = lambda text: text.decode(errors="replace")
    return database


def _tables(database: sqlite3.Connection) -> set[str]:
    """Return the names of the database's tables, along with those of its indexes, views and triggers."""
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master")}


def _sessions(database: sqlite3.Connection) -> list[_Session]:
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
                _Session(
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


def _root_session_id(session: _Session, sessions: dict[str, _Session]) -> str:
    """Return the id of the top session that a subagent's session descends from, or its own id if it has no parent."""
    for _ in sessions:  # bounded, whatever the links say
        if session.parent not in sessions:
            break
        session = sessions[session.parent]
    return session.parent or session.id


def _session_events(
    database: sqlite3.Connection, session: _Session, root_id: str, reading: TranscriptImport
) -> Iterator[PastEvent]:
    """Yield the turns, tool calls and summaries of one opencode session, filed under the session `root_id`.

    Messages that were undone, or that a fork copied, are left out.
    """
    talk = Conversation(PROVIDER, root_id)
    talk.cwd = session.folder
    talk.subagent = "subagent" if session.parent else ""
    task_id = ""  # of the message that gave a subagent its task
    subagent_answer = ("", 0)  # its latest text, and when
    is_undone = False
    for key, when, message, parts in _messages(database, session.id, reading):
        if is_undone := is_undone or key == session.undone_from:
            reading.leave_out(WITHDRAWN)
            continue
        if session.is_fork and when < session.created:
            reading.leave_out(COPY)
            continue
        texts = list[str]()
        for part in parts:
            yield from _part_events(talk, part, when, texts, reading)
        if not (text := "\n".join(texts)):
            continue
        if message.get("role") == "user" and talk.subagent:
            task_id = key
            reading.leave_out(GENERATED)
        elif message.get("role") == "user":
            yield from talk.prompt(typed(text), when, key)
        elif message.get("summary") is True:
            yield talk.summary(text, when)
        elif talk.subagent:
            subagent_answer = text, when
        else:
            talk.answer(text, when)
    if subagent_answer[0]:
        yield talk.subagent_answer(*subagent_answer, task_id)
    yield from talk.end_turn()


def _messages(database: sqlite3.Connection, session: str, reading: TranscriptImport) -> Iterator[_Message]:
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
    """Convert a message of opencode 2 to the data and the parts of one of opencode 1; both are empty if left out.

    The shape is from users' reports.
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


def _part_events(
    talk: Conversation, part: Payload, when: int, texts: list[str], reading: TranscriptImport
) -> Iterator[PastEvent]:
    """Take in one part of a message: yield the event of a finished tool call, or append a text part to `texts`."""
    kind = as_text(part.get("type"))
    state = as_dict(part.get("state"))
    if kind == "text" and not part.get("synthetic"):
        texts.append(as_text(part))
    elif kind == "tool" and part.get("tool") and state.get("status") in ("completed", "error"):
        yield talk.tool(parse_tool_use(part, has_run=True), as_dict(state.get("time")).get("end", when))
    elif kind == "tool":
        reading.leave_out(UNFINISHED)
    elif kind in _BOOKKEEPING:
        reading.leave_out(GENERATED)
    elif part:
        reading.not_understood(f"a part of type {kind!r}")


def _parse_json_column(data: object, reading: TranscriptImport) -> Payload:
    """Return the JSON object in a database value, or {} if it has none. Invalid JSON is counted as unreadable."""
    try:
        return as_dict(jsontext.loads(data if isinstance(data, bytes) else str(data).encode()))
    except (ValueError, RecursionError):
        reading.leave_out(UNREADABLE)
        return {}


TRANSCRIPTS = Transcripts(globs=("opencode*.db",), search=search, read=read)
