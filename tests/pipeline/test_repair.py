"""Damage costs only what it touches, no command hides it, and `repair` gets the rest back."""

import json
import os
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from membrick import MembrickError
from membrick.config.base import disk
from membrick.pipeline.backups import rotation
from membrick.pipeline.ingest.write_access import open_for_writing
from membrick.pipeline.service.health import checks
from membrick.pipeline.state import database, store_report
from membrick.pipeline.state.pages import Pages
from membrick.pipeline.store import rebuild
from support.memories import fill
from support.releases import unpack

NO_BACKUP = "[backup]\nautomatic = false"


@pytest.fixture
def filled(cold):
    fill(cold.configure(NO_BACKUP), 60)
    cold.truth = cold.exported()
    return cold


def flip(project, query, offset):
    """One bit of the value that `query` gives, in the store's own file."""
    with closing(sqlite3.connect(project.workspace.store)) as store:
        (value,) = store.execute(query).fetchone()
    data = bytearray(Path(project.workspace.store).read_bytes())
    data[data.index(value) + offset] ^= 1
    Path(project.workspace.store).write_bytes(data)


def overwrite(path, at, data):
    with open(path, "r+b") as file:
        file.seek(at)
        file.write(data)


def short_export(project):
    lines = []
    with pytest.raises(MembrickError, match="membrick repair"):
        lines.extend(map(json.loads, project.memory.export()))
    return lines


def assert_sound(project):
    assert checks.check_store(project.workspace)
    assert project.memory.status()["healthy"]


A_CHUNK = "SELECT body FROM chunks WHERE id = 30"
A_ROW = "SELECT CAST(provenance AS BLOB) FROM captures WHERE id = (SELECT id FROM captures WHERE kind = 'turn')"
DAMAGE = {
    "text": lambda project: flip(project, A_CHUNK, 20),
    "brace": lambda project: flip(project, A_ROW, 0),
    "label": lambda project: flip(project, A_ROW, 18),
    "header": lambda project: overwrite(project.workspace.store, 0, random.Random(1).randbytes(100)),
    "schema": lambda project: overwrite(project.workspace.store, 100, bytes(3996)),
    "cut": lambda project: os.truncate(project.workspace.store, disk.size(project.workspace.store) - 4096),
    "gone": lambda project: shutil.rmtree(project.workspace.memory),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_with_a_backup_all_comes_back_with_what_was_captured_since(filled, damage):
    filled.memory.backup()
    DAMAGE[damage](filled)
    short_export(filled)
    with pytest.raises(MembrickError, match="membrick repair"):
        checks.check_store(filled.workspace)
    filled.queue(prompt="after the damage")
    filled.memory.drain()
    filled.queue(prompt="still queued")
    short_export(filled)
    assert filled.memory.repair().complete
    *old, first, second = filled.exported()
    assert old == filled.truth
    assert first["content"] == "User: after the damage"
    assert second["content"] == "User: still queued"
    assert_sound(filled)


def test_one_flipped_bit_costs_one_memory_and_every_command_says_so(filled):
    DAMAGE["text"](filled)
    assert len(filled.run("export", code=1).stdout.splitlines()) == 59
    with pytest.raises(MembrickError, match="damaged"):
        filled.memory.reindex()
    with pytest.raises(MembrickError, match="may still hold"):
        filled.memory.forget(filled.truth[0]["id"])
    with pytest.raises(MembrickError, match="may still hold"):
        filled.memory.forget(matching="no such text")
    assert len(filled.memory.list(limit=99)) + len(filled.memory.list(hidden=True)) == 59
    report = filled.json("repair", "--yes", code=1)
    missing = [line["id"] for line in filled.truth[1:] if line not in filled.exported()]
    assert report["before"] == 58
    assert report["after"] == 58
    assert report["lost"] == 1
    assert report["lost_ids"] == missing
    assert filled.memory.forget(matching="no such text") == 0
    assert [name for name in os.listdir(filled.workspace.memory) if "store.sqlite3." in name] == []
    assert_sound(filled)


@pytest.mark.parametrize("damage", ["header", "schema"])
def test_a_store_that_sqlite_cannot_open_loses_nothing(filled, damage):
    DAMAGE[damage](filled)
    assert filled.memory.repair().complete
    assert filled.exported() == filled.truth


@pytest.mark.parametrize("damage", ["brace", "label"])
def test_a_memory_with_a_damaged_label_keeps_its_text_and_is_named(filled, damage):
    DAMAGE[damage](filled)
    report = filled.memory.repair()
    assert len(report.doubtful) == 1
    assert report.lost == 0
    assert filled.contents() == [line["content"] for line in filled.truth]


@pytest.mark.parametrize("damage", ["cut", "gone"])
def test_with_no_backup_the_count_of_what_is_lost_is_true(filled, damage):
    if damage == "cut":
        os.truncate(filled.workspace.store, disk.size(filled.workspace.store) * 3 // 4)
    DAMAGE[damage](filled)
    filled.memory.drain()
    report = filled.memory.repair()
    assert report.lost == 60 - len(filled.exported())
    assert all(line in filled.truth for line in filled.exported())


@pytest.mark.parametrize("set_aside", [False, True])
@pytest.mark.parametrize("damage", ["header", "gone", "halved"])
def test_the_releases_store_is_saved_whole_or_its_loss_is_told(cold, damage, set_aside):
    unpack(cold).configure(NO_BACKUP)
    truth = [json.loads(line) for line in cold.memory.export()]
    if damage == "halved":
        os.truncate(cold.workspace.store, disk.size(cold.workspace.store) // 2)
    else:
        DAMAGE[damage](cold)
    if set_aside:
        cold.memory.drain()
    can_be_saved = damage == "header"
    assert cold.memory.repair().complete == can_be_saved
    assert all(line in cold.exported() for line in truth) == can_be_saved


def test_a_sound_store_is_left_as_it_is(filled):
    before = os.stat(filled.workspace.store).st_ino
    assert "60 before, 0 from backups, 60 after" in filled.text("repair")
    assert os.stat(filled.workspace.store).st_ino == before


class Killed(BaseException):
    pass


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize(
    ("owner", "name"),
    [(rebuild, "build"), (database, "set_aside"), (database, "remove"), (store_report, "note"), (rotation, "replace")],
)
def test_a_repair_that_is_cut_short_loses_nothing(filled, monkeypatch, owner, name, after):
    DAMAGE["header"](filled)
    real = getattr(owner, name)

    def die(*args):
        if after:
            real(*args)
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, die)
        with pytest.raises(Killed):
            filled.memory.repair()
    assert filled.memory.repair().complete
    assert filled.exported() == filled.truth


def test_the_events_in_a_damaged_ledger_are_queued_again(project):
    project.queue(prompt="claimed " * 2000)
    with open_for_writing(project.workspace) as access:
        access.ledger.claim(0)
    overwrite(project.workspace.ledger, 0, bytes(100))
    project.memory.drain()
    assert not project.memory.status()["healthy"]
    project.memory.repair()
    assert project.contents() == ["User: " + "claimed " * 2000]
    assert_sound(project)


@pytest.mark.parametrize("content", [b"", b'{"source": "a", "content": "an export"}\n'])
def test_a_file_that_is_no_backup_is_refused(filled, tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(MembrickError, match="no backup"):
        filled.memory.repair(tmp_path / "file")


@pytest.mark.parametrize("page_size", [512, 4096])
def test_the_page_reader_agrees_with_sqlite_and_survives_any_bytes(tmp_path, page_size):
    chance = random.Random(page_size)
    path = str(tmp_path / "db")

    def value():
        number = chance.getrandbits(chance.randrange(1, 64))
        size = int(chance.expovariate(1 / 900))
        return chance.choice([None, number, -number, chance.random(), chance.randbytes(size), "é" * size])

    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript(
            f"""PRAGMA page_size = {page_size}; PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON;
            PRAGMA synchronous = OFF; CREATE TABLE t (a, b); CREATE TABLE k (a PRIMARY KEY, b, c) WITHOUT ROWID"""
        )
        db.executemany("INSERT INTO t VALUES (?, ?)", [(value(), value()) for _ in range(150)])
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        db.executemany("INSERT INTO k VALUES (?, ?, ?)", [(key, value(), value()) for key in range(150)])
        db.execute("DELETE FROM t WHERE rowid % 3 = 0")
        expected = [*db.execute("SELECT * FROM t"), *db.execute("SELECT * FROM k")]
        with closing(Pages(path)) as pages:  # half of it is only in the write-ahead log
            found = [tuple(record.values) for record in pages.records() if len(record.values) < 5]
    assert sorted(found, key=repr) == sorted(expected, key=repr)
    for _ in range(2000):
        overwrite(path, chance.randrange(100, disk.size(path)), chance.randbytes(1))
    with closing(Pages(path)) as pages:
        assert len(list(pages.records())) > len(expected) / 2
