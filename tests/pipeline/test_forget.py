"""What `forget` takes, and what it leaves."""

import json
import os

import pytest

from membrick import MemoryService
from membrick.config import user
from membrick.pipeline.index.writer import IndexWriter
from membrick.pipeline.ingest.write_access import open_for_writing
from membrick.pipeline.state import injections
from membrick.stages.provenance import Provenance
from support.project import Project


def test_only_what_was_previewed_goes(project):
    project.memory.remember("acme one")
    preview = project.memory.preview_forget(matching="acme")
    project.memory.remember("acme two")
    assert project.memory.forget_previewed(preview) == preview.count == 1
    assert project.contents() == ["acme two"]


def test_with_json_the_question_shows_what_would_go(project):
    project.memory.remember("acme one")
    done = project.run("forget", "--matching", "acme", "--json", stdin=b"y\n")
    assert b"acme one" in done.stderr
    assert json.loads(done.stdout) == {"forgotten": 1}


def test_labels_are_matched_too(project):
    lines = [{"source": "crm:globex"}, {"source": "b", "provenance": {"paths": ["é/GLOBEX.txt"]}}, {"source": "c"}]
    project.memory.import_lines(json.dumps(line | {"content": "plain"}) for line in lines)
    project.queue(prompt="hello", session="globex-call")
    with open_for_writing(project.workspace) as access:
        access.store.note_session(Provenance(session_id="only opened", branch="globex-deal"), 1, ended=True)
    injections.record(project.workspace, "globex-asked", "prompt", [], 0, "nothing matched")
    assert project.memory.forget(matching="globex") == 3
    assert b"globex" not in project.on_disk().lower()
    assert len(project.exported()) == 1


def test_our_own_labels_and_random_ids_match_nothing(project):
    note = project.memory.remember("pear")
    project.queue(prompt="plum", session="123e4567-e89b-42d3-a456-426614174000")
    for text in ("note", "turn", "membrick", "provider", "e89b", note.source[10:15]):
        assert project.memory.preview_forget(matching=text).count == 0, text


def test_text_across_two_chunks_is_found(project):
    project.memory.remember("x" * 8186 + " acme holdings")
    assert project.memory.forget(matching="x acme holdings") == 1


def test_no_match_rebuilds_the_index_only_if_it_holds_replaced_text(project, monkeypatch):
    project.queue("tool_result", session="s", key="k", input="make", result="xylograph")
    project.memory.drain()
    with monkeypatch.context() as patch:
        patch.setattr(IndexWriter, "rebuild", lambda *_: pytest.fail("rebuilt"))
        assert project.memory.forget(matching="nosuchtext") == 0
    project.queue("tool_result", session="s", key="k", input="make", result="other")
    assert project.memory.forget(matching="xylograph") == 0
    assert b"xylograph" not in project.on_disk()


@pytest.mark.parametrize("moved", [False, True])
def test_forgetting_a_replaced_note_takes_its_earlier_text(project, tmp_path, moved):
    project.memory.remember("the first quince", request_id="r")
    note = project.memory.remember("the second pear", request_id="r")
    if moved:
        lines = list(project.memory.export())
        project = Project(tmp_path, "other").configure()
        project.memory.import_lines(lines)
    assert project.memory.forget(note.id) == 2
    assert project.exported() == []
    assert b"quince" not in project.on_disk()


def test_the_persons_own_notes_are_reached_and_exported(project):
    assert list(project.memory.export(user=True)) == []
    os.makedirs(user.notes_workspace().root)
    own = MemoryService(user.notes_workspace().root)
    notes = [own.remember(text) for text in ("acme of mine", "by id", "stays")]
    project.memory.remember("acme here")
    assert project.memory.preview_forget(matching="acme").user_ids == (notes[0].id,)
    assert project.memory.forget(matching="acme") == 2
    assert project.memory.forget(notes[1].id[:6]) == 1
    assert [json.loads(line)["content"] for line in project.memory.export(user=True)] == ["stays"]


def test_hide_and_restore_take_prefixes_and_change_nothing_if_one_is_unknown(project):
    note = project.memory.remember("pear")
    project.run("hide", note.id[:5], "zzzzzz", code=1)
    assert project.found("pear")
    assert project.text("hide", note.id[:5]) == f"Hid {note.id}\n"
    assert not project.found("pear")
    assert project.text("restore", note.id[:5]) == f"Restored {note.id}\n"
    assert project.found("pear")


def test_export_filters(project):
    project.queue(prompt="old", session="a", at="2020-01-01")
    project.queue(prompt="new", session="b")
    project.memory.remember("note")
    for filters, count in (({"session_id": "a"}, 1), ({"kind": "turn"}, 2), ({"since": "1d", "kind": "turn"}, 1)):
        assert len(list(project.memory.export(**filters))) == count
