"""A scratch workspace with AgentFlow's hooks installed, played through real processes. For `demo` and `doctor`."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from membrick.cli.hosts.roo_runtime.install import INSTALLER
from membrick.cli.install.plan import Target, apply_plan
from membrick.config.base.errors import MembrickError
from membrick.config.snapshot import snapshot
from membrick.config.workspace import Workspace
from membrick.pipeline.service.api import MemoryService

# A first run may still be compiling bytecode, and nothing is to be left in the person's home folder.
_SETTINGS = (
    "[recall]\nbudget_ms = 3000\ntool_preview = false\n[backup]\nautomatic = false\n[semantic]\nenabled = false\n"
)


@dataclass(frozen=True)
class Trial:
    """A scratch workspace in which `demo` and `doctor` run real hooks. `hooks` is AgentFlow's hook settings file."""

    root: Path
    hooks: Path

    def fire(self, event: str, session: str, **payload: object) -> tuple[str, float]:
        """Run the scratch workspace's hook for `event` with `payload`, as the agent host AgentFlow would.

        Return the text that the hook gave the agent, or "", and the seconds that it took.
        """
        registered = json.loads(self.hooks.read_text())["hooks"]
        hook = next(each for each in registered if each["event"] == event)
        (handler,) = hook["handlers"]
        body = {"workspaceRoot": str(self.root), "sessionId": session, **payload}
        envelope = json.dumps({"schemaVersion": 1, "event": event, "runId": session, "payload": body})
        reply, seconds = run_hook(event, [handler["executable"], *handler["args"]], envelope, env={})
        return reply.get("additionalContext", ""), seconds

    def watch_drain(self) -> Iterator[tuple[int, int]]:
        """Yield the counts of pending and processed events as they change, until the worker has drained the queue.

        A hook must have started the worker. Raise if the workspace is unhealthy, or after 30 seconds.
        """
        last = None
        deadline = time.monotonic() + 30
        while last is None or last[0]:
            report = MemoryService(self.root).status()
            if time.monotonic() > deadline or not report["healthy"]:
                raise MembrickError(f"the worker did not drain the queue: {report['last_error'] or 'it timed out'}")
            counts = (report["pending"], report["processed"])
            if counts != last:
                last = counts
                yield counts
            time.sleep(0.02)


@contextmanager
def trial(parent: str | None = None) -> Iterator[Trial]:
    """Yield a scratch workspace with hooks installed, and afterwards leave nothing behind: no file and no worker.

    It is made in the folder `parent`, or by default in the system's temporary folder.
    """
    with tempfile.TemporaryDirectory(prefix="membrick-", dir=parent) as folder:
        home = Path(os.path.realpath(folder))
        workspace = Workspace(str(home / "shop"))
        os.mkdir(workspace.root)
        workspace.create()
        Path(workspace.config).write_text(_SETTINGS)
        snapshot(workspace)
        target = Target(Path(workspace.root), home=home)
        plan = INSTALLER.plan(target)
        apply_plan(plan, target, install=True, dry_run=False)
        try:
            yield Trial(target.root, plan.files[0].path)
        finally:
            MemoryService(workspace.root)._ask_worker_to_leave()
            deadline = time.monotonic() + 10
            while MemoryService(workspace.root)._worker_is_running() and time.monotonic() < deadline:
                time.sleep(0.02)
            os.rename(workspace.root, home / "done")  # so that the worker's last line of log cannot race the removal


def run_hook(event: str, command: list[str], payload: str, env: dict[str, str]) -> tuple[dict[str, Any], float]:
    """Run a hook's command with `payload` as its input. Return its JSON reply and the seconds it took, or raise."""
    started = time.perf_counter()
    done = subprocess.run(command, input=payload.encode(), capture_output=True, env=env, timeout=30)
    if done.returncode or done.stderr:
        raise MembrickError(f"the {event} hook failed: {done.stderr.decode(errors='replace')[-300:]}")
    return json.loads(done.stdout), time.perf_counter() - started
