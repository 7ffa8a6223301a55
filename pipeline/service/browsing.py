"""The methods of `MemoryService` that show what happened: the sessions, and what agents were given in them."""

from itertools import islice

from membrick.pipeline.ingest.drain import drain
from membrick.pipeline.recall.render.excerpt import as_text
from membrick.pipeline.recall.render.wording import opening
from membrick.pipeline.service import reading
from membrick.pipeline.service.arguments import When, moment, require_positive
from membrick.pipeline.service.errors import translated
from membrick.pipeline.service.results import Injection, SessionSummary, as_datetime
from membrick.pipeline.service.upkeep import Upkeep
from membrick.pipeline.state import injections
from membrick.pipeline.store import sides
from membrick.pipeline.store.reader import StoreReader

_TITLE_BYTES = 120
_SESSIONS = """SELECT id, provider, branch, started_at, ended_at FROM sessions s
    WHERE active_at >= ? AND EXISTS (SELECT 1 FROM captures WHERE session = s.id) ORDER BY started_at DESC LIMIT ?"""
_OWN_TURNS = """c.session = ? AND c.kind = 'turn' AND NOT c.hidden AND c.provenance NOT LIKE '%"subagent":%' """


class Browsing(Upkeep):
    @translated()
    def sessions(self, *, since: When | None = None, limit: int = 50) -> list[SessionSummary]:
        """Those in which something was captured, newest first."""
        require_positive(limit)
        self._migrate()
        with reading.stored(self._workspace) as store:
            if store is None:
                return []
            return [_summary(store, *row) for row in store.sql(_SESSIONS, moment(since) or 0, limit).fetchall()]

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

    def _migrate(self) -> None:
        """For what an older format cannot answer."""
        with reading.stored(self._workspace) as store:
            if store is None or store.is_migrated:
                return
        drain(self._workspace)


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
