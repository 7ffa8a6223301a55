"""The settings as plain data, which is all that a hook can afford to load."""

from __future__ import annotations

import os

from membrick.config.base import disk
from membrick.config.defaults import DEFAULTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.defaults import Snapshot
    from membrick.config.workspace import Workspace


def snapshot(workspace: Workspace) -> Snapshot:
    """Validated settings, from a JSON copy that is remade whenever `config.toml` changes."""
    try:
        status = os.lstat(workspace.config)
    except (FileNotFoundError, NotADirectoryError):
        return DEFAULTS
    stamp = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    path = f"{workspace.state}/settings.json"
    ready = workspace.exists()
    copy = disk.read_state(path) if ready else {}
    if copy.get("stamp") != stamp:
        from membrick.config.settings import load

        copy = {"stamp": stamp, "settings": load(workspace)[0].model_dump()}
        try:
            if ready:
                disk.write_state(path, copy)
        except OSError:
            pass  # slower next time, but still right
    return {section: values | copy["settings"].get(section, {}) for section, values in DEFAULTS.items()}
