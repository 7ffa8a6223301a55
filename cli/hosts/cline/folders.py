"""Where Cline keeps its files, which its variables can move."""

import os
from pathlib import Path

VARIABLES = ("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_MCP_SETTINGS_PATH")


def home_folder(home: Path) -> Path:
    return _moved("CLINE_DIR", home / ".cline")


def data_folder(home: Path) -> Path:
    return _moved("CLINE_DATA_DIR", home_folder(home) / "data")


def sessions_folder(home: Path) -> Path:
    return _moved("CLINE_SESSION_DATA_DIR", data_folder(home) / "sessions")


def servers_file(home: Path) -> Path:
    return _moved("CLINE_MCP_SETTINGS_PATH", data_folder(home) / "settings/cline_mcp_settings.json")


def _moved(variable: str, usual: Path) -> Path:
    return Path(os.environ.get(variable, "").strip() or usual).expanduser().absolute()
