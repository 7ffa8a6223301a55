"""Keeping what recall derives from the store in line with it. Triggers in `derived.sql` say what is stale."""

import os

from membrick.config.workspace import Workspace
from membrick.pipeline.derived import vectors
from membrick.pipeline.ingest import conversations, embed, fixes, noted_files
from membrick.pipeline.state import hint_keys, injections
from membrick.pipeline.store import derived
from membrick.pipeline.store.writer import StoreWriter

_AT_ONCE = 1000
_MOST_KEYS = 2000  # of each kind; a tool hook reads them all


def refresh(workspace: Workspace, store: StoreWriter) -> None:
    """Also erases what was derived from captures that are gone."""
    if not derived.is_there(store):
        vectors.remove(workspace)
        with store.transaction():
            derived.set_up(store)
    if not derived.any_stale(store) and os.path.exists(hint_keys.path(workspace)):
        return
    while True:
        with store.transaction():
            stale = derived.take_stale(store, _AT_ONCE)
            _work_out(workspace, store, stale)
            if len(stale) < _AT_ONCE:
                _publish_keys(workspace, store)  # before the commit, so that a crash leaves a key too many at worst
                return


def _work_out(workspace: Workspace, store: StoreWriter, stale: list[tuple[str, str, int]]) -> None:
    conversations.refresh(store, [session for what, session, _ in stale if what == "talk" and session])
    injections.forget_sessions(workspace, {session for what, session, _ in stale if what == "gone"})
    embed.renew(workspace, store, [memory for what, memory, _ in stale if what == "text"])
    for what, key, since in stale:
        if what == "tools" and key:
            fixes.refresh(store, key, since)
        elif what == "note":
            noted_files.refresh(store, key, workspace.root)


def _publish_keys(workspace: Workspace, store: StoreWriter) -> None:
    errors = store.sql(
        "SELECT signature FROM fixes GROUP BY signature ORDER BY max(solved_at) DESC LIMIT ?", _MOST_KEYS
    )
    keys = {key for (key,) in errors}
    keys.update(key for (key,) in store.sql("SELECT file FROM noted_files ORDER BY noted_at DESC LIMIT ?", _MOST_KEYS))
    hint_keys.publish(workspace, keys)
