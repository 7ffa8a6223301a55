"""Where work stands: the first and the last turn that did real work, for each session and branch."""

from __future__ import annotations

from membrick.config.base import jsontext
from membrick.pipeline.derived.table import DerivedTable
from membrick.pipeline.index import analysis, words
from membrick.pipeline.store import sessions, sides
from membrick.stages.identity import short_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from membrick.pipeline.derived.table import Changes
    from membrick.pipeline.store.reader import Row, StoreReader

# `first` and `last` are turns that did real work, and `closing` is a later one, such as "no, undo that", or "".
# Sessions that a timer may have started share their `opening`.
_SCHEMA = """
CREATE TABLE work (
    session   TEXT NOT NULL,
    branch    TEXT NOT NULL,
    worktree  TEXT NOT NULL,
    folder    TEXT NOT NULL,
    first     TEXT NOT NULL,
    last      TEXT NOT NULL,
    closing   TEXT NOT NULL,
    answered  INTEGER NOT NULL,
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
_SCHEDULED_SESSIONS = 3  # so many with the same opening were started by a timer, and not by a person
# What a timer fills in: a date, a time or the number of the run. Any other number may well name the task.
_FILLED_IN = rb"(?i)\d+[-/.]\d+[-/.]\d+T?|\d+:\d[\d:.]*|\d{8,}|\b(?:run|build|job|attempt|week|day) #?\d+"


class Work:
    """What one session did on one branch. `first`, `last` and `closing` are ids of turns."""

    def __init__(self, values: Sequence[Any]) -> None:
        self.session: str = values[0]
        self.branch: str = values[1]
        self.folder: str = values[2]
        self.first: str = values[3]
        self.last: str = values[4]
        self.closing: str = values[5]
        self.is_answered = bool(values[6])
        self.active_at: int = values[7]
        self.has_result = bool(values[9])  # an answer, or a changed file


def on_branches(store: StoreReader, until: dict[str, int], most: int) -> list[Work]:
    """The latest work on these branches, each up to its time in milliseconds."""
    source = "json_each(?) j CROSS JOIN work ON branch = j.key AND active_at < j.value"
    return _latest(store, source, [jsontext.dumps(until)], most)


def in_worktree(store: StoreReader, worktree: str, most: int) -> list[Work]:
    """The latest work in one worktree, on any branch or none."""
    return _latest(store, "work WHERE worktree = ?", [worktree], most)


def on_no_branch(store: StoreReader, most: int) -> list[Work]:
    """The latest work in the main checkout whose branch is not known."""
    return _latest(store, "work WHERE branch = '' AND worktree = ''", [], most)


def anywhere(store: StoreReader, most: int, since: int = 0) -> list[Work]:
    return _latest(store, "work WHERE active_at > ?", [since], most)


def _latest(store: StoreReader, source: str, values: list[object], most: int) -> list[Work]:
    """The latest sessions' work.

    Newest first. Sessions with one opening take one place, after a person's. Those with no result go last.
    """
    if not TABLE.is_ready(store):
        return []
    query = f"""SELECT session, branch, folder, first, last, closing, answered, max(active_at) AS newest,
            count(*) >= {_SCHEDULED_SESSIONS} AS is_scheduled,
            answered OR EXISTS (SELECT 1 FROM files f WHERE f.session = w.session AND f.changed = 1) AS has_result
        FROM (SELECT work.* FROM {source} ORDER BY active_at DESC LIMIT {_SESSIONS_LOOKED_AT}) w
        GROUP BY opening ORDER BY has_result DESC, is_scheduled, newest DESC LIMIT {most}"""
    return [Work(each) for each in store.sql(query, *values)]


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
    answered = (turn for turn in reversed(turns) if turn.reply_at is not None and _is_work(store, turn))
    last = next(answered, None) or next(turn for turn in reversed(turns) if _is_work(store, turn))
    later = turns[turns.index(last) + 1 :]
    closing = next((turn for turn in reversed(later) if _is_closing(store, turn)), None)
    store.sql(
        "INSERT INTO work VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        session,
        branch,
        last.provenance.worktree,
        last.provenance.folder,
        first.id,
        last.id,
        closing.id if closing else "",
        last.reply_at is not None,
        _opening(store, first) if first is last and last.reply_at is not None else short_hash(session, branch),
        last.created_at,
    )


def _opening(store: StoreReader, turn: Row) -> str:
    """A hash of a prompt, which is the same each time that a timer sends it."""
    import re  # a hook that only looks work up cannot afford it

    return short_hash(re.sub(_FILLED_IN, b"", sides.prompt_or_input(store, turn)) or turn.session)


def _is_small_talk(prompt: bytes) -> bool:
    """Whether a prompt is a greeting, thanks or "where were we?"."""
    said = analysis.words_in(prompt[:400].decode(errors="ignore"))
    meant = [word for word in said if word not in words.STOP]
    is_social = not words.SOCIAL.isdisjoint(said) and words.SOCIAL.issuperset(meant) and said[0] not in words.CONSENT
    return is_social or words.asks_to_resume(said)


def _is_work(store: StoreReader, turn: Row) -> bool:
    """Whether a turn is more than small talk. After a bare "go on", the answer has to report something."""
    prompt = sides.prompt_or_input(store, turn)
    if _is_small_talk(prompt):
        return False
    if any(word.lstrip(b"#").rstrip(b".,").isdigit() and len(word) > 1 for word in prompt[:400].split()):
        return True  # the number of an issue names a subject as well as any word
    return _count_subjects(prompt) > 0 or _count_subjects(sides.answer_or_output(store, turn)) >= _SUBJECTS_IN_A_RESULT


def _is_closing(store: StoreReader, turn: Row) -> bool:
    """Whether a turn after the last real work may still change how that work stands."""
    prompt = sides.prompt_or_input(store, turn)
    return bool(prompt) and not _is_small_talk(prompt)


def _count_subjects(text: bytes) -> int:
    """How many terms at the start of a text name a subject, and do not only steer the work."""
    return len(analysis.term_counts(text[:1000]).keys() - _STEERING_STEMS)


_STEERING_STEMS = frozenset(analysis.stems(list(words.STEERING)))
TABLE = DerivedTable("work", version=2, schema=_SCHEMA, refresh=_refresh)
