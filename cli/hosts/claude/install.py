"""Registering with Claude Code."""

from __future__ import annotations

import os
from pathlib import Path

from membrick.cli.hosts.claude.hook import NAME, REGISTERED
from membrick.cli.install.json_file import JsonFile, Member
from membrick.cli.install.plan import Installer, Plan, Target
from membrick.cli.protocols import command_hooks


def plan(target: Target) -> Plan:

    # Unlike settings.json, the local file is personal, and is also read when Claude Code starts in a subfolder.
    settings = home_folder() / "settings.json" if target.user else target.root / ".claude/settings.local.json"
    servers = target.root / ".mcp.json"
    if target.user:
        servers = (home_folder() if os.environ.get("CLAUDE_CONFIG_DIR") else target.home) / ".claude.json"
    return Plan(
        [
            JsonFile(target.config or settings, command_hooks.entries(target, NAME, REGISTERED)),
            JsonFile(servers, [Member(("mcpServers", "membrick"), target.server(NAME))]),
        ],
        ["Claude Code may ask you to trust this folder and the membrick MCP server."],
    )


def home_folder() -> Path:

    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


INSTALLER = Installer(plan=plan)
