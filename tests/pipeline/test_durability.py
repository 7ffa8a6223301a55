"""Promises that only a power cut, a crash or a leak would otherwise show to be broken."""

import os
from contextlib import closing

from membrick.config.base import disk, system
from membrick.pipeline.ingest.write_access import open_for_writing
from membrick.pipeline.queue.ledger import Ledger
from support.project import wait_for

FULL = 2  # SQLite's number for `synchronous = FULL`


def test_a_published_files_folder_is_synced_once_the_file_has_its_name(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(system, "sync", lambda fd: synced.append((os.fstat(fd).st_ino, (tmp_path / "item").exists())))
    disk.write_atomically(str(tmp_path / "item"), [b"text"])
    assert synced == [((tmp_path / "item").stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_the_store_syncs_each_commit(project):
    with open_for_writing(project.workspace) as access:
        assert access.store.sql("PRAGMA synchronous").fetchone() == (FULL,)


def test_an_event_that_was_present_at_two_crashes_is_tried_alone(project):
    for number in range(3):
        project.queue(prompt=f"Prompt {number}")
    with closing(Ledger(project.workspace)) as ledger:
        batch_sizes = [len(ledger.claim(0)) for _ in range(3)]  # a claim that is never settled is a crash
    assert batch_sizes == [3, 3, 1]


def test_a_worker_gets_none_of_the_hosts_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_API_KEY", "kept from the worker")
    with open(tmp_path / "log", "w+") as log:
        statement = "import os; print(sorted(os.environ), flush=True)"
        system.spawn_detached("timeit", ["-n1", "-r1", statement], lock=log.fileno(), log=log.fileno())
    printed = wait_for(lambda: "loop" in (text := (tmp_path / "log").read_text()) and text)
    assert "'HOME'" in printed
    assert "HOST_API_KEY" not in printed
