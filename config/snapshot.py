"""The settings as plain data, which is all that a hook can afford to load."""

from __future__ import annotations

import os

from . import disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .workspace import Workspace

    Snapshot = dict[str, dict[str, Any]]

DEFAULTS: Snapshot = {
    "worker": {"autostart": True, "idle_seconds": 120},
    "queue": {"max_megabytes": 2048},
    "recall": {"budget_ms": 300, "limit": 5, "tool_preview": True},
    "capture": {"ignore_tools": [], "ignore_paths": []},
    "redact": {"patterns": [], "emails": False},
    "retention": {"tool_days": None, "max_megabytes": None},
}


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
        from .settings import load

        copy = {"stamp": stamp, "settings": load(workspace)[0].model_dump()}
        try:
            if ready:
                disk.write_state(path, copy)
        except OSError:
            pass  # slower next time, but still right
    return {section: values | copy["settings"].get(section, {}) for section, values in DEFAULTS.items()}
