"""`[retention]`: dropping old captures, tool output first and notes never."""

from ...config import times
from ...config.errors import MembrickError
from ...config.limits import MIB
from ...stages import layout
from ..memory.catalog import Row, Where
from ..memory.size import memory_bytes
from .shift import Shift

_STEP = 5000
_HEADROOM = 0.85  # pruning to just under the cap would mean a rebuild after every capture
_TIERS = (layout.TOOL_KINDS, (layout.RUN, layout.SUMMARY, layout.TURN))


def apply(shift: Shift, now: float) -> None:
    limits = shift.settings.retention
    if limits.tool_days is not None:
        _expire(shift, int(now * 1000 - limits.tool_days * times.DAY))
    if limits.max_megabytes is not None and memory_bytes(shift.workspace) > limits.max_megabytes * MIB:
        _shrink(shift, limits.max_megabytes * MIB)


def _expire(shift: Shift, before: int) -> None:
    dropped = 0
    for kind in layout.TOOL_KINDS:
        while rows := list(shift.store.select(Where(kind=kind, before=before, hidden=None), limit=_STEP)):
            shift.store.delete(rows)
            dropped += len(rows)
    if dropped:
        if shift.store.dropped_share() > 0.2:
            shift.store.ask_for_rebuild()
        shift.log.info("retention", dropped=dropped)
        _compacted(shift)


def _shrink(shift: Shift, cap: float) -> None:
    store = shift.store
    while _compacted(shift) and (size := memory_bytes(shift.workspace)) > cap:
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
        shift.log.info("retention", dropped=len(doomed))


def _compacted(shift: Shift) -> bool:
    """False while a reader keeps the space from coming back, when the size on disk says nothing."""
    shift.publish()
    try:
        shift.store.give_back_space()
    except MembrickError:
        return False
    return True
