"""Text that is forgotten or dropped is in no file, however it was written, and does not come back."""

import json
import sqlite3
from collections import namedtuple
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from membrick.cli.commands.forget import forget
from membrick.config.base import disk, system, times
from membrick.pipeline.backups import rotation
from membrick.pipeline.service.erasing.text_search import TextSearch
from membrick.pipeline.store.writer import StoreWriter
from support.backups import in_backups, kept
from support.git import git, repository


@pytest.mark.parametrize(
    ("printed", "wanted"),
    [
        (r'{"name": "M\u00fcller"}', "Müller"),
        (r'{"said": "the \"blue\" door"}', 'the "blue" door'),
        (r'{"path": "C:\\Users\\kim"}', r"C:\Users\kim"),
        (r"b'M\xc3\xbcller'", "müller"),
        (r'modified: "M\303\274ller.txt"', "Müller"),
    ],
)
def test_escaped_text_is_found(project, printed, wanted):
    project.queue("tool_result", tool="shell", input="cat", result=printed)
    project.queue("tool_result", tool="shell", input="cat", result=r"something\nelse")
    assert project.memory.forget(matching=wanted) == 1


@given(st.text('aü"\\/\n😀<', min_size=1, max_size=8), st.integers(0, 3))
def test_text_is_found_at_any_depth_of_json(text, depth):
    stored = text
    for _ in range(depth):
        stored = json.dumps({"inner": stored})
    assert TextSearch(text).is_in(stored.encode())


def test_what_a_killed_hook_left_goes_and_a_live_hooks_file_stays(project):
    project.memory.remember("A pear.")
    killed, live = (Path(project.workspace.inbox, f"1-{pid}-9.v3.{pid}-1{disk.TEMPORARY}") for pid in (1, 2))
    killed.write_text("a xylograph")
    live.write_text("on its way")
    with live.open() as writer:
        system.try_lock(writer.fileno())
        project.memory.forget(matching="xylograph")
    assert b"xylograph" not in project.on_disk()
    assert live.exists()


@pytest.mark.parametrize("has_others", [True, False])
def test_a_backups_tombstone_holds_against_an_import_after_git_clean(cold, tmp_path, has_others):
    repository(cold.root)
    cold.configure().queue(prompt="A xylograph.")
    (tmp_path / "export").write_text(json.dumps(cold.exported()[0]))
    others = ["A pear."] if has_others else []
    for text in others:
        cold.memory.remember(text)
    cold.memory.backup()
    cold.memory.forget(matching="xylograph")
    git(cold.root, "clean", "-xfd")
    cold.run("import", tmp_path / "export")
    assert cold.memory.repair().complete
    assert cold.contents() == others
    assert b"xylograph" not in cold.on_disk() + in_backups(cold)


def test_a_note_that_is_written_anew_outlives_its_old_tombstone(cold):
    repository(cold.root)
    cold.configure().memory.remember("The old port.", request_id="port")
    cold.memory.forget(matching="port.")
    git(cold.root, "clean", "-xfd")
    cold.memory.remember("The new port.", request_id="port")
    cold.memory.repair()
    assert cold.contents() == ["The new port."]


@pytest.mark.parametrize("automatic", ["true", "false"])
def test_what_retention_drops_leaves_the_backups(project, monkeypatch, automatic):
    start = times.now()
    project.queue("tool_result", tool="shell", input="cat", result="a xylograph", at="2020-01-01T00:00:00Z")
    for day in (-3, -1):
        with monkeypatch.context() as patched:
            patched.setattr(times, "now", lambda day=day: start + day * times.DAY)
            project.memory.remember(f"A pear of day {day}.")
    assert b"xylograph" in in_backups(project)
    project.configure(f"[retention]\ntool_days = 30\n[backup]\nautomatic = {automatic}").run("queue", "drain")
    assert b"xylograph" not in in_backups(project)
    assert b"pear" in in_backups(project)


def test_forget_makes_no_backup_when_they_are_off_and_says_that_none_is_left(project):
    project.memory.remember("A xylograph.")
    project.memory.remember("A pear.")
    project.configure("[backup]\nautomatic = false")
    assert b"no backup is left" in project.run("forget", "--matching", "xylograph", "--yes").stderr
    assert kept(project) == []


def test_forget_says_that_no_backup_is_left_on_a_full_disk(project, monkeypatch, capsys):
    project.memory.remember("A xylograph.")
    monkeypatch.setattr(rotation.shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(0))
    forget(matching="xylograph", yes=True, root=project.root)
    assert "no backup is left" in capsys.readouterr().err
    assert kept(project) == []


def test_a_damaged_store_keeps_its_last_backup_also_when_backups_are_off(project):
    doomed = project.memory.remember("A xylograph.")
    project.memory.remember("A pear.")
    project.configure("[backup]\nautomatic = false")
    with closing(sqlite3.connect(project.workspace.store, isolation_level=None)) as store:
        store.execute("UPDATE chunks SET digest = x'00' WHERE id = 2")
    project.run("forget", doomed.id, "--yes", code=1)
    assert kept(project)


def test_deleting_opens_no_savepoint_whose_journal_would_make_it_quadratic(project):
    note = project.memory.remember("A pear.")
    statements = []
    with closing(StoreWriter(project.workspace)) as store, store.transaction():
        store.connection.set_trace_callback(statements.append)
        store.delete([store.get(note.id)])
    assert [statement for statement in statements if "SAVEPOINT" in statement] == []
