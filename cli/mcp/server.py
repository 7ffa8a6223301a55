"""The MCP server, over stdio. No argument of a tool selects the workspace."""

import io
import json
import os
import sys
import threading
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from membrick import __version__
from membrick.cli import hosts
from membrick.cli.mcp import greeting, tools
from membrick.cli.protocols.host import Host
from membrick.config.base.errors import MembrickError
from membrick.config.roots import find_root
from membrick.config.workspace import Workspace, is_disabled_for_this_run
from membrick.pipeline.worker import process
from membrick.stages.printable import for_an_agent
from membrick.stages.redact import messages
from membrick.stages.text import encode

_REFLECT = types.Prompt(
    name="reflect",
    description="Propose rules and note decisions from this project's recent sessions",
    arguments=[types.PromptArgument(name="since", description="A date, or an age such as 2w", required=False)],
)
_NOTHING_TO_REFLECT_ON = "Membrick has no new prompts to reflect on in this project. Tell me so."
_BLOCKS = ("brief", "text")  # results that are blocks of ours, whose stored text is defused already
_UPGRADED = "Membrick was upgraded while this server ran. Restart your agent."
_FIRST_DRAIN_SECONDS = 0.25  # so that the host's first requests do not wait for the pipeline's imports


def serve(host: str, root: str | None, first_lines: list[bytes]) -> None:
    """Runs the MCP server until stdin closes.

    `first_lines` were taken from stdin by the greeting.
    """
    projects = _Projects(hosts.load(host), root)
    code = process.installed_code()

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in greeting.listed_tools()])

    async def call_tool(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in tools.TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"there is no tool called {params.name[:40]!r}")
        try:
            data = await anyio.to_thread.run_sync(projects.run, params.name, params.arguments or {})
        except Exception as error:
            cause = for_an_agent(messages.one_line(error)) if process.installed_code() == code else _UPGRADED
            return types.CallToolResult(content=[types.TextContent(text=cause)], is_error=True)
        return types.CallToolResult(
            content=[types.TextContent(text=json.dumps(data, ensure_ascii=False))], structured_content=data
        )

    async def list_prompts(_context: object, _params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[_REFLECT])

    async def get_prompt(_context: object, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name != _REFLECT.name:
            raise MCPError(types.INVALID_PARAMS, f"there is no prompt called {params.name[:40]!r}")
        try:
            task = await anyio.to_thread.run_sync(projects.reflect, (params.arguments or {}).get("since") or None)
        except MembrickError as error:
            raise MCPError(types.INVALID_PARAMS, messages.one_line(error)) from None
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=types.TextContent(text=task))])

    async def main() -> None:
        server: Server[Any] = Server(
            greeting.NAME,
            version=__version__,
            instructions=greeting.INSTRUCTIONS,
            on_list_tools=list_tools,
            on_call_tool=call_tool,
            on_list_prompts=list_prompts,
            on_get_prompt=get_prompt,
        )
        replies = _Replies()
        wire = stdio_server(anyio.wrap_file(_Requests(first_lines, replies)), anyio.wrap_file(replies))
        async with wire as (reading, writing), anyio.create_task_group() as group:
            stop = threading.Event()
            group.start_soon(_stand_in_for_worker, projects.served, stop)
            await server.run(reading, writing, server.create_initialization_options())
            stop.set()
            group.cancel_scope.cancel()

    anyio.run(main)


class _Projects:
    """Runs each call in its workspace: the one on the command line, the one that the host names, or the current one."""

    def __init__(self, host: Host, root: str | None) -> None:
        self._provider = host.provider
        self._calling_project = None if root else host.calling_project
        self._root = root if root and host.exact_root else find_root(root or ".")  # as its hooks do
        self.served = [] if self._calling_project else [self._root]

    def run(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Runs one tool call in the project that it comes from."""
        from membrick.pipeline.service.api import MemoryService

        workspace = Workspace(self._calling_project(name, arguments) if self._calling_project else self._root)
        if workspace.root not in self.served:
            self.served.append(workspace.root)
        tool = tools.parse(name, arguments)
        if not isinstance(tool, tools.Status):
            workspace.require_trust()
            self._require_enabled(workspace)
        result = tool.run(MemoryService(workspace.root))
        return {key: value if key in _BLOCKS else for_an_agent(value) for key, value in result.items()}

    def reflect(self, since: str | None) -> str:
        """The task of the `reflect` prompt."""
        from membrick.pipeline.service.api import MemoryService

        if self._calling_project:
            raise MembrickError("this host does not say which project a prompt is for", "Run `membrick reflect` there.")
        self._require_enabled(Workspace(self._root))
        return MemoryService(self._root).reflect(since=since) or _NOTHING_TO_REFLECT_ON

    def _require_enabled(self, workspace: Workspace) -> None:
        cause = "memory is disabled for this host in this workspace"
        if is_disabled_for_this_run():
            raise MembrickError(cause, "MEMBRICK_DISABLE is set for this run.")
        if not workspace.enabled(self._provider):
            raise MembrickError(cause, "The user can run `membrick enable`.")


class _Requests(io.TextIOWrapper):
    """The client's lines, as the SDK can take them. A line that it would pass over in silence is answered here."""

    def __init__(self, first_lines: list[bytes], replies: "_Replies") -> None:
        super().__init__(sys.stdin.buffer, encoding="utf-8", errors="replace")
        self._first_lines = (line.decode(errors="replace") for line in first_lines)
        self._replies = replies

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        while line := next(self._first_lines, "") or super().readline(size):
            if line.strip() and (message := self._parse(line.removeprefix("\ufeff"))):
                # Without lone surrogates, for which the SDK refuses a request. A model's cut-off emoji is one.
                return encode(json.dumps(message, ensure_ascii=False)).decode() + "\n"
        return ""

    def _parse(self, line: str) -> dict[str, Any] | None:
        """The message in a line; or None, once the client has been told what is wrong with it."""
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            self._replies.send_error(None, types.PARSE_ERROR, "that line is not valid JSON")
            return None
        if not isinstance(message, dict):
            self._replies.send_error(
                None, types.INVALID_REQUEST, "send one JSON object to a line; batches are not taken"
            )
        elif message.get("jsonrpc") != "2.0" or not message.keys() & {"method", "result", "error"}:
            request_id = message.get("id") if isinstance(message.get("id"), int | str) else None
            self._replies.send_error(request_id, types.INVALID_REQUEST, "that is not a JSON-RPC 2.0 message")
        else:
            return message
        return None


class _Replies(io.TextIOWrapper):
    """Takes stdout for itself, so that a stray print goes to stderr, and drops the second answer to the handshake."""

    def __init__(self) -> None:
        super().__init__(os.fdopen(os.dup(1), "wb"), encoding="utf-8", newline="\n")
        self._writing = threading.Lock()
        os.dup2(2, 1)

    def write(self, line: str, /) -> int:
        is_replayed = greeting.REPLAY_ID in line and json.loads(line).get("id") == greeting.REPLAY_ID
        with self._writing:
            return len(line) if is_replayed else super().write(line)

    def flush(self) -> None:
        with self._writing:
            super().flush()

    def send_error(self, request_id: object, code: int, message: str) -> None:
        """Answers a request that the SDK will not see."""
        self.write(json.dumps({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}) + "\n")
        self.flush()


async def _stand_in_for_worker(roots: list[str], stop: threading.Event) -> None:
    await anyio.sleep(_FIRST_DRAIN_SECONDS)
    from membrick.pipeline.worker import loop
    from membrick.pipeline.worker.stand_in import ServerWorkerPolicy

    await loop.run(ServerWorkerPolicy(roots), stop)
