"""The MCP server, over stdio. Only the command line selects the workspace."""

import io
import json
import sys
import threading
from contextlib import suppress
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from membrick import __version__
from membrick.cli import hosts
from membrick.cli.mcp import tools
from membrick.config.base.errors import InputError, MembrickError
from membrick.config.roots import find_root
from membrick.config.workspace import Workspace
from membrick.stages.redact import messages
from membrick.stages.text import encode

_FIRST_DRAIN_SECONDS = 0.25  # so that the host's first requests do not wait for the pipeline's imports


def serve_stdio(host: str, root: str | None = None) -> None:
    """Codex waits only a second for a server's tools, so the pipeline is not imported until it is needed."""
    workspace = Workspace(root if root and hosts.load(host).exact_root else find_root(root or "."))  # as its hooks do
    provider = hosts.load(host).provider

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(tool) for tool in tools.TOOLS.values()])

    async def call_tool(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            data = await anyio.to_thread.run_sync(_run, workspace, provider, params.name, params.arguments or {})
        except Exception as error:
            return types.CallToolResult(content=[types.TextContent(text=messages.one_line(error))], is_error=True)
        return types.CallToolResult(
            content=[types.TextContent(text=json.dumps(data, ensure_ascii=False))], structured_content=data
        )

    async def main() -> None:
        server: Server[Any] = Server("membrick", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
        requests = anyio.wrap_file(_Requests(sys.stdin.buffer, encoding="utf-8-sig", errors="replace"))
        async with stdio_server(stdin=requests) as (reading, writing), anyio.create_task_group() as group:
            stop = threading.Event()
            group.start_soon(_stand_in_for_worker, workspace, stop)
            await server.run(reading, writing, server.create_initialization_options())
            stop.set()
            group.cancel_scope.cancel()

    anyio.run(main)


class _Requests(io.TextIOWrapper):
    """The SDK refuses a request with a lone surrogate in it, which a model's cut-off emoji easily is."""

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        line = super().readline(size).removeprefix("\ufeff")
        if "\\ud" in line.lower():
            with suppress(ValueError, RecursionError):
                return encode(json.dumps(json.loads(line), ensure_ascii=False)).decode() + "\n"
        return line


def _listed(tool: type[tools.Tool]) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool.read_only, destructive_hint=False, open_world_hint=False)
    return types.Tool(
        name=tool.name, description=tool.__doc__, input_schema=tools.input_schema(tool), annotations=hints
    )


def _run(workspace: Workspace, provider: str, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    from membrick.pipeline.service.api import MemoryService

    if name not in tools.TOOLS:
        raise InputError(f"there is no tool called {name[:40]!r}")
    try:
        tool = tools.TOOLS[name].model_validate(arguments)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise InputError(f"bad arguments: {'; '.join(faults)}") from None
    if not isinstance(tool, tools.Status):
        workspace.require_trust()
        if not workspace.enabled(provider):
            raise MembrickError(
                "memory is disabled for this host in this workspace", "The user can run `membrick enable`."
            )
    return tool.run(MemoryService(workspace.root))


async def _stand_in_for_worker(workspace: Workspace, stop: threading.Event) -> None:
    await anyio.sleep(_FIRST_DRAIN_SECONDS)
    from membrick.pipeline.worker import loop
    from membrick.pipeline.worker.stand_in import StandIn

    await loop.run(StandIn(workspace), stop)
