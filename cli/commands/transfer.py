"""Taking the memory along, and bringing history in."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import IO, Annotated, cast

import typer

from membrick.cli import hosts
from membrick.cli.commands import output
from membrick.cli.commands.options import AsJson, Root, known_host, service_at, workspace_at
from membrick.config.base.errors import InputError
from membrick.config.workspace import Workspace
from membrick.pipeline.service import transcripts, transfer
from membrick.pipeline.service.results import ImportReport

app = typer.Typer()

_WITH_HISTORY = ", ".join(hosts.names("transcripts"))


@app.command(epilog="Example: membrick export > memory.jsonl")
def export(
    as_json: Annotated[
        bool, typer.Option("--json", help="Accepted for symmetry: the output is always JSON Lines.")
    ] = False,
    root: Root = None,
) -> None:
    """Print every memory as JSON Lines."""
    for line in service_at(root).export():
        print(line)


@app.command("import", epilog="Examples: membrick import memory.jsonl, or membrick import --from claude")
def import_memories(
    path: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="An export, or - for stdin. With --from, a transcript or a folder."),
    ] = None,
    source: Annotated[
        str | None, typer.Option("--from", metavar="HOST", callback=known_host, help=f"One of: {_WITH_HISTORY}.")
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
    skipped: list[str] = []
    with output.progress("Importing") as advance:
        if source is not None:
            workspace = workspace_at(root)
            report = transfer.import_items(workspace, _history(workspace, source, path, skipped), advance)
        else:
            with nullcontext(sys.stdin.buffer) if str(path) == "-" else open(str(path), "rb") as file:
                report = service_at(root).import_lines(
                    _lines(file), restore_forgotten=restore_forgotten, progress=advance
                )
    _report(report, skipped, as_json)


def _lines(file: IO[bytes]) -> Iterable[str | bytes]:
    """PowerShell's `>` saves UTF-16, and old Macs end lines with a bare CR."""
    mark = cast(io.BufferedReader, file).peek(2)[:2]
    return io.TextIOWrapper(file, "utf-16" if mark in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")


def _history(workspace: Workspace, name: str, path: Path | None, skipped: list[str]) -> Iterator[transfer.Arrival]:
    host = hosts.transcripts(name)
    if host is None:
        raise InputError(f"{name} keeps no transcripts that Membrick can read", f"Use one of: {_WITH_HISTORY}.")
    if path is None:
        files = list(host.find(workspace.root))
    else:
        files = sorted(file for glob in host.globs for file in path.rglob(glob)) if path.is_dir() else [path]
    if not files:
        output.warn(f"no {name} transcripts were found for {path or workspace.root}")
    for file in files:
        found = False
        try:
            for item in transcripts.transcript_items(workspace, host.read(file, skipped)):
                found = True
                yield item
        except (OSError, TypeError) as error:
            yield InputError(f"{file} cannot be read: {error}")
        if file == path and not found:
            output.warn(f"{file} holds no {name} conversation that could be added")


def _report(report: ImportReport, skipped: list[str], as_json: bool) -> None:
    if as_json:
        output.print_json(asdict(report) | {"unreadable_lines": len(skipped)})
    else:
        rest = f" {report.skipped:,} more were here already (and are up to date), forgotten, or past retention."
        output.say(f"Added {report.added:,} memories.{rest if report.skipped else ''}")
    if skipped:
        output.warn(f"skipped {len(skipped)} half-written or unreadable line(s), the first at {skipped[0]}")
    for problem in report.problems:
        output.warn(problem)
    if report.problems:
        raise typer.Exit(1)
