"""What hooks gave agents, and what each injection answered."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice, pairwise

from membrick.config.base import times
from membrick.config.workspace import Workspace
from membrick.pipeline.service import reading
from membrick.pipeline.service.history import paging, sessions
from membrick.pipeline.service.results import Day, Injection, ShownEvent, as_datetime
from membrick.pipeline.state import injections
from membrick.pipeline.store import session_list
from membrick.pipeline.store.in_force import ANY
from membrick.pipeline.store.reader import Row, StoreReader, Where
from membrick.stages import layout

_MOST_DELAY_MILLISECONDS = 10_000  # between a hook's capture and its answer
FAILED = injections.FAILED


@dataclass(frozen=True, kw_only=True)
class InjectionDetails:
    """An injection (what a hook gave an agent) with all that is still stored about it. It is not public.

    `occasion` is the prompt or the tool call that it answered, and `text` what the agent got in that reply.
    """

    injection: Injection
    occasion: ShownEvent | None
    is_occasion_forgotten: bool
    memories: list[ShownEvent]
    text: str | None


def latest(workspace: Workspace, session_id: str | None, limit: int) -> list[Injection]:
    """Return the latest records of what hooks gave agents, newest first, including the times they gave nothing.

    A `session_id` of None means all sessions.
    """
    lines = injections.read(workspace) if workspace.open() else []
    return [
        Injection(
            at=as_datetime(line["at"]),
            session_id=line["session_id"],
            trigger=line["trigger"],
            ids=tuple(line["ids"]),
            bytes=line["bytes"],
            reason=line["reason"],
            event_id=line.get("event"),
            text_name=line.get("text", ""),
        )
        for line in islice((line for line in lines if session_id in (None, line["session_id"])), limit)
    ]


def occasions(workspace: Workspace, given: Sequence[Injection]) -> list[ShownEvent | None]:
    """Return the prompt or tool call that triggered each injection (text given to an agent); None if not stored."""
    with reading.open_store(workspace) as store:
        if store is None:
            return [None] * len(given)
        rows = (_answered_event(store, injection) for injection in given)
        return [paging.shown_event(store, row, workspace.root) if row else None for row in rows]


def with_details(workspace: Workspace, given: Sequence[Injection]) -> list[InjectionDetails]:
    """Return each injection (record of what a hook gave an agent) with its triggering event, memories and text.

    The text is None if it was not kept, or if any memory that it cited is gone.
    """
    cited = tuple({memory for injection in given for memory in injection.ids})
    kept = {event.id: event for event in sessions.events(workspace, cited)}
    with reading.open_store(workspace) as store:
        forgotten = {each.event_id for each in given if store and each.event_id and store.is_forgotten(each.event_id)}
    found = []
    for injection, occasion in zip(given, occasions(workspace, given), strict=True):
        memories = [kept[memory] for memory in injection.ids if memory in kept]
        text = injections.text(workspace, injection.text_name) if len(memories) == len(injection.ids) else None
        found.append(
            InjectionDetails(
                injection=injection,
                occasion=occasion,
                is_occasion_forgotten=injection.event_id in forgotten,
                memories=memories,
                text=None if text is None else text.decode(errors="replace"),
            )
        )
    return found


def activity(workspace: Workspace, days: int) -> list[Day]:
    """Return the number of captures and of injected bytes for each of the last local days, oldest first."""
    now = times.now()
    midnights = [times.day_start(now, later) for later in range(1 - days, 2)]
    injected = injections.bytes_by_day(workspace) if workspace.open() else {}
    with reading.open_store(workspace) as store:
        return [
            Day(
                date=_local_date(start),
                captures=store.count(Where(since=start, before=end, standing=ANY)) if store else 0,
                injected_bytes=injected.get(_local_date(start).isoformat(), 0),
            )
            for start, end in pairwise(midnights)
        ]


def _local_date(at: int) -> date:
    """Return the local date of a time in milliseconds since 1970."""
    return date.fromtimestamp(at / 1000)


def _answered_event(store: StoreReader, injection: Injection) -> Row | None:
    """Return the row of the prompt or tool call that made a hook give the agent this `injection`; None if not stored.

    Records from older releases have no event id, and are matched by time.
    """
    if injection.event_id:
        return store.get(injection.event_id) or session_list.turn_joined_by(
            store, injection.session_id, injection.event_id
        )
    if injection.event_id is not None:
        return None
    kind = layout.TURN if injection.trigger in ("brief", "prompt") else layout.TOOL_RESULT
    at = round(injection.at.timestamp() * 1000)
    row = session_list.first_from(store, injection.session_id, kind, at)
    if row and kind == layout.TURN and paging.turns_come_last(row.provider):
        return row
    return session_list.nearest(store, injection.session_id, kind, at, _MOST_DELAY_MILLISECONDS)
