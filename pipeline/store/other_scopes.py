"""Going on without another scope's store when it is damaged. It must not cost a project its own memory."""

from __future__ import annotations

from membrick.pipeline.state import database, store_report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.workspace import Workspace


def is_damaged(workspace: Workspace) -> bool:
    """Return True if a workspace's store is damaged, and if so save the reason for `membrick status` to show.

    This may read the whole store, so call it only after a failure.
    """
    from membrick.pipeline.store import audit

    why = store_report.damage(workspace) or (database.is_there(workspace.store) and audit.find_damage(workspace.store))
    if why:
        store_report.note_damage(workspace, why)
    return bool(why)


class UnlessDamaged:
    """A context manager that suppresses an error in reading `scope`, if its store is damaged and is not `project`'s."""

    def __init__(self, scope: Workspace, project: Workspace) -> None:
        self._scope = scope
        self._is_own = scope.root == project.root

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        return isinstance(error, Exception) and not self._is_own and is_damaged(self._scope)
