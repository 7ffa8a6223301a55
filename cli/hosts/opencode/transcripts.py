"""opencode's past sessions as events to import."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from membrick.cli.hosts.opencode.hook import PROVIDER, parse_tool_use, typed
from membrick.cli.hosts.opencode.storage import Session, open_read_only, read_messages, read_sessions
from membrick.cli.install.folders import path_from_env
from membrick.cli.protocols.fields import Payload, as_dict, as_text
from membrick.cli.protocols.reading import COPY, GENERATED, UNFINISHED, WITHDRAWN, TranscriptImport
from membrick.cli.protocols.transcript import Conversation, PastEvent, Transcripts

_BOOKKEEPING = "agent compaction file patch reasoning retry snapshot step-finish step-start subtask text".split()


def search(reading: TranscriptImport) -> Iterator[Path]:
    """Yield the path of each opencode database that has a session of the workspace being imported, or is unreadable."""
    for path in sorted(path_from_env("XDG_DATA_HOME", ".local/share").glob("opencode/opencode*.db")):
        try:
            with closing(open_read_only(path)) as database:
                ours = any(
                    reading.belongs(folder, path) for folder in {each.folder for each in read_sessions(database)}
                )
        except sqlite3.Error:
            ours = True  # so that the import says what is wrong with it
        if ours:
            yield path


def read(path: Path, reading: TranscriptImport) -> Iterator[PastEvent]:
    """Yield the events of this project's sessions in an opencode database, the latest session first.

    If all of the database's sessions ran in one folder, they are read whatever that folder is.
    """
    try:
        with closing(open_read_only(path)) as database:
            sessions = {each.id: each for each in read_sessions(database)}
            folders = {each.folder for each in sessions.values()}
            ours = folders if len(folders) == 1 else {folder for folder in folders if reading.belongs(folder, path)}
            for session in sorted(sessions.values(), key=lambda each: -each.updated):
                if session.folder in ours:
                    reading.current_location = f"{path.name}: session {session.id}"
                    yield from _session_events(database, session, _root_session_id(session, sessions), reading)
    except sqlite3.Error as error:
        raise OSError(f"it is not a database of opencode's that Membrick knows ({error})") from None


def _root_session_id(session: Session, sessions: dict[str, Session]) -> str:
    """Return the id of the top session that a subagent's session descends from, or its own id if it has no parent."""
    for _ in sessions:  # bounded, whatever the links say
        if session.parent not in sessions:
            break
        session = sessions[session.parent]
    return session.parent or session.id


def _session_events(
    database: sqlite3.Connection, session: Session, root_id: str, reading: TranscriptImport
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
    for key, when, message, parts in read_messages(database, session.id, reading):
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


TRANSCRIPTS = Transcripts(globs=("opencode*.db",), search=search, read=read)
