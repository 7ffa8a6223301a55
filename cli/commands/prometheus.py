"""The status report in Prometheus's text format."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from membrick.config.base import times
from membrick.pipeline.service.health.status import Status
from membrick.stages.text import encode


def as_prometheus_text(report: Status) -> str:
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
