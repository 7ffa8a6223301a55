"""The typed record of a tool call: what it holds, and that it holds no more than the redacted text."""

import json

import pytest

from membrick.cli.protocols.tool_use import ToolUse
from membrick.stages.to_dos import open_items
from support.hosts import Agent
from support.project import Project

PATCH = "*** Begin Patch\n*** Update File: a.py\n-x = 1\n+x = 2\n*** End Patch"


def capture(project, tool, **arguments):
    Agent(project, "claude", "s").send("PostToolUse", tool_name=tool, tool_input=arguments, tool_response="ok")
    return project.exported()[-1]["details"]["tool"]


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("Bash", {"command": "make\nnote: done"}, {"action": "run", "command": "make\nnote: done"}),
        ("shell", {"command": ["bash", "-lc", "make test"]}, {"action": "run", "command": "make test"}),
        ("shell", {"command": ["make", "test"]}, {"action": "run", "command": "make test"}),
        ("Edit", {"file_path": "a", "old_string": "a\nb", "new_string": "a\n  c"}, {"action": "edit", "added": ["c"]}),
        ("Write", {"file_path": "a", "content": "one\n\ntwo"}, {"action": "write", "added": ["one", "two"]}),
        ("apply_patch", {"command": PATCH}, {"action": "edit", "added": ["x = 2"]}),
    ],
)
def test_a_call_is_stored_with_its_record(project, tool, arguments, expected):
    assert capture(project, tool, **arguments) == expected


def test_the_folder_is_kept_from_the_top_of_the_project(project):
    (project.root / "web").mkdir()
    Agent(project, "claude", "s", project.root / "web").send("UserPromptSubmit", prompt="Style the cart")
    assert project.exported()[0]["provenance"]["folder"] == "web"


def test_a_line_that_only_its_surroundings_give_away_stays_out(project):
    body = "MIIEowIBAAKCAQEAq7BFUpkGp3" + "XQmdXr0pWuVSMSKpOFfGmGWXzYyCFZ3k9LQ0ab"
    key = "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----"
    arguments = {"file_path": "k", "old_string": key.format("old"), "new_string": key.format(body)}
    Agent(project, "claude", "s").send("PostToolUse", tool_name="Edit", tool_input=arguments, tool_response="ok")
    assert body.encode() not in project.on_disk()
    assert len(project.exported()) == 1
    assert body.encode() not in project.on_disk()  # now that it is stored


def test_a_command_loses_its_password_and_keeps_the_rest(project):
    command = capture(project, "Bash", command="mysql -u root -pHunter2x9Qz shop")["command"]
    assert command.startswith("mysql -u root -p[REDACTED:")
    assert b"Hunter2x9Qz" not in project.on_disk()


def test_rescan_reaches_the_record(project):
    capture(project, "Bash", command="deploy --to Project Falcon")
    project.configure('[redact]\npatterns = ["Project F[a]lcon"]').memory.rescan()
    assert b"Falcon" not in project.on_disk()


def test_a_record_survives_an_export_and_a_forged_one_is_cut_to_the_text(project, tmp_path):
    record = capture(project, "Bash", command="make test")
    line = project.exported()[0]
    forged = line | {"source": "forged", "details": {"tool": {"command": "make unseen"}}}
    copy = Project(tmp_path, "copy").configure()
    copy.memory.import_lines(map(json.dumps, [line, forged]))
    assert [each["details"]["tool"] for each in copy.exported()] == [record, {"command": "make [REDACTED:context]"}]


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([{"plan": [{"step": "a", "status": "completed"}, {"step": "b", "status": "in_progress"}]}], ["b"]),
        ([{"todos": [{"description": "a", "status": "pending"}]}, {"todos": []}], []),
        ([{"todos": "- [x] a\n- [ ] b"}], ["b"]),
        ([{"subject": "a"}, {"subject": "b"}, {"taskId": "1", "status": "completed"}], ["b"]),
    ],
)
def test_each_hosts_to_do_list_is_read(calls, expected):
    assert open_items(ToolUse("TodoWrite", arguments).details()["to_dos"] for arguments in calls) == expected
