"""The process in which a worker syncs, so that a folder which does not answer holds up nothing else."""

import sys

from membrick.config.workspace import Workspace
from membrick.pipeline.service.sync.syncing import sync_all

sync_all(Workspace(sys.argv[1]))
