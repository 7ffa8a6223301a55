"""Where a secret stands in a text, and the marker that takes its place."""

Span = tuple[int, int, str]  # a secret's start, end and kind
MARKER = b"[REDACTED:"
