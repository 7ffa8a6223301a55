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
from membrick.stages.printable import sanitize_for_agent
from membrick.stages.redact import messages
from membrick.stages.text import encode

_REFLECT = types.Prompt(
    name="reflect",
    description="Propose rules and note decisions from this project's recent sessions",
    arguments=[types.PromptArgument(name="since", description="A date, or an age such as 2w", required=False)],
)
_NOTHING_TO_REFLECT_ON = "Membrick has no new prompts to reflect on in this project. Tell me so."
_DEFUSED_RESULT_KEYS = ("brief", "text")  # results that are blocks of ours, whose stored text is defused already
_UPGRADED = "Membrick was upgraded while this server ran. Restart your agent."
_FIRST_DRAIN_SECONDS = 0.25  # so that the host's first requests do not wait for the pipeline's imports


def serve(host: str, root: str | None, first_lines: list[bytes]) -> None:
    """Run the MCP server for `host` over stdio until stdin closes.

    `first_lines` were taken from stdin before the SDK was loaded, and are handled before the rest.
    """
    projects = _Projects(hosts.load(host), root)
    code_at_start = process.installed_code()

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        """Answer `tools/list` with the definition of every tool."""
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in greeting.listed_tools()])

    async def call_tool(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        """Answer `tools/call` by running the tool in a thread. A tool's failure becomes a result marked as an error."""
        if params.name not in tools.TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"there is no tool called {params.name[:40]!r}")
        try:
            data = await anyio.to_thread.run_sync(projects.run, params.name, params.arguments or {})
        except Exception as error:
            was_upgraded = process.installed_code() != code_at_start
            cause = _UPGRADED if was_upgraded else sanitize_for_agent(messages.error_line(error))
            return types.CallToolResult(content=[types.TextContent(text=cause)], is_error=True)
        return types.CallToolResult(
            content=[types.TextContent(text=json.dumps(data, ensure_ascii=False))], structured_content=data
        )

    async def list_prompts(_context: object, _params: object) -> types.ListPromptsResult:
        """Answer `prompts/list` with the only prompt, `reflect`."""
        return types.ListPromptsResult(prompts=[_REFLECT])

    async def get_prompt(_context: object, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        """Answer `prompts/get` with the text of the `reflect` prompt, or raise for any other name."""
        if params.name != _REFLECT.name:
            raise MCPError(types.INVALID_PARAMS, f"there is no prompt called {params.name[:40]!r}")
        try:
            task = await anyio.to_thread.run_sync(projects.reflect, (params.arguments or {}).get("since") or None)
        except MembrickError as error:
            raise MCPError(types.INVALID_PARAMS, messages.error_line(error)) from None
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=types.TextContent(text=task))])

    async def main() -> None:
        """Run the SDK's server on stdio until stdin closes, and meanwhile drain the queues that have no worker."""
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
    """Runs each MCP call in its workspace: the one on the command line, the one that the host names, or the current.

    `served` lists the roots of the workspaces used so far, whose queues the server drains.
    """

    def __init__(self, host: Host, root: str | None) -> None:
        self._provider = host.provider
        self._calling_project = None if root else host.calling_project
        self._root = root if root and host.exact_root else find_root(root or ".")  # as its hooks do
        self.served = [] if self._calling_project else [self._root]

    def run(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Run the MCP tool `name` in the workspace that the call comes from. Return its result, made safe for an agent.

        Every tool but the status needs the workspace to be trusted, and memory to be switched on.
        """
        from membrick.pipeline.service.api import MemoryService

        workspace = Workspace(self._calling_project(name, arguments) if self._calling_project else self._root)
        if workspace.root not in self.served:
            self.served.append(workspace.root)
        tool = tools.parse(name, arguments)
        if not isinstance(tool, tools.Status):
            workspace.require_trust()
            self._require_enabled(workspace)
        result = tool.run(MemoryService(workspace.root))
        return {
            key: value if key in _DEFUSED_RESULT_KEYS else sanitize_for_agent(value) for key, value in result.items()
        }

    def reflect(self, since: str | None) -> str:
        """Return the `reflect` prompt's text, which asks the agent to propose rules and notes from recent sessions."""
        from membrick.pipeline.service.api import MemoryService

        if self._calling_project:
            raise MembrickError("this host does not say which project a prompt is for", "Run `membrick reflect` there.")
        self._require_enabled(Workspace(self._root))
        return MemoryService(self._root).reflect(since=since) or _NOTHING_TO_REFLECT_ON

    def _require_enabled(self, workspace: Workspace) -> None:
        """Raise if memory is switched off for this host in the workspace, or by `MEMBRICK_DISABLE`."""
        cause = "memory is disabled for this host in this workspace"
        if is_disabled_for_this_run():
            raise MembrickError(cause, "MEMBRICK_DISABLE is set for this run.")
        if not workspace.enabled(self._provider):
            raise MembrickError(cause, "The user can run `membrick enable`.")


class _Requests(io.TextIOWrapper):
    """The server's stdin, cleaned for the SDK. A malformed line, which the SDK would ignore, gets an error reply."""

    def __init__(self, first_lines: list[bytes], replies: "_Replies") -> None:
        """Wrap stdin so that `first_lines` are read before it. Errors for malformed lines are sent to `replies`."""
        super().__init__(sys.stdin.buffer, encoding="utf-8", errors="replace")
        self._first_lines = (line.decode(errors="replace") for line in first_lines)
        self._replies = replies

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        """Return the client's next valid JSON-RPC message as a line, skipping any others; "" at the end of input."""
        while line := next(self._first_lines, "") or super().readline(size):
            if line.strip() and (message := self._parse(line.removeprefix("\ufeff"))):
                # Without lone surrogates, for which the SDK refuses a request. A model's cut-off emoji is one.
                return encode(json.dumps(message, ensure_ascii=False)).decode() + "\n"
        return ""

    def _parse(self, line: str) -> dict[str, Any] | None:
        """Return the JSON-RPC message in a line. If it holds none, send the client an error and return None."""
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
    """The server's stdout. It sends stray prints to stderr, and drops the SDK's second answer to the handshake."""

    def __init__(self) -> None:
        """Keep a private copy of stdout for the replies, and point the process's own stdout at stderr."""
        super().__init__(os.fdopen(os.dup(1), "wb"), encoding="utf-8", newline="\n")
        self._writing = threading.Lock()
        os.dup2(2, 1)

    def write(self, line: str, /) -> int:
        """Write a line to the client and return its length.

        The SDK's reply to the replayed `initialize` request is dropped, since `greet` has already answered it.
        """
        is_replayed = greeting.REPLAY_ID in line and json.loads(line).get("id") == greeting.REPLAY_ID
        with self._writing:
            return len(line) if is_replayed else super().write(line)

    def flush(self) -> None:
        """Flush the replies to the client, waiting for any other thread that is writing one."""
        with self._writing:
            super().flush()

    def send_error(self, request_id: object, code: int, message: str) -> None:
        """Send the client a JSON-RPC error for a request that the SDK will not see."""
        self.write(json.dumps({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}) + "\n")
        self.flush()


async def _stand_in_for_worker(roots: list[str], stop: threading.Event) -> None:
    """Store and index the queued events of each workspace in `roots` whenever it has no background worker to do so.

    Begin shortly after start-up, and repeat until `stop` is set.
    """
    await anyio.sleep(_FIRST_DRAIN_SECONDS)
    from membrick.pipeline.worker import loop
    from membrick.pipeline.worker.stand_in import ServerWorkerPolicy

    await loop.run(ServerWorkerPolicy(roots), stop)
