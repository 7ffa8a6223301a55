"""The `membrick` executable. A hook is told apart here, before any framework loads."""

import gc
import sys


def main() -> None:
    args = sys.argv[1:]
    if args[:1] == ["--roo-runtime-hook"]:  # as the original registers itself
        args = ["hook", "roo-runtime", *args[1:]]
    if args[:1] == ["hook"] and args[1:] != ["--help"]:
        gc.disable()  # the process is over before a collection would free anything
        from .hook import run

        run(args[1:])
    else:
        from .commands import run as run_command

        run_command(args)
