"""When the person last reflected. Printing the task uses up nothing; an agent's answer to it does."""

from __future__ import annotations

from membrick.config.base import disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.workspace import Workspace

_ANSWER_MILLISECONDS = 3_600_000  # a proposal that comes later than this after the task is no answer to it


def last(workspace: Workspace) -> int:
    """Return the time (ms since 1970) up to which the `reflect` command has reviewed the user's prompts; 0 if never."""
    return int(disk.read_state(_path(workspace)).get("until", 0))


def is_known(workspace: Workspace) -> bool:
    """Return whether the person has used `reflect` in this workspace, or been told of it."""
    return bool(disk.read_state(_path(workspace)))


def note_told(workspace: Workspace, now: int) -> None:
    """Record that the person was told of the `reflect` command at `now`, in milliseconds since 1970."""
    _update(workspace, told_at=now)


def note_printed(workspace: Workspace, now: int) -> None:
    """Record that `reflect` printed its task for an agent at `now`, in milliseconds since 1970."""
    _update(workspace, printed_at=now)


def note_answered(workspace: Workspace, now: int) -> None:
    """Mark the last `reflect` task as done, if it was printed within the hour before `now` (ms since 1970).

    Call this when an agent proposes a rule or writes a decision.
    """
    printed_at = disk.read_state(_path(workspace)).get("printed_at", 0)
    if 0 <= now - printed_at < _ANSWER_MILLISECONDS:
        _update(workspace, until=printed_at)


def _update(workspace: Workspace, **fields: int) -> None:
    """Merge `fields` into the file that records the use of `reflect`. A failure to write is ignored."""
    try:
        disk.write_state(_path(workspace), disk.read_state(_path(workspace)) | fields)
    except OSError:
        pass  # a read-only workspace can still be reflected on


def _path(workspace: Workspace) -> str:
    """Return the path of the file that records when `reflect` was mentioned, printed and answered."""
    return f"{workspace.state}/reflection.json"
