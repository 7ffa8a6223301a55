"""opencode's past sessions. One database holds every project's, and account keys too, in tables that are never read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from membrick.cli.hosts.opencode.hook import PROVIDER, tool_of, typed
from membrick.cli.install.folders import moved
from membrick.cli.protocols.fields import Payload, as_dict, as_list, as_text, unpacked
from membrick.cli.protocols.reading import COPY, GENERATED, UNFINISHED, UNREADABLE, WITHDRAWN, Reading
from membrick.cli.protocols.transcript import Conversation, PastEvent, Transcripts
from membrick.config.base import jsontext

_BOOKKEEPING = "agent compaction file patch reasoning retry snapshot step-finish step-start subtask text".split()
_Message = tuple[str, int, Payload, list[Payload]]  # its id, its time, itself and its parts


class _Session(NamedTuple):
    id: str
    parent: str | None
    folder: str
    is_fork: bool
    created: int
    updated: int
    undone_from: str  # the first message that `/undo` took back. They stay in the database until the next prompt


def search(reading: Reading) -> Iterator[Path]:
    for path in sorted(moved("XDG_DATA_HOME", ".local/share").glob("opencode/opencode*.db")):
        try:
            with closing(_open_read_only(path)) as database:
                ours = any(reading.belongs(folder, path) for folder in {each.folder for each in _sessions(database)})
        except sqlite3.Error:
            ours = True  # so that the import says what is wrong with it
        if ours:
            yield path


def read(path: Path, reading: Reading) -> Iterator[PastEvent]:
    """The events of this project's sessions, or of all if the database has those of one folder alone."""
    try:
        with closing(_open_read_only(path)) as database:
            sessions = {each.id: each for each in _sessions(database)}
            folders = {each.folder for each in sessions.values()}
            ours = folders if len(folders) == 1 else {folder for folder in folders if reading.belongs(folder, path)}
            for session in sorted(sessions.values(), key=lambda each: -each.updated):
                if session.folder in ours:
                    reading.place = f"{path.name}: session {session.id}"
                    yield from _session_events(database, session, _started_by_person(session, sessions), reading)
    except sqlite3.Error as error:
        raise OSError(f"it is not a database of opencode's that Membrick knows ({error})") from None


def _open_read_only(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
    database.text_factory = lambda text: text.decode(errors="replace")
    return database


def _tables(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master")}


def _sessions(database: sqlite3.Connection) -> list[_Session]:
    """The sessions of opencode 1, then those of opencode 2."""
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


def _started_by_person(session: _Session, sessions: dict[str, _Session]) -> str:
    """The id of the top session that this one descends from."""
    for _ in sessions:  # bounded, whatever the links say
        if session.parent not in sessions:
            break
        session = sessions[session.parent]
    return session.parent or session.id


def _session_events(database: sqlite3.Connection, session: _Session, top: str, reading: Reading) -> Iterator[PastEvent]:
    talk = Conversation(PROVIDER, top)
    talk.cwd = session.folder
    talk.subagent = "subagent" if session.parent else ""
    task, last_word = "", ("", 0)  # a subagent's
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
        if not (said := "\n".join(texts)):
            continue
        if message.get("role") == "user" and talk.subagent:
            task = key
            reading.leave_out(GENERATED)
        elif message.get("role") == "user":
            yield from talk.prompt(typed(said), when, key)
        elif message.get("summary") is True:
            yield talk.summary(said, when)
        elif talk.subagent:
            last_word = said, when
        else:
            talk.answer(said, when)
    if last_word[0]:
        yield talk.subagent_answer(*last_word, task)
    yield from talk.end_turn()


def _messages(database: sqlite3.Connection, session: str, reading: Reading) -> Iterator[_Message]:
    """A session's messages in the form of opencode 1: its own, then those that only opencode 2 has."""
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


def _from_version_2(kind: str, data: Payload, reading: Reading) -> tuple[Payload, list[Payload]]:
    """A message of opencode 2, as a message of opencode 1 and its parts. The shape is from users' reports."""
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
    talk: Conversation, part: Payload, when: int, texts: list[str], reading: Reading
) -> Iterator[PastEvent]:
    kind = as_text(part.get("type"))
    state = as_dict(part.get("state"))
    if kind == "text" and not part.get("synthetic"):
        texts.append(as_text(part))
    elif kind == "tool" and part.get("tool") and state.get("status") in ("completed", "error"):
        yield talk.tool(tool_of(part, has_run=True), as_dict(state.get("time")).get("end", when))
    elif kind == "tool":
        reading.leave_out(UNFINISHED)
    elif kind in _BOOKKEEPING:
        reading.leave_out(GENERATED)
    elif part:
        reading.not_understood(f"a part of type {kind!r}")


def _parse_json_column(data: object, reading: Reading) -> Payload:
    try:
        return as_dict(jsontext.loads(data if isinstance(data, bytes) else str(data).encode()))
    except (ValueError, RecursionError):
        reading.leave_out(UNREADABLE)
        return {}


TRANSCRIPTS = Transcripts(globs=("opencode*.db",), search=search, read=read)
