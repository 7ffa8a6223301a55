"""Where a memory came from."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Provenance(dict[str, "Any"]):
    """The public `provenance` object, with a typed property for each member that Membrick reads.

    It stays a dict because an import may bring members of its own, which are kept.
    """

    @property
    def provider(self) -> str:
        """Return the stored name of the agent program (e.g. Claude Code) that the memory came from; "" if unknown."""
        return self._text("provider")

    @property
    def session(self) -> str:
        """Return the id of the session that the memory came from; "" if there is none."""
        return self._text("session_id")

    @property
    def turn(self) -> str:
        """Return the host's id for the turn that the memory belongs to; "" if there is none."""
        return self._text("turn_id")

    @property
    def tool(self) -> str:
        """Return the name of the tool that was called; "" if there is none."""
        return self._text("tool_name")

    @property
    def branch(self) -> str:
        """Return the git branch that was checked out at capture; "" if it is unknown."""
        return self._text("branch")

    @property
    def worktree(self) -> str:
        """Return a hash of the path of the linked git worktree that the memory came from; "" for the main checkout."""
        return self._text("worktree")

    @property
    def folder(self) -> str:
        """Return the folder that the agent was working in, from the top of the checkout; "" at the top."""
        return self._text("folder")

    @property
    def subagent(self) -> str:
        """Return the kind of subagent that the memory came from; "" for the main agent."""
        return self._text("subagent")

    @property
    def paths(self) -> list[str]:
        """Return the project's files that a tool call named, as paths from the top of the checkout."""
        paths = self.get("paths")
        return paths if isinstance(paths, list) else []

    @property
    def changed(self) -> bool:
        """Return whether the tool call changed the files that it named."""
        return bool(self.get("changed"))

    @property
    def failed(self) -> bool:
        """Return whether the tool call failed."""
        return bool(self.get("failed"))

    @property
    def lacks_exit_code(self) -> bool:
        """Return True if the agent program did not report whether the shell command succeeded or failed."""
        return self.get("outcome") == "unknown"

    def with_names_cleaned(self, clean: Callable[[bytes], bytes]) -> Provenance:
        """Return a copy in which the branch, the folder and each file's path have been passed through `clean`."""
        cleaned = Provenance(self)
        for name in ("branch", "folder"):
            if isinstance(self.get(name), str):
                cleaned[name] = clean(self[name].encode()).decode()
        if self.paths:
            cleaned["paths"] = [clean(path.encode()).decode() for path in self.paths]
        return cleaned

    def _text(self, name: str) -> str:
        """Return the value under the key `name` as a string; "" if it is missing or empty."""
        return str(self.get(name) or "")
