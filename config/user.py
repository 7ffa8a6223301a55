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
    folder = _our_folder_in("XDG_CONFIG_HOME", ".config")
    return folder and f"{folder}/config.toml"


def data_folder() -> str | None:
    return _our_folder_in("XDG_DATA_HOME", ".local/share")


def notes_workspace() -> Workspace | None:
    """Where `--user` notes are kept. It need not exist yet."""
    folder = data_folder()
    return Workspace(f"{folder}/user") if folder else None


def made_notes_workspace() -> Workspace:
    """The workspace of `--user` notes, to write to. It is made if need be."""
    if (notes := notes_workspace()) is None:
        raise InputError("what is for all projects is kept in the home folder, and HOME is not set", "Set it.")
    os.makedirs(notes.root, 0o700, exist_ok=True)
    notes.create()
    return notes


def _our_folder_in(variable: str, on_linux: str) -> str | None:
    """Our folder in the one that an XDG variable names, or else in the platform's usual one."""
    if not (home := os.environ.get("HOME")):
        return None
    usual = f"{home}/Library/Application Support" if sys.platform == "darwin" else f"{home}/{on_linux}"
    chosen = os.environ.get(variable, "").strip()
    return f"{chosen if chosen.startswith('/') else usual}/membrick"
