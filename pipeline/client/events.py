"""The way in for a hook's events: onto the queue, and a worker started for them."""

from __future__ import annotations

import os

from membrick.config import limits
from membrick.config.base.errors import MembrickError
from membrick.pipeline.state import worker_lock
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from membrick.config.defaults import Snapshot
    from membrick.config.workspace import Workspace
    from membrick.pipeline.capture.draft import Draft
    from membrick.pipeline.queue.item import Item as Item

_UNSOLVED = "no fix is known for this error"
_TOO_GENERAL = "the output has no line that is particular to this error"


def capture(workspace: Workspace, drafts: Iterable[Draft], settings: Snapshot) -> list[Item]:
    """Remove credentials from the captured events `drafts`, and queue them on disk for the worker to store.

    Events that match the ignore rules are skipped. Return the queued items.
    """
    from membrick.pipeline.capture import intake
    from membrick.pipeline.capture.ignore import is_ignored
    from membrick.pipeline.capture.place import add_hook_location

    queued = []
    try:
        for draft in drafts:
            if draft.kind in layout.SESSION_MARKS and not workspace.exists():
                continue  # a host that is only opened and closed in some folder leaves nothing there
            add_hook_location(draft, workspace.root)
            if not is_ignored(draft, workspace.root, settings) and (item := intake.sanitize(draft)):
                intake.enqueue(workspace, item, settings)
                queued.append(item)
    except Exception as error:
        reject(workspace, error, create=True)
        raise
    return queued


def preview(item: Item) -> str:
    """Return the start and end of a queued tool result, formatted to show the agent; "" for any other event."""
    if not (outcome := _output_of(item)):
        return ""
    from membrick.pipeline.recall.render.block import preview_block

    return preview_block(item.header["provenance"].tool, outcome, limits.PREVIEW_BYTES)


def keys_with_hints(workspace: Workspace, item: Item) -> tuple[list[str], bool]:
    """Return (keys, is_error): the hashes of a tool result's files, or else its errors, that have memories to show.

    `is_error` is True for hashes of errors. If a failed call matches nothing, the reason is logged.
    """
    provenance = item.header["provenance"]
    if item.header["kind"] != layout.TOOL_RESULT:
        return [], False
    keys: list[str] = []
    if provenance.paths and (known := _hint_keys(workspace)):
        from membrick.stages.signature import file_keys

        keys = [key for path in provenance.paths for key in file_keys(path) if key in known]
    if keys or not (provenance.failed or _may_hide_failure(item)):
        return keys, False
    from membrick.pipeline.state import hint_keys

    if not (known := hint_keys.read(workspace)) and not provenance.failed:
        return [], False
    from membrick.stages.signature import signatures

    errors = signatures(_output_of(item))
    keys = [key for key, _ in errors if key in known]
    if provenance.failed and not keys:
        _record_silence(workspace, item, _UNSOLVED if errors else _TOO_GENERAL)
    return keys, True


def _record_silence(workspace: Workspace, item: Item, reason: str) -> None:
    """Log that the agent was given no memories about a failed tool call, and why. A failure to write is ignored."""
    from membrick.pipeline.state import injections

    session = item.header["provenance"].session
    try:
        injections.record(workspace, session, "error", [], 0, reason, source=item.header["source"])
    except OSError:
        pass  # the event is queued, and its worker must still be started


def _hint_keys(workspace: Workspace) -> str:
    """Return the hashes, one per line, of errors and files that have memories in any store this project reads."""
    from membrick.config import team
    from membrick.config.scopes import scopes_of
    from membrick.pipeline.state import hint_keys

    stores = [*(scope.workspace for scope in scopes_of(workspace)), *team.mirrors(workspace)]
    return "\n".join(filter(None, map(hint_keys.read, stores)))


def _may_hide_failure(item: Item) -> bool:
    """Return whether a command may have failed unreported: the host gives no exit code, or a pipe hides it."""
    command = item.header.get("details", {}).get("tool", {}).get("command", "")
    return item.header["provenance"].lacks_exit_code or "2>&1 |" in command


def with_hint(preview: str, hint: str) -> str:
    """Merge two blocks of text for the agent: an excerpt of a tool's output, and memories about its error or files."""
    from membrick.pipeline.recall.render.block import joined

    return joined(preview, hint)


def _output_of(item: Item) -> bytes:
    """Return the text of a queued tool result's output and error, joined; empty for any other event."""
    return b"\n".join(item.parts[part] for part in ("result", "error") if item.parts.get(part))


def wake_worker(workspace: Workspace, provider: str, settings: Snapshot) -> bool:
    """Start the background process that stores queued events, unless it is running or `worker.autostart` is off.

    Return True if this call started it.
    """
    return bool(settings["worker"]["autostart"]) and worker_lock.start_worker(workspace, provider)


def reject(workspace: Workspace | None, error: Exception, *, create: bool) -> None:
    """Record the error that kept a hook from capturing an event. A missing workspace is made only if `create`."""
    try:
        if workspace and (create or os.path.isdir(workspace.folder)):
            from membrick.pipeline.state import rejections

            workspace.create(unasked=True)
            rejections.record(workspace, error)
    except (OSError, MembrickError):
        pass  # the line on stderr still tells of it
