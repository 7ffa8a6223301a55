"""Asking git whose work a checkout's history holds: by a merge, a fast-forward, a squash or a rebase."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from membrick.config.base import gitdir
from membrick.pipeline.checkout import history, reflog
from membrick.pipeline.checkout.git import Git
from membrick.pipeline.checkout.history import Commit
from membrick.pipeline.checkout.survey import FOR_EVER
from membrick.pipeline.checkout.tree import WorkingTree

_MOST_REFLOG_ENTRIES = 5000
_MOST_COMPARED_BRANCHES = 20
_MOST_OWN_COMMITS = 1000
_MAKES_A_COMMIT = ("commit", "cherry-pick", "revert", "am:")
_REFLOG_LINE = re.compile(r"^(\w+) (\d+) ([^ ]+)@\{(\d+)\} (.*)$", re.MULTILINE)
_LEAVES_A_BRANCH = re.compile(r"checkout: moving from (\S+) to ")
# As git, GitLab, GitHub and Bitbucket word it.
_MERGE_SUBJECT = re.compile(
    r"Merge (?:remote-tracking )?branch '(?:origin/)?([^']+)'"
    r"|Merge pull request #\d+ from [^/ ]+/(\S+)"
    r"|Merged in (\S+)"
)


@dataclass(frozen=True)
class _Entry:
    """A line of a reflog. `authored` is its commit's time in seconds, and `moment` its own in milliseconds."""

    commit: str
    authored: int
    moment: int
    message: str


@dataclass(frozen=True)
class _Merge:
    """The merge of a branch: the `commit` that brought in the branch's work up to the time `until`, in milliseconds."""

    commit: str
    until: int


def surveyed(git: Git, commits: list[Commit]) -> dict[str, Any]:
    """Ask git for the current branch, its former names and the branches merged into it, given HEAD's latest `commits`.

    The keys are `branch`, `former_names`, `merged` and `taken_in` (merges not merely inherited from the main branch).
    """
    branch = gitdir.branch(git.top)
    logs = _reflogs(git, "--branches")
    head_log = _reflogs(git, "HEAD").get("HEAD", [])
    merges = _named_by_merges(commits) | _found_by_tips(git, commits, _tips(logs, head_log, branch))
    _add_former_names(merges, [entry for log in (*logs.values(), head_log) for entry in log])
    own_log = [(entry.moment, entry.message) for entry in logs.get(branch, [])]
    own_commits = _own_commits(git, branch, logs, commits)
    taken_in = {name: merge.until for name, merge in merges.items() if merge.commit in own_commits}
    return {
        "branch": branch,
        "former_names": reflog.former_names(own_log),
        "merged": {name: merge.until for name, merge in merges.items()},
        "taken_in": reflog.merges(own_log) | taken_in,
    }


def _reflogs(git: Git, refs: str) -> dict[str, list[_Entry]]:
    """Return the reflog entries, oldest first, by ref name. `refs` is git's argument: "HEAD" or "--branches"."""
    printed = git.output("log", "-g", f"-{_MOST_REFLOG_ENTRIES}", "--date=unix", "--format=%H %at %gD %gs", refs, "--")
    logs: dict[str, list[_Entry]] = {}
    for commit, authored, ref, seconds, message in reversed(_REFLOG_LINE.findall(printed)):
        entry = _Entry(commit, int(authored), reflog.end_of_second(seconds), message)
        logs.setdefault(ref.removeprefix("refs/heads/"), []).append(entry)
    return logs


def _tips(logs: dict[str, list[_Entry]], head_log: list[_Entry], here: str) -> dict[str, _Entry]:
    """Return the last reflog entry of each branch that has commits of its own, except the current branch `here`.

    Deleted branches are found in `head_log`. A branch without commits is skipped because it would look merged: its tip
    is already in its parent's history.
    """
    tips = {}
    has_committed = False
    for before, entry in pairwise(head_log):
        has_committed = has_committed or before.message.startswith(_MAKES_A_COMMIT)
        if left := _LEAVES_A_BRANCH.match(entry.message):
            if has_committed and left[1] not in logs:
                tips[left[1]] = before
            has_committed = False
    for name, log in logs.items():
        if any(entry.message.startswith(_MAKES_A_COMMIT) for entry in log):
            tips[name] = log[-1]
    tips.pop(here, None)
    return tips


def _named_by_merges(commits: list[Commit]) -> dict[str, _Merge]:
    """Map each branch named in a merge commit's subject, as in "Merge branch 'fix'", to its latest merge."""
    found = {}
    for commit in reversed(commits):
        if commit.is_merge and (named := _MERGE_SUBJECT.match(commit.subject)):
            found[named[named.lastindex or 0]] = _Merge(commit.id, reflog.end_of_second(str(commit.seconds)))
    return found


def _found_by_tips(git: Git, commits: list[Commit], tips: dict[str, _Entry]) -> dict[str, _Merge]:
    """Return the branches merged into `commits`, each with its merge, found by the branch's last commit in `tips`.

    A branch counts if that commit is in `commits`, or was squashed or rebased into them.
    """
    ids = {commit.id for commit in commits}
    found = {name: _Merge(tip.commit, FOR_EVER) for name, tip in tips.items() if tip.commit in ids}
    arrivals = {(change.path, change.blob): commit for commit in reversed(commits) for change in commit.changes}
    others = sorted(tips.keys() - found.keys(), key=lambda name: -tips[name].moment)
    for name in others[:_MOST_COMPARED_BRANCHES]:
        if squash := _squash_of(git, tips[name], arrivals):
            found[name] = _Merge(squash.id, FOR_EVER)
    return found


def _squash_of(git: Git, tip: _Entry, arrivals: dict[tuple[str, str], Commit]) -> Commit | None:
    """Return a commit that squashed or rebased the branch ending at `tip` into HEAD, or None if there is none.

    Most files that the branch changed must have reached HEAD with the same content. `arrivals` maps a path and a blob
    id to the commit that brought that content.
    """
    changes = history.changes_in(git.output("diff", "--no-renames", *history.RAW_DIFF, f"HEAD...{tip.commit}", "--"))
    arrived = [arrivals.get((change.path, change.blob)) for change in changes]
    since = [commit for commit in arrived if commit and commit.seconds >= tip.authored]
    return since[0] if 2 * len(since) > len(changes) else None


def _add_former_names(merges: dict[str, _Merge], entries: list[_Entry]) -> None:
    """Add to `merges` the earlier names of each merged branch, from the renames among the reflog `entries`."""
    for entry in sorted(entries, key=lambda entry: entry.moment)[::-1]:
        old, new = reflog.renaming(entry.message) or ("", "")
        if new in merges:
            merges.setdefault(old, _Merge(merges[new].commit, min(merges[new].until, entry.moment)))


def _own_commits(git: Git, branch: str, logs: dict[str, list[_Entry]], commits: list[Commit]) -> set[str]:
    """Return the ids of the commits made on the checked-out `branch`, not inherited from main or its starting point.

    `logs` holds the reflogs by branch. For the main branch itself, return the ids of all `commits`.
    """
    tree = WorkingTree(git.top)
    if tree.is_trunk(branch):
        return {commit.id for commit in commits}
    start = [entry.commit for entry in logs.get(branch, [])[:1]]
    names = filter(None, ["main", "master", gitdir.default_branch(git.top)])
    trunks = [f"{kind}/{name}" for name in names for kind in ("refs/heads", "refs/remotes/origin")]
    command = ("rev-list", f"-{_MOST_OWN_COMMITS}", "--ignore-missing", "HEAD", "--not", *start, *trunks, "--")
    return set(git.output(*command).split())
