"""Finding errors that were solved: a command failed, something was done, and the same command then passed."""

from collections.abc import Iterator
from functools import cache

from membrick.pipeline.derived.table import Changes, DerivedTable
from membrick.pipeline.store import sides
from membrick.pipeline.store.in_force import VISIBLE
from membrick.pipeline.store.reader import Row, StoreReader
from membrick.stages.signature import signatures
from membrick.stages.tool_record import FAILED, UNKNOWN

# `signature` is a hash; `failure` and `steps` are ids, the latter with spaces between.
_SCHEMA = """
CREATE TABLE fixes (
    session   TEXT NOT NULL,
    failed_at INTEGER NOT NULL,
    signature TEXT NOT NULL,
    failure   TEXT NOT NULL,
    steps     TEXT NOT NULL,
    solved_at INTEGER NOT NULL,
    PRIMARY KEY (session, failed_at, signature, failure)
) WITHOUT ROWID;
CREATE INDEX fixes_by_signature ON fixes (signature, solved_at);
"""
_REACH = 40  # tool calls; a pass that comes later than this may be owed to anything
_ERRORS_PER_FAILURE = 3
_ONLY_LOOKS = frozenset(
    "cat head tail less ls find fd grep rg ag sed awk wc echo pwd which type tree stat file diff ps sleep cd".split()
)
_LOOKING_VERBS = frozenset("status log diff show blame list ls version --version --help help logs ps".split())
_RESULTS = f"c.session = ? AND c.kind = 'tool_result' AND {VISIBLE}"
_MOST_HINT_KEYS = 2000  # a tool hook reads them all
_FIXES_LOOKED_AT = 3


def latest(store: StoreReader, signature: str) -> Iterator[tuple[Row, list[Row]]]:
    """The latest failures with this error, each with the steps that solved it. All of them are in force."""
    query = "SELECT failure, steps FROM fixes WHERE signature = ? ORDER BY solved_at DESC LIMIT ?"
    for failure, steps in store.sql(query, signature, _FIXES_LOOKED_AT).fetchall() if TABLE.is_ready(store) else ():
        ids = [failure, *steps.split()]
        rows = [row for row in map(store.get, ids) if row and row.in_force]
        if len(rows) == len(ids):
            yield rows[0], rows[1:]


def _hint_keys(store: StoreReader) -> list[str]:
    query = "SELECT signature FROM fixes GROUP BY signature ORDER BY max(solved_at) DESC LIMIT ?"
    return [signature for (signature,) in store.sql(query, _MOST_HINT_KEYS)]


def _refresh(store: StoreReader, changes: Changes) -> None:
    for session, since in changes.steps.items():
        _refresh_session(store, session, since)


def _refresh_session(store: StoreReader, session: str, since: int) -> None:
    """Finds a session's fixes again. Only failures within reach of a change at `since` or later are looked at again."""
    earlier = (
        f"SELECT c.created_at FROM captures c WHERE {_RESULTS} AND c.created_at < ? ORDER BY 1 DESC LIMIT 1 OFFSET ?"
    )
    (start,) = store.sql(earlier, session, since, _REACH).fetchone() or (0,)
    store.sql("DELETE FROM fixes WHERE session = ? AND failed_at >= ?", session, start)
    recent = f"{_RESULTS} AND c.created_at >= ?"
    rows = list(store.rows(f"{recent} ORDER BY c.created_at, c.seq", session, start))
    calls = _Calls(store)
    for at, row in enumerate(rows):
        if not calls.failed(row) or not calls.command(row):
            continue
        for signature in calls.errors(row):
            if solved := calls.solution(row, signature, rows[at + 1 : at + 1 + _REACH]):
                store.sql(
                    """INSERT OR REPLACE INTO fixes (session, failed_at, signature, failure, steps, solved_at)
                    VALUES (?, ?, ?, ?, ?, ?)""",
                    *(session, row.created_at, signature, row.id, " ".join(step.id for step in solved[0]), solved[1]),
                )


class _Calls:
    """Reads each call's text at most once."""

    def __init__(self, store: StoreReader) -> None:
        self.command = cache(lambda row: _normalize_command(row.call.command_line))
        self.errors = cache(
            lambda row: dict(signatures(sides.answer_or_output(store, row, 16_384), _ERRORS_PER_FAILURE))
        )

    def failed(self, row: Row) -> bool:
        """Where a host gives no exit code, the output has to tell."""
        outcome = row.call.outcome
        return outcome == FAILED or (outcome == UNKNOWN and bool(self.errors(row)))

    def solution(self, failure: Row, signature: str, later: list[Row]) -> tuple[list[Row], int] | None:
        """The steps that made this error go, and when its command passed. What was tried in vain is not among them."""
        steps: list[Row] = []
        gone = False
        for row in later:
            if self.command(row) != self.command(failure):
                if not gone and self._changes_something(row):
                    steps.append(row)
            elif signature in self.errors(row):  # looked for even after an exit of 0, which a pipe can fake
                return None
            elif self.failed(row):
                gone = True  # another error has taken its place
            else:
                return (steps, row.created_at) if steps else None
        return None

    def _changes_something(self, row: Row) -> bool:
        if row.call.changed_files:
            return True
        program, *arguments = self.command(row).split() or [""]
        looks = (
            program in _ONLY_LOOKS and "-i" not in arguments and ">" not in arguments and ">>" not in arguments
        ) or (not _LOOKING_VERBS.isdisjoint(arguments[:2]))
        return bool(program) and not looks and not self.failed(row)


def _normalize_command(command: str) -> str:
    """Without the `cd` before it and the pipes after it, which change from one try to the next."""
    if command.startswith("cd ") and " && " in command:
        command = command.partition(" && ")[2]
    return command.partition(" | ")[0].removesuffix(" 2>&1").strip()


TABLE = DerivedTable("fixes", version=1, schema=_SCHEMA, refresh=_refresh, hint_keys=_hint_keys)
