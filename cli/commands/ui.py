"""`membrick ui`"""

import threading
from contextlib import suppress
from typing import Annotated

import typer

from membrick.cli.commands import output
from membrick.cli.commands.options import Root, workspace_at
from membrick.cli.commands.registrations import connected
from membrick.cli.commands.usage import Commands

app = Commands()


@app.command(epilog="Example: membrick ui")
def ui(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="Listen on this port. Default: a free one.")
    ] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
    root: Root = None,
) -> None:
    """See and edit the memory in a browser, until Ctrl-C."""
    import webbrowser

    from membrick.cli.web.server import Viewer  # here, so that no other command waits for it to load

    workspace = workspace_at(root)
    viewer = Viewer(workspace.root, lambda: connected(workspace), port or 0)
    with suppress(KeyboardInterrupt):
        print(viewer.address, flush=True)
        output.warn(f"showing {workspace.root} until Ctrl-C. That address is the key to it, so keep it to yourself.")
        if not no_open:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[viewer.address_for_one_use], daemon=True).start()
        viewer.serve()
