"""Which scripts there are, and which the user has allowed. Approval is of content, and kept outside the workspace."""

from __future__ import annotations

import os
from hashlib import sha256

from membrick.cli.install.guard_mark import GUARD_MARK
from membrick.config.base import disk
from membrick.config.workspace import GENERATED, GENERATED_WITHIN, LOCAL_MODE, Workspace, is_local
from membrick.stages.identity import short_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

EVENTS = ("TaskStart", "PreToolUse", "PostToolUse", "TaskCancel")
_RECORDS_FOLDER = ".config/membrick/scripts"  # below the home folder


class Script:
    """One executable hook script. `name` is its path within the workspace, and `digest` its content's SHA-256."""

    def __init__(self, event: str, name: str, path: str, digest: str) -> None:
        self.event = event
        self.name = name
        self.path = path
        self.digest = digest


def find(workspace: Workspace, events: Sequence[str] = EVENTS) -> list[Script]:
    """Return the workspace's executable scripts for these events, allowed or not, in the order that they run.

    The scripts that Membrick generated are left out.
    """
    found = []
    for event in events:
        base = f".roo/hooks/{event}"
        folder = f"{workspace.root}/{base}.d"
        more = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
        for name in [base, *(f"{base}.d/{each}" for each in more if not _is_hidden_or_backup(each))]:
            path = f"{workspace.root}/{name}"
            if os.path.isfile(path) and os.access(path, os.R_OK | os.X_OK):
                with open(path, "rb") as file:
                    content = file.read()
                if GENERATED not in content[:GENERATED_WITHIN]:
                    found.append(Script(event, name, path, sha256(content).hexdigest()))
    return found


def _is_hidden_or_backup(name: str) -> bool:
    """Return whether a file name is that of a hidden file (`.x`) or an editor's backup (`x~`)."""
    return name.startswith(".") or name.endswith("~")


def allowed(workspace: Workspace) -> dict[str, str]:
    """Return the scripts that the user has allowed in this workspace, as each name with its approved SHA-256."""
    record = disk.read_state(_record_path(workspace))
    if not record and "HOME" not in os.environ:  # as AgentFlow runs its hooks
        record = _record_from_pointer(workspace)
    return dict(record.get("scripts", {})) if record.get("root") == workspace.root else {}


def _record_from_pointer(workspace: Workspace) -> dict[str, Any]:
    """Return the record of approved scripts whose path is stored in the workspace's pointer file, or {} if untrusted.

    The record must hold the pointer file's inode and change time, so a copied pointer file grants no approvals.
    """
    pointer = _pointer_path(workspace)
    if not (workspace.exists() and is_local(pointer)):
        return {}
    record = disk.read_state(os.fsdecode(disk.read(pointer) or b""))
    return record if record.get("signpost") == _file_identity(pointer) else {}


def allow(workspace: Workspace, scripts: Sequence[Script]) -> None:
    """Record that these scripts may run with their present content, in place of the workspace's earlier approvals."""
    workspace.create()
    record = _record_path(workspace)
    pointer = _pointer_path(workspace)
    disk.write_atomically(pointer, [os.fsencode(record)], mode=LOCAL_MODE)
    os.makedirs(os.path.dirname(record), 0o700, exist_ok=True)
    digests = {script.name: script.digest for script in scripts}
    disk.write_state(record, {"root": workspace.root, "signpost": _file_identity(pointer), "scripts": digests})
    update_guard_mark()


def deny(workspace: Workspace) -> None:
    """Take back the approval of every script in this workspace."""
    disk.remove(_record_path(workspace))
    if workspace.exists():
        disk.remove(_pointer_path(workspace))
    update_guard_mark()


def update_guard_mark() -> None:
    """Create a marker file in the home folder if the user has approved a PreToolUse script anywhere, else remove it.

    The hook that hosts run before each tool call starts Python only if that file exists.
    """
    folder = os.path.expanduser(f"~/{_RECORDS_FOLDER}")
    records = [disk.read_state(f"{folder}/{name}") for name in disk.names(folder) if name.endswith(".json")]
    mark = os.path.expanduser(f"~/{GUARD_MARK}")
    if any(name.startswith(".roo/hooks/PreToolUse") for record in records for name in record.get("scripts", {})):
        disk.write_atomically(mark, [])
    else:
        disk.remove(mark)


def _record_path(workspace: Workspace) -> str:
    """Return the path of the JSON file, below the home folder, that records this workspace's approved scripts."""
    return os.path.expanduser(f"~/{_RECORDS_FOLDER}/{short_hash(workspace.root)}.json")


def _pointer_path(workspace: Workspace) -> str:
    """Return the path of the workspace file that says where script approvals are stored, for hooks run without HOME."""
    return f"{workspace.state}/approvals"


def _file_identity(path: str) -> list[int]:
    """Return a file's inode number and change time in nanoseconds, which tell the file from any copy of it."""
    status = os.lstat(path)
    return [status.st_ino, status.st_ctime_ns]
