"""The text that each hook gave its agent: that it is kept, and that it goes with what it quotes."""

from pathlib import Path

import pytest

from membrick.config.base import times
from membrick.pipeline.state import injections
from support.hosts import Agent
from support.project import Project
from support.sessions import Played

NOTE = "The zeppelin proxy listens on port 8443."
QUESTION = "Which port does the zeppelin proxy listen on?"


def kept_texts(project):
    return [path.read_text() for path in Path(project.workspace.state).glob("injected/*")]


def give_note(project, session="asking", **options):
    note = project.memory.remember(NOTE, **options)
    given = Agent(project, "claude", session).say(QUESTION).context
    assert "8443" in given
    assert kept_texts(project) == [given]
    return note


@pytest.mark.parametrize("way", ["id", "words", "asking session"])
def test_it_goes_from_every_file_when_that_is_forgotten(project, way):
    note = give_note(project)
    if way == "id":
        project.memory.forget(note.id)
    elif way == "words":
        project.memory.forget(matching="port 8443")
    else:
        project.memory.forget(session_id="asking")
    assert kept_texts(project) == []
    assert (b"port 8443" in project.on_disk()) == (way == "asking session")


def test_it_stays_when_something_else_is_forgotten(project):
    other = project.memory.remember("Invoices are rounded half up.")
    give_note(project)
    project.memory.forget(other.id)
    assert len(kept_texts(project)) == 1


def test_a_note_for_all_projects_goes_from_the_texts_of_each(project, tmp_path):
    note = give_note(project, user=True)
    Project(tmp_path, "other").configure().memory.forget(note.id)
    assert b"8443" not in project.on_disk()


def test_it_goes_when_a_new_pattern_redacts_its_source(project):
    give_note(project)
    project.configure("[redact]\npatterns = ['port [0-9]+']")
    project.memory.rescan()
    assert b"port 8443" not in project.on_disk()


def test_a_hint_goes_with_the_edit_that_it_quotes(project):
    error = "ModuleNotFoundError: No module named 'zeppelin_client'"
    (project.root / "setup.cfg").write_text("hangar-adapter==4.2\n")
    session = Played(project).says("Run the tests").fails("pytest", error)
    session.edits("setup.cfg", "hangar-adapter==4.2").passes("pytest", "3 passed")
    assert "setup.cfg" in Played(project).meets("pytest", error)
    (edit,) = project.memory.search("hangar-adapter", kind="tool_result")
    project.memory.forget(edit.id)
    assert kept_texts(project) == []


def test_it_is_in_no_export_backup_or_sync_file(project, tmp_path):
    give_note(project)
    (folder := tmp_path / "synced").mkdir()
    project.memory.sync(folder)
    copies = [Path(project.memory.backup(tmp_path / "copy").path), *folder.rglob("*")]
    assert not any(b"membrick-memory" in path.read_bytes() for path in copies if path.is_file())
    assert "membrick-memory" not in "".join(project.memory.export())


def test_old_texts_go_with_their_lines_and_each_days_total_stays(project, monkeypatch):
    give_note(project)
    first = project.memory.injected()[0].bytes
    monkeypatch.setattr(injections, "_MOST_BYTES", 2000)
    today = times.now()
    for day in range(29, -1, -1):
        monkeypatch.setattr(times, "now", lambda day=day: today - day * times.DAY)
        for _ in range(5):
            injections.record(project.workspace, "s", "prompt", ["any"], 100, "it matches")
    assert len(project.memory.injected(limit=1000)) < 50
    assert kept_texts(project) == []
    assert [day.injected_bytes for day in project.memory.activity()] == [500] * 29 + [500 + first]
