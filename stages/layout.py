"""How a capture's parts are laid out as one text, and found in it again."""

from __future__ import annotations

TURN, TOOL_CALL, TOOL_RESULT, SUMMARY, RUN, NOTE = KINDS = "turn", "tool_call", "tool_result", "summary", "run", "note"
# A rule that an agent suggests, laid out like a turn: the person's words, then the rule. No agent is given one.
PROPOSAL = "proposal"
TOOL_KINDS = (TOOL_CALL, TOOL_RESULT)
CONVERSATION_KINDS = (TURN, SUMMARY, NOTE)
# Queued like the kinds above, but they only date a session and are no memories.
SESSION_START, SESSION_END = SESSION_MARKS = "session_start", "session_end"

LABELS = {
    "text": b"",
    "prompt": b"User: ",
    "answer": b"Assistant: ",
    "input": b"Input:\n",
    "result": b"Result:\n",
    "error": b"Error:\n",
}
GAP = b"\n\n"
_SECOND_HALVES = ("answer", "result", "error")
_MOST_ARGUMENTS = 40


def compose(parts: dict[str, bytes], lookalikes: int | None = None) -> tuple[bytes, int | None]:
    """The whole text, and the offset of its reply: the answer of a turn, or the outcome of a call.

    `lookalikes` is what `count_lookalikes` said of a text that arrives already laid out.
    """
    if "text" in parts:
        text = parts["text"]
        if lookalikes is None:
            return text, _find_reply(text)
        later = _labels_after_gaps(text)[lookalikes:]
        return text, later[0] if later else None
    pieces: list[bytes] = []
    reply_at = None
    for name, label in LABELS.items():
        if name in parts:
            if pieces:
                pieces.append(GAP)
            if name in _SECOND_HALVES and reply_at is None:
                reply_at = sum(map(len, pieces))
            pieces += label, parts[name]
    return b"".join(pieces), reply_at


def turn_parts(text: bytes, reply_at: int | None) -> dict[str, bytes]:
    """The prompt and the answer of a turn's text, where it has them."""
    prompt = text if reply_at is None else text[:reply_at].removesuffix(GAP)
    answer = b"" if reply_at is None else text[reply_at:]
    return {name: side.removeprefix(LABELS[name]) for name, side in (("prompt", prompt), ("answer", answer)) if side}


def count_lookalikes(text: bytes, reply_at: int | None) -> int | None:
    """How often the first side has words that read like a reply's label; None if the labels alone tell the truth."""
    if _find_reply(text) == reply_at:
        return None
    return len(_labels_after_gaps(text[:reply_at]))


def argument_lines(arguments: object) -> list[int]:
    """How many lines each of a call's arguments takes once it is flattened, nested ones too.

    The list is empty if there are too many arguments to follow.
    """
    counts: list[int] = []
    waiting = _members(arguments)
    while waiting:
        if len(counts) + len(waiting) > _MOST_ARGUMENTS:
            return []
        value = waiting.pop(0)
        counts.append(1 + value.count("\n") if isinstance(value, str) else 1)
        waiting[:0] = _members(value)
    return counts


def without_label(side: bytes) -> bytes:
    """One side of a text without the label that it starts with. All else in it is as it was typed."""
    return next((side[len(label) :] for label in LABELS.values() if label and side.startswith(label)), side)


def without_labels(text: bytes) -> bytes:
    """A text for matching, not for showing: our labels must not make every turn match "user"."""
    for label in LABELS.values():
        if label:
            text = text.removeprefix(label).replace(GAP + label, GAP)
    return text


def _members(value: object) -> list[object]:
    """What a JSON object or list holds, up to one more than is ever followed."""
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [member for _, member in zip(range(_MOST_ARGUMENTS + 1), members, strict=False)]


def _labels_after_gaps(text: bytes) -> list[int]:
    """The offset of everything that reads like a reply's label, in order."""
    found = []
    for name in _SECOND_HALVES:
        at = 0
        while (at := text.find(GAP + LABELS[name], at)) >= 0:
            at += len(GAP)
            found.append(at)
    return sorted(found)


def _find_reply(text: bytes) -> int | None:
    """The offset of the reply in imported text, which arrives already laid out."""
    for name in _SECOND_HALVES:
        if text.startswith(LABELS[name]):
            return 0
        opens = text.startswith(LABELS["prompt" if name == "answer" else "input"])
        if opens and (at := text.find(GAP + LABELS[name])) >= 0:
            return at + len(GAP)
    return None


def is_to_do(tool: str) -> bool:
    """Whether a tool keeps the agent's list of things to do."""
    return "todo" in tool.lower() or tool in ("update_plan", "TaskCreate", "TaskUpdate")
