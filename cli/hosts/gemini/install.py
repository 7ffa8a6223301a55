"""Registering with Gemini CLI."""

from pathlib import Path

from membrick.cli.hosts.gemini.hook import NAME, REGISTERED, SUBAGENT_TOOL
from membrick.cli.install.folders import on_this_machine, path_from_env
from membrick.cli.install.json_file import MCP_SERVER, JsonFile, Member
from membrick.cli.install.plan import Installer, Plan, Target
from membrick.cli.protocols import command_hooks


def plan(target: Target) -> Plan:
    """Return the file edit that registers Membrick's hooks and MCP server with Gemini CLI, for a project or a user."""
    milliseconds = {event: 1000 * seconds for event, seconds in REGISTERED.items()}
    # The automatic PreCompress fires before every model request.
    matchers = {"BeforeTool": SUBAGENT_TOOL, "PreCompress": "manual"}
    hooks = command_hooks.entries(target, NAME, milliseconds, optional=("SessionStart",), matchers=matchers)
    settings = target.config or (home_folder() if target.user else target.root / ".gemini") / "settings.json"
    notes = ["Gemini runs hooks only in a folder that you trust; it asks when you start it there."]
    if not target.user:
        notes.append("Gemini reads project settings only when started in this very folder. --user covers subfolders.")
    return Plan([JsonFile(settings, [*hooks, Member(MCP_SERVER, target.server(NAME))])], notes)


def home_folder() -> Path:
    """Return the folder of Gemini CLI's settings and transcripts: `.gemini` in GEMINI_CLI_HOME or the home folder."""
    return path_from_env("GEMINI_CLI_HOME") / ".gemini"


INSTALLER = Installer(
    plan=plan, is_here=lambda: on_this_machine(home_folder(), "gemini"), variables=("GEMINI_CLI_HOME",)
)
