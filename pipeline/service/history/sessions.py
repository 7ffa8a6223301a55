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
    """The sessions that meet the conditions, newest first."""
    reading.migrate(workspace)
    with reading.stored(workspace) as store:
        return (
            [_summary(store, session) for session in session_list.select(store, wanted, limit, offset)] if store else []
        )


def whole_id(workspace: Workspace, session_id: str | None) -> str | None:
    """The id of the one session that starts so; or else the id as it was given."""
    if session_id is None or len(session_id) < reading.SHORTEST_PREFIX:
        return session_id
    with reading.stored(workspace) as store:
        if store is None or not store.is_migrated or session_list.get(store, session_id):
            return session_id
        found = session_list.with_id_prefix(store, session_id)
    if len(found) > 1:
        raise InputError(f"several sessions' ids start with {session_id[:80]!r}", "Give more of it.")
    return found[0].id if found else session_id


def require(store: StoreReader | None, session_id: str) -> tuple[StoreReader, SessionRow]:
    """The store and the session with this whole id. Raises if there is none."""
    session = session_list.get(store, session_id) if store else None
    if store is None or session is None:
        raise InputError(
            f"no session has the id {session_id[:80]!r}", "Nothing was captured in it, or it is forgotten."
        )
    return store, session


def conclusion(store: StoreReader, session: str, budget: int) -> tuple[Row | None, str]:
    """A session's last turn that concluded something, and the start of what it concluded."""
    for turn in session_list.last_answered_turns(store, session, _TURNS_READ):
        if said := prose.closing_message(as_text(sides.answer_or_output(store, turn))):
            return turn, " ".join(prose.gist(said, (), budget).split())
    return None, ""


def labels(workspace: Workspace) -> dict[str, list[str]]:
    """Each `branch` and each `provider` that a session has, the latest first."""
    reading.migrate(workspace)
    with reading.stored(workspace) as store:
        return {label: session_list.distinct_values(store, label) if store else [] for label in ("branch", "provider")}


def conversation(workspace: Workspace, session_id: str, page: int, around: str | None) -> Conversation:
    """A page of a session: the one that holds the memory `around`, if that is given."""
    reading.migrate(workspace)
    with reading.stored(workspace) as store:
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
            events=tuple(paging.event(store, row, workspace.root) for row in in_order),
            page=page,
            pages=len(pages),
            since=boundaries[page - 1],
            until=boundaries[page],
            turns_come_last=paging.turns_come_last(session.provider),
        )


def events(workspace: Workspace, ids: tuple[str, ...]) -> list[ShownEvent]:
    """Those of these memories that some scope still keeps, in the order given."""
    found: dict[str, ShownEvent] = {}
    for scope in reversed(scopes_of(workspace)):
        with UnlessDamaged(scope.workspace, workspace), reading.stored(scope.workspace) as store:
            if store:
                found |= {row.id: paging.event(store, row, scope.workspace.root) for row in map(store.get, ids) if row}
    return [found[memory] for memory in ids if memory in found]


def text_page(workspace: Workspace, memory_id: str, offset: int, limit: int) -> TextPage:
    """About `limit` bytes of a memory's text, from the byte `offset` on."""
    holder = reading.holder(workspace, memory_id)
    with reading.stored(holder) as store:
        return paging.text_page(*reading.find(store, memory_id), holder.root, offset, limit)


def _summary(store: StoreReader, session: SessionRow) -> SessionSummary:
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
