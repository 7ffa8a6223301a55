"""The record of captures that hooks refused."""

from __future__ import annotations

import os

from ..config import limits
from . import signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..config.workspace import Workspace


def record(workspace: Workspace, error: Exception) -> None:
    signals.count(workspace, signals.REJECTED)
    run, refusal = _current_run(workspace), signals.describe(error)
    refusal |= {"inbox": _stamp(workspace), "since": run.get("since", refusal["at"]), "times": run.get("times", 0) + 1}
    signals.leave_note(workspace, signals.REJECTION, refusal)


def lasting(workspace: Workspace) -> dict[str, Any] | None:
    """The last refusal, if nothing but refusals has happened for a while, as after a host changes its protocol."""
    run = _current_run(workspace)
    long = run.get("times", 0) >= limits.FAILURES_IN_A_ROW and run["at"] - run["since"] > limits.STUCK_SECONDS
    return run if long else None


def _current_run(workspace: Workspace) -> dict[str, Any]:
    last = signals.note(workspace, signals.REJECTION)
    return last if last and last.get("inbox") == _stamp(workspace) else {}


def _stamp(workspace: Workspace) -> int:
    """Any capture changes it, so a hook that succeeds has nothing to reset."""
    return os.stat(workspace.inbox).st_mtime_ns
