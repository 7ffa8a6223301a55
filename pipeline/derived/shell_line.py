"""A shell line taken apart into the commands that it runs. Nothing is run or expanded."""

import posixpath
import re
from dataclasses import dataclass
from functools import lru_cache

from membrick.stages.tool_record import ToolRecord

_TOKEN = re.compile(
    r"""(?P<redirect>(?:\d|&)?>>?(?:&\d)?|<<?<?)
    |(?P<joint>&&|\|\||\|&?|[;&\n])
    |(?P<word>(?:\$\([^()]*\)|'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;&|<>()'"\\])+)""",
    re.VERBOSE | re.DOTALL,
)
_HERE_DOCUMENT = re.compile(r"""(<<-?\s*['"]?(\w+)['"]?[^\n]*)\n.*?(?:\n\s*\2\b|\Z)""", re.DOTALL)
_COMMENT = re.compile(r"^\s*#.*$", re.MULTILINE)
_VARIABLE = re.compile(r"[A-Za-z_]\w*=")
# What only starts another program. A plain `npm run` is not here: a script's name is no program.
_RUNNER = re.compile(
    r"""(?:(?:\S*/)?(?:sudo|env|time|nice|nohup|xvfb-run|npx(?:\ -y|\ --yes)?|bunx|uvx|timeout\ \d\S*
    |(?:uv|poetry|pipenv|pdm|hatch|rye)\ run(?:\ --(?:with|extra|group|python)\ \S+|\ --\S+)*
    |(?:bundle|pnpm|npm|yarn|mise)\ exec(?:\ --)?|py(?:thon[\d.]*)?\ -m
    |docker[\ -]compose\ (?:run|exec)(?:\ -\S+)*\ \S+)\ )*""",
    re.VERBOSE,
)
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun")
_VIEWERS = frozenset("head tail tee cat less more grep egrep rg wc sort uniq cut".split())


@dataclass(frozen=True, kw_only=True)
class Command:
    """One command of a line, with any pipe that does more than show its output.

    `text` is as it was spelled, without the pipes and redirections that only show or save its output. `folder` is
    where it ran, from the top of the checkout. `prefix` has its variables and runners. `program` is spelled alike for
    `python3` and `.venv/bin/python`. `hides_exit` says that the line's exit code may not be this command's.
    """

    text: str
    folder: str
    prefix: tuple[str, ...]
    program: str
    arguments: tuple[str, ...]
    viewers: tuple[str, ...]
    redirection: str
    hides_exit: bool
    in_background: bool

    @property
    def operands(self) -> list[str]:
        """Return the arguments that are not options: `git -C app add -v x.py` gives ["add", "x.py"]."""
        arguments = self.arguments
        while self.program == "git" and arguments[:1] in (("-C",), ("-c",)):
            arguments = arguments[2:]
        return [word for word in arguments if not word.startswith("-")]


def commands_of(call: ToolRecord, root: str) -> tuple[Command, ...]:
    """Parse a tool call's shell line into commands, leaving out `cd`; return () if the call ran no shell line.

    Each command's working folder is made relative to `root`, the path of the checkout.
    """
    return _parse_line(call.command, call.folder, root) if call.command else ()


@lru_cache(maxsize=512)
def _parse_line(line: str, folder: str, root: str) -> tuple[Command, ...]:
    """Parse a shell line that starts in `folder` into its commands. A `cd` only sets the folder of those after it."""
    pipelines = _pipelines(_COMMENT.sub("", _HERE_DOCUMENT.sub(r"\1", line)).replace("\\\n", " "))
    found = []
    for at, (stages, joint) in enumerate(pipelines):
        if stages[0][0] == "cd":
            folder = _folder_after_cd(folder, _unquoted("".join(stages[0][1:2])), root)
            continue
        runs_on = any(later != "&&" for _, later in pipelines[at:-1])
        found.append(_parse_pipeline(stages, folder, hides_exit=runs_on, in_background=joint == "&"))
    return tuple(found)


def _pipelines(line: str) -> list[tuple[list[list[str]], str]]:
    """Split a shell line into pipelines: each is the words of its stages, and the operator after it, such as `&&`."""
    found = []
    stages: list[list[str]] = [[]]
    for token in _TOKEN.finditer(f"{line}\n"):
        if token.lastgroup != "joint":
            stages[-1].append(token[0])
        elif token[0] in ("|", "|&"):
            stages.append([])
        elif stages[-1] and stages[0]:
            found.append((stages, token[0]))
            stages = [[]]
    return found


def _parse_pipeline(stages: list[list[str]], folder: str, *, hides_exit: bool, in_background: bool) -> Command:
    """Build one `Command` from a pipeline, given as a list of words for each stage.

    Trailing stages that only display the output, such as `| tail`, go into `viewers` instead of the command's text.
    """
    viewers: list[str] = []
    while len(stages) > 1 and "".join(stages[-1][:1]) in _VIEWERS:
        viewers.insert(0, stages.pop()[0])
    words, redirection = _without_redirections([word for stage in stages for word in ("|", *stage)][1:])
    start = _start_of_program(words)
    program, *arguments = [_unquoted(word) for word in words[start:]] or [""]
    name = re.sub(r"(?<=python)[\d.]+$|(?<=pip)[\d.]+$|(?<=gradle)w$|(?<=mvn)w$", "", posixpath.basename(program))
    if name in _SCRIPT_RUNNERS and arguments[:1] == ["run"]:
        del arguments[0]
    return Command(
        text=" ".join(words),
        folder=folder,
        prefix=(*words[:start], program),
        program="npm" if name in _SCRIPT_RUNNERS else name,
        arguments=tuple(arguments),
        viewers=tuple(viewers),
        redirection=redirection,
        hides_exit=hides_exit or bool(viewers),
        in_background=in_background,
    )


def _start_of_program(words: list[str]) -> int:
    """Return the index of the program among a command's words, after any variables and runners such as `uv run`."""
    at = 0
    while at < len(words):
        runner = _RUNNER.match(" ".join(words[at:]))
        runner_words = runner[0].count(" ") if runner else 0
        skipped = 1 if _VARIABLE.match(words[at]) else runner_words
        if not skipped:
            break
        at += skipped
    return at


def _without_redirections(words: list[str]) -> tuple[list[str], str]:
    """Return a command's words without its output redirections, and its redirection to a file ("> out.txt") or ""."""
    kept = []
    redirection = ""
    rest = iter(words)
    for word in rest:
        if not re.fullmatch(r"[\d&]?>>?(&\d)?", word):
            kept.append(word)
        elif ">&" not in word and (target := _unquoted(next(rest, ""))) != "/dev/null":
            redirection = f"{word} {target}"
    return kept, redirection


def _folder_after_cd(folder: str, target: str, root: str) -> str:
    """Return the working folder after `cd target` from `folder`, relative to `root` if it is inside it.

    If `folder` already ends in `target`, return it unchanged: some agents report the folder after the `cd` has run.
    """
    if target.startswith(("/", "~", "$")):
        return f"{target.rstrip('/')}/".removeprefix(f"{root}/").rstrip("/")
    if f"/{folder}".endswith(f"/{posixpath.normpath(target)}"):
        return folder
    moved = posixpath.normpath(posixpath.join(folder, target))
    return "" if moved == "." else moved


def _unquoted(word: str) -> str:
    """Return a shell word with all its single and double quotes removed."""
    return word.replace('"', "").replace("'", "")
