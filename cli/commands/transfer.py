"""Taking the memory along, and bringing history in."""

import io
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import IO, Annotated, cast

import typer

from membrick.cli.commands import output
from membrick.cli.commands.history import WITH_HISTORY, import_history
from membrick.cli.commands.options import AsJson, Kind, Root, Session, Since, known_host, service_at, workspace_at
from membrick.cli.commands.usage import Commands
from membrick.config.base.errors import InputError
from membrick.pipeline.service.results import ImportReport

app = Commands()


@app.command(epilog="Example: membrick export > memory.jsonl")
def export(
    session: Session = None,
    kind: Kind = None,
    since: Since = None,
    user: Annotated[bool, typer.Option("--user", help="Print your notes for all projects instead.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Changes nothing: the output is always JSON Lines.")] = False,
    root: Root = None,
) -> None:
    """Print every memory, or those that the options choose, as JSON Lines."""
    for line in service_at(root).export(session_id=session, kind=kind, since=since, user=user):
        print(line)


@app.command("import", epilog="Examples: membrick import memory.jsonl, or membrick import --from claude")
def import_memories(
    path: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="An export, or - for stdin. With --from, a transcript or a folder."),
    ] = None,
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="HOST", callback=known_host, help=f"Read the past sessions of: {WITH_HISTORY}."),
    ] = None,
    restore_forgotten: Annotated[
        bool, typer.Option("--restore-forgotten", help="Also bring back what was forgotten.")
    ] = False,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Bring in an export, or a host's past transcripts. Running it again adds nothing."""
    if source is None and path is None:
        raise typer.BadParameter("give a file, or --from HOST")
    if source and restore_forgotten:
        raise typer.BadParameter("--restore-forgotten is for exports, not for --from")
    if path is not None and str(path) != "-" and not path.exists():
        raise InputError(f"{path} does not exist", "Check the path.")
    if source is None and path is not None and path.is_dir():
        raise InputError(f"{path} is a folder", "Give an export file, or --from HOST for a folder of transcripts.")
    if source is not None:
        report = import_history(workspace_at(root), source, path, as_json)
    else:
        with (
            output.progress("Importing") as advance,
            nullcontext(sys.stdin.buffer) if str(path) == "-" else open(str(path), "rb") as file,
        ):
            report = service_at(root).import_lines(
                _text_lines(file), restore_forgotten=restore_forgotten, progress=advance
            )
        _print_import_report(report, as_json)
    for problem in report.problems:
        output.warn(problem)
    if report.problems:
        raise typer.Exit(1)


def _text_lines(file: IO[bytes]) -> Iterable[str | bytes]:
    """Return the lines of an export file, decoded as UTF-8 or UTF-16, whatever their line endings.

    PowerShell's `>` saves UTF-16, and old Macs end lines with a bare CR.
    """
    byte_order_mark = cast(io.BufferedReader, file).peek(2)[:2]
    encoding = "utf-16" if byte_order_mark in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return io.TextIOWrapper(file, encoding, errors="replace")


def _print_import_report(report: ImportReport, as_json: bool) -> None:
    """Print how many memories the import of an export added and skipped, as a sentence or as JSON."""
    if as_json:
        output.print_json(asdict(report) | {"unreadable_lines": 0})
    else:
        rest = f" {report.skipped:,} more were here already (and are up to date), forgotten, or past retention."
        output.say(f"Added {report.added:,} memories.{rest if report.skipped else ''}")
