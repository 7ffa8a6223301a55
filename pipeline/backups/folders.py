"""The folder that each project has in the user's data folder, and whose it is.

Its name ends in the project's id, and its label holds the project's last known root. Releases named it by path alone.
"""

import os
import re
import shutil
from contextlib import suppress

from membrick.config import user
from membrick.config.base import disk, times
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import FOLDER, Workspace
from membrick.pipeline.backups import project_id
from membrick.pipeline.state import flags
from membrick.stages.identity import short_hash

_LABEL_FILE = "workspace"
_GONE_SINCE_FILE = "gone-since"
_ORPHAN_DAYS = 90
_NAME = re.compile(rf"\w*-[0-9a-z]{{12}}(?:-({project_id.PATTERN}))?")


def every() -> list[str]:
    """Return the paths of the backup folders of all this user's projects."""
    data = user.data_folder()
    return [f"{data}/backups/{name}" for name in names_in(f"{data}/backups") if _NAME.fullmatch(name)] if data else []


def of(workspace: Workspace) -> list[str]:
    """Return the paths of the folders that hold a project's backups. A copied project does not get the original's."""
    return [
        folder for folder in _matching_folders(workspace) if root_of(folder) == workspace.root or not is_in_use(folder)
    ]


def prepare_folder(workspace: Workspace) -> str:
    """Create the project's backup folder, move in the backups that it had under earlier names, and return its path."""
    data = user.data_folder()
    if data is None or not _is_the_owner(workspace):
        raise MembrickError("this process has no HOME of the workspace's owner", "Run `membrick backup` now and then.")
    earlier = of(workspace)
    is_a_copy = any(folder not in earlier for folder in _matching_folders(workspace))
    known = project_id.read(workspace) or next(filter(None, map(_id_in_name, earlier)), None)
    project = project_id.ensure(workspace, None if is_a_copy else known)
    folder = f"{data}/backups/{_name_by_path(workspace)}-{project}"
    if root_of(folder) is None:
        os.makedirs(data, 0o700, exist_ok=True)
        disk.make_folder(os.path.dirname(folder))
        disk.make_folder(folder)
        disk.write_atomically(f"{folder}/{_LABEL_FILE}", [os.fsencode(workspace.root)])
    disk.remove(f"{folder}/{_GONE_SINCE_FILE}")
    in_use = [folder]
    for other in earlier:
        if os.path.dirname(other) != os.path.dirname(folder):
            in_use.append(other)
        elif other != folder:
            _move_into(folder, other)
    if in_use != _recorded_folders(workspace):  # so that they are still found with another HOME, or none
        flags.write_report(workspace, flags.BACKUP_FOLDERS, {"folders": in_use})
    return folder


def is_in_use(folder: str) -> bool:
    """Return True if the project that owns this backup folder still exists at its last recorded path."""
    root = root_of(folder)
    return root is not None and os.path.isdir(root) and folder in _matching_folders(Workspace(root), among=[folder])


def remove_orphans(now: int) -> None:
    """Remove the backup folders of projects that have been missing for months, timed from when first found missing.

    `now` is in milliseconds.
    """
    for folder in every():
        note = f"{folder}/{_GONE_SINCE_FILE}"
        with suppress(OSError, MembrickError):
            since = disk.read_state(note).get("at")
            if is_in_use(folder):
                disk.remove(note)
            elif not isinstance(since, int):
                disk.write_state(note, {"at": now})
            elif now - since > _ORPHAN_DAYS * times.DAY:
                shutil.rmtree(folder)


def root_of(folder: str) -> str | None:
    """Return the project path recorded in a backup folder, or None if that record cannot be read."""
    try:
        return os.fsdecode(disk.read(f"{folder}/{_LABEL_FILE}") or b"") or None
    except (OSError, ValueError, MembrickError):
        return None


def names_in(folder: str) -> list[str]:
    """Return the names of the entries in a folder; none if it cannot be read."""
    try:
        return disk.names(folder)
    except (OSError, MembrickError):
        return []


def is_scratch(workspace: Workspace) -> bool:
    """Return True if the workspace lies inside another's `.membrick` folder, so is internal and not a project."""
    return f"/{FOLDER}/" in workspace.root


def _matching_folders(workspace: Workspace, among: list[str] | None = None) -> list[str]:
    """Return the backup folders that may be this workspace's, searching the paths `among` (default: all).

    A folder matches if its name has the project's id, or has no id and the workspace has recorded it. One named after
    the project's path also matches, unless it belonged to an earlier project at that path.
    """
    project = project_id.read(workspace)
    noted = _recorded_folders(workspace)
    if among is None:
        among = list(dict.fromkeys([*(every() if _is_the_owner(workspace) else []), *noted]))
    by_path = _name_by_path(workspace)
    claimed = []
    for folder in among:
        if not (name := _NAME.fullmatch(os.path.basename(folder))):
            continue
        has_its_id = name[1] == project if name[1] else folder in noted
        with suppress(OSError):
            if has_its_id or name[0].startswith(by_path):
                labelled_at = os.lstat(f"{folder}/{_LABEL_FILE}").st_mtime
                if has_its_id or project_id.may_have_had(workspace, name[1], labelled_at):
                    claimed.append(folder)
    return claimed


def _id_in_name(folder: str) -> str | None:
    """Return the project id at the end of a backup folder's name, or None if the name has none."""
    name = _NAME.fullmatch(os.path.basename(folder))
    return name[1] if name else None


def _recorded_folders(workspace: Workspace) -> list[str]:
    """Return the backup folders that a workspace has recorded in its own state; none if untrusted or unreadable."""
    with suppress(OSError, MembrickError):
        noted = flags.read_report(workspace, flags.BACKUP_FOLDERS).get("folders") if workspace.trusted() else None
        return list(map(str, noted)) if isinstance(noted, list) else []
    return []


def _name_by_path(workspace: Workspace) -> str:
    """Return the start of a project's backup folder's name: its root folder's name, and a hash of the root's path."""
    readable = re.sub(r"\W", "_", os.path.basename(workspace.root))[:40]
    return f"{readable}-{short_hash(workspace.root)}"


def _move_into(folder: str, earlier: str) -> None:
    """Move the backups from the folder `earlier` into `folder`, and remove `earlier`.

    The label file, which names the owning project, is deleted last, so that an interrupted move loses no backup.
    """
    for name in names_in(earlier):
        if name not in (_LABEL_FILE, _GONE_SINCE_FILE):
            os.rename(f"{earlier}/{name}", f"{folder}/{name}")
    disk.sync_folder(folder)
    shutil.rmtree(earlier)


def _is_the_owner(workspace: Workspace) -> bool:
    """Return False if this process runs as root in another user's workspace, and True otherwise.

    A backup in root's home would be out of reach of the owner's `forget`.
    """
    return os.geteuid() != 0 or not os.path.exists(workspace.root) or os.stat(workspace.root).st_uid == 0
