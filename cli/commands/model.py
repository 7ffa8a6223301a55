"""`membrick model ...`"""

from pathlib import Path
from typing import Annotated

import typer

from membrick.cli.commands import output
from membrick.cli.commands.options import AsJson, Root, service_at
from membrick.cli.commands.usage import Commands

app = Commands(help="Manage the model that searches by meaning. Example: membrick model fetch", no_args_is_help=True)


@app.command(epilog="Example: membrick model fetch")
def fetch(
    to: Annotated[Path | None, typer.Option(metavar="DIR", help="Put it here, for a machine with no network.")] = None,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Download the embedding model from huggingface.co, and check it."""
    folder = service_at(root).fetch_model(to)
    if as_json:
        output.print_json({"folder": folder})
        return
    output.say(f"The model is in {folder}.")
    output.say(
        "Name that folder as semantic.model in config.toml." if to else "Workers embed what is stored as they run."
    )


@app.command(epilog="Example: membrick model status")
def status(as_json: AsJson = False, root: Root = None) -> None:
    """Say whether the model is in use, and how much is embedded."""
    report = service_at(root)._model_status()
    if as_json:
        output.print_json(report)
    else:
        output.say(f"{'In use: ' if report['in_use'] else 'Search goes by '}{report['summary']}")
