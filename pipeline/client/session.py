"""What hooks remember about one session: an append-only file of marks, which are ids and flags but never text."""

from __future__ import annotations

import time

from membrick.config.base import disk
from membrick.stages.identity import short_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.workspace import Workspace

STARTED, WARNED = "!started", "!warned"
_COMPACTED = "!compacted="


class Session:
    def __init__(self, workspace: Workspace, provider: str, session_id: str) -> None:
        self.id = session_id
        self._path = f"{workspace.sessions}/{short_hash(provider, session_id)}"

    def marks(self) -> list[str]:
        return (disk.read(self._path) or b"").decode(errors="replace").split()

    def add(self, *marks: str) -> None:
        disk.append(self._path, "".join(f"{mark}\n" for mark in marks).encode())

    def compact(self) -> None:
        """The host has dropped its context, so any memory may be given again."""
        kept = [mark for mark in self.marks() if mark in (STARTED, WARNED)]
        disk.publish(self._path, ["\n".join([*kept, f"{_COMPACTED}{time.time_ns()}\n"]).encode()], durable=False)

    def compacted_at(self) -> int:
        return max((int(mark[len(_COMPACTED) :]) for mark in self.marks() if mark.startswith(_COMPACTED)), default=0)
