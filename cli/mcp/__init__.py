"""The MCP server and its tools."""

import gc


def serve_stdio(host: str, root: str | None = None) -> None:
    from membrick.cli.mcp.greeting import greet

    unanswered = greet()
    gc.disable()  # collections make the SDK's import a tenth slower
    from membrick.cli.mcp.server import serve

    gc.enable()
    serve(host, root, unanswered)
