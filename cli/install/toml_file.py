"""Our table in a host's TOML settings."""

from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from membrick.cli.install.text_file import TextFile


class TomlFile(TextFile):
    """A host's TOML settings file, in which Membrick installs `value` as the table `[section.name]`."""

    def __init__(self, path: Path, section: str, name: str, value: dict[str, object]) -> None:
        super().__init__(path)
        self._section = section
        self._name = name
        self._value = value

    def installed(self) -> str:
        """Return the file's text with Membrick's table added or updated. Keys that the user has added to it stay."""
        if not self.ours():
            # Appended as text, so that taking it away again restores the file exactly.
            try:
                return tomlkit.parse((self.text or "") + self._table_text(self._value)).as_string()
            except TOMLKitError:
                pass  # the section is an inline table, which cannot be reopened
        document = self._parse()
        servers = document[self._section]
        if self._name not in servers:
            servers[self._name] = self._value
        for key, value in self._value.items():
            if servers[self._name].get(key) != value:
                servers[self._name][key] = value
        return str(document.as_string())

    def uninstalled(self, keep: list[str]) -> str | None:
        """Return the file's text without Membrick's table, or None if the file should be deleted.

        A file that is left blank stays if it is a symlink, or if `keep` says that it was blank before the install.
        """
        if not self.text or not (found := self.ours()):
            return self.text
        block = self._table_text(found[0])
        if block in self.text:
            text = self.text.replace(block, "")
        elif self.text.startswith(block.lstrip()):
            text = self.text.removeprefix(block.lstrip())
        else:
            document = self._parse()
            del document[self._section][self._name]
            text = document.as_string()
        return text if text.strip() or keep or self.path.is_symlink() else None

    def ours(self) -> list[object]:
        """Return a list of Membrick's table, as a dict, or [] if the file lacks it. Raise InputError if malformed."""
        servers = self._parse().unwrap().get(self._section, {})
        if not isinstance(servers, dict) or not isinstance(servers.get(self._name, {}), dict):
            raise self.malformed(f"{self._section} should be a table of tables")
        return [servers[self._name]] if self._name in servers else []

    def empty_places(self) -> list[str]:
        """Return ["file"] if the file exists but is blank, so that an uninstall does not delete it; otherwise []."""
        return ["file"] if self.text is not None and not self.text.strip() else []

    def _table_text(self, value: object) -> str:
        """Return the TOML text that appends `value` to this file as Membrick's table, in the file's own line ends."""
        gap = "\n" if self.text else ""
        block = gap + tomlkit.dumps({self._section: {self._name: value}})
        return block.replace("\n", "\r\n") if "\r\n" in (self.text or "") else block

    def _parse(self) -> Any:
        """Return the file's text as a new tomlkit document. Raise InputError if it is malformed."""
        try:
            return tomlkit.parse(self.text or "")
        except TOMLKitError as error:
            raise self.malformed(error) from None
