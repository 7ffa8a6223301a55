"""The queries behind browsing: which sessions there are, and what each holds in order."""

from __future__ import annotations

from membrick.pipeline.store.in_force import IN_FORCE, VISIBLE
from membrick.pipeline.store.reader import BRANCH, FILES_AT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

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


class SessionRow:
    """A row of the table `sessions`. Times are in milliseconds, and `ended_at` is None if no end is known."""

    def __init__(self, session: str, provider: str, branch: str, started_at: int, ended_at: int | None) -> None:
        self.id = session
        self.provider = provider
        self.branch = branch
        self.started_at = started_at
        self.ended_at = ended_at


class Position:
    """A capture's row number, kind and time in milliseconds, which are enough to order and page a session."""

    __slots__ = ("created_at", "kind", "seq")

    def __init__(self, seq: int, kind: str, created_at: int) -> None:
        self.seq = seq
        self.kind = kind
        self.created_at = created_at


class SessionFilter:
    """A filter on sessions. None sets no condition, and `since` and `before` are in milliseconds.

    A session matches every branch that it worked on.
    """

    def __init__(
        self, *, since: int | None, before: int | None, branch: str | None, provider: str | None, path: str | None
    ) -> None:
        terms = {
            "active_at >= ?": since,
            "started_at < ?": before,
            f"? IN (SELECT s.branch UNION SELECT {BRANCH} FROM captures c WHERE c.session = s.id)": branch,
            "provider = ?": provider,
            f"id IN (SELECT f.session {FILES_AT})": path,
        }
        self.terms = {term: value for term, value in terms.items() if value is not None}


def select(store: StoreReader, wanted: SessionFilter, limit: int, offset: int) -> list[SessionRow]:
    """Return one page of the sessions that have captures and pass the filter `wanted`, newest first."""
    query = f"{' AND '.join([_SESSIONS, *wanted.terms])} ORDER BY started_at DESC, id LIMIT ? OFFSET ?"
    return [SessionRow(*found) for found in store.sql(query, *wanted.terms.values(), limit, offset)]


def count(store: StoreReader) -> int:
    """Return how many sessions have at least one capture."""
    return int(store.sql(f"SELECT count(*) FROM ({_SESSIONS})").fetchone()[0])


def with_id_prefix(store: StoreReader, prefix: str) -> list[SessionRow]:
    """Return up to two sessions whose id starts with `prefix`, which is enough to tell that it is ambiguous."""
    query = f"{_SESSIONS} AND substr(id, 1, ?) = ? LIMIT 2"
    return [SessionRow(*found) for found in store.sql(query, len(prefix), prefix)]


def branches(store: StoreReader, session: str) -> list[str]:
    """Return each git branch that a session worked on, in the order of first use."""
    query = f"""SELECT {BRANCH} AS name FROM captures c WHERE c.session = ? AND name != ''
        GROUP BY name ORDER BY min(c.created_at)"""
    return [name for (name,) in store.sql(query, session)]


def has_branch(store: StoreReader, branch: str) -> bool:
    """Return whether any stored turn took place on this git branch."""
    return bool(store.sql(f"SELECT 1 FROM captures c WHERE c.kind = 'turn' AND {BRANCH} = ?", branch).fetchone())


def last_answered_turns(store: StoreReader, session: str, limit: int) -> Iterator[Row]:
    """Return a session's latest answered turns, newest first, skipping hidden, superseded and subagent turns."""
    condition = f"{_PERSONS_TURNS} AND {IN_FORCE} AND c.reply_at NOTNULL ORDER BY c.created_at DESC LIMIT ?"
    return store.rows(condition, session, limit)


def persons_turns(store: StoreReader, session: str) -> Iterator[Row]:
    """Return all of a session's turns that are not hidden, without its subagents'; oldest first."""
    return store.rows(f"{_PERSONS_TURNS} ORDER BY c.created_at, c.seq", session)


def get(store: StoreReader, session: str) -> SessionRow | None:
    """Return the session with this id, or None if nothing was captured in it."""
    found = store.sql(f"{_SESSIONS} AND id = ?", session).fetchone()
    return SessionRow(*found) if found else None


def distinct_values(store: StoreReader, column: str) -> list[str]:
    """Return every branch or every provider that sessions have, latest first. `column` is "branch" or "provider"."""
    found = f"SELECT {column} AS name, active_at AS at FROM sessions"
    if column == "branch":  # the table has only the last that each was on
        found += f" UNION ALL SELECT {BRANCH}, c.created_at FROM captures c WHERE c.session != ''"
    query = f"SELECT name FROM ({found}) WHERE name != '' GROUP BY name ORDER BY max(at) DESC"
    return [name for (name,) in store.sql(query)]


def tool_names(store: StoreReader) -> list[str]:
    """Return the name of each tool that was called, in alphabetical order."""
    query = "SELECT DISTINCT tool FROM captures WHERE tool != '' ORDER BY tool COLLATE NOCASE"
    return [name for (name,) in store.sql(query)]


def last_activity(store: StoreReader) -> dict[str, tuple[str, int]]:
    """Return each session's branch and last active time (milliseconds) by its id, even if it has no capture."""
    return {session: (branch, at) for session, branch, at in store.sql("SELECT id, branch, active_at FROM sessions")}


def first_turns(store: StoreReader, session: str, limit: int) -> Iterator[Row]:
    """Return a session's first `limit` turns, skipping hidden, superseded and subagent turns."""
    return store.rows(f"{_PERSONS_TURNS} AND {IN_FORCE} ORDER BY c.created_at LIMIT ?", session, limit)


def count_turns(store: StoreReader, session: str) -> int:
    """Return how many turns a session has, without hidden ones and without its subagents'."""
    return int(store.sql(f"SELECT count(*) FROM captures c WHERE {_PERSONS_TURNS}", session).fetchone()[0])


def positions(store: StoreReader, session: str) -> Iterator[Position]:
    """Return the row number, kind and time of each capture in a session, oldest first.

    A tool call is left out if its result is stored.
    """
    return (Position(*found) for found in store.sql(_POSITIONS, session))


def turn_joined_by(store: StoreReader, session: str, memory: str) -> Row | None:
    """Return the session's turn into which the answer with the id `memory` was merged, or None if there is none."""
    return next(store.rows("c.session = ? AND c.kind = 'turn' AND c.joined = ?", session, memory), None)


def first_from(store: StoreReader, session: str, kind: str, moment: int) -> Row | None:
    """Return a session's first capture of a kind at `moment`, in milliseconds, or later; None if there is none."""
    condition = "c.session = ? AND c.kind = ? AND c.created_at >= ? ORDER BY c.created_at LIMIT 1"
    return next(store.rows(condition, session, kind, moment), None)


def nearest(store: StoreReader, session: str, kind: str, moment: int, within: int) -> Row | None:
    """Return a session's capture of a kind that is nearest to `moment`; None if none is `within` milliseconds."""
    condition = """c.session = ?1 AND c.kind = ?2 AND c.created_at BETWEEN ?3 - ?4 AND ?3 + ?4
        ORDER BY abs(c.created_at - ?3) LIMIT 1"""
    return next(store.rows(condition, session, kind, moment, within), None)
