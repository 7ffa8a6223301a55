"""Our entries in a host's JSON settings."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from membrick.cli.install.jsonc import EditableJson, KeyPath
from membrick.cli.install.text_file import TextFile

MCP_SERVER: KeyPath = ("mcpServers", "membrick")  # where most hosts list our server
_ABSENT = object()
# How `empty_places` names the top-level object and the `version` key.
_WHOLE_FILE = json.dumps([])
_VERSION = json.dumps(["version"])


def _value_at(data: Any, key_path: KeyPath) -> Any:
    """Return the value that a path of keys and list indexes leads to in parsed JSON, or `_ABSENT` if there is none."""
    for step in key_path:
        is_key = isinstance(data, dict) and step in data
        is_index = isinstance(data, list) and step in range(len(data))
        if not (is_key or is_index):
            return _ABSENT
        data = data[step]
    return data


def _item_paths(data: Any, key_path: KeyPath) -> list[KeyPath]:
    """Return the key path of each item of the list at `key_path` in parsed JSON; [] if no list is there."""
    items = _value_at(data, key_path)
    return [(*key_path, n) for n in range(len(items))] if isinstance(items, list) else []


@dataclass(frozen=True)
class Entries:
    """Membrick's items, such as hook commands, in one list of a host's JSON settings.

    `key_path` is the path of keys to the list, `values` are the items to install, and `is_ours` recognizes an installed
    one. When `grouped`, each stands in a group's own list, called `hooks`.
    An install works without `optional` ones, or with the `earlier` values, as an earlier release made it.
    `matcher` narrows a group of our own to some tools or triggers.
    """

    key_path: KeyPath
    values: list[object]
    is_ours: Callable[[object], bool]
    grouped: bool = False
    optional: bool = False
    earlier: list[object] | None = None
    matcher: str = ""

    def find(self, data: Any) -> list[KeyPath]:
        """Return the path of keys and indexes to each of Membrick's items in this list of the parsed settings."""
        places = _item_paths(data, self.key_path)
        if self.grouped:
            places = [key_path for group in places for key_path in _item_paths(data, (*group, "hooks"))]
        return [key_path for key_path in places if self.is_ours(_value_at(data, key_path))]

    def install(self, document: EditableJson) -> None:
        """Edit `document` so that Membrick's items in the list are exactly `values`.

        Existing items are replaced in place and new ones appended, because Codex ties hook approvals to list positions.
        """
        found = self.find(document.data)
        for key_path in reversed(found[len(self.values) :]):
            document.remove(key_path)
        for key_path, value in zip(found, self.values, strict=False):
            if _value_at(document.data, key_path) != value:
                document.set(key_path, value)
        for value in self.values[len(found) :]:
            end = len(_item_paths(document.data, self.key_path))
            document.set((*self.key_path, end), {"hooks": [value]} if self.grouped else value)
        for key_path in self.find(document.data) if self.matcher else []:
            if _value_at(document.data, key_path[:-2]) == {"hooks": self.values}:
                document.set((*key_path[:-2], "matcher"), self.matcher)


@dataclass(frozen=True)
class Member:
    """An object that Membrick sets under a key of its own in a host's JSON settings, such as its MCP server.

    `key_path` leads to it. Keys that the user has added to it stay. An install works without an `optional`
    one.
    """

    key_path: KeyPath
    value: dict[str, object]
    optional: bool = False

    def find(self, data: Any) -> list[KeyPath]:
        """Return a list of the one key path to Membrick's object if the parsed settings have that key, and else []."""
        return [] if _value_at(data, self.key_path) is _ABSENT else [self.key_path]

    def install(self, document: EditableJson) -> None:
        """Write Membrick's object into `document`, and keep any keys that the user has added to it."""
        there = _value_at(document.data, self.key_path)
        wanted = there | self.value if isinstance(there, dict) else self.value
        if wanted != there:
            document.set(self.key_path, wanted)


class JsonFile(TextFile):
    """A host's JSON settings file, in which Membrick installs `parts` and leaves all other text as it is.

    `base` is what a new file starts as; such a file is never removed.
    `version` is the number that the host wants beside any hooks. It comes with ours, and goes with the last.
    """

    def __init__(
        self,
        path: Path,
        parts: Sequence[Entries | Member],
        *,
        base: dict[str, object] | None = None,
        version: int | None = None,
        shared: bool = False,
    ) -> None:
        super().__init__(path)
        self._parts = parts
        self._base = base or {}
        self._version = version
        self.shared = shared

    def data(self) -> dict[str, Any]:
        """Return the file's parsed top-level object, or {} if the file is missing or blank."""
        return dict(self._parse().data)

    def installed(self) -> str:
        """Return the text that the file has once all of Membrick's parts are installed."""
        return self._text_with(self._parts)

    def works(self) -> bool:
        """Return True if the file has every hook and server entry that Membrick needs, even in an older form."""
        needed = [part for part in self._parts if not (part.optional or self._has_earlier_form(part))]
        return not needed or self._text_with(needed) == self.text

    def _has_earlier_form(self, part: Entries | Member) -> bool:
        """Return whether the file has this part's entries exactly as an earlier release installed them."""
        data = self._parse().data
        return isinstance(part, Entries) and part.earlier == [_value_at(data, key_path) for key_path in part.find(data)]

    def additions(self) -> str:
        """Return a phrase that names the keys which installing again would add or update, as "hooks.Stop to PATH"."""
        lacking = [".".join(map(str, part.key_path)) for part in self._parts if self._text_with([part]) != self.text]
        return f"{', '.join(dict.fromkeys(lacking))} to {self.path}"

    def _text_with(self, parts: Sequence[Entries | Member]) -> str:
        """Return the file's text with these parts installed, and with any `version` and `base` keys that it lacks."""
        document = self._parse()
        if self._version and "version" not in document.data:
            document.set(("version",), self._version)
        for key, value in self._base.items():
            if key not in document.data:
                document.set((key,), value)
            elif not isinstance(value, list) and document.data[key] != value:
                raise self.malformed(f"its {key} is not {value}")
        for part in parts:
            part.install(document)
        return document.text

    def uninstalled(self, keep: list[str]) -> str | None:
        """Return the file's text without Membrick's entries and the containers made for them; None to delete the file.

        `keep` is what `empty_places` returned before the install. Those containers stay.
        """
        if not self.ours():
            return self.text
        document = self._parse()
        for part in self._parts:
            for key_path in reversed(part.find(document.data)):
                while len(key_path) > 1 and self._is_leftover(document.data, key_path[:-1], keep):
                    key_path = key_path[:-1]
                document.remove(key_path)
        if self._has_only_a_version(document.data) and _VERSION not in keep:
            document.remove(("version",))
        is_emptied = document.text.strip() == "{}" and _WHOLE_FILE not in keep
        return None if is_emptied and not self.path.is_symlink() else document.text

    def _is_leftover(self, data: Any, holder: KeyPath, keep: list[str]) -> bool:
        """Return True if the list or object at the key path `holder` has one item and should be removed with it.

        Containers that predate the install (`keep`) and top-level keys of `base` stay. A `matcher` key is not counted.
        """
        was_there = json.dumps(holder) in keep
        is_of_base = len(holder) == 1 and holder[0] in self._base
        items = [item for item in _value_at(data, holder) if item != "matcher"]
        return len(items) == 1 and not (was_there or is_of_base)

    def _has_only_a_version(self, data: Any) -> bool:
        """Return True if the parsed settings `data` hold only the `version` key that this agent requires.

        Empty `hooks` are ignored: `{"version": 1, "hooks": {}}` gives True.
        """
        hooks = data.get("hooks", {})
        return bool(self._version) and data.keys() - {"hooks"} == {"version"} and not any(hooks.values())

    def ours(self) -> list[object]:
        """Return the value of each of Membrick's entries that is in the file now."""
        data = self._parse().data
        return [_value_at(data, key_path) for part in self._parts for key_path in part.find(data)]

    def empty_places(self) -> list[str]:
        """Return the JSON-encoded key paths of the empty lists and objects on the way to where Membrick's entries go.

        Include `version` if the file has nothing else. An uninstall keeps all of these, since they predate the install.
        """
        if self.text is None:
            return []
        data = self._parse().data
        holders = {part.key_path[:depth] for part in self._parts for depth in range(len(part.key_path) + 1)}
        empty = sorted(json.dumps(key_path) for key_path in holders if _value_at(data, key_path) in ({}, []))
        return [*empty, _VERSION] if self._has_only_a_version(data) else empty

    def _parse(self) -> EditableJson:
        """Return the file's text as a new editable document, which is `{}` for a missing or blank file.

        Raise InputError if it is malformed, or has the wrong type of value on the way to one of our parts.
        """
        try:
            document = EditableJson(self.text if self.text and self.text.strip() else "{}\n")
        except (ValueError, RecursionError) as error:
            raise self.malformed(error) from None
        for part in self._parts:
            shapes: list[type] = [dict] * len(part.key_path)
            if isinstance(part, Entries):
                shapes.append(list)
            for depth, shape in enumerate(shapes):
                found = _value_at(document.data, part.key_path[:depth])
                if found is not _ABSENT and not isinstance(found, shape):
                    name = ".".join(map(str, part.key_path[:depth])) or "the top level"
                    raise self.malformed(f"{name} should be {'a list' if shape is list else 'an object'}")
        return document
