"""`[retention]`: dropping old captures, tool output first and notes never."""

import sqlite3
from contextlib import closing, suppress

from membrick.config.base import times
from membrick.config.base.errors import MembrickError
from membrick.config.limits import MIB
from membrick.config.settings import Retention
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import rotation
from membrick.pipeline.ingest.write_access import WriteAccess
from membrick.pipeline.state import flags
from membrick.pipeline.store import ages, migrations
from membrick.pipeline.store.in_force import ANY
from membrick.pipeline.store.reader import Row, Where, open_for_reading
from membrick.pipeline.store.size import memory_bytes
from membrick.stages import layout

_ROWS_AT_ONCE = 5000
_HEADROOM = 0.85  # pruning to just under the cap would mean a rebuild after every capture
_JUMP_MS = times.DAY  # a longer step of the clock may be a wrong clock, and is believed only this much later
_TIERS = (layout.TOOL_KINDS, (layout.RUN, layout.SUMMARY, layout.TURN))


def apply(access: WriteAccess, now: float) -> None:
    """Delete the captures that exceed the age or the size that `[retention]` allows. `now` is in seconds since 1970."""
    limits = access.settings.retention
    if limits.tool_days is not None:
        _expire(access, int(now * 1000), int(limits.tool_days * times.DAY))
    if limits.max_megabytes is not None and memory_bytes(access.workspace) > limits.max_megabytes * MIB:
        _shrink(access, limits.max_megabytes * MIB)


def is_filled_by_notes(workspace: Workspace, limits: Retention) -> bool:
    """Return whether notes alone take up the store's size limit, so that every capture would be dropped."""
    if limits.max_megabytes is None or memory_bytes(workspace) <= _HEADROOM * limits.max_megabytes * MIB:
        return False
    with suppress(MembrickError, sqlite3.Error):
        if store := open_for_reading(workspace, timeout=0.5):
            with closing(store):
                return ages.holds_only_notes(store)
    return False


def _last_trusted_time(access: WriteAccess, now: int) -> tuple[int, int]:
    """Return (time in ms, newest capture's sequence number at that time) to measure ages from; (0, 0) if unsafe.

    The time is normally `now`. If the clock seems to have jumped ahead, it is that of an earlier jump that has lasted,
    if any. Saves `now`, so that the next call can detect a jump.
    """
    last = flags.read_report(access.workspace, flags.RETENTION)
    newest = ages.last_seq(access.store)
    arrived_long_ago = ages.any_arrived_before(access.store, now - _JUMP_MS, after_seq=last.get("seq", 0))
    has_jumped = arrived_long_ago or now - last.get("at", now) > _JUMP_MS
    jumped_at, seq_at_jump = last.get("doubted") or (0, 0)
    jump_is_recent = 0 <= now - jumped_at < _JUMP_MS
    clock_jump = None
    if has_jumped:
        clock_jump = [now, newest]
    elif jump_is_recent:
        clock_jump = [jumped_at, seq_at_jump]
    flags.write_report(access.workspace, flags.RETENTION, {"at": now, "seq": newest, "doubted": clock_jump})
    if clock_jump is None:
        return now, newest
    jump_confirmed = now - jumped_at >= _JUMP_MS  # so that retention moves on for someone who comes once a week
    return (jumped_at, seq_at_jump) if jump_confirmed else (0, 0)


def _expire(access: WriteAccess, now: int, age: int) -> None:
    """Delete the tool calls and results that are older than `age`. Both `age` and `now` are in milliseconds."""
    trusted = _last_trusted_time(access, now)
    dropped = 0
    while rows := ages.expired_steps(access.store, now, age, trusted, _ROWS_AT_ONCE):
        rotation.note_dropped_text(access.store)
        access.store.delete(rows)
        dropped += len(rows)
    if dropped:
        if access.store.dropped_share() > 0.2:
            access.store.ask_for_rebuild()
        access.log.info("retention", dropped=dropped)
        _give_back_space(access)


def _shrink(access: WriteAccess, cap: float) -> None:
    """Delete the oldest captures, tool output first and notes never, until store and index fit in `cap` bytes."""
    store = access.store
    while _give_back_space(access) and (size := memory_bytes(access.workspace)) > cap:
        # Text compresses unevenly, so this is an estimate, and the loop measures again.
        excess = store.text_bytes() * min(0.5, 1 - _HEADROOM * cap / size)
        tier = next((kinds for kinds in _TIERS if any(store.count(Where(kind=k, standing=ANY)) for k in kinds)), ())
        doomed: list[Row] = []
        for row in store.select(Where(standing=ANY)):
            if row.kind in tier:
                doomed.append(row)
                excess -= row.size
            if excess <= 0 or len(doomed) >= 10 * _ROWS_AT_ONCE:
                break
        if not doomed:
            return
        rotation.note_dropped_text(store)
        store.delete(doomed)
        store.ask_for_rebuild()
        access.log.info("retention", dropped=len(doomed))


def _give_back_space(access: WriteAccess) -> bool:
    """Release the disk space of deleted captures, and return True on success.

    An open reader can block this, in which case the size on disk still includes the deleted data.
    """
    access.publish()
    migrations.remove_copies(access.workspace)
    try:
        access.store.give_back_space()
    except MembrickError:
        return False
    return True
