"""`backup`, as a person asks for it."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime

from membrick.config.base import disk
from membrick.config.base.errors import InputError, MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import rotation
from membrick.pipeline.ingest.drain import run_until_empty
from membrick.pipeline.ingest.write_access import open_for_writing
from membrick.pipeline.service.health import losses
from membrick.pipeline.store.verified_copy import is_a_backup


@dataclass(frozen=True, kw_only=True)
class Backup:
    """A backup that was just written: its path, its time, how many memories it holds and its size."""

    path: str
    at: datetime
    memories: int
    bytes: int


def back_up(workspace: Workspace, file: str | None) -> Backup:
    """Store what is queued, then write a backup to `file`, or else among the backups that Membrick keeps.

    Raise if nothing is stored, or if the store is known to have lost something.
    """
    if file is not None:
        _require_backup_path(file)
    is_set_up = workspace.open()
    losses.require_none(workspace)  # or what is left might replace a backup of the whole
    if not is_set_up:
        raise MembrickError(f"nothing is stored in {workspace.root}", "Check the path.")
    with open_for_writing(workspace) as access:
        if not access.broken_rule:
            run_until_empty(access)
        if file is None:
            file = rotation.add(access).path
        else:
            rotation.write(access, file)
        return Backup(path=file, at=datetime.now(UTC), memories=access.store.total(), bytes=disk.size(file))


def _require_backup_path(file: str) -> None:
    """Raise `InputError` unless the path's folder exists, and the path is unused, an empty file or a backup."""
    if os.path.isdir(file):
        raise InputError(f"{file} is a folder", "Give the name of a file in it.")
    if not os.path.isdir(os.path.dirname(file)):
        raise InputError(f"{os.path.dirname(file)} is not a folder", "Check the path.")
    may_be_replaced = os.path.isfile(file) and (not disk.size(file) or is_a_backup(file))
    if os.path.exists(file) and not may_be_replaced:
        raise InputError(f"{file} exists and is not a backup", "Give another name.")
