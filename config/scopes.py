"""The scopes of a project: each store that its agents read, the project's own first."""

from __future__ import annotations

from membrick.config import team, user

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.workspace import Workspace

PROJECT = "project"
USER = "user"
TEAM = "team"


class Scope:
    """One store that a project's agents read, with the name that labels its memories: project, team or user."""

    def __init__(self, name: str, workspace: Workspace) -> None:
        self.name = name
        self.workspace = workspace


def scopes_of(workspace: Workspace, checkout: str | None = None) -> list[Scope]:
    """Return the stores that a project's agents read: its own, then the team's and the user's if they hold data.

    The team's store is that of `checkout`, by default the checkout that this process is in.
    """
    scopes = [Scope(PROJECT, workspace)]
    if team.is_on(workspace):
        mirror = team.mirror_of(workspace, checkout or team.checkout_in_use(workspace))
        if mirror.has_data():
            scopes.append(Scope(TEAM, mirror))
    notes = user.notes_workspace()
    if notes and notes.root != workspace.root and notes.has_data():
        scopes.append(Scope(USER, notes))
    return scopes


def with_data(workspace: Workspace) -> list[Workspace]:
    """Open and return the project's workspace and the user-notes workspace, skipping either if it is not set up.

    An erasure must cover both. The team's store is omitted, since it is only a copy of files and follows their changes.
    """
    return [scope.workspace for scope in scopes_of(workspace) if scope.name != TEAM and scope.workspace.open()]


def name_of(root: str) -> str:
    """Return whose memories the workspace at `root` holds: "team", "user" or "project"."""
    if team.is_mirror(root):
        return TEAM
    notes = user.notes_workspace()
    return USER if notes and notes.root == root else PROJECT
