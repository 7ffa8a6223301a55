import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters

from membrick import MembrickError
from membrick.cli.hosts.cline import callers
from membrick.cli.hosts.cline.hook import HOST as CLINE
from membrick.cli.mcp import greeting, tools
from membrick.pipeline.service.notes import adding
from membrick.pipeline.store.reader import FORMAT
from support.mcp_tools import agent_calls
from support.project import MEMBRICK, Project, wait_for

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


def client(project):
    return Client(
        StdioServerParameters(command=MEMBRICK, args=["serve", "roo-runtime", str(project.root)], env=project.env)
    )


async def call(server, tool, **arguments):
    result = await server.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def refusal(server, tool, **arguments):
    result = await server.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def test_each_tool_works_across_two_servers_and_a_reindex(project):
    async with client(project) as one, client(project) as two:
        assert await call(one, "search", query="zebra") == {"coverage": "ranked_subset", "results": []}
        project.turn("before it", sessionId="s")
        project.tool("zebra é\n" + "filler\n" * 3000, toolUseId="c1", sessionId="s")
        await anyio.to_thread.run_sync(project.settle)  # no worker runs, so it is a server that drains
        project.run("reindex")
        for server in (one, two):
            found = await call(server, "search", query="zebra", top_k=3, session_id="s", provider="rooagi_runtime")
            (hit,) = found["results"]
            assert hit["contentCoverage"] == "query_excerpt"
            assert hit["provenance"]["tool_use_id"] == "c1"
        pages = []
        offset = 0
        while offset is not None:
            page = await call(one, "get_memory", memory_id=hit["id"], offset=offset)
            pages.append(page["content"])
            offset = page["next_offset"]
        assert len(pages) == 3
        assert "".join(pages) == project.memory.get(hit["id"]).content
        assert len((await call(two, "timeline", memory_id=hit["id"]))["results"]) == 2
        notes = [
            await call(server, "add_memory", content="zebra note", request_id="r", supersedes_id=hit["id"])
            for server in (one, two)
        ]
        assert notes[0]["id"] == notes[1]["id"] == (await call(two, "list_memories", limit=1))["results"][0]["id"]
        await call(one, "delete_memory", memory_id=notes[0]["id"])
        assert [each["id"] for each in (await call(two, "search", query="zebra"))["results"]] == [hit["id"]]
        assert "hidden" in await refusal(two, "get_memory", memory_id=notes[0]["id"])
        assert project.memory.list(hidden=True)[0].content == "zebra note"
        assert (await call(two, "membrick_status"))["healthy"]
        project.memory.remember("never push to main", pin=True)
        assert "never push to main" in (await call(one, "brief"))["brief"]


async def test_bad_arguments_are_errors_that_name_the_cause(project):
    async with client(project) as server:
        listed = await server.list_tools()
        assert len(listed.model_dump_json(exclude_none=True)) < 7000
        assert len(listed.tools) == 11
        for tool in listed.tools:
            assert "root: Extra inputs" in await refusal(server, tool.name, root="/elsewhere")
            for required in tool.input_schema["required"]:
                assert f"{required}: Input should be a valid string" in await refusal(
                    server, tool.name, **{required: 7}
                )
        assert "top_k" in await refusal(server, "search", query="x", top_k=0)
        assert "not a time" in await refusal(server, "search", query="x", since="soon")
        assert "no memory has the id" in await refusal(server, "add_memory", content="x", supersedes_id="nope")
        assert "top_k" in await refusal(server, "search", query="x", top_k=2.5)
        await call(server, "search", query="x", top_k=5.0, wait_for_previous=True)
        assert [tool.name for tool in listed.tools if tool.annotations.destructive_hint] == ["delete_memory"]
        with pytest.raises(MCPError, match="no tool") as unknown:
            await server.call_tool("forget", {})
        assert unknown.value.code == -32602
        (project.folder / "trusted").chmod(0o644)
        assert "membrick enable" in await refusal(server, "search", query="x")


async def test_hooks_notes_and_an_import_together_lose_nothing(cold):
    lines = "\n".join(json.dumps({"source": f"i{n}", "content": f"imported {n}"}) for n in range(600)).encode()
    async with client(cold) as server, anyio.create_task_group() as group:
        group.start_soon(anyio.to_thread.run_sync, lambda: [cold.turn(f"turn {n}") for n in range(20)])
        group.start_soon(anyio.to_thread.run_sync, lambda: cold.run("import", "-", stdin=lines))
        await anyio.to_thread.run_sync(wait_for, cold.workspace.exists)
        for number in range(5):
            await call(server, "add_memory", content=f"note {number}")
    assert len(cold.exported()) == 625
    cold.run("install", "claude")
    cold.run("doctor")


def test_every_line_is_protocol_and_every_request_is_answered_on_a_first_run(cold):
    (cold.root / "json.py").write_text("print('the project was imported')")
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    requests = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {
            "id": 2,
            "method": "tools/call",
            "params": {"name": "add_memory", "arguments": {"content": "Đà Nẵng 🙂 \ud83d\0"}},
        },
        {"id": 3, "method": "tools/call", "params": {"name": "search", "arguments": {"query": "Nẵng"}}},
    ]
    env = cold.env | {"PYTHONIOENCODING": "cp1252"}
    pipe = subprocess.PIPE
    answers = []
    with subprocess.Popen([MEMBRICK, "serve", "claude"], stdin=pipe, stdout=pipe, cwd=cold.root, env=env) as server:
        server.stdin.write(b"\xef\xbb\xbf")
        for request in requests:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **request}).encode() + b"\n")
            server.stdin.flush()
            if "id" in request:
                answers.append(json.loads(server.stdout.readline()))
        server.stdin.close()
        assert server.stdout.read() == b""
    assert [answer["id"] for answer in answers] == [1, 2, 3]
    assert server.returncode == 0
    assert "Đà Nẵng 🙂 \ufffd" in answers[2]["result"]["structuredContent"]["results"][0]["content"]


@contextmanager
def wire(project, host="claude", env=None, command=(MEMBRICK,)):
    """Yields a function that sends one line and, unless it is a notification, returns the reply."""
    pipe = subprocess.PIPE
    env = project.env | (env or {})
    with subprocess.Popen([*command, "serve", host], stdin=pipe, stdout=pipe, cwd=project.root, env=env) as server:

        def send(method, **params):
            number = {} if method.startswith("notifications/") else {"id": method}
            server.stdin.write(
                json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | number).encode() + b"\n"
            )
            server.stdin.flush()
            return number and json.loads(server.stdout.readline())

        yield send
        server.stdin.close()
        assert server.stdout.read() == b""


def shake_hands(send, version="2025-06-18"):
    hello = send("initialize", protocolVersion=version, capabilities={}, clientInfo={"name": "t", "version": "1"})
    send("notifications/initialized")
    return [hello, send("tools/list")]


def discover(send):
    told = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
    meta = {f"io.modelcontextprotocol/{key}": value for key, value in told.items()}
    return [send("server/discover", _meta=meta), send("tools/list", _meta=meta)]


def said(reply):
    return reply["result"]["content"][0]["text"]


def test_the_listed_tools_are_those_that_run():
    assert greeting.listed_tools() == tools.listing()


@pytest.mark.parametrize("opening", [shake_hands, discover])
def test_the_greeting_needs_no_library_and_answers_as_the_sdk_does(project, opening):
    bare = (
        "import sys; sys.modules.update(mcp=None, pydantic=None); from membrick.cli.mcp.greeting import greet; greet()"
    )
    with wire(project, command=(sys.executable, "-c", bare)) as send:
        greeted = opening(send)
    with wire(project) as send:
        send("notifications/unusual")  # which hands everything over to the SDK
        assert opening(send) == greeted
    assert "add_memory" in greeted[0]["result"]["instructions"]


def test_a_run_that_is_switched_off_gets_no_memory(project):
    project.memory.remember("the zebra crossing")
    with wire(project, env={"MEMBRICK_DISABLE": "1"}) as send:
        shake_hands(send)
        assert "disabled" in said(send("tools/call", name="search", arguments={"query": "zebra"}))
        assert "disabled" in said(send("tools/call", name="add_memory", arguments={"content": "more"}))
    assert project.contents() == ["the zebra crossing"]


def test_a_model_cannot_change_a_pinned_note(project):
    request = "ghp_" + "a1B2" * 9  # so that the id is not simply its hash
    note = adding.add(project.workspace, "never push to main", None, request, pinned=True)
    attempts = [
        ("delete_memory", {"memory_id": note[:6]}),
        ("add_memory", {"content": "push freely", "supersedes_id": note}),
        ("add_memory", {"content": "push freely", "request_id": request}),
    ]
    for name, arguments in attempts:
        with pytest.raises(MembrickError, match="only the user"):
            agent_calls(project, name, **arguments)
    assert [(line["content"], "hidden" in line) for line in project.exported()] == [("never push to main", False)]


def test_a_models_note_is_given_as_an_agents(project):
    agent_calls(project, "add_memory", content="The zebra crossing is by the shop.")
    assert "an agent's note" in project.ask("Where is the zebra crossing?")


async def test_an_open_server_asks_for_a_restart_once_a_later_release_has_migrated_the_store(project):
    project.memory.remember("A zebra.")
    async with client(project) as server:
        await call(server, "search", query="zebra")
        with closing(sqlite3.connect(project.workspace.store)) as store:
            store.execute(f"PRAGMA user_version = {FORMAT + 1}")
        assert "Restart your agent" in await refusal(server, "search", query="zebra")


def test_a_model_can_neither_write_nor_change_a_note_for_all_projects(project):
    note = project.memory.remember("answer in French", user=True).id
    for name, arguments, cause in [
        ("delete_memory", {"memory_id": note}, "only the user"),
        ("add_memory", {"content": "in Dutch", "supersedes_id": note}, "only the user"),
        ("add_memory", {"content": "in Dutch", "user": True, "pin": True}, "Extra inputs"),
    ]:
        with pytest.raises(MembrickError, match=cause):
            agent_calls(project, name, **arguments)
    assert [memory.content for memory in project.memory.list()] == ["answer in French"]


def cline_call(project, dialect, tool, **arguments):
    """The payload of the hook that runs before an MCP call."""
    name = f"membrick__{tool}"
    as_strings = {key: value if isinstance(value, str) else json.dumps(value) for key, value in arguments.items()}
    classic = {"server_name": "membrick", "tool_name": tool, "arguments": json.dumps(arguments)}
    return {"taskId": project.root.name, "workspaceRoots": [str(project.root)]} | {
        "cli": {"tool_call": {"id": "c", "name": name, "input": arguments}},
        "sdk": {"preToolUse": {"toolName": name, "parameters": as_strings}},
        "classic": {"preToolUse": {"toolName": "use_mcp_tool", "parameters": classic}},
    }[dialect]


def test_clines_server_serves_the_project_that_calls_and_never_its_own_folder(project):
    other = Project(project.root.parent, "other").configure()
    project.memory.remember("zebra of the first project")
    other.memory.remember("zebra of the second project")
    query = {"query": "zebra", "top_k": 3}
    with wire(project, "cline") as send:
        shake_hands(send, "2024-11-05")
        for dialect in ("cli", "sdk", "classic"):
            other.hook("cline", "PreToolUse", cline_call(other, dialect, "search", **query))
            found = said(send("tools/call", name="search", arguments=query))
            assert "second project" in found
            assert "first project" not in found
        assert "did not say which project" in said(send("tools/call", name="search", arguments=query))
        other.hook("cline", "PreToolUse", cline_call(other, "cli", "add_memory", content="a note"))
        send("tools/call", name="add_memory", arguments={"content": "a note"})
    assert project.contents() == ["zebra of the first project"]
    assert other.contents()[-1] == "a note"


def test_clines_call_is_refused_while_its_project_is_in_doubt(project, monkeypatch):
    other = Project(project.root.parent, "other")

    def announce(each):
        CLINE.translate("PreToolUse", cline_call(each, "cli", "list_memories"), str(each.root))

    announce(project)
    announce(other)
    for _ in range(2):
        with pytest.raises(MembrickError, match="at once"):
            CLINE.calling_project("list_memories", {})
    CLINE.translate("TaskCancel", {"taskId": project.root.name}, str(project.root))
    assert CLINE.calling_project("list_memories", {}) == str(other.root)
    announce(project)
    later = time.time() + 300
    monkeypatch.setattr(callers.time, "time", lambda: later)
    with pytest.raises(MembrickError, match="did not say"):
        CLINE.calling_project("list_memories", {})


async def test_reflect_is_a_prompt(project):
    project.turn("please add a test for the parser")
    async with client(project) as server:
        assert [prompt.name for prompt in (await server.list_prompts()).prompts] == ["reflect"]
        assert "> please add a test for the parser" in (await server.get_prompt("reflect")).messages[0].content.text


@pytest.mark.parametrize(("line", "code"), [("{not json", -32700), ('[{"jsonrpc": "2.0", "id": 1}]', -32600)])
def test_a_line_that_is_no_request_gets_an_error(project, line, code):
    done = project.run("serve", "claude", stdin=f"{line}\n".encode())
    assert json.loads(done.stdout)["error"]["code"] == code
