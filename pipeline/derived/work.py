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
    """What one session did on one branch, as the ids of its `first` and `last` turns that did real work.

    `closing` is the id of a later turn, such as "no, undo that", or "". `active_at` is in milliseconds.
    """

    def __init__(self, values: Sequence[Any]) -> None:
        """Unpack a session's work summary from a result row of the SQL query in `_latest`."""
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
    """Return work summaries for the latest `most` sessions on the given branches.

    `until` maps each branch name to a cutoff in milliseconds; only work before the cutoff counts.
    """
    source = "json_each(?) j CROSS JOIN work ON branch = j.key AND active_at < j.value"
    return _latest(store, source, [jsontext.dumps(until)], most)


def in_worktree(store: StoreReader, worktree: str, most: int) -> list[Work]:
    """Return work summaries for the latest `most` sessions, on any branch, in the git worktree with this hash."""
    return _latest(store, "work WHERE worktree = ?", [worktree], most)


def on_no_branch(store: StoreReader, most: int) -> list[Work]:
    """Return work summaries for the latest `most` sessions in the main checkout whose git branch is unknown."""
    return _latest(store, "work WHERE branch = '' AND worktree = ''", [], most)


def anywhere(store: StoreReader, most: int, since: int = 0) -> list[Work]:
    """Return work summaries for the latest `most` sessions active after `since` (milliseconds), on any branch."""
    return _latest(store, "work WHERE active_at > ?", [since], most)


def _latest(store: StoreReader, source: str, values: list[object], most: int) -> list[Work]:
    """Return up to `most` sessions' work summaries, newest first, from the SQL FROM clause `source` with `values`.

    One-turn sessions with the same prompt collapse into one; many of them suggest a scheduled job, which sorts after a
    person's sessions. Sessions with no answer and no changed file sort last.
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
    """Rebuild the rows of the table `work`, one for each branch, for each session whose turns changed."""
    for session in changes.turns:
        store.sql("DELETE FROM work WHERE session = ?", session)
        by_branch: dict[str, list[Row]] = {}
        for turn in sessions.turns(store, session, _MOST_TURNS):
            if not turn.provenance.subagent:
                by_branch.setdefault(turn.provenance.branch, []).append(turn)
        for branch, turns in by_branch.items():
            _add_work_row(store, session, branch, turns)


def _add_work_row(store: StoreReader, session: str, branch: str, turns: list[Row]) -> None:
    """Record in the table `work` a session's first and last substantive turns on a branch, if it has any."""
    first = next((turn for turn in turns if _is_work(store, turn)), None)
    if first is None:
        return
    answered = (turn for turn in reversed(turns) if turn.reply_at is not None and _is_work(store, turn))
    last = next(answered, None) or next(turn for turn in reversed(turns) if _is_work(store, turn))
    later = turns[turns.index(last) + 1 :]
    closing = next((turn for turn in reversed(later) if _is_closing(store, turn)), None)
    is_one_answered_turn = first is last and last.reply_at is not None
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
        _opening_hash(store, first) if is_one_answered_turn else short_hash(session, branch),
        last.created_at,
    )


def _opening_hash(store: StoreReader, turn: Row) -> str:
    """Hash a turn's prompt without its dates, times and run numbers, so all runs of a scheduled job get one hash."""
    import re  # a hook that only looks work up cannot afford it

    return short_hash(re.sub(_FILLED_IN, b"", sides.prompt_or_input(store, turn)) or turn.session)


def _is_small_talk(prompt: bytes) -> bool:
    """Return whether a prompt is only a greeting, thanks or a question like "where were we?"."""
    said = analysis.words_in(prompt[:400].decode(errors="ignore"))
    meant = [word for word in said if word not in words.STOP]
    is_social = not words.SOCIAL.isdisjoint(said) and words.SOCIAL.issuperset(meant) and said[0] not in words.CONSENT
    return is_social or words.asks_to_resume(said)


def _is_work(store: StoreReader, turn: Row) -> bool:
    """Return True if a turn is substantive: its prompt is not small talk, and names a topic or an issue number.

    A prompt with no topic, such as "go on", counts only if the answer names several.
    """
    prompt = sides.prompt_or_input(store, turn)
    if _is_small_talk(prompt):
        return False
    if any(word.lstrip(b"#").rstrip(b".,").isdigit() and len(word) > 1 for word in prompt[:400].split()):
        return True  # the number of an issue names a subject as well as any word
    return _count_subjects(prompt) > 0 or _count_subjects(sides.answer_or_output(store, turn)) >= _SUBJECTS_IN_A_RESULT


def _is_closing(store: StoreReader, turn: Row) -> bool:
    """Return True if a turn has a prompt that is more than a greeting, thanks or similar small talk.

    Such a turn, coming after a session's last real task, may change that task's status.
    """
    prompt = sides.prompt_or_input(store, turn)
    return bool(prompt) and not _is_small_talk(prompt)


def _count_subjects(text: bytes) -> int:
    """Count the distinct terms in a text's first 1,000 bytes, ignoring words that only steer, such as "continue"."""
    return len(analysis.term_counts(text[:1000]).keys() - _STEERING_STEMS)


_STEERING_STEMS = frozenset(analysis.stems(list(words.STEERING)))
TABLE = DerivedTable("work", version=2, schema=_SCHEMA, refresh=_refresh)
