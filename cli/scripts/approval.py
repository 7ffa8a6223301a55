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
_RECORDS = ".config/membrick/scripts"  # below the home folder


class Script:
    def __init__(self, event: str, name: str, path: str, digest: str) -> None:
        self.event = event
        self.name = name
        self.path = path
        self.digest = digest


def find(workspace: Workspace, events: Sequence[str] = EVENTS) -> list[Script]:
    """The workspace's scripts, in the order that they run. Our own generated ones are left out."""
    found = []
    for event in events:
        base = f".roo/hooks/{event}"
        folder = f"{workspace.root}/{base}.d"
        more = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
        for name in [base, *(f"{base}.d/{each}" for each in more if not _is_hidden_or_backup(each))]:
            path = f"{workspace.root}/{name}"
            if os.path.isfile(path) and os.access(path, os.X_OK):
                with open(path, "rb") as file:
                    content = file.read()
                if GENERATED not in content[:GENERATED_WITHIN]:
                    found.append(Script(event, name, path, sha256(content).hexdigest()))
    return found


def _is_hidden_or_backup(name: str) -> bool:
    return name.startswith(".") or name.endswith("~")


def allowed(workspace: Workspace) -> dict[str, str]:
    """Each allowed script's name and digest."""
    record = disk.read_state(_record_path(workspace))
    if not record and "HOME" not in os.environ:  # as AgentFlow runs its hooks
        record = _signposted_record(workspace)
    return dict(record.get("scripts", {})) if record.get("root") == workspace.root else {}


def _signposted_record(workspace: Workspace) -> dict[str, Any]:
    """The record that a file in the workspace points to, if it names that very file, which no copy of it can be."""
    signpost = _signpost(workspace)
    if not (workspace.exists() and is_local(signpost)):
        return {}
    record = disk.read_state(os.fsdecode(disk.read(signpost) or b""))
    return record if record.get("signpost") == _identity(signpost) else {}


def allow(workspace: Workspace, scripts: Sequence[Script]) -> None:
    """Records that these scripts may run, as they are now."""
    workspace.create()
    record = _record_path(workspace)
    signpost = _signpost(workspace)
    disk.publish(signpost, [os.fsencode(record)], mode=LOCAL_MODE)
    os.makedirs(os.path.dirname(record), 0o700, exist_ok=True)
    digests = {script.name: script.digest for script in scripts}
    disk.write_state(record, {"root": workspace.root, "signpost": _identity(signpost), "scripts": digests})
    mark_guards()


def deny(workspace: Workspace) -> None:
    """Takes back every approval in this workspace."""
    disk.remove(_record_path(workspace))
    if workspace.exists():
        disk.remove(_signpost(workspace))
    mark_guards()


def mark_guards() -> None:
    """Keeps the guard mark there for as long as any workspace has an allowed PreToolUse script.

    A host's hook before a tool call starts Python only while it is.
    """
    folder = os.path.expanduser(f"~/{_RECORDS}")
    records = [disk.read_state(f"{folder}/{name}") for name in disk.names(folder) if name.endswith(".json")]
    mark = os.path.expanduser(f"~/{GUARD_MARK}")
    if any(name.startswith(".roo/hooks/PreToolUse") for record in records for name in record.get("scripts", {})):
        disk.publish(mark, [])
    else:
        disk.remove(mark)


def _record_path(workspace: Workspace) -> str:
    return os.path.expanduser(f"~/{_RECORDS}/{short_hash(workspace.root)}.json")


def _signpost(workspace: Workspace) -> str:
    """The path of the file that leads a hook with no HOME to the record of approvals."""
    return f"{workspace.state}/approvals"


def _identity(path: str) -> list[int]:
    """What tells a file from any copy of it."""
    status = os.lstat(path)
    return [status.st_ino, status.st_ctime_ns]
