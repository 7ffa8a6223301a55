"""Hashes of the errors and the files that have a hint. A tool hook opens the store only if one of its own is here."""

from __future__ import annotations

from membrick.config.base import disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.workspace import Workspace


def path(workspace: Workspace) -> str:
    """Return the path of the file that lists the hashes of the errors and the files that have a hint."""
    return f"{workspace.state}/hint-keys"


def publish(workspace: Workspace, keys: set[str]) -> None:
    """Write the hashes of the errors and the files that have a hint for hooks to read, if they have changed."""
    content = "\n".join(sorted(keys)).encode()
    if content != disk.read(path(workspace)):
        disk.write_atomically(path(workspace), [content], durable=False)


def read(workspace: Workspace) -> str:
    """Return the hashes of the errors and the files that have a hint, as one text in which `in` finds a hash."""
    return (disk.read(path(workspace)) or b"").decode(errors="ignore")
