"""What a workspace remembers of its sync folder."""

import os
from dataclasses import asdict, dataclass, field
from typing import TypedDict

from membrick.config.base import disk, jsontext
from membrick.config.workspace import LOCAL_MODE, Workspace, is_local


class Project(TypedDict):
    """What identifies a project in a sync folder.

    `signs` are hashes of its first commits and its remotes, which its clones share wherever they are.
    """

    id: str
    name: str
    signs: list[str]


@dataclass
class Link:
    """A workspace's tie to its sync folder: the settings for syncing, and how the last sync went.

    `writer` names this workspace's file in the folder, and starts with the name of this computer.
    `merged` has the stamp of each file as it was last taken in. `progress` and `written` say how far the store had
    come, and what it held, when this workspace's file was last found to match it.
    """

    folder: str
    root: str
    writer: str
    project: Project
    tools: bool = False
    stopped: bool = False
    merged: dict[str, list[int]] = field(default_factory=dict)
    progress: list[int] = field(default_factory=list)
    written: str = ""
    synced_at: int = 0
    error: str = ""
    problems: list[str] = field(default_factory=list)


def read(workspace: Workspace) -> Link | None:
    """Return the workspace's saved sync settings (its folder and state), even if syncing was stopped; None if none.

    Settings that arrived with a git clone or a copy of the project are ignored.
    """
    if not is_local(_path(workspace)):
        return None
    try:
        link = Link(**disk.read_state(_path(workspace)))
    except TypeError:
        return None
    is_copy = link.root != workspace.root and os.path.lexists(_path(Workspace(link.root)))
    return None if is_copy else link


def active(workspace: Workspace) -> Link | None:
    """Return the workspace's settings for sharing memories between machines through a folder; None if off or unset."""
    link = read(workspace)
    return link if link and not link.stopped else None


def write(workspace: Workspace, link: Link) -> None:
    """Save `link`, the settings for sharing memories between machines, with its `root` set to this workspace's."""
    link.root = workspace.root
    disk.write_atomically(_path(workspace), [jsontext.dumps(asdict(link)).encode()], mode=LOCAL_MODE)


def _path(workspace: Workspace) -> str:
    """Return the path of `sync.json`, which holds the settings and state for sharing memories between machines."""
    return f"{workspace.state}/sync.json"
