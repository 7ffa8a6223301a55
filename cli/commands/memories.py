"""Reading the memory."""

from typing import Annotated, Any

import typer

from membrick.cli import hosts
from membrick.cli.commands import output
from membrick.cli.commands.options import (
    ANY_TEXT,
    AsJson,
    Branch,
    File,
    Id,
    Kind,
    Limit,
    Root,
    Session,
    Since,
    Until,
    resolve_path_filter,
    service_at,
)
from membrick.cli.commands.usage import Commands
from membrick.pipeline.service.results import Memory, search_json

app = Commands()


@app.command(context_settings=ANY_TEXT, epilog="Example: membrick search retry policy --since 2w")
def search(
    query: Annotated[list[str], typer.Argument(metavar="QUERY...", help="Any text; quotes are not needed.")],
    limit: Limit = 10,
    session: Session = None,
    tool: Annotated[str | None, typer.Option(metavar="NAME", help="Only calls of this tool.")] = None,
    provider: Annotated[str | None, typer.Option(metavar="NAME", help="Only from this host.")] = None,
    kind: Kind = None,
    since: Since = None,
    until: Until = None,
    branch: Branch = None,
    path: File = None,
    all_projects: Annotated[
        bool, typer.Option("--all-projects", help="Search every project of yours, and name each hit's.")
    ] = False,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Find memories, best first."""
    service = service_at(root)
    filters: dict[str, Any] = {
        "tool": tool,
        "provider": hosts.provider_named(provider),
        "kind": kind,
        "since": since,
        "until": until,
        "branch": branch,
    }
    if all_projects:
        from membrick.cli.commands.projects import print_search

        if session or path:
            raise typer.BadParameter("--session and --path are for one project, not for --all-projects")
        print_search(service.search_all_projects(" ".join(query), limit=limit, **filters), as_json=as_json)
        return
    hits = service.search(" ".join(query), limit=limit, session_id=session, path=resolve_path_filter(path), **filters)
    if as_json:
        output.print_json(search_json(hits))
    else:
        _print_or_warn(list(hits), "No memory matches.")


@app.command("list", epilog="Example: membrick list --kind note")
def list_memories(
    limit: Limit = 20,
    session: Session = None,
    kind: Kind = None,
    hidden: Annotated[bool, typer.Option("--hidden", help="Only those that are hidden.")] = False,
    pinned: Annotated[bool, typer.Option("--pinned", help="Only the notes that are in every brief.")] = False,
    since: Since = None,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """List the latest memories."""
    memories = service_at(root).list(
        limit=limit, session_id=session, kind=kind, hidden=hidden, pinned=pinned, since=since
    )
    if as_json:
        output.print_json({"results": [memory.as_json() for memory in memories]})
    else:
        _print_or_warn(memories, "No memories.")


@app.command(epilog="Example: membrick show 7k2m9xw4rt8v")
def show(memory_id: Id, as_json: AsJson = False, root: Root = None) -> None:
    """Print one memory, whole."""
    memory = service_at(root).get(memory_id)
    if as_json:
        output.print_json(memory.as_json())
    else:
        typer.echo(f"{output.heading(memory)}\n")
        print(output.shown(memory.content))


@app.command(epilog="Example: membrick timeline 7k2m9xw4rt8v")
def timeline(
    memory_id: Id,
    around: Annotated[int, typer.Option(min=1, metavar="N", help="How many before, and how many after.")] = 5,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Show what happened around a memory in its session."""
    memories = service_at(root).timeline(memory_id, around=around)
    if as_json:
        output.print_json({"results": [memory.as_json() for memory in memories]})
    else:
        output.print_memories(memories, current=memory_id)


def _print_or_warn(memories: list[Memory], otherwise: str) -> None:
    """Print the memories, or, if there are none, the message `otherwise` on stderr."""
    output.print_memories(memories)
    if not memories:
        output.warn(otherwise)
