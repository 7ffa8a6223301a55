"""Where work stands: the first and the last turn that did real work, for each session and branch."""

from __future__ import annotations

from membrick.pipeline.derived.table import DerivedTable
from membrick.pipeline.index import analysis, words
from membrick.pipeline.store import sessions, sides
from membrick.stages.identity import short_hash
from membrick.stages.text import DIGITS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.derived.table import Changes
    from membrick.pipeline.store.reader import Row, StoreReader

# `opening` is a hash of the first prompt.
_SCHEMA = """
CREATE TABLE work (
    session   TEXT NOT NULL,
    branch    TEXT NOT NULL,
    first     TEXT NOT NULL,
    last      TEXT NOT NULL,
    opening   TEXT NOT NULL,
    active_at INTEGER NOT NULL,
    PRIMARY KEY (session, branch)
) WITHOUT ROWID;
CREATE INDEX work_by_branch ON work (branch, active_at);
CREATE INDEX work_by_time ON work (active_at);
"""
_MOST_TURNS = 200
_SUBJECTS_IN_A_RESULT = 4
_SESSIONS_LOOKED_AT = 1000
_SCHEDULED_SESSIONS = 3  # so many with the same first prompt were started by a timer, and not by a person


def latest(store: StoreReader, branch: str | None, most: int) -> list[tuple[Row, Row]]:
    """The first and the last turn of the latest sessions on a branch, or with None on any.

    Sessions with one opening take one place, after a person's.
    """
    if not TABLE.is_ready(store):
        return []
    recent = f"SELECT * FROM work {'' if branch is None else 'WHERE branch = ?2'} ORDER BY active_at DESC LIMIT ?1"
    query = f"""SELECT first, last, max(active_at) FROM ({recent}) GROUP BY opening
        ORDER BY count(*) >= {_SCHEDULED_SESSIONS}, max(active_at) DESC LIMIT {most}"""
    found = store.sql(query, _SESSIONS_LOOKED_AT, *([] if branch is None else [branch])).fetchall()
    turns = ((store.get(first), store.get(last)) for first, last, _ in found)
    return [(first, last) for first, last in turns if first and last]


def has_worked_on(store: StoreReader, session: str, branch: str) -> bool:
    """Whether a session did real work on a branch."""
    query = "SELECT 1 FROM work WHERE session = ? AND branch = ?"
    return TABLE.is_ready(store) and bool(store.sql(query, session, branch).fetchone())


def _refresh(store: StoreReader, changes: Changes) -> None:
    for session in changes.turns:
        store.sql("DELETE FROM work WHERE session = ?", session)
        by_branch: dict[str, list[Row]] = {}
        for turn in sessions.turns(store, session, _MOST_TURNS):
            if not turn.provenance.subagent:
                by_branch.setdefault(turn.provenance.branch, []).append(turn)
        for branch, turns in by_branch.items():
            _note_work(store, session, branch, turns)


def _note_work(store: StoreReader, session: str, branch: str, turns: list[Row]) -> None:
    """Adds the row for one session and branch, if any of these turns did real work."""
    first = next((turn for turn in turns if _is_work(store, turn)), None)
    if first is None:
        return
    last = next(turn for turn in reversed(turns) if _is_work(store, turn))
    opening = short_hash(sides.prompt_or_input(store, first).translate(None, DIGITS) or session)  # it may hold a date
    store.sql(
        "INSERT INTO work (session, branch, first, last, opening, active_at) VALUES (?, ?, ?, ?, ?, ?)",
        *(session, branch, first.id, last.id, opening, last.created_at),
    )


def _is_work(store: StoreReader, turn: Row) -> bool:
    """False for a greeting, thanks or "where were we?". After a bare "go on", the answer has to report something."""
    prompt = sides.prompt_or_input(store, turn)
    said = analysis.words_in(prompt[:400].decode(errors="ignore"))
    if words.asks_to_resume(said):
        return False
    meant = [word for word in said if word not in words.STOP]
    if said and not words.SOCIAL.isdisjoint(said) and words.SOCIAL.issuperset(meant) and said[0] not in words.CONSENT:
        return False
    return _count_subjects(prompt) > 0 or _count_subjects(sides.answer_or_output(store, turn)) >= _SUBJECTS_IN_A_RESULT


def _count_subjects(text: bytes) -> int:
    """How many terms at the start of a text name a subject, and do not only steer the work."""
    return len(analysis.term_counts(text[:1000]).keys() - _STEERING_STEMS)


_STEERING_STEMS = frozenset(analysis.stems(list(words.STEERING)))
TABLE = DerivedTable("work", version=1, schema=_SCHEMA, refresh=_refresh)
