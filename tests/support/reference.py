"""docs/reference.md, from the commands' own help. `make docs` writes it."""

from pathlib import Path

import typer.main

from membrick.cli.commands import build

PAGE = Path(__file__).parents[2] / "docs/reference.md"
_WIDTH = 110
_INTRODUCTION = """# Command reference

`make docs` writes this page from the commands' own help. [Commands](commands.md) has the conventions and the formats.
"""


def contexts(command=None, name="membrick", parent=None):
    """Yield the help context of each command and each group of commands, starting with `membrick` itself."""
    command = command or typer.main.get_command(build())
    settings = command.context_settings | {"terminal_width": _WIDTH}
    context = command.context_class(command, info_name=name, parent=parent, **settings)
    yield context
    for child_name, child in getattr(command, "commands", {}).items():
        yield from contexts(child, child_name, context)


def text():
    """Return the Markdown that docs/reference.md should hold."""
    top, *rest = contexts()
    sections = [
        f"## {each.command_path.removeprefix('membrick ')}\n\n{_help(each)}"
        for each in rest
        if not hasattr(each.command, "commands") or each.command.invoke_without_command
    ]
    return "\n".join([_INTRODUCTION, _help(top), *sections])


def _help(context):
    """Return a command's help as a fenced block."""
    return f"```text\n{context.get_help()}\n```\n"


if __name__ == "__main__":
    PAGE.write_text(text())
