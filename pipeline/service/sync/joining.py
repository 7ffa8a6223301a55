"""Linking a workspace to a sync folder, and telling whether a file there is of the same project."""

import os
import re
import secrets
import socket
from contextlib import suppress

from membrick.config import scopes, team, user
from membrick.config.base import disk, gitdir
from membrick.config.base.errors import InputError, MembrickError
from membrick.config.workspace import FOLDER, Workspace
from membrick.pipeline.checkout.git import Git
from membrick.pipeline.service.sync import folder
from membrick.pipeline.state.sync_link import Link, Project
from membrick.stages.identity import short_hash

_GIT_SECONDS = 60
_MOST_REPOSITORY_HASHES = 100
_BEFORE_THE_HOST = re.compile(r"^(?:[a-z+]+://)?(?:[^/@]*@)?")


def join(workspace: Workspace, path: str, earlier: Link | None, *, force: bool) -> Link:
    """Return a `Link` (sync configuration) for the workspace and the folder at `path`, which is created if new.

    `earlier` is the workspace's previous link, if any. Unless `force`, raise if the folder holds another project.
    """
    if not {FOLDER, team.TEAM_FOLDER}.isdisjoint(path.split("/")):
        raise InputError(f"{path} is one of Membrick's own folders", "Choose one that your machines share.")
    is_known = earlier is not None and earlier.folder == path and not earlier.stopped
    if not os.path.lexists(path) and os.path.isdir(os.path.dirname(path)) and not is_known:
        os.mkdir(path, 0o700)
    require_folder(path)
    link = Link(path, workspace.root, earlier.writer if earlier else "", _describe_project(workspace))
    if earlier and earlier.folder == path:
        link.project["id"] = earlier.project["id"]
    name_writer(workspace, link)
    others = _headers(link)
    same = [project for writer, project in others if is_same_project(link, writer, project)]
    if others and not (same or force):
        raise InputError(
            f"{path} holds the memory of another project, {others[0][1]['name'][:60]!r}",
            "Give each project a folder of its own. If this is that project, add --force.",
        )
    if others:
        link.project["id"] = (same or [others[0][1]])[0]["id"]
    return link


def require_folder(path: str) -> None:
    """Raise if the sync folder is missing. Do not recreate it, since its drive may just be disconnected."""
    if not os.path.isdir(path):
        raise MembrickError(
            f"the sync folder {path} is missing or is no folder, so nothing was exchanged",
            "Connect its drive or make the folder, or end syncing with `membrick sync --stop`.",
        )


def name_writer(workspace: Workspace, link: Link) -> None:
    """Set `link.writer`, the id in this workspace's sync file name, unless it was already set on this computer.

    The id derives from the computer and the workspace's path, so that a deleted and recreated store reuses its file.
    """
    if link.writer and user.data_folder() is None:
        return
    computer = _computer_id()
    if not link.writer.startswith(computer):
        link.writer = f"{computer}-{short_hash(workspace.root)[:8]}"
        link.written = ""
        link.progress = []


def is_same_project(link: Link, writer: str, theirs: Project) -> bool:
    """Return True if `theirs`, the project named in the sync file of the workspace `writer`, is `link`'s project.

    Equal ids match. Otherwise, if both have git hashes (of remotes and first commits), they must share one. Failing
    that, equal names match, as do two projects without git hashes on different computers.
    """
    ours = link.project
    if ours["id"] == theirs["id"]:
        return True
    if ours["signs"] and theirs["signs"]:
        return not set(ours["signs"]).isdisjoint(theirs["signs"])
    is_on_this_computer = writer.partition("-")[0] == link.writer.partition("-")[0]
    return ours["name"] == theirs["name"] or not (is_on_this_computer or ours["signs"] or theirs["signs"])


def _headers(link: Link) -> list[tuple[str, Project]]:
    """Return the writer and the project of each file in the sync folder whose header can be read."""
    found = []
    for name in folder.stamps(link):
        with suppress(OSError, MembrickError), folder.open_file(link, name) as file:
            found.append(folder.header_of(file))
    return list(filter(None, found))


def _computer_id() -> str:
    """Return a lasting random id for this user on this computer; with no data folder, a hash of the host name."""
    if (data := user.data_folder()) is None:
        return short_hash(socket.gethostname())
    path = f"{data}/computer"
    if not disk.read(path):
        os.makedirs(data, 0o700, exist_ok=True)
        disk.write_atomically(path, [secrets.token_bytes(16).hex().encode()])
    return short_hash(disk.read(path) or b"")


def _describe_project(workspace: Workspace) -> Project:
    """Return the project as a sync file's header names it: a new random id, its folder's name and its git hashes.

    The person's own notes have one fixed description on every machine.
    """
    if scopes.name_of(workspace.root) == scopes.USER:
        return {"id": scopes.USER, "name": scopes.USER, "signs": []}
    return {
        "id": secrets.token_hex(8),
        "name": os.path.basename(workspace.root),
        "signs": _repository_hashes(workspace.root),
    }


def _repository_hashes(root: str) -> list[str]:
    """Return hashes that identify the git repository around `root` on any machine; none outside a repository.

    Each is of a remote's URL or a first commit, together with the workspace's path inside the repository.
    """
    if (top := gitdir.enclosing_checkout(root)) is None:
        return []
    git = Git(top, _GIT_SECONDS)
    commits = git.output("rev-list", "--max-parents=0", "HEAD", "--").split()
    settings = git.output("config", "--get-regexp", r"^remote\..*\.url$").splitlines()
    urls = [line.partition(" ")[2] for line in settings]
    remotes = [_BEFORE_THE_HOST.sub("", url.lower()).replace(":", "/").rstrip("/").removesuffix(".git") for url in urls]
    return [short_hash(sign, root.removeprefix(top)) for sign in (*remotes, *commits)][:_MOST_REPOSITORY_HASHES]
