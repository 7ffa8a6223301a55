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
_WANTED_OPEN_FILES = 10240


def sync(fd: int) -> None:
    """Flush an open file to the device. This is the guarantee that SQLite gives by default, on macOS too."""
    os.fsync(fd)


def try_lock(fd: int, *, shared: bool = False) -> bool:
    """Take a lock on an open file without waiting, and return whether that succeeded."""
    try:
        fcntl.flock(fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def unlock(fd: int) -> None:
    """Release this descriptor's lock on a file."""
    fcntl.flock(fd, fcntl.LOCK_UN)


def readable(fd: int, seconds: float) -> bool:
    """Wait up to `seconds` for a descriptor to have data or reach its end, and return whether it did."""
    return bool(select.select([fd], [], [], max(seconds, 0))[0])


def alarm(seconds: float, error: Exception) -> None:
    """Raise `error` in the main thread after `seconds`; zero cancels."""

    def raise_error(*_: object) -> None:
        """Raise the alarm's error, as the handler of SIGALRM."""
        raise error

    signal.signal(signal.SIGALRM, raise_error)
    signal.setitimer(signal.ITIMER_REAL, seconds)


def spawn_detached(module: str, args: list[str], *, lock: int, log: int) -> None:
    """Start `python -m module args` detached, with the descriptors `lock` as its stdin and `log` as its output.

    It must not hold the caller's pipes, or the coding agent would wait for it; and a sandbox may deny /dev/null.
    -E and -P keep the project's own modules out of it, and the bare environment keeps the agent's secrets out.
    """
    import resource
    import subprocess

    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    env["OPENBLAS_NUM_THREADS"] = "1"  # numpy would start a thread for each core
    env["MALLOC_ARENA_MAX"] = "1"  # glibc would keep each thread's freed memory apart: 100 MB after a large drain
    env["MALLOC_MMAP_THRESHOLD_"] = "1048576"  # and the large buffers of an index merge: 20 MB
    # Under a limit on file size, Python keeps bytecode that is cut short, and every later import of it fails.
    is_limited = resource.getrlimit(resource.RLIMIT_FSIZE)[0] != resource.RLIM_INFINITY
    argv = [sys.executable, "-EPB" if is_limited else "-EP", "-m", module, *args]
    subprocess.Popen(argv, stdin=lock, stdout=log, stderr=log, env=env, start_new_session=True)


def detach() -> None:
    """Leave the hook's working directory, make new files private and lower this process's priority.

    The lower priority leaves the CPU to the coding agent.
    """
    os.chdir("/")
    os.umask(0o077)
    try:
        os.nice(5)
    except OSError:
        pass


def allow_many_files() -> None:
    """Raise this process's limit on open files to 10,240, or as near to that as the hard limit allows.

    A supervised worker holds a lock for each workspace, and macOS starts at 256.
    """
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _WANTED_OPEN_FILES)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def run_in_child(seconds: float, work: Callable[[], bytes], meanwhile: Callable[[], None] = lambda: None) -> bytes:
    """Run `work` in a forked child and return its bytes, or b"" if it fails. Raise TimeoutError after `seconds`.

    The parent calls `meanwhile` before waiting. Only killing a child gives a hard deadline: native code delays signal
    handlers, and `re` blocks other threads.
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
        meanwhile()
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
    """Kill the process group whose leader has this process id, if the group is still there."""
    try:
        os.killpg(leader, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):  # macOS answers EPERM for a group of zombies
        pass
