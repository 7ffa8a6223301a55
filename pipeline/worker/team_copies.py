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
    """Return {root: in-memory copy} for the store of team notes that a recall request reads.

    Return {} if the request reads none, or that store is being updated or is too large to copy.
    """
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
    """Copy the team-notes store at `root` into memory and open its index; None if the store is too large.

    The result is cached. `_refreshed` is only a cache key, which changes whenever the store is updated.
    """
    mirror = Workspace(root)
    store = copy_into_memory(mirror) if store_bytes(mirror) <= _LARGEST_BYTES else None
    return Source(mirror, IndexReader(mirror.index), store, None) if store else None
