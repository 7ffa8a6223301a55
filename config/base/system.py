"""Every call that differs between Linux and macOS, or that only POSIX has."""

from __future__ import annotations

import fcntl
import os
import select
import sys
import time

try:
    import _signal as signal  # the public module loads `enum`, which a hook cannot afford
except ImportError:
    import signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


_INHERITED = ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "LD_LIBRARY_PATH", "PYTHONUSERBASE", "TZ")


def sync(fd: int) -> None:
    """Flush to the device. This is the guarantee that SQLite gives by default, on macOS too."""
    os.fsync(fd)


def try_lock(fd: int, *, shared: bool = False) -> bool:
    """Takes a file lock if it is free, and returns whether it did."""
    try:
        fcntl.flock(fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def unlock(fd: int) -> None:
    fcntl.flock(fd, fcntl.LOCK_UN)


def readable(fd: int, seconds: float) -> bool:
    """Waits up to `seconds` for something to read, and returns whether there is."""
    return bool(select.select([fd], [], [], max(seconds, 0))[0])


def alarm(seconds: float, error: Exception) -> None:
    """Raise `error` in the main thread after `seconds`; zero cancels."""

    def ring(*_: object) -> None:
        raise error

    signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)


def spawn_detached(module: str, args: list[str], *, lock: int, log: int) -> None:
    """Run a module in a session of its own, with `lock` as its stdin and `log` as its output.

    It must not hold the caller's pipes, or a host would wait for it; and a sandbox may deny /dev/null.
    -E and -P keep the project's own modules out of it, and the bare environment keeps the host's secrets out.
    """
    import resource
    import subprocess

    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    env["OPENBLAS_NUM_THREADS"] = "1"  # numpy would start a thread for each core
    env["MALLOC_ARENA_MAX"] = "1"  # glibc would keep each thread's freed memory apart: 100 MB after a large drain
    # Under a limit on file size, Python keeps bytecode that is cut short, and every later import of it fails.
    is_limited = resource.getrlimit(resource.RLIMIT_FSIZE)[0] != resource.RLIM_INFINITY
    argv = [sys.executable, "-EPB" if is_limited else "-EP", "-m", module, *args]
    subprocess.Popen(argv, stdin=lock, stdout=log, stderr=log, env=env, start_new_session=True)


def detach() -> None:
    """Let go of the folder that a host started the hook in, and give way to the agent."""
    os.chdir("/")
    os.umask(0o077)
    try:
        os.nice(5)
    except OSError:
        pass


def allow_many_files() -> None:
    """Raises the limit on open files. A supervised worker holds a lock for each workspace, and macOS starts at 256."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10240 if hard == resource.RLIM_INFINITY else min(hard, 10240)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def within(seconds: float, work: Callable[[], bytes]) -> bytes:
    """Run `work` in a forked child and return its bytes. Raises TimeoutError when time is up.

    A signal handler waits behind native code and a thread waits behind `re`, so only a kill is a hard deadline.
    """
    deadline = time.monotonic() + seconds
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            # Off the host's pipes, so that neither a native panic message nor a stuck child reaches the host.
            os.dup2(reading, 1)
            os.dup2(reading, 2)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_REAL, seconds + 1)  # ends an orphan, should the parent be killed
            with open(writing, "wb") as pipe:
                pipe.write(work())
        finally:
            os._exit(0)
    os.close(writing)
    answer = b""
    try:
        while readable(reading, deadline - time.monotonic()):
            if not (piece := os.read(reading, 65536)):
                return answer
            answer += piece
        raise TimeoutError
    finally:
        os.kill(child, signal.SIGKILL)
        os.close(reading)
        try:
            os.waitpid(child, 0)  # a container's first process may reap no orphans
        except ChildProcessError:
            pass  # the host ignores SIGCHLD, so the system has reaped it


def kill_group(leader: int) -> None:
    """Kills a process group, if it is still there."""
    try:
        os.killpg(leader, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):  # macOS answers EPERM for a group of zombies
        pass
