"""Backing the memory up, and getting it back."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal as size

from membrick.cli.commands import output
from membrick.cli.commands.options import AsJson, Root, Yes, service_at
from membrick.cli.commands.usage import Commands
from membrick.config.base.errors import MembrickError
from membrick.pipeline.service.health.repair import RepairReport
from membrick.pipeline.service.results import as_iso

app = Commands()

_MOST_NAMED_IDS = 5


@app.command(epilog="Example: membrick backup ~/shop-memory.sqlite3")
def backup(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Default: among the backups that Membrick keeps.")
    ] = None,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Make a verified copy of the store and the settings."""
    with output.progress("Backing up"):
        made = service_at(root).backup(file)
    if as_json:
        output.print_json(asdict(made) | {"at": as_iso(made.at)})
    else:
        output.say(f"Backed up {output.memories(made.memories)} ({size(made.bytes)}) to {made.path}")


@app.command(epilog="Example: membrick repair --from ~/shop-memory.sqlite3")
def repair(
    file: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Also fill gaps from this backup.")
    ] = None,
    yes: Yes = False,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Mend a damaged or lost store. It saves all that can be read, and fills the gaps from backups."""
    service = service_at(root)
    if not yes:
        with output.progress("Checking"):
            faults = service.diagnose()
        for fault in faults:
            output.warn(fault)
        if faults or file:
            output.confirm(f"Keep all that can be read, and fill the gaps from {file or 'the backups'}?")
    with output.progress("Repairing"):
        report = service.repair(file)
    if as_json:
        output.print_json(asdict(report) | {"backup_at": report.backup_at and as_iso(report.backup_at)})
    else:
        _print_repair_report(report, is_untouched=not (report.faults or file))
    if not report.complete:
        raise MembrickError(
            f"the store is sound again, but {_describe_losses(report)}", "An older backup may help: use --from."
        )


def _print_repair_report(report: RepairReport, *, is_untouched: bool) -> None:
    """Print the faults that a store repair found, the memory counts, the last backup's time and restored settings.

    `is_untouched` is True if the store was intact, so nothing was changed.
    """
    if is_untouched:
        output.say("The store is sound, and was left as it is.")
    for fault in report.faults:
        output.say(f"Found: {fault}")
    output.say(f"Memories: {report.before:,} before, {report.restored:,} from backups, {report.after:,} after.")
    if report.backup_at:
        output.say(
            f"The latest backup was made at {output.local_time(report.backup_at)}, and has nothing from after that."
        )
    for name in report.settings_restored:
        output.say(f"Restored {name}")


def _describe_losses(report: RepairReport) -> str:
    """Return a clause that says which memories a repair lost or may have mislabelled, or "" if none."""
    parts = []
    if report.lost:
        parts.append(f"{report.lost:,} of its memories could not be saved{_first_ids(report.lost_ids)}")
    if report.doubtful:
        parts.append(f"{len(report.doubtful):,} may have a wrong label{_first_ids(report.doubtful)}")
    if report.unknown_loss:
        parts.append("a part of it was gone, and how much that held is not known")
    return ", and ".join(parts)


def _first_ids(ids: tuple[str, ...]) -> str:
    """Return the first few ids as a suffix for a message, such as " (a1, b2, ...)", or "" if there are none."""
    more = ", ..." if len(ids) > _MOST_NAMED_IDS else ""
    return f" ({', '.join(ids[:_MOST_NAMED_IDS])}{more})" if ids else ""
