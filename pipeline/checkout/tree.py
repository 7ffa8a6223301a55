"""Questions about a working tree that a hook can afford: each costs a few small reads, and none runs git."""

from __future__ import annotations

import os

from membrick.config.base import disk, gitdir, jsontext
from membrick.config.base.errors import MembrickError
from membrick.pipeline.checkout import reflog, survey
from membrick.stages.identity import short_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

_LARGEST_FILE_BYTES = 1 << 20
_MOST_FILES_OF_AN_EDIT = 12  # the lines that are kept of a patch are its first, and so are their files
_MOST_RENAMES_IN_A_ROW = 20
_LEFT_TO_FORMATTERS = "\"',;\\()"


class WorkingTree:
    """The files under `checkout`, by their paths from there. Make one for each request, since it keeps its answers.

    Outside a repository nothing is known: every path counts as existing, and no line as present or absent.
    """

    def __init__(self, checkout: str) -> None:
        self.checkout = checkout
        self.top = gitdir.enclosing_checkout(checkout) if checkout.startswith("/") else None
        self._prefix = f"{checkout}/".removeprefix(f"{self.top}/")  # of a workspace below the top
        self._survey: survey.Survey | None = None
        self._exists: dict[str, bool] = {}
        self._texts: dict[str, str | None] = {}

    def exists(self, path: str) -> bool:
        """Return whether a path exists in the checkout. A path that cannot be checked counts as existing."""
        if path not in self._exists:
            self._exists[path] = not self._can_check(path) or os.path.lexists(f"{self.checkout}/{path}")
        return self._exists[path]

    def current_name(self, path: str) -> str | None:
        """Return `path` if it exists, or else the path that the file was renamed to; None if the file is gone."""
        for _ in range(_MOST_RENAMES_IN_A_ROW):
            if self.exists(path):
                return path
            renamed = self._surveyed().renames.get(self._prefix + path)
            if renamed is None or not renamed.startswith(self._prefix) or not renamed.isprintable():
                break
            path = renamed.removeprefix(self._prefix)
        return None

    def renames(self) -> dict[str, str]:
        """Return the present path of each file that git knows to have been renamed, by its former path."""
        former = [old.removeprefix(self._prefix) for old in self._surveyed().renames if old.startswith(self._prefix)]
        return {old: new for old in former if (new := self.current_name(old)) not in (old, None) and new}

    def once_had(self, path: str) -> bool:
        """Return whether git knows of a file that was renamed or deleted from this path."""
        surveyed = self._surveyed()
        return self._prefix + path in surveyed.renames or self._prefix + path in surveyed.deleted

    def is_sparse(self) -> bool:
        """Return whether this is a sparse checkout, which may leave out files that its branch has."""
        return self.top is not None and os.path.exists(f"{gitdir.git_folder(self.top)}/info/sparse-checkout")

    def has_lines(self, paths: Sequence[str], lines: Iterable[str]) -> bool | None:
        """Return whether at least half of the `lines` that an edit added are still in its files, even if renamed.

        None if that cannot be told. Spacing, quotes and line breaks do not count, since a formatter changes them.
        """
        share = self.share_of_lines(paths, lines)
        return None if share is None else share >= 0.5

    def share_of_lines(self, paths: Sequence[str], lines: Iterable[str]) -> float | None:
        """Return the fraction of `lines`, weighted by length, that the files at `paths` hold; None if unknown."""
        wanted = [line for line in lines if any(map(str.isalnum, line))]
        if not (wanted and paths):
            return None
        texts = [self._text(path) for path in paths[:_MOST_FILES_OF_AN_EDIT]]
        if None in texts:
            return None
        text = "\n".join(filter(None, texts))
        missing = [line for line in wanted if line not in text]
        if missing:
            text = _without_formatting(text)
            missing = [line for line in missing if _without_formatting(line) not in text]
        return 1 - sum(map(len, missing)) / sum(map(len, wanted))

    def branch(self) -> str:
        """Return the name of the branch that is checked out, or "" if there is none."""
        return gitdir.branch(self.top) if self.top else ""

    def names_of(self, branch: str) -> dict[str, int]:
        """Return a branch's name and its earlier names, each with the time in milliseconds up to which it applied."""
        surveyed = self._surveyed().former_names if self._is_surveyed(branch) else {}
        return surveyed | reflog.former_names(self._reflog(branch)) | {branch: survey.FOR_EVER}

    def merged_into(self, branch: str) -> dict[str, int]:
        """Map each branch merged into `branch` to the time, in milliseconds, up to which its work is included.

        The trunk (main, master or the default branch) is left out.
        """
        found = reflog.merges(self._reflog(branch))
        if self._is_surveyed(branch):
            for name, until in self._surveyed().taken_in.items():
                found[name] = max(until, found.get(name, 0))
        return {name: until for name, until in found.items() if not self.is_trunk(name)}

    def holds_work_of(self, branch: str, moment: int = 0) -> bool:
        """Return True if this checkout contains the work done on `branch` at `moment`, in milliseconds.

        True for the current branch (also under a former name), a branch merged in since then, the main branch, and "".
        """
        here = self.branch()
        if not branch or branch == here or self.is_trunk(branch):
            return True
        inherited = self._surveyed().merged if self._is_surveyed(here) else {}
        return any(moment < each.get(branch, 0) for each in (self.names_of(here), self.merged_into(here), inherited))

    def worktree(self) -> str:
        """Return a hash that tells this linked git worktree from all others, or "" for the main checkout."""
        return short_hash(self.checkout) if gitdir.is_linked_worktree(self.checkout) else ""

    def is_trunk(self, branch: str) -> bool:
        """Return whether a branch is the one that work ends up on: main, master or the repository's default branch."""
        return branch in ("main", "master") or bool(self.top and branch and branch == gitdir.default_branch(self.top))

    def _can_check(self, path: str) -> bool:
        """Return whether a path can be looked up: this is a repository, and the path is inside it and not redacted."""
        is_inside = not path.startswith("/") and ".." not in path.split("/")
        return self.top is not None and is_inside and "\0" not in path and "[REDACTED" not in path

    def _surveyed(self) -> survey.Survey:
        """Return git's cached report of the checkout's branches and renames, read once; empty outside a repository."""
        if self._survey is None:
            self._survey = survey.read(self.top) if self.top else survey.Survey({})
        return self._survey

    def _is_surveyed(self, branch: str) -> bool:
        """Return True if git's cached report of branches and renames was made while `branch` was checked out."""
        return self._surveyed().branch == branch

    def _reflog(self, branch: str) -> list[reflog.Entry]:
        """Return a branch's latest reflog entries, oldest first; none outside a repository."""
        return reflog.read(self.top, branch) if self.top and branch else []

    def _text(self, path: str) -> str | None:
        """Return a file's text, following renames and caching it; "" if it is gone, and None if it cannot be read."""
        if path not in self._texts:
            name = self.current_name(path)
            self._texts[path] = "" if name is None else self._read(name)
        return self._texts[path]

    def _read(self, path: str) -> str | None:
        """Return a file's text; None if its path is redacted or outside the repository, or it is too large or binary.

        An unreadable file also gives None, and a missing one gives "".
        """
        file = f"{self.checkout}/{path}"
        if not self._can_check(path) or disk.size(file) > _LARGEST_FILE_BYTES:
            return None
        try:
            text = jsontext.decode(disk.read(file) or b"")
        except (OSError, MembrickError):
            return None
        return None if "\ufffd" in text else text


def _without_formatting(text: str) -> str:
    """Return text without the whitespace, quotes and punctuation that a code formatter may change."""
    for mark in _LEFT_TO_FORMATTERS:
        text = text.replace(mark, "")
    return "".join(text.split())
