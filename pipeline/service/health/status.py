"""A workspace's health. It takes no lock, so it answers at once whatever the worker is doing."""

import sqlite3
import time
from contextlib import suppress
from typing import Any, TypedDict

from membrick.config import limits, settings
from membrick.config.base import times
from membrick.config.base.errors import BrokenRuleError, MembrickError, NewerFormatError
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import kept_backups
from membrick.pipeline.ingest import retention
from membrick.pipeline.queue import inbox, ledger_view, rescue
from membrick.pipeline.service.health import losses
from membrick.pipeline.service.health.model import ModelStatus, model_status
from membrick.pipeline.service.history.shown import Rejection
from membrick.pipeline.service.notes import rules
from membrick.pipeline.service.results import as_datetime
from membrick.pipeline.service.sync.report import SyncStatus, status_of
from membrick.pipeline.state import database, flags, rejections, sync_link, worker_lock
from membrick.pipeline.store.size import memory_bytes, memory_count
from membrick.stages.redact import messages

STEPS = ("queue", "redact", "chunk", "dedup", "index")


class Throughput(TypedDict):
    """How fast events have been stored, per second of work. Both are None before any work was done."""

    events_per_second: float | None
    bytes_per_second: int | None


class Worker(TypedDict):
    """Whether a worker is running, and its process id, mode and version, which are None if unknown."""

    running: bool
    pid: int | None
    mode: str | None
    version: str | None


class Store(TypedDict):
    """How many memories the store holds, and how many bytes the memory takes on disk."""

    memories: int
    bytes: int


class LastBackup(TypedDict):
    """The latest backup's path, time and count (None if there is none), and why automatic ones fail, if they do."""

    path: str | None
    at: str | None
    memories: int | None
    error: str | None


class Status(TypedDict):
    """A workspace's health report. The shape is public: `docs/operations.md` describes each key."""

    workspace: str
    healthy: bool
    pending: int
    pending_bytes: int
    oldest_pending_seconds: float | None
    dead: int
    processed: int
    rejected: int
    recall_timeouts: int
    throughput: Throughput
    stage_seconds: dict[str, float]
    worker: Worker
    store: Store
    backup: LastBackup
    model: ModelStatus
    sync: SyncStatus
    last_error: str | None
    last_error_at: str | None
    problems: list[str]
    warnings: list[str]


def status(workspace: Workspace) -> Status:
    """Return the health report that `membrick queue status` prints: queue, worker, store, backup, model and sync."""
    ready = workspace.open()
    problems: list[dict[str, Any]] = []
    names = set[str]()
    view = ledger_view.View()
    memories = 0
    if ready:
        # Inbox first: an event that moves in between is then seen twice, not missed.
        names.update(inbox.waiting(workspace))
        try:
            view = ledger_view.read(workspace)
        except (MembrickError, sqlite3.Error) as error:
            problems.append(messages.describe(error))
        try:
            memories = memory_count(workspace, timeout=0.5)
        except (MembrickError, sqlite3.Error, UnicodeDecodeError) as error:
            problems.append(messages.describe(error))
        names.update(entry.name for entry in view.pending)
        names.update(inbox.newer(workspace))
    oldest_seconds = max(0.0, time.time() - inbox.arrival(min(names))) if names else None
    worker = worker_lock.holder(workspace) if ready else None
    rejection = flags.read_report(workspace, flags.REJECTION) if ready else {}
    loaded = settings.load_for_storing(workspace)
    if loaded.broken_rule:
        problems.append(messages.describe(BrokenRuleError(loaded.broken_rule)))
    known_losses = losses.of_all_scopes(workspace)
    problems += [loss._asdict() for loss in known_losses if loss.certain]
    backup = _last_backup(workspace, automatic=loaded.settings.backup.automatic)
    warnings = [
        *loaded.problems,
        *(messages.format_description(loss._asdict()) for loss in known_losses if not loss.certain),
    ]
    if backup["error"]:
        warnings.append(f"no automatic backup can be made: {backup['error']}")
    model = model_status(workspace)
    if model["damaged"]:
        warnings.append(model["summary"])
    sync = status_of(sync_link.active(workspace))
    if sync["error"]:
        warnings.append(f"the last sync failed: {sync['error']}")
    warnings += sync["problems"]
    if ready:
        warnings += _warnings(workspace, loaded.settings)
        problems += _queue_problems(workspace, view, oldest_seconds, running=worker is not None)
    totals = view.totals
    worker_details = worker or {}
    busy_seconds = sum(totals.seconds.values())
    last = problems[0] if problems else rejection
    return {
        "workspace": workspace.root,
        "healthy": not problems,
        "pending": len(names),
        "pending_bytes": sum(map(inbox.size_from_name, names)),
        "oldest_pending_seconds": None if oldest_seconds is None else round(oldest_seconds, 1),
        "dead": len(view.dead),
        "processed": totals.events,
        "rejected": flags.counted(workspace, flags.REJECTED),
        "recall_timeouts": flags.counted(workspace, flags.RECALL_TIMEOUTS),
        "throughput": {
            "events_per_second": round(totals.events / busy_seconds, 1) if busy_seconds else None,
            "bytes_per_second": round(totals.bytes / busy_seconds) if busy_seconds else None,
        },
        "stage_seconds": {step: round(totals.seconds.get(step, 0.0), 4) for step in STEPS},
        "worker": {
            "running": worker is not None,
            "pid": worker_details.get("pid"),
            "mode": worker_details.get("mode"),
            "version": worker_details.get("version"),
        },
        "store": {"memories": memories, "bytes": memory_bytes(workspace) if ready else 0},
        "backup": backup,
        "model": model,
        "sync": sync,
        "last_error": messages.format_description(last) if last else None,
        "last_error_at": times.iso(int(last["at"]) * 1000) if isinstance(last.get("at"), float) else None,
        "problems": list(dict.fromkeys(map(messages.format_description, problems))),
        "warnings": warnings,
    }


def last_rejection(workspace: Workspace) -> Rejection | None:
    """Return when and why a hook last failed to queue an agent's event, or None if that has not happened."""
    report = flags.read_report(workspace, flags.REJECTION) if workspace.open() else {}
    if not isinstance(report.get("at"), float):
        return None
    at = as_datetime(int(report["at"] * 1000))
    return Rejection(at=at, why=messages.format_description(report), is_ongoing=rejections.last_was_rejected(workspace))


def _queue_problems(
    workspace: Workspace, view: ledger_view.View, oldest_seconds: float | None, *, running: bool
) -> list[dict[str, Any]]:
    """Return a cause and a remedy for each problem of the queue or worker, such as failed or stuck events.

    `oldest_seconds` is the oldest event's wait (None if none waits); `running` is True if a worker is running.
    """
    found = []
    if (fault := flags.read_report(workspace, flags.FAULT)).get("failures"):
        found.append(fault)
    if lasting := rejections.persistent_rejection(workspace):
        found.append(lasting)
    if inbox.newer(workspace):
        found.append(messages.describe(NewerFormatError("Part of the queue")))
    if unreadable := inbox.unreadable(workspace):
        cause = f"{len(unreadable)} queued event(s) cannot be read by this user, such as {unreadable[0]}"
        found.append({"cause": cause, "remedy": "Change their owner, then run `membrick queue drain`."})
    if view.dead:
        cause = f"{len(view.dead)} dead letter(s), the last because: {view.dead[-1].reason.rstrip('.')}"
        found.append({"cause": cause, "remedy": "See `membrick queue dead`."})
    for path in rescue.ledgers_set_aside(workspace):
        found.append({"cause": f"a damaged file was set aside as {path}", "remedy": database.REPAIR})
    if oldest_seconds is not None and oldest_seconds > limits.STUCK_SECONDS:
        remedy = "The worker is frozen or behind; see worker.log." if running else "Run `membrick queue drain`."
        found.append({"cause": f"an event has waited {oldest_seconds:.0f} s", "remedy": remedy})
    if oldest_seconds is not None and not running and worker_lock.in_crash_loop(workspace):
        found.append({"cause": "the worker keeps dying as it starts", "remedy": f"See {workspace.log}."})
    return found


def _last_backup(workspace: Workspace, *, automatic: bool) -> LastBackup:
    """Return the latest backup's details, with why backing up last failed if backups are `automatic`."""
    failure = flags.read_report(workspace, flags.BACKUP) if automatic else {}
    error = messages.format_description(failure) if failure else None
    for kept in kept_backups.listing(workspace):
        return {"path": kept.path, "at": times.iso(kept.at), "memories": kept.memories, "error": error}
    return {"path": None, "at": None, "memories": None, "error": error}


def _warnings(workspace: Workspace, chosen: settings.Settings) -> list[str]:
    """Return the warnings for the status report.

    They cover notes that fill the size limit, rules that overflow the session-start text, and an untrusted workspace.
    """
    warnings = []
    if retention.is_filled_by_notes(workspace, chosen.retention):
        warnings.append(
            "notes alone fill retention.max_megabytes, so new captures are dropped. Raise it, or forget notes."
        )
    with suppress(MembrickError, sqlite3.Error, OSError):  # what is wrong with the store is told as a problem
        gives_brief = chosen.recall.brief and workspace.trusted()
        if gives_brief and (left_out := sum(not rule.in_brief for rule in rules.in_force(workspace))):
            warnings.append(
                f"{left_out} rule(s) do not fit in the brief, so agents are not given them. See `membrick rules`."
            )
    try:
        workspace.require_trust()
    except MembrickError as error:
        warnings.append(str(error))
    return warnings
