"""`[retention]`: dropping old captures, tool output first and notes never."""

from membrick.config.base import times
from membrick.config.base.errors import MembrickError
from membrick.config.limits import MIB
from membrick.pipeline.ingest.write_access import WriteAccess
from membrick.pipeline.store.reader import Row, Where
from membrick.pipeline.store.size import memory_bytes
from membrick.stages import layout

_STEP = 5000
_HEADROOM = 0.85  # pruning to just under the cap would mean a rebuild after every capture
_TIERS = (layout.TOOL_KINDS, (layout.RUN, layout.SUMMARY, layout.TURN))


def apply(access: WriteAccess, now: float) -> None:
    limits = access.settings.retention
    if limits.tool_days is not None:
        _expire(access, int(now * 1000 - limits.tool_days * times.DAY))
    if limits.max_megabytes is not None and memory_bytes(access.workspace) > limits.max_megabytes * MIB:
        _shrink(access, limits.max_megabytes * MIB)


def _expire(access: WriteAccess, before: int) -> None:
    dropped = 0
    for kind in layout.TOOL_KINDS:
        while rows := list(access.store.select(Where(kind=kind, before=before, hidden=None), limit=_STEP)):
            access.store.delete(rows)
            dropped += len(rows)
    if dropped:
        if access.store.dropped_share() > 0.2:
            access.store.ask_for_rebuild()
        access.log.info("retention", dropped=dropped)
        _compacted(access)


def _shrink(access: WriteAccess, cap: float) -> None:
    store = access.store
    while _compacted(access) and (size := memory_bytes(access.workspace)) > cap:
        # Text compresses unevenly, so this is an estimate, and the loop measures again.
        excess = store.text_bytes() * min(0.5, 1 - _HEADROOM * cap / size)
        tier = next((kinds for kinds in _TIERS if any(store.count(Where(kind=k, hidden=None)) for k in kinds)), ())
        doomed: list[Row] = []
        for row in store.select(Where(hidden=None)):
            if row.kind in tier:
                doomed.append(row)
                excess -= row.size
            if excess <= 0 or len(doomed) >= 10 * _STEP:
                break
        if not doomed:
            return
        store.delete(doomed)
        store.ask_for_rebuild()
        access.log.info("retention", dropped=len(doomed))


def _compacted(access: WriteAccess) -> bool:
    """False while a reader keeps the space from coming back, when the size on disk says nothing."""
    access.publish()
    try:
        access.store.give_back_space()
    except MembrickError:
        return False
    return True
