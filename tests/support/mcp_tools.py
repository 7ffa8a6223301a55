"""Membrick's MCP tools, called with no server."""

from membrick.cli.mcp import tools


def agent_calls(project, tool, **arguments):
    """Run an MCP tool on the project's memory in this process, as an agent's call would, and return its result."""
    return tools.parse(tool, arguments).run(project.memory)
