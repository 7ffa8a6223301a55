import json
import os
from pathlib import Path

import pytest

from membrick import MemoryService
from membrick.config import user
from membrick.pipeline.queue import ledger_view
from membrick.pipeline.service.erasing.rescan import is_due, rescan
from membrick.stages.redact import credentials
from support.secrets import random_text

SECRET = random_text(20)
RULE = '[redact]\npatterns = ["ACME-[0-9]+"]'


@pytest.fixture
def old(project, monkeypatch):
    """A store that was written when no rule knew the secret."""
    with monkeypatch.context() as earlier:
        earlier.setattr(credentials, "_find_secrets", lambda *_, **__: ())
        earlier.setattr("membrick.stages.redact.stage.RULES_VERSION", 1)
        project.queue("tool_result", tool="Bash", input="command: pass show shop", result=f"stdout: {SECRET}")
        project.queue(prompt=f"Quoted:\n\nAssistant: log in as root with {SECRET} please", answer="Done, kumquat.")
        project.memory.remember("no secret here")
        project.memory.drain()
    return project


def without_text(line):
    facts = {name: value for name, value in line["provenance"].items() if name != "capture_size_bytes"}
    return line | {"content": None, "provenance": facts}


def test_it_shows_without_the_secret_asks_and_erases_from_every_file(old):
    before = old.exported()
    assert is_due(old.workspace)
    assert old.found(SECRET)
    refused = old.run("rescan", stdin=b"n\n", code=1)
    assert b"root with [REDACTED]" in refused.stdout
    assert old.exported() == before
    agreed = old.run("rescan", stdin=b"y\n")
    assert b"2 of 3 memories" in agreed.stdout
    assert SECRET.encode() not in refused.stdout + refused.stderr + agreed.stdout + agreed.stderr
    after = old.exported()
    assert list(map(without_text, after)) == list(map(without_text, before))
    assert after[0]["content"] == "Input:\ncommand: pass show shop\n\nResult:\nstdout: [REDACTED:secret]"
    assert SECRET.lower().encode() not in old.on_disk().lower()
    assert old.found(SECRET) == []
    assert old.found("kumquat")
    assert not is_due(old.workspace)
    assert rescan(old.workspace, erase=False).findings == []


def test_the_users_own_rules_reach_hidden_and_pinned_memories_and_their_marks_stay(project):
    lines = [
        {"source": "a", "content": "ticket ACME-1", "hidden": True, "created_at": "2026-03-01T09:30:00Z"},
        {"source": "b", "content": "ticket ACME-2", "pinned": True},
        {"source": "c", "content": "on a branch", "provenance": {"session_id": "s", "branch": "fix/ACME-3"}},
    ]
    project.run("import", "-", stdin="\n".join(map(json.dumps, lines)).encode())
    before = project.exported()
    project.configure(RULE)
    assert is_due(project.workspace)
    report = project.json("rescan", "--yes")
    assert [finding["secrets"] for finding in report["findings"]] == [{"custom": 1}] * 3
    after = project.exported()
    assert list(map(without_text, after[:2])) == list(map(without_text, before[:2]))
    assert b"acme-" not in project.on_disk().lower().replace(b"acme-[0-9]", b"")


def test_the_users_notes_are_covered(project):
    notes = user.notes_workspace()
    os.makedirs(notes.root)
    MemoryService(notes.root).remember("mail ann@example.com")
    Path(user.settings_file()).parent.mkdir(parents=True, exist_ok=True)
    Path(user.settings_file()).write_text("[redact]\nemails = true")
    assert [finding.secrets for finding in rescan(project.workspace, erase=True).findings] == [{"email": 1}]
    assert [hit.content for hit in MemoryService(notes.root).search("mail")] == ["mail [REDACTED:email]"]


def test_a_memory_that_a_pattern_cannot_finish_is_named_and_the_rest_is_cleaned(project):
    project.memory.remember("a" * 5000 + "!")
    project.memory.remember("ticket ACME-1")
    project.configure("[redact]\npatterns = ['ACME-[0-9]+', '(a|aa)+\\1$']")
    report = rescan(project.workspace, erase=True)
    assert len(report.findings) == 1
    assert "ran out of time" in report.problems[0]
    assert is_due(project.workspace)


def test_a_dead_letter_is_cleaned_and_queued_again(project, monkeypatch):
    project.queue(prompt="ticket ACME-1")
    with monkeypatch.context() as broken:
        broken.setattr("membrick.pipeline.ingest.steps.chunk", lambda _: 1 / 0)
        project.memory.drain()
    assert len(ledger_view.read(project.workspace).dead) == 1
    project.configure(RULE)
    assert [finding.kind for finding in rescan(project.workspace, erase=True).findings] == ["dead letter"]
    assert b"ACME-1" not in project.on_disk()
    project.memory.drain()
    assert project.contents() == ["User: ticket [REDACTED:custom]"]
