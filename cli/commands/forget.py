"""Erasing memories, and bringing hidden ones back."""

from typing import Annotated

import typer

from membrick.cli.commands import output
from membrick.cli.commands.options import AsJson, Root, Session, Yes, service_at, workspace_at
from membrick.config.base import times
from membrick.config.base.errors import MembrickError
from membrick.pipeline.service.forget import out_of_reach, preview, select

app = typer.Typer()

_SHOWN = 10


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
        shown, count = preview(workspace, select(workspace, ids or (), session, matching, moment), _SHOWN)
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
    if aside := out_of_reach(workspace):
        raise MembrickError(f"{aside[0]} was set aside as damaged and may still hold the text", "Delete it.")


@app.command(epilog="Example: membrick restore 7k2m9xw4rt8v")
def restore(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="From `list --hidden`.")], root: Root = None
) -> None:
    """Bring back memories that an agent has hidden."""
    for memory in ids:
        service_at(root).restore(memory)
        output.say(f"Restored {memory}")
