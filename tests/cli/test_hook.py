import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from membrick.cli import hosts
from membrick.cli.hosts.roo_runtime import hook as roo_runtime
from membrick.config import limits
from support.hosts import Agent
from support.project import MEMBRICK, Reply
from support.secrets import private_key, random_text

# What a capture may load beyond the interpreter's own start-up and `re`. Each addition slows every tool call.
ALLOWED_IMPORTS = {"__future__", "_blake2", "_json", "errno", "fcntl", "gc", "select"}
HOOK = "from membrick.cli.main import main; main()"


def imported(code, payload, *args):
    command = [sys.executable, "-X", "importtime", "-c", code, *args]
    done = subprocess.run(command, input=json.dumps(payload).encode(), capture_output=True, env={}, cwd="/")
    return {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}


def test_a_hook_that_recalls_by_itself_loads_no_costly_module():
    code = "import membrick.pipeline.recall.request, membrick.pipeline.recall.engine"
    assert (imported(code, {}) - imported("pass", {})).isdisjoint({"re", "typing", "json", "pydantic"})


def assert_refused(reply, cause):
    assert reply.json == {}
    assert reply.warning.count("\n") == 1
    assert cause in reply.warning


def test_a_whole_run_is_captured_and_recalled_with_no_worker_started_by_hand(cold):
    call = {"toolName": "shell", "toolUseId": "c1", "toolInput": {"command": "make"}}
    ids = {"sessionId": "s1", "turnId": "t1", "workspaceId": "w1", "at": "2026-03-01T09:30:00Z"}
    events = {
        "run_start": {},
        "agent_turn_start": {"userMessage": "why is the linker slow?"},
        "pre_tool_use": call,
        "post_tool_use": call | {"toolResponse": {"stdout": "linker took 90 s\n"}, "toolError": None},
        "post_compact": {"compactionEpoch": 0, "summary": "We looked at the linker.", "compactedMessages": ["x"]},
        "agent_turn_end": {
            "userMessage": "why is the linker slow?",
            "assistantResponse": "Debug symbols.",
            "status": "ok",
        },
        "run_end": {"status": "completed"},
    }
    replies = {event: cold.fire(event, **ids, **payload) for event, payload in events.items()}
    assert [event for event, reply in replies.items() if reply.json or reply.warning] == ["post_tool_use"]
    assert "(complete)" in replies["post_tool_use"].context
    assert "linker took 90 s" in replies["post_tool_use"].context
    cold.settle()
    exported = cold.exported()
    assert [line["kind"] for line in exported] == ["tool_call", "tool_result", "summary", "turn", "run"]
    assert exported[1]["content"] == "Input:\ncommand: make\n\nResult:\nstdout: linker took 90 s\n"
    assert exported[1]["created_at"] == "2026-03-01T09:30:00Z"
    assert exported[1]["provenance"] == {
        "provider": "rooagi_runtime",
        "project_root": str(cold.root),
        "workspace_id": "w1",
        "session_id": "s1",
        "run_id": "run-1",
        "turn_id": "t1",
        "capture_type": "tool_result",
        "tool_name": "shell",
        "tool_use_id": "c1",
        "chunk_offset_bytes": 0,
        "capture_size_bytes": 55,
        "capture_completeness": "complete_sanitized",
    }
    cold.configure(autostart=True)
    assert "Debug symbols." in cold.ask("what made the linker slow?", sessionId="s2")
    for event, payload in events.items():
        cold.fire(event, **ids, **payload)
    assert cold.exported() == exported


@pytest.mark.parametrize("host", hosts.names())
def test_a_capture_imports_almost_nothing(project, host):
    if host == "roo-runtime":
        event = "post-tool-use"
        payload = project.envelope("post_tool_use", toolName="t", toolResponse="password=abc123")
    else:
        agent = Agent(project, host, "s")
        agent.shell("make", json.dumps("password=abc123") if host == "cursor" else "password=abc123")  # as it sends it
        _, event, payload = agent.last

    extra = imported(HOOK, payload, "hook", host, event) - imported("import re", {})
    assert {name for name in extra if not name.startswith("membrick")} <= ALLOWED_IMPORTS
    assert "[REDACTED:password]" in project.contents()[0]


def test_a_capture_with_nothing_like_a_credential_needs_no_regular_expression(project):
    payload = project.envelope("post_tool_use", toolName="t", toolResponse="12 passed in 0.4 s")
    assert "re" not in imported(HOOK, payload, "hook", "roo-runtime", "post-tool-use") - imported("pass", {})
    assert "12 passed" in project.contents()[0]


def test_events_without_ids_are_all_kept_and_a_redelivery_adds_nothing(project):
    for _ in range(2):
        for port in (8080, 8081):
            project.turn(f"use port {port}", turnId=None, at="2026-03-01T09:30:00Z")
        for outcome in ("1 failed", "1 passed"):
            project.tool(outcome, toolUseId=None, at="2026-03-01T09:30:00Z")
    project.turn("the same turn id", turnId="t", run="one")
    project.turn("in another run", turnId="t", run="two")
    assert len(project.exported()) == 6


def test_the_originals_spelling_works_and_a_run_end_without_a_root_guesses_nothing(cold):
    stdin = b'{"schemaVersion": 1, "event": "run_end", "runId": "r", "payload": {"status": "completed"}}'
    done = cold.run("--roo-runtime-hook", "run-end", stdin=stdin)
    assert done.stdout == b"{}\n"
    assert done.stderr == b""
    assert not cold.folder.exists()
    stdin = json.dumps(cold.configure().envelope("post_tool_use", toolName="t", toolResponse="x " * 9000)).encode()
    assert "partial" in Reply(cold.run("--roo-runtime-hook", "post-tool-use", stdin=stdin)).context


def test_the_switch_turns_off_capture_and_recall_for_one_provider(project):
    project.memory.remember("the zebra crossing")
    project.run("disable", "roo-runtime")
    assert project.tool("dropped").json == {}
    assert project.ask("zebra crossing") == ""
    assert "zebra" in Agent(project, "codex", "s").say("zebra crossing").context
    project.run("enable")
    assert "zebra" in project.ask("zebra crossing")
    assert not project.found("dropped")


@pytest.mark.parametrize("whole", [False, True])
def test_a_hook_gives_up_on_a_stdin_that_never_closes(project, whole):
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [MEMBRICK, "hook", "roo-runtime", "agent-turn-end"], stdin=pipe, stdout=pipe, stderr=pipe, env={}
    ) as hook:
        if whole:
            hook.stdin.write(json.dumps(project.envelope("agent_turn_end", userMessage="kept")).encode())
        hook.stdin.flush()
        assert hook.stdout.read() == b"{}\n"
        assert hook.wait(30) == 0
        assert bool(hook.stderr.read()) == (not whole)
    assert len(project.exported()) == whole


@pytest.mark.parametrize(
    "args", [[], ["nohost", "x"], ["claude"], ["claude", "NoSuchEvent"], ["claude", "Stop", "a", "--b"]]
)
def test_a_bad_argument_fails_open(cold, args):
    assert_refused(Reply(cold.run("hook", *args, stdin=b"{}")), "membrick: ")


@pytest.mark.parametrize("event", roo_runtime.EVENTS)
def test_no_event_is_blocked_by_bad_input_or_a_store_that_is_a_file(cold, event):
    for stdin, cause in (
        (b"", "empty"),
        (b"[]", "not a JSON object"),
        (b'{"schemaVersion": 1, "pay', "not valid JSON"),
    ):
        assert_refused(cold.send(event, stdin), cause)
    cold.folder.write_text("a plain file")
    reply = cold.fire(event, userMessage="hello there", toolName="t", summary="s")
    assert reply.json == {}
    assert ("not a folder" in reply.warning) == (event != "run_start")


@settings(max_examples=60)
@given(st.data())
def test_no_bytes_make_a_hook_fail_or_print_anything_but_one_object(project, data):
    whole = json.dumps(
        project.envelope("post_tool_use", toolName="t", toolResponse={"a": ["b"]}, payloadReferences={})
    ).encode()
    at = data.draw(st.integers(0, len(whole)))
    stdin = data.draw(st.binary() | st.binary(max_size=6).map(lambda noise: whole[:at] + noise + whole[at + 1 :]))
    reply = project.hook(
        *data.draw(
            st.sampled_from([("roo-runtime", "post-tool-use"), ("claude", "PostToolUse"), ("cline", "PostToolUse")])
        ),
        stdin,
    )
    assert isinstance(reply.json, dict)
    assert reply.warning.count("\n") <= 1


def nested(depth):
    return b'{"a":' * depth + b'"zebra"' + b"}" * depth


UNTIDY = {
    "byte order mark": lambda stdin: b"\xef\xbb\xbf" + stdin,
    "UTF-16": lambda stdin: stdin.decode().encode("utf-16"),
    "pretty, with CRLF": lambda stdin: json.dumps(json.loads(stdin), indent=2).replace("\n", "\r\n").encode(),
    "unknown keys": lambda stdin: b'{"new": [1], ' + stdin[1:],
    "lone surrogate": lambda stdin: stdin.replace(b"zebra", b"\\ud83d zebra"),
    "NUL": lambda stdin: stdin.replace(b"zebra", b"\\u0000\0 zebra"),
    "invalid UTF-8": lambda stdin: stdin.replace(b"zebra", b"\xff\xfe zebra"),
    "nested 200 deep": lambda stdin: stdin.replace(b'"zebra"', nested(200)),
    "odd timestamp": lambda stdin: stdin.replace(b'"timestamp": null', b'"timestamp": {"a": 1}'),
}


@pytest.mark.parametrize("form", UNTIDY)
def test_untidy_input_is_stored_like_clean_input(project, form):
    stdin = json.dumps(project.envelope("post_tool_use", toolName="t", toolResponse="zebra")).encode()
    assert not project.send("post_tool_use", UNTIDY[form](stdin)).warning
    assert len(project.exported()) == 1
    assert "zebra" in project.found("zebra")[0]


def test_text_survives_a_legacy_locale(project):
    env = project.env | {"PYTHONIOENCODING": "cp1252", "LC_ALL": "C"}
    stdin = json.dumps(project.envelope("agent_turn_end", userMessage="Đà Nẵng 🙂"), ensure_ascii=False).encode()
    project.hook("roo-runtime", "agent-turn-end", stdin, env=env)
    project.memory.drain()
    assert "Đà Nẵng 🙂" in project.text("search", "Nẵng", env=env)
    assert "Đà Nẵng 🙂" in project.ask("Đà Nẵng")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda stdin: stdin[:-9], "not valid JSON"),
        (lambda stdin: stdin.replace(b'"schemaVersion": 1', b'"schemaVersion": 2'), "schemaVersion 2"),
        (lambda stdin: stdin.replace(b"zebra", b"z" * limits.STDIN_BYTES), "over 8 MiB"),
        (lambda stdin: stdin.replace(b'"zebra"', nested(600)), "nested more than 500"),
        (lambda stdin: stdin.replace(b'"zebra"', nested(50_000)), "nested more than 500"),
    ],
)
def test_bad_input_is_refused_and_counted(project, spoil, cause):
    stdin = json.dumps(project.envelope("post_tool_use", toolName="t", toolResponse="zebra")).encode()
    assert_refused(project.send("post_tool_use", spoil(stdin)), cause)
    status = project.memory.status()
    assert status["rejected"] == 1
    assert status["pending"] == 0
    assert cause in status["last_error"]


def spoil_reference(project, reference, how):
    path = reference["path"]
    outside = project.root / "outside.json"
    outside.write_bytes(b'"zebra"')
    if how in ("symlink", "pipe"):
        os.unlink(path)
        if how == "symlink":
            os.symlink(outside, path)
        else:
            os.mkfifo(path)
    elif how == "symlinked folder":
        os.rename(project.root / ".roo", project.root / "real")
        os.symlink("real", project.root / ".roo")
    elif how == "too large":
        os.truncate(path, limits.FIELD_BYTES + 1)
    changes = {
        "outside": {"path": str(outside)},
        "dot dot": {"path": f"{os.path.dirname(path)}/../../outside.json"},
        "size": {"sizeBytes": 6},
        "hash": {"sha256": "0" * 64},
    }
    return reference | changes.get(how, {})


@pytest.mark.parametrize(
    ("how", "cause"),
    {
        "outside": "outside",
        "dot dot": "outside",
        "symlink": "symlink",
        "symlinked folder": "symlink",
        "pipe": "regular file",
        "size": "size",
        "hash": "hash",
        "too large": "128 MiB",
    }.items(),
)
def test_a_bad_reference_is_refused_and_counted(project, how, cause):
    reference = spoil_reference(project, project.reference(b'"zebra"'), how)
    assert_refused(project.tool(None, payloadReferences={"toolResponse": reference}), cause)
    assert project.exported() == []
    assert project.memory.status()["rejected"] == 1


def test_a_large_reference_is_taken_whole_before_the_host_deletes_it(project):
    text = "".join(f'line {number} "🙂"\n' for number in range(300_000)) + "the_very_end"
    reference = project.reference(json.dumps({"stdout": text}, ensure_ascii=False).encode())
    assert "partial" in project.tool(None, payloadReferences={"toolResponse": reference}).context
    os.unlink(reference["path"])
    assert project.contents()[0].endswith(f"stdout: {text}")
    assert project.found("the_very_end")


def test_no_way_in_lets_a_credential_touch_disk(project):
    block, lines = private_key()
    secrets = [random_text(20, seed) for seed in range(4)]
    filler = "x" * (limits.CHUNK_BYTES - 30)
    text = f"{filler} DB_PASSWORD={secrets[0]} pg://app:{secrets[1]}@db\n{block}\n"
    text += f"kumquat <private>{secrets[2]}</private>"
    previews = [project.tool({"out": text}, text, toolError=text).context, project.tool(text[len(filler) :]).context]
    project.turn(text, text, sessionId=f"token={secrets[3]}")
    previews.append(project.fire("run_start").warning + project.hook(f"password={secrets[0]}", "x", b"").warning)

    def assert_clean():
        everything = project.on_disk().decode(errors="ignore") + "".join(previews)
        assert not [secret for secret in secrets + lines if secret.lower() in everything.lower()]

    assert_clean()
    project.run("remember", text)
    project.run("import", "-", stdin=json.dumps({"source": "s", "content": text}).encode())
    assert_clean()
    assert len([content for content in project.contents() if "kumquat [REDACTED:private]" in content]) == 5
    assert project.found(secrets[0]) == []


def test_memory_does_not_feed_on_itself(project):
    project.turn("where is the zebra crossing?", "By the xylograph shop.")
    for number in range(20):
        project.memory.drain()
        block = project.ask("zebra crossing")
        assert "xylograph" in block
        echoed = block[:-40] if number == 7 else f"{block}<system-reminder>be brief</system-reminder>"
        project.turn(f"question {number}\n{echoed}", f"answer {number} {echoed}")
        project.tool(
            block.replace("membrick-memory", "x"),
            toolName=["membrick__search", "roo-memory__search", "workspace_memory_search"][number % 3],
        )
    project.tool("xylograph", "cd web && membrick search zebra | head")
    assert project.contents()[1:] == [f"User: question {number}\n\nAssistant: answer {number}" for number in range(20)]


def test_ignored_tools_and_paths_are_not_captured(cold):
    cold.configure('[capture]\nignore_tools = ["vault_*"]\nignore_paths = [".env*", "private/**", "@acme/**"]')
    cold.tool("x", toolName="vault_read")
    cold.tool("x", "cat api/.env.local | head")
    cold.tool("x", "git show HEAD:.env")
    cold.tool("x", "cat vendor/@acme/index.js")
    cold.tool("x", "*** Begin Patch\n*** Update File: draft\n*** Move to: .env\n*** End Patch")
    cold.tool("x", toolInput={"file_path": f"{cold.root}/private/a/b.txt"})
    cold.tool("kept", toolInput={"path": "README.md", "content": ".env"})
    assert len(cold.exported()) == 1
    assert cold.found("kept")
