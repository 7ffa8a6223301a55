"""What is known of the store from outside it, so that a loss shows even when nothing is left of the file."""

import os
from contextlib import suppress
from typing import NamedTuple

from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.state import database, flags


class Counts(NamedTuple):
    """How many memories the store had after its last write, and how many went with stores that were set aside."""

    held: int
    set_aside: int


def read(workspace: Workspace) -> Counts | None:
    """Return the counts of memories that were recorded outside the store after its last write; None if none were."""
    report = flags.read_report(workspace, flags.STORE_COUNTS)
    counts = [report.get(name) for name in Counts._fields]
    return Counts._make(counts) if all(isinstance(count, int) for count in counts) else None


def note(workspace: Workspace, held: int) -> None:
    """Record outside the store that it holds `held` memories, so that a later loss can be noticed."""
    before = read(workspace)
    still_aside = before.set_aside if before and before.set_aside and stores_set_aside(workspace) else 0
    if before != (after := Counts(held, still_aside)):
        flags.write_report(workspace, flags.STORE_COUNTS, after._asdict())


def note_set_aside(workspace: Workspace) -> None:
    """Record that a corrupt store was renamed away: count its memories as set aside, and none as in use.

    Also clear the saved description of the damage.
    """
    flags.write_report(workspace, flags.STORE_COUNTS, Counts(0, sum(read(workspace) or ()))._asdict())
    clear_damage(workspace)


def stores_set_aside(workspace: Workspace) -> list[str]:
    """Return the paths of the stores that were set aside as damaged, newest first."""
    return [path for path in database.files_set_aside(workspace) if os.path.dirname(path) == workspace.memory][::-1]


def damage(workspace: Workspace) -> str | None:
    """Return the description that a process saved on finding the current store corrupt; None if there is none."""
    why = flags.read_report(workspace, flags.DAMAGE).get("why")
    return str(why) if why else None


def note_damage(workspace: Workspace, why: str) -> None:
    """Record that the store is damaged, and why, for other processes to see. A failure to write is ignored."""
    with suppress(OSError, MembrickError):  # the workspace may be read-only
        flags.write_report(workspace, flags.DAMAGE, {"why": why})


def clear_damage(workspace: Workspace) -> None:
    """Remove the record that the store is damaged, if there is one."""
    if damage(workspace):
        flags.write_report(workspace, flags.DAMAGE, {})
