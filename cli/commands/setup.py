"""Connecting hosts, and switching memory on and off."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from membrick.cli import hosts
from membrick.cli.commands import connections, output, transfer
from membrick.cli.commands.options import Root, known_host, workspace_at
from membrick.cli.commands.registrations import registrations
from membrick.cli.commands.usage import Commands
from membrick.config import user as user_folders
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.service.api import MemoryService

app = Commands()

OneHost = Annotated[
    str | None, typer.Argument(metavar="[HOST]", callback=known_host, help=f"One of: {', '.join(hosts.names())}.")
]
AnyHost = Annotated[str | None, typer.Argument(metavar="[HOST]", callback=known_host, help="Default: every host.")]
Folder = Annotated[Path | None, typer.Argument(metavar="[ROOT]", help="The workspace. Default: the one you are in.")]
Config = Annotated[
    Path | None, typer.Option("--provider-config", metavar="PATH", help="The host's settings file, if it is elsewhere.")
]
User = Annotated[bool, typer.Option("--user", help="For all your projects, not this one alone.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")]


@app.command(epilog="Examples: membrick install claude, or membrick install --all")
def install(
    host: OneHost = None,
    folder: Folder = None,
    every: Annotated[bool, typer.Option("--all", help="Every host that is found on this machine.")] = False,
    config: Config = None,
    user: User = False,
    dry_run: DryRun = False,
    root: Root = None,
) -> None:
    """Register the hooks and the MCP server with a host."""
    _require_host_or_all(host, every, config)
    names = [host] if host else [name for name in hosts.names() if hosts.installer(name).is_here()]
    if not names:
        raise MembrickError("no host was found on this machine", f"Name one of: {', '.join(hosts.names())}.")
    done: dict[str, Workspace] = {}
    for name in names:
        target, workspace = connections.install_target(name, folder or root, config, user)
        if every:
            output.say(f"{name}:", "bold")
        try:
            connections.connect(name, target, workspace, dry_run=dry_run)
        except (MembrickError, OSError) as error:
            if not every:
                raise
            output.warn(str(error))
        else:
            done[name] = workspace
    if done and not dry_run:
        connections.compile_bytecode()
    if every and done:
        output.say(f"{'Would connect' if dry_run else 'Connected'} {', '.join(done)}.", "bold")
    if any(workspace.has_data() and not workspace.trusted() for workspace in done.values()):
        output.say("This .membrick was not made here. Review it with `membrick list`, then run `membrick enable`.")
    for name, workspace in done.items():
        _offer_history(name, workspace, ask=every and not dry_run and sys.stdin.isatty())
    if failed := [name for name in names if name not in done]:
        raise MembrickError(
            f"{', '.join(failed)} could not be connected", "Mend what is named above and run this again."
        )


@app.command(epilog="Examples: membrick uninstall claude, or membrick uninstall --all")
def uninstall(
    host: OneHost = None,
    folder: Folder = None,
    every: Annotated[bool, typer.Option("--all", help="Every host, for this project and for the user.")] = False,
    config: Config = None,
    user: User = False,
    dry_run: DryRun = False,
    root: Root = None,
) -> None:
    """Remove what install added. The memories stay."""
    _require_host_or_all(host, every, config)
    if host is None:
        _uninstall_all(folder or root, user, dry_run)
        return
    target, workspace = connections.install_target(host, folder or root, config, user)
    changed = connections.disconnect(host, target, workspace, dry_run=dry_run)
    others = [each for each in registrations(workspace, host) if each.present and each.target.user != target.user]
    if not changed:
        scope = " for the user" if target.user else " for this project"
        output.say(f"Not installed{scope if others else ''}; nothing to change.")
    for other in others:
        scope = "for all your projects" if other.target.user else "for this project"
        output.say(f"{host} is still installed {scope}. To remove that, run {other.command('uninstall')}.")


@app.command(epilog="Example: membrick enable codex")
def enable(host: AnyHost = None, root: Root = None) -> None:
    """Switch capture and recall on, and trust the memories that are here."""
    # Whoever names a host or undoes a `disable` means only the switch, and may never have seen a commit's settings.
    means_the_switch = host is not None or _has_a_host_off(workspace_at(root))
    workspace = _switch_memory(host, root, enabled=True)
    for name in workspace.settings_from_git():
        if means_the_switch:
            output.say(f"{name} came with a commit, and is not used. To accept it, read it and run `membrick enable`.")
        else:
            workspace.accept_settings([name])
            output.say(f"Accepted {name}, which came with a commit.")
    workspace.trust()
    MemoryService(workspace.root)._make_private()


@app.command(epilog="Example: membrick disable gemini")
def disable(host: AnyHost = None, root: Root = None) -> None:
    """Switch capture and recall off in this workspace."""
    MemoryService(_switch_memory(host, root, enabled=False).root)._ask_worker_to_leave()


def _switch_memory(host: str | None, root: Path | None, *, enabled: bool) -> Workspace:
    """Switch memory on or off for `host` (None: all hosts) and print the new state.

    Return the workspace, which is created if necessary.
    """
    workspace = workspace_at(root)
    workspace.create()
    for name in [host] if host else hosts.names():
        workspace.switch(hosts.load(name).provider, enabled=enabled)
    output.say(f"Memory is {'on' if enabled else 'off'} for {host or 'every host'} in {workspace.root}.")
    return workspace


def _has_a_host_off(workspace: Workspace) -> bool:
    """Return whether memory is switched off for any host in the workspace."""
    try:
        return not all(workspace.enabled(hosts.load(name).provider) for name in hosts.names())
    except MembrickError:  # a malformed switch counts as off
        return True


def _require_host_or_all(host: str | None, every: bool, config: Path | None) -> None:
    """Raise a usage error unless exactly one of HOST and `--all` (`every`) is given, and `config` only with a HOST."""
    if bool(host) == every:
        raise typer.BadParameter(f"give either --all or a HOST, one of: {', '.join(hosts.names())}")
    if every and config:
        raise typer.BadParameter("--provider-config is for one host, not for --all")


def _offer_history(host: str, workspace: Workspace, *, ask: bool) -> None:
    """Print how many past transcripts of this project a host has, if any, and with `ask` offer to import them."""
    if not (count := connections.count_past_transcripts(host, workspace)):
        return
    if ask and typer.confirm(f"Found {count} past transcript(s) of {host}. Import them?", default=True):
        with suppress(typer.Exit):  # it has said what it could not read, and the other hosts' turn is still to come
            transfer.import_memories(source=host, root=Path(workspace.root))
    else:
        output.say(f"Found {count} past transcript(s). Bring them in with `membrick import --from {host}`.")


def _uninstall_all(root: Path | None, only_user: bool, dry_run: bool) -> None:
    """Uninstall Membrick from every host, and print where the memories remain. Exit 1 if any uninstall failed."""
    changed, problems = connections.disconnect_all(root, only_user=only_user, dry_run=dry_run)
    if not changed and not problems:
        output.say("Not installed; nothing to change.")
    workspace = workspace_at(root)
    notes = user_folders.notes_workspace()
    if workspace.exists():
        output.say(
            f"This project's memories remain in {workspace.folder}, and any other project's in its own .membrick."
        )
    else:
        output.say("This project has no memories. Any other project's remain in its own .membrick.")
    if notes and (folder := Path(notes.root).parent).is_dir():
        output.say(f"Your --user notes and any backups remain in {folder}.")
    output.say("`membrick projects` lists all memories, and `membrick projects erase PATH` erases a project's.")
    for problem in problems:
        output.warn(problem)
    if problems:
        raise typer.Exit(1)
