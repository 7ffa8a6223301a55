"""Real git repositories."""

import subprocess


def git(folder, *args):
    options = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "protocol.file.allow=always"]
    return subprocess.run(
        ["git", *options, *map(str, args)], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def repository(folder):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q")
    git(folder, "commit", "-q", "--allow-empty", "-m", "start")
    return folder


def has_reftable():
    """Whether the git on PATH is 2.45 or later."""
    major, minor = git("/", "--version").split()[2].split(".")[:2]
    return (int(major), int(minor)) >= (2, 45)
