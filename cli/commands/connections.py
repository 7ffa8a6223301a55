"""Connecting one host and disconnecting it, for `install` and `uninstall`."""

import compileall
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from membrick.cli import hosts
from membrick.cli.commands import output
from membrick.cli.commands.options import workspace_at
from membrick.cli.install import elsewhere, git_exclude
from membrick.cli.install.checkouts import all_checkouts, is_tracked, main_of
from membrick.cli.install.elsewhere import InstallLocation
from membrick.cli.install.plan import Plan, Target, apply_plan, registered
from membrick.cli.scripts import approval
from membrick.config.base.errors import MembrickError
from membrick.config.roots import main_checkout
from membrick.config.workspace import Workspace
from membrick.pipeline.service.api import MemoryService


def install_target(host: str, root: Path | None, config: Path | None, user: bool) -> tuple[Target, Workspace]:
    """Return where to install a host's hook and MCP settings, and the workspace whose memory they will use.

    `config` is `--provider-config`; `user` installs for all projects. In a linked git worktree, the settings go in the
    worktree, but the memory is the main checkout's.
    """
    checkout = workspace_at(root, exact=True).root
    if hosts.load(host).exact_root:
        store = checkout
    else:
        store = workspace_at(root).root
        worktrees = [folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / ".git").is_file()]
        if root is None and worktrees and main_checkout(str(worktrees[0])) == checkout:
            checkout = str(worktrees[0])
        # The home folder's project files are every project's, and must not tie them all to one store.
        user = user or checkout == os.path.realpath(Path.home())
    return Target(Path(checkout), user, config and config.expanduser().absolute()), Workspace(store)


def connect(host: str, target: Target, workspace: Workspace, *, dry_run: bool) -> None:
    """Install Membrick's hooks and MCP server for one host, and print what was written and what is left to do."""
    installer = hosts.installer(host)
    plan = installer.plan(target)
    if not target.user:
        workspace.exists()  # refuses a symlinked store before any file is changed
    if not dry_run:
        approval.update_guard_mark()  # for the guard scripts that an earlier release allowed
    changed = apply_plan(plan, target, install=True, dry_run=dry_run)
    for path in changed:
        output.say(f"{'Would write' if dry_run else 'Wrote'} {path}")
    if not changed:
        output.say("Already installed; nothing to change.")
    if not dry_run:
        elsewhere.record(host, target, InstallLocation.of(target, installer.variables), installed=True)
    if not dry_run and not target.user:
        workspace.create()
        where = {"registration": str(target.config or "project"), "checkout": str(target.root)}
        workspace.switch(hosts.load(host).provider, enabled=True, **where)
        if (exposed := _keep_out_of_git(host, plan, target)) and changed:
            names = ", ".join(map(str, exposed))
            output.say(f"Keep these out of version control, since they name a path on this machine: {names}")
    for note in [*(file.advice for file in plan.files if file.advice), *plan.notes]:
        output.say(note)
    for warning in plan.warnings:
        output.say(f"Warning: {warning}", "yellow")


def update_install(host: str, target: Target) -> None:
    """Bring the files of a host's existing install up to date, and print the path of each one that changed."""
    for path in apply_plan(hosts.installer(host).plan(target), target, install=True, dry_run=False):
        output.say(f"Wrote {path}")


def _keep_out_of_git(host: str, plan: Plan, target: Target) -> list[Path]:
    """Make git ignore the installed project files, as they hold local paths. Return the files it could not ignore."""
    names: dict[Path, Path] = {}  # from the top of either checkout, since git applies the lines to all of them
    for top in (main_of(target.root), target.root):
        ours = (file.path for file in plan.files if not file.advice and file.path.exists())
        names |= {path: path.relative_to(top) for path in ours if top in path.parents}
    tracked = [path for path in names if is_tracked(path)]
    untracked = {target.root / name for path, name in names.items() if path not in tracked}
    with suppress(OSError):
        if git_exclude.exclude(target.root, host, sorted(untracked)):
            return tracked
    return list(names)


def compile_bytecode() -> None:
    """Write the bytecode of all Membrick's modules, since some installers write none and a sandboxed hook cannot."""
    for package in ("cli", "config", "pipeline", "stages"):
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=2)


def count_past_transcripts(host: str, workspace: Workspace) -> int:
    """Return how many transcripts of this project a host has; 0 if Membrick cannot read that host's transcripts."""
    reader = hosts.transcripts(host)
    try:
        return sum(1 for _ in reader.find(workspace.root)) if reader else 0
    except OSError:
        return 0


def disconnect(host: str, target: Target, workspace: Workspace, *, dry_run: bool) -> list[Path]:
    """Uninstall Membrick from one host, and print and return the files that changed, or would with `dry_run`."""
    if not target.user and target.config is None:
        target = replace(target, config=registered(workspace, hosts.load(host).provider)[1].config)
    changed = _uninstall_files(host, target, dry_run)
    _print_removed(changed, dry_run)
    if not dry_run:
        _record_uninstall(host, workspace, only_user=target.user)
    return changed


def disconnect_all(root: Path | None, *, only_user: bool, dry_run: bool) -> tuple[list[Path], list[str]]:
    """Uninstall Membrick from every host, for the user and, unless `only_user`, in each checkout of the project.

    Return the files that changed, and a message for each uninstall that failed.
    """
    changed: dict[Path, None] = {}
    problems: dict[str, None] = {}
    for host in hosts.names():
        here, workspace = install_target(host, root, None, only_user)
        recorded = registered(workspace, hosts.load(host).provider)[1]
        checkouts = [Target(checkout) for checkout in all_checkouts(Path(workspace.root))]
        targets = [] if here.user else [recorded, here, *checkouts]
        variables = hosts.installer(host).variables
        earlier_problems = len(problems)
        for target in dict.fromkeys([*targets, replace(here, user=True)]):
            for location in _install_locations(host, target, variables):
                try:
                    with location.entered(variables) as config:
                        changed |= dict.fromkeys(_uninstall_files(host, replace(target, config=config), dry_run))
                except (MembrickError, OSError) as error:
                    problems[str(error)] = None
        if not dry_run and len(problems) == earlier_problems:
            _record_uninstall(host, workspace, only_user=here.user)
    _print_removed(list(changed), dry_run)
    return list(changed), list(problems)


def _install_locations(host: str, target: Target, variables: tuple[str, ...]) -> list[InstallLocation]:
    """Return each place where Membrick may be installed for a host: the current, the default and any recorded one.

    `variables` names the environment variables that change where the host keeps its settings files.
    """
    locations = [InstallLocation.of(target, variables), elsewhere.USUAL, *elsewhere.noted(host, target)]
    return [location for n, location in enumerate(locations) if location not in locations[:n]]


def _uninstall_files(host: str, target: Target, dry_run: bool) -> list[Path]:
    """Remove Membrick from a host's settings files. Return the files that changed, or would with `dry_run`.

    Also remove the git exclude lines that the install added, and the record of where it was installed.
    """
    installer = hosts.installer(host)
    changed = apply_plan(installer.plan(target), target, install=False, dry_run=dry_run)
    if not dry_run and not target.user:
        with suppress(OSError):  # lines that stay there do no harm
            git_exclude.exclude(target.root, host, [])
    if not dry_run:
        elsewhere.record(host, target, InstallLocation.of(target, installer.variables), installed=False)
    return changed


def _record_uninstall(host: str, workspace: Workspace, *, only_user: bool) -> None:
    """Delete the workspace's record that Membrick is installed in `host`, and ask the background worker to exit.

    If `only_user`, only the install for all projects was removed, so the record is kept.
    """
    provider = hosts.load(host).provider
    if workspace.exists():
        if not only_user and registered(workspace, provider)[0]:
            workspace.switch(provider, registration=None)
        MemoryService(workspace.root)._ask_worker_to_leave()


def _print_removed(changed: list[Path], dry_run: bool) -> None:
    """Print a line for each file that Membrick was removed from, or would be with `dry_run`."""
    for path in changed:
        output.say(f"{'Would remove' if dry_run else 'Removed'} Membrick from {path}")
