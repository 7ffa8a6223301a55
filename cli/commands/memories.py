"""Reading the memory, and adding to it."""

import sys
from typing import Annotated

import typer

from membrick.cli import hosts
from membrick.cli.commands import output
from membrick.cli.commands.options import ANY_TEXT, AsJson, Kind, Root, Session, service_at, workspace_at
from membrick.config.base import jsontext
from membrick.pipeline.service.explain import explained
from membrick.pipeline.service.results import Memory, search_json
from membrick.stages.printable import printable

app = typer.Typer()

Id = Annotated[str, typer.Argument(metavar="ID", help="From search, list or timeline.")]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, help="At most this many.")]


@app.command(context_settings=ANY_TEXT, epilog='Example: membrick search "retry policy" --since 2w')
def search(
    query: str,
    limit: Limit = 10,
    session: Session = None,
    tool: Annotated[str | None, typer.Option(metavar="NAME", help="Only calls of this tool.")] = None,
    provider: Annotated[str | None, typer.Option(metavar="NAME", help="Only from this host.")] = None,
    kind: Kind = None,
    since: Annotated[str | None, typer.Option(metavar="WHEN", help="A date, or an age such as 3d.")] = None,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Find memories, best first."""
    hits = service_at(root).search(
        query,
        limit=limit,
        session_id=session,
        tool=tool,
        provider=hosts.provider_named(provider),
        kind=kind,
        since=since,
    )
    if as_json:
        output.print_json(search_json(hits))
    else:
        _print(list(hits), "No memory matches.")


@app.command(context_settings=ANY_TEXT, epilog='Example: membrick recall "why does the upload test fail?" --explain')
def recall(
    prompt: Annotated[str, typer.Argument(help="The prompt, or - to read it from stdin.")],
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the terms, the scores and the gate's reason.")
    ] = False,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Print what a turn start would give the agent."""
    context, why = explained(workspace_at(root), _text(prompt))
    if as_json:
        output.print_json({"context": context, **(why if explain else {})})
        return
    if explain:
        terms = (f"{term['term']} ({term['weight']}{'' if term['telling'] else ', chatter'})" for term in why["terms"])
        output.say(f"Terms:   {', '.join(terms) or 'none'}")
        output.say(f"Unknown: {', '.join(why['unknown_terms']) or 'none'}")
        if why["period"]:
            output.say(f"Period:  {' to '.join(why['period'])}")
        output.say(f"Gate:    {why['gate']}")
        for each in why["candidates"]:
            scores = f"score {each['score']:.2f}, BM25 {each['text_score']:.1f}"
            output.say(
                f"  {'*' if each['shown'] else ' '} {each['id']}  {scores}  {each['kind']}: {' '.join(each['matched'])}"
            )
    if context:
        print(context)
    elif not explain:
        output.warn("nothing would be injected; --explain says why")


@app.command("list", epilog="Example: membrick list --kind note")
def list_memories(
    limit: Limit = 20,
    session: Session = None,
    kind: Kind = None,
    hidden: Annotated[bool, typer.Option("--hidden", help="Those that an agent has hidden.")] = False,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """List the latest memories."""
    memories = service_at(root).list(limit=limit, session_id=session, kind=kind, hidden=hidden)
    if as_json:
        output.print_json({"results": [memory.as_json() for memory in memories]})
    else:
        _print(memories, "No memories.")


@app.command(epilog="Example: membrick show 7k2m9xw4rt8v")
def show(memory_id: Id, as_json: AsJson = False, root: Root = None) -> None:
    """Print one memory, whole."""
    memory = service_at(root).get(memory_id)
    if as_json:
        output.print_json(memory.as_json())
    else:
        output.console.print(output.heading(memory), end="\n\n")
        print(printable(memory.content))


@app.command(epilog="Example: membrick timeline 7k2m9xw4rt8v")
def timeline(
    memory_id: Id,
    around: Annotated[int, typer.Option(min=1, help="How many before, and how many after.")] = 5,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Show what happened around a memory in its session."""
    memories = service_at(root).timeline(memory_id, around=around)
    if as_json:
        output.print_json({"results": [memory.as_json() for memory in memories]})
    else:
        output.print_memories(memories, current=memory_id)


@app.command(epilog='Example: membrick remember "The upload limit is 25 MB"')
def remember(
    text: Annotated[str, typer.Argument(help="The note, or - to read it from stdin.")],
    supersedes: Annotated[str | None, typer.Option(metavar="ID", help="The memory that this replaces.")] = None,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Add a note. Notes outrank captures."""
    note = service_at(root).remember(_text(text), supersedes=supersedes)
    if as_json:
        output.print_json(note.as_json())
    else:
        output.say(f"Remembered as {note.id}")


def _text(argument: str) -> str:
    return jsontext.decode(sys.stdin.buffer.read()) if argument == "-" else argument


def _print(memories: list[Memory], otherwise: str) -> None:
    output.print_memories(memories)
    if not memories:
        output.warn(otherwise)
