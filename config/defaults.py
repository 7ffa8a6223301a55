"""The settings that apply when no file says otherwise."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Snapshot = dict[str, dict[str, Any]]

DEFAULTS: Snapshot = {
    "worker": {"autostart": True, "idle_seconds": 120},
    "queue": {"max_megabytes": 2048},
    "recall": {"budget_ms": 300, "limit": 5, "tool_preview": True, "brief": True, "hints": True, "notice": True},
    "semantic": {"enabled": True, "model": "Xenova/all-MiniLM-L6-v2"},
    "capture": {"ignore_tools": [], "ignore_paths": []},
    "redact": {"patterns": [], "emails": False},
    "backup": {"automatic": True},
    "retention": {"tool_days": None, "max_megabytes": None},
}
