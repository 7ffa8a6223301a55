"""Our lines in a repository's `info/exclude`, which keep files that name this machine's paths from being staged."""

import os
import re
from pathlib import Path

from membrick.cli.install.text_file import TextFile
from membrick.config.base import gitdir

_END = "# End of Membrick's files\n"


class ExcludeFile(TextFile):
    """One block for each host and checkout, since all of a repository's worktrees share the file."""

    mode = 0o644

    def __init__(self, checkout: Path, host: str, paths: list[Path]) -> None:
        git = Path(gitdir.git_folder(str(checkout)))
        common = gitdir.first_line(f"{git}/commondir")
        super().__init__(Path(os.path.normpath(git / common), "info/exclude"))
        self._heading = f"# Membrick's files for {host}{f' in the worktree {git.name}' if common else ''}\n"
        names = [str(path.relative_to(checkout)) for path in paths]
        self._patterns = ["/" + re.sub(r"[\\*?\[]", r"\\\g<0>", name) + "\n" for name in names if "\n" not in name]

    def installed(self) -> str | None:
        if not self._patterns:
            return self.uninstalled([])
        block = "".join([self._heading, *self._patterns, _END])
        text = self.text or ""
        # At the top, so that a last line without a line break stays as it is.
        return text.replace(str(self.ours()[0]), block) if self.ours() else block + text

    def uninstalled(self, keep: list[str]) -> str | None:
        if not (self.text and self.ours()):
            return self.text
        return self.text.replace(str(self.ours()[0]), "")

    def ours(self) -> list[object]:
        return re.findall(rf"(?m)^{re.escape(self._heading)}(?:/.*\n)*{re.escape(_END)}", self.text or "")


def exclude(root: Path, host: str, paths: list[Path]) -> bool:
    """Has git ignore these files of a host's, in place of any before. Returns False outside a repository."""
    checkout = gitdir.enclosing_checkout(str(root))
    if checkout is None or not os.path.isdir(gitdir.git_folder(checkout)):
        return False
    file = ExcludeFile(Path(checkout), host, paths)
    if (text := file.installed()) != file.text:
        file.write(text)
    return True
