"""The `membrick` executable. Hosts wait for hooks and the server, so those start without loading the commands."""

import gc
import os
import sys

from membrick.cli import hosts


def main() -> None:
    args = sys.argv[1:]
    if args[:1] == ["--roo-runtime-hook"]:  # as the original registers itself
        args = ["hook", "roo-runtime", *args[1:]]
    if args[:1] == ["hook"] and args[1:] not in (["--help"], ["-h"]):
        gc.disable()  # the process is over before a collection would free anything
        from membrick.cli.hook.run import run

        run(args[1:])
    elif len(args) in (2, 3) and args[0] == "serve" and args[1] in hosts.names() and all(map(os.path.isdir, args[2:])):
        from membrick.cli.mcp import serve_stdio

        serve_stdio(*args[1:])
    else:
        gc.disable()
        from membrick.cli.commands import run as run_command

        run_command(args)
