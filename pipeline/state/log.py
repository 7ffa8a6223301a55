"""The workspace's log: JSON lines, capped in size. It names queue items and never holds their text."""

import os
import traceback
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from membrick.config import limits
from membrick.config.base import disk
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace

if TYPE_CHECKING:
    from structlog.typing import FilteringBoundLogger


_MOST_FRAMES = 30


class _CappedFile:
    """The log file that structlog writes to, which is rotated when it passes its size limit.

    It is opened for each line, since several processes write it and any of them may rotate it.
    """

    def __init__(self, path: str) -> None:
        self._path = path

    def info(self, line: str) -> None:
        """Append a line to the log, rotating the file first if it is too large. A failure to write is ignored."""
        with suppress(OSError, MembrickError):  # a log that cannot be written must not stop the work
            if disk.size(self._path) > limits.LOG_BYTES:
                os.replace(self._path, f"{self._path}.1")
            disk.append(self._path, f"{line}\n".encode())

    warning = error = info


def logger(workspace: Workspace) -> "FilteringBoundLogger":
    """Return a structlog logger that appends JSON lines to the workspace's log file."""
    import structlog  # a fifth of the start-up of commands that only read

    processors: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="at"),
        structlog.processors.EventRenamer("action"),
        structlog.processors.JSONRenderer(),
    ]
    wrapper = structlog.make_filtering_bound_logger("info")
    log = structlog.wrap_logger(_CappedFile(workspace.log), processors, wrapper, pid=os.getpid())
    return cast("FilteringBoundLogger", log)


def trace(error: BaseException) -> dict[str, object]:
    """Return log fields with the type and the last stack frames of an error's root cause.

    Its message and the frames' variables may hold an event's text, so they stay out.
    """
    while error.__cause__ or error.__context__:
        error = error.__cause__ or error.__context__ or error
    places = traceback.walk_tb(error.__traceback__)
    frames = [f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}" for frame, line in places]
    return {"error": type(error).__name__, "frames": frames[-_MOST_FRAMES:]}
