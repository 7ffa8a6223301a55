"""Recall as a hook runs it: under a hard deadline, and with a word of warning when capture is failing."""

from __future__ import annotations

import os
import time

from ...config import jsontext, limits, system, times
from ...config.errors import MembrickError
from ...stages.redact.echoes import remove_echoes
from ...stages.text import encode
from .. import refusals, signals
from ..queue import inbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ...config.snapshot import Snapshot
    from ...config.workspace import Workspace
    from ..session import Session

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
        signals.count(workspace, signals.RECALL_TIMEOUTS)
        raise MembrickError(f"recall gave up after its budget of {budget:g} ms") from None
    answer: dict[str, Any] = jsontext.loads(reply) if reply else {"error": "recall crashed", "check": True}
    if "error" in answer:
        if answer["check"]:
            signals.request(workspace, signals.CHECK_INDEX)
        raise MembrickError(answer["error"])
    if session and answer["ids"]:
        session.add(*answer["ids"])
    return str(answer["context"])


def _child(workspace: Workspace, prompt: str, settings: Snapshot, session: Session | None, timestamp: object) -> bytes:
    """tantivy and SQLite load here, where the deadline covers them too."""
    try:
        from ..memory.catalog import open_catalog
        from ..memory.index import Reader
        from .engine import InContext, recall

        answer: dict[str, object] = {"context": "", "ids": []}
        if catalog := open_catalog(workspace):
            found = recall(
                remove_echoes(encode(prompt)).decode(),
                Reader(workspace.index),
                catalog,
                limit=settings["recall"]["limit"],
                now=times.parse(timestamp) or times.now(),
                known=InContext(session.marks(), session.id, session.compacted_at()) if session else InContext(),
            )
            answer = {"context": found.context, "ids": [candidate.row.id for candidate in found.shown]}
    except BaseException as error:
        answer = {"error": f"recall failed: {signals.one_line(error)}", "check": not isinstance(error, MembrickError)}
    return jsontext.dumps(answer).encode()


def is_failing(workspace: Workspace, *, just_summoned: bool) -> bool:
    failures = signals.note(workspace, signals.FAULT).get("failures", 0)
    deaths = signals.counted(workspace, signals.DEATHS_IN_A_ROW)
    if max(failures, deaths) >= limits.FAILURES_IN_A_ROW or refusals.lasting(workspace):
        return True
    oldest = min(map(inbox.arrival, inbox.sample(workspace, 64)), default=time.time())
    # A worker that has only now been started, or is getting through a backlog, is no cause for alarm.
    if just_summoned or time.time() - oldest <= limits.STUCK_SECONDS:
        return False
    lock = f"{workspace.state}/write.lock"
    return not os.path.exists(lock) or time.time() - os.stat(lock).st_mtime > limits.STUCK_SECONDS
