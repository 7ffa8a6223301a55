import json
import shutil
import sys
from pathlib import Path

import pytest

from membrick.cli.protocols.classic_tools import as_classic
from membrick.cli.protocols.tool_use import ToolUse
from membrick.cli.scripts import runner
from support.hosts import RECORDINGS, Agent, command, recorded
from support.project import MEMBRICK, Project, is_alive, wait_for

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
REFUSE = """echo '{"cancel": true, "errorMessage": "not here"}'"""
REFUSALS = {
    "claude": lambda reply: (
        reply["hookSpecificOutput"]["permissionDecision"] == "deny"
        and reply["hookSpecificOutput"]["permissionDecisionReason"]
    ),
    "gemini": lambda reply: reply["decision"] == "deny" and reply["reason"],
    "copilot": lambda reply: reply["permissionDecision"] == "deny" and reply["permissionDecisionReason"],
    "cursor": lambda reply: reply["permission"] == "deny" and reply["agent_message"],
    "cline": lambda reply: reply["cancel"] and reply["errorMessage"],
}
REFUSALS["codex"] = REFUSALS["qwen"] = REFUSALS["claude"]
REFUSALS["opencode"] = REFUSALS["pi"] = lambda reply: reply["refusal"]


def script(project, name, body=None, allow=True):
    path = project.root / ".roo/hooks" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n" if body else (EXAMPLES / path.name).read_text())
    path.chmod(0o755)
    project.env["PATH"] = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    if allow:
        command(project, "scripts", "allow", "--yes")
    return path


@pytest.mark.parametrize("host", REFUSALS)
def test_one_guard_refuses_sql_writes_on_every_host(project, host):
    script(project, "PreToolUse.d/refuse-sql-writes")
    agent = Agent(project, host, "s")
    assert (
        REFUSALS[host](agent.shell("psql -c 'DELETE FROM users'").json)
        == "SQL writes are not allowed here: DELETE FROM"
    )
    assert agent.shell("psql -c 'SELECT 1'").json in ({}, {"cancel": False, "contextModification": ""})


def test_the_formatter_and_the_logger_examples_work(project):
    script(project, "PostToolUse.d/format-after-edit", allow=False)
    script(project, "PostToolUse.d/log-events")
    (project.root / "a.py").write_text("x=[1,\n2]\n")
    reply = Agent(project, "claude", "s").send(
        "PostToolUse", tool_name="Write", tool_input={"file_path": "a.py", "content": "x"}
    )
    assert "a.py was formatted" in reply.context
    assert (project.root / "a.py").read_text() == "x = [1, 2]\n"
    logged = json.loads((project.root / ".roo/events.log").read_text())
    assert logged["host"] == "claude"
    assert logged["hookName"] == "PostToolUse"
    assert logged["tool"] == "write_to_file"


def test_nothing_runs_until_allowed_nor_after_an_edit_a_copy_or_a_denial(project, tmp_path):
    path = script(project, "PreToolUse", REFUSE, allow=False)
    agent = Agent(project, "gemini", "s")
    assert "not allowed yet" in agent.shell("ls").warning
    assert "is skipped" in project.text("doctor", code=1)
    assert ".roo/hooks/PreToolUse" in project.text("scripts", "allow", stdin=b"n\n", code=1)
    assert agent.shell("ls").json == {}
    project.run("scripts", "allow", stdin=b"y\n")
    assert agent.shell("ls").json["decision"] == "deny"
    shutil.copytree(project.root, tmp_path / "copy")
    assert "not allowed yet" in Project(tmp_path, "copy").fire("pre_tool_use", toolName="shell").warning
    path.write_text(f"{path.read_text()}# edited")
    assert "has changed" in agent.shell("ls").warning
    assert project.json("scripts", "list")["scripts"][0]["state"] == "changed"
    project.run("scripts", "allow", "--yes")
    project.run("scripts", "deny")
    assert agent.shell("ls").json == {}
    assert len(project.exported()) == 5


def test_agentflow_runs_scripts_with_no_environment_takes_context_and_cannot_refuse(project):
    script(project, "PreToolUse", REFUSE, allow=False)
    script(project, "PostToolUse", """echo '{"contextModification": "from the script"}'""")
    reply = project.fire("pre_tool_use", toolName="shell", toolUseId="c")
    assert reply.json == {}
    assert "no way to refuse" in reply.warning
    assert "cannot refuse" in project.text("scripts", "list")
    assert project.tool("out").context.endswith("</membrick-memory>\n\nfrom the script")


def test_a_task_starts_once_and_a_refused_prompt_is_not_kept(project):
    script(project, "TaskCancel", "cat >> seen; echo >> seen", allow=False)
    script(project, "TaskStart", f"if tee -a seen | grep -q forbidden; then {REFUSE}; fi; echo >> seen")
    agent = Agent(project, "codex", "s")
    assert agent.say("forbidden").json == {"decision": "block", "reason": "not here"}
    for prompt in ("first", "second"):
        agent.say(prompt)
    agent.send("SessionEnd")
    seen = [json.loads(line) for line in (project.root / "seen").read_text().splitlines()]
    assert [each.get("taskStart", {}).get("taskMetadata", {}).get("initialTask") for each in seen] == [
        "forbidden",
        "first",
        None,
    ]
    assert project.contents() == ["User: first", "User: second"]


def test_scripts_that_fail_flood_or_hang_are_reported_and_the_guard_after_them_still_counts(project, monkeypatch):
    bodies = ["echo oops >&2; exit 3", "echo not json", "yes", "sleep 600 & echo $! > pid; wait", REFUSE]
    for number, body in enumerate(bodies):
        script(project, f"PreToolUse.d/{number}", body, allow=body is REFUSE)
    monkeypatch.setattr(runner, "SCRIPT_TIMEOUT_SECONDS", 2)
    verdict = runner.run(project.workspace, "PreToolUse", {"big": "x" * 500_000}, 60)
    causes = ["exit code 3: oops", "other than one JSON object", "more than 64 KiB", "timed out"]
    assert [cause in problem for cause, problem in zip(causes, verdict.problems, strict=True)] == [True] * 4
    assert verdict.refusal == "not here"
    wait_for(lambda: not is_alive((project.root / "pid").read_text().strip()))


def test_scripts_never_recurse_and_roo_code_runs_none(project):
    project.run("install", "roo-code")
    script(project, "PreToolUse.d/again", f"echo ran >> count; '{MEMBRICK}' scripts run PreToolUse")
    assert [each["path"] for each in project.json("scripts", "list")["scripts"]] == [".roo/hooks/PreToolUse.d/again"]
    Agent(project, "roo-code", "s").shell("ls")
    assert project.json("scripts", "run", "pre-tool-use", stdin=b'{"taskId": "t"}')["cancel"] is False
    assert (project.root / "count").read_text() == "ran\n"


@pytest.mark.parametrize(
    ("name", "given", "classic", "parameters"),
    [
        ("run_commands", {"commands": ["ls", "pwd"]}, "execute_command", {"command": "ls\npwd"}),
        ("run_commands", {"commands": '["ls"]'}, "execute_command", {"command": "ls"}),
        ("Read", {"file_path": "/w/a"}, "read_file", {"path": "/w/a"}),
        ("read_files", {"files": [{"path": "a"}]}, "read_file", {"path": "a"}),
        ("editor", {"path": "a", "new_text": "x"}, "write_to_file", {"path": "a", "content": "x"}),
        (
            "replace",
            {"file_path": "a", "old_string": "x", "new_string": "y"},
            "replace_in_file",
            {"diff": "------- SEARCH\nx\n=======\ny\n+++++++ REPLACE"},
        ),
        (
            "apply_patch",
            {"command": "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch"},
            "write_to_file",
            {"path": "a", "content": "x\n"},
        ),
        ("WebFetch", {"limit": 3}, "WebFetch", {"limit": "3"}),
    ],
)
def test_common_tools_get_their_classic_names_with_the_hosts_own_beside_them(name, given, classic, parameters):
    body = as_classic(ToolUse(name, given), "/w", "")
    assert body["toolName"] == classic
    assert body["hostToolName"] == name
    assert body["hostParameters"] == given
    assert body["parameters"].items() >= parameters.items()


def test_paths_lead_to_the_files_when_the_agent_is_not_in_the_root(project):
    script(project, "PreToolUse", "cat > seen.json")
    patch = "*** Begin Patch\n*** Update File: a.py\n*** Move to: .env\n*** End Patch"
    agent = Agent(project, "cline", "s", cwd=project.root / "pkg")
    agent.send("PreToolUse", tool_call={"id": "c", "name": "apply_patch", "input": {"input": patch}})
    parameters = json.loads((project.root / "seen.json").read_text())["preToolUse"]["parameters"]
    assert json.loads(parameters["paths"]) == [f"{project.root}/pkg/a.py", f"{project.root}/pkg/.env"]


@pytest.mark.parametrize(("folder", "good", "bad"), [("gemini-cli", 8, 10), ("cline", 3, 5), ("cline-classic", 4, 6)])
def test_a_script_can_tell_a_failed_command(project, folder, good, bad):
    script(project, "PostToolUse", "cat > seen.json")
    for number, event, payload in recorded(folder, project):
        if number in (good, bad):
            project.hook(RECORDINGS[folder], event, payload)
            assert json.loads((project.root / "seen.json").read_text())["postToolUse"]["success"] == (number == good)
