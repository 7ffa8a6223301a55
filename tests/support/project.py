"""A temporary home and workspace, driven through the installed command."""

import hashlib
import itertools
import json
import os
import signal
import subprocess
import sys
import time
import zlib
from contextlib import closing, suppress
from pathlib import Path
from sqlite3 import connect
from unittest.mock import patch

from membrick import MemoryService
from membrick.config.base import system
from membrick.config.snapshot import snapshot
from membrick.config.workspace import Workspace
from membrick.pipeline.capture import intake
from membrick.pipeline.capture.draft import Draft
from membrick.pipeline.state import worker_lock

MEMBRICK = str(Path(sys.executable).with_name("membrick"))
_numbers = itertools.count()


def wait_for(condition, seconds=30):
    """Call `condition` until its result is true, and return that result. Fail the test after `seconds`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def is_alive(pid):
    """Return whether the process exists and is not a zombie."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


class Reply:
    """What a hook that exited with 0 printed: `json` is its stdout, and `warning` is its stderr."""

    def __init__(self, done):
        assert done.returncode == 0, done.stderr
        self.json = json.loads(done.stdout)
        self.warning = done.stderr.decode()

    @property
    def context(self):
        """Return the text that the model would see, or "". `hosts.context_of` knows the other hosts' keys too."""
        told = self.json.get("hookSpecificOutput", self.json)
        return told.get("additionalContext") or told.get("contextModification") or ""


class Project:
    """A workspace `base/name` with the home `base/home`. `memory` is its service, in this process."""

    def __init__(self, base, name="shop"):
        self.home = Path(base).resolve() / "home"
        self.root = Path(base).resolve() / name
        self.home.mkdir(exist_ok=True, parents=True)
        self.root.mkdir(exist_ok=True, parents=True)
        self.folder = self.root / ".membrick"
        self.env = {"HOME": str(self.home), "PATH": "/usr/bin:/bin"}
        self.workspace = Workspace(str(self.root))
        self.memory = MemoryService(self.root)

    def configure(self, extra="", *, autostart=False, idle_seconds=120, recall=""):
        """Write the workspace's settings, followed by the TOML in `extra`, and return the project.

        Hooks start no worker unless `autostart` is set. `recall` replaces the body of the `[recall]` table, which
        otherwise sets a budget that a loaded test machine cannot miss.
        """
        self.workspace.create()
        worker = f"[worker]\nautostart = {str(autostart).lower()}\nidle_seconds = {idle_seconds}"
        (self.folder / "config.toml").write_text(f"{worker}\n[recall]\n{recall or 'budget_ms = 4000'}\n{extra}\n")
        snapshot(self.workspace)
        return self

    def run(self, *args, stdin=b"", code=0, cwd=None, env=None):
        """Run the installed command, check its exit code and that it gave no traceback, and return the process."""
        done = subprocess.run(
            [MEMBRICK, *map(str, args)],
            input=stdin,
            capture_output=True,
            cwd=cwd or self.root,
            env=self.env if env is None else env,
            timeout=120,
        )
        assert done.returncode == code, done.stderr.decode()
        assert b"Traceback" not in done.stderr
        return done

    def text(self, *args, **options):
        """Run the installed command and return its stdout as text."""
        return self.run(*args, **options).stdout.decode()

    def json(self, *args, **options):
        """Run the installed command with `--json` and return its parsed stdout."""
        return json.loads(self.run(*args, "--json", **options).stdout)

    def hook(self, host, event, payload, env=None, cwd=None):
        """Run a host's hook on a payload, given as bytes or as a value for JSON, and return its `Reply`."""
        stdin = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        return Reply(self.run("hook", host, event, stdin=stdin, env=env, cwd=cwd))

    def envelope(self, event, run="run-1", at=None, **payload):
        """Return the JSON object that AgentFlow sends for an event, with `at` as its timestamp."""
        body = {"workspaceRoot": str(self.root), **payload}
        return {"schemaVersion": 1, "event": event, "runId": run, "timestamp": at, "payload": body}

    def send(self, event, stdin):
        """Run AgentFlow's hook as AgentFlow does, with no environment and from `/`, and return its `Reply`."""
        return self.hook("roo-runtime", event.replace("_", "-"), stdin, env={}, cwd="/")

    def fire(self, event, **fields):
        """Send an AgentFlow event whose envelope is made of `fields`, and return the hook's `Reply`."""
        return self.send(event, self.envelope(event, **fields))

    def turn(self, prompt, answer="Noted.", **fields):
        """Send a finished turn through AgentFlow's hook, and return the hook's `Reply`."""
        fields.setdefault("turnId", f"t{next(_numbers)}")
        return self.fire("agent_turn_end", userMessage=prompt, assistantResponse=answer, **fields)

    def tool(self, response, command="make", **fields):
        """Send a tool's result through AgentFlow's hook, and return the hook's `Reply`."""
        fields = {"toolName": "shell", "toolUseId": f"c{next(_numbers)}", "toolInput": {"command": command}} | fields
        return self.fire("post_tool_use", toolResponse=response, **fields)

    def ask(self, prompt, **fields):
        """Return the text that AgentFlow's hook gives the model for a prompt. A warning fails the test."""
        reply = self.fire("agent_turn_start", userMessage=prompt, **{"run": "asking"} | fields)
        assert not reply.warning, reply.warning
        return reply.context

    def reference(self, body):
        """Write `body` to a payload file, as AgentFlow does with a large field, and return the reference to it."""
        path = self.root / ".roo/hook-payloads" / f"{next(_numbers)}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(body)
        return {
            "path": str(path),
            "sizeBytes": len(body),
            "encoding": "json",
            "sha256": hashlib.sha256(body).hexdigest(),
        }

    def queue(self, kind="turn", *, session=None, at=None, key=None, tool=None, branch=None, **parts):
        """Put an event straight into the inbox, which is quick: no process is started and no file is synced."""
        session = session or f"s{next(_numbers)}"
        provenance = {"provider": "test", "session_id": session, "tool_name": tool, "branch": branch}
        draft = Draft(kind, parts, provenance, scope=session, key=key or f"k{next(_numbers)}", timestamp=at)
        with patch.object(system, "sync"):
            intake.enqueue(self.workspace, intake.sanitize(draft), snapshot(self.workspace))

    def exported(self):
        """Drain the queue and return every memory as its parsed export line."""
        self.memory.drain()
        return [json.loads(line) for line in self.memory.export()]

    def contents(self):
        """Drain the queue and return the text of every memory, in the export's order."""
        return [line["content"] for line in self.exported()]

    def found(self, query, **filters):
        """Search, and return the text of each hit, best first."""
        return [hit.content for hit in self.memory.search(query, **filters)]

    def on_disk(self):
        """Return every byte under .membrick, and the store's chunks decompressed, to search for a text."""
        data = [path.read_bytes() for path in self.folder.rglob("*") if path.is_file()]
        if os.path.exists(self.workspace.store):
            with closing(connect(self.workspace.store)) as store:
                data += [zlib.decompress(body) for (body,) in store.execute("SELECT body FROM chunks")]
        return b"\n".join(data)

    def worker(self):
        """Return what the holder of the worker lock has recorded of itself, or None if the lock is free."""
        return worker_lock.holder(self.workspace) if os.path.isdir(self.workspace.state) else None

    def worker_pid(self):
        """Wait until a worker is up, and return its process id."""
        return wait_for(lambda: (held := self.worker() or {}).get("mode") and held["pid"])

    def settle(self):
        """Wait for a worker to empty the queue, without doing any of the work here."""
        wait_for(lambda: self.memory.status()["pending"] == 0, 120)

    def stop_worker(self):
        """Kill the process that holds this temporary workspace's worker lock, and no other."""
        deadline = time.monotonic() + 30
        while (held := self.worker()) is not None:
            assert time.monotonic() < deadline, "the worker lock is still held"
            if held.get("pid") == os.getpid():
                return
            if held.get("pid"):
                with suppress(ProcessLookupError):
                    os.kill(held["pid"], signal.SIGKILL)
            time.sleep(0.02)
