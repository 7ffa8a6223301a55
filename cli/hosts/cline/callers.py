"""Which project an MCP call comes from.

Cline starts a server in whatever folder it is in, which may be another project's. Its tool hook does know the project,
and runs just before each call. So the hook leaves a ticket, named by a hash of the call, and the server takes it.
"""

from __future__ import annotations

import os
import time

from membrick.cli.protocols.fields import Payload
from membrick.config.base import disk, jsontext
from membrick.config.base.errors import MembrickError
from membrick.stages.identity import short_hash

_VALID_SECONDS = 120
_KEPT_SECONDS = 900  # a call that awaits approval may still come, and must not take another project's ticket


def announce(task: str, tool: str, arguments: Payload, root: str) -> None:
    """Write a ticket file which tells the MCP server that the project at `root` is about to make this tool call."""
    os.makedirs(_ticket_folder(), 0o700, exist_ok=True)
    disk.remove_older(_ticket_folder(), _KEPT_SECONDS)
    ticket = f"{_ticket_folder()}/{_call_hash(tool, arguments)}-{short_hash(task)}-{time.time_ns()}"
    disk.write_atomically(ticket, [os.fsencode(root)], durable=False)


def withdraw(task: str, tool: str = "", arguments: Payload | None = None) -> None:
    """Delete a Cline task's ticket files for one finished MCP call or, without `tool`, for all of its calls.

    A ticket is a file that a hook writes to tell the MCP server which project is calling.
    """
    mark = f"{_call_hash(tool, arguments or {}) if tool else ''}-{short_hash(task)}-"
    for name in disk.names(_ticket_folder()):
        if mark in name:
            disk.remove(f"{_ticket_folder()}/{name}")


def calling_project(tool: str, arguments: Payload) -> str:
    """Return the root of the project that made this MCP call, from the ticket file its hook wrote; delete the ticket.

    Raise `MembrickError` if there is no recent ticket, or if two projects have tickets for the same call.
    """
    call = _call_hash(tool, arguments)
    tickets: dict[str, tuple[float, str]] = {}  # each one's age in seconds, and its root
    for name in disk.names(_ticket_folder()):
        made_at_ns = name.rpartition("-")[2]
        if name.startswith(call) and made_at_ns.isdecimal() and (content := disk.read(f"{_ticket_folder()}/{name}")):
            tickets[name] = time.time() - int(made_at_ns) / 1e9, os.fsdecode(content)
    if len({root for age, root in tickets.values() if age < _KEPT_SECONDS}) > 1:
        # All stay until their hooks withdraw them, or the other call could take the ticket of a retry of this one.
        raise MembrickError("two of Cline's projects made this very call at once", "Try it again.")
    for name, (age, root) in tickets.items():
        if age < _VALID_SECONDS:
            disk.remove(f"{_ticket_folder()}/{name}")
            return root
    raise MembrickError(
        "Cline's hook did not say which project this call is for",
        "Try once more. If that fails, the user can run `membrick install cline` in the project and switch hooks on.",
    )


def _ticket_folder() -> str:
    """Return the folder of the ticket files, by which hooks tell the MCP server which project is calling.

    The path depends only on HOME, since Cline passes a server few other environment variables.
    """
    return os.path.expanduser("~/.cache/membrick/cline-calls")


def _call_hash(tool: str, arguments: Payload) -> str:
    """Return a hash of an MCP call's tool name and arguments.

    A value and its JSON text, such as `5` and `"5"`, hash alike, since Cline may give a hook either form.
    """
    pieces = [tool]
    for name, value in sorted(arguments.items()):
        plain = int(value) if isinstance(value, float) and value.is_integer() else value
        pieces += name, plain if isinstance(plain, str) else jsontext.dumps(plain)
    return short_hash(*pieces)
