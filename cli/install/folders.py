"""Where other programs keep their files on this platform."""

import os
import shutil
from pathlib import Path

import platformdirs


def editor_data_folder() -> Path:
    """Return the folder in which VS Code keeps its extensions' data."""
    return platformdirs.user_config_path("Code") / "User/globalStorage"


def path_from_env(variable: str, usual: str = "") -> Path:
    """Return the absolute path in the environment variable, or `~/<usual>` if the variable is unset or empty."""
    return Path(os.path.expanduser(os.environ.get(variable) or Path.home() / usual)).absolute()


def on_this_machine(folder: Path, *programs: str) -> bool:
    """Return whether a host is on this machine: its settings `folder` exists, or one of its `programs` is on PATH.

    A host that is installed but has never been used has only its program.
    """
    return folder.is_dir() or any(map(shutil.which, programs))
