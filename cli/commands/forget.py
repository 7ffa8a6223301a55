"""Erasing memories, hiding them, and bringing hidden ones back."""

import sys
from contextlib import nullcontext, redirect_stdout
from typing import Annotated

import typer

from membrick.cli.commands import output
from membrick.cli.commands.options import AsJson, Root, Session, Yes, service_at
from membrick.cli.commands.usage import Commands
from membrick.pipeline.service.api import MemoryService
from membrick.pipeline.service.erasing.forget import ForgetPreview, TextRemainsError

app = Commands()

_MOST_PREVIEWED_MEMORIES = 10


@app.command(epilog='Example: membrick forget --matching "acme-internal"')
def forget(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="From search, list or timeline.")] = None,
    session: Session = None,
    matching: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only those with this in their text or labels, in any case.")
    ] = None,
    before: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Only older than a date (UTC), or an age such as 90d.")
    ] = None,
    yes: Yes = False,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Erase memories for good. It shows those that meet every condition, and asks first."""
    if not ids and session is None and matching is None and before is None:
        raise typer.BadParameter("give an ID, --session, --matching or --before")
    service = service_at(root)
    preview = None
    if not yes:
        preview = service.preview_forget(
            *ids or (), session_id=session, matching=matching, before=before, shown=_MOST_PREVIEWED_MEMORIES
        )
        with redirect_stdout(sys.stderr) if as_json else nullcontext():
            _confirm_preview(preview)
    backed_up = service._roots_with_backups()
    try:
        with output.progress("Erasing"):
            if preview is None:
                count = service.forget(*ids or (), session_id=session, matching=matching, before=before)
            else:
                count = service.forget_previewed(preview)
    except TextRemainsError as error:
        _print_forgotten_count(error.forgotten, as_json)
        raise
    _print_forgotten_count(count, as_json)
    warn_of_lost_backups(service, backed_up)
    for path in service._team_files_holding(matching) if matching else ():
        output.warn(f"{path} has this text too. It is a team note: edit or delete the file.")


def warn_of_lost_backups(service: MemoryService, backed_up: set[str]) -> None:
    """Warn if erasing memories left a store with no backup. `backed_up` holds the roots of stores that had one."""
    if backed_up - service._roots_with_backups():
        output.warn("no backup is left: the old ones held the text, and no new one was made. Run `membrick backup`.")


def _confirm_preview(preview: ForgetPreview) -> None:
    """Print the memories that `forget` would erase and, if there are any, ask the user. Raise unless they agree."""
    output.print_memories(preview.shown)
    if preview.user_ids:
        output.say(f"{len(preview.user_ids):,} of them are your own notes, which apply in all your projects.")
    if preview.count:
        partly = f" (the first {len(preview.shown)} are shown)" if preview.count > len(preview.shown) else ""
        output.confirm(f"Forget {preview.count:,} for good{partly}?")


def _print_forgotten_count(count: int, as_json: bool) -> None:
    """Print how many memories were forgotten, as a sentence or as JSON."""
    if as_json:
        output.print_json({"forgotten": count})
    else:
        output.say(f"Forgot {count:,}.")


@app.command(epilog="Example: membrick hide 7k2m9xw4rt8v")
def hide(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="From search, list or timeline.")], root: Root = None
) -> None:
    """Take memories out of recall and search, and keep their text."""
    service = service_at(root)
    for memory in [service.get(each).id for each in ids]:
        service.hide(memory)
        output.say(f"Hid {memory}")


@app.command(epilog="Example: membrick restore 7k2m9xw4rt8v")
def restore(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="From `list --hidden`.")], root: Root = None
) -> None:
    """Bring back hidden memories, or a superseded one whose correction is gone."""
    service = service_at(root)
    for memory in [service.get(each).id for each in ids]:
        service.restore(memory)
        correction = service.get(memory).superseded_by
        output.say(f"Restored {memory}" + (f", which stays superseded by {correction}" if correction else ""))
