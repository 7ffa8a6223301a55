"""Damage to the person's own notes costs no project its memory."""

from pathlib import Path
from uuid import uuid4

import pytest

from membrick.config import user

_PAGE_BYTES = 4096


def brief(project):
    payload = {"session_id": str(uuid4()), "cwd": str(project.root), "source": "startup"}
    return project.hook("claude", "SessionStart", payload).context


@pytest.mark.parametrize("start", [0, 2 * _PAGE_BYTES], ids=["all of it", "past its header"])
def test_the_project_goes_on_status_says_so_and_repair_mends_them(project, start):
    project.memory.remember("Use tabs for the zebra.", pin=True)
    project.run("remember", "--user", "--pin", "Answer briefly.")
    store = Path(user.notes_workspace().store)
    whole = store.read_bytes()
    store.write_bytes(whole[:start].ljust(len(whole), b"x"))
    assert "Use tabs" in brief(project)
    assert project.found("zebra") == ["Use tabs for the zebra."]
    assert "Use tabs" in project.text("list")
    assert "your own notes" in project.memory.status()["problems"][0]
    assert project.memory.repair().restored == 1
    assert "Answer briefly." in brief(project)
    assert project.memory.status()["healthy"]
