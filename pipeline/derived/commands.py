"""The commands that build, test and lint this project, from the runs in which they passed."""

from __future__ import annotations

from membrick.pipeline.derived.table import DerivedTable
from membrick.pipeline.store.in_force import IN_FORCE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from membrick.pipeline.derived.runs import Run
    from membrick.pipeline.derived.table import Changes
    from membrick.pipeline.store.reader import StoreReader

# `task` is the same however a command is spelled. `reach` is WHOLE, PART or MISSING.
_SCHEMA = """
CREATE TABLE commands (
    session  TEXT NOT NULL,
    ran_at   INTEGER NOT NULL,
    capture  TEXT NOT NULL,
    kind     TEXT NOT NULL,
    folder   TEXT NOT NULL,
    task     TEXT NOT NULL,
    spelling TEXT NOT NULL,
    reach    TEXT NOT NULL,
    PRIMARY KEY (session, ran_at, capture, folder, task)
) WITHOUT ROWID;
CREATE INDEX commands_by_time ON commands (kind, ran_at);
"""
_COMMANDS_SINCE = f"""c.session = ? AND c.kind = 'tool_result' AND c.created_at >= ?
    AND instr(c.details, '"command"') AND {IN_FORCE}"""
_WHOLE = "whole"
_PART = "part"
_MISSING = "missing"
_NO_SUCH_COMMAND = (
    "command not found",
    ": not found",
    "missing script",
    "no rule to make target",
    "no task",
    "does not contain recipe",
    "no such file or directory",
)
_LONGEST_COMMAND_BYTES = 120
_RECENT_RUNS = 200  # of each kind, so that a project's old ways fade


class Usual:
    """A build, test or lint command that the project uses, as last spelled, and the recent sessions where it passed.

    `capture` and `ran_at` (milliseconds) are of the run with that spelling. `is_whole` says it covers the whole
    project.
    """

    def __init__(self, kind: str, folder: str, task: str) -> None:
        self.kind = kind
        self.folder = folder
        self.task = task
        self.spelling = ""
        self.capture = ""
        self.ran_at = 0
        self.is_whole = False
        self.sessions: set[str] = set()


def usual(store: StoreReader, kind: str) -> list[Usual]:
    """Return the project's commands of a kind ("build", "test" or "lint") that passed lately and still exist.

    The best come first: those for the whole project, then those used in most sessions, then the latest.
    """
    if not TABLE.is_ready(store):
        return []
    query = """SELECT session, ran_at, capture, folder, task, spelling, reach FROM commands
        WHERE kind = ? ORDER BY ran_at DESC LIMIT ?"""
    found: dict[tuple[str, str], Usual] = {}
    missing = set()
    for session, ran_at, capture, folder, task, spelling, reach in store.sql(query, kind, _RECENT_RUNS):
        if reach == _MISSING:
            missing.add((folder, spelling))
        if (folder, spelling) in missing:
            continue
        command = found.get((folder, task)) or found.setdefault((folder, task), Usual(kind, folder, task))
        if not command.spelling or (reach == _WHOLE and not command.is_whole):
            command.spelling = spelling
            command.capture = capture
            command.ran_at = ran_at
            command.is_whole = reach == _WHOLE
        command.sessions.add(session)
    return sorted(found.values(), key=lambda each: (each.is_whole, len(each.sessions), each.ran_at), reverse=True)


def _refresh(store: StoreReader, changes: Changes) -> None:
    """Rebuild the table `commands` for each session whose tool results changed, from the first change on."""
    from membrick.pipeline.derived.runs import run_of  # it loads `re`, which a hook that only looks up cannot afford

    for session, since in changes.steps.items():
        store.sql("DELETE FROM commands WHERE session = ? AND ran_at >= ?", session, since)
        for row in list(store.rows(_COMMANDS_SINCE, session, since)):
            for values in _task_rows(run_of(store, row, changes)):
                insert = "INSERT OR REPLACE INTO commands VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
                store.sql(insert, session, row.created_at, row.id, *values)


def _task_rows(run: Run) -> Iterator[tuple[str, str, str, str, str]]:
    """Yield (kind, folder, task, command text, reach) for each build, test or lint command that passed in a tool call.

    `reach` is `_WHOLE` or `_PART` of the project. A command that failed as not found is yielded too, with `_MISSING`.
    """
    from membrick.pipeline.derived import command_kinds, runs

    activation = ""
    for command in run.commands:
        if command.program in ("source", ".", "export"):
            activation += f"{command.text} && "
        kind, name = command_kinds.task_of(command)
        spelling = activation + command.text
        is_elsewhere = command.folder.startswith(("/", "~", "$", ".."))
        is_unfit = len(spelling.encode()) > _LONGEST_COMMAND_BYTES or "[REDACTED" in spelling or "\n" in spelling
        if not kind or is_elsewhere or is_unfit:
            continue
        if command_kinds.is_destructive(command) or command_kinds.rewrites_files(command):
            continue
        if run.passed:
            yield kind, command.folder, " ".join(name), spelling, _PART if runs.narrows(command) else _WHOLE
        elif run.failed:
            program_and_task = [command.prefix[-1], name[-1]]
            if any(_reports_missing(line, program_and_task) for line in run.errors.values()):
                yield kind, command.folder, " ".join(name), spelling, _MISSING


def _reports_missing(error: str, names: list[str]) -> bool:
    """Return whether an error line says that a program, script or target with one of these `names` does not exist."""
    named = {word.strip("'\"`:,.") for word in error.partition(", needed by")[0].split()}
    is_about_absence = any(phrase in error.lower() for phrase in _NO_SUCH_COMMAND)
    return is_about_absence and any(name.strip(".") in named for name in names)


TABLE = DerivedTable("commands", version=1, schema=_SCHEMA, refresh=_refresh)
