"""Registering with Codex."""

from pathlib import Path

from membrick.cli.hosts.codex.hook import NAME, REGISTERED
from membrick.cli.install.checkouts import main_of
from membrick.cli.install.folders import on_this_machine, path_from_env
from membrick.cli.install.json_file import JsonFile
from membrick.cli.install.plan import Installer, Plan, Target
from membrick.cli.install.text_file import TextFile
from membrick.cli.install.toml_file import TomlFile
from membrick.cli.protocols import command_hooks
from membrick.config.base import jsontext

_APPROVE = "Codex skips hooks silently until you approve them: start `codex` and run /hooks."


def plan(target: Target) -> Plan:
    """Return the file edits that register Membrick's hooks and MCP server with Codex, for a project or a user.

    In a linked worktree Codex reads the main checkout's hooks, and only if the worktree has a `.codex` too.
    """
    if target.user:
        return Plan([_hooks_file(target, home_folder()), _server_file(target, home_folder())], [_APPROVE])
    main = main_of(target.root)
    table = f"[projects.{jsontext.dumps(str(main))}]"
    notes = [
        f'Trust this project in Codex: {table} with trust_level = "trusted" in {home_folder()}/config.toml.',
        _APPROVE,
    ]
    files: list[TextFile] = [_hooks_file(target, main / ".codex"), _server_file(target, target.root / ".codex")]
    if main == target.root or target.config:
        return Plan(files, notes)
    files.append(_server_file(Target(main, executable=target.executable), main / ".codex"))
    return Plan(files, notes, former=[_hooks_file(target, target.root / ".codex")])


def _hooks_file(target: Target, folder: Path) -> JsonFile:
    """Return the edit that puts our hooks in `hooks.json` in `folder`, or in the file that the target names."""
    hooks = command_hooks.entries(target, NAME, REGISTERED, optional=("SubagentStart",))
    return JsonFile(target.config or folder / "hooks.json", hooks)


def _server_file(target: Target, folder: Path) -> TomlFile:
    """Return the edit that puts our MCP server in Codex's `config.toml` in `folder`."""
    return TomlFile(folder / "config.toml", "mcp_servers", "membrick", target.server(NAME))


def worktree_warning(checkout: Path) -> str:
    """Return a warning if this checkout is a linked worktree where Codex would run no hooks, else ""."""
    if main_of(checkout) == checkout or (checkout / ".codex").is_dir():
        return ""
    return f"runs no hooks here: the linked worktree {checkout} has no .codex folder"


def home_folder() -> Path:
    """Return the folder of Codex's settings and transcripts: CODEX_HOME, or else ~/.codex."""
    return path_from_env("CODEX_HOME", ".codex")


INSTALLER = Installer(
    plan=plan,
    is_here=lambda: on_this_machine(home_folder(), "codex"),
    variables=("CODEX_HOME",),
    worktree_warning=worktree_warning,
)
