"""What hooks remember about one session: an append-only file of marks, which are ids and flags but never text."""

from __future__ import annotations

import os
import time

from membrick.config.base import disk, system
from membrick.stages.identity import short_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.workspace import Workspace

STARTED = "!started"
WARNED = "!warned"
BRIEFED = "!briefed"
BRIEF_DUE = "!brief-due"
_RESTARTED = "!restarted"
_CLAIM_SECONDS = 1.0
_COMPACTED = "!compacted="


class Session:
    """One agent session's file of marks: the ids that it has been given, and flags such as `BRIEFED`."""

    def __init__(self, workspace: Workspace, provider: str, session_id: str, *, of_subagent: bool = False) -> None:
        """Locate the session's file of marks.

        Subagents share their parent's id but not its context, so they have a file of their own.
        """
        self.id = session_id
        self.of_subagent = of_subagent
        self._path = f"{workspace.sessions}/{short_hash(provider, session_id)}{'-subagents' if of_subagent else ''}"

    def marks(self) -> list[str]:
        """Return the session's marks: the memory ids and hint keys that it has been given, and its flags."""
        return (disk.read(self._path) or b"").decode(errors="replace").split()

    def add(self, *marks: str) -> None:
        """Append marks (memory ids, hint keys or flags) to the session's file."""
        disk.append(self._path, "".join(f"{mark}\n" for mark in marks).encode())

    def claim_start(self, hook_started_at: int) -> bool:
        """Return whether this hook should answer the session's start, where two installs run one hook each.

        It should not if the session got its brief after `hook_started_at`, in nanoseconds since 1970.
        The lock lasts until the process ends, so the second hook sees what the first has given.
        """
        lock = disk.open_file(f"{self._path}.lock", os.O_RDWR | os.O_CREAT)
        deadline = time.monotonic() + _CLAIM_SECONDS
        while not system.try_lock(lock) and time.monotonic() < deadline:
            time.sleep(0.005)
        return not (BRIEFED in self.marks() and os.stat(self._path).st_mtime_ns > hook_started_at)

    def compact(self, *, restarts: bool) -> None:
        """Record that the host has dropped its context, so any memory may be given again and the brief is due.

        Claude Code tells of one compaction twice: by restarting the session, which gets the brief, and then once more.
        `restarts` is true for the first of these.
        """
        marks = self.marks()
        if _RESTARTED in marks and not restarts:
            marks = [mark for mark in marks if mark != _RESTARTED]
        else:
            marks = [mark for mark in marks if mark in (STARTED, WARNED)]
            marks += [BRIEF_DUE, f"{_COMPACTED}{time.time_ns()}", *([_RESTARTED] if restarts else [])]
        disk.write_atomically(self._path, ["".join(f"{mark}\n" for mark in marks).encode()], durable=False)

    def compacted_at(self) -> int:
        """Return when the session's context was last compacted, in nanoseconds since 1970; 0 if never."""
        return max((int(mark[len(_COMPACTED) :]) for mark in self.marks() if mark.startswith(_COMPACTED)), default=0)
