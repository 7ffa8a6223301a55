"""Telling the agent when memories are not being saved."""

from __future__ import annotations

import os
import time

from membrick.config import limits
from membrick.pipeline.queue import inbox
from membrick.pipeline.state import flags, rejections

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.workspace import Workspace

NOTICE = "Membrick has not been able to save memories for a while. Tell the user to run `membrick doctor`."


def is_failing(workspace: Workspace, *, just_started: bool) -> bool:
    """Return whether saving memories keeps failing, or the queue has been stuck for a while.

    `just_started` says that a worker was started just now, so that old queued events are no cause for alarm.
    """
    failures = flags.read_report(workspace, flags.FAULT).get("failures", 0)
    deaths = flags.counted(workspace, flags.DEAD_LETTERS_IN_A_ROW)
    if max(failures, deaths) >= limits.FAILURES_IN_A_ROW or rejections.persistent_rejection(workspace):
        return True
    oldest = min(map(inbox.arrival, inbox.sample(workspace, 64)), default=time.time())
    # A worker that has only now been started, or is getting through a backlog, is no cause for alarm.
    if just_started or time.time() - oldest <= limits.STUCK_SECONDS:
        return False
    lock = workspace.write_lock
    return not os.path.exists(lock) or time.time() - os.stat(lock).st_mtime > limits.STUCK_SECONDS
