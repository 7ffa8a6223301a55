"""Finding the turn in which a prompt was just sent, which a trial of that prompt must not recall."""

from membrick.config.base import times
from membrick.config.workspace import Workspace
from membrick.pipeline.service import reading
from membrick.pipeline.service.history import paging
from membrick.pipeline.store.in_force import ANY
from membrick.pipeline.store.reader import Row, Where
from membrick.stages import layout

_MOST_TURNS = 300


def turn_with_prompt(workspace: Workspace, prompt: str) -> Row | None:
    """Return the latest turn of the last 24 hours in which the person typed just this prompt, or None."""
    recent = Where(kind=layout.TURN, since=times.now() - times.DAY, standing=ANY)
    words = prompt.split()
    with reading.open_store(workspace) as store:
        if store is None:
            return None
        for row in store.select(recent, newest_first=True, limit=_MOST_TURNS):
            for message in paging.messages(store, row):
                typed = message.text.split()
                is_cut_copy = message.is_cut and typed[:-1] == words[: len(typed) - 1]
                if row.session and (typed == words or is_cut_copy):
                    return row
    return None
