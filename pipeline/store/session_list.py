"""The queries behind browsing: which sessions there are, and what each holds in order."""

from collections.abc import Iterator
from typing import NamedTuple

from membrick.pipeline.store.in_force import VISIBLE
from membrick.pipeline.store.reader import Row, StoreReader

_SESSIONS = """SELECT id, provider, branch, started_at, ended_at FROM sessions s
    WHERE EXISTS (SELECT 1 FROM captures WHERE session = s.id)"""
_PERSONS_TURNS = f"""c.session = ? AND c.kind = 'turn' AND {VISIBLE}
    AND iif(json_valid(c.provenance), json_extract(c.provenance, '$.subagent'), NULL) IS NULL"""
# A result holds its call's input too, so a call is shown only if it has none.
_POSITIONS = """SELECT seq, kind, created_at FROM captures c WHERE session = ? AND NOT (kind = 'tool_call' AND EXISTS (
        SELECT 1 FROM captures r INDEXED BY captures_by_match WHERE r.match_key = c.match_key AND r.match_key != ''
        AND r.kind = 'tool_result' AND r.session = c.session AND r.created_at >= c.created_at))
    ORDER BY created_at, seq"""


class SessionRow(NamedTuple):
    id: str
    provider: str
    branch: str
    started_at: int
    ended_at: int | None


class Position(NamedTuple):
    """Where a capture stands in its session."""

    seq: int
    kind: str
    created_at: int


def select(
    store: StoreReader,
    *,
    since: int | None,
    before: int | None,
    branch: str | None,
    provider: str | None,
    limit: int,
    offset: int,
) -> list[SessionRow]:
    """The sessions in which something was captured, newest first. None sets no condition."""
    terms = {"active_at >= ?": since, "started_at < ?": before, "branch = ?": branch, "provider = ?": provider}
    given = {term: value for term, value in terms.items() if value is not None}
    query = f"{' AND '.join([_SESSIONS, *given])} ORDER BY started_at DESC, id LIMIT ? OFFSET ?"
    return list(map(SessionRow._make, store.sql(query, *given.values(), limit, offset)))


def get(store: StoreReader, session: str) -> SessionRow | None:
    """The session with this id, if something was captured in it."""
    found = store.sql(f"{_SESSIONS} AND id = ?", session).fetchone()
    return SessionRow._make(found) if found else None


def distinct_values(store: StoreReader, column: str) -> list[str]:
    """Each "branch" or each "provider" that a session has, the latest first."""
    query = f"SELECT {column} FROM sessions WHERE {column} != '' GROUP BY {column} ORDER BY max(active_at) DESC"
    return [value for (value,) in store.sql(query)]


def last_activity(store: StoreReader) -> dict[str, tuple[str, int]]:
    """The branch and the latest time of every session on record, even one with no capture."""
    return {session: (branch, at) for session, branch, at in store.sql("SELECT id, branch, active_at FROM sessions")}


def first_turns(store: StoreReader, session: str, limit: int) -> Iterator[Row]:
    """A session's first turns, without its subagents'."""
    return store.rows(f"{_PERSONS_TURNS} ORDER BY c.created_at LIMIT ?", session, limit)


def count_turns(store: StoreReader, session: str) -> int:
    """How many turns a session has, without its subagents'."""
    return int(store.sql(f"SELECT count(*) FROM captures c WHERE {_PERSONS_TURNS}", session).fetchone()[0])


def positions(store: StoreReader, session: str) -> Iterator[Position]:
    """All that a session holds, oldest first, with one place for a call and its result."""
    return map(Position._make, store.sql(_POSITIONS, session))


def first_from(store: StoreReader, session: str, kind: str, moment: int) -> Row | None:
    """A session's first capture of a kind at `moment` or later."""
    condition = "c.session = ? AND c.kind = ? AND c.created_at >= ? ORDER BY c.created_at LIMIT 1"
    return next(store.rows(condition, session, kind, moment), None)


def nearest(store: StoreReader, session: str, kind: str, moment: int, within: int) -> Row | None:
    """A session's capture of a kind that is nearest to `moment`, and `within` so many milliseconds of it."""
    condition = """c.session = ?1 AND c.kind = ?2 AND c.created_at BETWEEN ?3 - ?4 AND ?3 + ?4
        ORDER BY abs(c.created_at - ?3) LIMIT 1"""
    return next(store.rows(condition, session, kind, moment, within), None)
