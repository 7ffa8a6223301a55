"""The folders that belong to the person and not to a project.

They are those that platformdirs names, worked out here because a hook cannot afford to import it.
A hook with no HOME, as AgentFlow runs it, has none of them.
"""

from __future__ import annotations

import os
import sys

from membrick.config.base.errors import InputError
from membrick.config.workspace import Workspace


def settings_file() -> str | None:
    """Return the path of the user's `config.toml` for all projects, which need not exist; None without a HOME."""
    folder = _our_folder_in("XDG_CONFIG_HOME", ".config")
    return folder and f"{folder}/config.toml"


def data_folder() -> str | None:
    """Return the path of the user's folder for Membrick's data, which need not exist; None without a HOME."""
    return _our_folder_in("XDG_DATA_HOME", ".local/share")


def notes_workspace() -> Workspace | None:
    """Return the workspace that keeps `--user` notes, which need not exist yet; None without a HOME."""
    folder = data_folder()
    return Workspace(f"{folder}/user") if folder else None


def made_notes_workspace() -> Workspace:
    """Return the workspace of `--user` notes, and create it if it is missing. Raise InputError without a HOME."""
    if (notes := notes_workspace()) is None:
        raise InputError("what is for all projects is kept in the home folder, and HOME is not set", "Set it.")
    os.makedirs(notes.root, 0o700, exist_ok=True)
    notes.create()
    return notes


def _our_folder_in(variable: str, on_linux: str) -> str | None:
    """Return the `membrick` folder in the one that an XDG variable names, or else in the platform's usual one.

    `on_linux` is the usual folder on Linux, relative to the home folder. The result is None without a HOME.
    """
    if not (home := os.environ.get("HOME")):
        return None
    usual = f"{home}/Library/Application Support" if sys.platform == "darwin" else f"{home}/{on_linux}"
    chosen = os.environ.get(variable, "").strip()
    return f"{chosen if chosen.startswith('/') else usual}/membrick"
