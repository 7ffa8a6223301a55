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

_SAME_MOMENT = 10_000  # milliseconds between a hook's capture and its answer, at most
FAILED = injections.FAILED


@dataclass(frozen=True, kw_only=True)
class Given:
    """An injection with all that is still kept of it. It is not public.

    `occasion` is the prompt or the call that it answered, and `text` what the agent got in that reply.
    """

    injection: Injection
    occasion: ShownEvent | None
    is_occasion_forgotten: bool
    memories: list[ShownEvent]
    text: str | None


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
            event_id=line.get("event"),
            text_name=line.get("text", ""),
        )
        for line in islice((line for line in lines if session_id in (None, line["session_id"])), limit)
    ]


def occasions(workspace: Workspace, given: Sequence[Injection]) -> list[ShownEvent | None]:
    """For each injection, the stored prompt or call that it answered."""
    with reading.stored(workspace) as store:
        if store is None:
            return [None] * len(given)
        rows = (_answered_event(store, injection) for injection in given)
        return [paging.event(store, row, workspace.root) if row else None for row in rows]


def explained(workspace: Workspace, given: Sequence[Injection]) -> list[Given]:
    """Each injection with its occasion, its memories and its text."""
    cited = tuple({memory for injection in given for memory in injection.ids})
    kept = {event.id: event for event in sessions.events(workspace, cited)}
    with reading.stored(workspace) as store:
        forgotten = {each.event_id for each in given if store and each.event_id and store.is_forgotten(each.event_id)}
    found = []
    for injection, occasion in zip(given, occasions(workspace, given), strict=True):
        memories = [kept[memory] for memory in injection.ids if memory in kept]
        text = injections.text(workspace, injection.text_name) if len(memories) == len(injection.ids) else None
        found.append(
            Given(
                injection=injection,
                occasion=occasion,
                is_occasion_forgotten=injection.event_id in forgotten,
                memories=memories,
                text=None if text is None else text.decode(errors="replace"),
            )
        )
    return found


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
    """The event that an injection names. A line from an older release names none, and is matched by time."""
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
    return session_list.nearest(store, injection.session_id, kind, at, _SAME_MOMENT)
