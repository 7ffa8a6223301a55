"""How a capture's parts are laid out as one text, and found in it again."""

from __future__ import annotations

TURN = "turn"
TOOL_CALL = "tool_call"
TOOL_RESULT = "tool_result"
SUMMARY = "summary"
RUN = "run"
NOTE = "note"
KINDS = (TURN, TOOL_CALL, TOOL_RESULT, SUMMARY, RUN, NOTE)
# A rule that an agent suggests, laid out like a turn: the person's words, then the rule. No agent is given one.
PROPOSAL = "proposal"
TOOL_KINDS = (TOOL_CALL, TOOL_RESULT)
CONVERSATION_KINDS = (TURN, SUMMARY, NOTE)
# Queued like the kinds above, but they only date a session and are no memories.
SESSION_START = "session_start"
SESSION_END = "session_end"
SESSION_MARKS = (SESSION_START, SESSION_END)

LABELS = {
    "text": b"",
    "prompt": b"User: ",
    "answer": b"Assistant: ",
    "input": b"Input:\n",
    "result": b"Result:\n",
    "error": b"Error:\n",
}
GAP = b"\n\n"
_REPLY_PARTS = ("answer", "result", "error")
_MOST_ARGUMENTS = 40


def compose(parts: dict[str, bytes], lookalikes: int | None = None) -> tuple[bytes, int | None]:
    """Join an event's parts into one text with labels such as `User: `; return it and its reply's offset, or None.

    The reply is a turn's answer or a tool call's outcome. If the parts are already joined, `lookalikes` is how many
    quoted labels such as `Assistant: ` to skip before the real one (see `count_lookalikes`).
    """
    if "text" in parts:
        text = parts["text"]
        if lookalikes is None:
            return text, _find_reply(text)
        later = _reply_label_offsets(text)[lookalikes:]
        return text, later[0] if later else None
    pieces: list[bytes] = []
    reply_at = None
    for name, label in LABELS.items():
        if name in parts:
            if pieces:
                pieces.append(GAP)
            if name in _REPLY_PARTS and reply_at is None:
                reply_at = sum(map(len, pieces))
            pieces += label, parts[name]
    return b"".join(pieces), reply_at


def turn_parts(text: bytes, reply_at: int | None) -> dict[str, bytes]:
    """Split a turn's text at the byte offset `reply_at` into "prompt" and "answer", omitting a missing side."""
    prompt = text if reply_at is None else text[:reply_at].removesuffix(GAP)
    answer = b"" if reply_at is None else text[reply_at:]
    return {name: side.removeprefix(LABELS[name]) for name, side in (("prompt", prompt), ("answer", answer)) if side}


def count_lookalikes(text: bytes, reply_at: int | None) -> int | None:
    """Return how many labels such as `Assistant: ` are merely quoted before the real reply at offset `reply_at`.

    Return None if the reply can be found without that count, which then need not be stored.
    """
    if _find_reply(text) == reply_at:
        return None
    return len(_reply_label_offsets(text[:reply_at]))


def argument_lines(arguments: object) -> list[int]:
    """Return the line count of each argument of a tool call, nested ones too; [] if there are more than 40.

    A list or an object itself counts as one line: `{"a": "x", "b": ["y"]}` gives `[1, 1, 1]`.
    """
    counts: list[int] = []
    waiting = _members(arguments)
    while waiting:
        if len(counts) + len(waiting) > _MOST_ARGUMENTS:
            return []
        value = waiting.pop(0)
        if isinstance(value, str):
            counts.append(1 + value.count("\n"))
        else:
            counts.append(1)
            waiting[:0] = _members(value)
    return counts


def without_label(side: bytes) -> bytes:
    """Return a prompt, answer, input or output without its opening label, such as `User: `. The rest is untouched."""
    return next((side[len(label) :] for label in LABELS.values() if label and side.startswith(label)), side)


def text_for_matching(text: bytes) -> bytes:
    """Return a capture's text without any label such as `User: `, so that not every turn matches "user".

    The result is for matching, not for showing.
    """
    for label in LABELS.values():
        if label:
            text = text.removeprefix(label).replace(GAP + label, GAP)
    return text


def _members(value: object) -> list[object]:
    """Return the values in a JSON object or list, up to one more than `_MOST_ARGUMENTS`; none for any other value."""
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return list(members)[: _MOST_ARGUMENTS + 1]


def _reply_label_offsets(text: bytes) -> list[int]:
    """Return the byte offset of each reply label, such as `Assistant: `, that follows a blank line, in order."""
    found = []
    for name in _REPLY_PARTS:
        at = 0
        while (at := text.find(GAP + LABELS[name], at)) >= 0:
            at += len(GAP)
            found.append(at)
    return sorted(found)


def _find_reply(text: bytes) -> int | None:
    """Return the byte offset of the answer's or output's label, such as `Assistant: `, in a stored text, or None."""
    for name in _REPLY_PARTS:
        if text.startswith(LABELS[name]):
            return 0
        opens = text.startswith(LABELS["prompt" if name == "answer" else "input"])
        if opens and (at := text.find(GAP + LABELS[name])) >= 0:
            return at + len(GAP)
    return None


def is_to_do(tool: str) -> bool:
    """Return whether the tool of this name keeps the agent's list of things to do."""
    return "todo" in tool.lower() or tool in ("update_plan", "TaskCreate", "TaskUpdate")
