"""The errors that were solved, and the lines that look like errors though passing runs print them too."""

from __future__ import annotations

from membrick.config.base import jsontext
from membrick.pipeline.derived.table import DerivedTable
from membrick.pipeline.store.in_force import VISIBLE
from membrick.stages.signature import MOST_ERRORS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from membrick.pipeline.derived.runs import Run
    from membrick.pipeline.derived.table import Changes
    from membrick.pipeline.store.reader import Row, StoreReader

# `signature` is a hash. `failure` and `proof` are ids. `steps` is JSON: an id and a command, or "", for each.
_SCHEMA = """
CREATE TABLE fixes (
    session   TEXT NOT NULL,
    failed_at INTEGER NOT NULL,
    signature TEXT NOT NULL,
    failure   TEXT NOT NULL,
    steps     TEXT NOT NULL,
    other_way TEXT NOT NULL,
    proof     TEXT NOT NULL,
    solved_at INTEGER NOT NULL,
    PRIMARY KEY (session, failed_at, signature, failure)
) WITHOUT ROWID;
CREATE INDEX fixes_by_signature ON fixes (signature, solved_at);
CREATE TABLE harmless_lines (
    session TEXT NOT NULL, seen_at INTEGER NOT NULL, signature TEXT NOT NULL, PRIMARY KEY (session, seen_at, signature)
) WITHOUT ROWID;
CREATE INDEX harmless_lines_by_signature ON harmless_lines (signature);
"""
_MOST_CALLS_UNTIL_PASS = 40  # a pass that comes later than this may be owed to anything
_RESULTS = f"c.session = ? AND c.kind = 'tool_result' AND {VISIBLE}"
_MOST_HINT_KEYS = 20_000  # a tool hook reads them all
_FIXES_LOOKED_AT = 3


class Fix:
    """A failed tool call, the `edits` and `commands` that solved its error, and the later passing call, `proof`.

    `steps` has the rows of the edits and commands in order, each with its command or "". `other_way` is the changed
    form of the failed command that then passed, or "" if the change played no part.
    """

    def __init__(self, failure: Row, steps: list[tuple[Row, str]], other_way: str, proof: Row) -> None:
        self.failure = failure
        self.steps = steps
        self.other_way = other_way
        self.proof = proof
        self.edits = [row for row, command in steps if not command]
        self.commands = [command for _, command in steps if command]


def latest(store: StoreReader, signature: str) -> Iterator[Fix]:
    """Yield the latest few fixes of the error with the hash `signature`.

    A fix is skipped if any of its tool calls has been forgotten, hidden or superseded.
    """
    if not TABLE.is_ready(store):
        return
    query = "SELECT failure, steps, other_way, proof FROM fixes WHERE signature = ? ORDER BY solved_at DESC LIMIT ?"
    for failure, steps, other_way, proof in store.sql(query, signature, _FIXES_LOOKED_AT).fetchall():
        listed: list[list[str]] = jsontext.loads(steps.encode())
        ids = [failure, proof, *(memory for memory, _ in listed)]
        rows = {memory: row for memory in ids if (row := store.get(memory)) and row.in_force}
        if rows.keys() == set(ids):
            yield Fix(rows[failure], [(rows[memory], command) for memory, command in listed], other_way, rows[proof])


def is_harmless(store: StoreReader, signature: str) -> bool:
    """Return True if the error-like line with the hash `signature` was also seen in a test run that passed."""
    query = "SELECT 1 FROM harmless_lines WHERE signature = ?"
    return TABLE.is_ready(store) and bool(store.sql(query, signature).fetchone())


def signatures_solved(store: StoreReader) -> list[str]:
    """Return the signatures (hashes) of the errors that have a known fix, latest first."""
    query = "SELECT signature FROM fixes GROUP BY signature ORDER BY max(solved_at) DESC LIMIT ?"
    return [signature for (signature,) in store.sql(query, _MOST_HINT_KEYS)]


def _refresh(store: StoreReader, changes: Changes) -> None:
    """Find the fixes and the harmless error lines anew in each session whose tool results changed, and store them."""
    from membrick.pipeline.derived.runs import run_of  # it loads `re`, which a hook that only looks up cannot afford

    earlier = (
        f"SELECT c.created_at FROM captures c WHERE {_RESULTS} AND c.created_at < ? ORDER BY 1 DESC LIMIT 1 OFFSET ?"
    )
    recent = f"{_RESULTS} AND c.created_at >= ? ORDER BY c.created_at, c.seq"
    for session, since in changes.steps.items():
        (start,) = store.sql(earlier, session, since, _MOST_CALLS_UNTIL_PASS).fetchone() or (0,)
        runs = [run_of(store, row, changes) for row in store.rows(recent, session, start)]
        store.sql("DELETE FROM fixes WHERE session = ? AND failed_at >= ?", session, start)
        store.sql("DELETE FROM harmless_lines WHERE session = ? AND seen_at >= ?", session, since)
        for at, run in enumerate(runs):
            if run.work and run.failed:
                _add_fixes(store, run, runs[at + 1 : at + 1 + _MOST_CALLS_UNTIL_PASS])
            elif run.work and run.row.created_at >= since:
                _add_harmless_lines(store, run)


def _add_fixes(store: StoreReader, failure: Run, later: list[Run]) -> None:
    """Store a row in the table `fixes` for each error of the tool call `failure` that the `later` calls solved."""
    from membrick.pipeline.derived.fix_finder import find_solution

    row = failure.row
    for signature in list(failure.errors)[:MOST_ERRORS]:
        if found := find_solution(failure, signature, later):
            steps = jsontext.dumps([[step.run.row.id, step.command] for step in found.steps])
            proof = found.proof.row
            values = (
                row.session,
                row.created_at,
                signature,
                row.id,
                steps,
                found.other_way,
                proof.id,
                proof.created_at,
            )
            store.sql("INSERT OR REPLACE INTO fixes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *values)


def _add_harmless_lines(store: StoreReader, run: Run) -> None:
    """If a tool call ran tests and they passed, record the error-like lines in its output as harmless."""
    from membrick.pipeline.derived.command_kinds import TEST, task_of

    if any(task_of(command)[0] == TEST for command in run.work) and run.passed:
        for signature in run.errors:
            insert = "INSERT OR IGNORE INTO harmless_lines VALUES (?, ?, ?)"
            store.sql(insert, run.row.session, run.row.created_at, signature)


TABLE = DerivedTable("fixes", version=4, schema=_SCHEMA, refresh=_refresh, hint_keys=signatures_solved)
