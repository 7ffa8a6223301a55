"""Registering with Cursor."""

from pathlib import Path

from membrick.cli.hosts.cursor.hook import NAME, REGISTERED
from membrick.cli.install.checkouts import main_of
from membrick.cli.install.folders import on_this_machine
from membrick.cli.install.json_file import MCP_SERVER, JsonFile, Member
from membrick.cli.install.plan import Installer, Plan, Target, has_ours
from membrick.cli.protocols import command_hooks

_GUARD = "preToolUse"
_NOTES = [
    "Cursor runs a project's hooks only in a trusted workspace. You may have to switch the MCP server on.",
    "Membrick has not been tested with Cursor itself.",
]


def plan(target: Target) -> Plan:
    """Return the file edits that register Membrick's hooks and MCP server with Cursor, for a project or a user.

    The `preToolUse` hook is included only if there is a PreToolUse script to run, or it is already registered.
    """
    folder = (target.home if target.user else target.root) / ".cursor"
    path = target.config or folder / "hooks.json"
    hooks = command_hooks.entries(target, NAME, REGISTERED, optional=(_GUARD,), grouped=False)
    # An answer that Cursor dislikes blocks the tool, so that risk is taken only for a project that has a guard.
    guard = next(entries for entries in hooks if _GUARD in entries.key_path)
    has_script = any(main_of(target.root).glob(".roo/hooks/PreToolUse*"))
    user_has_guard = target.user and target.guard_mark.exists()
    if not (has_script or user_has_guard) and not has_ours(JsonFile(path, [guard])):
        hooks.remove(guard)
    server = target.server(NAME)
    if target.user:  # the editor does not start a user's servers in the project
        server["args"] = ["serve", NAME, "${workspaceFolder}"]
    servers = JsonFile(folder / "mcp.json", [Member(MCP_SERVER, server)])
    return Plan([JsonFile(path, hooks, version=1), servers], _NOTES)


INSTALLER = Installer(
    plan=plan, is_here=lambda: on_this_machine(Path.home() / ".cursor", "cursor", "cursor-agent"), waits_for_guard=True
)
