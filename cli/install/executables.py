"""Which of our executables an installed entry calls."""

import json
import os
import shlex
from collections.abc import Iterator

from membrick.cli.install.plan import FALLBACK, without_gate


def executables_in(entry: object) -> Iterator[str]:
    """The paths of our executable in a server's settings, a hook's command, or a script or plugin of ours."""
    if isinstance(entry, dict | list):
        for value in entry.values() if isinstance(entry, dict) else entry:
            yield from executables_in(value)
    elif isinstance(entry, str):
        for line in entry.splitlines():
            if " hook " in line and line.endswith(FALLBACK):
                yield shlex.split(without_gate(line))[0]
            elif line.startswith("const executable = "):
                yield json.loads(line.partition("= ")[2].removesuffix(";"))
            elif line == entry and _is_our_path(line):
                yield line


def _is_our_path(text: str) -> bool:
    """Whether a text is the path of our executable.

    A server's arguments hold the project's folder, whose name may have ours in it too.
    """
    return text.startswith("/") and "membrick" in os.path.basename(text) and not os.path.isdir(text)
