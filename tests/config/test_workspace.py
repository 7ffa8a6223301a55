import json
import os
import pickle
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from membrick.config.roots import find_root
from support.git import git, repository
from support.hosts import Agent
from support.project import MEMBRICK, Project


def test_subfolders_submodules_symlinks_and_worktrees_share_one_store(project, tmp_path):
    root = repository(project.root)
    git(root, "submodule", "add", "-q", repository(tmp_path / "library"), "vendor/library")
    git(root, "worktree", "add", "-q", tmp_path / "feature")
    (root / "pkg/web").mkdir(parents=True)
    (tmp_path / "link").symlink_to(root)
    places = [root, root / "pkg/web", root / "vendor/library", tmp_path / "link", tmp_path / "feature"]
    for number, place in enumerate(places):
        Agent(project, "codex", "s", cwd=place).say(f"from place {number}")
    git(root, "worktree", "remove", "--force", tmp_path / "feature")
    assert project.contents() == [f"User: from place {number}" for number in range(5)]
    assert list(tmp_path.rglob(".membrick")) == [project.folder]


def test_projects_never_share_through_a_name_a_parent_or_the_home_folder(cold, tmp_path):
    (tmp_path / ".membrick").mkdir()
    (cold.home / ".membrick").mkdir()
    repository(cold.home)
    (cold.home / "notes").mkdir()
    folders = [str(repository(tmp_path / "x/api")), str(repository(tmp_path / "y/api")), str(cold.home / "notes")]
    assert [find_root(folder) for folder in folders] == [os.path.realpath(folder) for folder in folders]


def test_git_never_sees_the_store_even_when_the_agent_works_inside_dot_git(cold):
    root = repository(cold.root)
    (root / "src").mkdir()
    for place in (root / ".git/refs", root / "src"):
        Agent(cold, "claude", "s", cwd=place).shell("ls", f"listing of {place.name}")
    assert len(cold.exported()) == 2
    assert git(root, "status", "--porcelain") == ""
    assert git(root, "add", "-A", "--dry-run") == ""
    assert git(root, "fsck") == ""


def test_agentflow_uses_exactly_the_root_that_it_names(project):
    inner = Project(repository(project.root), "inner").configure()
    inner.turn("only in the inner folder")
    assert len(inner.exported()) == 1
    assert len(project.exported()) == 0


@pytest.mark.parametrize("name", ["a b", 'it\'s "q"', "$HOME ${PATH}", "é ?#%20"])
def test_any_path_will_do(tmp_path, name):
    project = Project(tmp_path / "real", name).configure()
    (tmp_path / "link").symlink_to(tmp_path / "real")
    spelled = f"{tmp_path}/link/{name}/"
    reference = project.reference(b'"the zebra crossing"')
    reference["path"] = reference["path"].replace(f"{project.root}/", spelled)
    assert not project.tool(None, workspaceRoot=spelled, payloadReferences={"toolResponse": reference}).warning
    project.run("queue", "drain")
    assert "zebra crossing" in project.ask("zebra crossing", workspaceRoot=spelled)
    assert sorted(path.name for path in (tmp_path / "real").iterdir()) == sorted(["home", name])


def test_files_are_private_and_the_originals_are_left_alone(cold):
    (cold.folder / "memory").mkdir(parents=True, mode=0o755)
    theirs = [cold.folder / "server.toml", cold.folder / "memory/metadata.json", cold.folder / "server.tmp"]
    for path in theirs:
        path.write_text("theirs")
        os.utime(path, (0, 0))
    cold.turn("the zebra crossing")
    cold.settle()
    cold.memory.remember("a note from a program with a lax umask")
    cold.stop_worker()
    assert "zebra" in cold.memory.recall("zebra crossing")
    assert [path.read_text() for path in theirs] == ["theirs"] * 3
    ours = {cold.folder, *cold.folder.rglob("*")} - {*theirs, cold.folder / "memory"}
    assert [path for path in ours if path.stat().st_mode & 0o077] == []


def test_a_moved_or_copied_workspace_keeps_working(project, tmp_path):
    project.turn("the zebra crossing")
    project.memory.drain()
    shutil.copytree(project.root, tmp_path / "copy")
    project.root.rename(tmp_path / "moved")
    for name in ("copy", "moved"):
        other = Project(tmp_path, name)
        assert "zebra" in other.ask("zebra crossing")
        assert other.exported()[0]["provenance"]["project_root"] == str(other.root)


@pytest.fixture
def clone(project, tmp_path):
    project.turn("the zebra crossing")
    project.memory.drain()
    git(repository(project.root), "add", "-f", ".membrick")
    git(project.root, "commit", "-q", "-m", "with memory")
    git(tmp_path, "clone", "-q", project.root, "clone")
    return Project(tmp_path, "clone")


def test_a_cloned_memory_is_not_injected_until_enable(clone):
    reply = clone.fire("agent_turn_start", userMessage="zebra crossing")
    assert reply.json == {}
    assert "membrick enable" in reply.warning
    clone.turn("captured all the same")
    assert len(clone.exported()) == 2
    clone.run("enable")
    assert "zebra" in clone.ask("zebra crossing")
    clone.run("install", "claude", "--user")
    clone.run("doctor")


class _Touch:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


def test_a_cloned_ledger_runs_no_code_and_a_cloned_index_deletes_nothing(clone, tmp_path):
    victim = tmp_path / "victim"
    proof = tmp_path / "ran"
    victim.write_text("mine")
    with closing(sqlite3.connect(clone.workspace.ledger, isolation_level=None)) as ledger:
        for key in ("a/1-1-1.v1", "i/1-1-1.v1"):
            row = (key, pickle.dumps(_Touch(proof)), "../../../victim")
            ledger.execute("INSERT INTO Cache (key, raw, mode, value, filename) VALUES (?, 1, 4, ?, ?)", row)
    (clone.folder / "memory/index/.managed.json").write_text(json.dumps(["../../../../victim"]))
    clone.turn("a new turn")
    clone.run("queue", "drain")
    clone.run("queue", "discard", clone.json("queue", "dead")["results"][0]["id"])
    with closing(sqlite3.connect(clone.workspace.ledger, isolation_level=None)) as ledger:
        ledger.execute("INSERT INTO Settings VALUES ('_directory', ?)", (str(tmp_path),))
    assert len(clone.exported()) == 2
    assert "set aside" in clone.memory.status()["last_error"]
    assert victim.read_text() == "mine"
    assert not proof.exists()
    assert not (tmp_path / "cache.db").exists()


@pytest.mark.parametrize(
    "link",
    [
        "",
        "queue",
        "queue/inbox",
        "queue/cache.db",
        "memory",
        "memory/index",
        "memory/store.sqlite3",
        "state",
        "worker.log",
    ],
)
def test_a_symlink_never_leads_a_write_outside(project, tmp_path, link):
    project.turn("before")
    project.memory.drain()
    path = project.folder / link
    outside = tmp_path / "outside"
    path.rename(outside)
    path.symlink_to(outside)

    def state():
        return {each: each.read_bytes() for each in [outside, *outside.rglob("*")] if each.is_file()}

    before = state()
    reply = project.turn("after")
    drained = subprocess.run([MEMBRICK, "queue", "drain"], cwd=project.root, env=project.env, capture_output=True)
    assert state() == before
    assert "symlink" in reply.warning + drained.stderr.decode() or project.found("after")
    if path.is_symlink():
        path.unlink()


def test_in_a_worktree_commands_use_the_one_store_and_doctor_finds_the_install(project, tmp_path):
    git(repository(project.root), "worktree", "add", "-q", feature := tmp_path / "feature")
    project.run("install", "claude", cwd=feature)
    project.run("remember", "from the worktree", "--root", feature)
    assert project.contents() == ["from the worktree"]
    assert not (feature / ".membrick").exists()
    assert project.json("doctor", cwd=feature)["healthy"]
