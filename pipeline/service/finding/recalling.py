"""Recall, the brief and search for a command or a server, which has no deadline and can mend the index first.

A worker answers if there is one, so the ranking and the model are loaded here only when there is not.
"""

import os
import sqlite3
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from membrick.config import limits
from membrick.config.base import times
from membrick.config.base.errors import MembrickError
from membrick.config.roots import checkout_of
from membrick.config.scopes import scopes_of
from membrick.config.snapshot import snapshot
from membrick.config.workspace import Workspace
from membrick.pipeline.client.asking import ask_worker
from membrick.pipeline.client.context import new_request
from membrick.pipeline.ingest import surveying
from membrick.pipeline.recall.asker import Asker
from membrick.pipeline.service import reading
from membrick.pipeline.service.results import Hit, memory_fields
from membrick.pipeline.store.other_scopes import UnlessDamaged

if TYPE_CHECKING:
    from membrick.pipeline.index.embedder import Embedder
    from membrick.pipeline.recall.request import Answer, Reply, Request
    from membrick.pipeline.recall.search import Found, SearchRequest

_WORKER_SECONDS = 2.0
_FRAME_BYTES = 250
_HEADING_BYTES = 120
_LEAST_ENTRY_BYTES = 200
_SHARE_FOR_NOTES = 0.5  # among a few notes the best match is often a poor one, and yet scores as the best


def for_prompt(workspace: Workspace, prompt: str) -> str:
    """Return the block of memories that a prompt would be given in a new session, or "" if none would help."""
    request = _request(workspace, prompt)
    reply: Reply = ask_worker(workspace, "context", request, _WORKER_SECONDS) or _answer_here(workspace, request).reply
    return reply["context"]


def explained(workspace: Workspace, prompt: str, *, session: str = "", since: int = 0) -> dict[str, Any]:
    """Run recall for a prompt, and return a JSON object that says which memories it gives and why.

    With `session`, run as that session, whose context is assumed to hold its own memories from the time `since` on.
    """
    from membrick.pipeline.service.finding.explain import explanation

    request = _request(workspace, prompt)
    request["session"] = session
    request["since"] = since
    return explanation(_answer_here(workspace, request))


def brief(workspace: Workspace, branch: str | None = None) -> "Answer":
    """Return the recall answer for a session starting now (rules and recent work), on `branch` or the current one."""
    from membrick.pipeline.recall.request import Answer

    workspace.require_trust()
    with suppress(MembrickError, OSError, sqlite3.OperationalError):  # busy, or read-only
        reading.migrate(workspace)
    request = _request(workspace, None)
    request["brief"] = "due"
    request["branch"] = request["branch"] if branch is None else branch
    return Answer(request)


def search(workspace: Workspace, query: str, filters: dict[str, Any], limit: int, entry_bytes: int = 0) -> list[Hit]:
    """Return the best matches among project, user and team memories, best first. `filters` has `Where`'s arguments.

    With `entry_bytes`, each hit's content is formatted as an entry for an agent to read, of about that size.
    """
    is_about_sessions = any(filters[name] for name in ("session", "tool", "branch", "path"))
    hits: list[Hit] = []
    for scope in scopes_of(workspace)[: 1 if is_about_sessions else None]:
        request: SearchRequest = {
            "root": scope.workspace.root,
            "query": query,
            "filters": filters,
            "limit": limit,
            "least_share": 0 if scope.workspace is workspace else _SHARE_FOR_NOTES,
            "now": times.now(),
        }
        if entry_bytes:
            request["entry_bytes"] = entry_bytes
        with UnlessDamaged(scope.workspace, workspace):
            hits += _search_scope(scope.workspace, workspace, request)
    return sorted(hits, key=lambda hit: -hit.score)[:limit]


def search_text(workspace: Workspace, query: str, filters: dict[str, Any], limit: int) -> str:
    """Return the best matches as one block of text for an agent, as many as fit, or "No memory matches."."""
    from membrick.pipeline.recall.render.block import Passage, recall_block
    from membrick.pipeline.recall.render.prose import opening
    from membrick.pipeline.recall.render.still_true import check_entries

    entry_bytes = max(_LEAST_ENTRY_BYTES, (limits.SEARCH_TEXT_BYTES - _FRAME_BYTES) // limit - _HEADING_BYTES)
    surveying.catch_up(workspace)
    asker = Asker(checkout=checkout_of(os.getcwd(), workspace.root))
    text = "No memory matches."
    passages: list[Passage] = []
    for hit in search(workspace, query, filters, limit, entry_bytes):
        with reading.open_store(reading.workspace_of(workspace, hit.id)) as store:
            if store and (row := store.get(hit.id)):
                role = f"superseded by {row.superseded_by}" if row.superseded_by else ""
                passages.append(Passage(row, opening(hit.content, entry_bytes), role))
                check_entries(passages, asker, store=store)
        longer = recall_block(passages, times.now())
        if len(longer.encode()) > limits.SEARCH_TEXT_BYTES:
            break
        text = longer or text
    return text


def _search_scope(workspace: Workspace, served_by: Workspace, request: "SearchRequest") -> list[Hit]:
    """Return the best matches in one store (project, user or team), from the worker or else from this process.

    `served_by` is the project, whose worker and embedding model are used for all three stores.
    """
    found: list[Found] | None = ask_worker(served_by, "search", request, _WORKER_SECONDS)
    if found is None:
        from membrick.pipeline.recall import search as searching
        from membrick.pipeline.recall.rank.gather import Source

        model = _embedder(workspace, served_by)
        found = reading.with_index(
            workspace, lambda index, store: searching.search(request, Source(workspace, index, store, model))
        )
    with reading.open_store(workspace) as store:
        return [
            Hit(
                **memory_fields(row, workspace.root, each["excerpt"], each["offset"]),
                score=each["score"],
                matches=tuple(each["matches"]),
            )
            for each in found or ()
            if store and (row := store.get(each["id"]))
        ]


def _answer_here(workspace: Workspace, request: "Request") -> "Answer":
    """Answer a recall request in this process, without a worker, mending the index first if it is damaged."""
    from membrick.pipeline.recall.request import Answer

    model = _embedder(workspace, workspace)
    return reading.with_index(workspace, lambda *_: Answer(request, model)) or Answer(request, model)


def _embedder(workspace: Workspace, served_by: Workspace) -> "Embedder | None":
    """Return the embedding model of the project `served_by`, or None if none is in use or `workspace` is empty.

    With no worker to do it, the latest memories are embedded here, so that a note is found as soon as it is made.
    """
    from membrick.pipeline.index import embedder

    model = embedder.for_workspace(served_by) if workspace.has_data() else None
    if model:
        from membrick.pipeline.ingest.embed import embed_some

        with suppress(MembrickError, OSError, sqlite3.OperationalError):  # busy, or read-only
            embed_some(workspace, model)
    return model


def _request(workspace: Workspace, prompt: str | None) -> "Request":
    """Return a recall request as a hook would make it in the current folder, for `prompt` or for none.

    The branch is that of the linked worktree that we are in, if we are in one. Raise if the workspace is untrusted.
    """
    workspace.require_trust()
    surveying.catch_up(workspace)
    settings = snapshot(workspace)
    request = new_request(workspace, settings, os.getcwd())
    if prompt is not None:
        request["prompt"] = prompt
        request["brief"] = "if asked" if settings["recall"]["brief"] else "no"
    return request
