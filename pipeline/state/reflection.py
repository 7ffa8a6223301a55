"""When the person last reflected. Printing the task uses up nothing; an agent's answer to it does."""

from __future__ import annotations

from membrick.config.base import disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.workspace import Workspace

_ANSWER_MILLISECONDS = 3_600_000  # a proposal that comes later than this after the task is no answer to it


def last(workspace: Workspace) -> int:
    """The time up to which the person's words have been reflected on; 0 if never."""
    return int(disk.read_state(_path(workspace)).get("until", 0))


def is_known(workspace: Workspace) -> bool:
    """Whether the person has used `reflect` here, or been told of it."""
    return bool(disk.read_state(_path(workspace)))


def note_told(workspace: Workspace, now: int) -> None:
    """Records that the person has been told of `reflect`."""
    _update(workspace, told_at=now)


def note_printed(workspace: Workspace, now: int) -> None:
    """Records that the task was handed out."""
    _update(workspace, printed_at=now)


def note_answered(workspace: Workspace, now: int) -> None:
    """Records that an agent proposed a rule or wrote a decision, if that answers a recent task."""
    printed_at = disk.read_state(_path(workspace)).get("printed_at", 0)
    if 0 <= now - printed_at < _ANSWER_MILLISECONDS:
        _update(workspace, until=printed_at)


def _update(workspace: Workspace, **fields: int) -> None:
    try:
        disk.write_state(_path(workspace), disk.read_state(_path(workspace)) | fields)
    except OSError:
        pass  # a read-only workspace can still be reflected on


def _path(workspace: Workspace) -> str:
    return f"{workspace.state}/reflection.json"
