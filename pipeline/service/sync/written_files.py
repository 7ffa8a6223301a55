"""The files that a project has written into sync folders, listed in the user's data folder to outlive it."""

import glob
import os
from contextlib import suppress

from membrick.config import user
from membrick.config.base import disk
from membrick.config.workspace import Workspace
from membrick.pipeline.service.sync import folder
from membrick.pipeline.state import sync_link
from membrick.stages.identity import short_hash


def note(workspace: Workspace, path: str) -> None:
    """Add a sync file's path to the list of those that the project has written.

    A worker with no HOME, or in a sandbox, cannot write the list, and leaves that to the commands.
    """
    if (record := _list_path(workspace)) and path not in (noted := _listed_paths(workspace)):
        with suppress(OSError):
            os.makedirs(os.path.dirname(record), 0o700, exist_ok=True)
            disk.write_state(record, {"files": [*noted, path]})


def existing(workspace: Workspace) -> list[str]:
    """Return the paths of the sync files that the project has written and that still exist, with conflict copies."""
    link = sync_link.read(workspace)
    paths = {*_listed_paths(workspace), *([folder.own_path(link)] if link else [])}
    return sorted(found for path in paths for found in glob.glob(f"{glob.escape(os.path.splitext(path)[0])}*"))


def erase(workspace: Workspace) -> None:
    """Remove the sync files that the project has written, their conflict copies, and the list of them."""
    for path in filter(None, [*existing(workspace), _list_path(workspace)]):
        disk.remove(path)


def _listed_paths(workspace: Workspace) -> list[str]:
    """Return the paths in the list of sync files that the project has written; none if the list cannot be read."""
    record = _list_path(workspace)
    with suppress(OSError):
        return list(disk.read_state(record).get("files", [])) if record else []
    return []


def _list_path(workspace: Workspace) -> str | None:
    """Return the path of the list of the project's sync files, or None if the user has no data folder."""
    data = user.data_folder()
    return data and f"{data}/synced/{short_hash(workspace.root)}.json"
