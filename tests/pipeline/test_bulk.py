"""An import keeps the write lock between batches, and commits the index only when it gives the lock up."""

import random
import sqlite3
import threading
from contextlib import closing

import pytest

from membrick.pipeline.capture import intake
from membrick.pipeline.capture.draft import Draft
from membrick.pipeline.index.writer import IndexWriter
from membrick.pipeline.ingest import steps
from membrick.pipeline.ingest.bulk import BulkWriter
from membrick.pipeline.ingest.prepared import PreparedItem
from membrick.pipeline.state.write_lock import BusyError, write_lock
from membrick.pipeline.store.writer import StoreWriter
from membrick.stages.identity import memory_id
from support.project import Project, wait_for

HOUR = 3600


def item(text, key=None, kind="turn", **options):
    key = key or text
    provenance = {"provider": "test", "session_id": key}
    return PreparedItem(intake.sanitize(Draft(kind, {"text": text}, provenance, scope=key, key=key, options=options)))


def is_locked(project):
    try:
        with write_lock(project.workspace, 0):
            return False
    except BusyError:
        return True


def query(project, sql):
    with closing(sqlite3.connect(project.workspace.store)) as store:
        return store.execute(sql).fetchone()[0]


def documents(project):
    return query(project, "SELECT value FROM counters WHERE name = 'documents'")


@pytest.fixture
def writer(project):
    """A writer that has stored its first batch, and holds the lock after its second."""
    with closing(BulkWriter(project.workspace, HOUR)) as opened:
        opened.store([item("walrus")])
        opened.store([item("narwhal")])
        yield opened


def test_the_first_batch_is_searchable_at_once(project, writer):
    assert project.found("walrus") == ["walrus"]


def test_the_rest_is_searchable_after_the_last(project, writer):
    assert is_locked(project)
    writer.store([item("beluga")], is_last=True)
    assert not is_locked(project)
    assert project.found("narwhal") == ["narwhal"]
    assert project.found("beluga") == ["beluga"]
    assert documents(project) == 3


def test_with_no_time_to_hold_it_the_lock_is_free_between_batches(project):
    with closing(BulkWriter(project.workspace, 0)) as writer:
        for text in ("walrus", "narwhal"):
            writer.store([item(text)])
            assert not is_locked(project)
            assert project.found(text) == [text]


def test_whoever_asks_for_the_lock_gets_it_after_one_batch_even_an_empty_one(project, writer):
    other = threading.Thread(target=project.memory.remember, args=["Orcas hunt in pods."])
    other.start()
    wait_for(writer._access.lock.wanted)
    writer.store([])
    other.join()
    assert project.found("orcas") == ["Orcas hunt in pods."]


def test_what_a_hook_queues_meanwhile_is_stored_with_the_next_batch(project, writer):
    project.queue(text="dugong")
    writer.store([item("beluga")])
    assert project.found("dugong") == ["dugong"]
    writer.store([], is_last=True)
    assert documents(project) == 4


def test_the_next_writer_indexes_what_an_interrupted_one_stored(project, writer):
    writer.close()
    project.memory.drain()
    assert project.found("narwhal") == ["narwhal"]
    assert documents(project) == 2


def test_text_that_is_replaced_before_the_commit_does_not_reach_the_index(project, writer):
    writer.store([item("beluga", key="narwhal")], is_last=True)
    assert project.found("beluga") == ["beluga"]
    assert documents(project) == 2


def test_text_that_is_hidden_before_the_commit_does_not_reach_the_index(project, writer):
    writer.store([item("narwhal", hidden=True, hidden_at=1)], is_last=True)
    assert documents(project) == 1


def test_text_that_comes_again_is_indexed_once(project, writer):
    writer.store([item("beluga", kind="tool_result")])
    writer.store([item(text, key=f"{text} again") for text in ("walrus", "narwhal", "beluga")], is_last=True)
    assert documents(project) == 3


def test_text_that_comes_again_after_a_rebuild_is_indexed_once(project, writer):
    writer._access.store.ask_for_rebuild()
    bad = item("dugong")
    bad.header["kind"] = "unheard of"  # so that this batch is published, and the lock is still kept
    writer.store([item("beluga"), bad])
    writer.store([item("beluga", key="again")], is_last=True)
    assert documents(project) == 3


def test_a_bad_event_fails_alone(project, writer):
    bad = item("dugong")
    bad.header["kind"] = "unheard of"
    assert writer.store([item("beluga"), bad]) == [bad]
    writer.store([], is_last=True)
    assert project.found("beluga") == ["beluga"]
    assert documents(project) == 3


@pytest.mark.parametrize(
    ("owner", "name"), [(StoreWriter, "save"), (IndexWriter, "commit"), (StoreWriter, "mark_indexed")]
)
def test_a_passing_fault_loses_nothing_and_repeats_nothing(project, writer, monkeypatch, owner, name):
    def fail_once(*_):
        monkeypatch.setattr(owner, name, real)
        raise OSError("for a moment")

    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, fail_once)
    writer.store([item("beluga")], is_last=True)
    assert getattr(owner, name) is real
    assert project.found("narwhal") == ["narwhal"]
    assert documents(project) == 3


def test_the_sessions_lengths_are_brought_up_to_date_at_the_end(project, writer):
    oldest = "SELECT min(among) FROM session_terms"
    writer.store([item("beluga")])
    assert query(project, oldest) == 1
    writer.store([], is_last=True)
    assert query(project, oldest) == 3


def random_item(chance, number):
    """One of few memories and few texts, so that events replace, pair with, correct and share text with each other."""
    kind = chance.choice(["turn", "tool_call", "tool_result"])
    names = ["prompt", "answer"] if kind == "turn" else ["input"]
    parts = {name: chance.choice(["walrus", "narwhal", "beluga"]) for name in chance.sample(names, 1)}
    other = memory_id(f"test:s:k{chance.randrange(8)}:{kind}")
    options = chance.choice([{"hidden": True, "hidden_at": number + 1}, {"supersedes": other}, *[{}] * 10])
    pairing = chance.choice(["", "", "source", "session"]) if kind == "turn" else ""
    provenance = {"provider": "test", "session_id": "s"}
    key = f"k{chance.randrange(8)}"
    draft = Draft(kind, parts, provenance, scope="s", key=key, timestamp=1_700_000_000 + number, pairing=pairing)
    draft.options |= options
    return PreparedItem(intake.sanitize(draft))


@pytest.mark.parametrize("seed", range(8))
def test_events_stored_in_groups_end_as_if_stored_one_by_one(tmp_path, monkeypatch, seed):
    def stored(name):
        project = Project(tmp_path / name).configure()
        chance = random.Random(seed)
        with closing(BulkWriter(project.workspace, HOUR)) as writer:
            for first in range(0, 90, 30):
                assert writer.store([random_item(chance, number) for number in range(first, first + 30)]) == []
            writer.store([], is_last=True)
        fields = ("id", "content", "hidden", "superseded_by")
        return [[each.get(field) for field in fields] for each in project.exported()], documents(project)

    in_groups = stored("groups")
    monkeypatch.setattr(steps, "_MOST_IN_A_GROUP", 1)
    assert in_groups == stored("alone")


def test_a_text_that_one_event_gives_up_and_the_next_takes_is_kept(project, writer):
    writer.store([item("beluga", key="narwhal"), item("narwhal", key="other")], is_last=True)
    assert sorted(project.contents()) == ["beluga", "narwhal", "walrus"]
