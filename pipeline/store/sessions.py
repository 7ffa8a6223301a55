"""Reading sessions: their records, their turns and their files."""

from __future__ import annotations

from membrick.pipeline.store.in_force import IN_FORCE
from membrick.pipeline.store.reader import BRANCH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.store.reader import Row, StoreReader


def turns(store: StoreReader, session: str, limit: int) -> list[Row]:
    """Return a session's latest `limit` turns that are neither hidden nor superseded, oldest first."""
    condition = f"c.session = ? AND c.kind = 'turn' AND {IN_FORCE} ORDER BY c.created_at DESC, c.seq DESC LIMIT ?"
    return list(store.rows(condition, session, limit))[::-1]


def changed_files(store: StoreReader, session: str, limit: int, since: int = 0) -> list[str]:
    """Return the paths of up to `limit` files that a session changed.

    First come those edited from `since` (milliseconds) on, in order of their first edit; then the rest, latest first.
    """
    query = f"""SELECT f.path FROM files f CROSS JOIN captures c ON c.seq = f.capture
        WHERE f.session = ? AND f.changed = 1 AND {IN_FORCE}
        GROUP BY f.path
        ORDER BY min(CASE WHEN c.created_at >= ? THEN c.created_at END) NULLS LAST, max(c.created_at) DESC LIMIT ?"""
    return [path for (path,) in store.sql(query, session, since, limit)]


def edits(store: StoreReader, session: str, path: str, limit: int) -> list[Row]:
    """Return the results of the latest tool calls with which a session changed the file at `path`, newest first."""
    condition = f"""c.seq IN (SELECT capture FROM files WHERE session = ? AND changed = 1 AND path = ?) AND {IN_FORCE}
        ORDER BY c.created_at DESC, c.seq DESC LIMIT ?"""
    return list(store.rows(condition, session, path, limit))


def edits_in_turn(store: StoreReader, turn: Row, limit: int) -> list[Row]:
    """Return the results of the last `limit` tool calls that changed files during a turn, newest first.

    If the agent reports no turn ids, use the calls made between this turn's prompt and the next prompt.
    """
    next_turn = "SELECT min(created_at) FROM captures WHERE session = ?1 AND kind = 'turn' AND created_at > ?3"
    condition = f"""c.seq IN (SELECT capture FROM files WHERE session = ?1 AND changed = 1) AND {IN_FORCE}
        AND CASE WHEN ?2 != '' AND json_valid(c.provenance) AND json_extract(c.provenance, '$.turn_id') != ''
            THEN json_extract(c.provenance, '$.turn_id') = ?2
            ELSE c.created_at >= ?3 AND c.created_at < coalesce(({next_turn}), c.created_at + 1) END
        ORDER BY c.created_at DESC, c.seq DESC LIMIT ?4"""
    return list(store.rows(condition, turn.session, turn.provenance.turn, turn.created_at, limit))


def has_changed_files_in(store: StoreReader, session: str, folder: str) -> bool:
    """Return whether a session changed any file in a folder or below it."""
    query = "SELECT 1 FROM files WHERE session = ?1 AND changed = 1 AND substr(path, 1, length(?2)) = ?2"
    return bool(store.sql(query, session, f"{folder}/").fetchone())


def output_chunks(store: StoreReader, session: str, since: int, limit: int) -> list[int]:
    """Return the chunk ids of a session's tool results that arrived from `since` (nanoseconds) on, newest first."""
    query = """SELECT p.chunk FROM captures c CROSS JOIN pieces p ON c.seq = p.capture
        WHERE c.session = ? AND c.kind = 'tool_result' AND c.received >= ? ORDER BY c.created_at DESC LIMIT ?"""
    return [chunk for (chunk,) in store.sql(query, session, since, limit)]


def to_do_calls(store: StoreReader, session: str) -> list[Row]:
    """Return the latest results of a session's calls to to-do and plan tools, oldest first."""
    condition = f"""c.session = ? AND c.kind = 'tool_result' AND {IN_FORCE}
        AND (c.tool LIKE '%todo%' OR c.tool IN ('update_plan', 'TaskCreate', 'TaskUpdate'))
        ORDER BY c.created_at DESC, c.seq DESC LIMIT 60"""
    return list(store.rows(condition, session))[::-1]


def answered_turns(store: StoreReader, start: int, end: int, branch: str, limit: int) -> list[list[Row]]:
    """Return the latest `limit` answered turns from `start` to `end` (milliseconds), in one list for each session.

    The latest sessions and turns come first. A `branch` of "" means any branch.
    """
    condition = f"""c.kind = 'turn' AND {IN_FORCE} AND c.created_at >= ?1 AND c.created_at < ?2 AND c.reply_at
        AND (?3 = '' OR {BRANCH} = ?3)
        ORDER BY c.created_at DESC, c.seq DESC LIMIT ?4"""
    by_session: dict[str, list[Row]] = {}
    for row in store.rows(condition, start, end, branch, limit):
        by_session.setdefault(row.session or row.id, []).append(row)
    return list(by_session.values())
