"""What one sync did, and how syncing stands."""

from dataclasses import dataclass, field
from typing import TypedDict

from membrick.config.base import times
from membrick.pipeline.state.sync_link import Link


@dataclass
class SyncReport:
    """What one sync did: how many memories came, changed and were forgotten here.

    `sent` says whether this machine's file was written anew, and `machines` counts the others that have a file in the
    folder. `problems` cost nothing: each is tried again.
    """

    folder: str
    received: int = 0
    updated: int = 0
    forgotten: int = 0
    sent: bool = False
    machines: int = 0
    problems: list[str] = field(default_factory=list)


class SyncStatus(TypedDict):
    """Where a workspace syncs, and how that last went.

    `folder` is None while nothing is synced. `error` says why the last try failed, if it did.
    """

    folder: str | None
    tools: bool
    last_sync: str | None
    error: str | None
    problems: list[str]


def status_of(link: Link | None) -> SyncStatus:
    """Return the shared folder and the last sync's outcome from `link`, the saved sync state (None if sync is off).

    The folder is not accessed, since it may be slow.
    """
    if link is None:
        return {"folder": None, "tools": False, "last_sync": None, "error": None, "problems": []}
    return {
        "folder": link.folder,
        "tools": link.tools,
        "last_sync": times.iso(link.synced_at) if link.synced_at else None,
        "error": link.error or None,
        "problems": link.problems,
    }
