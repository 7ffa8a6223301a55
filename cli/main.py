"""The `membrick` executable. Hosts wait for hooks and the server, so those start without loading the commands."""

import gc
import os
import sys


def main() -> None:
    """Run a hook, the MCP server or a command, as the process's arguments say, importing only the one needed."""
    args = sys.argv[1:]
    if args[:1] == ["--roo-runtime-hook"]:  # as the original registers itself
        args = ["hook", "roo-runtime", *args[1:]]
    if args[:1] == ["hook"] and args[1:] not in (["--help"], ["-h"]):
        gc.disable()  # the process is over before a collection would free anything
        from membrick.cli.hook import finder

        finder.install()
        from membrick.cli.hook.run import run

        run(args[1:])
    elif _starts_the_server(args):
        from membrick.cli.mcp import serve_stdio

        serve_stdio(*args[1:])
    else:
        gc.disable()
        from membrick.cli.commands import run as run_command

        try:
            run_command(args)
        finally:
            gc.freeze()  # or Python would look through every object once more on its way out


def _starts_the_server(args: list[str]) -> bool:
    """Return True if `args` are `serve HOST [ROOT]`, the command line that agent hosts use to start the MCP server."""
    from membrick.cli import hosts

    return len(args) in (2, 3) and args[0] == "serve" and args[1] in hosts.names() and all(map(os.path.isdir, args[2:]))
