"""The status report for people."""

from rich.filesize import decimal as size
from rich.text import Text

from membrick.cli.commands import output
from membrick.pipeline.service.health.status import Status
from membrick.stages.printable import printable


def print_status_table(report: Status) -> None:
    """Print the status report as the table of `queue status`: the verdict, the counts, then problems and warnings."""
    worker = report["worker"]
    speed = report["throughput"]
    oldest = report["oldest_pending_seconds"]
    output.say_verdict(report["workspace"], healthy=report["healthy"])
    pending = f"{report['pending']:,} ({size(report['pending_bytes'])})"
    if oldest is not None:
        pending += f", oldest {oldest:.0f} s"
    throughput = "-"
    if speed["events_per_second"]:
        rate = size(speed["bytes_per_second"] or 0)
        throughput = f"{speed['events_per_second']:,.0f} events/s, {rate}/s while working"
    worker_state = "not running"
    if worker["running"]:
        worker_state = f"running, pid {worker['pid'] or '?'} ({worker['mode'] or 'starting'})"
    rows = {
        "pending": pending,
        "dead": f"{report['dead']:,}",
        "processed": f"{report['processed']:,}",
        "rejected": f"{report['rejected']:,}",
        "throughput": throughput,
        "stage time": ", ".join(f"{step} {seconds:.2f} s" for step, seconds in report["stage_seconds"].items()),
        "recall time-outs": f"{report['recall_timeouts']:,}",
        "worker": worker_state,
        "store": f"{report['store']['memories']:,} memories, {size(report['store']['bytes'])}",
        "model": report["model"]["summary"],
        "backup": describe_last_backup(report),
        "last error": _describe_last_error(report),
    }
    problems = [("  problem", Text(printable(problem), "red")) for problem in report["problems"][1:]]
    warnings = [("  warning", Text(printable(warning), "yellow")) for warning in report["warnings"]]
    output.print_rows([*((f"  {name}", value) for name, value in rows.items()), *problems, *warnings])


def _describe_last_error(report: Status) -> str:
    """Return the status report's last error, after its local time if that is known, or "none"."""
    error = report["last_error"] or "none"
    at = report["last_error_at"]
    return f"{output.local_time(at)}  {error}" if at else error


def describe_last_backup(report: Status) -> str:
    """Return the last backup's time, count of memories and path in one line, or "none"."""
    backup = report["backup"]
    if backup["at"] is None:
        return "none"
    return f"{output.local_time(backup['at'])}, {output.memories(backup['memories'])}, {backup['path']}"
