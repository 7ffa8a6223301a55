"""The open items of an agent's to-do list, read back from the calls that kept it."""

from __future__ import annotations

_TEXT_KEYS = ("content", "step", "subject", "title", "description", "text")
_CLOSED = ("completed", "complete", "done", "cancelled", "canceled", "deleted", "skipped")


def open_items(calls: list[tuple[str, str]]) -> list[str]:
    """`calls` are each one's input and result, oldest first. Most send the whole list, and some one item."""
    items: dict[str, dict[str, str]] = {}
    for given, result in calls:
        listed, fields = _listed(given), _fields(given.splitlines())
        if "taskId" in fields:
            items.get(fields["taskId"], {}).update(fields)
        elif "subject" in fields and not listed:
            number = result.partition("#")[2].partition(" ")[0] or _fields(result.splitlines()).get("id", "")
            items[number or str(len(items) + 1)] = fields
        elif listed or "todos" in fields or "plan" in fields:
            merges = fields.get("merge") == "true"
            given_items = {item.get("id", str(at)): item for at, item in enumerate(listed)}
            items = (
                items | {key: items.get(key, {}) | item for key, item in given_items.items()} if merges else given_items
            )
    return [text for item in items.values() if item.get("status") not in _CLOSED and (text := _text(item))]


def _listed(text: str) -> list[dict[str, str]]:
    """The objects of a flattened list, or the lines of a Markdown checklist."""
    groups: list[list[str]] = []
    for line in text.splitlines():
        before, box, label = line.partition("[ ] ") if "[ ] " in line else line.partition("[x] ")
        if box and before.removeprefix("todos:").strip() in ("", "-", "*"):
            groups.append([f"content: {label}", f"status: {'done' if box == '[x] ' else 'pending'}"])
        elif line.strip() == "-":
            groups.append([])
        elif groups and line.startswith(" "):
            groups[-1].append(line)
    return [_fields(lines) for lines in groups]


def _fields(lines: list[str]) -> dict[str, str]:
    pairs = (line.strip().partition(":") for line in reversed(lines))
    return {key: value.strip() for key, colon, value in pairs if colon}


def _text(item: dict[str, str]) -> str:
    return next((item[key] for key in _TEXT_KEYS if item.get(key)), "")
