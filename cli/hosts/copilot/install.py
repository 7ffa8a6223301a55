"""Registering with GitHub Copilot CLI."""

from pathlib import Path

from membrick.cli.hosts.copilot.hook import NAME, REGISTERED
from membrick.cli.install.folders import on_this_machine, path_from_env
from membrick.cli.install.json_file import MCP_SERVER, JsonFile, Member
from membrick.cli.install.plan import Installer, Plan, Target
from membrick.cli.protocols import command_hooks

_PROJECT_NOTES = [
    "Copilot runs a project's hooks only in a folder that you trust; it asks when you start it there.",
    "Copilot's MCP entry is per user, and serves the folder that Copilot is started in.",
]


def plan(target: Target) -> Plan:
    """Return the file edits that register Membrick's hooks and MCP server with Copilot CLI, for a project or a user."""
    entries = command_hooks.entries(
        target, NAME, REGISTERED, optional=("subagentStart",), grouped=False, timeout_key="timeoutSec"
    )
    if target.user:
        hooks = JsonFile(target.config or home_folder() / "hooks/membrick.json", entries, version=1)
    else:  # not in .github/hooks, which the cloud agent would run once it was committed
        hooks = JsonFile(target.config or target.root / ".github/copilot/settings.local.json", entries)
    # Its file for a project's servers is Claude Code's, where the name is taken.
    server = Member(MCP_SERVER, target.server(NAME, anywhere=True))
    servers = JsonFile(home_folder() / "mcp-config.json", [server], shared=True)
    return Plan([hooks, servers], [] if target.user else _PROJECT_NOTES)


def home_folder() -> Path:
    """Return the folder of Copilot CLI's settings and transcripts: COPILOT_HOME, or else ~/.copilot."""
    return path_from_env("COPILOT_HOME", ".copilot")


INSTALLER = Installer(plan=plan, is_here=lambda: on_this_machine(home_folder(), "copilot"), variables=("COPILOT_HOME",))
