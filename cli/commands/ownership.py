"""Taking the memory along, bringing history in, and erasing."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, cast

import typer

from ...config import times
from ...config.errors import InputError, MembrickError
from ...config.workspace import Workspace
from ...pipeline import database, erasure, history, transfer
from ...pipeline.queue.item import Item
from ...pipeline.results import ImportReport
from .. import hosts
from . import output
from .options import AsJson, HostName, Root, Session, Yes, service_at, workspace_at

if TYPE_CHECKING:
    from ..hosts.call import HostWithHistory

app = typer.Typer()

_SHOWN = 10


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
        HostName | None, typer.Option("--from", metavar="HOST", help="claude, codex, gemini or cline.")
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
            report = transfer.bring_in(workspace, _history(workspace, source, path, skipped), advance)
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


def history_host(name: str) -> "HostWithHistory | None":
    host = hosts.load(name)
    return cast("HostWithHistory", host) if hasattr(host, "read_transcript") else None


def _history(workspace: Workspace, name: str, path: Path | None, skipped: list[str]) -> Iterator[Item | InputError]:
    host = history_host(name)
    if host is None:
        raise InputError(f"{name} keeps no transcripts that Membrick can read", "Use claude, codex, gemini or cline.")
    if path is None:
        files = list(host.find_transcripts(workspace.root))
    else:
        files = sorted(file for glob in host.TRANSCRIPT_GLOBS for file in path.rglob(glob)) if path.is_dir() else [path]
    if not files:
        output.warn(f"no {name} transcripts were found for {path or workspace.root}")
    for file in files:
        found = False
        try:
            for item in history.transcript_items(workspace, host.read_transcript(file, skipped)):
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


@app.command(epilog='Example: membrick forget --matching "acme-internal"')
def forget(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    session: Session = None,
    matching: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only those with this text, in any case.")
    ] = None,
    before: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Only older than a date, or an age such as 90d.")
    ] = None,
    yes: Yes = False,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Erase memories for good. Every condition given must hold."""
    if not ids and session is None and matching is None and before is None:
        raise typer.BadParameter("give an ID, --session, --matching or --before")
    workspace = workspace_at(root)
    if not yes:
        moment = None if before is None else times.parse_when(before)
        shown, count = erasure.preview(
            workspace, erasure.select(workspace, ids or (), session, matching, moment), _SHOWN
        )
        if not as_json:
            output.print_memories(shown)
        if count:
            output.confirm(f"Forget {count:,} for good{f' (the first {len(shown)} are shown)' * (count > len(shown))}?")
    with output.progress("Erasing"):
        count = service_at(root).forget(*ids or (), session_id=session, matching=matching, before=before)
    if as_json:
        output.print_json({"forgotten": count})
    else:
        output.say(f"Forgot {count:,}.")
    if workspace.exists() and (aside := database.files_set_aside(workspace)):
        raise MembrickError(f"{aside[0]} was set aside as damaged and may still hold the text", "Delete it.")


@app.command(epilog="Example: membrick restore 7k2m9xw4rt8v")
def restore(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="From `list --hidden`.")], root: Root = None
) -> None:
    """Bring back memories that an agent has hidden."""
    for memory in ids:
        service_at(root).restore(memory)
        output.say(f"Restored {memory}")
