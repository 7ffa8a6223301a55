"""The methods of `MemoryService` that show what happened: the sessions, and what agents were given in them."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from itertools import islice, pairwise

from membrick.config.base import times
from membrick.config.base.errors import InputError
from membrick.config.user import notes_workspace
from membrick.config.workspace import Workspace
from membrick.pipeline.recall.render.excerpt import as_text
from membrick.pipeline.recall.render.prose import opening
from membrick.pipeline.service import reading
from membrick.pipeline.service.arguments import When, moment, require_positive
from membrick.pipeline.service.errors import translated
from membrick.pipeline.service.history import paging
from membrick.pipeline.service.results import Conversation, Day, Event, Injection, SessionSummary, TextPage, as_datetime
from membrick.pipeline.service.upkeep import Upkeep
from membrick.pipeline.state import injections
from membrick.pipeline.store import sides
from membrick.pipeline.store.reader import Row, StoreReader, Where
from membrick.stages import layout

_TITLE_BYTES = 120
_SAME_MOMENT = 10_000  # milliseconds between a hook's capture and its answer, at most
_SESSIONS = """SELECT id, provider, branch, started_at, ended_at FROM sessions s
    WHERE EXISTS (SELECT 1 FROM captures WHERE session = s.id)"""
_OWN_TURNS = """c.session = ? AND c.kind = 'turn' AND NOT c.hidden AND c.provenance NOT LIKE '%"subagent":%' """


class Browsing(Upkeep):
    @translated()
    def sessions(
        self,
        *,
        since: When | None = None,
        before: When | None = None,
        branch: str | None = None,
        provider: str | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> list[SessionSummary]:
        """Those in which something was captured, newest first."""
        require_positive(limit)
        self._migrate()
        terms = {
            "active_at >= ?": moment(since),
            "started_at < ?": moment(before),
            "branch = ?": branch,
            "provider = ?": provider,
        }
        given = {term: value for term, value in terms.items() if value is not None}
        query = f"{' AND '.join([_SESSIONS, *given])} ORDER BY started_at DESC, id LIMIT ? OFFSET ?"
        with reading.stored(self._workspace) as store:
            if store is None:
                return []
            return [_summary(store, *row) for row in store.sql(query, *given.values(), limit, offset).fetchall()]

    @translated()
    def session_labels(self) -> dict[str, list[str]]:
        """Each `branch` and each `provider` that a session has, the latest first."""
        self._migrate()
        query = "SELECT {0} FROM sessions WHERE {0} != '' GROUP BY {0} ORDER BY max(active_at) DESC"
        with reading.stored(self._workspace) as store:
            return {
                label: [value for (value,) in store.sql(query.format(label))] if store else []
                for label in ("branch", "provider")
            }

    @translated()
    def conversation(self, session_id: str, *, page: int = 1, around: str | None = None) -> Conversation:
        """A page of a session, hidden memories too: the one that holds the memory `around`, if that is given."""
        require_positive(page)
        self._migrate()
        with reading.stored(self._workspace) as store:
            found = store and store.sql(f"{_SESSIONS} AND id = ?", session_id).fetchone()
            if not store or not found:
                raise InputError(
                    f"no session has the id {session_id[:80]!r}", "Nothing was captured in it, or it is forgotten."
                )
            session = _summary(store, *found)
            pages = list(paging.pages_of(store, session_id, session.provider))
            page = min(page, len(pages))
            sought = store.get(around) if around else None
            if sought and sought.session == session_id:
                page = sum((each[0].created_at, each[0].seq) <= sought.order for each in pages) or 1
            rows = {row.seq: row for place in pages[page - 1] for row in store.rows("c.seq = ?", place.seq)}
            if sought and sought.session == session_id:
                rows[sought.seq] = sought  # even a call that its result would stand for
            in_order = sorted(rows.values(), key=lambda row: row.order)
            boundaries = paging.boundaries(pages, session.provider)
            return Conversation(
                session=session,
                events=tuple(paging.event(store, row, self._workspace.root) for row in in_order),
                page=page,
                pages=len(pages),
                since=boundaries[page - 1],
                until=boundaries[page],
                turns_come_last=paging.turns_come_last(session.provider),
            )

    @translated()
    def events(self, *ids: str) -> list[Event]:
        """Those of these memories that are still kept, in the order given. It takes whole ids."""
        found: dict[str, Event] = {}
        for workspace in filter(None, [self._own_notes(), self._workspace]):
            with reading.stored(workspace) as store:
                if store:
                    found |= {row.id: paging.event(store, row, workspace.root) for row in map(store.get, ids) if row}
        return [found[memory] for memory in ids if memory in found]

    @translated()
    def text_page(self, memory_id: str, *, offset: int = 0, limit: int = 65_536) -> TextPage:
        """About `limit` bytes of a memory's text, from the byte `offset` on."""
        require_positive(limit)
        workspace = self._holder(memory_id)
        with reading.stored(workspace) as store:
            return paging.text_page(*reading.find(store, memory_id), workspace.root, offset, limit)

    @translated()
    def injected(self, *, session_id: str | None = None, limit: int = 20) -> list[Injection]:
        """What hooks gave agents, newest first, with the silences."""
        require_positive(limit)
        lines = injections.read(self._workspace) if self._workspace.open() else []
        return [
            Injection(
                at=as_datetime(line["at"]),
                session_id=line["session_id"],
                trigger=line["trigger"],
                ids=tuple(line["ids"]),
                bytes=line["bytes"],
                reason=line["reason"],
            )
            for line in islice((line for line in lines if session_id in (None, line["session_id"])), limit)
        ]

    @translated()
    def occasions(self, given: Sequence[Injection]) -> list[Event | None]:
        """For each injection, the stored prompt or call that it answered, as judged by time."""
        with reading.stored(self._workspace) as store:
            if store is None:
                return [None] * len(given)
            rows = (_occasion(store, injection) for injection in given)
            return [paging.event(store, row, self._workspace.root) if row else None for row in rows]

    @translated()
    def activity(self, *, days: int = 30) -> list[Day]:
        """For each of the last local days, oldest first."""
        require_positive(days)
        now = times.now()
        midnights = [times.day_start(now, later) for later in range(1 - days, 2)]
        injected = Counter[date]()
        for line in injections.read(self._workspace) if self._workspace.open() else []:
            injected[_date(line["at"])] += line["bytes"]
        with reading.stored(self._workspace) as store:
            return [
                Day(
                    date=_date(start),
                    captures=store.count(Where(since=start, before=end, hidden=None)) if store else 0,
                    injected_bytes=injected[_date(start)],
                )
                for start, end in pairwise(midnights)
            ]

    def _own_notes(self) -> Workspace | None:
        own = notes_workspace()
        return own if own and own.root != self._workspace.root and own.has_data() else None

    def _holder(self, memory: str) -> Workspace:
        """This workspace, or else that of the person's own notes."""
        for workspace in filter(None, [self._workspace, self._own_notes()]):
            try:
                with reading.stored(workspace) as store:
                    reading.find(store, memory)
                return workspace
            except reading.UnknownIdError as error:
                unknown = error
        raise unknown

    def _migrate(self) -> None:
        """For what an older format cannot answer."""
        with reading.stored(self._workspace) as store:
            if store is None or store.is_migrated:
                return
        from membrick.pipeline.ingest.drain import drain

        drain(self._workspace)


def _date(at: int) -> date:
    return date.fromtimestamp(at / 1000)


def _occasion(store: StoreReader, injection: Injection) -> Row | None:
    kind = layout.TURN if injection.trigger in ("brief", "prompt") else layout.TOOL_RESULT
    at = moment(injection.at)
    following = "c.session = ? AND c.kind = ? AND c.created_at >= ? ORDER BY c.created_at LIMIT 1"
    row = next(store.rows(following, injection.session_id, kind, at), None)
    if row and kind == layout.TURN and paging.turns_come_last(row.provider):
        return row
    nearest = """c.session = ?1 AND c.kind = ?2 AND c.created_at BETWEEN ?3 - ?4 AND ?3 + ?4
        ORDER BY abs(c.created_at - ?3) LIMIT 1"""
    return next(store.rows(nearest, injection.session_id, kind, at, _SAME_MOMENT), None)


def _summary(
    store: StoreReader, session: str, provider: str, branch: str, start: int, end: int | None
) -> SessionSummary:
    prompts = (
        sides.asked(store, row, 2000) for row in store.rows(f"{_OWN_TURNS} ORDER BY c.created_at LIMIT 5", session)
    )
    title = " ".join(as_text(next(filter(None, prompts), b"")).split())
    return SessionSummary(
        session_id=session,
        provider=provider,
        branch=branch or None,
        started_at=as_datetime(start),
        ended_at=None if end is None else as_datetime(end),
        title=opening(title, _TITLE_BYTES),
        turns=store.sql(f"SELECT count(*) FROM captures c WHERE {_OWN_TURNS}", session).fetchone()[0],
    )
