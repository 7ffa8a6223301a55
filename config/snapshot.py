"""The settings as plain data, which is all that a hook can afford to load."""

from __future__ import annotations

import os

from membrick.config import team, user
from membrick.config.base import disk
from membrick.config.base.errors import BrokenRuleError
from membrick.config.defaults import DEFAULTS
from membrick.config.workspace import CONFIG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.defaults import Snapshot
    from membrick.config.workspace import Workspace


def snapshot(workspace: Workspace) -> Snapshot:
    """Return the workspace's validated settings as plain dicts by table, without loading pydantic if possible.

    They come from a JSON copy, which is remade whenever one of the settings files changes.
    """
    own = _file_stamp(workspace.settings_path(CONFIG))
    users = _file_stamp(user.settings_file())
    teams = list(map(_file_stamp, team.config_files(workspace)))
    stamp = [own, users, *teams]
    if not any(stamp):
        return DEFAULTS
    # Hooks with and without a HOME may take turns, so each kind has a copy of its own.
    path = f"{workspace.state}/settings{'-with-user' if users else ''}.json"
    ready = workspace.exists()
    copy = disk.read_state(path) if ready else {}
    if copy.get("stamp") != stamp:
        from membrick.config.settings import load

        loaded = load(workspace)
        copy = {"stamp": stamp, "settings": loaded.settings.model_dump(), "broken_rule": loaded.broken_rule}
        workspace.mirror_settings_to_git()
        try:
            if ready:
                disk.write_state(path, copy)
        except OSError:
            pass  # slower next time, but still right
    settings = {section: values | copy["settings"].get(section, {}) for section, values in DEFAULTS.items()}
    if copy["broken_rule"]:
        settings["capture"]["broken_rule"] = copy["broken_rule"]
    return settings


def require_rules(settings: Snapshot) -> None:
    """Raise BrokenRuleError if a privacy rule in the settings could not be read. Call it before anything is queued."""
    if problem := settings["capture"].get("broken_rule"):
        raise BrokenRuleError(problem)


def _file_stamp(path: str | None) -> list[int]:
    """Return numbers that change whenever a file, or the file that it links to, changes; [] if there is no file."""
    stamp: list[int] = []
    try:
        for stat_of in (os.lstat, os.stat) if path else ():
            status = stat_of(str(path))
            stamp += [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    except OSError:
        pass
    return stamp
