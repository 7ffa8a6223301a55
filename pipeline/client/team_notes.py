"""A team's notes for a hook: never from a mirror that is behind its files."""

from __future__ import annotations

import os

from membrick.config import scopes, team
from membrick.config.base import disk, system
from membrick.config.base.errors import MembrickError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from membrick.config.defaults import Snapshot
    from membrick.config.workspace import Workspace
    from membrick.pipeline.recall.request import Reply, Request

_REFRESH_SECONDS = 3.5  # paid once after the files change; no host allows a hook less than 5
_INVITATION = f"This repository has team notes in {team.TEAM_FOLDER}/. Read them, then run `membrick team on`."


def reply_with_team_notes(
    workspace: Workspace,
    settings: Snapshot,
    request: Request,
    ask: Callable[[Callable[[], None]], Reply],
    before_waiting: Callable[[], object],
) -> Reply:
    """Return the recall reply from `ask`, updating the mirror (the indexed copy of the team's note files) if stale.

    `ask` takes a callback to run while it waits. `before_waiting` is called before the slow update. If that does not
    finish in time, the request leaves out the team's notes.
    """
    if not team.is_on(workspace):
        return ask(lambda: None)
    checkout = request["checkout"]
    is_mirrored = scopes.TEAM in dict(request["scopes"])
    if is_mirrored and (reply := _reply_if_current(workspace, checkout, settings, ask)):
        return reply
    from membrick.pipeline.team import stamp

    mirror = team.mirror_of(workspace, checkout)
    files_stamp = stamp.of_files(checkout)
    standing = stamp.standing(mirror, files_stamp, settings)
    if standing != stamp.CURRENT:
        before_waiting()
        _refresh_in_child(workspace, checkout)
        standing = stamp.standing(mirror, files_stamp, settings)
    usable = [
        scope for scope in scopes.scopes_of(workspace, checkout) if scope.name != scopes.TEAM or standing != stamp.STALE
    ]
    request["scopes"] = [(scope.name, scope.workspace.root) for scope in usable]
    return ask(lambda: None)


def _reply_if_current(
    workspace: Workspace, checkout: str, settings: Snapshot, ask: Callable[[Callable[[], None]], Reply]
) -> Reply | None:
    """Return the recall reply from `ask`; None if the indexed copy of the team's notes turns out to be out of date.

    The note files seldom change, so they are checked while the reply is being computed.
    """
    is_current = False

    def compare() -> None:
        """Set `is_current` to whether the indexed copy of the team's notes matches the note files."""
        nonlocal is_current
        from membrick.pipeline.team import stamp

        mirror = team.mirror_of(workspace, checkout)
        is_current = stamp.standing(mirror, stamp.of_files(checkout), settings) == stamp.CURRENT

    try:
        reply = ask(compare)
    except MembrickError:
        if is_current:
            raise
        return None
    return reply if is_current else None


def _refresh_in_child(workspace: Workspace, checkout: str) -> None:
    """Update the store that mirrors a checkout's team notes, in a child process with a time limit."""

    def refresh() -> bytes:
        """Update the indexed copy of the team's notes from their files, and return empty bytes."""
        from membrick.pipeline.team import mirror

        mirror.refresh(workspace, checkout)
        return b""

    try:
        system.run_in_child(_REFRESH_SECONDS, refresh)
    except TimeoutError:
        pass  # what it has stored stays, and the next hook goes on from there


def invitation(workspace: Workspace, checkout: str) -> str:
    """Return a line that invites the person to switch on the checkout's team notes, and record that it was shown.

    Return "" if there are no team notes, they are on already, or the person has been told before.
    """
    if not os.path.isdir(team.folder_in(checkout)) or team.is_on(workspace) or os.path.lexists(_told_path(workspace)):
        return ""
    workspace.create(unasked=True)
    note_told(workspace)
    return _INVITATION


def note_told(workspace: Workspace) -> None:
    """Record that the person knows of the team's notes, so that no invitation to switch them on is shown again."""
    disk.append(_told_path(workspace), b"")


def _told_path(workspace: Workspace) -> str:
    """Return the path of the empty file which marks that the person has been told of the team's notes."""
    return f"{workspace.state}/told-of-team"
