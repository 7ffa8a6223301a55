"""Sessions as text for an agent: a short list, and one session's conversation in pages. Stored text is quoted."""

import os
from collections.abc import Iterator

from membrick.config import limits
from membrick.config.base import times
from membrick.config.base.errors import InputError
from membrick.config.workspace import Workspace
from membrick.pipeline.recall.render import prose
from membrick.pipeline.recall.render.excerpt import as_text, size
from membrick.pipeline.service import reading
from membrick.pipeline.service.history import sessions
from membrick.pipeline.service.quoting import block, local_date, quoted
from membrick.pipeline.service.results import SessionSummary
from membrick.pipeline.store import session_list
from membrick.pipeline.store.reader import Row, StoreReader
from membrick.stages.chunk import split

_REQUEST_BYTES = 85
_CONCLUSION_BYTES = 100
_BRANCHES_BYTES = 60
_MOST_NAMED_FILES = 2
_LINE_BYTES = 2000
_FRAME_BYTES = 700  # a page's own lines, and what JSON adds for the line breaks


def session_list_text(found: list[SessionSummary]) -> str:
    """Return a list of sessions as a block of text for an agent, or "No sessions." if it is empty.

    Each takes about 300 bytes: its id, date and branches, the request, the conclusion and the changed files.
    """
    lines = []
    for session in found:
        branches = prose.opening(", ".join(session.branches or filter(None, [session.branch])), _BRANCHES_BYTES)
        about = [f"session {session.session_id[:100]}", local_date(session.started_at.timestamp()), branches]
        lines.append(quoted(", ".join(filter(None, about))))
        fields = {
            "User": prose.opening(session.title, _REQUEST_BYTES),
            "Assistant": prose.opening(session.conclusion, _CONCLUSION_BYTES),
            "Changed": _file_names(session.files),
        }
        lines += [quoted(f"  {label}: {text}") for label, text in fields.items() if text]
    if not found:
        return "No sessions."
    return block("Sessions, newest first. read_session gives the conversation of one.", lines)


def session_page(workspace: Workspace, session_id: str, page: int | None) -> str:
    """Return one page of a session's conversation as a block of text for an agent, without tool output.

    Pages count from 1, and None means the last. Raise `InputError` for an unknown session or page.
    """
    reading.migrate(workspace)
    with reading.open_store(workspace) as store:
        store, session = sessions.require(store, session_id)
        pages = list(_pages(store, session.id))
    if page is not None and page > len(pages):
        raise InputError(f"that session has {len(pages)} page(s), and no page {page}", "Ask for an earlier one.")
    number = page or len(pages)
    return block(f"Page {number} of {len(pages)} of a session's conversation, oldest first.", pages[number - 1])


def _file_names(paths: tuple[str, ...]) -> str:
    """Return the base names of the first two paths, joined by a comma, with "and more" if there are others."""
    names = ", ".join(os.path.basename(path)[:40] for path in paths[:_MOST_NAMED_FILES])
    return f"{names}, and more" if len(paths) > _MOST_NAMED_FILES else names


def _pages(store: StoreReader, session: str) -> Iterator[list[str]]:
    """Yield the lines of each page of a session's conversation, filling every page up to its limit in bytes.

    Pages are counted from the start, so that a page keeps its number as the session grows.
    """
    page: list[str] = []
    room = limits.SESSION_PAGE_BYTES - _FRAME_BYTES
    used = 0
    for turn in session_list.persons_turns(store, session):
        heading = _turn_heading(turn)
        lines = list(_turn_lines(store, turn))
        turn_bytes = sum(map(size, [heading, *lines])) + len(lines) + 1
        if page and used + min(turn_bytes, room // 2) > room:
            yield page
            page = []
            used = 0
        for line in [heading, *lines]:
            if used + size(line) + 1 > room:
                yield page
                page = [f"{heading}, continued"]
                used = size(page[0]) + 1
            page.append(line)
            used += size(line) + 1
    yield page or ["Nothing was said in it: it has only tool calls, or its turns are hidden."]


def _turn_heading(turn: Row) -> str:
    """Return the line above a turn: its UTC time to the minute, any memory that supersedes it, and its id."""
    correction = f", superseded by {turn.superseded_by}" if turn.superseded_by else ""
    return f"{times.iso(turn.created_at)[:16]}Z{correction}, id {turn.id}"


def _turn_lines(store: StoreReader, turn: Row) -> Iterator[str]:
    """Yield a turn's whole text as quoted lines, with long lines cut in pieces."""
    for line in as_text(b"".join(store.pieces(turn))).splitlines():
        yield from filter(None, (quoted(piece.text.decode()) for piece in split(line.encode(), _LINE_BYTES)))
