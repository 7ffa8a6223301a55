"""What is worked out from a session's turns: its vector of terms, and which of its turns did real work."""

import json
import math
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from membrick.pipeline.index import analysis, words
from membrick.pipeline.store import sessions, sides
from membrick.pipeline.store.reader import Row, StoreReader
from membrick.stages.identity import short_hash
from membrick.stages.text import DIGITS

_MOST_TURNS = 200
_MOST_TERMS = 4000
_MOST_FILES = 50
_IN_REQUEST, _IN_ANSWER, _IN_FILE_NAME = 8, 16, 24
_FILE_MENTIONS = 3  # a file that was changed counts as if it had been named this often
# A length is worked out again once there are so many times more sessions. Among few, each new one moves every weight.
_FEW, _DRIFT_AMONG_FEW, _DRIFT = 100, 1.05, 2
_REMEASURED_AT_ONCE = 50
_SUBJECTS_IN_A_RESULT = 4
_STEERING_STEMS = frozenset(analysis.stems(list(words.STEERING)))


@dataclass(frozen=True)
class _Turn:
    row: Row
    prompt: bytes
    answer: bytes


def refresh(store: StoreReader, stale: Sequence[str]) -> None:
    if not stale:
        return
    vectors: dict[str, dict[str, int]] = {}
    change = Counter[str]()
    for session in stale:
        rows = sessions.turns(store, session, _MOST_TURNS)
        turns = [_Turn(row, sides.asked(store, row), sides.answered(store, row)) for row in rows]
        _note_work(store, session, turns)
        if old := sessions.vector(store, session):
            change.subtract([sessions.ALL, *old.strengths])
            store.sql("DELETE FROM session_terms WHERE session = ?", session)
        if strengths := _strengths(turns, sessions.changed_files(store, session, _MOST_FILES)):
            change.update([sessions.ALL, *strengths])
            vectors[session] = strengths
    _count_sessions(store, change)
    total = sessions.frequencies(store, [])[sessions.ALL]
    drift = _DRIFT_AMONG_FEW if total < _FEW else _DRIFT
    drifted = store.sql("SELECT session FROM session_terms WHERE among < ? LIMIT ?", total / drift, _REMEASURED_AT_ONCE)
    vectors |= {session: old.strengths for (session,) in drifted.fetchall() if (old := sessions.vector(store, session))}
    _save(store, vectors)


def _strengths(turns: list[_Turn], files: list[str]) -> dict[str, int]:
    """A request also holds a template and pasted logs. What the answers took up, and the files changed, tell more."""
    if not turns:
        return {}
    prompts = dict.fromkeys(turn.prompt for turn in turns)  # a task that is tried again says nothing new
    texts = {
        _IN_REQUEST: b"\n".join(prompts),
        _IN_ANSWER: b"\n".join(turn.answer for turn in turns),
        _IN_FILE_NAME: " ".join(files * _FILE_MENTIONS).encode(),
    }
    counts, roles = Counter[str](), dict[str, int]()
    for role, text in texts.items():
        found = analysis.term_counts(text)
        counts.update(found)
        roles |= dict.fromkeys(found, role)
    return {
        term: min(round(roles[term] * sessions.often(count)), 255) for term, count in counts.most_common(_MOST_TERMS)
    }


def _count_sessions(store: StoreReader, change: Counter[str]) -> None:
    changed = json.dumps({term: step for term, step in change.items() if step}, sort_keys=True)
    store.sql(
        """INSERT INTO terms (term, sessions) SELECT key, value FROM json_each(?) WHERE true
        ON CONFLICT (term) DO UPDATE SET sessions = sessions + excluded.sessions""",
        changed,
    )
    rarer = json.dumps([term for term, step in change.items() if step < 0])
    store.sql("DELETE FROM terms WHERE term IN (SELECT value FROM json_each(?)) AND sessions <= 0", rarer)


def _save(store: StoreReader, vectors: dict[str, dict[str, int]]) -> None:
    having = sessions.frequencies(store, set[str]().union(*vectors.values()))
    total = having[sessions.ALL]
    rarity = {term: sessions.rarity(count, total) for term, count in having.items()}
    for session, strengths in vectors.items():
        length = math.hypot(*[strength * rarity.get(term, 1) for term, strength in strengths.items()])
        store.sql(
            "INSERT OR REPLACE INTO session_terms (session, among, length, strengths, terms) VALUES (?, ?, ?, ?, ?)",
            *(session, total, length, bytes(strengths.values()), zlib.compress(" ".join(strengths).encode(), 1)),
        )


def _note_work(store: StoreReader, session: str, turns: list[_Turn]) -> None:
    by_branch: dict[str, list[_Turn]] = {}
    for turn in turns:
        if not (facts := turn.row.facts).get("subagent"):
            by_branch.setdefault(facts.get("branch", ""), []).append(turn)
    store.sql("DELETE FROM work WHERE session = ?", session)
    for branch, there in by_branch.items():
        if first := next(filter(_is_work, there), None):
            last = next(filter(_is_work, reversed(there)))
            opening = short_hash(first.prompt.translate(None, DIGITS) or session)  # a scheduled prompt may hold a date
            store.sql(
                "INSERT INTO work (session, branch, first, last, opening, active_at) VALUES (?, ?, ?, ?, ?, ?)",
                *(session, branch, first.row.id, last.row.id, opening, last.row.created_at),
            )


def _is_work(turn: _Turn) -> bool:
    """Not a greeting, thanks or "where were we?". After a bare "go on", the answer has to report something."""
    said = analysis.words_in(turn.prompt[:400].decode(errors="ignore"))
    if words.asks_to_resume(said):
        return False
    meant = [word for word in said if word not in words.STOP]
    if said and not words.SOCIAL.isdisjoint(said) and words.SOCIAL.issuperset(meant) and said[0] not in words.CONSENT:
        return False
    return _subjects(turn.prompt) > 0 or _subjects(turn.answer) >= _SUBJECTS_IN_A_RESULT


def _subjects(text: bytes) -> int:
    return len(analysis.term_counts(text[:1000]).keys() - _STEERING_STEMS)
