"""Our entries in a host's JSON settings."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from membrick.cli.install.jsonc import EditableJson, Place
from membrick.cli.install.text_file import TextFile

MCP_SERVER: Place = ("mcpServers", "membrick")  # where most hosts list our server
_ABSENT = object()
# How `empty_places` names these two.
_WHOLE_FILE = json.dumps([])
_VERSION = json.dumps(["version"])


def _value_at(data: Any, place: Place) -> Any:
    """The value at a place in the document, or `_ABSENT`."""
    for step in place:
        is_key = isinstance(data, dict) and step in data
        is_index = isinstance(data, list) and step in range(len(data))
        if not (is_key or is_index):
            return _ABSENT
        data = data[step]
    return data


def _item_places(data: Any, place: Place) -> list[Place]:
    """The place of each item of the list at `place`; none if no list is there."""
    items = _value_at(data, place)
    return [(*place, n) for n in range(len(items))] if isinstance(items, list) else []


@dataclass(frozen=True)
class Entries:
    """Our items in the list at `place`. When `grouped`, each stands in a group's own list, called `hooks`.

    An install works without `optional` ones, or with the `earlier` values, as an earlier release made it.
    `matcher` narrows a group of our own to some tools or triggers.
    """

    place: Place
    values: list[object]
    is_ours: Callable[[object], bool]
    grouped: bool = False
    optional: bool = False
    earlier: list[object] | None = None
    matcher: str = ""

    def find(self, data: Any) -> list[Place]:
        """The place of each of our entries."""
        places = _item_places(data, self.place)
        if self.grouped:
            places = [place for group in places for place in _item_places(data, (*group, "hooks"))]
        return [place for place in places if self.is_ours(_value_at(data, place))]

    def install(self, document: EditableJson) -> None:
        """Writes our entries in place where it can, and else at the end: Codex ties its approvals to positions."""
        found = self.find(document.data)
        for place in reversed(found[len(self.values) :]):
            document.remove(place)
        for place, value in zip(found, self.values, strict=False):
            if _value_at(document.data, place) != value:
                document.set(place, value)
        for value in self.values[len(found) :]:
            end = len(_item_places(document.data, self.place))
            document.set((*self.place, end), {"hooks": [value]} if self.grouped else value)
        for place in self.find(document.data) if self.matcher else []:
            if _value_at(document.data, place[:-2]) == {"hooks": self.values}:
                document.set((*place[:-2], "matcher"), self.matcher)


@dataclass(frozen=True)
class Member:
    """An object of ours under its own key. Keys that the user has added to it stay."""

    place: Place
    value: dict[str, object]
    optional: bool = False

    def find(self, data: Any) -> list[Place]:
        """A list with the member's place in the JSON, or an empty one if it is absent."""
        return [] if _value_at(data, self.place) is _ABSENT else [self.place]

    def install(self, document: EditableJson) -> None:
        """Sets the member, and keeps what the user has added to it."""
        there = _value_at(document.data, self.place)
        wanted = there | self.value if isinstance(there, dict) else self.value
        if wanted != there:
            document.set(self.place, wanted)


class JsonFile(TextFile):
    """`base` is what a new file starts as; such a file is never removed.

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
        return dict(self._parse().data)

    def installed(self) -> str:
        return self._text_with(self._parts)

    def works(self) -> bool:
        needed = [part for part in self._parts if not (part.optional or self._has_earlier_form(part))]
        return not needed or self._text_with(needed) == self.text

    def _has_earlier_form(self, part: Entries | Member) -> bool:
        data = self._parse().data
        return isinstance(part, Entries) and part.earlier == [_value_at(data, place) for place in part.find(data)]

    def additions(self) -> str:
        lacking = [".".join(map(str, part.place)) for part in self._parts if self._text_with([part]) != self.text]
        return f"{', '.join(dict.fromkeys(lacking))} to {self.path}"

    def _text_with(self, parts: Sequence[Entries | Member]) -> str:
        """The file's text once these parts are installed."""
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
        if not self.ours():
            return self.text
        document = self._parse()
        for part in self._parts:
            for place in reversed(part.find(document.data)):
                while len(place) > 1 and self._is_leftover(document.data, place[:-1], keep):
                    place = place[:-1]
                document.remove(place)
        if self._has_only_a_version(document.data) and _VERSION not in keep:
            document.remove(("version",))
        gone = document.text.strip() == "{}" and _WHOLE_FILE not in keep and not self.path.is_symlink()
        return None if gone else document.text

    def _is_leftover(self, data: Any, holder: Place, keep: list[str]) -> bool:
        """Whether `holder` has nothing but the item that is going, and came with our install."""
        was_there = json.dumps(holder) in keep
        is_of_base = len(holder) == 1 and holder[0] in self._base
        items = [item for item in _value_at(data, holder) if item != "matcher"]
        return len(items) == 1 and not (was_there or is_of_base)

    def _has_only_a_version(self, data: Any) -> bool:
        hooks = data.get("hooks", {})
        return bool(self._version) and data.keys() - {"hooks"} == {"version"} and not any(hooks.values())

    def ours(self) -> list[object]:
        data = self._parse().data
        return [_value_at(data, place) for part in self._parts for place in part.find(data)]

    def empty_places(self) -> list[str]:
        if self.text is None:
            return []
        data = self._parse().data
        holders = {part.place[:depth] for part in self._parts for depth in range(len(part.place) + 1)}
        empty = sorted(json.dumps(place) for place in holders if _value_at(data, place) in ({}, []))
        return [*empty, _VERSION] if self._has_only_a_version(data) else empty

    def _parse(self) -> EditableJson:
        try:
            document = EditableJson(self.text if self.text and self.text.strip() else "{}\n")
        except (ValueError, RecursionError) as error:
            raise self.malformed(error) from None
        for part in self._parts:
            shapes: list[type] = [dict] * len(part.place)
            if isinstance(part, Entries):
                shapes.append(list)
            for depth, shape in enumerate(shapes):
                found = _value_at(document.data, part.place[:depth])
                if found is not _ABSENT and not isinstance(found, shape):
                    name = ".".join(map(str, part.place[:depth])) or "the top level"
                    raise self.malformed(f"{name} should be {'a list' if shape is list else 'an object'}")
        return document
