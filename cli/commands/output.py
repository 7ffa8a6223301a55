"""Printing: pleasant in a terminal, plain in a pipe, and never a stored control character.

rich takes longer to load than a search takes, so only tables and progress use it.
"""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

import typer

from membrick.config.base.errors import MembrickError
from membrick.pipeline.service.results import Hit, Memory
from membrick.stages.printable import disable_context_tags, fold, printable, to_json

if TYPE_CHECKING:
    from rich.text import Text

_HEADING_PROVENANCE_KEYS = ("tool_name", "provider", "branch", "session_id")


def shown(text: str) -> str:
    """Return `text` without control characters. If stdout is piped, also disable tags such as `<system-reminder>`.

    An agent may read the pipe, and must not mistake the text for a message from its host or from Membrick.
    """
    return printable(text) if sys.stdout.isatty() else disable_context_tags(printable(text))


def say(line: str, style: str = "") -> None:
    """Print a line on stdout, without its control characters. `style` is a colour, "bold", or both."""
    colour = style.removeprefix("bold").strip()
    typer.secho(shown(line), fg=colour or None, bold=style.startswith("bold") or None)


def say_verdict(root: str, *, healthy: bool) -> None:
    """Print "Healthy" in green or "UNHEALTHY" in red, followed by the workspace's `root`."""
    if healthy:
        say(f"Healthy  {root}", "bold green")
    else:
        say(f"UNHEALTHY  {root}", "bold red")


def print_rows(rows: Iterable[Sequence["str | Text"]]) -> None:
    """Print rows in aligned columns. On a terminal the last column wraps, and in a pipe each row stays on one line."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(soft_wrap=True, markup=False, highlight=False, emoji=False)
    table = Table.grid(padding=(0, 2))
    for row in rows:
        table.add_row(*(Text(shown(cell)) if isinstance(cell, str) else cell for cell in row))
    for column in table.columns:
        column.overflow = "fold"
        column.no_wrap = column is not table.columns[-1]
    options = console.options if console.is_terminal else console.options.update_width(100_000)
    for segments in console.render_lines(table, options, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line)


def warn(line: str) -> None:
    """Print a line on stderr, after "membrick: " and without its control characters."""
    print(f"membrick: {shown(line)}", file=sys.stderr)


def print_json(value: object) -> None:
    """Print a value as JSON: indented on a terminal, or else on one line.

    The one-line form escapes the `<` of tags that an agent would attribute to its host or to Membrick.
    """
    print(to_json(value, indent=2) if sys.stdout.isatty() else disable_context_tags(to_json(value), bracket="\\u003c"))


def local_time(moment: datetime | str) -> str:
    """Return a time as "YYYY-MM-DD HH:MM ZONE" in the local zone. A string is an ISO time, as in the JSON reports."""
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment)
    return f"{moment.astimezone():%Y-%m-%d %H:%M %Z}"


def memories(count: int | None) -> str:
    """Return a count of memories in words, such as "1 memory" or "1,200 memories". None counts as 0."""
    return "1 memory" if count == 1 else f"{count or 0:,} memories"


def heading(memory: Memory) -> str:
    """Return the coloured line that is printed above a memory: its id, time, origin, and marks such as [pinned]."""
    about = [local_time(memory.created_at), memory.kind]
    about += [str(memory.provenance[key]) for key in _HEADING_PROVENANCE_KEYS if memory.provenance.get(key)]
    possible = {
        "failed": memory.provenance.get("failed"),
        "pinned": memory.pinned,
        "all projects": memory.provenance.get("scope") == "user",
        "team": memory.provenance.get("scope") == "team",
        "hidden": memory.hidden,
        f"superseded by {memory.superseded_by}": memory.superseded_by,
    }
    marks = "".join(typer.style(f"  [{mark}]", fg="yellow") for mark, holds in possible.items() if holds)
    details = shown("  ".join(about)).replace("\n", " ")
    return f"{typer.style(memory.id, fg='cyan', bold=True)}  {typer.style(details, dim=True)}{marks}"


def print_memories(found: Sequence[Memory], *, current: str = "") -> None:
    """Print each memory's heading and indented text, with a search hit's matches highlighted.

    The memory whose id starts with `current` gets "<- this one" after its heading.
    """
    for memory in found:
        is_current = current and memory.id.startswith(current.lower())
        typer.echo(heading(memory) + (typer.style("  <- this one", bold=True) if is_current else ""))
        body = "\n".join(f"    {line}" for line in shown(memory.content).splitlines() if line.strip())
        if isinstance(memory, Hit) and memory.matches:
            body = _highlighted(body, memory.matches)
        typer.echo(f"{body}\n")


def _highlighted(text: str, stems: Sequence[str]) -> str:
    """Return a text with each match of a search's word stems, and the word's ending, in bold yellow for a terminal."""
    words = (
        rf"(?<![a-z]){re.escape(stem)}[a-z]*" if len(stem) < 4 else rf"{re.escape(stem)}[a-z]{{0,5}}"
        for stem in sorted(stems, key=len, reverse=True)
    )
    pieces = list[str]()
    done = 0
    for match in re.finditer("|".join(words), fold(text)):
        pieces += text[done : match.start()], typer.style(text[match.start() : match.end()], fg="yellow", bold=True)
        done = match.end()
    return "".join([*pieces, text[done:]])


def confirm(question: str) -> None:
    """Ask the user a yes-or-no question on stderr, and raise `MembrickError` unless they answer yes."""
    try:
        agreed = typer.confirm(question, err=True)
    except typer.Abort:
        agreed = False
    if not agreed:
        raise MembrickError("nothing was changed", "Answer y, or pass --yes.")


@contextmanager
def progress(doing: str) -> Iterator[Callable[[int], None]]:
    """Show a spinner labelled `doing`, on a terminal only. Yield a function that adds to its count of events."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description} {task.fields[count]}"), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(doing, total=None, count="")
        done = 0

        def advance(events: int) -> None:
            """Add `events` to the count of finished events that the spinner shows."""
            nonlocal done
            done += events
            bar.update(task, count=f"{done:,} events")

        yield advance
