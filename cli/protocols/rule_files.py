"""Finding the rule files, such as `AGENTS.md`, that a host loads by itself.

A rule that stands in one of them is left out of the brief. So where a host's way is in doubt, a file is not listed.
"""

from __future__ import annotations

import os

_HEAD_BYTES = 4096


def on_the_way(checkout: str, folder: str, *names: str) -> list[str]:
    """Return at most one file path per folder from `checkout` down to `folder`: the first of `names` that exists there.

    `folder` is the agent's working folder, absolute or relative to the checkout.
    """
    inside = os.path.relpath(os.path.join(checkout, folder), checkout).split("/")
    steps = [] if inside[0] in (".", "..") else inside
    folders = [os.path.join(checkout, *steps[:depth]) for depth in range(len(steps) + 1)]
    return [path for each in folders for path in first_in(each, *names)]


def first_in(folder: str, *names: str) -> list[str]:
    """Return `[path]` for the first of `names` that is a file in `folder`, or [] if none is."""
    return [path for name in names if os.path.isfile(path := f"{folder}/{name}")][:1]


def in_home(variable: str, usual: str, *names: str) -> list[str]:
    """Return `[path]` for the first of `names` that is a file in a host's settings folder, or [] if none is.

    That folder is the value of the environment `variable`, or else `usual`.
    """
    return first_in(os.path.expanduser(os.environ.get(variable) or usual), *names)


def below(folder: str, suffix: str) -> list[str]:
    """Return the sorted paths of the files whose names end in `suffix`, in a folder and its subfolders."""
    return sorted(f"{top}/{name}" for top, _, names in os.walk(folder) for name in names if name.endswith(suffix))


def unconditional(folder: str) -> list[str]:
    """Return the paths of the Markdown rule files below `folder` that always apply.

    A file with a `paths` key in its front matter applies only to certain source files, and is left out.
    """
    return [path for path in below(folder, ".md") if "paths" not in front_matter(path)]


def front_matter(path: str) -> dict[str, str]:
    """Return the `key: value` lines of a Markdown file's front matter as a dict of strings; {} if it has none."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return {}
    with open(path, "rb") as file:  # people share rule files by symlinks, which hosts follow
        head = file.read(_HEAD_BYTES).decode("utf-8-sig", "replace")
    lines = head.partition("\n---")[0].splitlines() if head.startswith("---") else []
    return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
