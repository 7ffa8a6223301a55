"""Registering with Claude Code."""

from dataclasses import replace
from pathlib import Path

from membrick.cli.hosts.claude.hook import NAME, REGISTERED
from membrick.cli.install.checkouts import is_tracked, main_of
from membrick.cli.install.folders import moved, on_this_machine
from membrick.cli.install.json_file import MCP_SERVER, JsonFile, Member
from membrick.cli.install.plan import Installer, Plan, Target, has_ours
from membrick.cli.protocols import command_hooks
from membrick.cli.protocols.fields import as_dict


def plan(target: Target) -> Plan:
    # Unlike settings.json, the local file is personal, and is also read when Claude Code starts in a subfolder.
    settings = home_folder() / "settings.json" if target.user else target.root / ".claude/settings.local.json"
    hooks = JsonFile(
        target.config or settings, command_hooks.entries(target, NAME, REGISTERED, optional=("SubagentStart",))
    )
    notes = ["Claude Code may ask you to trust this folder and the membrick MCP server."]
    own_file = moved("CLAUDE_CONFIG_DIR") / ".claude.json"
    server = target.server(NAME)
    if target.user:
        return Plan([hooks, JsonFile(own_file, [Member(MCP_SERVER, server)])], notes)

    # Claude Code files all of a repository's worktrees under its main checkout.
    main = replace(target, root=main_of(target.root))
    team_file = target.root / ".mcp.json"
    personal = Member(("projects", str(main.root), *MCP_SERVER), main.server(NAME))
    if not is_tracked(team_file):
        earlier = JsonFile(own_file, [personal])
        servers = JsonFile(team_file, [Member(MCP_SERVER, server, optional=has_ours(earlier))])
        return Plan([hooks, servers], notes, former=[earlier])
    earlier = JsonFile(team_file, [Member(MCP_SERVER, server)])
    # An entry there that does not name this very checkout is a teammate's.
    from_here = has_ours(earlier) and as_dict(earlier.ours()[0]).get("args") == server["args"]
    servers = JsonFile(own_file, [replace(personal, optional=from_here)])
    notes.append(f"Git tracks .mcp.json, so the MCP server is a personal entry in {own_file}.")
    return Plan([hooks, servers], notes, former=[earlier] if from_here else [])


def home_folder() -> Path:
    return moved("CLAUDE_CONFIG_DIR", ".claude")


INSTALLER = Installer(
    plan=plan, is_here=lambda: on_this_machine(home_folder(), "claude"), variables=("CLAUDE_CONFIG_DIR",)
)
