"""Recall as a hook runs it: under a hard deadline, and with a word of warning when capture is failing."""

from __future__ import annotations

import os
import time

from membrick.config import limits
from membrick.config.base import jsontext, system, times
from membrick.config.base.errors import MembrickError
from membrick.pipeline.queue import inbox
from membrick.pipeline.state import flags, rejections
from membrick.stages.redact import messages
from membrick.stages.redact.injected import remove_injected
from membrick.stages.text import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from membrick.config.defaults import Snapshot
    from membrick.config.workspace import Workspace
    from membrick.pipeline.client.session import Session

NOTICE = "Membrick has not been able to save memories for a while. Tell the user to run `membrick doctor`."


def recall_within_budget(
    workspace: Workspace, prompt: str, settings: Snapshot, session: Session | None, timestamp: object
) -> str:
    """With a `session`, what its context already has is left out, and what is given now is noted."""
    if not os.path.lexists(workspace.store) or not prompt.strip() or not settings["recall"]["limit"]:
        return ""
    workspace.require_trust()
    budget = settings["recall"]["budget_ms"]
    try:
        reply = system.within(budget / 1000, lambda: _child(workspace, prompt, settings, session, timestamp))
    except TimeoutError:
        flags.count(workspace, flags.RECALL_TIMEOUTS)
        raise MembrickError(f"recall gave up after its budget of {budget:g} ms") from None
    answer: dict[str, Any] = jsontext.loads(reply) if reply else {"error": "recall crashed", "check": True}
    if "error" in answer:
        if answer["check"]:
            flags.request(workspace, flags.CHECK_INDEX)
        raise MembrickError(answer["error"])
    if session and answer["ids"]:
        session.add(*answer["ids"])
    return str(answer["context"])


def _child(workspace: Workspace, prompt: str, settings: Snapshot, session: Session | None, timestamp: object) -> bytes:
    """tantivy and SQLite load here, where the deadline covers them too."""
    try:
        from membrick.pipeline.index.reader import IndexReader
        from membrick.pipeline.recall.engine import InContext, recall
        from membrick.pipeline.store.reader import open_for_reading

        answer: dict[str, object] = {"context": "", "ids": []}
        if store := open_for_reading(workspace):
            found = recall(
                remove_injected(encode(prompt)).decode(),
                IndexReader(workspace.index),
                store,
                limit=settings["recall"]["limit"],
                now=times.parse(timestamp) or times.now(),
                known=InContext(session.marks(), session.id, session.compacted_at()) if session else InContext(),
            )
            answer = {"context": found.context, "ids": [candidate.row.id for candidate in found.shown]}
    except BaseException as error:
        answer = {"error": f"recall failed: {messages.one_line(error)}", "check": not isinstance(error, MembrickError)}
    return jsontext.dumps(answer).encode()


def is_failing(workspace: Workspace, *, just_started: bool) -> bool:
    failures = flags.read_report(workspace, flags.FAULT).get("failures", 0)
    deaths = flags.counted(workspace, flags.DEAD_LETTERS_IN_A_ROW)
    if max(failures, deaths) >= limits.FAILURES_IN_A_ROW or rejections.lasting(workspace):
        return True
    oldest = min(map(inbox.arrival, inbox.sample(workspace, 64)), default=time.time())
    # A worker that has only now been started, or is getting through a backlog, is no cause for alarm.
    if just_started or time.time() - oldest <= limits.STUCK_SECONDS:
        return False
    lock = f"{workspace.state}/write.lock"
    return not os.path.exists(lock) or time.time() - os.stat(lock).st_mtime > limits.STUCK_SECONDS
