"""The hook before a tool call starts Python only for a guard, and never skips one."""

import json
import subprocess

import pytest

from membrick.cli.commands.registrations import check_registrations
from membrick.cli.install.guard_mark import GUARD_MARK
from membrick.cli.install.plan import without_gate
from support.hosts import allow_script, command
from support.project import MEMBRICK, Project

SETTINGS = {
    "claude": (".claude/settings.local.json", "PreToolUse"),
    "codex": (".codex/hooks.json", "PreToolUse"),
    "copilot": (".github/copilot/settings.local.json", "preToolUse"),
    "gemini": (".gemini/settings.json", "BeforeTool"),
    "qwen": (".qwen/settings.json", "PreToolUse"),
}


def before_tool(project, host):
    name, event = SETTINGS[host]
    entry = json.loads((project.root / name).read_text())["hooks"][event][0]
    return entry.get("hooks", [entry])[0]["command"]


def answer_of(project, line):
    call = {"cwd": str(project.root), "tool_name": "Bash", "toolName": "bash", "tool_input": {"command": "ls"}}
    stdin = json.dumps(call).encode()
    return subprocess.run(["/bin/sh", "-c", line], input=stdin, env=project.env, capture_output=True).stdout.decode()


@pytest.mark.parametrize("host", SETTINGS)
def test_python_starts_only_once_a_guard_is_allowed_even_in_a_running_session(project, host):
    command(project, "install", host)
    line = before_tool(project, host)
    telltale = line.replace(MEMBRICK, "echo")
    allow_script(project, "PostToolUse")
    assert answer_of(project, telltale) == "{}\n"
    allow_script(project)
    assert "not here" in answer_of(project, line)
    command(project, "scripts", "deny")
    assert answer_of(project, telltale) == "{}\n"


def test_denying_in_one_project_leaves_anothers_guard(project, tmp_path):
    other = Project(tmp_path, "other")
    command(project, "install", "claude")
    for each in (project, other):
        allow_script(each)
    command(other, "scripts", "deny")
    assert "not here" in answer_of(project, before_tool(project, "claude"))


def test_a_guard_that_an_earlier_release_allowed_outlives_an_install(project):
    allow_script(project)
    (project.home / GUARD_MARK).unlink()
    command(project, "install", "claude")
    assert "not here" in answer_of(project, before_tool(project, "claude"))


def test_allowing_a_guard_registers_cursors_hook_for_it(project):
    command(project, "install", "cursor")
    allow_script(project)
    assert "preToolUse" in (project.root / ".cursor/hooks.json").read_text()


@pytest.mark.parametrize("host", ["claude", "gemini"])
def test_an_earlier_releases_entries_work_and_are_brought_up_to_date_in_place(cold, host):
    command(cold, "install", host)
    path = cold.root / SETTINGS[host][0]
    current = json.loads(path.read_text())
    hooks = {event: groups[0]["hooks"][0] for event, groups in current["hooks"].items() if event != "SubagentStart"}
    earlier = {event: [{"hooks": [hook | {"command": without_gate(hook["command"])}]}] for event, hook in hooks.items()}
    path.write_text(json.dumps(current | {"hooks": earlier}))
    assert {level for level, _ in check_registrations(cold.workspace)} == {"ok", "note"}
    command(cold, "install", host)
    assert json.loads(path.read_text()) == current
