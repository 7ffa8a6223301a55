"""Finding errors that were solved: a command failed, something was done, and the same command then passed."""

from functools import cache

from membrick.pipeline.store import sides
from membrick.pipeline.store.reader import Row, StoreReader
from membrick.stages.signature import signatures

_REACH = 40  # tool calls; a pass that comes later than this may be owed to anything
_ERRORS_PER_FAILURE = 3
_ONLY_LOOKS = frozenset(
    "cat head tail less ls find fd grep rg ag sed awk wc echo pwd which type tree stat file diff ps sleep cd".split()
)
_LOOKING_VERBS = frozenset("status log diff show blame list ls version --version --help help logs ps".split())
_RESULTS = "c.session = ? AND c.kind = 'tool_result' AND NOT c.hidden"
_MAY_HAVE_FAILED = """(c.provenance LIKE '%"failed": true%' OR c.provenance LIKE '%"outcome": "unknown"%')"""


def refresh(store: StoreReader, session: str, since: int) -> None:
    """Only failures within reach of a change at `since` or later are looked at again."""
    earlier = (
        f"SELECT c.created_at FROM captures c WHERE {_RESULTS} AND c.created_at < ? ORDER BY 1 DESC LIMIT 1 OFFSET ?"
    )
    (start,) = store.sql(earlier, session, since, _REACH).fetchone() or (0,)
    store.sql("DELETE FROM fixes WHERE session = ? AND failed_at >= ?", session, start)
    recent = f"{_RESULTS} AND c.created_at >= ?"
    if not store.sql(f"SELECT 1 FROM captures c WHERE {recent} AND {_MAY_HAVE_FAILED}", session, start).fetchone():
        return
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
        self.command = cache(lambda row: _essence(sides.command(store, row)))
        self.errors = cache(lambda row: dict(signatures(sides.answered(store, row, 16_384), _ERRORS_PER_FAILURE)))

    def failed(self, row: Row) -> bool:
        """Where a host gives no exit code, the output has to tell."""
        facts = row.facts
        return bool(facts.get("failed") or (facts.get("outcome") == "unknown" and self.errors(row)))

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
        if row.facts.get("changed"):
            return True
        program, *arguments = self.command(row).split() or [""]
        looks = (
            program in _ONLY_LOOKS and "-i" not in arguments and ">" not in arguments and ">>" not in arguments
        ) or (not _LOOKING_VERBS.isdisjoint(arguments[:2]))
        return bool(program) and not looks and not self.failed(row)


def _essence(command: str) -> str:
    """Without the `cd` before it and the pipes after it, which change from one try to the next."""
    if command.startswith("cd ") and " && " in command:
        command = command.partition(" && ")[2]
    return command.partition(" | ")[0].removesuffix(" 2>&1").strip()
