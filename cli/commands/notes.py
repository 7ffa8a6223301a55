"""Writing notes, pinning them, and having an agent suggest some."""

from typing import Annotated

import typer

from membrick.cli.commands import output
from membrick.cli.commands.options import AsJson, Id, Root, Since, service_at, text_or_stdin
from membrick.cli.commands.rules import warn_of_rules_left_out
from membrick.cli.commands.usage import Commands

app = Commands()


@app.command(epilog="Example: membrick remember --pin Never push to main")
def remember(
    text: Annotated[list[str], typer.Argument(metavar="TEXT...", help="The note, or - to read it from stdin.")],
    pin: Annotated[bool, typer.Option("--pin", help="Make it a rule, which is in every brief.")] = False,
    user: Annotated[bool, typer.Option("--user", help="Keep it for all your projects.")] = False,
    supersedes: Annotated[
        str | None,
        typer.Option(metavar="ID", help="A memory that this corrects. It leaves recall, and stays in search."),
    ] = None,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Add a note. It is searchable on return, and outranks what was captured."""
    service = service_at(root)
    note = service.remember(text_or_stdin(text), supersedes=supersedes, pin=pin, user=user)
    if as_json:
        output.print_json(note.as_json())
    else:
        output.say(f"Remembered as {note.id}")
    if note.pinned:
        warn_of_rules_left_out(service)


@app.command(epilog="Example: membrick pin 7k2m")
def pin(memory_id: Id, root: Root = None) -> None:
    """Put a note in every brief."""
    service = service_at(root)
    service.pin(memory_id)
    output.say(f"Pinned {service.get(memory_id).id}")
    warn_of_rules_left_out(service)


@app.command(epilog="Example: membrick unpin 7k2m")
def unpin(memory_id: Id, root: Root = None) -> None:
    """Take a note out of the brief. It can still be recalled."""
    service = service_at(root)
    service.unpin(memory_id)
    output.say(f"Unpinned {service.get(memory_id).id}")


@app.command(epilog="Example: membrick reflect | claude -p --allowedTools mcp__membrick")
def reflect(since: Since = None, as_json: AsJson = False, root: Root = None) -> None:
    """Print a task for your agent: to propose rules and note decisions from recent sessions."""
    task = service_at(root).reflect(since=since)
    if as_json:
        output.print_json({"text": task})
    elif task:
        print(task)
    else:
        output.warn("you have typed nothing here since the last reflection; --since goes further back")
