"""Switching a team's folder on and off, reporting on it, and keeping its notes current and unchanged."""

import os
import sqlite3
from contextlib import suppress
from typing import TypedDict

from membrick.config import scopes, team
from membrick.config.base.errors import InputError, MembrickError
from membrick.config.snapshot import snapshot
from membrick.config.workspace import Workspace
from membrick.pipeline.client.team_notes import note_told
from membrick.pipeline.service import reading
from membrick.pipeline.team import stamp


class TeamStatus(TypedDict):
    """What the team's folder holds, and whether it is switched `on`.

    `notes` counts the usable files and `rules` the pinned ones among them, also while the folder is off.
    """

    on: bool
    folder: str
    exists: bool
    notes: int
    rules: int
    problems: list[str]


def status(workspace: Workspace) -> TeamStatus:
    """Return a report on `.membrick-team` in the current checkout: whether it is enabled, and what it holds."""
    from membrick.config import settings
    from membrick.pipeline.team import files

    folder = team.folder_in(team.checkout_in_use(workspace))
    found = files.read_folder(folder)
    has_own_folder = os.path.isdir(folder) and not os.path.islink(folder)
    config_problems = settings.team_problems(f"{folder}/{team.CONFIG}") if has_own_folder else []
    return {
        "on": team.is_on(workspace),
        "folder": folder,
        "exists": os.path.lexists(folder),
        "notes": len(found.notes),
        "rules": sum(note.pinned for note in found.notes),
        "problems": [*found.problems, *config_problems],
    }


def switch(workspace: Workspace, *, on: bool) -> None:
    """Enable or disable the shared notes and privacy rules in `.membrick-team`.

    Delete the local databases built from those notes, since one may have come with a git clone; rebuild if `on`.
    """
    from membrick.pipeline.team import mirror

    workspace.create()
    team.switch(workspace, on=False)
    mirror.remove_all(workspace)
    note_told(workspace)
    if on:
        team.switch(workspace, on=True)
        mirror.refresh(workspace, team.checkout_in_use(workspace))


def keep_current(workspace: Workspace) -> Workspace:
    """Update the store that mirrors the team's notes if their files have changed, and return the workspace.

    If that fails, raise rather than leave a withdrawn note to be read.
    """
    if not team.is_on(workspace):
        return workspace
    checkout = team.checkout_in_use(workspace)
    standing = stamp.standing(team.mirror_of(workspace, checkout), stamp.of_files(checkout), snapshot(workspace))
    if standing != stamp.CURRENT:
        from membrick.pipeline.team import mirror

        harmless = (OSError, sqlite3.Error, MembrickError) if standing == stamp.USABLE else ()
        with suppress(*harmless):  # as in a read-only workspace
            mirror.refresh(workspace, checkout)
    return workspace


def reject_team_note(workspace: Workspace, memory_id: str) -> None:
    """Raise `InputError` if the id is a team note's, which changes only with its file. An unknown id passes."""
    try:
        holder = reading.workspace_of(keep_current(workspace), memory_id)
    except reading.UnknownIdError:
        return
    if scopes.name_of(holder.root) == scopes.TEAM:
        with reading.open_store(holder) as store:
            row = reading.find(store, memory_id)[1]
        raise InputError(
            f"{row.id} is a team note, which changes only with its file",
            f"Edit or delete {row.provenance.get('file')}, and commit that.",
        )


def files_holding(workspace: Workspace, text: str) -> list[str]:
    """Return the paths of the team's note files that contain this text, since `forget` cannot reach them."""
    from membrick.pipeline.service.erasing.text_search import TextSearch
    from membrick.pipeline.team import files

    if not team.is_on(workspace):
        return []
    wanted = TextSearch(text)
    notes = files.read_folder(team.folder_in(team.checkout_in_use(workspace))).notes
    return [note.path for note in notes if wanted.is_in(note.text.encode())]
