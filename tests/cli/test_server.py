import json
import subprocess

import anyio
import pytest
from mcp import Client, StdioServerParameters

from support.project import MEMBRICK, wait_for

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
            (hit,) = (await call(server, "search", query="zebra", top_k=3, session_id="s", provider="rooagi_runtime"))[
                "results"
            ]
            assert (hit["contentCoverage"], hit["provenance"]["tool_use_id"]) == ("query_excerpt", "c1")
        pages, offset = [], 0
        while offset is not None:
            page = await call(one, "get_memory", memory_id=hit["id"], offset=offset)
            pages.append(page["content"])
            offset = page["next_offset"]
        assert len(pages) == 3 and "".join(pages) == project.memory.get(hit["id"]).content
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


async def test_bad_arguments_are_errors_that_name_the_cause(project):
    async with client(project) as server:
        listed = await server.list_tools()
        assert len(listed.model_dump_json(exclude_none=True)) < 6000 and len(listed.tools) == 7
        for tool in listed.tools:
            assert "root: Extra inputs" in await refusal(server, tool.name, root="/elsewhere")
            for required in tool.input_schema["required"]:
                assert f"{required}: Input should be a valid string" in await refusal(
                    server, tool.name, **{required: 7}
                )
        assert "top_k" in await refusal(server, "search", query="x", top_k=0)
        assert "not a time" in await refusal(server, "search", query="x", since="soon")
        assert "no memory has the id" in await refusal(server, "add_memory", content="x", supersedes_id="nope")
        assert "no tool" in await refusal(server, "forget")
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
    env, pipe, answers = cold.env | {"PYTHONIOENCODING": "cp1252"}, subprocess.PIPE, []
    with subprocess.Popen([MEMBRICK, "serve", "claude"], stdin=pipe, stdout=pipe, cwd=cold.root, env=env) as server:
        server.stdin.write(b"\xef\xbb\xbf")
        for request in requests:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **request}).encode() + b"\n")
            server.stdin.flush()
            answers += [json.loads(server.stdout.readline())] if "id" in request else []
        server.stdin.close()
        assert server.stdout.read() == b""
    assert [answer["id"] for answer in answers] == [1, 2, 3] and server.returncode == 0
    assert "Đà Nẵng 🙂 \ufffd" in answers[2]["result"]["structuredContent"]["results"][0]["content"]
