"""What a shell command is for: looking, changing the environment, destroying, or building, testing and linting."""

import re
from functools import lru_cache
from itertools import pairwise

from membrick.pipeline.derived.shell_line import Command

TEST = "test"
LINT = "lint"
BUILD = "build"


def _words(text: str) -> frozenset[str]:
    """Return the set of the whitespace-separated words in `text`."""
    return frozenset(text.split())


# Programs that only read or print, and the shell's own words.
_READING_PROGRAMS = _words(
    """cat head tail less ls find fd grep egrep rg ag sed awk wc echo printf pwd which whereis type tree stat file diff
    ps pgrep lsof sleep true false test [ printenv env date du df whoami set for do done if then else fi while exit
    cd"""
)
_READING_VERBS = _words("status log logs diff show blame list ls version help ps info view doc env why outdated")
_DRY_RUN_OPTIONS = _words("--help --version --dry-run --collect-only --co --list -list --listTests --no-run --watch")
_DESTROYING_PROGRAMS = _words("rm rmdir unlink shred dd truncate kill pkill killall dropdb mkfs fuser reboot eval ssh")
_DESTROYING_VERBS = _words(
    """rm rmi remove delete del drop destroy reset clean distclean prune purge wipe nuke flush flushall flushdb truncate
    uninstall kill down downgrade rollback fresh push publish deploy release"""
)
_FORCING = re.compile(
    r"--force|--hard\b|-delete\b|--delete\b|--no-verify|--break-system|\b777\b|\|\s*(sudo )?(ba|z)?sh\b"
)
_DESTROYING_CODE = re.compile(
    r"\b(drop|truncate) (table|database|schema)|\bdelete from\b|(?<![\w-])rm -|rmtree"
    r"|\bmigrate \w+ (zero|\d+)|\b(cp|ln|cat) (-\w+ )*/dev/null|\bsed .*-i.*[/\d]d\b",  # a way back, or emptying
    re.IGNORECASE,
)
# No hint may point an agent at a live system.
PRODUCTION = re.compile(r"(?<!--)(?<![a-z])prod(uction)?(?![a-z])", re.IGNORECASE)
# These act on other machines, on data or on history.
_FAR_REACHING_PROGRAMS = _words(
    "kubectl helm aws gcloud az heroku fly vercel glab hg svn jj psql mysql rsync scp curl wget"
)
_CHECKOUT_CHANGING_VERBS = _words(
    "checkout switch restore reset revert stash pull merge rebase cherry-pick apply am clean"
)
_CHANGING_PROGRAMS = _words(
    "chmod mkdir cp ln touch export unset source . ulimit createdb protoc ldconfig venv virtualenv"
)
_CHANGING_VERBS = _words(
    """install i ci add sync tidy get download fetch vendor lock update upgrade generate gen codegen migrate
    makemigrations merge seed start up restart enable trust allow init setup bootstrap configure fmt format fix build
    rebuild link use create pull activate"""
)
_REWRITING_OPTIONS = _words("--fix --write --in-place")
_REWRITERS = {"sed": "-i", "perl": "-pi", "gofmt": "-w", "goimports": "-w", "gofumpt": "-w", "clang-format": "-i"}
_PROGRAMS_FOR = {
    TEST: _words("pytest unittest tox nox jest vitest mocha rspec phpunit ctest gotestsum bats"),
    LINT: _words(
        "ruff flake8 pylint mypy pyright eslint biome golangci-lint staticcheck rubocop shellcheck pre-commit"
    ),
    BUILD: _words("tsc webpack ninja"),
}
_TASKS_FOR = {
    TEST: _words("test tests nextest spec e2e"),
    LINT: _words("lint clippy vet check typecheck"),
    BUILD: _words("build compile assemble all"),
}
_KINDS_OF_TASKS: dict[tuple[str, ...], str] = {
    ("make",): BUILD,
    ("make", "check"): TEST,
    ("cmake", "--build"): BUILD,
    ("node", "--test"): TEST,
}
_LOCATION_OPTIONS = _words("-C -f -F -w -p --filter --workspace --prefix --dir --cwd")
# Programs whose first operand names a task.
_TASK_RUNNERS = _words(
    """make just task mise npm deno go cargo dotnet swift zig mix gradle mvn sbt bazel rake rails composer turbo nx
    flutter dart stack cabal manage.py"""
)
_CACHED_COMMANDS = 512  # sessions repeat their commands, and several tables ask about each
_SHELLS = ("bash", "sh", "python", "node")


@lru_cache(_CACHED_COMMANDS)
def only_reads(command: Command) -> bool:
    """Return whether a shell command only reads or prints, like `ls` or `git status`, and does no other work."""
    if changes_environment(command) or "|" in command.arguments:
        return False
    asks = not _DRY_RUN_OPTIONS.isdisjoint(command.arguments) or not _READING_VERBS.isdisjoint(command.operands[:2])
    return asks or command.program in _READING_PROGRAMS or not command.program


@lru_cache(_CACHED_COMMANDS)
def is_destructive(command: Command) -> bool:
    """Return whether a shell command deletes, resets, forces or publishes something."""
    is_reader = command.program in _READING_PROGRAMS and not rewrites_files(command)
    if is_reader and not {"|", "-delete", "-exec"} & {*command.arguments}:
        return False
    has_destroyer = not _DESTROYING_PROGRAMS.isdisjoint([command.program, *command.arguments])
    has_verb = not _DESTROYING_VERBS.isdisjoint(_verbs(command, 3))
    return has_destroyer or has_verb or bool(_FORCING.search(command.text) or _DESTROYING_CODE.search(command.text))


def changes_git_checkout(command: Command) -> bool:
    """Return True if a command switches the working tree's contents, as `git checkout`, `pull` or `stash` does."""
    if command.program == "gh":
        return "checkout" in command.arguments
    operands = command.operands
    starts_branch = not {"-b", "-c"}.isdisjoint(command.arguments[1:]) and len(operands) == 2
    is_moving = not _CHECKOUT_CHANGING_VERBS.isdisjoint(operands[:1]) and _READING_VERBS.isdisjoint(operands[1:2])
    return command.program == "git" and is_moving and not starts_branch


def changes_environment(command: Command) -> bool:
    """Return True if a command installs, generates, starts or rewrites something, and so could be part of a fix.

    Destructive commands, dry runs and commands aimed at production give False.
    """
    if (
        is_destructive(command)
        or command.program in _FAR_REACHING_PROGRAMS
        or not _DRY_RUN_OPTIONS.isdisjoint(command.arguments)
    ):
        return False
    if PRODUCTION.search(command.text):
        return False
    if command.program in ("git", "gh"):
        sets_option = command.operands[:1] == ["config"] and len(command.operands) > 2
        return sets_option or command.operands[:2] in (["submodule", "update"], ["lfs", "pull"], ["lfs", "install"])
    if rewrites_files(command) or command.program in _CHANGING_PROGRAMS or command.operands[:2] == ["mod", "edit"]:
        return True
    if command.program in _READING_PROGRAMS or task_of(command)[0] in (TEST, LINT):
        return False
    installs = command.program == "npm" and not command.operands  # a bare `yarn`
    return installs or not _CHANGING_VERBS.isdisjoint(_verbs(command, 2))


def rewrites_files(command: Command) -> bool:
    """Return whether a shell command edits files in place, as `sed -i`, `--fix` or `echo text > file` does."""
    if command.program in ("echo", "printf", "cat"):
        return bool(command.redirection) and (command.program == "cat" or any(command.operands))
    option = _REWRITERS.get(command.program)
    return any(word in _REWRITING_OPTIONS or (option and word.startswith(option)) for word in command.arguments)


@lru_cache(_CACHED_COMMANDS)
def task_of(command: Command) -> tuple[str, tuple[str, ...]]:
    """Return a command's kind (TEST, LINT or BUILD) and the words that name its task, such as ("go", "test").

    The words are the same however the command is spelled. For any other command, return ("", ()).
    """
    if not _DRY_RUN_OPTIONS.isdisjoint(command.arguments) or not {"|", "format", "install"}.isdisjoint(
        command.arguments
    ):
        return "", ()
    name = _name_of_task(command)
    if name in _KINDS_OF_TASKS:
        return _KINDS_OF_TASKS[name], name
    for kind, programs in _PROGRAMS_FOR.items():
        if programs.intersection(name[:1]):
            return LINT if "--noEmit" in command.arguments else kind, name
    parts = set(re.split(r"[:_.-]", "".join(name[-1:])))
    kind = next((kind for kind, tasks in _TASKS_FOR.items() if parts & tasks), "")
    return (kind, name) if kind and not parts & {"fix", "watch", "setup"} else ("", ())


def _name_of_task(command: Command) -> tuple[str, ...]:
    """Return the words that identify a command's task: `make test` gives ("make", "test"), `pytest -x` ("pytest",).

    Return () unless the program is a task runner, a known build, test or lint tool, or a project script.
    """
    program = command.program
    if (program, *command.arguments[:1]) in _KINDS_OF_TASKS:
        return (program, *command.arguments[:1])
    pairs = pairwise(("", *command.arguments))
    operands = [
        word for before, word in pairs if before not in _LOCATION_OPTIONS and re.fullmatch(r"[^-\d][^=]*", word)
    ]
    if program in _SHELLS and operands:
        program = operands.pop(0).rpartition("/")[2]
    if program in _TASK_RUNNERS:
        has_run_verb = operands[:1] == ["run"] and program not in ("go", "cargo", "dotnet", "swift")
        return (program, *operands[has_run_verb : has_run_verb + 1])
    is_script = program.endswith(".sh") or command.prefix[-1].startswith(("./", "bin/", "script"))
    return (program,) if is_script or any(program in programs for programs in _PROGRAMS_FOR.values()) else ()


def _verbs(command: Command, most: int) -> list[str]:
    """Split a command's program or script name and its first `most` operands into lower-case words.

    `rails db:migrate` gives ["rails", "db", "migrate"]. Operands that are paths of source files are skipped.
    """
    names = [word for word in command.operands[:most] if " " not in word]
    scripts = [command.program, *(name.rpartition("/")[2] for name in names if command.program in _SHELLS)]
    tasks = [name for name in names if "/" not in name and "." not in name and "=" not in name]
    return re.split(r"[:_.\s-]", " ".join([*scripts, *tasks]).lower())
