"""The one way in. Hooks, notes and imports all pass here, so nothing reaches disk with a known credential in it."""

from __future__ import annotations

import time

from membrick.config.snapshot import snapshot
from membrick.pipeline.capture.flatten import flatten
from membrick.pipeline.queue import inbox
from membrick.pipeline.queue.item import Item
from membrick.stages import layout, tool_record
from membrick.stages.identity import short_hash, source_id
from membrick.stages.provenance import Provenance
from membrick.stages.redact.credentials import clean_parts, remove_credentials
from membrick.stages.redact.injected import remove_injected, typed_words
from membrick.stages.text import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.defaults import Snapshot
    from membrick.config.workspace import Workspace
    from membrick.pipeline.capture.draft import Draft
    from membrick.pipeline.queue.item import Header

_label_cache: dict[str, str] = {}  # an import has the same few on event after event
_SHORTEST_SECRET_BYTES = 12
_TIME_ALPHABET = b"0123456789-:.+TZ"
_LONGEST_TIME_BYTES = 32  # no rule matches so few of those bytes
# Anthropic and OpenAI name each tool call with one of these and 24 random letters and digits.
_CALL_ID_PREFIXES = ("toolu", "call")
_CALL_ID_LETTERS = 24
_UUID_SHAPE = b"00000000-0000-0000-0000-000000000000"
_HEX_TO_ZEROS = bytes.maketrans(b"123456789abcdef", b"0" * 15)
_MOST_CACHED_LABELS = 2000
_LONGEST_CACHED_BYTES = 300


def enqueue(workspace: Workspace, item: Item, settings: Snapshot) -> None:
    """Write a sanitized event to the workspace's inbox, creating the workspace first if need be."""
    if not workspace.exists():
        workspace.create(unasked=True)
        snapshot(workspace)  # which leaves the user's own rules there, for a worker with no HOME
    inbox.put(workspace, item.encode(), max_megabytes=settings["queue"]["max_megabytes"])


def sanitize(draft: Draft) -> Item | None:
    """Turn a draft into a queue item without credentials. Return None when nothing is left to store.

    It empties `draft.parts`, so that a huge field is not held twice.
    """
    argument_lines = layout.argument_lines(draft.parts.get("input"))
    parts = {name: _as_text(name, draft.parts.pop(name)) for name in list(draft.parts)}
    clean_parts(draft.kind, parts)
    if draft.kind not in layout.TOOL_KINDS:
        parts = {name: text for name, text in parts.items() if text and not text.isspace()}
    if not parts:
        return None
    provenance = _provenance(draft)
    timestamp = _clean_label(draft.timestamp) if isinstance(draft.timestamp, str | int | float) else ""
    identifying_texts = list(parts.values())
    if draft.kind == layout.TURN and "prompt" in parts and (draft.pairing or draft.options.get("from_transcript")):
        identifying_texts = [parts["prompt"]]  # the answer may come, or grow, later
    key = draft.key or "~" + short_hash(timestamp, provenance.tool, *identifying_texts)
    header: Header = {
        "source": _source(draft, provenance.provider, key),
        "kind": draft.kind,
        "timestamp": timestamp,
        "received": time.time_ns(),
        "provenance": provenance,
        "match_key": _match_key(draft, parts, provenance),
        "pairing": draft.pairing,
    }
    header.update(draft.options)  # type: ignore[typeddict-item]
    if draft.stored_input is not None:
        parts["input"] = remove_credentials(_as_text("input", draft.stored_input))
    details = header.get("details", {})
    if "tool" in details:
        header["details"] = {
            **details,
            "tool": tool_record.redacted(details["tool"], parts.values(), remove_credentials),
        }
    # Keep the arguments' line counts only if some argument has several lines, and cleaning has removed no line.
    if len(argument_lines) < sum(argument_lines) == parts["input"].count(b"\n") + 1:
        header["details"] = {**header.get("details", {}), "argument_lines": argument_lines}
    return Item(header, parts)


def _provenance(draft: Draft) -> Provenance:
    """Return a draft's provenance (host, session, tool, files and so on) with credentials removed.

    Each value is text, except the list `paths` and the flags `changed` and `failed`, which are present only when true.
    """
    found = Provenance()
    outcome = {"changed": draft.changed or None, "failed": draft.failed or None}
    for name, value in (draft.provenance | outcome).items():
        if name == "paths" and isinstance(value, list):
            found[name] = [_clean_label(path) for path in value]
        elif value is True and name in ("changed", "failed"):
            found[name] = True
        elif value is not None and value != "":
            found[_clean_label(name)] = _clean_label(value)
    return found


def _as_text(part: str, value: object) -> bytes:
    """Return one part of an event, such as its "prompt", as text, minus any text that Membrick or the host added."""
    text = value if isinstance(value, bytes) else flatten(value)
    del value
    if part == "prompt":
        return typed_words(text)
    without = remove_injected(text)
    return text if without is text else without.strip()


def _match_key(draft: Draft, parts: dict[str, bytes], provenance: Provenance) -> str:
    """Return a hash that related events share, so that they can be matched; "" if the event needs none.

    A tool call and its result get the same hash, as do a hook's and a transcript's copies of one event.
    """
    if draft.kind == layout.SUMMARY:
        return short_hash(draft.scope, provenance.turn)
    if "prompt" in parts:
        return short_hash(draft.scope, parts["prompt"].strip())
    if "input" not in parts:
        return ""
    if draft.key:
        return short_hash(draft.scope, draft.key)
    # Sorted, since a transcript may list a call's arguments in another order than its hook.
    return short_hash(draft.scope, provenance.tool, *sorted(parts["input"].split(b"\n", 200)))


def _clean_label(value: object) -> str:
    """Return a short value of an event, such as a branch or a timestamp, as text without credentials. Cached."""
    if isinstance(value, str) and value in _label_cache:
        return _label_cache[value]
    if isinstance(value, str) and _is_generated_id(value):
        return value
    text = flatten(value)
    if len(text) <= _LONGEST_TIME_BYTES and not text.translate(None, _TIME_ALPHABET):
        return text.decode()
    label = (text if len(text) < _SHORTEST_SECRET_BYTES else remove_credentials(text)).decode()
    if isinstance(value, str) and len(text) < _LONGEST_CACHED_BYTES:
        if len(_label_cache) >= _MOST_CACHED_LABELS:
            _label_cache.clear()
        _label_cache[value] = label
    return label


def _is_generated_id(label: str) -> bool:
    """Return whether a label is a UUID, or an id that a model's provider gave to a tool call.

    These only look like tokens, and most events have two, so skipping them spares a hook the loading of those rules.
    """
    if not label.isascii():
        return False
    prefix, _, rest = label.partition("_")
    if prefix in _CALL_ID_PREFIXES and len(rest) == _CALL_ID_LETTERS and rest.isalnum():
        return not rest.lower().endswith("pwd")  # the rules change a source that has this, and sources must last
    return len(label) == len(_UUID_SHAPE) and label.encode().translate(_HEX_TO_ZEROS) == _UUID_SHAPE


def _source(draft: Draft, provider: str, key: str) -> str:
    """Return an event's source id (the string from which its memory id is derived) with credentials redacted.

    If that changes the id, a hash of the original is appended, so that different sources stay different.
    """
    source = draft.source or source_id(provider, draft.scope, key, draft.kind)
    if not draft.source and _is_generated_id(draft.scope) and _is_generated_id(key):
        return source
    cleaned = _clean_label(source)
    return cleaned if cleaned.encode() == encode(source) else f"{cleaned}~{short_hash(source)}"
