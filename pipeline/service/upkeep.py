"""The methods of `MemoryService` that act on the store as a whole."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator

from membrick.config.base.errors import InputError
from membrick.config.workspace import Workspace
from membrick.pipeline.ingest.drain import drain
from membrick.pipeline.ingest.write_access import open_for_writing
from membrick.pipeline.service import forget, transfer
from membrick.pipeline.service.arguments import When, moment
from membrick.pipeline.service.errors import translated
from membrick.pipeline.service.results import ImportReport
from membrick.pipeline.service.status import Status, status
from membrick.pipeline.store.reader import Where


class Upkeep:
    def __init__(self, root: str | os.PathLike[str]) -> None:
        self._workspace = Workspace(os.fspath(root))
        if not os.path.isdir(self._workspace.root):
            raise InputError(f"the workspace {self._workspace.root} is not a folder", "Check the path.")

    @translated()
    def forget(
        self, *ids: str, session_id: str | None = None, matching: str | None = None, before: When | None = None
    ) -> int:
        """Erase for good whatever meets every condition given, queued or stored. Returns how many went."""
        selection = forget.select(self._workspace, ids, session_id, matching, moment(before))
        if not self._workspace.open():
            return 0
        with open_for_writing(self._workspace) as access:
            return forget.erase(access, selection)

    def export(self) -> Iterator[str]:
        """Every memory as a line of JSON, without its line break, oldest first."""
        with translated():
            yield from transfer.export_lines(self._workspace, Where(hidden=None))

    @translated()
    def import_lines(
        self,
        lines: Iterable[str | bytes],
        *,
        restore_forgotten: bool = False,
        progress: Callable[[int], None] = lambda _: None,
    ) -> ImportReport:
        """Bring in lines such as `export` gives. A bad line is reported, and the rest go in."""
        return transfer.import_items(self._workspace, transfer.read_lines(lines, restore=restore_forgotten), progress)

    @translated()
    def drain(self, *, progress: Callable[[int], None] = lambda _: None) -> None:
        """Return once all that is queued now is searchable or dead. Also checks the index, and mends it."""
        if self._workspace.open():
            drain(self._workspace, thorough=True, progress=progress)

    @translated()
    def reindex(self) -> int:
        """Rebuild the index from the store while recall goes on. Returns how many chunks it holds."""
        if not self._workspace.open():
            return 0
        with open_for_writing(self._workspace) as access:
            return access.rebuild("asked to")

    @translated()
    def status(self) -> Status:
        """What `membrick queue status --json` prints."""
        return status(self._workspace)
