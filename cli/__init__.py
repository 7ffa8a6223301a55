"""The entry point, the hook, the hosts, the commands and the MCP server."""
