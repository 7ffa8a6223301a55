import base64
import json
import random
import re
from pathlib import Path

import pytest

from membrick import MembrickError
from membrick.config.base import times
from membrick.pipeline.store.size import memory_bytes
from support.hosts import Agent
from support.project import Project


def portable(lines):
    return [line | {"provenance": line["provenance"] | {"project_root": ""}} for line in lines]


def test_a_person_goes_from_a_hit_to_its_surroundings_to_the_whole_text(project):
    project.turn("first step", sessionId="s")
    project.tool("\x1b]0;title\x07\x9b2J[bold]zebra[/bold]\x08\n" + "more\n" * 3000 + "the end", sessionId="s")
    project.turn("elsewhere", sessionId="other")
    project.turn("last step", sessionId="s")
    project.run("queue", "drain")
    memory = project.json("search", "zebra")["results"][0]["id"]
    assert [each["kind"] for each in project.json("timeline", memory)["results"]] == ["turn", "tool_result", "turn"]
    assert project.text("show", memory).endswith("the end\n")
    for command in (["list"], ["show", memory], ["search", "zebra"], ["timeline", memory], ["export"]):
        printed = project.text(*command)
        assert "[bold]zebra[/bold]" in printed
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", printed)
    assert b"no memory has the id" in project.run("show", "nope", code=1).stderr


def test_a_note_is_searchable_on_return_and_outranks_a_capture(project):
    note = project.json("remember", "For the staging deploy of the shop, connect the VPN first")
    project.turn("staging deploy?", "staging deploy")
    project.memory.drain()
    assert project.memory.search("staging deploy")[0].id == note["id"]


def test_export_and_import_round_trip_everything_and_twice_adds_nothing(project, tmp_path):
    project.turn("Đà Nẵng\u2028🙂", "yes\r\n", at="2026-03-01T09:30:00.250Z", workspaceId="w")
    project.tool({"stdout": "a\0b\n" * 9000})
    old = project.memory.remember("old")
    project.memory.hide(project.memory.remember("hidden").id)
    project.memory.remember("new", supersedes=old.id)
    file = tmp_path / "memory.jsonl"
    file.write_bytes(project.run("export").stdout)
    other = Project(tmp_path, "other").configure()
    assert [other.json("import", file)["added"] for _ in range(2)] == [5, 0]
    assert portable(other.exported()) == portable(project.exported())
    assert other.memory.search("nang")
    assert not other.memory.search("hidden")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_bad_line_is_named_and_the_rest_go_in(project, encoding):
    lines = [
        '{"source": "a", "content": "é one"}',
        "{cut",
        "",
        '{"source": 7, "content": "x"}',
        '{"source": "b", "content": "two", "created_at": "1/2/26"}',
        '{"source": "c", "content": "three"}',
    ]
    done = project.run("import", "-", stdin="\r\n".join(lines).encode(encoding), code=1)
    assert re.findall(rb"line (\d): (\w+)", done.stderr) == [(b"2", b"not"), (b"4", b"source"), (b"5", b"created_at")]
    assert project.contents() == ["é one", "three"]


def test_forgotten_text_is_in_no_file_and_nothing_brings_it_back(cold, tmp_path):
    project = cold.configure("[redact]\npatterns = ['(a|aa)+\\1$']", autostart=True)

    def capture():
        for number in range(5):
            project.turn(f"kumquat xylograph {number}", turnId=f"t{number}", sessionId="doomed")

    capture()
    project.turn("kumquat survivor")
    project.turn("xylograph in a dead letter", "a" * 5000 + "!")
    backup = tmp_path / "backup.jsonl"
    backup.write_text("\n".join(map(json.dumps, project.exported())))
    assert project.memory.status()["dead"] == 1
    project.queue(prompt="xylograph still queued")
    assert project.json("forget", "--matching", "XYLOGRAPH", "--yes") == {"forgotten": 7}
    assert b"xylogr" not in project.on_disk().lower()
    capture()
    project.run("import", backup)
    project.run("reindex")
    assert project.found("kumquat") == ["User: kumquat survivor\nAssistant: Noted."]
    assert len(project.exported()) == 1
    assert project.json("import", backup, "--restore-forgotten")["added"] == 5


def test_forget_shows_what_would_go_and_asks(project):
    project.turn("ancient", at="2020-01-01", sessionId="a")
    project.turn("recent", sessionId="a")
    project.turn("other session", at="2020-01-01", sessionId="b")
    arguments = ("forget", "--session", "a", "--before", "2021-01-01")
    for answer in (b"", b"n\n"):
        assert "ancient" in project.text(*arguments, stdin=answer, code=1)
        assert len(project.exported()) == 3
    project.run(*arguments, stdin=b"y\n")
    assert len(project.exported()) == 2
    assert not project.found("ancient")
    project.run("forget", code=2)
    with pytest.raises(MembrickError, match="nothing was chosen"):
        project.memory.forget(matching="")


def test_forgetting_by_id_takes_the_calls_input_too_and_spares_other_captures(project):
    project.fire("pre_tool_use", toolName="shell", toolUseId="c", toolInput={"command": "cat xylograph"})
    project.tool("out", "cat xylograph", toolUseId="c")
    for session in "ab":
        project.turn("the same words", sessionId=session)
    _, result, first, _ = project.exported()
    assert project.memory.forget(result["id"], first["id"]) == 3
    assert b"xylograph" not in project.on_disk()
    assert project.memory.search("same words")[0].provenance["session_id"] == "b"


def test_replaying_an_answer_does_not_bring_back_a_forgotten_turn(project):
    agent = Agent(project, "cline", "s")
    agent.say("what is it?")
    agent.answer("a xylograph")
    project.memory.forget(matching="xylograph")
    project.hook(*agent.last)
    assert project.exported() == []


def test_a_hidden_memory_can_be_listed_and_restored(project):
    note = project.memory.remember("the zebra crossing")
    project.memory.hide(note.id)
    assert project.ask("zebra crossing") == ""
    assert project.json("list")["results"] == []
    assert note.id in project.text("list", "--hidden")
    project.run("restore", note.id)
    assert "zebra" in project.ask("zebra crossing")


def test_retention_by_age_drops_only_old_tool_captures(cold):
    cold.configure()
    for at in (times.now() - 100 * times.DAY, None):
        cold.queue("tool_result", at=at, input="make", result=f"output at {at}")
        cold.queue(at=at, prompt=f"turn at {at}")
    assert len(cold.exported()) == 4
    cold.configure("[retention]\ntool_days = 90")
    assert [line["kind"] for line in cold.exported()] == ["turn", "tool_result", "turn"]


def test_large_events_give_their_space_back_to_the_queue_and_after_a_prune(cold):
    cold.configure().memory.import_lines(['{"source": "n", "content": "an old note", "created_at": "2001-01-01"}'])
    cold.turn("an old turn", at="2001-01-02")
    for number in range(8):
        image = base64.b64encode(random.Random(number).randbytes(3_750_000))
        reference = cold.reference(b'"screenshot%d %s"' % (number, image))
        assert not cold.tool(None, payloadReferences={"toolResponse": reference}).warning
    cold.memory.drain()
    assert sum(path.stat().st_size for path in Path(cold.workspace.queue).rglob("*")) < 200_000
    assert memory_bytes(cold.workspace) > 25_000_000
    cold.configure("[retention]\nmax_megabytes = 10")
    kept = [content[:60] for content in cold.contents()]
    assert memory_bytes(cold.workspace) <= 10 * 2**20
    assert kept[0] == "an old note"
    assert "old turn" in kept[1]
    assert "screenshot7" in kept[-1]


def test_an_empty_condition_forgets_nothing(project):
    project.memory.remember("a note has no session")
    project.run("forget", "--session", "", "--yes", code=1)
    assert len(project.exported()) == 1


def test_forget_matches_text_as_it_is_shown(project):
    project.tool("narwhal \x1b[31mcafé\x1b[0m plan")
    assert project.memory.forget(matching="Narwhal cafe\u0301 plan") == 1


def test_a_request_id_reaches_no_other_note_and_destroys_no_text(project):
    memory = project.memory
    own = memory.remember("Never deploy on Fridays.")
    memory.hide(memory.remember("Deploy on Mondays.", request_id=own.source.partition(":")[2]).id)
    memory.remember("Deploy on Tuesdays.", request_id=own.source.partition(":")[2])
    assert sorted(project.found("deploy")) == ["Deploy on Tuesdays.", "Never deploy on Fridays."]
    assert [each.content for each in memory.list(hidden=True)] == ["Deploy on Mondays."]


def test_only_the_last_of_a_chain_of_notes_is_recalled_through_a_gap_or_a_circle(project):
    memory = project.memory
    last = None
    chain = []
    for ttl in (5, 6, 7):
        last = memory.remember(f"cache ttl is {ttl}", supersedes=last, request_id=str(ttl)).id
        chain.append(last)
    memory.forget(chain[1])
    assert re.findall(r"ttl is (\d)", memory.recall("cache ttl?")) == ["7"]
    memory.remember("cache ttl is 8", supersedes=last, request_id="5")
    assert re.findall(r"ttl is (\d)", memory.recall("cache ttl?")) == ["8"]
