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
    """Adds a file to the list. A worker with no HOME, or in a sandbox, leaves that to the commands."""
    if (record := _record(workspace)) and path not in (noted := _noted(workspace)):
        with suppress(OSError):
            os.makedirs(os.path.dirname(record), 0o700, exist_ok=True)
            disk.write_state(record, {"files": [*noted, path]})


def of(workspace: Workspace) -> list[str]:
    """Those of the files that are still there, with their conflict copies."""
    link = sync_link.read(workspace)
    paths = {*_noted(workspace), *([folder.own_path(link)] if link else [])}
    return sorted(found for path in paths for found in glob.glob(f"{glob.escape(os.path.splitext(path)[0])}*"))


def erase(workspace: Workspace) -> None:
    """Removes the files and the list."""
    for path in filter(None, [*of(workspace), _record(workspace)]):
        disk.remove(path)


def _noted(workspace: Workspace) -> list[str]:
    record = _record(workspace)
    with suppress(OSError):
        return list(disk.read_state(record).get("files", [])) if record else []
    return []


def _record(workspace: Workspace) -> str | None:
    data = user.data_folder()
    return data and f"{data}/synced/{short_hash(workspace.root)}.json"
