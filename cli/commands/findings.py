"""What one of `doctor`'s checks gives: a level and a line for each thing that it found."""

from collections.abc import Iterator

OK = "ok"
NOTE = "note"
FAIL = "FAIL"
Findings = Iterator[tuple[str, str]]
