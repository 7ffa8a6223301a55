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
        return self._text("provider")

    @property
    def session(self) -> str:
        return self._text("session_id")

    @property
    def turn(self) -> str:
        return self._text("turn_id")

    @property
    def tool(self) -> str:
        return self._text("tool_name")

    @property
    def branch(self) -> str:
        return self._text("branch")

    @property
    def worktree(self) -> str:
        """A hash of the linked worktree's path; "" in the main checkout."""
        return self._text("worktree")

    @property
    def folder(self) -> str:
        """Where the agent was working, from the top of the checkout; "" at the top."""
        return self._text("folder")

    @property
    def subagent(self) -> str:
        """The kind of subagent that it came from; "" for the main agent."""
        return self._text("subagent")

    @property
    def paths(self) -> list[str]:
        """The project's files that a tool call named, from the top of the checkout."""
        paths = self.get("paths")
        return paths if isinstance(paths, list) else []

    @property
    def changed(self) -> bool:
        """Whether the call changed those files."""
        return bool(self.get("changed"))

    @property
    def failed(self) -> bool:
        return bool(self.get("failed"))

    @property
    def lacks_exit_code(self) -> bool:
        """Whether the host did not say how a command ended."""
        return self.get("outcome") == "unknown"

    def with_names_cleaned(self, clean: Callable[[bytes], bytes]) -> Provenance:
        """Returns a copy in which `clean` has passed over what people name: the branch, the folder and the files."""
        cleaned = Provenance(self)
        for name in ("branch", "folder"):
            if isinstance(self.get(name), str):
                cleaned[name] = clean(self[name].encode()).decode()
        if self.paths:
            cleaned["paths"] = [clean(path.encode()).decode() for path in self.paths]
        return cleaned

    def _text(self, name: str) -> str:
        return str(self.get(name) or "")
