"""Connecting hosts, and switching memory on and off."""

import compileall
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ...config.roots import main_checkout
from ...config.workspace import Workspace
from ...pipeline import signals
from .. import hosts
from ..install.plan import Target, carry_out, registered
from . import output
from .options import HostName, Root, workspace_at
from .ownership import history_host

app = typer.Typer()

Host = Annotated[HostName, typer.Argument(metavar="HOST", help=f"One of: {', '.join(hosts.NAMES)}.")]
AnyHost = Annotated[HostName | None, typer.Argument(metavar="[HOST]", help="Default: every host.")]
Folder = Annotated[Path | None, typer.Argument(metavar="[ROOT]", help="The workspace. Default: the one you are in.")]
Config = Annotated[Path | None, typer.Option("--provider-config", help="The host's settings file, if it is elsewhere.")]
User = Annotated[bool, typer.Option("--user", help="For all your projects.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")]


@app.command(epilog="Example: membrick install claude")
def install(
    host: Host,
    folder: Folder = None,
    config: Config = None,
    user: User = False,
    dry_run: DryRun = False,
    root: Root = None,
) -> None:
    """Register the hooks and the MCP server with a host."""
    adapter, (target, workspace) = hosts.load(host), _target(host, folder or root, config, user)
    plan, user = adapter.plan(target), target.user
    if not user:
        workspace.exists()  # refuses a symlinked store before any file is changed
    changed = carry_out(plan, target, install=True, dry_run=dry_run)
    _report(changed, "Would write" if dry_run else "Wrote", "Already installed; nothing to change.")
    if not dry_run:
        # Some installers write no bytecode, and a sandboxed hook cannot.
        for package in ("cli", "config", "pipeline", "stages"):
            compileall.compile_dir(Path(__file__).parents[2] / package, quiet=2)
        if not user:
            workspace.create()
            workspace.switch(
                adapter.PROVIDER, enabled=True, registration=str(target.config or "project"), checkout=str(target.root)
            )
    for note in [*(file.advice for file in plan.files if file.advice), *plan.notes]:
        output.say(note)
    for warning in plan.warnings:
        output.say(f"Warning: {warning}", "yellow")
    if any(target.root in path.parents for path in changed):
        output.say("These files name a path on this machine, so keep them out of version control.")
    if workspace.has_data() and not workspace.trusted():
        output.say("This .membrick was not made here. Review it with `membrick list`, then run `membrick enable`.")
    with suppress(OSError):
        if (reader := history_host(host)) and (count := sum(1 for _ in reader.find_transcripts(workspace.root))):
            output.say(f"Found {count} past transcript(s). Bring them in with `membrick import --from {host}`.")


@app.command(epilog="Example: membrick uninstall claude")
def uninstall(
    host: Host,
    folder: Folder = None,
    config: Config = None,
    user: User = False,
    dry_run: DryRun = False,
    root: Root = None,
) -> None:
    """Remove what install added. The memories stay."""
    adapter, (target, workspace) = hosts.load(host), _target(host, folder or root, config, user)
    if not target.user and config is None:
        target = replace(target, config=registered(workspace, adapter.PROVIDER)[1].config)
    changed = carry_out(adapter.plan(target), target, install=False, dry_run=dry_run)
    _report(
        changed,
        "Would remove Membrick from" if dry_run else "Removed Membrick from",
        "Not installed; nothing to change.",
    )
    if not dry_run and workspace.exists():
        if not target.user:
            workspace.switch(adapter.PROVIDER, registration=None)
        signals.request(workspace, signals.LEAVE)


@app.command(epilog="Example: membrick enable codex")
def enable(host: AnyHost = None, root: Root = None) -> None:
    """Switch capture and recall on, and trust the memories that are here."""
    workspace = _switch(host, root, enabled=True)
    workspace.trust()
    for folder, _, files in os.walk(workspace.folder):  # a clone arrives readable by all
        if folder.startswith((workspace.queue, workspace.state, workspace.index)) or folder == workspace.memory:
            os.chmod(folder, 0o700)
            for path in (f"{folder}/{name}" for name in files):
                if (folder != workspace.memory or path.startswith(workspace.store)) and not os.path.islink(path):
                    with suppress(FileNotFoundError):
                        os.chmod(path, os.stat(path).st_mode & 0o600)


@app.command(epilog="Example: membrick disable gemini")
def disable(host: AnyHost = None, root: Root = None) -> None:
    """Switch capture and recall off in this workspace."""
    signals.request(_switch(host, root, enabled=False), signals.LEAVE)


def _switch(host: HostName | None, root: Path | None, *, enabled: bool) -> Workspace:
    workspace = workspace_at(root)
    workspace.create()
    for name in [host] if host else hosts.NAMES:
        workspace.switch(hosts.load(name).PROVIDER, enabled=enabled)
    output.say(f"Memory is {'on' if enabled else 'off'} for {host or 'every host'} in {workspace.root}.")
    return workspace


def _target(host: HostName, root: Path | None, config: Path | None, user: bool) -> tuple[Target, Workspace]:
    """A host's files go in the checkout at hand, while a linked worktree's store is its main checkout's."""
    checkout = workspace_at(root, exact=True).root
    if host == HostName.ROO_RUNTIME:
        store = checkout
    else:
        store = workspace_at(root).root
        linked = [folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / ".git").is_file()]
        if root is None and linked and main_checkout(str(linked[0])) == checkout:
            checkout = str(linked[0])
        # The home folder's project files are every project's, and must not tie them all to one store.
        user = user or checkout == os.path.realpath(Path.home())
    return Target(Path(checkout), user, config and config.expanduser().absolute()), Workspace(store)


def _report(changed: list[Path], verb: str, otherwise: str) -> None:
    for line in [f"{verb} {path}" for path in changed] or [otherwise]:
        output.say(line)
