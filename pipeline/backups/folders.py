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

_LABEL = "workspace"
_GONE_SINCE = "gone-since"
_ORPHAN_DAYS = 90
_NAME = re.compile(rf"\w*-[0-9a-z]{{12}}(?:-({project_id.PATTERN}))?")


def every() -> list[str]:
    """The folders of all this user's projects."""
    data = user.data_folder()
    return [f"{data}/backups/{name}" for name in names_in(f"{data}/backups") if _NAME.fullmatch(name)] if data else []


def of(workspace: Workspace) -> list[str]:
    """The folders that hold a project's backups. A copy of a project leaves the original's alone."""
    return [folder for folder in _claimed_by(workspace) if root_of(folder) == workspace.root or not is_in_use(folder)]


def settle(workspace: Workspace) -> str:
    """Makes the project's folder ready, moves in what it had under earlier names, and returns its path."""
    data = user.data_folder()
    if data is None or not _is_the_owner(workspace):
        raise MembrickError("this process has no HOME of the workspace's owner", "Run `membrick backup` now and then.")
    earlier = of(workspace)
    is_a_copy = any(folder not in earlier for folder in _claimed_by(workspace))
    known = project_id.read(workspace) or next(filter(None, map(_id_in_name, earlier)), None)
    folder = f"{data}/backups/{_name_by_path(workspace)}-{project_id.ensure(workspace, None if is_a_copy else known)}"
    if root_of(folder) is None:
        os.makedirs(data, 0o700, exist_ok=True)
        disk.make_folder(os.path.dirname(folder))
        disk.make_folder(folder)
        disk.publish(f"{folder}/{_LABEL}", [os.fsencode(workspace.root)])
    disk.remove(f"{folder}/{_GONE_SINCE}")
    in_use = [folder]
    for other in earlier:
        if os.path.dirname(other) != os.path.dirname(folder):
            in_use.append(other)
        elif other != folder:
            _move_into(folder, other)
    if in_use != _noted_by(workspace):  # so that they are still found with another HOME, or none
        flags.write_report(workspace, flags.BACKUP_FOLDERS, {"folders": in_use})
    return folder


def is_in_use(folder: str) -> bool:
    """Whether a folder's project is still where its label says."""
    root = root_of(folder)
    return root is not None and os.path.isdir(root) and folder in _claimed_by(Workspace(root), among=[folder])


def remove_orphans(now: int) -> None:
    """Removes the folders of projects that have been gone for months, counted from when that was first seen."""
    for folder in every():
        note = f"{folder}/{_GONE_SINCE}"
        with suppress(OSError, MembrickError):
            since = disk.read_state(note).get("at")
            if is_in_use(folder):
                disk.remove(note)
            elif not isinstance(since, int):
                disk.write_state(note, {"at": now})
            elif now - since > _ORPHAN_DAYS * times.DAY:
                shutil.rmtree(folder)


def root_of(folder: str) -> str | None:
    """The last known root of the project that a folder belongs to."""
    try:
        return os.fsdecode(disk.read(f"{folder}/{_LABEL}") or b"") or None
    except (OSError, ValueError, MembrickError):
        return None


def names_in(folder: str) -> list[str]:
    """The names in a folder; none if it cannot be read."""
    try:
        return disk.names(folder)
    except (OSError, MembrickError):
        return []


def is_scratch(workspace: Workspace) -> bool:
    """Whether a workspace is one that we keep inside another, and so no project."""
    return f"/{FOLDER}/" in workspace.root


def _claimed_by(workspace: Workspace, among: list[str] | None = None) -> list[str]:
    """The folders that a workspace takes for its own: by its id, by its note of them, or by its path."""
    project = project_id.read(workspace)
    noted = _noted_by(workspace)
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
                labelled_at = os.lstat(f"{folder}/{_LABEL}").st_mtime
                if has_its_id or project_id.may_have_had(workspace, name[1], labelled_at):
                    claimed.append(folder)
    return claimed


def _id_in_name(folder: str) -> str | None:
    name = _NAME.fullmatch(os.path.basename(folder))
    return name[1] if name else None


def _noted_by(workspace: Workspace) -> list[str]:
    with suppress(OSError, MembrickError):
        noted = flags.read_report(workspace, flags.BACKUP_FOLDERS).get("folders") if workspace.trusted() else None
        return list(map(str, noted)) if isinstance(noted, list) else []
    return []


def _name_by_path(workspace: Workspace) -> str:
    readable = re.sub(r"\W", "_", os.path.basename(workspace.root))[:40]
    return f"{readable}-{short_hash(workspace.root)}"


def _move_into(folder: str, earlier: str) -> None:
    """Moves an earlier folder's backups, and removes it. The label goes last, so that a kill loses none."""
    for name in names_in(earlier):
        if name not in (_LABEL, _GONE_SINCE):
            os.rename(f"{earlier}/{name}", f"{folder}/{name}")
    disk.sync_folder(folder)
    shutil.rmtree(earlier)


def _is_the_owner(workspace: Workspace) -> bool:
    """Whether we act as the workspace's owner. A backup in root's home would be out of reach of their `forget`."""
    return os.geteuid() != 0 or not os.path.exists(workspace.root) or os.stat(workspace.root).st_uid == 0
