"""Registering with Codex."""

from __future__ import annotations

import os
from pathlib import Path

from membrick.cli.hosts.codex.hook import NAME, REGISTERED
from membrick.cli.install.json_file import JsonFile
from membrick.cli.install.plan import Installer, Plan, Target
from membrick.cli.install.toml_file import TomlFile
from membrick.cli.protocols import command_hooks
from membrick.config.base import jsontext


def plan(target: Target) -> Plan:

    folder = home_folder() if target.user else target.root / ".codex"
    steps = ["Codex skips hooks silently until you approve them: start `codex` and run /hooks."]
    if not target.user:
        table_name = f"[projects.{jsontext.dumps(str(target.root))}]"
        steps.insert(
            0, f'Trust this project in Codex: {table_name} with trust_level = "trusted" in {home_folder()}/config.toml.'
        )
    return Plan(
        [
            JsonFile(target.config or folder / "hooks.json", command_hooks.entries(target, NAME, REGISTERED)),
            TomlFile(folder / "config.toml", "mcp_servers", "membrick", target.server(NAME)),
        ],
        steps,
    )


def home_folder() -> Path:

    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


INSTALLER = Installer(plan=plan)
