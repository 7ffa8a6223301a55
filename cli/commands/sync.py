"""`membrick sync`"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from membrick.cli.commands import output
from membrick.cli.commands.options import AsJson, Root, service_at
from membrick.cli.commands.usage import Commands

if TYPE_CHECKING:
    from membrick.pipeline.service.sync.report import SyncReport, SyncStatus

app = Commands()

_NOT_ENCRYPTED = "The folder is not encrypted: whoever can read it can read this memory."


@app.command(epilog="Example: membrick sync ~/Sync/shop-memory")
def sync(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A folder that your machines share. It is remembered.")
    ] = None,
    user: Annotated[bool, typer.Option("--user", help="Sync your notes for all projects instead.")] = False,
    tools: Annotated[bool, typer.Option("--tools", help="Send tool calls too, from now on.")] = False,
    no_tools: Annotated[bool, typer.Option("--no-tools", help="Send them no longer.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Join DIR though it seems to hold another project.")] = False,
    stop: Annotated[bool, typer.Option("--stop", help="End syncing. The folder stays as it is.")] = False,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Exchange this memory with your other machines, through a folder. The folder is not encrypted."""
    if stop and (folder or tools or no_tools or force):
        raise typer.BadParameter("--stop takes no folder, and no other option than --user")
    if tools and no_tools:
        raise typer.BadParameter("give --tools or --no-tools, not both")
    service = service_at(root)
    if stop:
        _print_stopped(service.stop_sync(user=user), as_json=as_json)
        return
    report = service.sync(folder, user=user, tools=tools if tools or no_tools else None, force=force)
    if as_json:
        output.print_json(asdict(report))
        return
    output.say(f"Synced through {report.folder}: {_describe_outcome(report)}.")
    for problem in report.problems:
        output.warn(problem)
    if folder:
        output.say(f"{_NOT_ENCRYPTED} From now on the worker syncs when it starts and before it leaves.")


def _print_stopped(file: str | None, *, as_json: bool) -> None:
    """Print the result of `sync --stop`, which ends the exchange of memories with the user's other machines.

    `file` is this machine's file in the shared folder, or None if no such folder was set.
    """
    if as_json:
        output.print_json({"stopped": file is not None, "file": file})
    elif file:
        output.say(f"Syncing has ended. {file} stays, and what you forget from now on stays in it until you delete it.")
    else:
        output.say("No sync folder is set.")


def _describe_outcome(report: "SyncReport") -> str:
    """Summarize an exchange of memories with other machines, such as "3 memories received" or "nothing new"."""
    counts = {"received": report.received, "updated": report.updated, "forgotten": report.forgotten}
    done = [f"{output.memories(count)} {what}" for what, count in counts.items() if count]
    if report.sent:
        done.append("this machine's file written")
    return f"{', '.join(done) or 'nothing new'}{'' if report.machines else '; no other machine is there yet'}"


def summary(status: "SyncStatus") -> str:
    """Return a line for `status` with the sync folder, the time of the last sync, and the last try's error, if any."""
    last = f"last synced {output.local_time(status['last_sync'])}" if status["last_sync"] else "not synced yet"
    failure = f"; the last try failed: {status['error']}" if status["error"] else ""
    return f"{status['folder']}{', with tool calls' * status['tools']}, {last}{failure}"
