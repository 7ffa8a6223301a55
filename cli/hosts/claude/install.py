"""Registering with Claude Code."""

from dataclasses import replace
from pathlib import Path

from membrick.cli.hosts.claude.hook import NAME, REGISTERED
from membrick.cli.install.checkouts import is_tracked, main_of
from membrick.cli.install.folders import on_this_machine, path_from_env
from membrick.cli.install.json_file import MCP_SERVER, JsonFile, Member
from membrick.cli.install.plan import Installer, Plan, Target, has_ours
from membrick.cli.protocols import command_hooks
from membrick.cli.protocols.fields import as_dict


def plan(target: Target) -> Plan:
    """Return the file edits that register Membrick's hooks and MCP server with Claude Code, for a project or a user.

    A project's server goes in `.mcp.json`, unless git tracks that file: then it is a personal entry.
    """
    # Unlike settings.json, the local file is personal, and is also read when Claude Code starts in a subfolder.
    settings = home_folder() / "settings.json" if target.user else target.root / ".claude/settings.local.json"
    hooks = JsonFile(
        target.config or settings, command_hooks.entries(target, NAME, REGISTERED, optional=("SubagentStart",))
    )
    notes = ["Claude Code may ask you to trust this folder and the membrick MCP server."]
    personal_file = _personal_file()
    server = target.server(NAME)
    if target.user:
        return Plan([hooks, JsonFile(personal_file, [Member(MCP_SERVER, server)])], notes)

    team_file = target.root / ".mcp.json"
    personal = _personal_server(target)
    if not is_tracked(team_file):
        earlier = JsonFile(personal_file, [replace(personal, optional=True)])
        servers = JsonFile(team_file, [Member(MCP_SERVER, server, optional=has_ours(earlier))])
        if (target.root / ".git").exists():  # no other worktree will have the untracked file
            return Plan([hooks, servers, earlier], notes)
        return Plan([hooks, servers], notes, former=[earlier])
    earlier = JsonFile(team_file, [Member(MCP_SERVER, server)])
    # An entry there that does not name this very checkout is a teammate's.
    from_here = has_ours(earlier) and as_dict(earlier.ours()[0]).get("args") == server["args"]
    servers = JsonFile(personal_file, [replace(personal, optional=from_here)])
    notes.append(f"Git tracks .mcp.json, so the MCP server is a personal entry in {personal_file}.")
    return Plan([hooks, servers], notes, former=[earlier] if from_here else [])


def _personal_file() -> Path:
    """Return the path of `.claude.json`, where Claude Code keeps the user's personal MCP servers."""
    return path_from_env("CLAUDE_CONFIG_DIR") / ".claude.json"


def _personal_server(target: Target) -> Member:
    """Return the entry that registers Membrick's MCP server for one repository in the user's `.claude.json`.

    Claude Code keys it by the main checkout's path, and uses it for all of the repository's worktrees.
    """
    main = replace(target, root=main_of(target.root))
    return Member(("projects", str(main.root), *MCP_SERVER), main.server(NAME))


def worktree_warning(checkout: Path) -> str:
    """Return a warning if this checkout is a linked worktree where Claude Code lacks our MCP server, else ""."""
    main = main_of(checkout)
    shared = [JsonFile(folder / ".mcp.json", [Member(MCP_SERVER, {})]) for folder in (checkout, *checkout.parents)]
    if main == checkout or any(map(has_ours, [JsonFile(_personal_file(), [_personal_server(Target(main))]), *shared])):
        return ""
    return f"has no memory tools here: the linked worktree {checkout} has no MCP server"


def home_folder() -> Path:
    """Return the folder of Claude Code's settings and transcripts: CLAUDE_CONFIG_DIR, or else ~/.claude."""
    return path_from_env("CLAUDE_CONFIG_DIR", ".claude")


INSTALLER = Installer(
    plan=plan,
    is_here=lambda: on_this_machine(home_folder(), "claude"),
    variables=("CLAUDE_CONFIG_DIR",),
    worktree_warning=worktree_warning,
)
