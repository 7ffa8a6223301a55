"""A workspace's health. It takes no lock, so it answers at once whatever the worker is doing."""

import os
import sqlite3
import time
from typing import Any

from ..config import disk, limits, settings, times
from ..config.errors import MembrickError, NewerFormatError
from ..config.workspace import Workspace
from . import database, refusals, signals
from .memory import index_health
from .memory.size import memory_bytes, memory_count
from .queue import inbox, ledger_view
from .worker import post

STEPS = ("queue", "redact", "chunk", "dedup", "index")


def status(workspace: Workspace) -> dict[str, Any]:
    """The shape is public: `docs/operations.md` describes each key."""
    ready = workspace.open()
    problems: list[dict[str, Any]] = []
    names, view, memories = set[str](), ledger_view.View(), 0
    if ready:
        # Inbox first: an event that moves in between is then seen twice, not missed.
        names.update(inbox.waiting(workspace))
        try:
            view = ledger_view.read(workspace)
        except (MembrickError, sqlite3.Error) as error:
            problems.append(signals.describe(error))
        try:
            memories = memory_count(workspace, timeout=0.5)
        except (MembrickError, sqlite3.Error) as error:
            problems.append(signals.describe(error))
        names.update(entry.name for entry in view.pending)
        names.update(inbox.newer(workspace))
    oldest = max(0.0, time.time() - inbox.arrival(min(names))) if names else None
    worker = post.holder(workspace) if ready else None
    rejection = signals.note(workspace, signals.REJECTION) if ready else {}
    if ready:
        problems += _problems(workspace, view, oldest, running=worker is not None)
    totals = view.totals
    busy = sum(totals.seconds.values())
    last = problems[0] if problems else rejection
    return {
        "workspace": workspace.root,
        "healthy": not problems,
        "pending": len(names),
        "pending_bytes": sum(map(inbox.size_of, names)),
        "oldest_pending_seconds": None if oldest is None else round(oldest, 1),
        "dead": len(view.dead),
        "processed": totals.events,
        "rejected": signals.counted(workspace, signals.REJECTED),
        "recall_timeouts": signals.counted(workspace, signals.RECALL_TIMEOUTS),
        "throughput": {
            "events_per_second": round(totals.events / busy, 1) if busy else None,
            "bytes_per_second": round(totals.bytes / busy) if busy else None,
        },
        "stage_seconds": {step: round(totals.seconds.get(step, 0.0), 4) for step in STEPS},
        "worker": {
            "running": worker is not None,
            **{key: (worker or {}).get(key) for key in ("pid", "mode", "version")},
        },
        "store": {"memories": memories, "bytes": memory_bytes(workspace) if ready else 0},
        "last_error": signals.as_line(last) if last else None,
        "last_error_at": times.iso(int(last["at"]) * 1000) if isinstance(last.get("at"), float) else None,
        "problems": list(dict.fromkeys(map(signals.as_line, problems))),
        "warnings": _warnings(workspace),
    }


def _problems(
    workspace: Workspace, view: ledger_view.View, oldest: float | None, *, running: bool
) -> list[dict[str, Any]]:
    found = []
    if (fault := signals.note(workspace, signals.FAULT)).get("failures"):
        found.append(fault)
    if refusal := refusals.lasting(workspace):
        found.append(refusal)
    if not disk.size(workspace.store) and index_health.documents(workspace):
        cause = f"{workspace.store} is missing or empty, but the index shows that it held memories"
        found.append({"cause": cause, "remedy": "Put it back, or run `membrick queue drain` to start afresh."})
    if inbox.newer(workspace):
        found.append(signals.describe(NewerFormatError("Part of the queue")))
    if view.dead:
        cause = f"{len(view.dead)} dead letter(s), the last because: {view.dead[-1].reason.rstrip('.')}"
        found.append({"cause": cause, "remedy": "See `membrick queue dead`."})
    for path in database.files_set_aside(workspace):
        remedy = "Salvage what you need with sqlite3's .recover, then delete the file."
        found.append({"cause": f"a damaged file was set aside as {path}", "remedy": remedy})
    if oldest is not None and oldest > limits.STUCK_SECONDS:
        remedy = "The worker is frozen or behind; see worker.log." if running else "Run `membrick queue drain`."
        found.append({"cause": f"an event has waited {oldest:.0f} s", "remedy": remedy})
    if oldest is not None and not running and post.keeps_dying(workspace):
        found.append({"cause": "the worker keeps dying as it starts", "remedy": f"See {workspace.log}."})
    return found


def _warnings(workspace: Workspace) -> list[str]:
    warnings = settings.load(workspace)[1] if os.path.isdir(workspace.folder) else []
    try:
        workspace.require_trust()
    except MembrickError as error:
        warnings.append(str(error))
    return warnings
