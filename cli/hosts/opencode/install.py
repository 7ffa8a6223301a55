"""Registering with opencode. The plugin adds the MCP server too, so it is the whole install."""

from pathlib import Path

from membrick.cli.hosts.opencode.hook import NAME
from membrick.cli.install.folders import on_this_machine, path_from_env
from membrick.cli.install.plan import Installer, Plan, Target
from membrick.cli.install.script_file import plugin


def plan(target: Target) -> Plan:
    """Return the file edit that installs Membrick's plugin in opencode, for a project or a user."""
    folder = home_folder() if target.user else target.root / ".opencode"
    path = target.config or folder / "plugins/membrick.js"
    return Plan([plugin(path, Path(__file__).with_name("plugin.js"), NAME, target)], [])


def home_folder() -> Path:
    """Return the folder of opencode's settings: `opencode` in XDG_CONFIG_HOME, or else in ~/.config."""
    return path_from_env("XDG_CONFIG_HOME", ".config") / "opencode"


INSTALLER = Installer(
    plan=plan, is_here=lambda: on_this_machine(home_folder(), "opencode"), variables=("XDG_CONFIG_HOME",)
)
