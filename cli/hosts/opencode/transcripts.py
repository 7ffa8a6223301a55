"""opencode's past sessions. One database holds every project's, and account keys too, in tables that are never read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from membrick.cli.hosts.opencode.hook import PROVIDER, tool_of, typed
from membrick.cli.install.folders import moved
from membrick.cli.protocols.fields import Payload, as_dict, as_text
from membrick.cli.protocols.reading import COPY, GENERATED, UNFINISHED, UNREADABLE, Reading
from membrick.cli.protocols.transcript import Conversation, PastEvent, Transcripts
from membrick.config.base import jsontext

_BOOKKEEPING = "agent compaction file patch reasoning retry snapshot step-finish step-start subtask text".split()


class _Session(NamedTuple):
    id: str
    parent: str | None
    folder: str
    title: str
    created: int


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
            for session in sessions.values():
                if session.folder in ours:
                    reading.place = f"{path.name}: session {session.id}"
                    yield from _session_events(database, session, _started_by_person(session, sessions), reading)
    except sqlite3.Error as error:
        raise OSError(f"it is not a database of opencode's that Membrick knows ({error})") from None


def _open_read_only(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
    database.text_factory = lambda text: text.decode(errors="replace")
    return database


def _sessions(database: sqlite3.Connection) -> list[_Session]:
    query = "SELECT id, parent_id, directory, title, time_created FROM session ORDER BY time_created"
    return [_Session(*row) for row in database.execute(query)]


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
    is_fork = "(fork #" in as_text(session.title)
    task, last_word = "", ("", 0)  # a subagent's
    query = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    for key, when, data in database.execute(query, (session.id,)).fetchall():
        if is_fork and when < session.created:
            reading.leave_out(COPY)
            continue
        message = _parse_json_column(data, reading)
        texts = list[str]()
        for (stored,) in database.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", (key,)):
            yield from _part_events(talk, _parse_json_column(stored, reading), when, texts, reading)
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
