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


def compose(parts: dict[str, bytes]) -> tuple[bytes, int | None]:
    """The whole text, and the offset of its reply: the answer of a turn, or the outcome of a call."""
    if "text" in parts:
        return parts["text"], _find_reply(parts["text"])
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


def without_labels(text: bytes) -> bytes:
    """A text without our labels, which must not make every turn match "user" or every call match "result"."""
    for label in LABELS.values():
        if label:
            text = text.removeprefix(label).replace(GAP + label, GAP)
    return text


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
