"""Where other programs keep their files on this platform."""

import os
import shutil
from pathlib import Path

import platformdirs


def editor_data_folder() -> Path:
    """Where VS Code keeps its extensions' data."""
    return platformdirs.user_config_path("Code") / "User/globalStorage"


def moved(variable: str, usual: str = "") -> Path:
    """The folder that an environment variable names, or else the usual one below the home folder."""
    return Path(os.path.expanduser(os.environ.get(variable) or Path.home() / usual)).absolute()


def on_this_machine(folder: Path, *programs: str) -> bool:
    """Whether a host is here: one that has been used has its folder, and one that is only installed its program."""
    return folder.is_dir() or any(map(shutil.which, programs))
