"""The MCP server and its tools."""

import gc


def serve_stdio(host: str, root: str | None = None) -> None:
    """Run the MCP server for `host` over stdio until stdin closes, answering the handshake before the SDK is loaded.

    `root` is the workspace. With None, it is the one that the host names in each call, or else the current one.
    """
    from membrick.cli.mcp.greeting import greet

    unanswered = greet()
    gc.disable()  # collections make the SDK's import a tenth slower
    from membrick.cli.mcp.server import serve

    gc.enable()
    serve(host, root, unanswered)
