"""What is stored about an event beside its text."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.git import git
from support.hosts import FIXTURES, RECORDINGS, Agent, recorded, relocated
from support.project import Project


def results(project):
    return [line for line in project.exported() if line["kind"] == "tool_result"]


@pytest.mark.parametrize("how", ["live", "imported"])
@pytest.mark.parametrize("folder", ["claude-code", "gemini-cli", "cline", "cline-classic"])
def test_only_the_failed_command_is_marked(project, tmp_path, folder, how):
    if how == "live":
        for _, event, payload in recorded(folder, project):
            project.hook(RECORDINGS[folder], event, payload)
    else:
        (tmp_path / "past.jsonl").write_text(relocated(FIXTURES / f"transcripts/{folder}.jsonl", project))
        project.run("import", "--from", RECORDINGS[folder], tmp_path / "past.jsonl")
    failed = [line["content"] for line in results(project) if line["provenance"].get("failed")]
    assert "no rule for target" in failed[0]
    assert all("File not found" in content for content in failed[1:])


@pytest.mark.parametrize("folder", ["claude-code", "codex", "gemini-cli", "cline-classic"])
def test_an_edit_is_stored_once_with_its_file(project, folder):
    for _, event, payload in recorded(folder, project):
        if "NOTES.md" in json.dumps(payload) and "Tool" in event and "Read" not in json.dumps(payload):
            project.hook(RECORDINGS[folder], event, payload)
    written = next(line for line in results(project) if "paths" in line["provenance"])
    assert written["content"].count("Use make.") == 1
    assert written["provenance"]["paths"] == ["NOTES.md"]
    assert written["provenance"]["changed"]


def test_a_call_and_its_result_hold_a_change_once_and_are_forgotten_together(project):
    agent = Agent(project, "gemini", "s")
    call = {"tool_name": "replace", "tool_input": {"file_path": "a.py", "old_string": "x", "new_string": "quince"}}
    agent.send("BeforeTool", **call)
    agent.send("AfterTool", **call, tool_response={"llmContent": "Done. Here is the updated code:\nquince"})
    assert "".join(project.contents()).count("quince") == 1
    assert project.memory.forget(project.exported()[0]["id"]) == 2


def test_a_worktrees_branch_and_paths_are_its_own_and_survive_an_export(project, tmp_path):
    git(project.root, "init", "-qb", "main")
    git(project.root, "commit", "-qm", "Start", "--allow-empty")
    git(project.root, "worktree", "add", "-qb", "fix/tax", tmp_path / "linked")
    (tmp_path / "linked/app").mkdir()
    for cwd, path in ((tmp_path / "linked/app", "tax.py"), (project.root, "/etc/hosts")):
        read = {"tool_name": "Read", "tool_input": {"file_path": path}, "tool_response": "text"}
        Agent(project, "claude", "s", cwd).send("PostToolUse", **read)
    copy = Project(tmp_path, "copy").configure()
    project.memory.drain()
    copy.memory.import_lines(project.memory.export())
    facts = [(line["provenance"]["branch"], line["provenance"].get("paths")) for line in results(copy)]
    assert facts == [("fix/tax", ["app/tax.py"]), ("main", None)]


def test_a_transcript_supplies_the_branch_and_the_paths(project, tmp_path):
    common = {"sessionId": "s", "cwd": "/gone/shop", "gitBranch": "fix/tax", "timestamp": "2026-03-01T09:30:00Z"}
    use = {"type": "tool_use", "id": "c", "name": "Edit", "input": {"file_path": "/gone/shop/tax.py"}}
    lines = [
        common | {"type": "assistant", "message": {"content": [use]}},
        common
        | {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "c", "content": "ok"}]}},
    ]
    (tmp_path / "s.jsonl").write_text("\n".join(map(json.dumps, lines)))
    project.run("import", "--from", "claude", tmp_path / "s.jsonl")
    assert results(project)[0]["provenance"].items() >= {"branch": "fix/tax", "paths": ["tax.py"]}.items()


def test_a_sessions_start_and_end_are_kept_until_it_is_forgotten(project):
    agent = Agent(project, "gemini", "s")
    agent.send("SessionStart", timestamp="2026-03-01T09:00:00Z")
    agent.send("BeforeAgent", prompt="hello", timestamp="2026-03-01T09:01:00Z")
    agent.send("SessionEnd", timestamp="2026-03-01T09:05:00Z")
    assert project.contents() == ["User: hello"]
    with closing(sqlite3.connect(project.workspace.store)) as store:
        assert store.execute("SELECT ended_at - started_at FROM sessions").fetchall() == [(300_000,)]
        project.memory.forget(session_id="s")
        assert store.execute("SELECT * FROM sessions").fetchall() == []
