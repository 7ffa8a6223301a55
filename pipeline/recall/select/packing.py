"""Fitting passages into a block: in groups that go whole or not at all, within its bytes and its entries."""

from __future__ import annotations

from membrick.pipeline.recall.render.block import count_entries, recall_block

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.render.block import Passage

    Group = list[Passage]  # a memory, with its corrections before it and a reply after it


class Packer:
    """Collects groups of passages while their block stays within limits. `room` is the bytes that are left."""

    def __init__(self, now: int, *, most_bytes: int, most_entries: int, lead: str = "") -> None:
        self._now = now
        self._most_bytes = most_bytes
        self._most_entries = most_entries
        self._lead = lead
        self._groups: list[Group] = []
        self.passages: list[Passage] = []
        self.room = most_bytes

    def has(self, memory: str) -> bool:
        """Return True if the memory with this id is already packed; a `partial` passage (an excerpt) does not count."""
        return any(passage.row.id == memory and not passage.partial for passage in self.passages)

    def add(self, group: Group) -> bool:
        """Add a whole group of passages if the block then stays within its limits, and return whether it was added."""
        passages = _arranged([*self._groups, group])
        size = len(recall_block(passages, self._now, lead=self._lead).encode())
        if size > self._most_bytes or count_entries(passages) > self._most_entries:
            return False
        self._groups.append(group)
        self.passages = passages
        self.room = self._most_bytes - size
        return True


def _arranged(groups: list[Group]) -> list[Passage]:
    """Flatten groups of passages, given best first, into display order, keeping each session's groups together.

    A session takes the position of its best group. A memory in several groups appears only once.
    """
    by_session: dict[str, list[Group]] = {}
    for group in groups:
        by_session.setdefault(group[-1].row.session or group[-1].row.id, []).append(group)
    flat = [passage for together in by_session.values() for group in together for passage in group]
    # One that has been corrected keeps its place after the correction, even if it is also another's reply.
    corrected = {passage.row.id for passage in flat if passage.role and not passage.partial}
    flat = [passage for passage in flat if not (passage.partial and passage.row.id in corrected)]
    fullest = {passage.row.id: passage for passage in reversed(flat)}
    fullest |= {passage.row.id: passage for passage in reversed(flat) if not passage.partial}
    return [fullest[memory] for memory in dict.fromkeys(passage.row.id for passage in flat)]
