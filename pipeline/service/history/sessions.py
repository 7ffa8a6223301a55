"""Listing sessions, and reading them and their memories a page at a time."""

from membrick.config.base.errors import InputError
from membrick.config.scopes import scopes_of
from membrick.config.workspace import Workspace
from membrick.pipeline.recall.render import prose
from membrick.pipeline.recall.render.excerpt import as_text
from membrick.pipeline.service import reading
from membrick.pipeline.service.history import paging
from membrick.pipeline.service.results import Conversation, SessionSummary, ShownEvent, TextPage, as_datetime
from membrick.pipeline.store import session_list, sessions, sides
from membrick.pipeline.store.other_scopes import UnlessDamaged
from membrick.pipeline.store.reader import Row, StoreReader
from membrick.pipeline.store.session_list import SessionFilter, SessionRow

_TITLE_BYTES = 120
_CONCLUSION_BYTES = 140
_MOST_FILES = 10
_PROMPT_BYTES = 2000
_TURNS_READ = 5


def summaries(workspace: Workspace, wanted: SessionFilter, limit: int, offset: int) -> list[SessionSummary]:
    """Return summaries of the sessions that pass the filter, newest first, skipping the first `offset`."""
    reading.migrate(workspace)
    with reading.open_store(workspace) as store:
        if store is None:
            return []
        return [_summary(store, session) for session in session_list.select(store, wanted, limit, offset)]


def whole_id(workspace: Workspace, session_id: str | None) -> str | None:
    """Return the whole id of the session whose id starts with `session_id`, or the argument if there is none.

    Raise `InputError` if several sessions' ids start so.
    """
    if session_id is None or len(session_id) < reading.SHORTEST_PREFIX:
        return session_id
    with reading.open_store(workspace) as store:
        if store is None or not store.is_migrated or session_list.get(store, session_id):
            return session_id
        found = session_list.with_id_prefix(store, session_id)
    if len(found) > 1:
        raise InputError(f"several sessions' ids start with {session_id[:80]!r}", "Give more of it.")
    return found[0].id if found else session_id


def require(store: StoreReader | None, session_id: str) -> tuple[StoreReader, SessionRow]:
    """Return the store and the row of the session with this whole id. Raise `InputError` if there is none."""
    session = session_list.get(store, session_id) if store else None
    if store is None or session is None:
        raise InputError(
            f"no session has the id {session_id[:80]!r}", "Nothing was captured in it, or it is forgotten."
        )
    return store, session


def conclusion(store: StoreReader, session: str, budget_bytes: int) -> tuple[Row | None, str]:
    """Return a session's last turn whose answer has a closing message, and that message's gist on one line.

    The gist takes about `budget_bytes`. Return (None, "") if none of the last few turns has one.
    """
    for turn in session_list.last_answered_turns(store, session, _TURNS_READ):
        if said := prose.closing_message(as_text(sides.answer_or_output(store, turn))):
            return turn, " ".join(prose.gist(said, (), budget_bytes).split())
    return None, ""


def labels(workspace: Workspace) -> dict[str, list[str]]:
    """Return the distinct values of `branch` and of `provider` among the sessions, the latest first."""
    reading.migrate(workspace)
    with reading.open_store(workspace) as store:
        return {label: session_list.distinct_values(store, label) if store else [] for label in ("branch", "provider")}


def conversation(workspace: Workspace, session_id: str, page: int, around: str | None) -> Conversation:
    """Return one page of a session's events, counted from 1. A page past the end gives the last.

    If `around` is the id of a memory in the session, return the page that holds that memory instead.
    """
    reading.migrate(workspace)
    with reading.open_store(workspace) as store:
        store, session = require(store, session_id)
        pages = list(paging.pages_of(store, session_id, session.provider))
        page = min(page, len(pages))
        sought = store.get(around) if around else None
        if sought and sought.session == session_id:
            page = sum((each[0].created_at, each[0].seq) <= sought.order for each in pages) or 1
        rows = {row.seq: row for position in pages[page - 1] if (row := store.at_seq(position.seq))}
        if sought and sought.session == session_id:
            rows[sought.seq] = sought  # even a call that its result would stand for
        in_order = sorted(rows.values(), key=lambda row: row.order)
        boundaries = paging.boundaries(pages, session.provider)
        return Conversation(
            session=_summary(store, session),
            events=tuple(paging.shown_event(store, row, workspace.root) for row in in_order),
            page=page,
            pages=len(pages),
            since=boundaries[page - 1],
            until=boundaries[page],
            turns_come_last=paging.turns_come_last(session.provider),
        )


def events(workspace: Workspace, ids: tuple[str, ...]) -> list[ShownEvent]:
    """Return the memories with these whole ids as `ShownEvent`s, in order, skipping ids that no scope has."""
    found: dict[str, ShownEvent] = {}
    for scope in reversed(scopes_of(workspace)):
        with UnlessDamaged(scope.workspace, workspace), reading.open_store(scope.workspace) as store:
            if store:
                found |= {
                    row.id: paging.shown_event(store, row, scope.workspace.root) for row in map(store.get, ids) if row
                }
    return [found[memory] for memory in ids if memory in found]


def text_page(workspace: Workspace, memory_id: str, offset: int, limit: int) -> TextPage:
    """Return about `limit` bytes of a memory's text, from the byte `offset` on, from whichever scope has it."""
    holder = reading.workspace_of(workspace, memory_id)
    with reading.open_store(holder) as store:
        return paging.text_page(*reading.find(store, memory_id), holder.root, offset, limit)


def _summary(store: StoreReader, session: SessionRow) -> SessionSummary:
    """Return a session's summary, reading its title, conclusion, branches and changed files from the store."""
    turns = session_list.first_turns(store, session.id, _TURNS_READ)
    prompts = (sides.prompt_or_input(store, row, _PROMPT_BYTES) for row in turns)
    title = " ".join(as_text(next(filter(None, prompts), b"")).split())
    return SessionSummary(
        session_id=session.id,
        provider=session.provider,
        branch=session.branch or None,
        started_at=as_datetime(session.started_at),
        ended_at=None if session.ended_at is None else as_datetime(session.ended_at),
        title=prose.opening(title, _TITLE_BYTES),
        turns=session_list.count_turns(store, session.id),
        branches=tuple(session_list.branches(store, session.id)),
        conclusion=conclusion(store, session.id, _CONCLUSION_BYTES)[1],
        files=tuple(sessions.changed_files(store, session.id, _MOST_FILES, since=2**62)),
    )
