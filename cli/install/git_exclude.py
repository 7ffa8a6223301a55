"""Our lines in a repository's `info/exclude`, which keep files that name this machine's paths from being staged."""

import os
import re
from pathlib import Path

from membrick.cli.install.text_file import TextFile
from membrick.config.base import gitdir

_END = "# End of Membrick's files\n"


class ExcludeFile(TextFile):
    """A repository's `info/exclude`, in which Membrick lists the files that it installed for one host.

    There is one block for each host and checkout, since all of a repository's worktrees share the file.
    """

    mode = 0o644

    def __init__(self, checkout: Path, host: str, paths: list[Path]) -> None:
        """Read the checkout's `info/exclude`, and make a pattern that ignores each of the host's `paths`."""
        git = Path(gitdir.git_folder(str(checkout)))
        common = gitdir.first_line(f"{git}/commondir")
        super().__init__(Path(os.path.normpath(git / common), "info/exclude"))
        worktree = f" in the worktree {git.name}" if common else ""
        self._heading = f"# Membrick's files for {host}{worktree}\n"
        names = [str(path.relative_to(checkout)) for path in paths]
        self._patterns = ["/" + re.sub(r"[\\*?\[]", r"\\\g<0>", name) + "\n" for name in names if "\n" not in name]

    def installed(self) -> str | None:
        """Return the file's text with this host's block of patterns added or updated, or removed if it has no paths."""
        if not self._patterns:
            return self.uninstalled([])
        block = "".join([self._heading, *self._patterns, _END])
        text = self.text or ""
        # At the top, so that a last line without a line break stays as it is.
        return text.replace(str(self.ours()[0]), block) if self.ours() else block + text

    def uninstalled(self, keep: list[str]) -> str | None:
        """Return the file's text without this host's block of patterns, or None if there is no file."""
        if not (self.text and self.ours()):
            return self.text
        return self.text.replace(str(self.ours()[0]), "")

    def ours(self) -> list[object]:
        """Return the text of each block that Membrick wrote in the file for this host and checkout."""
        return re.findall(rf"(?m)^{re.escape(self._heading)}(?:/.*\n)*{re.escape(_END)}", self.text or "")


def exclude(root: Path, host: str, paths: list[Path]) -> bool:
    """List a host's installed files in git's `info/exclude`, in place of any listed for that host before.

    Return True, or False if `root` is outside a repository.
    """
    checkout = gitdir.enclosing_checkout(str(root))
    if checkout is None or not os.path.isdir(gitdir.git_folder(checkout)):
        return False
    file = ExcludeFile(Path(checkout), host, paths)
    if (text := file.installed()) != file.text:
        file.write(text)
    return True
