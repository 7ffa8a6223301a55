"""The commands, on Typer. Exit 0 is success, 1 a failure with its cause and remedy on stderr, and 2 bad usage."""

import importlib
import io
import os
import pkgutil
import sys
from typing import Annotated

import typer

from membrick import __version__
from membrick.cli.commands import model, queue, scripts
from membrick.cli.commands.options import Root
from membrick.stages.redact import messages

app = typer.Typer(
    help="Local, lasting memory for coding agents. Example: membrick install claude",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in pkgutil.iter_modules(__path__):
    _group = getattr(importlib.import_module(f"{__name__}.{_module.name}"), "app", None)
    if _group is not None and _module.name not in ("model", "queue", "scripts"):
        app.add_typer(_group)
app.add_typer(model.app, name="model")
app.add_typer(queue.app, name="queue")
app.add_typer(scripts.app, name="scripts")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"membrick {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    root: Root = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Only declares the options that may come before a command."""


def run(args: list[str]) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(args, prog_name="membrick")
    except BrokenPipeError:  # as under `| head`
        os._exit(0)
    except Exception as error:
        print(f"membrick: {messages.one_line(error)}", file=sys.stderr)
        sys.exit(1)
