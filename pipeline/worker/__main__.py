"""The on-demand worker, as `post.summon` starts it: `ROOT PROVIDER`, with the locked post as its stdin."""

import os
import sys

from ...config import disk, system
from ...config.workspace import Workspace
from . import post


def main() -> None:
    system.detach()
    workspace = Workspace(sys.argv[1])
    post.sign(0, **disk.read_state(post.path(workspace)), pid=os.getpid())
    from .on_demand import serve  # the slow imports come once status can name this process

    serve(workspace, 0, sys.argv[2])


if __name__ == "__main__":
    main()
