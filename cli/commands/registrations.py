"""Which hosts are registered, and `doctor`'s look at them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from membrick.cli import hosts
from membrick.cli.commands.findings import FAIL, NOTE, OK, Findings
from membrick.cli.install.executables import executables_in
from membrick.cli.install.plan import Target, has_ours, registered
from membrick.cli.install.text_file import TextFile
from membrick.config.base.errors import MembrickError
from membrick.config.roots import checkout_of
from membrick.config.workspace import Workspace


@dataclass(frozen=True)
class Registration:
    """One install of Membrick in a host, for the project or the user. `present` are its files with our entries."""

    host: str
    target: Target
    present: list[TextFile]

    def command(self, verb: str) -> str:
        """Return the command, in backticks, that makes or removes this install: "`membrick install codex --user`".

        `verb` is "install" or "uninstall".
        """
        return f"`membrick {verb} {self.host}{' --user' if self.target.user else ''}`"


def connected(workspace: Workspace) -> list[str]:
    """Return the names of the hosts in which Membrick is installed, for this project or for the user."""
    return [name for name in hosts.names() if any(each.present for each in registrations(workspace, name))]


def registrations(workspace: Workspace, host: str, unreadable: list[str] | None = None) -> Iterator[Registration]:
    """Yield Membrick's installs in a host: the project's (if recorded, even with its files gone), then the user's.

    If an install is not found and one of its settings files cannot be read, append the error to `unreadable`.
    """
    recorded, project = registered(workspace, hosts.load(host).provider)
    seen: set[Path] = set()
    for target in (project, Target(Path(workspace.root), user=True)):
        expected = recorded and not target.user
        present: list[TextFile] = []
        try:
            plan = hosts.installer(host).plan(target)
            present += filter(has_ours, [*plan.files, *plan.former])
            for file in plan.files:
                file.ours()
        except (MembrickError, OSError) as error:
            if unreadable is not None and not (expected or present):
                unreadable.append(str(error))
        if expected or any(not file.shared and file.path not in seen for file in present):
            seen.update(file.path for file in present)
            yield Registration(host, target, present)


def check_registrations(workspace: Workspace, folder: Path | None = None) -> Findings:
    """Yield `doctor`'s findings on Membrick's install in every host, or a failure if it is installed in none.

    `folder` is where hosts will be started: by default, the working directory.
    """
    checkout = Path(checkout_of(os.path.abspath(folder or os.getcwd()), workspace.root))
    unreadable: list[str] = []
    found = {name: list(registrations(workspace, name, unreadable)) for name in hosts.names()}
    yield from ((NOTE, problem) for problem in dict.fromkeys(unreadable))
    for name, installs in found.items():
        enabled = workspace.enabled(hosts.load(name).provider)
        for each in installs:
            try:
                yield from _check_install(each, enabled)
            except MembrickError as error:
                yield FAIL, str(error)
        for_user = any(each.target.user for each in installs)
        if for_user and not installs[0].target.user and installs[0].present:
            twice = f"{name} is installed for both this project and the user, so its hooks may run twice."
            yield NOTE, f"{twice} Run {installs[0].command('uninstall')} here to keep only the user's."
        if installs and not for_user and (why := hosts.installer(name).worktree_warning(checkout)):
            remedy = f"Run `membrick install {name}` there, or `membrick install {name} --user` for all worktrees."
            yield FAIL, f"{name} {why}. {remedy}"
    if not any(found.values()):
        yield FAIL, "no host is registered, so nothing is captured. Run `membrick install --all`, or name a host."


def _check_install(install: Registration, enabled: bool) -> Findings:
    """Yield `doctor`'s findings on one install: whether its executable exists and its files are complete and current.

    `enabled` says whether memory is switched on for the host in this workspace.
    """
    name = install.host
    install_command = install.command("install")
    executables = {path for file in install.present for entry in file.ours() for path in executables_in(entry)}
    if missing := [path for path in executables if not os.access(path, os.X_OK)]:
        yield FAIL, f"{name} calls the executable {missing[0]}, which is missing. Run {install_command}."
        return
    # Judged against the executable that is registered, which need not be the one running this check.
    as_registered = replace(install.target, executable=min(executables, default=install.target.executable))
    plan = hosts.installer(name).plan(as_registered)
    if broken := [file.path for file in plan.files if not file.works()]:
        is_linked_checkout = install.target.root.joinpath(".git").is_file()
        instead = ", or add --user" if is_linked_checkout and not as_registered.user else ""
        yield FAIL, f"{name} is not fully registered in {broken[0]}. Run {install_command}{instead}."
    else:
        where = install.present[0].path if install.present else "-"
        off = "" if enabled else ", but is disabled here"
        yield (NOTE if off else OK), f"{name} is registered in {where}{off}"
        if additions := [file.additions() for file in plan.files if file.installed() != file.text]:
            yield NOTE, f"{name} works as it is, and {install_command} would add {'; '.join(additions)}"
    yield from ((NOTE, each) for each in [*plan.warnings, *(file.advice for file in plan.files if file.advice)])
