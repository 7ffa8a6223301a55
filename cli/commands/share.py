"""`membrick share`"""

import os
from typing import Annotated

import typer

from membrick.cli.commands import output
from membrick.cli.commands.options import AsJson, Root, service_at
from membrick.cli.commands.usage import Commands

app = Commands()


@app.command(epilog="Example: membrick share 7k2m")
def share(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Notes, from rules, list or search.")],
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Write notes to .membrick-team, for you to commit and push. It also runs `team on` for you."""
    paths = service_at(root).share(*ids)
    if as_json:
        output.print_json({"paths": paths})
        return
    for path in paths:
        output.say(os.path.relpath(path) if path.startswith(f"{os.getcwd()}/") else path)
    output.warn("commit and push to share. From now on the file is the note: edit or delete it there.")
