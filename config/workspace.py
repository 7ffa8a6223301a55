"""A workspace: where its files are, whether they are trusted, and which providers are switched on."""

from __future__ import annotations

import os
import stat

from . import disk, jsontext
from .errors import InputError, MembrickError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = ".membrick"
# Git restores neither this mode nor an owner, while `mv` and `cp` keep it. So the marker tells a
# folder made or accepted here from one that came with a clone, and needs no home folder to do so.
LOCAL_MODE = 0o400


def is_local(path: str) -> bool:
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return status.st_mode == stat.S_IFREG | LOCAL_MODE and os.geteuid() in (status.st_uid, 0)


class Workspace:
    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)
        self.folder = f"{self.root}/{FOLDER}"
        self.config = f"{self.folder}/config.toml"
        self.log = f"{self.folder}/worker.log"
        self.queue = f"{self.folder}/queue"
        self.inbox = f"{self.queue}/inbox"
        self.ledger = f"{self.queue}/cache.db"
        self.memory = f"{self.folder}/memory"
        self.store = f"{self.memory}/store.sqlite3"
        self.index = f"{self.memory}/index"
        self.state = f"{self.folder}/state"
        self.sessions = f"{self.state}/sessions"
        self._marker = f"{self.folder}/trusted"
        self._folders = (self.queue, self.inbox, self.memory, self.state, self.sessions)

    def exists(self) -> bool:
        """Whether it is set up. Raises if one of our folders is a symlink, which would lead writes outside."""
        return disk.has_folder(self.folder) and sum(map(disk.has_folder, self._folders)) == len(self._folders)

    def create(self) -> None:
        """Set it up, unless it is. Many hooks may do this at once."""
        if self.exists():
            return
        if not os.path.isdir(self.root):
            raise InputError(f"the workspace {self.root} is not a folder", "Check the path.")
        disk.make_folder(self.folder)
        if not os.path.lexists(f"{self.folder}/.gitignore"):
            disk.publish(f"{self.folder}/.gitignore", [b"*\n"])
        if not self.has_data():
            self.trust()
        for folder in self._folders:
            disk.make_folder(folder)

    def has_data(self) -> bool:
        return disk.has_folder(self.folder) and (os.path.lexists(self.store) or os.path.lexists(self.queue))

    def open(self) -> bool:
        """Whether there is anything to read. Restores empty folders, which copies and archives tend to drop."""
        if self.has_data():
            self.create()
        return self.exists()

    def trusted(self) -> bool:
        return is_local(self._marker)

    def require_trust(self) -> None:
        if self.has_data() and not self.trusted():
            raise MembrickError(
                f"the memories in {self.folder} were not made here, so agents do not get them",
                "Review them with `membrick list`, then run `membrick enable`.",
            )

    def trust(self) -> None:
        os.chmod(self.folder, 0o700)
        disk.publish(self._marker, [b"Membrick trusts this folder while this file has mode 0400.\n"], mode=LOCAL_MODE)

    def enabled(self, provider: str) -> bool:
        return str(self.integration(provider).get("enabled", True)).lower() not in ("false", "0", "no", "off")

    def switch(self, provider: str, **fields: object) -> None:
        try:
            others = self.integration(provider)
        except MembrickError:
            others = {}  # an explicit switch is the remedy for a malformed file
        folder = f"{self.folder}/{provider}-state"
        disk.make_folder(folder)
        disk.publish(f"{folder}/integration.json", [jsontext.dumps(others | fields).encode(), b"\n"])

    def integration(self, provider: str) -> dict[str, Any]:
        folder = f"{self.folder}/{provider}-state"
        if not (disk.has_folder(self.folder) and disk.has_folder(folder)):
            return {}
        path = f"{folder}/integration.json"
        try:
            found = jsontext.loads((disk.read(path) or b"").strip() or b"{}")
        except (ValueError, RecursionError):
            found = None
        if not isinstance(found, dict):
            # It may well have been meant to say "off", so guessing "on" could store what the user wanted left out.
            raise MembrickError(f"{path} is not a JSON object", "Run `membrick enable` or `membrick disable`.")
        return found
