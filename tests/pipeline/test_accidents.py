"""Accidents of the machine: its clock, its users, its limits and its SQLite."""

import os
import sqlite3
import tempfile
import time
import traceback
from contextlib import closing, contextmanager

import pytest

from membrick import MembrickError
from membrick.config.base import system
from membrick.config.roots import find_root
from membrick.pipeline.ingest import drain
from membrick.pipeline.ingest.write_access import open_for_writing
from membrick.pipeline.queue import inbox
from membrick.pipeline.state.write_lock import write_lock
from membrick.pipeline.worker import on_demand, watch
from support.project import Project

ALICE = 12_345
BOB = 12_346
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it acts as several users")


@contextmanager
def clock_moved(days):
    real = time.time_ns
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: real() + int(days * 86_400e9))
        patch.setattr(time, "time", lambda: time.time_ns() / 1e9)
        yield


def result(project, text, **fields):
    project.queue("tool_result", session="s", input="make", result=text, **{"key": text} | fields)


def test_the_later_note_wins_when_the_clock_is_set_back(project):
    for hours, port in enumerate((80, 81, 82)):
        with clock_moved(-hours / 24):
            assert project.memory.remember(f"port {port}", request_id="p").content == f"port {port}"


@pytest.mark.parametrize("drained_between", [False, True])
def test_the_later_result_wins_unless_their_own_times_say_otherwise(project, drained_between):
    result(project, "first", key="undated")
    result(project, "newer", key="dated", at="2020-01-02")
    if drained_between:
        project.memory.drain()
    with clock_moved(-1 / 24):
        result(project, "second", key="undated")
        result(project, "older", key="dated", at="2020-01-01")
    assert [content.split()[-1] for content in project.contents()] == ["newer", "second"]


@pytest.mark.parametrize("drained_before", [False, True])
@pytest.mark.parametrize(("captured", "drained"), [(0, 365), (-365, 0)])
def test_a_jump_of_the_clock_drops_nothing_at_once(cold, captured, drained, drained_before):
    cold.configure("[retention]\ntool_days = 30")
    if drained_before:
        cold.memory.drain()
    with clock_moved(captured):
        result(cold, "live")
    with clock_moved(drained):
        result(cold, "imported", at="2001-01-01")
        assert [len(cold.exported()) for _ in range(2)] == [1, 1]
    with clock_moved(drained + 7):
        assert cold.exported() == []


def test_a_clock_that_comes_back_has_cost_nothing_and_ordinary_ageing_is_prompt(cold):
    result(cold.configure("[retention]\ntool_days = 1"), "live")
    for days, count in ((0, 1), (365, 1), (0, 1), (0.6, 1), (1.2, 0)):
        with clock_moved(days):
            assert len(cold.exported()) == count


def test_status_names_a_cap_that_notes_alone_fill(cold):
    cold.configure("[retention]\nmax_megabytes = 0.01").memory.remember("pear")
    assert "retention.max_megabytes" in cold.memory.status()["warnings"][0]


def test_a_frozen_command_is_named_and_a_second_try_does_not_double_the_note(project, monkeypatch):
    monkeypatch.setattr(drain, "open_for_writing", lambda workspace, **_: open_for_writing(workspace, patience=0))
    with write_lock(project.workspace, 0), pytest.raises(MembrickError, match=f"pid {os.getpid()} "):
        project.memory.remember("pear")
    project.memory.remember("pear")
    assert project.contents() == ["pear"]


def test_a_worker_that_keeps_failing_leaves(project, monkeypatch):
    def fail(*_):
        raise OSError(27, "File too large")

    monkeypatch.setattr(drain, "work", fail)
    failing = watch.QueueWatch(project.workspace)
    failing.work(lambda: False)
    assert on_demand._reason_to_leave(failing, "p") is None
    monkeypatch.setattr(time, "monotonic", lambda real=time.monotonic: real() + 25)
    assert on_demand._reason_to_leave(failing, "p") == "failing"


def test_the_recall_child_is_reaped():
    child = int(system.run_in_child(30, lambda: str(os.getpid()).encode()))
    with pytest.raises(ChildProcessError):
        os.waitpid(child, os.WNOHANG)


def test_the_ledger_keeps_no_string_in_double_quotes(project):
    """Some builds of SQLite refuse those."""
    project.memory.remember("pear")
    with closing(sqlite3.connect(project.workspace.ledger, isolation_level=None)) as ledger:
        ledger.executescript(
            """DROP TRIGGER Settings_size_insert; CREATE TRIGGER Settings_size_insert AFTER INSERT ON Cache
            BEGIN UPDATE Settings SET value = value + NEW.size WHERE key = "size"; END"""
        )
        for _ in range(2):
            project.memory.remember("plum")
            assert not any('"' in sql for (sql,) in ledger.execute("SELECT sql FROM sqlite_master WHERE sql > ''"))


def as_user(user, work):
    """In a child, which has all its imports already. Returns what `work` did, as text."""

    def child():
        try:
            if os.geteuid() == 0:
                os.setgid(user)
                os.setuid(user)
            return repr(work()).encode()
        except Exception:
            return traceback.format_exc().encode()

    return system.run_in_child(60, child).decode()


@pytest.fixture
def alices(project):
    """Where other users can reach it, unlike pytest's own folders."""
    project.memory.remember("so that all is imported")
    project.memory.recall("imported")
    with tempfile.TemporaryDirectory() as base:
        os.chmod(base, 0o755)
        made = Project(base)
        if os.geteuid() == 0:
            os.chown(made.root, ALICE, ALICE)
        yield made


@as_root
@pytest.mark.parametrize("set_up_by_her", [False, True])
def test_root_writes_as_the_owner(alices, set_up_by_her):
    if set_up_by_her:
        as_user(ALICE, lambda: alices.memory.remember("hers"))
    alices.memory.remember("by root")
    alices.queue(prompt="queued by root")
    assert {path.stat().st_uid for path in alices.folder.rglob("*")} == {ALICE}
    assert as_user(ALICE, lambda: alices.contents()[-2:]) == "['by root', 'User: queued by root']"


@as_root
def test_an_event_that_cannot_be_read_holds_up_no_other_and_is_not_lost(alices):
    for prompt in ("root's", "hers"):
        alices.queue(prompt=prompt)
    os.chown(f"{alices.workspace.inbox}/{inbox.waiting(alices.workspace)[0]}", 0, 0)
    assert as_user(ALICE, alices.contents) == "['User: hers']"
    assert "cannot be read" in alices.memory.status()["problems"][0]
    assert len(alices.exported()) == 2


@as_root
def test_another_users_store_in_a_folder_above_is_passed_over(alices):
    alices.workspace.create()
    (below := alices.root / "bob").mkdir()
    os.chown(below, BOB, BOB)
    assert as_user(BOB, lambda: find_root(str(below))) == repr(str(below))
    assert as_user(ALICE, lambda: find_root(str(below))) == repr(str(alices.root))


def test_a_read_only_workspace_answers(alices):
    memory = alices.memory
    memory.remember("pear tree")
    for path in (alices.root, *alices.root.rglob("*")):
        path.chmod(path.stat().st_mode & ~0o222)
    assert as_user(ALICE, lambda: alices.found("pear")) == "['pear tree']"
    assert as_user(ALICE, lambda: "pear" in memory.recall("pear tree")) == "True"
    assert as_user(ALICE, lambda: len([*memory.export()])) == "1"
