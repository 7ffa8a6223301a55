"""The evidence for a fix: a command failed, something that could mend it was done, and it then passed."""

import re
from dataclasses import dataclass
from functools import lru_cache

from membrick.pipeline.derived import command_kinds
from membrick.pipeline.derived.runs import STRICTNESS, Run, is_run_another_way, repeats
from membrick.pipeline.derived.shell_line import Command
from membrick.stages.signature import message_of
from membrick.stages.tool_record import FAILED

_SILENCING = re.compile(
    r"mark\.(skip|xfail)|pytest\.(skip|xfail|importorskip)|unittest\.skip|skipTest|collect_ignore|\bt\.Skip|\.skip\("
    r"|\bx(it|describe|test)\(|#\[ignore|#!?\[allow\(|@Disabled|@Ignore|@SuppressWarnings|noqa|type: ?ignore|nolint"
    r"|pylint: ?disable|eslint-disable|@ts-(ignore|nocheck|expect-error)|(filterwarnings|simplefilter)|-Wno-|nosec"
    r"|diagnostic ignored|--deselect|--ignore\b|\|\| true|verify ?= ?False|InsecureSkipVerify|continue-on-error"
    r"|sslVerify|strict-ssl|--insecure|--trusted-host|REJECT_UNAUTHORIZED|hooksPath|safe\.directory\W+\*|\bSKIP"
    r"|NOLINT|lint:ignore|(rubocop:|shellcheck )disable|(biome|pyright|deno-lint)[-: ]+ignore|\bas any\b|[\"']off[\"']"
    r"|(strict|noImplicit|noUnused)\w*\W+[fF]alse|ignore_(errors|missing_imports)|^(extend-|per-file-)?ignores? ?="
)
_TEST_CODE = re.compile(r"def test_|func Test|#\[test\]|@Test|\b(it|test|expect)\(|\bassert|\bt\.(Fatal|Error)")
# Errors that come and go by themselves.
_TRANSIENT = re.compile(
    r"timed? ?out|deadline|deadlock|reset by peer|ECONNRESET|temporar|unavailable|rate limit|too many requests|flak"
    r"|\brace\b|is locked|in use|EADDRINUSE|\b50[234]\b|refused|broken pipe",
    re.IGNORECASE,
)
# Errors that stop a run before it comes to any other.
_SYNTAX_ERROR = re.compile(r"syntax ?error|IndentationError|expected .*(found|before)", re.IGNORECASE)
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
SUBJECT_WEIGHT = 10
_CACHED_TEXTS = 16  # each error is compared with the same few edits
_COMMON_NAMES = frozenset(
    """the and for not has have was with from this that but are can cannot could error errors err failed found find
    file such directory module named name type value string int func function return import package test tests use
    used undefined missing invalid unknown expected got want none nil true false object attribute must should set
    run line command argument arguments call declared defined field method variable src""".split()
)


@dataclass(frozen=True)
class Step:
    """One action after a failure that may have fixed it: a command as it was spelled, or with `command` "" an edit."""

    run: Run
    command: str = ""

    @property
    def text(self) -> str:
        """Return the step's command, or for an edit the paths of its files and the lines that it added."""
        return self.command or "\n".join([*self.run.call.paths, *self.run.call.added_lines])


@dataclass(frozen=True)
class Solution:
    """The steps that mended an error, and the run, `proof`, in which the failed command then passed.

    `other_way` is the command that passed, if it differed from the one that failed in a way that may matter; else "".
    """

    steps: list[Step]
    other_way: str
    proof: Run


def find_solution(failure: Run, signature: str, later: list[Run]) -> Solution | None:
    """Return the fix for one error of a failed tool call, or None if the `later` calls show no clear fix.

    `signature` is the hash that identifies the error in `failure.errors`.
    """
    if any(map(_fails_as_safeguard, failure.work)):
        return None
    tracker = _FixTracker(failure, signature)
    for run in later:
        tracker.follow(run)
        if tracker.is_lost:
            return None
        if not tracker.unproven:
            return tracker.solution(run)
    return None


class _FixTracker:
    """A tracker of what was done after a failure, up to the run in which the failed commands have all passed.

    `unproven` lists the commands that have yet to pass. `is_lost` says that no fix can be shown any more.
    """

    def __init__(self, failure: Run, signature: str) -> None:
        """Start looking for the fix of one error, identified by its hash `signature`, in the tool call `failure`."""
        self._failure = failure
        self._signature = signature
        self._error = failure.errors[signature]
        self._steps: list[Step] = []
        self._other_way = ""
        self._has_other_runner = False
        self._saw_destructive_command = False  # what it deleted or reset may be the true cause
        self._is_error_replaced = False  # another error has taken its place, so later steps are for that one
        checks = [each for each in failure.work if not command_kinds.changes_environment(each)]
        self.unproven = checks or list(failure.work)
        self.is_lost = False

    def follow(self, run: Run) -> None:
        """Process the next tool call after the failure: collect its edits and commands as candidate steps of the fix.

        Also record how any rerun of a failed command ended. If the same error recurs, drop the steps collected so far.
        """
        if run.call.changed_files and run.call.outcome != FAILED and not self._is_error_replaced:
            self._steps.append(Step(run))
        for command in run.work:
            if failed := next((each for each in self.unproven if repeats(command, each, self._failure)), None):
                self._follow_repeat(run, command, failed)
            elif not self._is_error_replaced:
                self._follow_other(run, command)
        if run.work and run.failed and self._signature in run.errors:
            self._steps.clear()  # they were in vain

    def solution(self, proof: Run) -> Solution | None:
        """Return the edits and commands that fixed the error, given the tool call `proof` in which the rerun passed.

        Unrelated steps are dropped. Return None if the cause is in doubt, or if a step only silenced the error.
        """
        error = self._error
        steps = [step for step in self._steps if _could_be_fix(step, error)]
        chosen = _related_steps(error, steps)
        if not chosen and not self._saw_destructive_command and len(self._failure.errors) == 1:
            chosen = _only_possible_cause(self._failure, error, steps)
        nearby = [step for step in steps if not _edits_other_file(step, error)]
        if any(map(_silences, [*chosen, *nearby])):
            return None
        if any(step.run.lines.adds_only_comments for step in chosen):  # a comment can only tell some tool to look away
            return None
        # After an edit, options mostly differ by chance.
        may_matter = self._has_other_runner or all(step.command for step in steps)
        is_fix = may_matter and not self._saw_destructive_command and _is_rerun_the_fix(self._other_way, error)
        other_way = self._other_way if is_fix else ""
        return Solution(chosen, other_way, proof) if chosen or (other_way and not steps) else None

    def _follow_repeat(self, run: Run, command: Command, failed: Command) -> None:
        """Update the search for a fix with the outcome of `command`, a rerun of `failed` in the tool call `run`.

        The same error or a destructive rerun ends the search, and a pass removes `failed` from `unproven`.
        A different error, unless it is a syntax error, stops further steps from being collected.
        """
        if self._signature in run.errors or command_kinds.is_destructive(command):
            self.is_lost = True
        elif run.passed:
            self.unproven.remove(failed)
            if is_run_another_way(command, failed) and not self._is_error_replaced:
                self._other_way = command.text
                self._has_other_runner = command.prefix != failed.prefix
        elif run.failed and run.errors and not any(map(_SYNTAX_ERROR.search, run.errors.values())):
            self._is_error_replaced = True

    def _follow_other(self, run: Run, command: Command) -> None:
        """Handle a command that is not a rerun of the failed one: keep it as a step if it could have fixed the error.

        Also note if it is destructive or switches the git checkout, since either makes the true cause uncertain.
        """
        self.is_lost |= command_kinds.changes_git_checkout(command)  # other code is being run now
        self._saw_destructive_command |= command_kinds.is_destructive(command)
        is_new = all(command.text != each.text for each in self._failure.work)
        has_worked = not run.failed or command is not run.work[-1]
        if is_new and has_worked and _may_fix(command, self._error):
            self._steps.append(Step(run, _step_text(command)))


def _silences(step: Step) -> bool:
    """Return whether a step only hides a failure: by skipping, by switching a check off, or by taking a test out."""
    if step.command:
        return bool(_SILENCING.search(step.command))
    lines = step.run.lines
    if any(map(_SILENCING.search, lines.added)):
        return True
    if set(STRICTNESS.findall("\n".join(lines.removed))) - set(STRICTNESS.findall("\n".join(lines.added))):
        return True
    return lines.new_code in ([], ["pass"]) and any(map(_TEST_CODE.search, lines.lost_code))


def _step_text(command: Command) -> str:
    """Return the text to show for a command in a fix, with its `> file` only if its purpose is to write that file."""
    writes = command.redirection and command_kinds.rewrites_files(command)
    return f"{command.text} {command.redirection}" if writes else command.text


def _fails_as_safeguard(command: Command) -> bool:
    """Return True if a command is destructive or changes what git has checked out.

    When such a command fails, the failure protects the user's work, so Membrick must never suggest a way around it.
    """
    return command_kinds.is_destructive(command) or command_kinds.changes_git_checkout(command)


def _may_fix(command: Command, error: str) -> bool:
    """Return True if a command could have fixed an error: it installs or changes something, or the error quotes it."""
    if command_kinds.changes_environment(command):
        return command.program == "export" or not re.search(r"\$\{?[a-z]", command.text)  # a loop's variable
    is_safe = not command_kinds.is_destructive(command) and command.program not in ("git", "gh")
    return is_safe and bool(command.operands) and " ".join([command.program, *command.arguments]) in error


def _is_rerun_the_fix(other_way: str, error: str) -> bool:
    """Return True if `other_way`, an altered form of the failed command that then passed, can count as the fix.

    Git, gh, piped and production commands cannot. After a transient error, such as a timeout, the command must also
    contain a value, such as `--timeout=60`.
    """
    if not other_way or other_way.startswith(("git ", "gh ")) or " | " in other_way:
        return False
    if command_kinds.PRODUCTION.search(other_way):
        return False
    return not _TRANSIENT.search(error) or bool(re.search(r"=|\s\d+\b", other_way))


def _could_be_fix(step: Step, error: str) -> bool:
    """Return whether a step could be part of a fix: a command, or an edit to a file that is not documentation.

    Documentation counts too if the error names the file.
    """
    return bool(step.command) or any(not _PROSE_FILE.search(path) or path in error for path in step.run.call.paths)


def _edits_other_file(step: Step, error: str) -> bool:
    """Return whether the error points at a position in one file, and the step is an edit to another file."""
    points_at_fault = message_of(error) != error and _can_trust_position(error)
    return points_at_fault and not step.command and not _edits_file_of(step, error)


def _edits_file_of(step: Step, error: str) -> bool:
    """Return whether a step is an edit to a file whose name is in the error line."""
    names = (path.rpartition("/")[2] for path in step.run.call.paths)
    return not step.command and any(re.search(rf"(?<![\w.-]){re.escape(name)}(?!\w)", error) for name in names)


def _related_steps(error: str, steps: list[Step]) -> list[Step]:
    """Return the steps related to an error message: the best matching edit, and commands that share a word with it.

    An edit to the file named in the message is preferred.
    """
    edits = [step for step in steps if not step.command]
    in_its_file = [step for step in edits if _edits_file_of(step, error)]
    # An edit to the error's own file may mend it by taking something out, so all of its text counts.
    is_alone = len(in_its_file if _can_trust_position(error) else edits) == 1
    best = _best_matching_edit(error, {step: step.run.input for step in in_its_file}, is_alone=is_alone)
    best = best or _best_matching_edit(error, {step: step.text for step in edits}, is_alone=len(edits) == 1)
    if best is None and in_its_file and is_alone:
        best = in_its_file[0]
    return [step for step in steps if step is best or (step.command and shared_names(error, step.text))]


def _best_matching_edit(error: str, texts: dict[Step, str], *, is_alone: bool) -> Step | None:
    """Return the edit whose text in `texts` best matches the error message, or None if none matches well enough.

    With one candidate (`is_alone`), a shared word is enough. Among several, plain words match by chance, so the edit
    must contain a name that the error is about, such as a quoted or undefined one.
    """
    least = 1 if is_alone else SUBJECT_WEIGHT
    found = [step for step, text in texts.items() if shared_names(error, text) >= least]
    return max(found, key=lambda step: (shared_names(error, texts[step]), shared_names(error, step.text)), default=None)


def _can_trust_position(error: str) -> bool:
    """Return True if a `file:line` in this error line can be trusted to locate the fault, as a compiler's can.

    Only Go test output (`x_test.go:12: ...`) gives False: it shows where the fault was noticed, not where it is.
    """
    return not re.match(r"\S+_test\.go:\d+: ", error)


def shared_names(error: str, text: str) -> int:
    """Score how well `text` matches an error message by the words that they share; 0 if they share none.

    Each name that the error is about (quoted, undefined, ...) adds `SUBJECT_WEIGHT`, more than all other words
    together.
    """
    message = message_of(error)
    subjects = {name.lower() for found in _SUBJECT.findall(message) for name in found if name} - _COMMON_NAMES
    in_text = subjects.intersection(re.findall(r"\w+", text.lower()))
    plain = _names_in(message) & _names_in(text)
    return SUBJECT_WEIGHT * len(in_text) + min(len(plain), SUBJECT_WEIGHT - 1)


def _only_possible_cause(failure: Run, error: str, steps: list[Step]) -> list[Step]:
    """Pick, by elimination, the edits and commands that fixed an error whose text matches none of them; [] if unsure.

    For a transient error, such as a timeout, all must start a service. Otherwise allow at most one edit, two commands.
    """
    if _TRANSIENT.search(error):
        return steps if steps and all(_STARTS_SERVICE.search(step.command) for step in steps) else []
    if not _ROUTINE.search(error):
        steps = [step for step in steps if not _ROUTINE.search(step.command)]
    edits = [step for step in steps if not step.command]
    commands = {step.command for step in steps} - {""}
    if len(edits) > 1 or len(commands) > 2:
        return []
    paths = [path for step in edits for path in step.run.call.paths]
    is_likely = all(
        _SET_UP_FILE.search(path) or path.rpartition("/")[2] in failure.output_without_passes for path in paths
    )
    return steps if is_likely else []


@lru_cache(_CACHED_TEXTS)
def _names_in(text: str) -> frozenset[str]:
    """Return the identifiers in a text and their snake_case parts, in lower case, without common words."""
    names = set(_NAME.findall(text))
    parts = [part for name in names if name.islower() for part in name.split("_") if len(part) > 3]
    return frozenset(map(str.lower, (*names, *parts))) - _COMMON_NAMES
