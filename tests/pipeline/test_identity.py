"""A project's backups follow the project, and not its path."""

import shutil

import pytest

from membrick.config.base import times
from membrick.pipeline.backups import projects
from support.backups import in_backups, kept
from support.git import git, repository
from support.project import Project

NOTE = "The staging bucket is called kiln-staging."


def as_a_release_left_it(project):
    """Names the backups' folder by the path alone, and takes the id away."""
    (backup,) = kept(project)
    folder = backup.parent.rename(str(backup.parent).rpartition("-")[0])
    (project.folder / "state/shelves.json").write_text(f'{{"folders": ["{folder}"]}}')
    for path in project.root.rglob("project-id"):
        path.unlink()


@pytest.fixture
def noted(cold):
    repository(cold.root)
    cold.configure("[redact]\nemails = true").memory.remember(NOTE, pin=True)
    return cold


def moved(project, name):
    project.root.rename(project.root.with_name(name))
    return Project(project.root.parent, name)


def test_a_project_that_is_moved_and_then_cleaned_gets_its_memory_back(noted):
    renamed = moved(noted, "renamed")
    git(renamed.root, "clean", "-xfd")
    assert str(kept(noted)[0]) in renamed.memory.status()["problems"][0]
    renamed.memory.repair()
    assert renamed.contents() == [NOTE]
    assert [known.root for known in projects.known()] == [str(renamed.root)]


@pytest.mark.parametrize("from_a_release", [False, True])
def test_forget_reaches_the_backups_when_another_repository_has_the_old_path(noted, from_a_release):
    if from_a_release:
        as_a_release_left_it(noted)
    old = moved(noted, "old")
    repository(noted.root)
    noted.memory.remember("Another project.")
    assert noted.memory.status()["healthy"]
    old.memory.forget(matching="kiln")
    assert b"kiln" not in in_backups(noted)
    assert b"Another project." in in_backups(noted)


@pytest.mark.parametrize("from_a_release", [False, True])
def test_a_new_repository_inherits_nothing(noted, from_a_release):
    if from_a_release:
        as_a_release_left_it(noted)
    shutil.rmtree(noted.root)
    repository(noted.root)
    assert noted.memory.status()["healthy"]
    noted.memory.repair()
    assert noted.contents() == []
    assert not (noted.folder / "config.toml").exists()
    assert [known.is_there for known in projects.known()] == [False]


def test_a_backup_from_a_release_still_comes_back_after_git_clean(noted):
    as_a_release_left_it(noted)
    git(noted.root, "clean", "-xfd")
    noted.memory.repair()
    assert noted.contents() == [NOTE]


def test_a_lost_store_is_one_problem_however_many_backups_it_has(noted):
    noted.memory.remember("A pear.")
    git(noted.root, "clean", "-xfd")
    (problem,) = noted.memory.status()["problems"]
    assert "has 2 memories" in problem


def test_a_copy_becomes_a_project_of_its_own(noted, tmp_path):
    shutil.copytree(noted.root, tmp_path / "copy")
    copy = Project(tmp_path, "copy")
    copy.memory.remember("Only in the copy.")
    noted.root.rename(tmp_path / "away")
    copy.memory.forget(matching="kiln")
    assert b"kiln" in in_backups(noted)


def test_after_deleting_the_memory_one_command_starts_clean(noted):
    shutil.rmtree(noted.folder)
    assert f"membrick projects erase {noted.root}" in noted.memory.status()["problems"][0]
    noted.memory.remember("A pear.")
    assert noted.memory.forget(matching="pear") == 1
    noted.run("projects", "erase", ".", "--yes")
    assert noted.memory.status()["healthy"]
    assert noted.memory.forget(matching="kiln") == 0
    assert noted.exported() == []
    assert kept(noted) == []


def test_the_grace_of_a_missing_project_starts_when_it_goes(noted, tmp_path, monkeypatch):
    other = Project(tmp_path, "other").configure()
    start = times.now()

    def back_up_the_other(day):
        monkeypatch.setattr(times, "now", lambda: start + day * times.DAY)
        other.memory.backup()

    other.memory.remember("Another project.")
    noted.root.rename(tmp_path / "away")
    back_up_the_other(100)
    (tmp_path / "away").rename(noted.root)
    back_up_the_other(101)
    noted.root.rename(tmp_path / "away")
    back_up_the_other(200)
    assert b"kiln" in in_backups(noted)
    back_up_the_other(291)
    assert b"kiln" not in in_backups(noted)


def test_a_project_is_known_without_a_backup(cold):
    cold.configure("[backup]\nautomatic = false").memory.remember(NOTE)
    assert [(known.root, known.backups) for known in projects.known()] == [(str(cold.root), ())]
