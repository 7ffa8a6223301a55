"""Arguments that many commands take."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from membrick.cli import hosts
from membrick.config.base import jsontext
from membrick.config.base.errors import InputError
from membrick.config.roots import find_root, main_checkout
from membrick.config.workspace import Workspace
from membrick.pipeline.service.api import MemoryService


def known_host(name: str | None) -> str | None:
    """Return a HOST argument unchanged, or raise a usage error if it is given and names no supported host."""
    if name is not None and name not in hosts.names():
        raise typer.BadParameter(f"{name[:40]!r} is not one of: {', '.join(hosts.names())}")
    return name


def _root_given_anywhere(context: typer.Context, root: Path | None) -> Path | None:
    """Return the `--root` that was given after the command, or else one given before it; None if there is neither."""
    group_root = context.parent and context.parent.params.get("root")
    return root or group_root or context.find_root().params.get("root")


Root = Annotated[
    Path | None,
    typer.Option(
        "--root", metavar="DIR", callback=_root_given_anywhere, help="The workspace. Default: the one you are in."
    ),
]
HostName = Annotated[
    str, typer.Argument(metavar="HOST", callback=known_host, help=f"One of: {', '.join(hosts.names())}.")
]
Id = Annotated[
    str, typer.Argument(metavar="ID", help="From search, list or timeline. Its first four characters will do.")
]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, metavar="N", help="At most this many.")]
Since = Annotated[
    str | None, typer.Option(metavar="WHEN", help="Only since a date (UTC), today, yesterday, or an age such as 3d.")
]
Until = Annotated[str | None, typer.Option(metavar="WHEN", help="Only up to then. A day counts to its end.")]
Branch = Annotated[str | None, typer.Option(metavar="NAME", help="Only work on this branch.")]
File = Annotated[
    str | None, typer.Option("--path", metavar="FILE", help="Only work that read or changed this file or folder.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
Session = Annotated[str | None, typer.Option(metavar="ID", help="Only this session.")]
Kind = Annotated[
    str | None, typer.Option("--kind", metavar="KIND", help="Only turn, tool_call, tool_result, summary, run or note.")
]
# A query may begin with a dash, as `--force` does.
ANY_TEXT = {"ignore_unknown_options": True}


def text_or_stdin(words: list[str]) -> str:
    """Return a command's words joined by spaces, or the text of stdin if the only word is "-"."""
    return jsontext.decode(sys.stdin.buffer.read()) if words == ["-"] else " ".join(words)


def resolve_path_filter(path: str | None) -> str | None:
    """Return a `--path` value, made absolute if it starts with "." and exists from the working directory.

    Any other path is returned unchanged, and counts from the top of the project.
    """
    return os.path.abspath(path) if path and path.startswith(".") and os.path.lexists(path) else path


def workspace_at(root: Path | None, *, exact: bool = False) -> Workspace:
    """Return the workspace at `root` (default: the one containing the working directory). Raise if not a folder.

    Unless `exact`, a linked worktree or submodule with no store of its own resolves to its main checkout.
    """
    workspace = Workspace(os.path.expanduser(root) if root else find_root(os.getcwd()))
    if not os.path.isdir(workspace.root):
        raise InputError(f"the workspace {workspace.root} is not a folder", "Check the path.")
    return workspace if exact or os.path.lexists(workspace.folder) else Workspace(main_checkout(workspace.root))


def service_at(root: Path | None) -> MemoryService:
    """Return a `MemoryService` for the workspace at `root`, or with None for the one around the working directory."""
    return MemoryService(workspace_at(root).root)
