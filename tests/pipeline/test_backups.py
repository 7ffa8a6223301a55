"""The backups that Membrick keeps: recent, few, private, and within reach of `forget`."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from membrick import MembrickError
from membrick.cli.commands import doctor
from membrick.cli.commands.findings import NOTE
from membrick.config.base import times
from membrick.pipeline.backups import kept_backups
from membrick.pipeline.service.api import MemoryService
from membrick.pipeline.service.erasing import rescan
from support.backups import in_backups, kept
from support.git import git, repository
from support.project import Project, wait_for


def test_after_git_clean_the_backup_is_named_is_not_replaced_and_comes_back(cold):
    repository(cold.root)
    cold.configure("[redact]\nemails = true").memory.remember("pear")
    (backup,) = kept(cold)
    git(cold.root, "clean", "-xfd")
    shutil.rmtree(cold.root / ".git/membrick")
    for number in range(4):
        assert str(backup) in cold.memory.status()["problems"][0]
        cold.memory.remember(f"later {number}")
    with pytest.raises(MembrickError, match="may still hold"):
        cold.memory.forget(matching="pear")
    assert "Restored config.toml" in cold.text("repair", stdin=b"y\n")
    assert cold.contents()[:2] == ["pear", "later 0"]
    assert cold.memory.status()["healthy"]
    assert "emails" in (cold.folder / "config.toml").read_text()


def test_outside_a_repository_a_deleted_memory_is_only_a_warning(project):
    project.memory.remember("pear")
    shutil.rmtree(project.folder)
    status = project.memory.status()
    assert status["healthy"]
    assert "membrick repair" in status["warnings"][0]
    assert project.exported() == []


def test_the_copies_are_private_and_a_fixed_few(project, monkeypatch):
    start = times.now()
    for number in range(12):
        monkeypatch.setattr(times, "now", lambda number=number: start + number * times.DAY // 2)
        project.memory.remember(f"note {number}")
    assert [each.memories for each in kept_backups.listing(project.workspace)] == [12, 11, 9]
    assert not any(path.stat().st_mode & 0o077 for path in (project.home / ".local/share/membrick").rglob("*"))


def test_forgotten_text_is_in_no_backup_and_does_not_come_back_from_a_file(project, tmp_path):
    project.memory.remember("a xylograph")
    project.memory.remember("a pear")
    project.run("backup")
    project.run("backup", tmp_path / "mine")
    assert b"xylograph" in in_backups(project)
    project.memory.forget(matching="xylograph")
    assert b"xylograph" not in in_backups(project)
    assert b"pear" in in_backups(project)
    for _ in range(2):
        project.run("repair", "--from", tmp_path / "mine", "--yes")
        assert project.contents() == ["a pear"]
        assert b"xylograph" not in project.on_disk() + in_backups(project)
        shutil.rmtree(project.folder)


def test_forget_reaches_the_backups_after_a_move_and_with_no_home_but_not_from_a_copy(project, tmp_path, monkeypatch):
    project.memory.remember("a xylograph")
    shutil.copytree(project.root, tmp_path / "copy")
    Project(tmp_path, "copy").memory.forget(matching="xylograph")
    assert b"xylograph" in in_backups(project)
    project.root.rename(tmp_path / "moved")
    monkeypatch.delenv("HOME")
    MemoryService(tmp_path / "moved").forget(matching="xylograph")
    assert b"xylograph" not in in_backups(project)


@pytest.mark.parametrize("home", ["none", "unwritable"])
def test_where_no_backup_can_be_written_status_says_so_and_all_else_works(project, monkeypatch, home):
    if home == "none":
        monkeypatch.delenv("HOME")
    else:
        (project.home / ".local").write_text("")
    project.memory.remember("pear")
    status = project.memory.status()
    assert status["healthy"]
    assert status["backup"]["path"] is None
    assert "backup" in status["warnings"][0]
    assert project.memory.forget(matching="pear") == 1


def test_the_worker_backs_up_at_first_and_as_it_leaves(cold):
    cold.configure(autostart=True, idle_seconds=2)
    for prompt in ("first", "second"):
        payload = cold.envelope("agent_turn_end", userMessage=prompt, assistantResponse="Yes.")
        cold.hook("roo-runtime", "agent-turn-end", payload)
        wait_for(lambda: kept(cold))
    wait_for(lambda: cold.memory.status()["backup"]["memories"] == 2)


def test_a_backup_overwrites_only_a_backup(project, tmp_path):
    project.memory.remember("pear")
    (tmp_path / "letter").write_text("mine")
    for path in (tmp_path / "letter", tmp_path, tmp_path / "no/folder", project.workspace.store):
        with pytest.raises(MembrickError, match=r"not a backup|folder"):
            project.memory.backup(path)
    assert [project.memory.backup(tmp_path / "copy").memories for _ in range(2)] == [1, 1]


def test_a_damaged_store_never_replaces_a_backup(project):
    project.memory.remember("pear")
    with closing(sqlite3.connect(project.workspace.store, isolation_level=None)) as store:
        store.execute("UPDATE chunks SET body = x'00'")
    before = kept(project)
    project.memory.remember("plum")
    assert kept(project) == before
    assert "damaged" in project.memory.status()["problems"][0]
    assert project.memory.repair().restored == 1
    assert project.contents() == ["pear", "plum"]


def test_doctor_suggests_a_rescan_for_a_new_rule_and_that_reaches_the_backups(project):
    project.memory.remember("ticket ACME-4411")
    assert not rescan.is_due(project.workspace)
    project.configure('[redact]\npatterns = ["ACME-[0-9]+"]')
    notes = [line for level, line in doctor._check_redaction_rules(project.workspace) if level == NOTE]
    assert any("membrick rescan" in line for line in notes)
    rescan.rescan(project.workspace, erase=True)
    assert b"4411" not in in_backups(project)
    assert b"ticket" in in_backups(project)
