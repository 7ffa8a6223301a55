"""The session that asks for memory."""

from __future__ import annotations

from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from membrick.pipeline.queue.item import Item
    from membrick.pipeline.store.reader import Row


class Asker:
    """The session that asks for memory, and where it works. `given` are the ids of the memories that it has already.

    `since` is when its context began, in milliseconds, or None if its host keeps no context.
    `checkout` is the path of the working tree that it is in, and `folder` its place there; "" at the top.
    `queued` are the project's newest events that are not stored yet.
    """

    def __init__(
        self,
        session: str = "",
        branch: str = "",
        given: Collection[str] = (),
        since: int | None = None,
        *,
        checkout: str = "",
        folder: str = "",
        is_subagent: bool = False,
        queued: Sequence[Item] = (),
    ) -> None:
        self.session = session
        self.branch = branch
        self.given = given
        self.since = since
        self.checkout = checkout
        self.folder = folder
        self.is_subagent = is_subagent
        self.queued = queued

    def has_seen_live(self, row: Row) -> bool:
        """Return True if this session captured the memory in its current context window. Always False for a note."""
        is_own = self.since is not None and row.session == self.session and row.kind != layout.NOTE
        return is_own and row.received >= (self.since or 0)
