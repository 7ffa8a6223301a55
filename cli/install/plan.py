"""What installing for a host takes, and carrying it out."""

import os
import shlex
import sys
import sysconfig
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from membrick.cli.install.checkouts import main_of
from membrick.cli.install.guard_mark import GUARD_MARK
from membrick.cli.install.text_file import TextFile
from membrick.config.base import disk
from membrick.config.base.errors import MembrickError
from membrick.config.roots import main_checkout
from membrick.config.workspace import Workspace
from membrick.stages.identity import short_hash

FALLBACK = " || echo '{}'"  # ends each hook's command, so that the host gets a reply even if the hook fails
# The shell reads the event even when it has nothing to do, or the host would find its pipe broken.
_GATE_END = " && cat >/dev/null && echo '{}' || "
_USER = "user"


def our_executable() -> str:
    """Return the absolute path of `membrick`, so that neither PATH nor a project's own environment matters."""
    called = os.path.abspath(sys.argv[0])
    return called if os.path.basename(called) == "membrick" else os.path.join(sysconfig.get_path("scripts"), "membrick")


def without_gate(command: str) -> str:
    """Return a hook's shell command without the leading `test ...` check that `Target.gate` adds, if it has one."""
    return command.rpartition(_GATE_END)[2] if command.startswith("test ") else command


@dataclass(frozen=True)
class Target:
    """What an install is for: the project at `root` or, with `user`, all of the user's projects.

    `config` is the host's settings file if `--provider-config` named one, and `executable` is the path of `membrick`.
    """

    root: Path
    user: bool = False
    config: Path | None = None
    executable: str = field(default_factory=our_executable)
    home: Path = field(default_factory=Path.home)

    @property
    def owner(self) -> str:
        """Return the name that identifies this install in saved records: "user" if user-wide, else the project path."""
        return _USER if self.user else str(self.root)

    def command(self, host: str, event: str, more: str = "") -> str:
        """Return the shell command `membrick hook HOST EVENT`, with the text `more` appended.

        The command prints `{}` even if Membrick has been removed, because Gemini blocks every prompt on exit code 127.
        """
        return f"{shlex.quote(self.executable)} hook {host} {event}{more}{FALLBACK}"

    @property
    def guard_mark(self) -> Path:
        """Return the path of the marker file that exists while the user has approved at least one PreToolUse script."""
        return self.home / GUARD_MARK

    def gate(self, *, guarded: bool = True) -> str:
        """Return a shell prefix that skips the command after it, and prints `{}`, unless a marker file exists.

        The file exists while the user has approved a script of their own to run before the agent's tool calls.
        `guarded=False` inverts the condition.
        """
        return f"test {'! ' if guarded else ''}-e {shlex.quote(str(self.guard_mark))}{_GATE_END}"

    def server(self, host: str, *, anywhere: bool = False) -> dict[str, object]:
        """Return the `command` and `args` with which a host starts Membrick's MCP server.

        A user's entry, or one for `anywhere`, names no project: the server takes the one that it is started in.
        """
        project = [] if self.user or anywhere else [str(self.root)]
        return {"command": self.executable, "args": ["serve", host, *project]}


def registered(workspace: Workspace, provider: str) -> tuple[bool, Target]:
    """Return True if Membrick is recorded as installed in this project for the agent `provider`, and where.

    Without a record, return False and a `Target` for the workspace's root with the agent's usual settings files.
    """
    try:
        record = workspace.integration(provider) if workspace.trusted() else {}
    except MembrickError:  # a malformed switch is reported where it matters, and must not stop an uninstall
        record = {}
    config = Path(str(record.get("registration")))
    checkout = Path(str(record.get("checkout")))
    # A workspace that was copied or moved has another's checkout on record.
    is_its_own = checkout.is_absolute() and main_checkout(str(checkout)) == workspace.root
    root = checkout if is_its_own else Path(workspace.root)
    return bool(record.get("registration")), Target(root, config=config if config.is_absolute() else None)


@dataclass(frozen=True)
class Plan:
    """The files that an install for one host edits, and the notes and warnings to show the person.

    `former` are other files that an earlier install may have chosen. Only an uninstall changes them.
    """

    files: list[TextFile]
    notes: list[str]
    warnings: list[str] = field(default_factory=list)
    former: list[TextFile] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Installer:
    """How to install Membrick for one host: the contract that each host's `install.py` meets.

    `plan(target)` lists the files to edit.
    `is_here()` says whether the host is on this machine, and `variables` are those that move its files.
    `worktree_warning(checkout)` says what the host would do without in that checkout, and why; "" if nothing.
    With `waits_for_guard`, the plan has no hook before tools until there is a guard, so `scripts allow` installs again.
    """

    plan: Callable[[Target], Plan]
    is_here: Callable[[], bool] = lambda: False
    variables: tuple[str, ...] = ()
    worktree_warning: Callable[[Path], str] = lambda checkout: ""
    waits_for_guard: bool = False


def has_ours(file: TextFile) -> bool:
    """Return whether a host's file holds any of Membrick's entries. A malformed file gives False, and no error."""
    try:
        return bool(file.ours())
    except MembrickError:
        return False


def apply_plan(plan: Plan, target: Target, *, install: bool, dry_run: bool) -> list[Path]:
    """Install into the plan's files, or uninstall from them, and return the paths of those that change.

    All changes are worked out first, so one malformed file leaves every file untouched. A `dry_run` writes nothing.
    """
    changes = []
    for file in plan.files if install else [*plan.files, *filter(has_ours, plan.former)]:
        receipt = _Receipt(target, file)
        text = receipt.install() if install else receipt.uninstall()
        changes.append((file, text, receipt))
    if not dry_run:
        for file, text, receipt in changes:
            if text != file.text:
                file.write(text)
                remove_empty_folders(file.path.parent, target)
            receipt.save()
    return [file.path for file, text, _ in changes if text != file.text]


class _Receipt:
    """A record, kept in the user's folder, of what an uninstall cannot tell from a host's file itself.

    Most files need none, and it never holds their text. `_keep` names the lists and objects that were empty before the
    install, and `_owners` the installs that use a shared entry.
    """

    def __init__(self, target: Target, file: TextFile) -> None:
        """Load the saved receipt (notes for an uninstall) for a host's settings file, or start an empty one."""
        self._target = target
        self._file = file
        name = f"receipts/{short_hash(os.path.realpath(file.path))}.json"
        earlier = target.home / ".config/membrick" / name  # where 0.1 kept it on every platform
        self._path = earlier if earlier.is_file() else platformdirs.user_config_path("membrick") / name
        state = disk.read_state(str(self._path)) if self._path.is_file() else {}
        self._keep: list[str] = state.get("keep", [])
        self._owners: list[str] = state.get("owners", [])

    def install(self) -> str | None:
        """Return the settings file's text with Membrick installed, and update this receipt in memory only.

        The receipt tells an uninstall which empty sections predate the install, and which installs share the file.
        """
        if not self._file.ours():
            self._keep = self._file.empty_places()
        self._owners = sorted({*self._owners, self._target.owner}) if self._file.shared else []
        return self._file.installed()

    def uninstall(self) -> str | None:
        """Remove this install from the receipt, and return the settings file's new text, or None to delete the file.

        The text is unchanged if another install, user-wide or of a project that still exists, shares the entry.
        """
        others = (owner for owner in self._owners if owner != self._target.owner)
        self._owners = [owner for owner in others if owner == _USER or os.path.isdir(owner)]
        if self._owners:
            return self._file.text
        keep = self._keep
        self._keep = []
        return self._file.uninstalled(keep)

    def save(self) -> None:
        """Write this receipt (notes for a later uninstall) to disk, or remove its file if it records nothing."""
        with suppress(OSError):  # without it, an uninstall is only a little less exact
            if self._keep or self._owners:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                disk.write_state(str(self._path), {"keep": self._keep, "owners": self._owners})
            else:
                self._path.unlink()
                remove_empty_folders(self._path.parent, self._target)


def remove_empty_folders(folder: Path, target: Target) -> None:
    """Remove `folder` and its parents while they are empty, but only below the project or the home folder."""
    tops = {target.root, main_of(target.root), target.home}
    with suppress(OSError):
        while folder not in tops and tops & set(folder.parents):
            folder.rmdir()
            folder = folder.parent
