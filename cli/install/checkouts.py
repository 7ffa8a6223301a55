"""What installing and importing need to know of a project's git checkouts."""

import os
import shutil
import subprocess
from pathlib import Path

from membrick.config.roots import checkout_of, main_checkout


def main_of(checkout: Path) -> Path:
    """Return the main checkout if `checkout` is a linked worktree, and otherwise `checkout` itself.

    A submodule, or a worktree of a bare repository, is its own main checkout.
    """
    main = main_checkout(str(checkout))
    linked = checkout_of(str(checkout), main) == str(checkout)
    return Path(main) if linked and Path(main, ".git").is_dir() else checkout


def linked_worktrees(root: Path) -> list[Path]:
    """Return the top folders of the linked worktrees that git has on record for the checkout at `root`.

    Some may be gone, since git keeps a record for a while after its folder is deleted.
    """
    links = root.glob(".git/worktrees/*/gitdir")
    return sorted((link.parent / os.fsdecode(link.read_bytes()).strip()).resolve().parent for link in links)


def all_checkouts(root: Path) -> list[Path]:
    """Return the main checkout `root`, followed by each of its linked worktrees that still exists."""
    return [root, *(folder for folder in linked_worktrees(root) if main_checkout(str(folder)) == str(root))]


def is_tracked(path: Path) -> bool:
    """Return whether git tracks this file, so that a change in it would reach the whole team."""
    if not (git := shutil.which("git")) or not path.parent.is_dir():
        return False
    # A repository's own settings may name a program to run for fsmonitor.
    command = [git, "-c", "core.fsmonitor=", "ls-files", "--error-unmatch", "--", path.name]
    return subprocess.run(command, cwd=path.parent, capture_output=True).returncode == 0
