"""The on-demand worker, as `start_worker` runs it: `ROOT PROVIDER`, with the worker lock as its stdin."""

import os
import sys

from membrick.config.base import disk, system
from membrick.config.workspace import Workspace
from membrick.pipeline.state import worker_lock


def main() -> None:
    """Detach from the hook, write this pid into the worker lock, and serve the workspace named on the command line."""
    system.detach()
    workspace = Workspace(sys.argv[1])
    worker_lock.sign(0, **disk.read_state(worker_lock.path(workspace)), pid=os.getpid())
    sys.modules["rich"] = None  # type: ignore[assignment]  # structlog would load it for a terminal: 6 MB, never used
    from membrick.pipeline.worker.on_demand import serve  # the slow imports come once status can name this process

    serve(workspace, 0, sys.argv[2])


if __name__ == "__main__":
    main()
