"""Connecting hosts, and switching memory on and off."""

import compileall
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from membrick.cli import hosts
from membrick.cli.commands import output
from membrick.cli.commands.options import HostName, Root, known_host, workspace_at
from membrick.cli.install.plan import Target, apply_plan, registered
from membrick.config.roots import main_checkout
from membrick.config.workspace import Workspace
from membrick.pipeline.service import checks, workers

app = typer.Typer()

AnyHost = Annotated[str | None, typer.Argument(metavar="[HOST]", callback=known_host, help="Default: every host.")]
Folder = Annotated[Path | None, typer.Argument(metavar="[ROOT]", help="The workspace. Default: the one you are in.")]
Config = Annotated[Path | None, typer.Option("--provider-config", help="The host's settings file, if it is elsewhere.")]
User = Annotated[bool, typer.Option("--user", help="For all your projects.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")]


@app.command(epilog="Example: membrick install claude")
def install(
    host: HostName,
    folder: Folder = None,
    config: Config = None,
    user: User = False,
    dry_run: DryRun = False,
    root: Root = None,
) -> None:
    """Register the hooks and the MCP server with a host."""
    adapter, (target, workspace) = hosts.load(host), _target(host, folder or root, config, user)
    plan, user = hosts.installer(host).plan(target), target.user
    if not user:
        workspace.exists()  # refuses a symlinked store before any file is changed
    changed = apply_plan(plan, target, install=True, dry_run=dry_run)
    _report(changed, "Would write" if dry_run else "Wrote", "Already installed; nothing to change.")
    if not dry_run:
        # Some installers write no bytecode, and a sandboxed hook cannot.
        for package in ("cli", "config", "pipeline", "stages"):
            compileall.compile_dir(Path(__file__).parents[2] / package, quiet=2)
        if not user:
            workspace.create()
            workspace.switch(
                adapter.provider, enabled=True, registration=str(target.config or "project"), checkout=str(target.root)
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
        if (reader := hosts.transcripts(host)) and (count := sum(1 for _ in reader.find(workspace.root))):
            output.say(f"Found {count} past transcript(s). Bring them in with `membrick import --from {host}`.")


@app.command(epilog="Example: membrick uninstall claude")
def uninstall(
    host: HostName,
    folder: Folder = None,
    config: Config = None,
    user: User = False,
    dry_run: DryRun = False,
    root: Root = None,
) -> None:
    """Remove what install added. The memories stay."""
    adapter, (target, workspace) = hosts.load(host), _target(host, folder or root, config, user)
    if not target.user and config is None:
        target = replace(target, config=registered(workspace, adapter.provider)[1].config)
    changed = apply_plan(hosts.installer(host).plan(target), target, install=False, dry_run=dry_run)
    _report(
        changed,
        "Would remove Membrick from" if dry_run else "Removed Membrick from",
        "Not installed; nothing to change.",
    )
    if not dry_run and workspace.exists():
        if not target.user:
            workspace.switch(adapter.provider, registration=None)
        workers.ask_to_leave(workspace)


@app.command(epilog="Example: membrick enable codex")
def enable(host: AnyHost = None, root: Root = None) -> None:
    """Switch capture and recall on, and trust the memories that are here."""
    workspace = _switch(host, root, enabled=True)
    workspace.trust()
    checks.make_private(workspace)


@app.command(epilog="Example: membrick disable gemini")
def disable(host: AnyHost = None, root: Root = None) -> None:
    """Switch capture and recall off in this workspace."""
    workers.ask_to_leave(_switch(host, root, enabled=False))


def _switch(host: str | None, root: Path | None, *, enabled: bool) -> Workspace:
    workspace = workspace_at(root)
    workspace.create()
    for name in [host] if host else hosts.names():
        workspace.switch(hosts.load(name).provider, enabled=enabled)
    output.say(f"Memory is {'on' if enabled else 'off'} for {host or 'every host'} in {workspace.root}.")
    return workspace


def _target(host: str, root: Path | None, config: Path | None, user: bool) -> tuple[Target, Workspace]:
    """A host's files go in the checkout at hand, while a linked worktree's store is its main checkout's."""
    checkout = workspace_at(root, exact=True).root
    if hosts.load(host).exact_root:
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
