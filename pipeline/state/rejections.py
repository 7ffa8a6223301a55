"""The record of captures that hooks rejected."""

from __future__ import annotations

import os

from membrick.config import limits
from membrick.pipeline.state import flags
from membrick.stages.redact import messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from membrick.config.workspace import Workspace


def record(workspace: Workspace, error: Exception) -> None:
    """Record that a hook failed to queue an event: count it, and save `error` and the failures in a row."""
    flags.count(workspace, flags.REJECTED)
    run = _current_run(workspace)
    rejection = messages.describe(error)
    rejection |= {
        "inbox": _inbox_mtime(workspace),
        "since": run.get("since", rejection["at"]),
        "times": run.get("times", 0) + 1,
    }
    flags.write_report(workspace, flags.REJECTION, rejection)


def persistent_rejection(workspace: Workspace) -> dict[str, Any] | None:
    """Return the last error's details if hooks have failed to queue every event for a while; otherwise None.

    That happens after an agent's host changes its hook protocol, for example.
    """
    run = _current_run(workspace)
    has_lasted = run.get("times", 0) >= limits.FAILURES_IN_A_ROW and run["at"] - run["since"] > limits.STUCK_SECONDS
    return run if has_lasted else None


def last_was_rejected(workspace: Workspace) -> bool:
    """Return whether the last capture that a hook tried was rejected."""
    return bool(_current_run(workspace))


def _current_run(workspace: Workspace) -> dict[str, Any]:
    """Return the report of the last rejected capture; empty if there is none or something has been captured since."""
    last = flags.read_report(workspace, flags.REJECTION)
    return last if last and last.get("inbox") == _inbox_mtime(workspace) else {}


def _inbox_mtime(workspace: Workspace) -> int:
    """Return the inbox's modification time (ns). Any capture changes it, so a hook that succeeds need reset nothing."""
    return os.stat(workspace.inbox).st_mtime_ns
