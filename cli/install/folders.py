"""Where other programs keep their files on this platform."""

from pathlib import Path

import platformdirs


def editor_data_folder() -> Path:
    """Where VS Code keeps its extensions' data."""
    return platformdirs.user_config_path("Code") / "User/globalStorage"
