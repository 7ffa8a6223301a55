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
        """Compute the path of the file that tracks which memories this session has been given.

        Subagents share their parent's session id but not its context, so they get a separate file.
        """
        self.id = session_id
        self.of_subagent = of_subagent
        self._path = f"{workspace.sessions}/{short_hash(provider, session_id)}{'-subagents' if of_subagent else ''}"

    def marks(self) -> list[str]:
        """Return the session file's entries: ids of memories given, error and file hashes looked up, and flags."""
        return (disk.read(self._path) or b"").decode(errors="replace").split()

    def add(self, *marks: str) -> None:
        """Append entries to the session's file: memory ids, hashes of errors or files, or flags such as `BRIEFED`."""
        disk.append(self._path, "".join(f"{mark}\n" for mark in marks).encode())

    def claim_start(self, hook_started_at: int) -> bool:
        """Return True unless a duplicate hook, from a second install, has already answered this session's start.

        That is so if the session got its opening summary after `hook_started_at` (ns since 1970). Takes a lock until
        the process exits, so that the second hook sees the first one's result.
        """
        lock = disk.open_file(f"{self._path}.lock", os.O_RDWR | os.O_CREAT)
        deadline = time.monotonic() + _CLAIM_SECONDS
        while not system.try_lock(lock) and time.monotonic() < deadline:
            time.sleep(0.005)
        return not (BRIEFED in self.marks() and os.stat(self._path).st_mtime_ns > hook_started_at)

    def compact(self, *, restarts: bool) -> None:
        """Reset the session's file after a context compaction, so memories and the opening summary can be sent again.

        Claude Code reports one compaction twice. The first report restarts the session (`restarts` is True) and gets
        the summary; the second then resets nothing.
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
