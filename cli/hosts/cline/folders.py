"""Where Cline keeps its files, which its variables can move."""

from pathlib import Path

from membrick.cli.install.folders import editor_data_folder, moved

VARIABLES = ("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_MCP_SETTINGS_PATH")


def home_folder() -> Path:
    return moved("CLINE_DIR", ".cline")


def data_folder() -> Path:
    return moved("CLINE_DATA_DIR", str(home_folder() / "data"))


def sessions_folder() -> Path:
    return moved("CLINE_SESSION_DATA_DIR", str(data_folder() / "sessions"))


def servers_file() -> Path:
    return moved("CLINE_MCP_SETTINGS_PATH", str(data_folder() / "settings/cline_mcp_settings.json"))


def extension_folder() -> Path:
    return editor_data_folder() / "saoudrizwan.claude-dev"
