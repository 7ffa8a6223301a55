"""Printing: pleasant in a terminal, plain in a pipe, and never a stored control character."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from membrick.config.base.errors import MembrickError
from membrick.pipeline.service.results import Hit, Memory
from membrick.pipeline.service.transfer import to_json
from membrick.stages.printable import fold, printable

console = Console(soft_wrap=True, markup=False, highlight=False, emoji=False)


def say(line: str, style: str = "") -> None:
    console.print(Text(printable(line), style=style))


def print_rows(rows: Iterable[Sequence[str | Text]]) -> None:
    """In aligned columns. On a terminal the last one wraps, and in a pipe each row stays on one line."""
    table = Table.grid(padding=(0, 2))
    for row in rows:
        table.add_row(*(Text(printable(cell)) if isinstance(cell, str) else cell for cell in row))
    for column in table.columns:
        column.overflow, column.no_wrap = "fold", column is not table.columns[-1]
    options = console.options if console.is_terminal else console.options.update_width(100_000)
    for segments in console.render_lines(table, options, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line)


def warn(line: str) -> None:
    print(f"membrick: {printable(line)}", file=sys.stderr)


def print_json(value: object) -> None:
    print(to_json(value, indent=2 if sys.stdout.isatty() else None))


def heading(memory: Memory) -> Text:
    about = [f"{memory.created_at:%Y-%m-%d %H:%M}", memory.kind]
    about += [memory.provenance[key] for key in ("tool_name", "provider", "session_id") if memory.provenance[key]]
    marks = ["hidden"] * memory.hidden + [f"superseded by {memory.superseded_by}"] * bool(memory.superseded_by)
    details = printable("  ".join(about)).replace("\n", " ")
    return Text.assemble(
        (memory.id, "bold cyan"), "  ", (details, "dim"), *((f"  [{mark}]", "yellow") for mark in marks)
    )


def print_memories(memories: Sequence[Memory], *, current: str = "") -> None:
    for memory in memories:
        console.print(heading(memory) + Text("  <- this one" * (memory.id == current), style="bold"))
        body = Text("\n".join(f"    {line}" for line in printable(memory.content).splitlines() if line.strip()))
        for needle in memory.matches if isinstance(memory, Hit) else ():
            word = rf"(?<![a-z]){re.escape(needle)}[a-z]*" if len(needle) < 4 else rf"{re.escape(needle)}[a-z]{{0,5}}"
            for match in re.finditer(word, fold(body.plain)):
                body.stylize("bold yellow", *match.span())
        console.print(body, end="\n\n")


def confirm(question: str) -> None:
    try:
        agreed = typer.confirm(question, err=True)
    except typer.Abort:
        agreed = False
    if not agreed:
        raise MembrickError("nothing was changed", "Answer y, or pass --yes.")


@contextmanager
def progress(doing: str) -> Iterator[Callable[[int], None]]:
    """Shown only on a terminal. Yields a function that takes how many more events are done."""
    columns = SpinnerColumn(), TextColumn("{task.description} {task.fields[count]}"), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task, done = bar.add_task(doing, total=None, count=""), 0

        def advance(events: int) -> None:
            nonlocal done
            done += events
            bar.update(task, count=f"{done:,} events")

        yield advance
