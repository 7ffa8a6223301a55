"""All of a person's projects: listing, searching and erasing."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from membrick.pipeline.state import flags, worker_lock
from support.backups import in_backups
from support.git import repository
from support.project import Project, wait_for


@pytest.fixture
def blog(tmp_path, project):
    """A second project of the same person. Each has one note."""
    other = Project(tmp_path, "blog").configure("[backup]\nautomatic = false")
    repository(project.root)
    project.memory.remember("The quokka gateway retries three times")
    other.memory.remember("Comments retry once")
    return other


def bytes_under(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_projects_lists_each_memory_and_the_backups_of_one_that_is_gone(project, blog):
    shutil.rmtree(project.root)
    listed = {each["root"]: (each["memories"], each["exists"]) for each in blog.json("projects")["projects"]}
    assert listed == {str(project.root): (1, False), str(blog.root): (1, True)}
    assert "the folder is gone" in blog.text("projects")


def test_a_search_of_all_names_each_project_and_gives_a_personal_note_once(project, blog):
    project.memory.remember("Any gateway should retry politely", user=True)
    hits = blog.json("search", "--all-projects", "gateway", "retries")["results"]
    roots = {hit["content"].split()[0]: hit["provenance"]["project_root"] for hit in hits}
    assert len(hits) == 3
    assert roots["The"] == str(project.root)
    assert roots["Comments"] == str(blog.root)
    assert hits[-1]["content"].startswith("Comments")  # it has one of the two words
    assert str(project.root) in blog.text("search", "--all-projects", "gateway")
    assert blog.found("quokka") == []


def test_a_damaged_project_costs_the_others_nothing(project, blog):
    (project.folder / "memory/store.sqlite3").write_bytes(b"junk" * 4096)
    done = blog.run("search", "--all-projects", "retry")
    assert b"Comments" in done.stdout
    assert str(project.root).encode() in done.stderr
    assert len(blog.memory.projects()) == 2


def test_erase_asks_and_then_leaves_no_copy_and_no_worker(project, blog, tmp_path):
    project.memory.sync(tmp_path / "shared")
    project.memory.switch_team(on=True)
    project.configure(autostart=True)
    project.turn("hello")
    project.worker_pid()
    blog.run("projects", "erase", project.root, stdin=b"n\n", code=1)
    assert project.found("quokka")
    assert b"quokka" in in_backups(project)

    blog.run("projects", "erase", project.root, "--yes")
    wait_for(lambda: project.worker() is None)
    assert not project.folder.exists()
    assert list((project.root / ".git").glob("membrick*")) == []
    assert b"quokka" not in bytes_under(tmp_path)
    assert b"quokka" not in in_backups(project)  # whose text is compressed
    assert [each.root for each in blog.memory.projects()] == [str(blog.root)]


def test_erase_waits_for_a_worker_that_is_slow_to_leave(project, blog):
    lock = worker_lock.take(project.workspace)
    with ThreadPoolExecutor(1) as pool:
        erasing = pool.submit(blog.run, "projects", "erase", project.root, "--yes")
        wait_for(lambda: erasing.done() or flags.requested(project.workspace, flags.LEAVE))
        wait([erasing], timeout=1)
        was_left_alone = project.folder.exists()
        os.close(lock)
    erasing.result()
    assert was_left_alone
    assert not project.folder.exists()


def test_erase_gives_a_clean_start_after_the_folder_was_deleted(project, blog, tmp_path):
    for folder in ("earlier", "later"):
        project.memory.sync(tmp_path / folder)
    shutil.rmtree(project.folder)
    project.run("projects", "erase", ".", "--yes")
    assert list(project.home.rglob("*.sqlite3")) == []
    assert list(tmp_path.rglob("*.jsonl")) == []
    project.run("remember", "A new start")
    assert project.json("status")["healthy"]


def test_erase_refuses_a_folder_with_no_memory_and_follows_no_link(project, blog, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    assert b"no memory or backup" in project.run("projects", "erase", empty, "--yes", code=1).stderr
    (empty / ".membrick").symlink_to(blog.folder)
    assert b"symlink" in project.run("projects", "erase", empty, "--yes", code=1).stderr
    assert blog.found("comments")
