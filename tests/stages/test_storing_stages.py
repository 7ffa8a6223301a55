"""Pair, dedup and index, against the real store."""

from contextlib import closing

import pytest

from membrick.pipeline.store.writer import StoreWriter
from membrick.stages import index
from membrick.stages.chunk import chunk
from membrick.stages.dedup import dedup
from membrick.stages.events import Event
from membrick.stages.identity import memory_id
from membrick.stages.pair import pair


@pytest.fixture
def store(project):
    with closing(StoreWriter(project.workspace)) as opened:
        yield opened


def put(store, source, at=1, kind="turn", pairing="", **parts):
    provenance = {"provider": "p", "session_id": "s"}
    event = Event(
        source=source, kind=kind, created_at=at, received=0, provenance=provenance, pairing=pairing, parts=parts
    )
    change = dedup(chunk(pair(event, store)), store)
    index.store([change], store)
    return change


def test_a_new_version_replaces_the_old_and_its_obsolete_chunks(store):
    put(store, "a", 1, text=b"old line\n" * 3000)
    put(store, "a", 2, text=b"new")
    assert [text for _, text, _ in store.visible_chunks()] == [b"new"]


def test_an_older_version_that_arrives_late_does_not_win(store):
    for at, text in ((1, b"first"), (3, b"first"), (2, b"second")):
        put(store, "a", at, text=text)
    assert store.text(memory_id("a")) == b"first"


def test_identical_text_is_stored_once_for_two_captures(store):
    output = b"".join(b"line %d\n" % number for number in range(3000))
    first = put(store, "a", kind="tool_result", input=b"make", result=output)
    second = put(store, "b", kind="tool_result", input=b"make all", result=output)
    assert len(first.new_chunks) > 3
    assert [piece.text for piece in second.new_chunks] == [b"Input:\nmake all\n\n"]
    assert store.text(memory_id("b")).endswith(output)


@pytest.mark.parametrize("order", [("prompt", "answer", "prompt"), ("answer", "prompt", "answer")])
def test_halves_of_a_turn_join_in_any_order_and_any_number_of_times(store, order):
    for part in order:
        put(store, "a", pairing="source", **{part: part.encode()})
    assert store.text(memory_id("a")) == b"User: prompt\n\nAssistant: answer"


def test_an_answer_without_an_id_finds_its_prompt_and_never_takes_an_answered_one(store):
    put(store, "q", 1, pairing="source", prompt=b"why?")
    put(store, "x", 2, pairing="session", answer=b"because")
    put(store, "y", 3, pairing="session", answer=b"unasked")
    assert [store.text(memory_id(source)) for source in "qxy"] == [
        b"User: why?\n\nAssistant: because",
        b"",
        b"Assistant: unasked",
    ]


class FlakyIndex:
    def __init__(self):
        self.committed = {}
        self.pending = {}
        self.broken = True

    def remove(self, chunk):
        self.pending.pop(chunk, None)

    def put(self, chunk, digest, talk, text_of):
        self.pending[chunk] = text_of(chunk)

    def commit(self):
        if self.broken:
            raise OSError
        self.committed = dict(self.pending)
        return len(self.committed)


def test_what_reached_the_store_but_not_the_index_is_indexed_next_time(store):
    flaky = FlakyIndex()
    put(store, "a", text=b"kept")
    with pytest.raises(OSError):
        index.publish(store, flaky)
    flaky.broken = False
    flaky.pending = {}
    put(store, "a", text=b"kept")
    index.publish(store, flaky)
    assert list(flaky.committed.values()) == [b"kept"]
    assert store.documents_expected() == 1
