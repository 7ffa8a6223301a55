"""What earlier releases stored. The archives hold a store, a ledger and an inbox file. Never remake them."""

import gzip
import json
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from membrick.pipeline.store.reader import FORMAT
from support import releases
from support.hosts import FIXTURES
from support.project import MEMBRICK, Project

# Dies as the migration starts its Nth statement.
KILLED = """
import os, sys
from membrick import MemoryService
from membrick.pipeline.store import migrations
real, left = migrations.migrate, [int(sys.argv[2])]
def step(_statement):
    left[0] -= 1
    if left[0] < 0:
        os.kill(os.getpid(), 9)
def migrate(store, current, workspace):
    store.connection.set_trace_callback(step)
    real(store, current, workspace)
    store.connection.set_trace_callback(None)
migrations.migrate = migrate
MemoryService(sys.argv[1]).drain()
"""


def enabled_release(project, number=1):
    releases.unpack(project, number).run("enable")
    return project.configure()


def sql(project, query):
    with closing(sqlite3.connect(project.workspace.store)) as store:
        return store.execute(query).fetchall()


def assert_whole(project, number=1):
    project.run("queue", "retry")
    expected = [json.loads(line) for line in (FIXTURES / f"format-{number}/export.jsonl").read_text().splitlines()]
    exported = project.exported()
    for line in exported:
        del line["provenance"]["project_root"]
    assert exported == expected
    assert sql(project, "PRAGMA user_version") == [(FORMAT,)]


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_released_store_and_queue_open_whole(cold, number):
    assert_whole(enabled_release(cold, number), number)
    assert "25 MB" in cold.memory.recall("What is the upload limit?")
    assert cold.memory.import_lines(['{"source": "note:forgotten", "content": "back again"}']).added == 0


def test_a_hook_recalls_from_a_store_that_is_not_migrated_yet(cold):
    assert "25 MB" in enabled_release(cold).ask("What is the upload limit?")
    assert cold.memory.list()
    assert sql(cold, "PRAGMA user_version") == [(1,)]


def test_the_migrations_add_up_to_the_schema(cold, tmp_path):
    def shape(project):
        objects = sql(project, "SELECT type, name, sql FROM sqlite_master ORDER BY name")
        return [
            (name, sql(project, f"PRAGMA table_xinfo({name})") if kind == "table" else text)
            for kind, name, text in objects
        ]

    fresh = Project(tmp_path, "fresh").configure()
    fresh.memory.remember("anything")
    enabled_release(cold).memory.drain()
    assert shape(cold) == shape(fresh)


def test_a_migration_that_is_killed_at_any_statement_finishes_later(cold):
    enabled_release(cold)
    for statement in range(0, 400, 7):
        if subprocess.run([sys.executable, "-c", KILLED, cold.root, str(statement)], env=cold.env).returncode == 0:
            break
        assert sql(cold, "PRAGMA user_version") in ([(1,)], [(2,)])
    assert statement > 8
    assert_whole(cold)


def test_a_migration_that_has_no_room_finishes_later(cold):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (33_000, 33_000))  # room for SQLite's side file, but not for its log

    enabled_release(cold)
    done = subprocess.run(
        [MEMBRICK, "queue", "drain"], cwd=cold.root, env=cold.env, preexec_fn=limit, capture_output=True
    )
    assert done.returncode == 1
    assert sql(cold, "PRAGMA user_version") == [(1,)]
    assert_whole(cold)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_released_export_imports_whole(cold, number):
    lines = (FIXTURES / f"format-{number}/export.jsonl").read_text().splitlines()
    assert not cold.memory.import_lines(lines).problems
    assert_whole(cold, number)


def test_a_released_backup_restores_whole(project, tmp_path):
    (tmp_path / "backup").write_bytes(gzip.decompress((FIXTURES / "format-3/backup.gz").read_bytes()))
    project.run("repair", "--from", tmp_path / "backup", "--yes")
    assert_whole(project, 3)


def test_a_released_sync_file_arrives_whole(project, tmp_path):
    shutil.copytree(FIXTURES / "format-3/sync", tmp_path / "sync")
    project.run("sync", tmp_path / "sync")
    assert_whole(project, 3)


def test_a_released_team_note_is_a_rule(project):
    (project.root / ".membrick-team/notes").mkdir(parents=True)
    shutil.copy(FIXTURES / "format-3/team-note.md", project.root / ".membrick-team/notes")
    project.run("team", "on")
    assert "Review each migration in pairs." in project.text("brief")


@pytest.mark.parametrize("number", [1, 2])
def test_a_copy_from_before_the_migration_stays_until_something_is_forgotten(cold, tmp_path, number):
    enabled_release(cold, number).memory.drain()
    copy = cold.folder / f"memory/store.sqlite3.before-format-{FORMAT}"
    with closing(sqlite3.connect(f"file:{copy}?immutable=1", uri=True)) as store:
        assert store.execute("PRAGMA user_version").fetchone() == (number,)
    elsewhere = Project(tmp_path, "elsewhere").configure()
    elsewhere.memory.repair(copy)
    assert "25 MB" in elsewhere.memory.recall("What is the upload limit?")
    cold.memory.forget(matching="25 MB")
    assert not copy.exists()


def test_a_migration_does_not_pass_a_damaged_row_off_as_sound(cold):
    enabled_release(cold, 2)
    with closing(sqlite3.connect(cold.workspace.store)) as store, store:
        store.execute("UPDATE seals SET checksum = x'00000000' WHERE id IN (SELECT id FROM captures WHERE tool != '')")
    cold.run("queue", "retry")
    assert "cannot be trusted" in cold.memory.diagnose()[0]
