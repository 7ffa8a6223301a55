"""Which of our executables an installed entry calls."""

import json
import os
import shlex
from collections.abc import Iterator

from membrick.cli.install.plan import FALLBACK, without_gate


def executables_in(entry: object) -> Iterator[str]:
    """Yield each path of the `membrick` executable that an installed entry calls.

    `entry` is an MCP server's settings, a hook's entry, or the text of a script or plugin of ours.
    """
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
    """Return whether a text is an absolute path that names the `membrick` executable, which need not exist.

    A folder does not count: a server's arguments hold the project's folder, whose name may have "membrick" in it too.
    """
    return text.startswith("/") and "membrick" in os.path.basename(text) and not os.path.isdir(text)
