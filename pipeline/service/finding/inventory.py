"""Which hosts, tools, team notes and words the memory has."""

import re
from contextlib import nullcontext

from membrick.config.scopes import TEAM, scopes_of
from membrick.config.workspace import Workspace
from membrick.pipeline.index import analysis
from membrick.pipeline.index.reader import WORDS, IndexReader
from membrick.pipeline.service import reading
from membrick.pipeline.store import session_list
from membrick.pipeline.store.other_scopes import UnlessDamaged
from membrick.pipeline.store.reader import StoreReader, Where

_PLAIN_WORD = re.compile(r"\b[A-Za-z][a-z]{3,}\b")
_MOST_WORDS = 30


def search_labels(workspace: Workspace) -> dict[str, list[str]]:
    """Return the values of `provider` and of `tool` by which a search can be filtered."""
    reading.migrate(workspace)
    with reading.open_store(workspace) as store:
        if store is None:
            return {"provider": [], "tool": []}
        return {"provider": session_list.distinct_values(store, "provider"), "tool": session_list.tool_names(store)}


def team_note_ids(workspace: Workspace) -> list[str]:
    """Return the id of each note in the team's scope, newest first; none while the team's folder is off."""
    for scope in scopes_of(workspace):
        with reading.open_store(scope.workspace) if scope.name == TEAM else nullcontext() as store:
            if store:
                return [row.id for row in store.select(Where(), newest_first=True)]
    return []


def unknown_words(workspace: Workspace, query: str) -> list[str]:
    """Return the query's plain words, in lower case, whose stems are in no index (project, user or team)."""
    words = list(dict.fromkeys(word.lower() for word in _PLAIN_WORD.findall(query)))[:_MOST_WORDS]
    stems = dict(zip(words, analysis.stems(words), strict=True))

    def known(index: IndexReader, _: StoreReader) -> list[str]:
        """Return the query's words whose stems are in this index."""
        return [word for word, stem in stems.items() if index.frequency(WORDS, stem)]

    found = set[str]()
    for scope in scopes_of(workspace):
        with UnlessDamaged(scope.workspace, workspace):
            found.update(reading.with_index(scope.workspace, known) or ())
    return [word for word in words if word not in found]
