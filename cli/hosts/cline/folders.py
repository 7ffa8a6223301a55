"""Where Cline keeps its files, which its variables can move."""

from pathlib import Path

from membrick.cli.install.folders import editor_data_folder, path_from_env

VARIABLES = ("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_MCP_SETTINGS_PATH")


def home_folder() -> Path:
    """Return Cline's own folder: CLINE_DIR, or else ~/.cline."""
    return path_from_env("CLINE_DIR", ".cline")


def data_folder() -> Path:
    """Return the folder of Cline's settings and tasks: CLINE_DATA_DIR, or else `data` in Cline's own folder."""
    return path_from_env("CLINE_DATA_DIR", str(home_folder() / "data"))


def sessions_folder() -> Path:
    """Return the folder of Cline CLI 3's sessions: CLINE_SESSION_DATA_DIR, or else `sessions` in the data folder."""
    return path_from_env("CLINE_SESSION_DATA_DIR", str(data_folder() / "sessions"))


def servers_file() -> Path:
    """Return the path of the JSON file that lists Cline's MCP servers, which CLINE_MCP_SETTINGS_PATH can move."""
    return path_from_env("CLINE_MCP_SETTINGS_PATH", str(data_folder() / "settings/cline_mcp_settings.json"))


def extension_folder() -> Path:
    """Return the folder where VS Code keeps the Cline extension's data."""
    return editor_data_folder() / "saoudrizwan.claude-dev"
