"""Recall, the brief and search for a command or a server, which has no deadline and can mend the index first."""

import os
from typing import TYPE_CHECKING

from membrick.config.base import times
from membrick.config.snapshot import snapshot
from membrick.config.workspace import Workspace
from membrick.pipeline.client.context import new_request
from membrick.pipeline.index.reader import IndexReader
from membrick.pipeline.recall import search as searching
from membrick.pipeline.recall.rank.gather import Source
from membrick.pipeline.recall.request import Answer
from membrick.pipeline.service import reading
from membrick.pipeline.service.results import Hit, fields_of
from membrick.pipeline.store.reader import StoreReader, Where

if TYPE_CHECKING:
    from membrick.pipeline.recall.request import Request


def for_prompt(workspace: Workspace, prompt: str) -> Answer:
    request = _request(workspace)
    request["prompt"] = prompt
    request["brief"] = "if asked" if snapshot(workspace)["recall"]["brief"] else "no"
    return reading.with_index(workspace, lambda *_: Answer(request)) or Answer(request)


def brief(workspace: Workspace) -> str:
    request = _request(workspace)
    request["brief"] = "due"
    return Answer(request).reply["context"]


def search(workspace: Workspace, query: str, where: Where, limit: int, least_share: float = 0) -> list[Hit]:
    def run(index: IndexReader, store: StoreReader) -> list[Hit]:
        found = searching.search(
            query, Source(index, store), where, limit=limit, now=times.now(), least_share=least_share
        )
        return [
            Hit(
                **fields_of(each.row, workspace.root, excerpt, each.offset),
                score=round(each.score, 4),
                matches=tuple(term.needle for term in each.matched),
            )
            for each, excerpt in found
        ]

    return reading.with_index(workspace, run) or []


def _request(workspace: Workspace) -> "Request":
    """The branch is that of the linked worktree that we are in, if we are in one."""
    workspace.require_trust()
    return new_request(workspace, snapshot(workspace), os.getcwd())
