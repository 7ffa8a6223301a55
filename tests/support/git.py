"""Real git repositories."""

import subprocess


def git(folder, *args):
    """Run git in the folder under a test identity and return its output. A failure raises an error."""
    options = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "protocol.file.allow=always"]
    return subprocess.run(
        ["git", *options, *map(str, args)], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def repository(folder):
    """Make the folder a git repository with one empty commit, and return the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q")
    git(folder, "commit", "-q", "--allow-empty", "-m", "start")
    return folder


def has_reftable():
    """Return whether the git on PATH can keep its references in a reftable, which needs 2.45 or later."""
    major, minor = git("/", "--version").split()[2].split(".")[:2]
    return (int(major), int(minor)) >= (2, 45)
