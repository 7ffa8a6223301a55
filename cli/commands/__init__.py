"""The commands, on Typer. Exit 0 is success, 1 a failure with its cause and remedy on stderr, and 2 bad usage."""

import gc
import importlib
import io
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from membrick import __version__
from membrick.cli.commands.options import Root
from membrick.stages.redact import messages

# Each command under its heading in the help, with its module in this folder. Only the one that is run is loaded.
SECTIONS = {
    "Set up": {
        "install": "setup",
        "uninstall": "setup",
        "enable": "setup",
        "disable": "setup",
        "doctor": "doctor",
        "demo": "demo",
        "model": "model",
    },
    "Look": {
        "status": "overview",
        "ui": "ui",
        "search": "memories",
        "list": "memories",
        "show": "memories",
        "timeline": "memories",
        "sessions": "sessions",
        "session": "sessions",
    },
    "See what agents are given": {"brief": "context", "recall": "context", "injected": "context"},
    "Write and erase": {
        "remember": "notes",
        "rules": "rules",
        "reflect": "notes",
        "pin": "notes",
        "unpin": "notes",
        "hide": "forget",
        "restore": "forget",
        "forget": "forget",
        "rescan": "rescan",
    },
    "Share": {"share": "share", "team": "team", "sync": "sync", "projects": "projects"},
    "Move and keep": {"import": "transfer", "export": "transfer", "backup": "backup", "repair": "backup"},
    "Operate": {"queue": "queue", "worker": "processes", "reindex": "processes", "scripts": "scripts"},
    "Called by hosts": {"hook": "processes", "serve": "processes"},
}
_MODULES = {command: module for section in SECTIONS.values() for command, module in section.items()}
_WITH_SUBCOMMANDS = ("model", "projects", "queue", "rules", "scripts", "team")
_HELP = """Local, lasting memory for coding agents. In your project, start with:

\b
  membrick install --all    connect the agents on this machine
  membrick status           see that it works"""


class _SectionedGroup(TyperGroup):
    """The top-level `membrick` command, whose help lists the commands under the headings of `SECTIONS`."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Write each heading to the help, and under it each command's name and the first sentence of its help."""
        for heading, names in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(f"{name:<9}", (self.commands[name].help or "").split(". ")[0].rstrip(".")) for name in names]
                )


def _print_version(wanted: bool) -> None:
    """Print Membrick's version and exit, if `--version` was given (`wanted`)."""
    if wanted:
        print(f"membrick {__version__}")
        raise typer.Exit


def _options(
    root: Root = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Only declares the options that may come before a command."""


def build(only: str = "") -> typer.Typer:
    """Return the Typer app with all commands, or, if `only` names a command, just those defined in the same module."""
    app = typer.Typer(
        cls=_SectionedGroup,
        help=_HELP,
        epilog="`membrick help COMMAND` gives a command's options and an example.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_options)
    for module in [_MODULES[only]] if only in _MODULES else dict.fromkeys(_MODULES.values()):
        commands = importlib.import_module(f"{__name__}.{module}").app
        app.add_typer(commands, **({"name": module} if module in _WITH_SUBCOMMANDS else {}))  # type: ignore[arg-type]
    return app


def run(args: list[str]) -> None:
    """Run the command that `args` name, and turn any failure into one line on stderr and exit code 1."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    if args[:1] == ["help"]:
        args = [*args[1:], "--help"]
    try:
        app = build(args[0] if args else "")
        gc.freeze()  # `main` held collections off for the imports, and what they made is never garbage
        gc.enable()
        app(args, prog_name="membrick")
    except BrokenPipeError:  # as under `| head`
        os._exit(0)
    except Exception as error:
        print(f"membrick: {messages.error_line(error)}", file=sys.stderr)
        sys.exit(1)
