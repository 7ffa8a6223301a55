"""What hooks gave agents, and what each injection answered."""

from collections.abc import Sequence
from datetime import date
from itertools import islice, pairwise

from membrick.config.base import times
from membrick.config.workspace import Workspace
from membrick.pipeline.service import reading
from membrick.pipeline.service.history import paging
from membrick.pipeline.service.results import Day, Injection, ShownEvent, as_datetime
from membrick.pipeline.state import injections
from membrick.pipeline.store import session_list
from membrick.pipeline.store.in_force import ANY
from membrick.pipeline.store.reader import Row, StoreReader, Where
from membrick.stages import layout

_SAME_MOMENT = 10_000  # milliseconds between a hook's capture and its answer, at most


def latest(workspace: Workspace, session_id: str | None, limit: int) -> list[Injection]:
    """The latest injections and silences, newest first."""
    lines = injections.read(workspace) if workspace.open() else []
    return [
        Injection(
            at=as_datetime(line["at"]),
            session_id=line["session_id"],
            trigger=line["trigger"],
            ids=tuple(line["ids"]),
            bytes=line["bytes"],
            reason=line["reason"],
        )
        for line in islice((line for line in lines if session_id in (None, line["session_id"])), limit)
    ]


def occasions(workspace: Workspace, given: Sequence[Injection]) -> list[ShownEvent | None]:
    """For each injection, the stored prompt or call that it answered, as judged by time."""
    with reading.stored(workspace) as store:
        if store is None:
            return [None] * len(given)
        rows = (_answered_event(store, injection) for injection in given)
        return [paging.event(store, row, workspace.root) if row else None for row in rows]


def activity(workspace: Workspace, days: int) -> list[Day]:
    """The captures and the injected bytes of each of the last local days, oldest first."""
    now = times.now()
    midnights = [times.day_start(now, later) for later in range(1 - days, 2)]
    injected = injections.bytes_by_day(workspace) if workspace.open() else {}
    with reading.stored(workspace) as store:
        return [
            Day(
                date=_date(start),
                captures=store.count(Where(since=start, before=end, standing=ANY)) if store else 0,
                injected_bytes=injected.get(_date(start).isoformat(), 0),
            )
            for start, end in pairwise(midnights)
        ]


def _date(at: int) -> date:
    return date.fromtimestamp(at / 1000)


def _answered_event(store: StoreReader, injection: Injection) -> Row | None:
    kind = layout.TURN if injection.trigger in ("brief", "prompt") else layout.TOOL_RESULT
    at = round(injection.at.timestamp() * 1000)
    row = session_list.first_from(store, injection.session_id, kind, at)
    if row and kind == layout.TURN and paging.turns_come_last(row.provider):
        return row
    return session_list.nearest(store, injection.session_id, kind, at, _SAME_MOMENT)
