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

FALLBACK = " || echo '{}'"
# The shell reads the event even when it has nothing to do, or the host would find its pipe broken.
_OTHERWISE = " && cat >/dev/null && echo '{}' || "
_USER = "user"


def our_executable() -> str:
    """The absolute path of `membrick`, so that neither PATH nor a project's own environment matters."""
    called = os.path.abspath(sys.argv[0])
    return called if os.path.basename(called) == "membrick" else os.path.join(sysconfig.get_path("scripts"), "membrick")


def without_gate(command: str) -> str:
    """A hook's command, without what `Target.gate` put in front of it."""
    return command.rpartition(_OTHERWISE)[2] if command.startswith("test ") else command


@dataclass(frozen=True)
class Target:
    root: Path
    user: bool = False
    config: Path | None = None
    executable: str = field(default_factory=our_executable)
    home: Path = field(default_factory=Path.home)

    @property
    def owner(self) -> str:
        """Whose install it is, as receipts and notes name that."""
        return _USER if self.user else str(self.root)

    def command(self, host: str, event: str, more: str = "") -> str:
        """A shell command that still answers if we have been removed: Gemini blocks every prompt on exit 127."""
        return f"{shlex.quote(self.executable)} hook {host} {event}{more}{FALLBACK}"

    @property
    def guard_mark(self) -> Path:
        """The file that is there while a script is allowed to run before tools."""
        return self.home / GUARD_MARK

    def gate(self, *, guarded: bool = True) -> str:
        """What goes in front of a command that is to run only while there is a guard, or only while there is none."""
        return f"test {'! ' if guarded else ''}-e {shlex.quote(str(self.guard_mark))}{_OTHERWISE}"

    def server(self, host: str, *, anywhere: bool = False) -> dict[str, object]:
        """The settings of our MCP server.

        An entry that applies to every project names none: the server takes the one that it is started in.
        """
        project = [] if self.user or anywhere else [str(self.root)]
        return {"command": self.executable, "args": ["serve", host, *project]}


def registered(workspace: Workspace, provider: str) -> tuple[bool, Target]:
    """Whether a project install is on record, and where it went."""
    try:
        record = workspace.integration(provider) if workspace.trusted() else {}
    except MembrickError:  # a malformed switch is reported where it matters, and must not stop an uninstall
        record = {}
    config, checkout = (Path(str(record.get(key))) for key in ("registration", "checkout"))
    # A workspace that was copied or moved has another's checkout on record.
    is_its_own = checkout.is_absolute() and main_checkout(str(checkout)) == workspace.root
    root = checkout if is_its_own else Path(workspace.root)
    return bool(record.get("registration")), Target(root, config=config if config.is_absolute() else None)


@dataclass(frozen=True)
class Plan:
    """`former` are other files that an earlier install may have chosen. Only an uninstall changes them."""

    files: list[TextFile]
    notes: list[str]
    warnings: list[str] = field(default_factory=list)
    former: list[TextFile] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Installer:
    """The contract that each host's `install.py` meets.

    `is_here()` says whether the host is on this machine, and `variables` are those that move its files.
    `skips(checkout)` says what the host would do without in that checkout, and why; "" if nothing.
    With `waits_for_guard`, the plan has no hook before tools until there is a guard, so `scripts allow` installs again.
    """

    plan: Callable[[Target], Plan]
    is_here: Callable[[], bool] = lambda: False
    variables: tuple[str, ...] = ()
    skips: Callable[[Path], str] = lambda checkout: ""
    waits_for_guard: bool = False


def has_ours(file: TextFile) -> bool:
    """Whether a file has something of ours. A malformed one has not, and stops nothing."""
    try:
        return bool(file.ours())
    except MembrickError:
        return False


def apply_plan(plan: Plan, target: Target, *, install: bool, dry_run: bool) -> list[Path]:
    """Returns the files that change. All are worked out first, so a malformed one stops the lot untouched."""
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
    """What an uninstall cannot tell from the file itself. Most files need none, and it never holds their text.

    `_keep` has the places that were empty before the install, and `_owners` the installs that use a shared entry.
    """

    def __init__(self, target: Target, file: TextFile) -> None:
        self._target = target
        self._file = file
        name = f"receipts/{short_hash(os.path.realpath(file.path))}.json"
        earlier = target.home / ".config/membrick" / name  # where 0.1 kept it on every platform
        self._path = earlier if earlier.is_file() else platformdirs.user_config_path("membrick") / name
        state = disk.read_state(str(self._path)) if self._path.is_file() else {}
        self._keep: list[str] = state.get("keep", [])
        self._owners: list[str] = state.get("owners", [])

    def install(self) -> str | None:
        """Notes the install, and returns the text that the file is to have."""
        if not self._file.ours():
            self._keep = self._file.empty_places()
        self._owners = sorted({*self._owners, self._target.owner}) if self._file.shared else []
        return self._file.installed()

    def uninstall(self) -> str | None:
        """Notes the uninstall, and returns the text that the file is to have.

        The file stays as it is while the user, or a project that still exists, needs its entry.
        """
        others = (owner for owner in self._owners if owner != self._target.owner)
        self._owners = [owner for owner in others if owner == _USER or os.path.isdir(owner)]
        if self._owners:
            return self._file.text
        keep = self._keep
        self._keep = []
        return self._file.uninstalled(keep)

    def save(self) -> None:
        """Writes the receipt, or removes it if it has nothing to say."""
        with suppress(OSError):  # without it, an uninstall is only a little less exact
            if self._keep or self._owners:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                disk.write_state(str(self._path), {"keep": self._keep, "owners": self._owners})
            else:
                self._path.unlink()
                remove_empty_folders(self._path.parent, self._target)


def remove_empty_folders(folder: Path, target: Target) -> None:
    """Removes `folder` and its parents while they are empty, but only below the project or the home folder."""
    tops = {target.root, main_of(target.root), target.home}
    with suppress(OSError):
        while folder not in tops and tops & set(folder.parents):
            folder.rmdir()
            folder = folder.parent
