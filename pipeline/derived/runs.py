"""How a stored command ended, and whether a later command puts the same thing to the test."""

import re
from functools import cached_property

from membrick.pipeline.derived import command_kinds, edit_lines
from membrick.pipeline.derived.shell_line import Command, commands_of
from membrick.pipeline.derived.table import Changes
from membrick.pipeline.store import sides
from membrick.pipeline.store.reader import Row, StoreReader
from membrick.stages.signature import OUTPUT_BYTES, signatures
from membrick.stages.text import shorten_middle, without_escapes
from membrick.stages.tool_record import FAILED, UNKNOWN, ToolRecord

_TELLS_OF_FAILURE = re.compile(
    r"\b[1-9]\d* (failed|failing|failures?|errors?|issues?|problems?)\b|\bFAIL(ED|URE)?\b|\bERROR\b|\bfail [1-9]"
    r"|\b[Ee]rror( \d|:|\[| TS)|npm (error|ERR!)|Traceback \(|[Ee]xit (code|status):? [1-9]"
)
_TELLS_OF_SUCCESS = re.compile(r"\b(ok|pass(ed|ing)?|success\w*|finished|0 (issues|errors))\b", re.IGNORECASE)
_TELLS_OF_NO_END = re.compile(
    r"(running|started) in (the )?background|background_?task_?id|moved to (the )?background|^interrupted: true"
    r"|process running with session",
    re.MULTILINE,
)
_NO_TESTS = ("no tests ran", "no tests found", "no tests to run", "ran 0 tests", "ok. 0 passed")
_PATH_FIELD = re.compile(r"^\w*[pP]ath: .*", re.MULTILINE)
_ASKS_FOR_BACKGROUND = re.compile(r"^\s*(run_in_|is_)?background: true", re.MULTILINE)
_PASSING_LINE = re.compile(
    r"^\W*(stdout: )?(ok\b|PASS|--- PASS|✓|\?\s).*|.*(PASSED|\.\.\. ok$|\.py [.s]+( +\[.*)?$).*", re.MULTILINE
)
# Options that change what is shown, or how long it may take, and not what is done.
_COSMETIC = re.compile(
    r"-[vqsx]+|-r[a-zA-Z]|--(verbose|quiet|silent|tb|no-header|nocapture|(no-)?colou?r|reporter|pretty|maxfail|lf)\b.*"
    r"|-(count|timeout)=.*|--|RUST_BACKTRACE=.*|NO_COLOR=.*|time|timeout"
)
# Options and variables that make a check pass by not making it.
_EVADING = re.compile(
    r"skip|ignore|deselect|exclude|disable|insecure|no-?verify|no-?check|passwithno|exit-zero|no-error|^-w$|^not "
    r"|^-Wno-|retr(y|ies)|reruns|update-?snapshot|^-u$|^-k$|HUSKY=0|REJECT_UNAUTHORIZED|cap-lints|^sudo$",
    re.IGNORECASE,
)
# Options without which a check finds less.
STRICTNESS = re.compile(
    r"-W(?:error|all|extra)|--(?:strict|deny|check|frozen|locked|max-warnings|cov-fail)|-race\b|-D ?warnings"
)
_SELECTING = frozenset(
    """-k -m -t -p -run --run --test --package --filter --grep --testNamePattern
    -C --prefix --dir --manifest-path""".split()
)
_WHOLE_PROJECT = (".", "./", "./...", "...")
_NOTICE_CHARACTERS = 1000  # at the two ends of an output, where a host puts its own words
_MOST_ERRORS = 20
_MOST_SHARED_RUNS = 500
_SHORT_OUTPUT_LINES = 9  # fewer than `head` shows


class Run:
    """A stored tool result, with its shell commands and how they ended. Its text is read only when it is needed.

    `work` has the commands without those that only read or print.
    """

    def __init__(self, store: StoreReader, row: Row, root: str) -> None:
        self._store = store
        self.row = row
        self.commands = commands_of(self.call, root) if row.may_have_command else ()
        self.work = [command for command in self.commands if not command_kinds.only_reads(command)]

    @cached_property
    def call(self) -> ToolRecord:
        """Return what the tool call did: its command, its files and its outcome."""
        return self.row.call

    @cached_property
    def output(self) -> str:
        """Return the end of the tool's output, as text without terminal escape codes."""
        return without_escapes(sides.answer_or_output(self._store, self.row, OUTPUT_BYTES)).decode(errors="ignore")

    @cached_property
    def input(self) -> str:
        """Return the start of the tool call's input, without the lines that give its files' paths."""
        text = sides.prompt_or_input(self._store, self.row).decode(errors="ignore")
        return _PATH_FIELD.sub("", text)

    @cached_property
    def lines(self) -> edit_lines.EditLines:
        """Return the lines that the tool call removed and added, if it was an edit."""
        return edit_lines.lines_of(self._store, self.row)

    @cached_property
    def errors(self) -> dict[str, str]:
        """Return the error lines in the tool's output, each under its signature: a hash that identifies the error."""
        return dict(signatures(self.output.encode(), _MOST_ERRORS))

    @cached_property
    def failed(self) -> bool:
        """Return True if the tool call failed. If its exit code is unknown, look for errors in its output."""
        if self.call.outcome == FAILED:
            return True
        return self._hides_exit and bool(_TELLS_OF_FAILURE.search(self.output) or self.errors)

    @cached_property
    def passed(self) -> bool:
        """Return whether the tool call was seen to succeed.

        A call that was only started, or whose ending was cut off, has neither passed nor failed.
        """
        if self.failed or self._is_unfinished:
            return False
        if self._hides_exit and any(command.redirection for command in self.work):
            return False
        viewers = {viewer for command in self.work for viewer in command.viewers} - {"tail", "tee", "cat"}
        is_whole = not viewers or (viewers == {"head"} and self.output.count("\n") < _SHORT_OUTPUT_LINES)
        return is_whole or bool(_TELLS_OF_SUCCESS.search(self.output))

    @cached_property
    def output_without_passes(self) -> str:
        """Return the tool's output without the lines that report passing tests."""
        return _PASSING_LINE.sub("", self.output)

    @property
    def _hides_exit(self) -> bool:
        """Return True if the exit code is unknown: the coding agent reported none, or a pipe or `;` masks it."""
        return self.call.outcome == UNKNOWN or any(command.hides_exit for command in self.work)

    @property
    def _is_unfinished(self) -> bool:
        """Return True if the call shows no outcome: it went to the background, was interrupted, or ran no tests."""
        if any(command.in_background for command in self.work):
            return True
        output = self.output.lower()
        if _TELLS_OF_NO_END.search(shorten_middle(output, _NOTICE_CHARACTERS)):
            return True
        if any(map(output.__contains__, _NO_TESTS)):
            others = (line for line in output.splitlines() if not any(map(line.__contains__, _NO_TESTS)))
            return not any(line.startswith(("ok", "stdout: ok", "test result: ok")) for line in others)
        return bool(_ASKS_FOR_BACKGROUND.search(self.input))


def run_of(store: StoreReader, row: Row, changes: Changes) -> Run:
    """Wrap a stored tool result in a `Run`, cached in `changes` so that each derived table need not parse it again."""
    run = changes.runs.get(row.seq) or Run(store, row, changes.workspace.root)
    if run.commands and len(changes.runs) < _MOST_SHARED_RUNS:
        changes.runs[row.seq] = run
    return run


def repeats(later: Command, failed: Command, failure: Run) -> bool:
    """Return True if the command `later` retests the command `failed`, which failed in the tool call `failure`.

    `later` must be the same command, a variant that is no less strict, or one aimed at the failing files or tests.
    """
    if (later.program, later.folder) != (failed.program, failed.folder):
        return False
    targets, options = _targets_and_options(later)
    old_targets, old_options = _targets_and_options(failed)
    if any(_EVADING.search(word) for word in options - old_options):
        return False
    if set(STRICTNESS.findall(failed.text)) - set(STRICTNESS.findall(later.text)):
        return False
    added = [target for target in targets if target not in old_targets]
    dropped = [target for target in old_targets if target not in targets]
    kind, name = command_kinds.task_of(failed)
    if not kind:
        # A compiler may be given one more file, but a script or a subcommand with other operands is another job.
        return not dropped and all(target.endswith((".c", ".cc", ".cpp", ".o", ".a")) for target in added)
    if command_kinds.task_of(later) != (kind, name):
        return False
    is_wider = not added and (not dropped or not set(targets) - {*name, "run", "check"})
    return is_wider or (bool(added) and all(_covers_failure(target, dropped, failure) for target in added))


def is_run_another_way(later: Command, failed: Command) -> bool:
    """Return True if the rerun `later` differs from the `failed` command in a way that may explain why it passed.

    That is an environment variable, an option, a launcher such as `uv run`, or (except in build, test or lint) a file.
    """
    targets, options = _targets_and_options(later)
    old_targets, old_options = _targets_and_options(failed)
    has_more_input = not command_kinds.task_of(failed)[0] and targets != old_targets
    return options != old_options or has_more_input


def narrows(command: Command) -> bool:
    """Return whether a build, test or lint command is aimed at only a part of the project."""
    _, name = command_kinds.task_of(command)
    targets, _ = _targets_and_options(command)
    parts = {
        target.rstrip("/").rpartition("/")[2] if target.endswith(name) else target.rstrip("/") for target in targets
    }
    return bool(parts - {*name, *_WHOLE_PROJECT, "run", "check", "discover", "src", "test", "tests"})


def _targets_and_options(command: Command) -> tuple[list[str], set[str]]:
    """Split a command's words into targets (files, tests) and options (flags, variables, runners such as `uv run`).

    Flags that only affect the display are dropped. The word after a flag counts as its value, not as a target.
    """
    targets = []
    options = {word for word in command.prefix if not _COSMETIC.fullmatch(word) and not word[:1].isdigit()}
    before = ""
    for word in command.arguments:
        option, _, value = word.partition("=")
        if option in _SELECTING:
            targets += [value] if value else []
        elif _COSMETIC.fullmatch(word) or (before in ("--tb", "-count", "-timeout") and not word.startswith("-")):
            pass
        elif word.startswith("-") or value or _is_option_value(word, before):
            options.add(word)
        else:
            targets.append(word)
        before = word
    return targets, options


def _is_option_value(word: str, before: str) -> bool:
    """Return whether a command's `word` is the value of the option `before` it, and not a file to work on."""
    takes_value = before.startswith("-") and "=" not in before and not _COSMETIC.fullmatch(before)
    is_file = word in _WHOLE_PROJECT or bool(re.search(r"^\./|^tests?/|\.(py|go|rs|[jt]sx?|c|rb)(::|$)", word))
    return takes_value and before not in _SELECTING and not is_file


def _covers_failure(target: str, dropped: list[str], failure: Run) -> bool:
    """Return True if `target`, a file, folder or test named only in a rerun, includes the part that failed.

    It must contain all of `dropped` (the original targets that the rerun omits), or appear in the output of `failure`.
    """
    path = target.removesuffix("...").removeprefix("./").strip("^$")
    if path in ("", ".") or (dropped and all(old.removeprefix("./").startswith(path) for old in dropped)):
        return True
    names = [name.rstrip("/") for name in re.split(r"::|\|", path)]
    return not _EVADING.match(target) and all(name in failure.output_without_passes for name in names)
