"""Registering with Qwen Code."""

from pathlib import Path

from membrick.cli.hosts.qwen.hook import NAME, REGISTERED
from membrick.cli.install.folders import on_this_machine, path_from_env
from membrick.cli.install.json_file import MCP_SERVER, JsonFile, Member
from membrick.cli.install.plan import Installer, Plan, Target
from membrick.cli.protocols import command_hooks

_PROJECT_NOTES = [
    "Qwen Code asks you to approve the MCP server; `qwen mcp approve membrick` does it too.",
    "Qwen Code reads project settings only when started in this very folder. --user covers subfolders.",
]


def plan(target: Target) -> Plan:
    """Return the file edit that registers Membrick's hooks and MCP server with Qwen Code, for a project or a user."""
    settings = target.config or (home_folder() if target.user else target.root / ".qwen") / "settings.json"
    hooks = command_hooks.entries(target, NAME, REGISTERED)
    server = Member(MCP_SERVER, target.server(NAME))
    return Plan([JsonFile(settings, [*hooks, server])], [] if target.user else _PROJECT_NOTES)


def home_folder() -> Path:
    """Return the folder of Qwen Code's settings: QWEN_HOME, or else ~/.qwen."""
    return path_from_env("QWEN_HOME", ".qwen")


INSTALLER = Installer(plan=plan, is_here=lambda: on_this_machine(home_folder(), "qwen"), variables=("QWEN_HOME",))
