"""Listing sessions, and reading one."""

from typing import Annotated

import typer

from membrick.cli.commands import output
from membrick.cli.commands.options import (
    AsJson,
    Branch,
    File,
    Limit,
    Root,
    Since,
    Until,
    resolve_path_filter,
    service_at,
)
from membrick.cli.commands.usage import Commands
from membrick.pipeline.service.results import SessionSummary

app = Commands()

_MOST_NAMED_FILES = 3


@app.command(epilog="Example: membrick sessions --since 1w --branch main")
def sessions(
    since: Since = None,
    until: Until = None,
    branch: Branch = None,
    path: File = None,
    limit: Limit = 50,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """List the sessions, newest first."""
    found = service_at(root).sessions(
        since=since, until=until, branch=branch, path=resolve_path_filter(path), limit=limit
    )
    if as_json:
        output.print_json({"sessions": [each.as_json() for each in found]})
        return
    for each in found:
        _print_summary(each)
    if not found:
        output.warn("No sessions.")


@app.command(epilog="Example: membrick session 5f3a91c2 --page 1")
def session(
    session_id: Annotated[
        str, typer.Argument(metavar="ID", help="From `sessions`. Its first four characters will do.")
    ],
    page: Annotated[int | None, typer.Option(min=1, metavar="N", help="Default: the last.")] = None,
    as_json: AsJson = False,
    root: Root = None,
) -> None:
    """Print a page of a session's conversation, without tool output."""
    text = service_at(root).read_session(session_id, page=page)
    if as_json:
        output.print_json({"text": text})
    else:
        print(text)


def _print_summary(session: SessionSummary) -> None:
    """Print a session's start time, id, host, branches and turn count, then its title, conclusion and changed files."""
    branches = ", ".join(session.branches) or session.branch or "-"
    turns = f"{session.turns} turn{'' if session.turns == 1 else 's'}"
    output.say(
        "  ".join([output.local_time(session.started_at), session.session_id, session.provider, branches, turns]),
        "bold",
    )
    files = ", ".join(session.files[:_MOST_NAMED_FILES]) + (
        ", and more" if len(session.files) > _MOST_NAMED_FILES else ""
    )
    for label, text in (("Asked", session.title), ("Ended", session.conclusion), ("Changed", files)):
        if text:
            output.say(f"    {label}: {text}")
