"""Copies of the team's mirrors in the worker's memory. Opening one for each prompt takes as long as searching it."""

import os
from functools import lru_cache
from typing import TYPE_CHECKING

from membrick.config import scopes
from membrick.config.limits import MIB
from membrick.config.workspace import Workspace
from membrick.pipeline.index.reader import IndexReader
from membrick.pipeline.recall.rank.gather import Source
from membrick.pipeline.store.reader import copy_into_memory
from membrick.pipeline.store.size import store_bytes
from membrick.pipeline.team import stamp

if TYPE_CHECKING:
    from membrick.pipeline.recall.request import Request

_MOST_COPIES = 4
_LARGEST_BYTES = 8 * MIB


def for_request(request: "Request") -> dict[str, Source]:
    """Return the copy of the mirror that a request reads, by its root; {} if there is none, or it is being changed."""
    root = dict(request["scopes"]).get(scopes.TEAM)
    if root is None:
        return {}
    try:
        status = os.stat(stamp.path(Workspace(root)))
    except FileNotFoundError:
        return {}
    copy = _copy_as_of(root, (status.st_ino, status.st_ctime_ns))
    return {root: copy} if copy else {}


@lru_cache(_MOST_COPIES)
def _copy_as_of(root: str, _refreshed: object) -> Source | None:
    """Copy a mirror's store and open its index, once for each time that it was `_refreshed`; None if it is large."""
    mirror = Workspace(root)
    store = copy_into_memory(mirror) if store_bytes(mirror) <= _LARGEST_BYTES else None
    return Source(mirror, IndexReader(mirror.index), store, None) if store else None
