"""The methods of `MemoryService` that act on the store as a whole.

Each imports what it needs: the code that writes takes several times longer to load than a search takes.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from membrick.config.base.errors import InputError
from membrick.config.user import notes_workspace
from membrick.config.workspace import Workspace
from membrick.pipeline.service.arguments import When, known_kind, moment
from membrick.pipeline.service.errors import translated
from membrick.pipeline.service.results import ImportReport
from membrick.pipeline.store.reader import Where

if TYPE_CHECKING:
    from membrick.pipeline.service.erasing.forget import ForgetPreview
    from membrick.pipeline.service.health.backing_up import Backup
    from membrick.pipeline.service.health.repair import RepairReport
    from membrick.pipeline.service.health.status import Status


class Upkeep:
    def __init__(self, root: str | os.PathLike[str]) -> None:
        self._workspace = Workspace(os.fspath(root))
        if not os.path.isdir(self._workspace.root):
            raise InputError(f"the workspace {self._workspace.root} is not a folder", "Check the path.")

    @translated()
    def forget(
        self, *ids: str, session_id: str | None = None, matching: str | None = None, before: When | None = None
    ) -> int:
        """Erase for good whatever meets every condition given, queued or stored. Returns how many went.

        It also reaches the person's own notes, and the backups that Membrick keeps.
        """
        from membrick.pipeline.service.erasing import forget

        return forget.erase(self._workspace, forget.select(self._workspace, ids, session_id, matching, moment(before)))

    @translated()
    def preview_forget(
        self,
        *ids: str,
        session_id: str | None = None,
        matching: str | None = None,
        before: When | None = None,
        shown: int = 10,
    ) -> ForgetPreview:
        """What `forget` would erase now."""
        from membrick.pipeline.service.erasing import forget

        selection = forget.select(self._workspace, ids, session_id, matching, moment(before))
        return forget.preview(self._workspace, selection, shown)

    @translated()
    def forget_previewed(self, preview: ForgetPreview) -> int:
        """Erase just that, and nothing that has come since."""
        from membrick.pipeline.service.erasing import forget

        return forget.erase(self._workspace, preview)

    def export(
        self, *, session_id: str | None = None, kind: str | None = None, since: When | None = None, user: bool = False
    ) -> Iterator[str]:
        """Each memory as a line of JSON, without its line break, oldest first; with `user`, the person's own notes.

        If the store has lost anything, it gives the rest and then raises.
        """
        from membrick.pipeline.service.transfer import exports

        where = Where(session=session_id, kind=known_kind(kind), since=moment(since), hidden=None)
        if workspace := notes_workspace() if user else self._workspace:
            with translated():
                yield from exports.export_lines(workspace, where)

    @translated()
    def backup(self, file: str | os.PathLike[str] | None = None) -> Backup:
        """A verified copy of the store and the settings, in `file` or among the backups that Membrick keeps."""
        from membrick.pipeline.service.health.backing_up import back_up

        return back_up(self._workspace, _absolute(file))

    @translated()
    def diagnose(self) -> list[str]:
        """A line for each thing that `repair` would mend."""
        from membrick.pipeline.service.health import repair

        return repair.diagnose(self._workspace)

    @translated()
    def repair(self, file: str | os.PathLike[str] | None = None) -> RepairReport:
        """Save all that can be read, and fill the gaps from the backups and `file`. The report tells of any loss."""
        from membrick.pipeline.service.health import repair

        return repair.repair(self._workspace, _absolute(file))

    @translated()
    def dead_letters(self) -> list[dict[str, Any]]:
        """The events that could not be stored, as `membrick queue dead --json` lists them."""
        from membrick.pipeline.service.health import dead_letters

        return dead_letters.listing(self._workspace)

    @translated()
    def retry_dead_letters(self, *ids: str) -> int:
        """All of them if no id is given. Returns how many were tried."""
        from membrick.pipeline.service.health import dead_letters

        return dead_letters.retry(self._workspace, ids)

    @translated()
    def discard_dead_letters(self, *ids: str) -> int:
        """Give them up for good."""
        from membrick.pipeline.service.health import dead_letters

        return dead_letters.discard(self._workspace, ids) if ids else 0

    @translated()
    def import_lines(
        self,
        lines: Iterable[str | bytes],
        *,
        restore_forgotten: bool = False,
        progress: Callable[[int], None] = lambda _: None,
    ) -> ImportReport:
        """Bring in lines such as `export` gives. A bad line is reported, and the rest go in."""
        from membrick.pipeline.service.transfer import exports

        return exports.import_items(self._workspace, exports.read_lines(lines, restore=restore_forgotten), progress)

    @translated()
    def drain(self, *, progress: Callable[[int], None] = lambda _: None) -> None:
        """Return once all that is queued now is searchable, by meaning too, or dead. Also mends the index."""
        from membrick.pipeline.ingest.drain import drain
        from membrick.pipeline.service.health import model

        if self._workspace.open():
            drain(self._workspace, thorough=True, backup=True, progress=progress)
            model.embed_everything(self._workspace, progress)

    @translated()
    def reindex(self) -> int:
        """Rebuild the index from the store while recall goes on. Returns how many chunks it holds."""
        from membrick.pipeline.ingest.write_access import open_for_writing
        from membrick.pipeline.service.health import losses

        chunks = 0
        if self._workspace.open():
            with open_for_writing(self._workspace) as access:
                chunks = access.rebuild("asked to")
        losses.require_none(self._workspace)
        return chunks

    @translated()
    def status(self) -> Status:
        """What `membrick queue status --json` prints."""
        from membrick.pipeline.service.health.status import status

        return status(self._workspace)


def _absolute(file: str | os.PathLike[str] | None) -> str | None:
    return None if file is None else os.path.realpath(os.path.expanduser(file))
