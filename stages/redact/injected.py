"""Removing what came from us or from the host, so that memory does not feed on itself."""

from __future__ import annotations

OPEN = "<membrick-memory>"
CLOSE = "</membrick-memory>"
# The line after the tag starts so in every block of ours. It is how a block that was cut short is known.
HEADER = "Past material kept by Membrick"
_LEAST_HEADER_BYTES = 4  # for a block that was cut inside that line

_HOST_TAGS = (
    b"hook_context",
    b"system-reminder",
    b"roo-compaction-summary",
    b"environment_details",
    b"environment_context",
    b"session_context",
    b"ide_opened_file",
    b"ide_selection",
    b"ide_diagnostics",
    b"task-notification",
    b"subagent_notification",
    b"teammate-message",
    b"local-command-caveat",
    b"turn_aborted",
)
_NOTIFICATIONS = (b"<task-notification>", b"<subagent_notification>")
# Codex's editor extension puts the open files and the selection under headings, before the request.
_IDE_OPENING = (b"# Context from my IDE", b"# Files mentioned by the user")
_IDE_REQUEST = b"## My request"


def remove_injected(text: bytes) -> bytes:
    """Return a text without the tagged blocks of context that Membrick or the host put into it."""
    if b"<" not in text:
        return text
    if b"</" in text:
        for tag in _HOST_TAGS:
            text = _without_host_blocks(text, tag)
    return _without_our_blocks(text)


def typed_words(prompt: bytes) -> bytes:
    """Return what the person typed: a prompt without the context and notifications that Membrick or the host added."""
    if prompt.lstrip().startswith(_NOTIFICATIONS):
        return b""  # the line after the block is the host's as well
    if prompt.lstrip().startswith(_IDE_OPENING) and _IDE_REQUEST in prompt:
        prompt = prompt.partition(_IDE_REQUEST)[2].partition(b":")[2].strip()
    typed = remove_injected(prompt)
    return prompt if typed is prompt else typed.strip()


def _without_host_blocks(text: bytes, tag: bytes) -> bytes:
    """Remove the `<tag>...</tag>` blocks that the agent program added to a text. Keep any quoted in backticks."""
    opening = b"<" + tag
    closing = b"</" + tag + b">"
    kept = []
    done = 0
    searched = 0
    while (end := text.find(closing, searched)) >= 0:
        # The nearest opening, so that text after an earlier, stray one is kept.
        start = max(text.rfind(opening + b">", searched, end), text.rfind(opening + b" ", searched, end))
        searched = end + len(closing)
        if start >= 0 and text[start - 1 : start] != b"`":  # in backticks it is only mentioned
            kept.append(text[done:start])
            done = searched
    return b"".join([*kept, text[done:]]) if kept else text


def _without_our_blocks(text: bytes) -> bytes:
    """Return a text without its `<membrick-memory>` blocks, including any that was cut short before its closing tag."""
    first, *blocks = text.split(OPEN.encode())
    kept = [first]
    for block in blocks:
        inside, closed, after = block.partition(CLOSE.encode())
        line = inside[:80].lstrip().removeprefix(b"\\n")[: len(HEADER)]
        has_header = len(line) >= _LEAST_HEADER_BYTES and HEADER.encode().startswith(line)
        # A closed block goes even without the header. A tag that is merely mentioned has a space or a quote after it.
        is_closed_block = closed and inside[:1] not in b" `'\",.)"
        kept.append(after if has_header or is_closed_block else OPEN.encode() + block)
    return b"".join(kept) if blocks else text
