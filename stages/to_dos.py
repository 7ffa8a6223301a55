"""An agent's to-do list: what one call does to it, and which items are open after many."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from membrick.stages.details import ToDo, ToDoUpdate

_TEXT_KEYS = ("content", "step", "subject", "title", "description", "text")
_CLOSED_STATUSES = ("completed", "complete", "done", "cancelled", "canceled", "deleted", "skipped")
_MOST_ITEMS = 100
_ITEM_CHARACTERS = 500


def read_update(arguments: Mapping[str, object], result: object) -> ToDoUpdate | None:
    """Return the change that a call of a to-do tool makes to the list; None if its arguments hold no list or item.

    Most hosts send the whole list, and some one item. `result` is the call's output, which may give a new item's id.
    """
    if "taskId" in arguments:
        return {"items": [_read_item({**arguments, "id": arguments["taskId"]})], "merge": True}
    listed = next((arguments[key] for key in ("todos", "plan") if key in arguments), None)
    if listed is None:
        listed = next((value for value in arguments.values() if isinstance(value, list)), None)
    if "subject" in arguments and not listed:
        return {"items": [_read_item({**arguments, "id": _new_item_id(result)})], "merge": True}
    if listed is None:
        return None
    items = [_read_item(each) for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    return {
        "items": (items or _read_checklist(str(listed)))[:_MOST_ITEMS],
        "merge": arguments.get("merge") in (True, "true"),
    }


def open_items(updates: Iterable[ToDoUpdate]) -> list[str]:
    """Return the text of each to-do item that is still open after these updates, which come oldest first."""
    items: dict[str, ToDo] = {}
    for update in updates:
        if not update["merge"]:
            items = {}
        for item in update["items"]:
            items.setdefault(item.get("id") or str(len(items) + 1), {}).update(item)
    return [item["text"] for item in items.values() if item.get("text") and not item.get("done")]


def _read_item(fields: Mapping[str, object]) -> ToDo:
    """Return a to-do item with the id, text and done state in `fields`, under whichever names the host gives them."""
    item: ToDo = {}
    if fields.get("id") not in (None, ""):
        item["id"] = str(fields["id"])[:_ITEM_CHARACTERS]
    if text := next((str(fields[key]) for key in _TEXT_KEYS if fields.get(key)), ""):
        item["text"] = text.strip().partition("\n")[0][:_ITEM_CHARACTERS]
    if "status" in fields:
        item["done"] = fields["status"] in _CLOSED_STATUSES
    return item


def _read_checklist(text: str) -> list[ToDo]:
    """Return a to-do item for each `[ ]` or `[x]` line of a Markdown checklist."""
    items: list[ToDo] = []
    for line in text.splitlines():
        box, _, label = line.lstrip(" \t-*+0123456789.").partition("] ")
        if box in ("[ ", "[x", "[X"):
            items.append({"text": label.strip()[:_ITEM_CHARACTERS], "done": box != "[ "})
    return items


def _new_item_id(result: object) -> object:
    """Return a new to-do item's id from a tool's result: an `id` field, or 3 in "Task #3 created"; "" if none."""
    if isinstance(result, dict):
        return result.get("id") or next(filter(None, map(_new_item_id, result.values())), "")
    return str(result).partition("#")[2].partition(" ")[0]
