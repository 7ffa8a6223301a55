"""Registering with pi. The extension adds the MCP server too, so it is the whole install."""

from pathlib import Path

from membrick.cli.hosts.pi.hook import NAME
from membrick.cli.install.folders import on_this_machine, path_from_env
from membrick.cli.install.plan import Installer, Plan, Target
from membrick.cli.install.script_file import plugin

_PROJECT_NOTES = [
    "pi loads a project's extensions only once you trust the folder; it asks when you start it there.",
    "pi reads .pi only when started in this very folder. --user covers subfolders.",
]


def plan(target: Target) -> Plan:
    """Return the file edit that installs Membrick's extension in pi, for a project or a user."""
    path = target.config or (home_folder() if target.user else target.root / ".pi") / "extensions/membrick.js"
    extension = plugin(path, Path(__file__).with_name("extension.js"), NAME, target)
    return Plan([extension], [] if target.user else _PROJECT_NOTES)


def home_folder() -> Path:
    """Return the folder of pi's settings and extensions: PI_CODING_AGENT_DIR, or else ~/.pi/agent."""
    return path_from_env("PI_CODING_AGENT_DIR", ".pi/agent")


INSTALLER = Installer(
    plan=plan, is_here=lambda: on_this_machine(home_folder(), "pi"), variables=("PI_CODING_AGENT_DIR",)
)
