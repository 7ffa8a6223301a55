"""Timing and weighing whole processes."""

import json
import resource
import subprocess
import sys
import time

from support.project import MEMBRICK

BARE = [sys.executable, "-c", "pass"]
# A child's peak memory starts from its parent's, so it is started by a process smaller than any that we weigh.
_WEIGH = """import os, sys
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], {})
print(os.wait4(pid, 0)[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024), file=sys.stderr)"""
_WORK = """import json, time
records = [{"name": str(number), "sizes": [number, number]} for number in range(20_000)]
started = time.perf_counter()
for _ in range(8):
    json.loads(json.dumps(records))
print(time.perf_counter() - started)"""


def slowdown_side_by_side():
    """Return how many times as long two equal processes take side by side as one alone.

    It is about 1 on two real cores. A virtual machine's two cores may at times be the two threads of one.
    """

    def seconds(count):
        running = [subprocess.Popen([sys.executable, "-c", _WORK], stdout=subprocess.PIPE) for _ in range(count)]
        return sum(float(each.communicate()[0]) for each in running) / count

    return seconds(2) / seconds(1)


def hook(event, host="roo-runtime"):
    """Return the command line of a host's hook for an event."""
    return [MEMBRICK, "hook", host, event]


def once(project):
    """Return the command line of a worker that drains the project's queue and exits."""
    return [MEMBRICK, "worker", "--once", str(project.root)]


def children_cpu_seconds():
    """Return the CPU seconds that this process's finished children have used so far."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def timed(command, stdin=b"", env=None):
    """Run a command, and return the seconds until both pipes close, as a host waits, and the finished process."""
    started = time.perf_counter()
    done = subprocess.run(command, input=stdin, capture_output=True, env=env or {}, cwd="/", check=True)
    return time.perf_counter() - started, done


def timed_hook(command, stdin):
    """Run a hook, and return its seconds and its parsed reply. A warning raises, since failing open would look fast."""
    seconds, done = timed(command, stdin if isinstance(stdin, bytes) else json.dumps(stdin).encode())
    assert not done.stderr, done.stderr
    return seconds, json.loads(done.stdout)


def weighed(command, stdin=b""):
    """Run a command, and return its seconds and its peak resident memory in bytes."""
    seconds, done = timed([sys.executable, "-S", "-c", _WEIGH, *command], stdin)
    *warnings, peak = done.stderr.decode().splitlines()
    assert not warnings, warnings
    return seconds, int(peak)
