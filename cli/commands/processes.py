"""The long-running commands, and the rebuild."""

import os
from pathlib import Path
from typing import Annotated

import typer

from membrick.cli.commands import output
from membrick.cli.commands.options import AsJson, HostName, Root, service_at, workspace_at
from membrick.cli.commands.usage import Commands
from membrick.cli.hook import run as hook_module
from membrick.cli.mcp import serve_stdio
from membrick.config.base.errors import InputError
from membrick.config.workspace import Workspace
from membrick.pipeline.service.api import MemoryService
from membrick.pipeline.worker import supervised
from membrick.stages.redact import messages

app = Commands()


@app.command(epilog="Example: membrick hook claude UserPromptSubmit < payload.json")
def hook(
    host: HostName,
    event: Annotated[
        str, typer.Argument(metavar="EVENT", help="As the host spells it, or in lower case with hyphens.")
    ],
    root: Annotated[
        str | None, typer.Argument(metavar="[ROOT]", help="The workspace. Default: the one that the event names.")
    ] = None,
) -> None:
    """Handle one event of a host. It reads one JSON object, prints one, and always exits 0."""
    hook_module.run([host, event, *filter(None, [root])])


@app.command(epilog="Example: membrick serve roo-runtime /work/shop")
def serve(
    host: HostName,
    folder: Annotated[Path | None, typer.Argument(metavar="[ROOT]", help="Default: the workspace you are in.")] = None,
    root: Root = None,
) -> None:
    """Run the MCP server over stdio. It also drains the queue when no worker does."""
    named = folder or root
    serve_stdio(host, workspace_at(named, exact=True).root if named else None)


@app.command(epilog="Example: membrick worker --workspaces ~/.rooagi/workspaces")
def worker(
    folders: Annotated[
        list[Path] | None, typer.Argument(metavar="[ROOT]...", help="Default: the workspace you are in.")
    ] = None,
    workspaces: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Serve each workspace in this folder, new ones too.")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Drain what is queued, then exit.")] = False,
    root: Root = None,
) -> None:
    """Run a worker in the foreground, for a supervisor. It finishes its batch on SIGTERM."""
    named = [*(folders or []), *filter(None, [root])]
    roots = [workspace_at(each, exact=True).root for each in named]
    if not named and not workspaces:
        roots = [workspace_at(None).root]
    parent = os.path.realpath(workspaces.expanduser()) if workspaces else None
    if parent is not None and not os.path.isdir(parent):
        raise InputError(f"{parent} is not a folder", "Create it, or check --workspaces.")
    os.umask(0o077)
    if not once:
        for each in roots:
            Workspace(each).create()
        supervised.serve(roots, parent, output.warn)
        return
    failed = False
    for each in supervised.find_workspaces(roots, parent):
        try:
            MemoryService(each).drain()
        except Exception as error:
            output.warn(f"{each}: {messages.error_line(error)}")
            failed = True
    raise typer.Exit(failed)


@app.command(epilog="Example: membrick reindex")
def reindex(as_json: AsJson = False, root: Root = None) -> None:
    """Rebuild the search index from the store, while recall goes on."""
    with output.progress("Rebuilding the index"):
        chunks = service_at(root).reindex()
    if as_json:
        output.print_json({"chunks": chunks})
    else:
        output.say(f"Indexed {chunks:,} chunks.")
