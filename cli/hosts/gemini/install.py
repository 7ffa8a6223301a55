"""Registering with Gemini CLI."""

from __future__ import annotations

from membrick.cli.hosts.gemini.hook import NAME, REGISTERED
from membrick.cli.install.json_file import JsonFile, Member
from membrick.cli.install.plan import Installer, Plan, Target
from membrick.cli.protocols import command_hooks


def plan(target: Target) -> Plan:

    hooks = command_hooks.entries(target, NAME, {event: 1000 * seconds for event, seconds in REGISTERED.items()})
    settings = target.config or (target.home if target.user else target.root) / ".gemini/settings.json"
    notes = ["Gemini runs hooks only in a folder that you trust; it asks when you start it there."]
    if not target.user:
        notes.append("Gemini reads project settings only when started in this very folder. --user covers subfolders.")
    return Plan([JsonFile(settings, [*hooks, Member(("mcpServers", "membrick"), target.server(NAME))])], notes)


INSTALLER = Installer(plan=plan)
