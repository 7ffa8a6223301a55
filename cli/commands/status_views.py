"""The status report for people and for Prometheus."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from rich.filesize import decimal as size
from rich.text import Text

from membrick.cli.commands import output
from membrick.config.base import times
from membrick.pipeline.service.health.status import Status
from membrick.stages.printable import printable
from membrick.stages.text import encode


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


def prometheus(report: Status) -> str:
    """Return the status report in Prometheus's text format."""
    registry = CollectorRegistry()
    registry.register(_Collector(report))
    return generate_latest(registry).decode().rstrip()


@dataclass(frozen=True, eq=False)
class _Collector:
    """A Prometheus collector whose metrics come from one status report."""

    report: Status

    def collect(self) -> Iterator[Metric]:
        """Yield each metric as a counter or a gauge, labelled with the workspace and, for stage times, the stage."""
        root = encode(self.report["workspace"]).decode()
        for name, meaning, value in _metrics(self.report):
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            family = kind(f"membrick_{name}", meaning, labels=["workspace", "stage"])
            if isinstance(value, dict):
                for stage, seconds in value.items():
                    family.add_metric([root, stage], seconds)
            else:
                family.add_metric([root], value)
            yield family


def _metrics(report: Status) -> tuple[tuple[str, str, float | dict[str, float]], ...]:
    """Return the name, help text and value of each Prometheus metric. A dict holds a value for each pipeline stage."""
    backed_up_at_ms = times.parse(report["backup"]["at"]) or 0
    return (
        ("healthy", "1 when no problem is known", report["healthy"]),
        ("pending_events", "Events not yet searchable", report["pending"]),
        ("pending_bytes", "Their size", report["pending_bytes"]),
        ("oldest_pending_seconds", "How long the oldest has waited", report["oldest_pending_seconds"] or 0),
        ("dead_events", "Dead letters", report["dead"]),
        ("processed_events_total", "Events that have passed the pipeline", report["processed"]),
        ("rejected_captures_total", "Captures that a hook refused", report["rejected"]),
        ("recall_timeouts_total", "Recalls that ran out of time", report["recall_timeouts"]),
        ("stage_seconds_total", "Time spent in each stage", report["stage_seconds"]),
        ("worker_running", "1 when a worker has the workspace", report["worker"]["running"]),
        ("store_memories", "Stored captures", report["store"]["memories"]),
        ("last_backup_seconds", "When the last backup was made, since 1970; 0 if none", backed_up_at_ms / 1000),
        ("store_bytes", "Store and index on disk", report["store"]["bytes"]),
    )
