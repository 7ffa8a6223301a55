"""Whether the session that made a fix took it back, or its person turned it down."""

import re

from membrick.pipeline.derived import command_kinds, edit_lines
from membrick.pipeline.derived.fixes import Fix
from membrick.pipeline.derived.shell_line import Command, commands_of
from membrick.pipeline.store import sides
from membrick.pipeline.store.reader import Row, StoreReader, Where
from membrick.stages import layout
from membrick.stages.tool_record import CHECKED_BYTES, FAILED, WRITE

_LATER_CALLS = 400
_LATER_TURNS = 50
_NEAR_TURNS = 2  # within which "that" may mean the fix
_PROMPT_BYTES = 600
_UNDOES = re.compile(
    r"\b(revert|undo|roll (\w+ )?back|rollback|uninstall|(put|change|switch|set) (\w+ ){1,3}back"
    r"|(take|back|rip) (\w+ ){1,3}out|(remove|delete|drop) (that|this|it)\b)"
)
_OBJECTION = re.compile(
    r"^\W*(no(?! (problem|worries|thanks|need))|nope|stop|wrong|(please )?(don.?t|do not)(?! forget)|never(?! mind))\b"
    r"|\bnot (a|the) (real |right |proper )?(fix|solution|way)"
    r"|\b(that|this)(.s| is) (wrong|a hack|cheating|not (ok|right|what))"
)
_FORBIDS = re.compile(r"\b(don.?t|do not|never|shouldn.?t|must not|stop|remove|instead)\b")
_REMOVING = frozenset(("uninstall", "remove", "rm", "un", "purge"))


def is_turned_down(store: StoreReader, fix: Fix) -> bool:
    """Return True if the user rejected a fix in a later prompt of the same session.

    That means an objection in the next prompt, or an undo request that comes soon or names its file or package.
    Forbidding that file or package soon afterwards counts too.
    """
    first = fix.steps[0][0] if fix.steps else fix.proof
    turns = store.beside(first, Where(session=first.session, kind=layout.TURN), later=True, limit=_LATER_TURNS)
    # AgentFlow dates a turn by its answer, so the turn that made the fix may come after it.
    later = [turn for turn in turns if not turn.provenance.turn or turn.provenance.turn != first.provenance.turn]
    prompts = [sides.prompt_or_input(store, turn, _PROMPT_BYTES).decode(errors="ignore").lower() for turn in later]
    names = _names_of(fix)
    for at, prompt in enumerate(filter(None, prompts)):
        is_named = not names.isdisjoint(word.strip(".") for word in re.findall(r"[\w.-]+", prompt))
        if _UNDOES.search(prompt) and (is_named or at < _NEAR_TURNS):
            return True
        if at == 0 and _OBJECTION.search(prompt):
            return True
        if is_named and at < _NEAR_TURNS and _FORBIDS.search(prompt):
            return True
    return False


def is_taken_back(store: StoreReader, fix: Fix, root: str) -> bool:
    """Return whether a later tool call of the same session removed what a fix added or installed."""
    if not fix.steps:
        return False
    first = fix.steps[0][0]
    results = Where(session=first.session, kind=layout.TOOL_RESULT)
    is_committed = False
    for row in store.beside(first, results, later=True, limit=_LATER_CALLS):
        edits = [edit for edit in fix.edits if edit.order < row.order]
        if row.call.outcome == FAILED:
            continue
        if row.call.changed_files and any(_removes_lines(store, row, edit) for edit in edits):
            return True
        for command in commands_of(row.call, root):
            is_committed |= command.program == "git" and "commit" in command.operands[:1]
            if _uninstalls(command, fix) or any(_discards(command, edit, is_committed=is_committed) for edit in edits):
                return True
    return False


def _names_of(fix: Fix) -> set[str]:
    """Return the lower-case names by which a user might refer to a fix: its files, and operands such as a package."""
    files = [path.rpartition("/")[2] for edit in fix.edits for path in edit.call.paths]
    operands = [word for command in fix.commands for word in command.split()[2:] if not word.startswith("-")]
    return {name.lower() for name in (*files, *operands)}


def _removes_lines(store: StoreReader, later: Row, edit: Row) -> bool:
    """Return whether the edit `later` takes out the longest line that the earlier `edit` added."""
    line = max(edit.call.added_lines, key=len, default="")
    if not line or set(later.call.paths).isdisjoint(edit.call.paths) or line in later.call.added_lines:
        return False
    if later.call.action == WRITE:
        return line not in sides.prompt_or_input(store, later, CHECKED_BYTES).decode(errors="ignore")
    lines = edit_lines.lines_of(store, later)
    whole = re.compile(rf"(?<!\w){re.escape(line)}")
    return any(map(whole.search, lines.removed)) and not any(map(whole.search, lines.added))


def _discards(command: Command, edit: Row, *, is_committed: bool) -> bool:
    """Return True if a command, such as `rm` or `git reset --hard`, discards an earlier edit.

    If the edit was committed (`is_committed`), a plain `git restore` or `git reset --hard` does not discard it.
    """
    paths = edit.call.paths
    operands = [word.removeprefix("./").rstrip("/") for word in command.operands]
    names_it = any(f"/{word}/" in f"/{path}/" or word.endswith(f"/{path}") for word in operands for path in paths)
    if command.program == "rm":
        return names_it
    if not command_kinds.changes_git_checkout(command):
        return False
    verb = operands[0]
    if verb == "reset":
        return "--hard" in command.arguments and (not is_committed or len(operands) > 1)
    if verb in ("checkout", "restore") and "--staged" not in command.arguments:
        return (names_it or "." in operands) and (not is_committed or len(operands) > 2)
    return verb == "revert" or operands[:2] == ["stash", "drop"]


def _uninstalls(command: Command, fix: Fix) -> bool:
    """Return whether a command uninstalls something that one of a fix's commands named, such as a package."""
    installed = {word for step in fix.commands for word in step.split()[2:]}
    return not _REMOVING.isdisjoint(command.operands[:2]) and not installed.isdisjoint(command.operands[1:])
