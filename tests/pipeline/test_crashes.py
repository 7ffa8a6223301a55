import os
import random
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from membrick import MembrickError
from membrick.config.base import disk, system
from membrick.pipeline.index.reader import IndexReader
from membrick.pipeline.ingest import drain, steps
from membrick.pipeline.ingest.write_access import open_for_writing
from membrick.pipeline.queue import inbox
from membrick.pipeline.state import database
from support import faults
from support.project import wait_for


def queue_events(project, count):
    for number in range(count):
        project.queue(prompt=f"event marker{number}x", answer="done", at=1_700_000_000 + number)


def assert_each_once(project, count):
    assert project.contents() == [f"User: event marker{number}x\n\nAssistant: done" for number in range(count)]
    assert IndexReader(project.workspace.index).documents == count
    assert all(IndexReader(project.workspace.index).frequency("words", f"marker{number}x") for number in range(count))
    status = project.memory.status()
    assert status["pending"] == 0
    assert status["dead"] == 0
    assert status["healthy"] is True


def test_a_kill_at_every_boundary_loses_and_duplicates_nothing(project):
    queue_events(project, 200)
    chance = random.Random(3)
    env = {"PYTHONPATH": str(Path(faults.__file__).parents[1])}
    for boundary, (owner, name) in enumerate(faults.BOUNDARIES):
        for after in (0, 1):
            in_rebuild = name in ("write_atomically", "sync_folder", "rename")
            if in_rebuild:
                disk.remove(f"{project.workspace.index}/meta.json")
            call = 1 if in_rebuild else chance.randint(1, 2)
            command = [sys.executable, "-m", "support.faults", project.root, boundary, call, after]
            assert subprocess.run(list(map(str, command)), env=env).returncode == -signal.SIGKILL, (owner, name)
    assert_each_once(project, 200)


def test_a_turn_start_revives_a_batch_that_was_claimed_when_its_worker_died(cold):
    queue_events(cold.configure(autostart=True), 3)
    with open_for_writing(cold.workspace) as access:
        assert len(access.ledger.claim(0)) == 3
    cold.ask("ok")
    cold.settle()
    assert "marker1x" in cold.ask("marker1x")


@pytest.mark.parametrize(("owner", "name"), faults.DURABLE_WRITES)
def test_a_full_disk_at_any_write_pauses_work_and_condemns_nothing(project, monkeypatch, owner, name):
    queue_events(project, 5)

    def fail(*_args, **_kwargs):
        raise faults.full_disk(owner)

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, fail)
        for _ in range(4):
            with pytest.raises(Exception, match=r"full|No space"):
                project.memory.drain()
        status = project.memory.status()
        assert status["healthy"] is False
        assert status["pending"] == 5
        assert status["dead"] == 0
        assert "Free some disk space" in status["last_error"]
    assert_each_once(project, 5)


def test_sqlites_vague_word_for_a_full_disk_is_explained_once(project, monkeypatch):
    def fail(*_args, **_kwargs):
        error = sqlite3.OperationalError("disk I/O error")
        error.sqlite_errorname = "SQLITE_IOERR_SHMSIZE"
        raise error

    queue_events(project, 1)
    project.memory.drain()
    monkeypatch.setattr(database, "connect", fail)
    (problem,) = project.memory.status()["problems"]
    assert "Free some disk space" in problem


def test_a_hook_that_cannot_sync_leaves_nothing_half_written(project, monkeypatch):
    def fail(_fd):
        raise faults.full_disk(None)

    monkeypatch.setattr(system, "sync", fail)
    with pytest.raises(MembrickError, match="No space"):
        project.memory.remember("never durable")
    assert os.listdir(project.workspace.inbox) == []


def test_what_a_killed_hook_left_is_cleaned_up_once_it_is_old(project):
    old, fresh = (Path(project.workspace.inbox, f"{n}-1-1.v1.7-7{disk.TEMPORARY}") for n in (1, 2))
    for path in (old, fresh):
        path.write_text("{")
    os.utime(old, (0, 0))
    assert project.exported() == []
    assert not old.exists()
    assert fresh.exists()


def test_a_failing_event_backs_off_then_waits_in_the_dead_letters_for_a_retry(project, monkeypatch):
    queue_events(project, 3)
    real = steps.chunk

    def fussy(event):
        if b"marker1x" in event.parts["prompt"]:
            raise RuntimeError("cannot chunk this")
        return real(event)

    with monkeypatch.context() as patch:
        patch.setattr(steps, "chunk", fussy)
        due = [drain.work(project.workspace, lambda now=now: now, lambda: False) for now in (100, 100.2, 100.5, 102.5)]
    assert due == [100.5, 100.5, 102.5, None]
    assert len(project.found("event")) == 2
    project.run("queue", "status", "--check", code=1)
    (letter,) = project.json("queue", "dead")["results"]
    assert letter["attempts"] == 3
    assert letter["reason"] == "cannot chunk this"
    project.run("queue", "retry", letter["id"])
    assert_each_once(project, 3)


def test_a_garbled_item_is_a_dead_letter_that_can_be_discarded(project):
    queue_events(project, 2)
    Path(project.workspace.inbox, inbox.waiting(project.workspace)[1]).write_bytes(b"\xff garbage")
    assert len(project.exported()) == 1
    assert "no dead letter" in project.run("queue", "discard", "nope", code=1).stderr.decode()
    project.run("queue", "discard", project.json("queue", "dead")["results"][0]["id"])
    assert_each_once(project, 1)


def test_a_full_queue_refuses_with_a_message_and_takes_more_once_drained(cold):
    cold.configure("[queue]\nmax_megabytes = 0.2")
    assert not cold.tool("x " * 75_000).warning
    refused = cold.tool("y " * 75_000)
    assert refused.json == {}
    assert "queue is full" in refused.warning
    assert len(cold.exported()) == 1
    assert cold.memory.status()["rejected"] == 1
    assert not cold.tool("y " * 75_000).warning


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 4] ^= 0xFF
    path.write_bytes(data)


DAMAGE = {
    "missing": lambda folder: folder.rename(folder.parents[2] / "elsewhere"),
    "cut meta": lambda folder: os.truncate(folder / "meta.json", 20),
    "cut segment": lambda folder: os.truncate(next(folder.glob("*.idx")), 10),
    "flipped byte": lambda folder: flip_a_byte(next(folder.glob("*.term"))),
    "other release": lambda folder: next(folder.glob("membrick-*")).unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_drain_rebuilds_a_damaged_index_and_hooks_answer_meanwhile(project, damage):
    queue_events(project, 30)
    project.memory.drain()
    DAMAGE[damage](Path(project.workspace.index))
    reply = project.fire("agent_turn_start", userMessage="marker7x")
    assert reply.warning.count("\n") <= 1
    assert "membrick reindex" in project.text("doctor", code=1)
    assert_each_once(project, 30)


def test_a_damaged_index_is_rebuilt_with_no_command(cold):
    cold.configure(autostart=True)
    queue_events(cold, 3)
    cold.memory.drain()
    DAMAGE["cut segment"](Path(cold.workspace.index))
    wait_for(lambda: "marker1x" in cold.fire("agent_turn_start", userMessage="marker1x").context)


@pytest.mark.parametrize(
    ("which", "garbage"),
    [("store", b"not SQLite" * 500), ("store", b""), ("ledger", b"not SQLite" * 500), ("ledger", b"")],
    ids=["store", "emptied store", "ledger", "emptied ledger"],
)
def test_a_damaged_database_is_set_aside_and_reported(project, which, garbage):
    queue_events(project, 1)
    project.memory.drain()
    path = Path(getattr(project.workspace, which))
    path.write_bytes(garbage)
    project.turn("after the damage")
    project.run("queue", "drain")
    (aside,) = path.parent.glob(f"{path.name}.damaged-*[0-9]")
    assert aside.read_bytes() == garbage
    assert aside.name in project.memory.status()["last_error"]
    assert project.found("damage")


def test_a_newer_store_is_left_untouched_and_captures_wait_for_the_upgrade(project):
    queue_events(project, 1)
    project.memory.drain()
    store = Path(project.workspace.store)
    with closing(sqlite3.connect(store)) as connection:
        connection.execute("PRAGMA user_version = 4")
    before = store.read_bytes()
    assert not project.turn("kept for later").warning
    reply = project.fire("agent_turn_start", userMessage="marker0x")
    assert reply.json == {}
    assert "newer Membrick" in reply.warning
    assert b"newer Membrick" in project.run("worker", "--once", code=1).stderr
    assert "newer Membrick" in project.text("doctor", code=1)
    assert store.read_bytes() == before
    assert project.memory.status()["pending"] == 1


def test_a_newer_queue_item_is_left_untouched_and_holds_up_nothing(project):
    item = Path(project.workspace.inbox, "1-1-2.v4")
    item.write_text("{}")
    queue_events(project, 1)
    with pytest.raises(MembrickError, match="newer Membrick"):
        project.memory.drain()
    assert item.read_text() == "{}"
    assert project.found("marker0x")


def test_a_worker_finds_damage_that_only_makes_recall_silent(cold):
    queue_events(cold.configure(autostart=True), 3)
    cold.memory.drain()
    for path in Path(cold.workspace.index).glob("*.term"):
        data = path.read_bytes()
        third = len(data) // 3
        path.write_bytes(bytes(third) + data[third:])
    wait_for(lambda: "marker1x" in cold.fire("agent_turn_start", userMessage="marker1x").context)


def test_a_store_that_has_vanished_is_unhealthy_at_once(project):
    project.memory.remember("the only memory")
    os.unlink(project.workspace.store)
    assert "missing or empty" in project.memory.status()["problems"][0]
