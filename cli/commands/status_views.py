"""The status report for people and for Prometheus."""

from collections.abc import Iterator
from typing import Any

from membrick.cli.commands.output import size


def glance(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Lines, each with its style."""
    worker, speed, oldest = report["worker"], report["throughput"], report["oldest_pending_seconds"]
    yield (
        f"{'Healthy' if report['healthy'] else 'UNHEALTHY'}  {report['workspace']}",
        "bold green" if report["healthy"] else "bold red",
    )
    rows = {
        "pending": f"{report['pending']:,} ({size(report['pending_bytes'])})"
        + (f", oldest {oldest:.0f} s" if oldest is not None else ""),
        "dead": f"{report['dead']:,}",
        "processed": f"{report['processed']:,}",
        "rejected": f"{report['rejected']:,}",
        "throughput": f"{speed['events_per_second']:,.0f} events/s, {size(speed['bytes_per_second'])}/s while working"
        if speed["events_per_second"]
        else "-",
        "stage time": ", ".join(f"{step} {seconds:.2f} s" for step, seconds in report["stage_seconds"].items()),
        "recall time-outs": f"{report['recall_timeouts']:,}",
        "worker": f"running, pid {worker['pid'] or '?'} ({worker['mode'] or 'starting'})"
        if worker["running"]
        else "not running",
        "store": f"{report['store']['memories']:,} memories, {size(report['store']['bytes'])}",
        "last error": " ".join(filter(None, [report["last_error_at"], report["last_error"]])) or "none",
    }
    for name, value in rows.items():
        yield f"  {name:<17}{value}", ""
    yield from ((f"  {'problem':<17}{problem}", "red") for problem in report["problems"][1:])
    yield from ((f"  {'warning':<17}{warning}", "yellow") for warning in report["warnings"])


def prometheus(report: dict[str, Any]) -> str:
    root = report["workspace"].replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    metrics = (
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
        ("store_bytes", "Store and index on disk", report["store"]["bytes"]),
    )
    lines: list[str] = []
    for name, meaning, value in metrics:
        lines += (
            f"# HELP membrick_{name} {meaning}",
            f"# TYPE membrick_{name} {'counter' if name.endswith('_total') else 'gauge'}",
        )
        samples = {f',stage="{step}"': each for step, each in value.items()} if isinstance(value, dict) else {"": value}
        lines += (f'membrick_{name}{{workspace="{root}"{label}}} {each + 0}' for label, each in samples.items())
    return "\n".join(lines)
