"""Running real git so that it only reads: within a time limit, and starting none of the repository's own programs."""

import os
import shutil
import signal
import subprocess
import threading
import time
from contextlib import suppress

_MOST_OUTPUT_BYTES = 8 << 20
_SETTINGS = (
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
    "log.showSignature=false",
    "log.showRoot=false",
    "log.mailmap=false",
    "diff.relative=false",
    "diff.renameLimit=400",
    "i18n.logOutputEncoding=UTF-8",
    "color.ui=never",
)
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "",  # a partial clone would fetch what it lacks, with the commands that it names
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_INHERITED = ("HOME", "XDG_CONFIG_HOME")  # the person's own settings say whose repositories are safe
_USUAL_PATH = "/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin"


class Git:
    """A runner of read-only git commands in the checkout at `top`.

    All its commands share a budget of `seconds`, and one command gets half of what is left.
    """

    def __init__(self, top: str, seconds: float) -> None:
        self.top = top
        self.program = shutil.which("git", path=_search_path(top))
        self.has_failed = False  # of the latest command
        self._deadline = time.monotonic() + seconds

    def output(self, *arguments: str) -> str:
        """Run git with `arguments`, and return what it has printed by the time that it ends, fails or is stopped.

        A failure is not raised, but sets `has_failed`.
        """
        seconds = (self._deadline - time.monotonic()) / 2
        self.has_failed = True
        if self.program is None or seconds <= 0:
            return ""
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        with subprocess.Popen(
            [self.program, "--no-pager", *settings, *arguments],
            cwd=self.top,
            env=inherited | _ENVIRONMENT | {"PATH": _search_path(self.top)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as process:
            timer = threading.Timer(seconds, _kill, [process])
            timer.daemon = True
            timer.start()
            printed = process.stdout.read(_MOST_OUTPUT_BYTES) if process.stdout else b""
            if len(printed) == _MOST_OUTPUT_BYTES:
                _kill(process)
            self.has_failed = process.wait() > 0
            timer.cancel()
        return printed.decode(errors="replace")


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Kill a process with its children: `git` may be a wrapper, whose child would keep the pipe open."""
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)


def _search_path(top: str) -> str:
    """Return PATH without relative folders and folders inside the checkout at `top`, such as `node_modules/.bin`.

    A repository could otherwise supply its own programs.
    """
    folders = (os.environ.get("PATH") or _USUAL_PATH).split(":")
    return ":".join(each for each in folders if each.startswith("/") and not f"{each}/".startswith(f"{top}/"))
