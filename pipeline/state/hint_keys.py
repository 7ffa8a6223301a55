"""Hashes of the errors and the files that have a hint. A tool hook opens the store only if one of its own is here."""

from __future__ import annotations

from membrick.config.base import disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.workspace import Workspace


def path(workspace: Workspace) -> str:
    """Return the path of the file that lists the hashes of errors and files that have memories to show an agent."""
    return f"{workspace.state}/hint-keys"


def publish(workspace: Workspace, keys: set[str]) -> None:
    """Save the hashes of errors and files that have memories, for hooks to read. Skip the write if unchanged."""
    content = "\n".join(sorted(keys)).encode()
    if content != disk.read(path(workspace)):
        disk.write_atomically(path(workspace), [content], durable=False)


def read(workspace: Workspace) -> str:
    """Return the hashes of errors and files that have memories, one per line, as a string to search with `in`."""
    return (disk.read(path(workspace)) or b"").decode(errors="ignore")
