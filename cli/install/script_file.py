"""A file that is wholly ours, in a slot that someone else may have taken."""

import json
import os
import re
from pathlib import Path

from membrick.cli.install.plan import Target
from membrick.cli.install.text_file import TextFile
from membrick.config.workspace import GENERATED, GENERATED_WITHIN

_MARK = GENERATED.decode()


class ScriptFile(TextFile):
    """A hook script or plugin that Membrick writes whole, and leaves alone if someone else's file has its path."""

    mode = 0o755

    def __init__(self, path: Path, content: str, if_taken: str = "Move it away and install again.") -> None:
        """Read the file at `path`. If Membrick did not write it, set `advice` to a warning ending with `if_taken`."""
        super().__init__(path)
        self._content = content
        if os.path.lexists(path) and not self.ours():
            self.advice = f"{path} is not ours, or has been added to, so it is left alone. {if_taken}"

    def installed(self) -> str | None:
        """Return the script that Membrick writes, or the present text if the file is someone else's."""
        return self.text if self.advice else self._content

    def uninstalled(self, keep: list[str]) -> str | None:
        """Return None, so that the file is deleted, or the present text if the file is someone else's."""
        return self.text if self.advice else None

    def works(self) -> bool:
        """Return True if there is no script to install: some Membrick release wrote the file, or someone else did."""
        return bool(self.advice or self.ours())

    def ours(self) -> list[object]:
        """Return a list of the file's whole text if Membrick generated it, and else [].

        A shell script that has more lines than Membrick writes has been added to, and does not count.
        """
        text = self.text or ""
        added_to = text.startswith("#!") and len(text.splitlines()) > len(self._content.splitlines())
        return [text] if _MARK in text[:GENERATED_WITHIN] and not added_to else []


def plugin(path: Path, source: Path, host: str, target: Target) -> ScriptFile:
    """Return the plugin file to install at `path` for a host that loads JavaScript.

    Its text is `plugin_head.js`, filled in to call Membrick's hook and MCP server, followed by the file `source`.
    """
    server = target.server(host, anywhere=True)
    values = {
        '"HOST"': host,
        '"GUARD_MARK"': str(target.guard_mark),
        '"EXECUTABLE"': server["command"],
        '"ARGUMENTS"': server["args"],
    }
    template = Path(__file__).with_name("plugin_head.js").read_text()
    head = re.sub("|".join(values), lambda found: json.dumps(values[found[0]]), template)
    file = ScriptFile(path, f"{head}\n{source.read_text()}")
    file.mode = 0o644
    return file


def hook_script(path: Path, command: str) -> ScriptFile:
    """Return the shell script to install at `path`, which runs the hook's `command`.

    It goes through /bin/sh, because Cline reduces any other shebang to a name on PATH.
    """
    content = f"#!/bin/sh\n# {_MARK} `membrick uninstall` removes this file.\n{command}\n"
    if_taken = f"Add this line, giving it the script's stdin and passing on its stdout:\n  {command}"
    return ScriptFile(path, content, if_taken)
