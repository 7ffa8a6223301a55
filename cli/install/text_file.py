"""A file of someone else's: read as it was saved, and written back the same way, all at once."""

import codecs
import os
import stat
from abc import ABC, abstractmethod
from pathlib import Path

from membrick.config.base import disk
from membrick.config.base.errors import InputError

_ENCODING_BY_BOM = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}


class TextFile(ABC):
    """A host's file that an install edits, keeping its encoding and mode. Each subclass knows one format.

    `text` is None when there is no file, and a method returns None as the text of a file that should not exist.
    A `shared` file has one entry for all projects, which stays until the last of them is uninstalled.
    """

    mode = 0o600
    shared = False

    def __init__(self, path: Path) -> None:
        """Read the file, if there is one, and note its byte order mark so that it is written back the same way."""
        self.path = path
        self.advice = ""  # set when the file is not ours to change
        self.text: str | None = None
        self._bom = b""
        if path.is_file():
            data = path.read_bytes()
            self._bom = next(bom for bom in _ENCODING_BY_BOM if data.startswith(bom))
            self.text = data[len(self._bom) :].decode(_ENCODING_BY_BOM[self._bom], "surrogateescape")

    @abstractmethod
    def installed(self) -> str | None:
        """Return the text that the file has once Membrick is installed, without writing it."""

    @abstractmethod
    def uninstalled(self, keep: list[str]) -> str | None:
        """Return the file's text without Membrick's entries, or None if the file should be deleted.

        `keep` names the empty sections to preserve because they predate the install (see `empty_places`).
        """

    @abstractmethod
    def ours(self) -> list[object]:
        """Return Membrick's entries that are in the file now; [] if it has none."""

    def works(self) -> bool:
        """Return whether the file has all that an install needs, though installing again might add to it."""
        return self.installed() == self.text

    def additions(self) -> str:
        """Return a phrase for the person that says what installing again would add to a file that already works."""
        return f"the current {self.path}"

    def empty_places(self) -> list[str]:
        """Return names for the file's empty sections, such as `"hooks": {}`, so that a later uninstall keeps them.

        They would otherwise look like Membrick's leftovers. By default there are none.
        """
        return []

    def malformed(self, why: object) -> InputError:
        """Return the error to raise when the file is malformed and cannot be edited."""
        return InputError(f"{self.path} is malformed ({why}), so nothing was changed", "Mend it and run this again.")

    def write(self, text: str | None) -> None:
        """Replace the file's text atomically, keeping its mode and its encoding. None deletes the file."""
        real = Path(os.path.realpath(self.path))  # a symlink stays a symlink
        if text is None:
            real.unlink()
            return
        mode = stat.S_IMODE(real.stat().st_mode) if real.exists() else self.mode
        real.parent.mkdir(parents=True, exist_ok=True)
        disk.write_atomically(
            str(real), [self._bom, text.encode(_ENCODING_BY_BOM[self._bom], "surrogateescape")], mode=mode
        )
