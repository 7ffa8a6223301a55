"""A file of someone else's: read as it was saved, and written back the same way, all at once."""

import codecs
import os
import stat
from abc import ABC, abstractmethod
from pathlib import Path

from membrick.config.base import disk
from membrick.config.base.errors import InputError

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be", b"": "utf-8"}


class TextFile(ABC):
    """`text` is None when there is no file; so is a result that means the file should go.

    A `shared` file has one entry for all projects, which stays until the last of them is uninstalled.
    """

    mode = 0o600
    shared = False

    def __init__(self, path: Path) -> None:
        self.path = path
        self.advice = ""  # set when the file is not ours to change
        self.text: str | None = None
        self._mark = b""
        if path.is_file():
            data = path.read_bytes()
            self._mark = next(mark for mark in _MARKS if data.startswith(mark))
            self.text = data[len(self._mark) :].decode(_MARKS[self._mark], "surrogateescape")

    @abstractmethod
    def installed(self) -> str | None:
        """The text that the file has once Membrick is installed."""

    @abstractmethod
    def uninstalled(self, keep: list[str]) -> str | None:
        """The text without what is ours; None if the file should go.

        `keep` is what `empty_places` said before the install.
        """

    @abstractmethod
    def ours(self) -> list[object]:
        """What is in the file that is ours."""

    def works(self) -> bool:
        """Whether it has all that an install needs, though installing again might add to it."""
        return self.installed() == self.text

    def additions(self) -> str:
        """What installing again would add to a file that works."""
        return f"the current {self.path}"

    def empty_places(self) -> list[str]:
        """What would look like our leftovers after an uninstall, but was there before."""
        return []

    def malformed(self, why: object) -> InputError:
        """The error for a file that cannot be edited."""
        return InputError(f"{self.path} is malformed ({why}), so nothing was changed", "Mend it and run this again.")

    def write(self, text: str | None) -> None:
        """Replaces the file, keeping its mode and its encoding; None removes it."""
        real = Path(os.path.realpath(self.path))  # a symlink stays a symlink
        if text is None:
            real.unlink()
            return
        mode = stat.S_IMODE(real.stat().st_mode) if real.exists() else self.mode
        real.parent.mkdir(parents=True, exist_ok=True)
        disk.publish(str(real), [self._mark, text.encode(_MARKS[self._mark], "surrogateescape")], mode=mode)
