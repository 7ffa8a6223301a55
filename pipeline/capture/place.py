"""Where an event happened: on which branch, and on which of the workspace's files."""

from __future__ import annotations

import os

from membrick.config.base.gitdir import is_linked_worktree
from membrick.config.roots import branch_of, checkout_of, note_main_checkout
from membrick.stages.identity import short_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.capture.draft import Draft

_MOST_PATHS = 200


def add_hook_location(draft: Draft, root: str) -> None:
    """Add the git branch, the worktree, the working folder and the files to the provenance of a hook's event."""
    checkout = checkout_of(draft.cwd, root)
    draft.provenance["branch"] = branch_of(checkout)
    note_main_checkout(root)
    if is_linked_worktree(checkout):
        draft.provenance["worktree"] = short_hash(checkout)
    _add_folder(draft, checkout)
    _add_files(draft, [checkout, root])


def add_transcript_location(draft: Draft, root: str) -> None:
    """Add the working folder and the files to the provenance of an event that was read from a transcript.

    Git is not asked for the branch: the transcript records it, and the session's folder may be gone or remote.
    """
    if draft.paths or draft.cwd not in ("", root):
        checkout = checkout_of(draft.cwd, root)
        _add_folder(draft, checkout)
        _add_files(draft, [checkout, root, draft.cwd or root])


def _add_folder(draft: Draft, checkout: str) -> None:
    """Add the agent's working folder to a draft's provenance, if it is below the top of the checkout."""
    if folder := _relative_to_first(os.path.normpath(draft.cwd), [checkout]):
        draft.provenance["folder"] = folder


def _add_files(draft: Draft, tops: list[str]) -> None:
    """Add the files that a tool call names to its draft's provenance.

    Each path is made relative to the first folder in `tops` that holds it. Files elsewhere are not the project's, and
    are left out.
    """
    inside: dict[str, None] = {}
    for path in draft.paths[:_MOST_PATHS]:
        if "\0" in path:
            continue
        spelled = os.path.normpath(os.path.join(tops[0], draft.cwd, path))
        if found := _relative_to_first(spelled, tops) or _relative_to_first(os.path.realpath(spelled), tops):
            inside[found] = None
    if inside:
        draft.provenance["paths"] = list(inside)


def _relative_to_first(path: str, tops: list[str]) -> str:
    """Return `path` relative to the first folder in `tops` that contains it; "" if none does."""
    return next((path[len(top) + 1 :] for top in tops if path.startswith(f"{top}/")), "")
