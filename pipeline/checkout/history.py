"""Asking git which files were renamed or deleted, in a checkout's latest commits and since."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from membrick.pipeline.checkout.git import Git

RAW_DIFF = ("--raw", "-z", "--no-abbrev", "--no-ext-diff", "--no-textconv", "--ignore-submodules")
_MOST_COMMITS = 1000
_MOST_PATHS = 2000  # of each kind; a hook may have to read them
_MOST_UNTRACKED_FILES = 200
_LARGEST_UNTRACKED_BYTES = 1 << 20


@dataclass(frozen=True)
class Change:
    """One changed file in a git diff. `status` is git's letter, and `blob` and `path` are as after the change."""

    status: str
    blob: str
    old_path: str
    path: str


@dataclass(frozen=True)
class Commit:
    """A git commit, with its commit time in `seconds` since 1970 and the files that it changed."""

    id: str
    seconds: int
    subject: str
    is_merge: bool
    changes: list[Change] = field(default_factory=list)


def latest_commits(git: Git) -> list[Commit]:
    """Return the latest commits up to HEAD with their changed files, newest first; fewer if git is slow."""
    command = ("log", f"-{_MOST_COMMITS}", "--date-order", "--format=%H %ct %P%n%s", *RAW_DIFF)
    printed = git.output(*command, "-M", "HEAD", "--")
    if git.has_failed:  # a partial clone lacks the texts that a search for similar files compares
        printed = git.output(*command, "-M100%", "HEAD", "--")
    commits: list[Commit] = []
    for record in _records(printed):
        if isinstance(record, Change):
            commits[-1].changes.append(record)
        else:
            head, _, subject = record.partition("\n")
            name, seconds, *parents = head.split()
            commits.append(Commit(name, int(seconds), subject, is_merge=len(parents) > 1))
    return commits


def changes_in(printed: str) -> list[Change]:
    """Return a `Change` for each file listed in `printed`, the output of a git diff run with `--raw -z`."""
    return [record for record in _records(printed) if isinstance(record, Change)]


def moves(newest_first: Iterable[Change]) -> dict[str, Any]:
    """Return `{"renames": {old: new}, "deleted": [path]}`, using the latest rename or deletion of each path."""
    last: dict[str, Change] = {}
    for change in newest_first:
        if change.status in "RD":
            last.setdefault(change.old_path, change)
    renames = [(old, change.path) for old, change in last.items() if change.status == "R"]
    deleted = [old for old, change in last.items() if change.status == "D"]
    return {"renames": dict(renames[:_MOST_PATHS]), "deleted": deleted[:_MOST_PATHS]}


def uncommitted_moves(git: Git) -> dict[str, Any]:
    """Return the files renamed or deleted since HEAD, staged or not: "renames" maps old to new, "deleted" is a list."""
    staged = changes_in(git.output("diff-index", "--cached", "-M", "--diff-filter=RD", *RAW_DIFF, "HEAD", "--"))
    return moves([*_unstaged(git), *staged])


def _unstaged(git: Git) -> list[Change]:
    """Return a change for each tracked file missing from disk: a deletion, or a rename if it has one untracked copy.

    `git status` and `git diff` are avoided because they would run filter programs that the repository configures.
    """
    missing = git.output("ls-files", "-z", "--deleted").split("\0")[:-1]
    if not 0 < len(missing) <= _MOST_UNTRACKED_FILES:
        return [Change("D", "", path, path) for path in missing]
    copies = _untracked_by_blob(git)
    changes = []
    for line in git.output("--literal-pathspecs", "ls-files", "-z", "--stage", "--", *missing).split("\0")[:-1]:
        entry, _, path = line.partition("\t")
        blob = entry.split()[1]
        same = copies.get(blob, [])
        changes.append(Change("R", blob, path, same[0]) if len(same) == 1 else Change("D", blob, path, path))
    return changes


def _untracked_by_blob(git: Git) -> dict[str, list[str]]:
    """Return the paths of the checkout's first small untracked files, grouped by git's hash of their content."""
    listed = git.output("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
    paths = [path for path in listed[:_MOST_UNTRACKED_FILES] if _is_small_file(f"{git.top}/{path}")]
    blobs = git.output("hash-object", "--no-filters", "--", *paths).split() if paths else []
    found: dict[str, list[str]] = {}
    for blob, path in zip(blobs, paths, strict=False):
        found.setdefault(blob, []).append(path)
    return found


def _is_small_file(path: str) -> bool:
    """Return whether `path` is a regular file, and no symlink, that is not empty and is small enough to hash."""
    return os.path.isfile(path) and not os.path.islink(path) and 0 < os.path.getsize(path) <= _LARGEST_UNTRACKED_BYTES


def _records(printed: str) -> Iterator[Change | str]:
    """Parse `git log` or `git diff` output in `--raw -z` format, yielding a `Change` per file and each commit header.

    A record that was cut short is left out.
    """
    fields = iter(printed.split("\0")[:-1])
    for text in fields:
        if not text.lstrip("\n").startswith(":"):
            yield text
            continue
        *_, blob, status = text.split()
        old_path = next(fields, "")
        path = next(fields, "") if status[0] in "RC" else old_path
        if path:
            yield Change(status[0], blob, old_path, path)
