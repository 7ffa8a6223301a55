"""What the benchmarks share."""

import json
import lzma
import os
import platform
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support.project import Project

MB = 1_000_000
MODEL_LOAD_SECONDS = 5  # until then a worker answers by words
_ENVELOPE_BYTES = 64 * 1024


@contextmanager
def scratch_project():
    """Yield a project in a temporary folder, and stop its worker afterwards."""
    with tempfile.TemporaryDirectory(prefix="membrick-bench-") as base:
        project = Project(base)
        try:
            yield project
        finally:
            project.stop_worker()


def model_setting(folder):
    """Return the TOML that selects the embedding model in `folder`, or turns the model off if there is no folder."""
    return "[semantic]\n" + (f'model = "{Path(folder).resolve()}"' if folder else "enabled = false")


def load(path):
    """Return the parsed contents of an xz-compressed JSON or JSON Lines file."""
    with lzma.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file] if ".jsonl" in Path(path).name else json.load(file)


def data_file(folder, stem):
    """Return the path of the one file in `folder` whose name starts with `stem`."""
    (path,) = Path(folder).glob(f"{stem}*")
    return path


def stdin_for(project, event):
    """Return a recorded event as the bytes that AgentFlow sends a hook, with a large tool response moved to a file."""
    envelope = project.envelope(event["event"], event["runId"], event["timestamp"], **event["payload"])
    body = envelope["payload"]
    if len(json.dumps(envelope)) > _ENVELOPE_BYTES and "toolResponse" in body:
        field = json.dumps(body.pop("toolResponse"), ensure_ascii=False).encode()
        body["payloadReferences"] = {"toolResponse": project.reference(field)}
    return json.dumps(envelope).encode()


def percentile(values, share):
    """Return the value below which `share` (0 to 1) of the values lie."""
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def report(measure, figure, target=""):
    """Print one row of results: what was measured, the figure and its target."""
    print(f"{measure:<68} {figure:<33} {target}".rstrip(), flush=True)


def print_machine():
    """Print the system, the number of cores and the version of Python."""
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
