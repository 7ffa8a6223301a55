"""Running an event's scripts, each within a time limit and an output cap. One that fails blocks nothing."""

from __future__ import annotations

import os
import selectors
import subprocess
import time

from membrick.cli.scripts import approval
from membrick.config.base import jsontext, system
from membrick.stages.redact.credentials import safe_line
from membrick.stages.text import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from membrick.config.workspace import Workspace

SCRIPT_TIMEOUT_SECONDS = 5.0
_MAX_STDOUT_BYTES = 64 * 1024
_IN_SCRIPT_VARIABLE = "MEMBRICK_IN_SCRIPT"
_REFUSAL_CHARACTERS = 450
_KEPT_STDERR_BYTES = 4096
_QUOTED_STDERR_CHARACTERS = 200
_PIPE_BYTES = 64 * 1024
_POLL_SECONDS = 0.005


class Verdict:
    """The joint result of an event's scripts: the context that they add, any refusal, and a line for each failure.

    `refusal` is None unless a script cancelled.
    """

    def __init__(self) -> None:
        self.context = ""
        self.refusal: str | None = None
        self.problems: list[str] = []


def run(workspace: Workspace, event: str, payload: dict[str, Any], seconds: float) -> Verdict:
    """Run an event's allowed scripts in order, with `payload` on stdin, until one refuses; return their joint result.

    `seconds` is the time for all of them together. A script that fails or is not allowed is listed as a problem.
    """
    verdict = Verdict()
    is_inside_script = _IN_SCRIPT_VARIABLE in os.environ  # a script may call Membrick
    scripts = [] if is_inside_script else approval.find(workspace, [event])
    allowed = approval.allowed(workspace) if scripts else {}
    deadline = time.monotonic() + seconds
    stdin = jsontext.dumps(payload).encode()
    for script in scripts:
        try:
            if allowed.get(script.name) != script.digest:
                why = "has changed since it was allowed" if script.name in allowed else "is not allowed yet"
                raise ValueError(f"was skipped: it {why}; see `membrick scripts allow`")
            reply = _run_script(
                script.path, workspace.root, stdin, min(SCRIPT_TIMEOUT_SECONDS, deadline - time.monotonic())
            )
        except (ValueError, OSError) as error:
            problem = f"could not start: {error}" if isinstance(error, OSError) else str(error)
            verdict.problems.append(safe_line(f"script {script.name} {problem}"))
            continue
        added = encode(str(reply.get("contextModification") or "")).decode()
        verdict.context = "\n".join(filter(None, [verdict.context, added]))
        if reply.get("cancel") is True:
            reason = str(reply.get("errorMessage") or f"Refused by {script.name}")
            verdict.refusal = encode(reason[:_REFUSAL_CHARACTERS]).decode()
            break
    return verdict


def _run_script(path: str, root: str, stdin: bytes, seconds: float) -> dict[str, Any]:
    """Run one script in the folder `root`, for at most `seconds`, and return the JSON object that it prints.

    Raise `ValueError` with what went wrong, or `OSError` if the script cannot start.
    """
    if seconds <= 0:
        raise ValueError("was skipped: the scripts before it used up the host's time")
    pipe = subprocess.PIPE
    env = os.environ | {_IN_SCRIPT_VARIABLE: "1"}
    with subprocess.Popen(
        [path], stdin=pipe, stdout=pipe, stderr=pipe, cwd=root, env=env, start_new_session=True
    ) as child:
        try:
            out, err = _exchange(child, stdin, seconds)
        except BaseException:
            system.kill_group(child.pid)
            raise
    try:
        reply = jsontext.loads(out.strip() or b"{}")
    except (ValueError, RecursionError):
        reply = None
    cancels = isinstance(reply, dict) and reply.get("cancel") is True
    if child.returncode and not cancels:
        stderr_end = err.decode(errors="replace")[-_QUOTED_STDERR_CHARACTERS:]
        raise ValueError(f"failed with exit code {child.returncode}: {stderr_end}")
    if not isinstance(reply, dict):
        raise ValueError("printed something other than one JSON object")
    return reply


def _exchange(child: subprocess.Popen[bytes], stdin: bytes, seconds: float) -> tuple[bytes, bytes]:
    """Send a running script its input, and return its stdout and the end of its stderr once it exits.

    Raise `ValueError` if it runs for more than `seconds` or prints too much. Unlike `communicate`, this caps the
    output, and does not wait for a background process that keeps the pipes.
    """
    assert child.stdin and child.stdout and child.stderr
    deadline = time.monotonic() + seconds
    unsent = memoryview(stdin)
    out = child.stdout.fileno()
    err = child.stderr.fileno()
    received = {out: b"", err: b""}
    os.set_blocking(child.stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdin, selectors.EVENT_WRITE)
        for fd in received:
            selector.register(fd, selectors.EVENT_READ)
        while True:
            ended = child.poll() is not None
            ready = selector.select(0 if ended else _POLL_SECONDS)
            if ended and not ready:
                return received[out], received[err]
            if time.monotonic() > deadline:
                raise ValueError(f"timed out after {seconds:.1f} s and was stopped")
            for key, _ in ready:
                if key.fd not in received:
                    try:
                        unsent = unsent[os.write(key.fd, unsent[:_PIPE_BYTES]) :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    if not unsent:
                        selector.unregister(key.fd)
                        child.stdin.close()
                elif piece := os.read(key.fd, _PIPE_BYTES):
                    received[key.fd] += piece
                else:
                    selector.unregister(key.fd)
            received[err] = received[err][-_KEPT_STDERR_BYTES:]
            if len(received[out]) > _MAX_STDOUT_BYTES:
                raise ValueError(f"printed more than {_MAX_STDOUT_BYTES // 1024} KiB and was stopped")
