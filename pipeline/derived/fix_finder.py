"""The evidence for a fix: a command failed, something that could mend it was done, and it then passed."""

import re
from dataclasses import dataclass

from membrick.pipeline.derived import command_kinds
from membrick.pipeline.derived.runs import Run, is_run_another_way, repeats
from membrick.pipeline.derived.shell_line import Command
from membrick.stages.signature import message_of
from membrick.stages.tool_record import FAILED

_SILENCING = re.compile(
    r"mark\.(skip|xfail)|pytest\.(skip|xfail|importorskip)|unittest\.skip|skipTest|collect_ignore|\bt\.Skip|\.skip\("
    r"|\bx(it|describe|test)\(|#\[ignore|#!?\[allow\(|@Disabled|@Ignore|@SuppressWarnings|noqa|type: ?ignore|nolint"
    r"|pylint: ?disable|eslint-disable|@ts-(ignore|nocheck|expect-error)|(filterwarnings|simplefilter)|-Wno-|nosec"
    r"|diagnostic ignored|--deselect|--ignore\b|\|\| true|verify ?= ?False|InsecureSkipVerify|continue-on-error"
    r"|sslVerify|strict-ssl|--insecure|--trusted-host|REJECT_UNAUTHORIZED|hooksPath|\bSKIP"
)
# Errors that come and go by themselves.
_TRANSIENT = re.compile(
    r"timed? ?out|deadline|deadlock|reset by peer|ECONNRESET|temporar|unavailable|rate limit|too many requests|flak"
    r"|\brace\b|is locked|in use|EADDRINUSE|\b50[234]\b|refused|broken pipe",
    re.IGNORECASE,
)
# Errors that stop a run before it comes to any other.
_UNREADABLE = re.compile(r"syntax ?error|IndentationError|expected .*(found|before)", re.IGNORECASE)
# Steps that are taken by habit, whatever the error is.
_ROUTINE = re.compile(r"\b(go|cargo) build\b|fmt\b|\bformat|prettier|--fix\b")
_STARTS_SERVICE = re.compile(r"\b(up|start|restart)\b")
_PROSE_FILE = re.compile(r"\.(md|mdx|rst|adoc)$|(^|/)(README|CHANGELOG|LICENSE|NOTES|TODO)[^/]*$|\.gitignore$")
_SET_UP_FILE = re.compile(
    r"\.(toml|json|ya?ml|ini|cfg|conf|mk|mod|lock|gradle|xml|env)$|(^|/)(\.env|requirements|conftest|setup|__init__)"
    r"|[A-Z]\w+file$|CMakeLists|config",
)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{2,}")
# What an error is about: a name that it quotes, that it calls undefined or unused, or that is no plain word.
_SUBJECT = re.compile(
    r"""['"`‘](?:[\w./@-]*/)?(\w+)[\w.-]*['"`’]|(?:undefined|used): (?:\w+\.)?(\w+)|(\w+): (?:command )?not found"""
    r"|\b(?!\w+(?:Error|Exception)\b)(\w*(?:[a-z][A-Z]|\w_\w)\w*)"
)
_SUBJECT_WEIGHT = 10
_COMMON_NAMES = frozenset(
    """the and for not has have was with from this that but are can cannot could error errors err failed found find
    file such directory module named name type value string int func function return import package test tests use
    used undefined missing invalid unknown expected got want none nil true false object attribute must should set
    run line command argument arguments call declared defined field method variable src""".split()
)


@dataclass(frozen=True)
class Step:
    """An edit, or a command as it was spelled. `command` is "" for an edit."""

    run: Run
    command: str = ""

    @property
    def text(self) -> str:
        return self.command or "\n".join([*self.run.call.paths, *self.run.call.added_lines])


@dataclass(frozen=True)
class Solution:
    """What mended an error. `other_way` is the command that passed, if it differed from the one that failed."""

    steps: list[Step]
    other_way: str
    proof: Run


def solution(failure: Run, signature: str, later: list[Run]) -> Solution | None:
    """What made this error go, if the runs after the failure show it. What was tried in vain is no part of it."""
    unproven = [each for each in failure.work if not command_kinds.changes_environment(each)] or failure.work[:]
    if not unproven or any(map(_is_never_mended, failure.work)):
        return None
    steps: list[Step] = []
    other_way = ""
    is_muddled = False
    has_gone = False
    for run in later:
        if run.call.changed_files and run.call.outcome != FAILED and not has_gone:
            steps.append(Step(run))
        for command in run.work:
            repeated = next((each for each in unproven if repeats(command, each, failure)), None)
            if repeated is None:
                if command_kinds.moves_the_tree(command) and not has_gone:
                    return None  # other code is being run now
                is_muddled |= command_kinds.is_destructive(command) and not has_gone
                is_new = all(command.text != each.text for each in failure.work)
                has_worked = not run.failed or command is not run.work[-1]
                if is_new and has_worked and not has_gone and _may_mend(command, failure.errors[signature]):
                    steps.append(Step(run, _as_step(command)))
            elif signature in run.errors:
                return None
            elif run.passed:
                unproven.remove(repeated)
                if is_run_another_way(command, repeated) and not has_gone:
                    other_way = command.text
                if command_kinds.is_destructive(command):
                    return None
            elif run.failed and run.errors and not any(map(_UNREADABLE.search, run.errors.values())):
                has_gone = True  # another error has taken its place
        if not unproven:
            return _judged(failure, signature, Solution(steps, other_way, run), is_muddled=is_muddled)
    return None


def _as_step(command: Command) -> str:
    """A command's text, with the file that it writes if that is its purpose."""
    writes = command.redirection and command_kinds.rewrites_files(command)
    return f"{command.text} {command.redirection}" if writes else command.text


def _is_never_mended(command: Command) -> bool:
    """Whether its failure is a safeguard, which no hint may help an agent past."""
    return command_kinds.is_destructive(command) or command_kinds.moves_the_tree(command)


def _may_mend(command: Command, error: str) -> bool:
    """Whether it changes the environment, or is a task that the error itself names."""
    if command_kinds.changes_environment(command):
        return command.program == "export" or not re.search(r"\$\{?[a-z]", command.text)  # a loop's variable
    is_safe = not command_kinds.is_destructive(command) and command.program not in ("git", "gh")
    return is_safe and bool(command.operands) and " ".join([command.program, *command.arguments]) in error


def _judged(failure: Run, signature: str, found: Solution, *, is_muddled: bool) -> Solution | None:
    """The solution with only the steps that bear on this error; None if it is in doubt.

    `is_muddled` says that something was also deleted or reset, which may be the true cause.
    """
    error = failure.errors[signature]
    steps = [step for step in found.steps if _is_work(step, error)]
    chosen = _bearing_on(error, steps)
    if not chosen and not is_muddled and len(failure.errors) == 1:
        chosen = _only_cause(failure, error, steps)
    suspects = [*chosen, *(step for step in found.steps if not _is_elsewhere(step, error))]
    if any(_SILENCING.search(step.text) for step in suspects):
        return None
    if any(not step.command for step in chosen) or is_muddled or not _is_fix_itself(found.other_way, error):
        return Solution(chosen, "", found.proof) if chosen else None
    return Solution(chosen, found.other_way, found.proof) if chosen or not steps else None


def _is_fix_itself(other_way: str, error: str) -> bool:
    """Whether a near copy can be why the error went. One that comes and goes needs more: a setting with a value."""
    if not other_way or other_way.startswith(("git ", "gh ")) or " | " in other_way:
        return False
    return not _TRANSIENT.search(error) or bool(re.search(r"=|\s\d+\b", other_way))


def _is_work(step: Step, error: str) -> bool:
    """Whether it is a command, or an edit to a file of the project that is more than prose."""
    return bool(step.command) or any(not _PROSE_FILE.search(path) or path in error for path in step.run.call.paths)


def _is_elsewhere(step: Step, error: str) -> bool:
    """Whether the error has a place, and the step edits another file."""
    return message_of(error) != error and _has_position(error) and not step.command and not _is_in_file_of(step, error)


def _is_in_file_of(step: Step, error: str) -> bool:
    names = (path.rpartition("/")[2] for path in step.run.call.paths)
    return not step.command and any(re.search(rf"(?<![\w.-]){re.escape(name)}(?!\w)", error) for name in names)


def _bearing_on(error: str, steps: list[Step]) -> list[Step]:
    """The edit that shares most with the error, in its own file if it has one, and the commands that share a name."""
    edits = [step for step in steps if not step.command]
    in_its_file = [step for step in edits if _is_in_file_of(step, error)]
    # An edit to the error's own file may mend it by taking something out, so all of its text counts.
    best = _closest(error, {step: step.run.input for step in in_its_file}, is_alone=len(in_its_file) == 1)
    best = best or _closest(error, {step: step.text for step in edits}, is_alone=len(edits) == 1)
    if best is None and len(in_its_file) == 1 and _has_position(error):
        best = in_its_file[0]
    return [step for step in steps if step is best or (step.command and shared_names(error, step.text))]


def _closest(error: str, texts: dict[Step, str], *, is_alone: bool) -> Step | None:
    """The edit whose text shares most names with the error. Among several, plain words are shared by chance."""
    least = 1 if is_alone else _SUBJECT_WEIGHT
    found = [step for step, text in texts.items() if shared_names(error, text) >= least]
    return max(found, key=lambda step: (shared_names(error, texts[step]), shared_names(error, step.text)), default=None)


def _has_position(error: str) -> bool:
    """Whether a compiler or a linter points at the fault. A test's place is only where the fault was noticed."""
    return not re.match(r"\S+_test\.go:\d+: ", error)


def shared_names(error: str, text: str) -> int:
    """How much of an error a text has. Each of its subjects outweighs all its plain words."""
    message = message_of(error)
    subjects = {name.lower() for found in _SUBJECT.findall(message) for name in found if name} - _COMMON_NAMES
    in_text = subjects.intersection(re.findall(r"\w+", text.lower()))
    plain = _names_in(message) & _names_in(text)
    return _SUBJECT_WEIGHT * len(in_text) + min(len(plain), _SUBJECT_WEIGHT - 1)


def _only_cause(failure: Run, error: str, steps: list[Step]) -> list[Step]:
    """Steps that share no name with the error, if nothing else can have mended it."""
    if _TRANSIENT.search(error):
        return steps if steps and all(_STARTS_SERVICE.search(step.command) for step in steps) else []
    if not _ROUTINE.search(error):
        steps = [step for step in steps if not _ROUTINE.search(step.command)]
    edits = [step for step in steps if not step.command]
    commands = {step.command for step in steps} - {""}
    if len(edits) > 1 or len(commands) > 2:
        return []
    paths = [path for step in edits for path in step.run.call.paths]
    is_likely = all(_SET_UP_FILE.search(path) or path.rpartition("/")[2] in failure.complaints for path in paths)
    return steps if is_likely else []


def _names_in(text: str) -> set[str]:
    """The words of a text that may name something, whole and in their parts."""
    names = _NAME.findall(text)
    parts = [part for name in names if name.islower() for part in name.split("_") if len(part) > 3]
    return {name.lower() for name in (*names, *parts)} - _COMMON_NAMES
