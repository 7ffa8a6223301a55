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
    """Counts a rejected capture, and keeps its cause."""
    flags.count(workspace, flags.REJECTED)
    run = _current_run(workspace)
    rejection = messages.describe(error)
    rejection |= {
        "inbox": _stamp(workspace),
        "since": run.get("since", rejection["at"]),
        "times": run.get("times", 0) + 1,
    }
    flags.write_report(workspace, flags.REJECTION, rejection)


def lasting(workspace: Workspace) -> dict[str, Any] | None:
    """The last rejection, if nothing but rejections has happened for a while, as after a host changes its protocol."""
    run = _current_run(workspace)
    long = run.get("times", 0) >= limits.FAILURES_IN_A_ROW and run["at"] - run["since"] > limits.STUCK_SECONDS
    return run if long else None


def goes_on(workspace: Workspace) -> bool:
    """Whether the last capture that a hook tried was rejected."""
    return bool(_current_run(workspace))


def _current_run(workspace: Workspace) -> dict[str, Any]:
    """The report of the last rejection, if nothing has been captured since."""
    last = flags.read_report(workspace, flags.REJECTION)
    return last if last and last.get("inbox") == _stamp(workspace) else {}


def _stamp(workspace: Workspace) -> int:
    """A number that any capture changes, so that a hook that succeeds has nothing to reset."""
    return os.stat(workspace.inbox).st_mtime_ns
