"""Reading sessions: their turns, their files, and their vectors of terms."""

from __future__ import annotations

import math
import zlib

from membrick.config.base import jsontext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from membrick.pipeline.store.reader import Row, StoreReader

ALL = ""  # the term that every session has


class Vector:
    """How strongly a session has each term, from 1 to 255; and its length once each is multiplied by its `rarity`."""

    def __init__(self, strengths: dict[str, int], length: float) -> None:
        self.strengths, self.length = strengths, length


def often(count: int) -> float:
    return 1 + math.log(count)


def rarity(having: int, sessions: int) -> float:
    return 1 + math.log((sessions + 1) / (having + 1))


def vector(store: StoreReader, session: str) -> Vector | None:
    found = store.sql("SELECT terms, strengths, length FROM session_terms WHERE session = ?", session).fetchone()
    if found is None:
        return None
    terms, strengths, length = found
    return Vector(dict(zip(zlib.decompress(terms).decode().split(), strengths, strict=True)), length)


def frequencies(store: StoreReader, terms: Iterable[str]) -> dict[str, int]:
    """In how many sessions each of these terms occurs, and `ALL` too. One that none has is left out."""
    query = "SELECT term, sessions FROM json_each(?) CROSS JOIN terms ON term = value"
    return {ALL: 0} | dict(store.sql(query, jsontext.dumps([ALL, *terms])))


def turns(store: StoreReader, session: str, limit: int) -> list[Row]:
    """The latest visible ones, oldest first."""
    condition = "c.session = ? AND c.kind = 'turn' AND NOT c.hidden ORDER BY c.created_at DESC, c.seq DESC LIMIT ?"
    return list(store.rows(condition, session, limit))[::-1]


def changed_files(store: StoreReader, session: str, limit: int, since: int = 0) -> list[str]:
    """First those edited from `since` on, in that order; then the rest, latest first."""
    query = """SELECT f.path FROM files f CROSS JOIN captures c ON c.seq = f.capture
        WHERE f.session = ? AND f.changed = 1 AND NOT c.hidden
        GROUP BY f.path
        ORDER BY min(CASE WHEN c.created_at >= ? THEN c.created_at END) NULLS LAST, max(c.created_at) DESC LIMIT ?"""
    return [path for (path,) in store.sql(query, session, since, limit)]


def touched_files(store: StoreReader, session: str, limit: int) -> list[str]:
    """The latest that it read or changed."""
    query = "SELECT path FROM files WHERE session = ? GROUP BY path ORDER BY max(capture) DESC LIMIT ?"
    return [path for (path,) in store.sql(query, session, limit)]


def has_worked_on(store: StoreReader, session: str, branch: str) -> bool:
    return bool(store.sql("SELECT 1 FROM work WHERE session = ? AND branch = ?", session, branch).fetchone())
