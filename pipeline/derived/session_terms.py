"""Each session's conversation as a vector of terms, by which a task finds the sessions that are like it."""

from __future__ import annotations

import math
import zlib
from collections import Counter

from membrick.config.base import jsontext
from membrick.pipeline.derived.table import DerivedTable
from membrick.pipeline.index import analysis
from membrick.pipeline.store import sessions, sides
from membrick.pipeline.store.reader import try_decompress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from membrick.pipeline.derived.table import Changes
    from membrick.pipeline.store.reader import StoreReader

_SCHEMA = """
-- Each session's conversation as a vector: its terms, compressed, and the strength of each, in a byte.
-- `length` is the vector's, as of when there were `among` sessions.
CREATE TABLE session_terms (
    session   TEXT PRIMARY KEY,
    among     INTEGER NOT NULL,
    length    REAL NOT NULL,
    strengths BLOB NOT NULL,
    terms     BLOB NOT NULL
);
CREATE INDEX session_terms_by_age ON session_terms (among);
-- How many sessions have each term. The term "" counts them all.
CREATE TABLE terms (term TEXT PRIMARY KEY, sessions INTEGER NOT NULL) WITHOUT ROWID;
"""
_MOST_TURNS = 200
_MOST_TERMS = 4000
_MOST_FILES = 50
_WEIGHT_IN_REQUEST = 8
_WEIGHT_IN_ANSWER = 16
_WEIGHT_IN_FILE_NAME = 24
_FILE_MENTIONS = 3  # a file that was changed counts as if it had been named this often
# A length is worked out again once there are so many times more sessions. Among few, each new one moves every weight.
_FEW_SESSIONS = 100
_DRIFT_AMONG_FEW = 1.05
_DRIFT = 2
_REMEASURED_AT_ONCE = 50
ALL = ""  # the term that every session has


class Vector:
    """A session's terms, each with a strength from 1 to 255, and the vector's length, weighted by term rarity."""

    def __init__(self, strengths: Mapping[str, float], length: float) -> None:
        self.strengths = strengths
        self.length = length


def frequency_weight(count: int) -> float:
    """Return the weight of a term that occurs `count` times in a text: 1 + ln(count), the TF of TF-IDF."""
    return 1 + math.log(count)


def inverse_document_frequency(having: int, sessions: int) -> float:
    """Return the inverse document frequency (IDF) of a term that occurs in `having` out of all `sessions`."""
    return 1 + math.log((sessions + 1) / (having + 1))


def vector(store: StoreReader, session: str) -> Vector | None:
    """Return a session's stored keywords and their weights, for comparing it with others; None if it has none."""
    found = store.sql("SELECT terms, strengths, length FROM session_terms WHERE session = ?", session).fetchone()
    if found is None:
        return None
    terms, strengths, length = found
    return Vector(dict(zip(zlib.decompress(terms).decode().split(), strengths, strict=True)), length)


def frequencies(store: StoreReader, terms: Iterable[str]) -> dict[str, int]:
    """Return in how many sessions each term occurs, leaving out those in none. The key `ALL` counts all sessions."""
    query = "SELECT term, sessions FROM json_each(?) CROSS JOIN terms ON term = value"
    return {ALL: 0} | dict(store.sql(query, jsontext.dumps([ALL, *terms])))


def _refresh(store: StoreReader, changes: Changes) -> None:
    """Recompute the term vectors of the sessions whose turns changed."""
    if not changes.turns:
        return
    vectors: dict[str, Mapping[str, float]] = {}
    change = Counter[str]()
    for session in changes.turns:
        if old := vector(store, session):
            change.subtract([ALL, *old.strengths])
            store.sql("DELETE FROM session_terms WHERE session = ?", session)
        if strengths := _strengths(store, session):
            change.update([ALL, *strengths])
            vectors[session] = strengths
    _update_term_counts(store, change)
    _save(store, vectors)


def _drifted(store: StoreReader) -> list[str]:
    """Return some of the sessions whose vector's length was worked out when there were many fewer sessions."""
    total = frequencies(store, [])[ALL]
    drift = _DRIFT_AMONG_FEW if total < _FEW_SESSIONS else _DRIFT
    query = "SELECT session FROM session_terms WHERE among < ? LIMIT ?"
    return [session for (session,) in store.sql(query, total / drift, _REMEASURED_AT_ONCE)]


def _remeasure(store: StoreReader) -> None:
    """Work out again the lengths of some vectors that have drifted."""
    _save(store, {session: old.strengths for session in _drifted(store) if (old := vector(store, session))})


def _strengths(store: StoreReader, session: str) -> dict[str, int]:
    """Return a weight of up to 255 for each of the commonest words in a session's prompts, answers and changed paths.

    Words in answers and changed files' paths weigh most, since a prompt also holds pasted logs.
    """
    turns = sessions.turns(store, session, _MOST_TURNS)
    if not turns:
        return {}
    # Count each distinct prompt once: a task that is tried again says nothing new.
    prompts = dict.fromkeys(sides.prompt_or_input(store, row) for row in turns)
    texts = {
        _WEIGHT_IN_REQUEST: b"\n".join(prompts),
        _WEIGHT_IN_ANSWER: b"\n".join(sides.answer_or_output(store, row) for row in turns),
        _WEIGHT_IN_FILE_NAME: " ".join(sessions.changed_files(store, session, _MOST_FILES) * _FILE_MENTIONS).encode(),
    }
    counts = Counter[str]()
    weights: dict[str, int] = {}
    for weight, text in texts.items():
        found = analysis.term_counts(text)
        counts.update(found)
        weights |= dict.fromkeys(found, weight)
    by_count = {count: frequency_weight(count) for count in set(counts.values())}
    return {term: min(round(weights[term] * by_count[count]), 255) for term, count in counts.most_common(_MOST_TERMS)}


def _update_term_counts(store: StoreReader, change: Counter[str]) -> None:
    """Add `change` to the stored count of sessions that have each term, and delete the terms that none has any more."""
    import json  # faster than `jsontext`, and only a writer comes here

    changed = json.dumps({term: change[term] for term in sorted(change) if change[term]})
    store.sql(
        """INSERT INTO terms (term, sessions) SELECT key, value FROM json_each(?) WHERE true
        ON CONFLICT (term) DO UPDATE SET sessions = sessions + excluded.sessions""",
        changed,
    )
    rarer = json.dumps([term for term, step in change.items() if step < 0])
    store.sql("DELETE FROM terms WHERE term IN (SELECT value FROM json_each(?)) AND sessions <= 0", rarer)


def _save(store: StoreReader, vectors: dict[str, Mapping[str, float]]) -> None:
    """Store each session's word weights from `vectors`, with their Euclidean norm under the current IDF weighting."""
    having = frequencies(store, set[str]().union(*vectors.values()))
    total = having[ALL]
    by_count = {count: inverse_document_frequency(count, total) for count in set(having.values())}
    rarities = {term: by_count[count] for term, count in having.items()}
    for session, strengths in vectors.items():
        length = math.hypot(*[strength * rarities.get(term, 1) for term, strength in strengths.items()])
        terms = zlib.compress(" ".join(strengths).encode(), 1)
        store.sql(
            "INSERT OR REPLACE INTO session_terms (session, among, length, strengths, terms) VALUES (?, ?, ?, ?, ?)",
            *(session, total, length, bytes(map(int, strengths.values())), terms),
        )


def _is_sound(store: StoreReader) -> bool:
    """Return whether every session's stored list of terms can be decompressed."""
    return all(try_decompress(terms) is not None for (terms,) in store.sql("SELECT terms FROM session_terms"))


TABLE = DerivedTable(
    "session terms",
    version=1,
    schema=_SCHEMA,
    refresh=_refresh,
    is_sound=_is_sound,
    needs_tidying=lambda store: bool(_drifted(store)),
    tidy=_remeasure,
)
