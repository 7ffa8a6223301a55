"""Keeping the survey of each of a workspace's checkouts up to date. Workers and commands do this, and never a hook."""

import os
import time
from contextlib import closing, suppress

from membrick.config import roots
from membrick.config.base import disk, gitdir
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.checkout import survey

_SECONDS_FOR_ALL = 8.0
_SECONDS_FOR_ONE = 6.0
_LOCK_PATIENCE_SECONDS = 1.0


def catch_up(workspace: Workspace, *, thorough: bool = False) -> None:
    """Refresh the cached git data (file renames and branches) of each checkout whose HEAD or git index has changed.

    `thorough` also looks for files moved or deleted without git. On failure the cached data is left unchanged.
    """
    deadline = time.monotonic() + _SECONDS_FOR_ALL
    with suppress(OSError, MembrickError):
        if not workspace.has_data():
            return
        roots.note_main_checkout(workspace.root)
        have_new_renames = [
            _update_survey(top, min(_SECONDS_FOR_ONE, deadline - time.monotonic()), thorough=thorough)
            for top in roots.checkouts_of(workspace.root)
            if deadline - time.monotonic() > 1
        ]
        if any(have_new_renames):
            _publish_hint_keys(workspace)


def _update_survey(top: str, seconds: float, *, thorough: bool) -> bool:
    """Refresh the cached renames and branches of the checkout at `top`. Return True if the renames changed.

    `seconds` is the time limit for git.
    """
    before = survey.read(top)
    stamps = {"head": survey.head_stamp(top), "index": survey.index_stamp(top)}
    known = before.saved.get("stamps", {})
    if (known == stamps and not thorough) or not os.access(gitdir.git_folder(top), os.W_OK):
        return False
    from membrick.pipeline.checkout import branches, history
    from membrick.pipeline.checkout.git import Git

    git = Git(top, seconds)
    if git.program is None:
        return False
    saved = before.saved | {"format": survey.FORMAT, "stamps": stamps}
    if known.get("head") != stamps["head"]:
        commits = history.latest_commits(git)
        if git.has_failed and not commits:  # no commit yet, or a repository that this git cannot or will not read
            return False
        changes = (change for commit in commits for change in commit.changes)
        saved["history"] = history.moves(changes) | branches.surveyed(git, commits)
    saved["uncommitted"] = history.uncommitted_moves(git)
    if saved != before.saved:
        disk.write_state(survey.path(top), saved)
    return survey.Survey(saved).renames != before.renames


def _publish_hint_keys(workspace: Workspace) -> None:
    """Rewrite the list of hashes of files and errors that have memories, so that hooks recognize renamed files.

    If another process holds the write lock for too long, its next write updates the list instead.
    """
    from membrick.pipeline.derived import upkeep
    from membrick.pipeline.state.write_lock import write_lock
    from membrick.pipeline.store.reader import open_for_reading

    with write_lock(workspace, _LOCK_PATIENCE_SECONDS):
        if store := open_for_reading(workspace):
            with closing(store):
                if upkeep.are_ready(store):
                    upkeep.publish_hint_keys(workspace, store)
