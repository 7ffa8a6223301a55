"""Timing and weighing whole processes."""

import json
import subprocess
import sys
import time

from support.project import MEMBRICK

BARE = [sys.executable, "-c", "pass"]
# A child's peak memory starts from its parent's, so it is started by a process smaller than any that we weigh.
_WEIGH = """import os, sys
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], {})
print(os.wait4(pid, 0)[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024), file=sys.stderr)"""


def hook(event, host="roo-runtime"):
    return [MEMBRICK, "hook", host, event]


def once(project):
    return [MEMBRICK, "worker", "--once", str(project.root)]


def timed(command, stdin=b"", env=None):
    """Seconds until both pipes close, as a host waits; and the finished process."""
    started = time.perf_counter()
    done = subprocess.run(command, input=stdin, capture_output=True, env=env or {}, cwd="/", check=True)
    return time.perf_counter() - started, done


def timed_hook(command, stdin):
    """A hook that failed open would look fast, so any warning stops the benchmark."""
    seconds, done = timed(command, stdin if isinstance(stdin, bytes) else json.dumps(stdin).encode())
    assert not done.stderr, done.stderr
    return seconds, json.loads(done.stdout)


def weighed(command, stdin=b""):
    """Seconds, and peak resident bytes."""
    seconds, done = timed([sys.executable, "-S", "-c", _WEIGH, *command], stdin)
    *warnings, peak = done.stderr.decode().splitlines()
    assert not warnings, warnings
    return seconds, int(peak)
