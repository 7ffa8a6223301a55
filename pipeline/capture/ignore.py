"""Tool calls that are not captured: our own, and those that `[capture]` names."""

from __future__ import annotations

import os

from membrick.config.roots import checkout_of
from membrick.config.snapshot import require_rules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from membrick.config.defaults import Snapshot
    from membrick.pipeline.capture.draft import Draft

_OWN_TOOLS = ("workspace_memory_search", "roo-memory__", "membrick__", "mcp__membrick__", "mcp_membrick_")
_SEPARATORS = {ord(char): " " for char in "\"'`;|&<>()=,[]"}
_CONTENT_KEYS = ("content", "new_string:", "old_string:", "diff:")


def is_ignored(draft: Draft, root: str, settings: Snapshot) -> bool:
    """Return whether a draft is a tool call that must not be captured: Membrick's own, or one the settings ignore.

    Raises while the privacy rules in the settings cannot be read.
    """
    require_rules(settings)
    tool = str(draft.provenance.get("tool_name") or "")
    tool_input = draft.parts.get("input")
    if not tool:
        return False
    if tool.startswith(_OWN_TOOLS) or _runs_only_membrick(tool_input):
        return True
    tools = settings["capture"]["ignore_tools"]
    paths = settings["capture"]["ignore_paths"]
    if not tools and not paths:
        return False
    from fnmatch import fnmatchcase

    if any(fnmatchcase(tool, pattern) for pattern in tools):
        return True
    globs = [os.path.expanduser(glob).removeprefix("./").removeprefix("**/").rstrip("/") for glob in paths]
    if not globs:
        return False
    globs += [glob.replace("/**/", "/") for glob in globs if "/**/" in glob]
    named = {*draft.paths, *_possible_paths(tool_input, "")}
    tops = {root, checkout_of(draft.cwd, root)}
    return any(
        fnmatchcase(spelling, glob) or fnmatchcase(spelling, f"{glob}/*")
        for file in _resolved_files(named, {root, os.path.join(root, draft.cwd)})
        for spelling in _spellings(file, tops)
        for glob in globs
    )


def _runs_only_membrick(tool_input: object) -> bool:
    """Return whether a tool call's input is a shell command, or several, whose output all comes from Membrick."""
    given = tool_input if isinstance(tool_input, dict) else {}
    command = given.get("command") or given.get("cmd")
    if isinstance(command, list):  # its arguments
        command = command[-1] if command[1:2] in (["-c"], ["-lc"]) else " ".join(map(str, command))
    commands = given.get("commands") or command
    script = "\n".join(map(str, commands)) if isinstance(commands, list) else commands
    if not isinstance(script, str) or not any(f"membrick{after}" in f"{script} " for after in " \t\n\"'"):
        return False
    from membrick.pipeline.capture.own_commands import prints_only_membrick_output

    return prints_only_membrick_output(script)


def _possible_paths(value: object, key: str) -> Iterator[str]:
    """Yield each string in a tool's input that may name a file: a one-line argument, or a word of a command.

    `key` is the name of the argument that holds `value`. A patch is skipped, since its files are known already.
    """
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _possible_paths(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _possible_paths(item, key)
    elif isinstance(value, bytes):  # a large input, already flattened
        for line in (value[:8192] + b"\n" + value[-8192:]).decode(errors="replace").splitlines():
            name, _, item = line.partition(": ")
            if name.strip().isidentifier():
                yield from _possible_paths(item, name.strip())
    elif isinstance(value, str) and not f"{key}:".startswith(_CONTENT_KEYS):
        if "*** Begin Patch" in value:
            return
        if key.startswith(("command", "cmd", "args", "script", "code")) or not key:
            words = value[: 1 << 16].translate(_SEPARATORS)
            # Both ways, since : and @ are part of some paths (@scope/pkg) and stand before others (HEAD:.env).
            yield from (*words.split(), *words.replace(":", " ").replace("@", " ").split())
        if "\n" not in value and len(value) < 1024:
            yield value


def _resolved_files(paths: set[str], folders: set[str]) -> set[str]:
    """Join each of `paths` to each of `folders`, and return the results both with and without symlinks resolved."""
    expanded = [os.path.expanduser(path) if path.startswith("~/") else path for path in paths]
    joined = {os.path.join(folder, path) for folder in folders for path in expanded}
    linked = {os.path.realpath(path) for path in joined if "\0" not in path and os.path.lexists(os.path.dirname(path))}
    return {*map(os.path.normpath, joined), *linked}


def _spellings(file: str, tops: set[str]) -> Iterator[str]:
    """Yield each form of an absolute path to match ignore globs against, since they match at any depth.

    For "/repo/a/b" with "/repo" in `tops`: "/repo/a/b", "/a/b", "a/b" and "b". So a glob with a leading slash is
    anchored at the project's root, as in `.gitignore`, or at the file system's.
    """
    yield file
    for inside in [file.removeprefix(top) for top in tops if file.startswith(f"{top}/")] or [file]:
        yield inside
        steps = inside.split("/")
        yield from ("/".join(steps[start:]) for start in range(1, len(steps)))
