"""Copilot, Cursor, opencode, pi and Qwen Code: their recorded events live, through our plugins, and as history."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from membrick.cli import hosts
from membrick.config.base import times
from membrick.config.base.errors import InputError
from support.hosts import FIXTURES, PLUGGED, allow_script, capture, command, recorded, relocated
from support.project import MEMBRICK

NODE = shutil.which("node")
needs_node = pytest.mark.skipif(not NODE, reason="plugins need Node.js")
PLUGIN_HOSTS = [pytest.param(host, marks=needs_node) for host in PLUGGED]
PROMPT = "Check the build and tell me what happened."
TURN = f"User: {PROMPT}\n\nAssistant: The first command worked;"
PLUGINS = {"opencode": ".opencode/plugins/membrick.js", "pi": ".pi/extensions/membrick.js"}
CURSOR_ID = "11111111-1111-4111-8111-111111111111"
TRANSCRIPTS = {
    "copilot": ".copilot/session-state/s/events.jsonl",
    "cursor": ".cursor/projects/{slug}/agent-transcripts/" + f"{CURSOR_ID}/{CURSOR_ID}.jsonl",
    "opencode": ".local/share/opencode/opencode.db",
    "pi": ".pi/agent/sessions/--shop--/s.jsonl",
    "qwen": ".qwen/projects/-shop/chats/s.jsonl",
}
NOISE = ("Recalled:", "Past material", "PGID", "shellId", "Additional guidance", "User: Find the tests", "dev@example")


def lay_transcript(project, host):
    path = project.home / TRANSCRIPTS[host].format(slug=str(project.root)[1:].replace("/", "-"))
    path.parent.mkdir(parents=True)
    if host == "opencode":
        with closing(sqlite3.connect(path)) as database:
            database.executescript(relocated(FIXTURES / "transcripts/opencode.sql", project))
    else:
        path.write_text(relocated(FIXTURES / f"transcripts/{host}.jsonl", project))
    return path


def through_plugin(project, host, numbers=range(99), executable=None, prompt=PROMPT, more=None):
    """What the installed plugin made of each of those recorded events, by number."""
    command(project, "install", host)
    plugin = project.root / PLUGINS[host]
    if executable:
        plugin.write_text(plugin.read_text().replace(MEMBRICK, str(executable)).replace("Ms = 10000", "Ms = 100"))
    records = {number: payload for number, _, payload in recorded(host, project) if number in numbers}
    records |= more or {}
    done = subprocess.run(
        [NODE, Path(__file__).parents[1] / "support/plugin_host.mjs", host, plugin],
        input=json.dumps(list(records.values())).replace(PROMPT, prompt).encode(),
        cwd=project.root,
        env=project.env,
        capture_output=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr.decode()
    return dict(zip(records, json.loads(done.stdout), strict=True))


def replay(project, host, transcript):
    if host in PLUGGED:
        through_plugin(project, host)
        return
    whole = transcript.read_text()
    for _, event, payload in recorded(host, project):
        if event == "agentStop":  # the transcript as it stood then
            stopped = payload["timestamp"]
            written = [line for line in whole.splitlines() if times.parse(json.loads(line)["timestamp"]) < stopped]
            transcript.write_text("\n".join([*written, json.dumps({"type": "hook.start", "data": {"input": payload}})]))
            payload["transcriptPath"] = str(transcript)
        capture(project, host, event, payload)
    transcript.write_text(whole)


def assert_holds_the_recording(exported, host):
    contents = [line["content"] for line in exported]
    assert sum(content.startswith(TURN) for content in contents) == 1
    assert not [noise for noise in NOISE if noise in json.dumps(exported)]
    assert {line["provenance"]["provider"] for line in exported} == {host}
    assert len({line["provenance"]["session_id"] for line in exported}) == 1
    failed = [line["content"] for line in exported if line["provenance"].get("failed")]
    assert "no rule for target" in failed[0].rpartition("\n\nError:" if "\nError:" in failed[0] else "Result:")[2]
    assert all("missing.txt" in content for content in failed[1:])
    assert [line["provenance"]["paths"] for line in exported if line["provenance"].get("changed")] == [["README.md"]]
    assert all(line["provenance"].get("subagent") for line in exported if line["content"].startswith("Assistant:"))


@pytest.mark.parametrize("host", ["copilot", "cursor", "qwen", *PLUGIN_HOSTS])
def test_a_session_captured_live_and_then_imported_exists_once(project, host):
    replay(project, host, lay_transcript(project, host))
    live = project.exported()
    assert_holds_the_recording(live, host)
    report = json.loads(command(project, "import", "--from", host, "--json"))
    assert "not_understood" not in report["left_out"]
    assert report["left_out"]["already_stored"]
    after = [line["content"] for line in project.exported()]
    assert len(after) == len(set(after))
    assert {line["id"] for line in live} <= {line["id"] for line in project.exported()}
    calls = [line["content"].partition("\n\n")[0] for line in project.exported() if line["kind"] == "tool_result"]
    prompts = [content.partition("\n\n")[0] for content in after if content.startswith("User:")]
    assert len(calls) == len(set(calls))
    assert len(prompts) == len(set(prompts))
    assert sum(line["kind"] == "summary" for line in project.exported()) == (host != "cursor")


@pytest.mark.parametrize("host", ["copilot", "opencode", "pi", "qwen"])
def test_history_is_found_and_imported_once_and_only_here(project, tmp_path, host):
    lay_transcript(project, host)
    (tmp_path / "other").mkdir()
    assert "Added 0" in command(project, "import", "--from", host, cwd=tmp_path / "other")
    assert f"import --from {host}" in command(project, "install", host)
    command(project, "import", "--from", host)
    exported = project.exported()
    assert_holds_the_recording(exported, host)
    assert all(line["created_at"].startswith("2026-12-25T12:") for line in exported)
    assert "Added 0" in command(project, "import", "--from", host)
    assert project.exported() == exported


def test_a_cursor_transcript_that_has_grown_adds_only_its_new_turns(project):
    path = lay_transcript(project, "cursor")
    command(project, "import", "--from", "cursor")
    path.write_text(path.read_text() * 2)
    assert "Added 1" in command(project, "import", "--from", "cursor")
    assert [content[: len(TURN)] for content in project.contents()] == [TURN, TURN]


def test_opencodes_other_projects_stay_out_and_a_broken_database_is_named(project):
    path = lay_transcript(project, "opencode")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE session SET parent_id = NULL, directory = '/usr' WHERE parent_id NOTNULL")
    command(project, "import", "--from", "opencode", path)
    assert project.found("build")
    assert "command: ls" not in "".join(project.contents())
    path.write_text("not a database, but long enough to be taken for one" * 9)
    assert str(path) in command(project, "import", "--from", "opencode", code=1)


@pytest.mark.parametrize("host", PLUGIN_HOSTS)
def test_a_plugin_gives_recall_and_passes_on_a_guards_refusal(project, host):
    project.memory.remember("The zebra crossing is by the xylograph shop")
    allow_script(project, "PreToolUse")
    outcomes = through_plugin(
        project, host, range(6 if host == "opencode" else 5), prompt="where is the zebra crossing?"
    )
    assert "xylograph" in json.dumps(outcomes[3]["output"])
    if host == "opencode":
        assert outcomes[5]["threw"] == "not here"
    else:
        assert outcomes[4]["output"] == {"block": True, "reason": "not here"}


@pytest.mark.parametrize("body", [None, "echo null; exit 2", "echo nonsense", "exec sleep 60"])
@pytest.mark.parametrize("host", PLUGIN_HOSTS)
def test_a_plugin_changes_nothing_once_membrick_is_gone_broken_or_hung(project, tmp_path, host, body):
    if body:
        (tmp_path / "broken").write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "broken").chmod(0o755)
    outcomes = through_plugin(project, host, range(7), tmp_path / "broken")
    untouched = {
        n: {"output": payload["output"]} if "output" in payload else {} for n, _, payload in recorded(host, project)
    }
    assert outcomes == {number: untouched[number] for number in outcomes}


@pytest.mark.parametrize("host", hosts.names())
@settings(max_examples=15)
@given(st.data())
def test_an_adapter_takes_any_value_in_any_field(host, data):
    adapter = hosts.load(host)
    names = """prompt text tool toolName tool_name tool_input toolArgs input state tool_output tool_response toolResult
        error content timestamp workspace_roots agentId edits transcriptPath"""
    scalars = st.none() | st.booleans() | st.integers(0, 9) | st.sampled_from(["", "{", "bash", "a\0b"])
    keys = st.sampled_from([*names.split(), "type", "output", "llmContent"])
    values = st.recursive(
        scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner), max_leaves=4
    )
    payload = data.draw(st.dictionaries(keys, values, max_size=6))
    for event in adapter.events:
        try:
            call = adapter.translate(event, dict(payload), "/nowhere")
        except InputError:
            continue
        assert isinstance(call.prompt, str)
        assert all(draft.provenance["provider"] == adapter.provider for draft in call.drafts)


@pytest.mark.parametrize("host", PLUGIN_HOSTS)
def test_a_plugin_starts_nothing_before_a_tool_while_there_is_no_guard(project, host):
    through_plugin(project, host)
    assert {line["kind"] for line in project.exported()} & {"tool_call", "tool_result"} == {"tool_result"}


@needs_node
def test_opencodes_command_is_kept_as_it_was_typed(project):
    prompt = next(payload for number, _, payload in recorded("opencode", project) if number == 3)
    given = {"command": "review", "arguments": "the cart", "sessionID": prompt["input"]["sessionID"]}
    through_plugin(project, "opencode", [], more={1: {"hook": "command.execute.before", "input": given}, 2: prompt})
    assert project.contents() == ["User: /review the cart"]


@needs_node
def test_pis_template_is_kept_as_it_was_typed(project):
    typed = {"event": {"type": "input", "text": "/review the cart", "source": "interactive"}}
    expanded = {"event": {"type": "before_agent_start", "prompt": "A long template about the cart"}}
    context = {"ctx": {"sessionId": "s", "cwd": str(project.root)}}
    through_plugin(project, "pi", [], more={1: typed | context, 2: expanded | context})
    assert project.contents() == ["User: /review the cart"]


@needs_node
def test_pis_brief_after_a_compaction_joins_the_next_request_and_starts_no_turn(project):
    command(project, "remember", "Never push to quince", "--pin")
    request = {"event": {"type": "context", "messages": [{"role": "compactionSummary"}]}, "ctx": {}}
    outcomes = through_plugin(project, "pi", [16], more={17: request})
    assert outcomes[16] == {}
    assert "quince" in outcomes[17]["output"]["messages"][1]["content"]
