import json
import shutil
import threading
import time

import pytest

from support.hosts import FIXTURES, RECORDINGS, Agent, capture, context_of, recorded, relocated

PROMPT = "Check the build and tell me what happened."
ANSWER = "The first command worked; the second failed with exit code 3."
TURN = f"User: {PROMPT}\n\nAssistant: {ANSWER}"
KEEPING = ["claude", "codex", "gemini", "cline", "copilot", "cursor", "opencode", "pi", "qwen"]
REPLY_KEYS = {"cline": {"cancel", "contextModification"}}
# The transcript of each recording, where its host keeps it, and how many of the payloads it covers.
TRANSCRIPTS = {
    "claude-code": (".claude/projects/-shop/s.jsonl", 23),
    "codex": (".codex/sessions/2026/12/25/rollout-s.jsonl", 19),
    "gemini-cli": (".gemini/tmp/shop/chats/session-s.jsonl", 20),
    "cline": (".cline/data/sessions/s/s.messages.json", 8),
    "cline-classic": (".cline/data/tasks/1798176835200/api_conversation_history.json", 14),
}


def replay(project, folder, last=99, transcript=None):
    for number, event, payload in recorded(folder, project):
        if number <= last:
            yield (
                event,
                project.hook(RECORDINGS[folder], event, payload | {"transcript_path": transcript and str(transcript)}),
            )


def lay_transcript(project, folder):
    path = project.home / TRANSCRIPTS[folder][0]
    path.parent.mkdir(parents=True)
    path.write_text(relocated(FIXTURES / f"transcripts/{folder}.jsonl", project))
    beside = {
        "gemini-cli": (path.parents[1] / ".project_root", str(project.root)),
        "cline": (path.with_name("s.json"), relocated(FIXTURES / "transcripts/cline.manifest.json", project)),
        "cline-classic": (
            path.parents[2] / "state/taskHistory.json",
            json.dumps([{"id": path.parent.name, "cwdOnTaskInitialization": str(project.root)}]),
        ),
    }
    if folder in beside:
        beside[folder][0].parent.mkdir(exist_ok=True)
        beside[folder][0].write_text(beside[folder][1])
    return path


@pytest.mark.parametrize("folder", RECORDINGS)
def test_every_recorded_payload_meets_the_contract(project, folder):
    host = RECORDINGS[folder]
    for event, reply in replay(project, folder):
        assert not reply.warning, event
        assert not reply.context, event
        assert reply.json.keys() == REPLY_KEYS.get(host, set())
        assert not reply.json.get("cancel")
    exported = project.exported()
    contents = [line["content"] for line in exported]
    assert (f"Assistant: {ANSWER}" if folder == "cline" else TURN) in contents  # CLI 3's prompt comes by the plugin
    assert any("Input:" in content and "no rule for target" in content.rpartition(":\n")[2] for content in contents)
    assert not any(noise in "".join(contents) for noise in ("Recalled:", "PGID", "untrusted_context", "[SYSTEM]"))
    assert {line["provenance"]["provider"] for line in exported} == {host}
    list(replay(project, folder))
    assert project.exported() == exported


@pytest.mark.parametrize("host", KEEPING)
def test_prompts_pair_with_answers_and_real_repeats_are_kept(project, host):
    agent = Agent(project, host, "s")
    for _ in range(2):
        agent.say("status?")
        agent.shell("make", "same output")
        agent.answer("green")
        project.hook(*agent.last)
    agent.say("never answered")
    turn = "User: status?\n\nAssistant: green"
    call = "Input:\ncommand: make\n\nResult:\nsame output"
    assert project.contents() == [turn, call, turn, call, "User: never answered"]


@pytest.mark.parametrize("host", [*KEEPING, "roo-code"])
def test_a_memory_from_another_host_is_given_once_a_session(project, host):
    project.turn("Where is the zebra crossing?", "By the xylograph shop.")
    agent = Agent(project, host, "s")
    given = []
    for _ in range(2):
        project.memory.drain()
        given.append(context_of(agent.say("where is the zebra crossing?")))
    assert "xylograph" in given[0]
    assert given[1:] == [""]
    assert "xylograph" in context_of(Agent(project, host, "new").say("where is the zebra crossing?"))
    compaction = {"claude": "PostCompact", "codex": "PostCompact", "gemini": "PreCompress", "cline": "PreCompact"}
    compaction |= {"copilot": "preCompact", "cursor": "preCompact", "qwen": "PostCompact"}
    if host in compaction:
        agent.send(compaction[host], trigger="manual")
        reply = agent.say("where is the zebra crossing?")
        assert "xylograph" in context_of(reply)
        if host not in ("cline", "copilot", "cursor"):
            assert reply.json["hookSpecificOutput"]["hookEventName"] == agent.last[1]


def test_geminis_automatic_precompress_is_no_compaction(project):
    project.memory.remember("the zebra crossing")
    agent = Agent(project, "gemini", "s")
    assert agent.say("zebra crossing").context
    agent.send("PreCompress", trigger="auto")
    assert not agent.say("zebra crossing").context


def test_claude_takes_the_project_from_its_variable_and_long_output_from_its_file(project, tmp_path):
    (tmp_path / "whole.txt").write_text("start, and the very end")
    response = {"stdout": "start", "persistedOutputPath": str(tmp_path / "whole.txt")}
    payload = {"session_id": "s", "cwd": str(project.home), "tool_name": "Bash", "tool_response": response}
    project.hook("claude", "post-tool-use", payload, env=project.env | {"CLAUDE_PROJECT_DIR": str(project.root)})
    assert "the very end" in project.contents()[0]


@pytest.mark.parametrize("folder", RECORDINGS)
def test_history_is_found_and_imported_once_with_its_own_times(project, folder):
    host = RECORDINGS[folder]
    path = lay_transcript(project, folder)
    assert f"import --from {host}" in project.text("install", host)
    assert project.json("import", "--from", host)["added"] >= 4
    exported = project.exported()
    first_turn = f"User: {PROMPT}" if folder == "cline-classic" else TURN  # a resume drops its answer from the file
    assert first_turn in [line["content"] for line in exported]
    assert project.found("no rule for target", kind="tool_result")
    assert all(line["created_at"].startswith(("2026-12-25T05:3", "2026-12-25T05:40")) for line in exported)
    assert not any(noise in json.dumps(exported) for noise in ("Recalled:", "environment_", "command-name"))
    renamed = shutil.copy(path, path.with_name(f"renamed{path.suffix}"))
    assert project.json("import", "--from", host, renamed)["added"] == 0
    assert project.exported() == exported


@pytest.mark.parametrize("folder", RECORDINGS)
def test_history_repeats_nothing_that_hooks_captured_or_that_was_forgotten(project, folder):
    host = RECORDINGS[folder]
    path = lay_transcript(project, folder)
    if folder == "cline":
        prompt = {"taskId": "1798176807664_j38zo", "timestamp": 1798176809352, "userPromptSubmit": {"prompt": PROMPT}}
        project.hook("cline", "UserPromptSubmit", prompt)
    list(replay(project, folder, TRANSCRIPTS[folder][1], path))
    live = project.exported()
    assert project.json("import", "--from", host)["added"] == 0
    assert project.exported() == live
    project.memory.forget(session_id=live[0]["provenance"]["session_id"])
    assert project.json("import", "--from", host)["added"] == 0


@pytest.mark.parametrize("folder", ["claude-code", "codex", "gemini-cli"])
def test_a_half_written_line_is_counted_and_picked_up_once_finished(project, folder):
    host = RECORDINGS[folder]
    path = lay_transcript(project, folder)
    whole = path.read_text()
    list(replay(project, folder, 2))
    path.write_text(whole[: whole.index("I wrote NOTES.md.")])
    assert project.json("import", "--from", host)["unreadable_lines"] == 1
    path.write_text(whole)
    project.run("import", "--from", host, path.rename(path.with_name("other.jsonl")))
    turns = sorted(line["content"] for line in project.exported() if line["kind"] == "turn")
    assert turns == [TURN, "User: Write a note about it.\n\nAssistant: I wrote NOTES.md."]


def test_another_projects_history_stays_out(project, tmp_path):
    lay_transcript(project, "claude-code")
    (tmp_path / "other").mkdir()
    assert project.json("import", "--from", "claude", "--root", tmp_path / "other")["added"] == 0


def test_a_prompt_added_during_a_turn_joins_the_first(project):
    agent = Agent(project, "codex", "s")
    agent.say("Migrate billing")
    agent.send("UserPromptSubmit", prompt="and keep the old table")
    agent.answer("Done.")
    assert project.contents() == ["User: Migrate billing\n\nand keep the old table\n\nAssistant: Done."]


def test_a_cline_prompt_that_only_looks_generated_is_kept_whole(project):
    prompts = ['Why does this fail?\n<task name="build">\n<run/>\n</task>', "[SYSTEM] appears in the log, why?"]
    for prompt in prompts:
        Agent(project, "cline", "s").say(prompt)
    assert project.contents() == [f"User: {prompt}" for prompt in prompts]


def test_another_hosts_event_in_claudes_hook_is_not_stored_as_claudes(project, monkeypatch):
    monkeypatch.setenv("COPILOT_CLI", "1")
    for _, event, payload in recorded("copilot-as-claude", project):
        assert not capture(project, "claude", event, payload).drafts
    _, _, from_cursor = list(recorded("cursor", project))[1]
    assert not capture(project, "claude", "UserPromptSubmit", from_cursor).drafts
    for _, event, payload in list(recorded("claude-code", project))[:2]:  # started from Copilot's shell
        assert capture(project, "claude", event, payload).drafts


@pytest.mark.parametrize(("host", "event"), [("gemini", "BeforeAgent"), ("qwen", "UserPromptSubmit")])
def test_a_file_that_the_host_appends_to_a_prompt_is_not_kept(project, host, event):
    files = "\n--- Content from referenced files ---\nContent from @a.md:\n--- End of content ---\nquince\n"
    prompt = f"Read @a.md{files}--- End of content ---"
    capture(project, host, event, {"session_id": "s", "prompt": prompt})
    if host == "gemini":
        capture(project, host, "AfterAgent", {"session_id": "s", "prompt": prompt, "prompt_response": ""})
    assert b"quince" not in project.on_disk()
    assert project.contents() == ["User: Read @a.md"]


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image", "file": {"base64": "iVBO" * 300, "type": "image/png"}},
        [{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBO" * 300}}],
        {"content": [{"type": "image", "mimeType": "image/png", "data": "iVBO" * 300}]},
        [{"type": "input_image", "image_url": "data:image/png;base64," + "iVBO" * 300}],
        {"inlineData": {"mimeType": "image/png", "data": "iVBO" * 300}},
    ],
)
def test_of_a_picture_only_the_path_type_and_size_are_kept(project, block):
    read = {"tool_name": "Read", "tool_input": {"file_path": "a.png"}, "tool_response": block}
    capture(project, "claude", "PostToolUse", read)
    [content] = project.contents()
    assert "iVBO" not in content
    assert all(fact in content for fact in ("a.png", "image/png", "bytes: 900"))


def test_codexs_exit_code_comes_from_its_transcript(project):
    transcript = lay_transcript(project, "codex")
    with transcript.open("a") as file:
        file.write(json.dumps({"later": "x" * 300_000}) + "\n")
    worked, failed = (payload for number, _, payload in recorded("codex", project) if number in (4, 6))
    for payload in (worked, failed, failed | {"tool_use_id": "still-running"}):
        capture(project, "codex", "PostToolUse", payload | {"transcript_path": str(transcript)})
    facts = [(line["provenance"].get("failed"), line["provenance"].get("outcome")) for line in project.exported()]
    assert facts == [(None, None), (True, None), (None, "unknown")]


def test_a_subagents_task_is_not_the_persons_prompt(project):
    task = {"session_id": "s", "turn_id": "t", "agent_id": "a", "prompt": "Find the tests."}
    assert capture(project, "codex", "UserPromptSubmit", task).prompt == "Find the tests."
    assert project.contents() == []


def test_each_agentflow_node_keeps_its_own_summary(project):
    for node in ({"nodeId": "plan"}, {"nodeId": "code"}, {}):
        envelope = project.envelope("post_compact", compactionEpoch=1, summary=f"Summary {node}")
        capture(project, "roo-runtime", "post_compact", envelope | node)
    sources = [line["source"] for line in project.exported()]
    assert len(sources) == 3
    assert "rooagi_runtime:run-1:1:summary" in sources


def test_copilots_answer_is_awaited_until_its_transcript_has_it(project):
    path = project.home / "events.jsonl"
    now = int(time.time() * 1000)
    lines = [{"type": "assistant.message", "data": {"content": "Late."}}, {"type": "hook.start", "data": {"at": now}}]
    path.touch()
    threading.Timer(0.1, path.write_text, ["\n".join(map(json.dumps, lines))]).start()
    capture(project, "copilot", "agentStop", {"sessionId": "s", "timestamp": now, "transcriptPath": str(path)})
    assert project.contents() == ["Assistant: Late."]


def test_our_own_mcp_tools_are_not_captured_under_any_hosts_name(project):
    answer = json.dumps({"coverage": "ranked_subset", "results": []})
    capture(project, "opencode", "AfterTool", {"tool": "membrick_search", "state": {"output": answer}})
    capture(project, "copilot", "postToolUse", {"toolName": "membrick-search"})
    for output in (answer, "another server's answer"):
        capture(project, "cursor", "postToolUse", {"tool_name": "MCP:search", "tool_output": output})
    assert project.contents() == ["Input:\n\n\nResult:\nanother server's answer"]


@pytest.mark.parametrize(("name", "is_read"), [("1-copilot-tool-output-2.txt", True), ("private.txt", False)])
def test_copilots_long_output_is_taken_only_from_a_file_of_its_own(project, tmp_path, name, is_read):
    (tmp_path / name).write_text("start, and the very end")
    notice = f"Output too large to read at once (418.9 KB). Saved to: {tmp_path / name}"
    result = {"textResultForLlm": f"{notice}\nstart\n<shellId: 0 completed with exit code 3>"}
    capture(project, "copilot", "postToolUse", {"toolName": "bash", "toolResult": result})
    assert ("the very end" in project.contents()[0]) == is_read


@pytest.mark.parametrize(
    ("host", "event", "payload"),
    [
        ("copilot", "postToolUse", {"toolName": "quince", "toolArgs": '{"a": ' + "[" * 200_000}),
        ("claude", "PostToolUse", {"tool_name": "quince", "tool_input": {"files": "[" * 200_000}}),
    ],
)
def test_an_argument_that_looks_like_endlessly_nested_json_is_kept_as_text(project, host, event, payload):
    capture(project, host, event, payload)
    assert "[[[" in project.contents()[0]
