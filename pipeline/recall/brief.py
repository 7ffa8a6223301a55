"""The brief: pinned notes, then where work stands on a branch. It is assembled, not searched for."""

from __future__ import annotations

from membrick.config import limits
from membrick.pipeline.recall.latest_work import latest_work
from membrick.pipeline.recall.render import prose
from membrick.pipeline.recall.render.block import Passage, recall_block
from membrick.pipeline.recall.render.excerpt import as_text
from membrick.pipeline.recall.select.packing import Packer
from membrick.pipeline.store import sides
from membrick.pipeline.store.reader import Where

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.asker import Asker
    from membrick.pipeline.store.reader import StoreReader

_NOTE_BYTES = 500
_LEAST_ROOM_FOR_WORK = 1000
_LEAD_BYTES = 170
_MOST_NOTES = 100


class Brief:
    """Collects the pinned notes of all `stores`, and then the work of one."""

    def __init__(self, stores: list[StoreReader], now: int) -> None:
        self._now = now
        self._notes = [
            Passage(row, prose.opening(as_text(sides.prompt_or_input(store, row)), _NOTE_BYTES), "pinned")
            for store in stores
            for row in store.select(Where(pinned=True), newest_first=True, limit=_MOST_NOTES)
        ]
        self._work: list[list[Passage]] = []
        self._branch = ""

    def add_work(self, store: StoreReader, asker: Asker, *, any_branch: bool) -> None:
        """Adds where work stands. With `any_branch`, a branch that has no history gets the latest work on another."""
        self._work, self._branch = latest_work(store, asker, any_branch=any_branch)

    def block(self, most_entries: int = _MOST_NOTES) -> tuple[str, list[Passage]]:
        room = limits.BRIEF_BYTES - _LEAD_BYTES
        work_bytes = len(recall_block([each for group in self._work[:1] for each in group], self._now).encode())
        notes = Packer(
            self._now,
            most_bytes=room - min(work_bytes, _LEAST_ROOM_FOR_WORK),
            most_entries=most_entries - bool(work_bytes),
        )
        left_out = sum(not notes.add([note]) for note in self._notes)
        packer = Packer(self._now, most_bytes=room, most_entries=most_entries)
        for note in notes.passages:
            packer.add([note])
        has_work = [packer.add(group) or packer.add(_shortened(group)) for group in self._work]
        lead = []
        if self._notes:
            lead.append(f"Pinned notes are standing rules{f'; {left_out} more were left out' if left_out else ''}.")
        if any(has_work):
            lead.append(f"Where work stood{f' on {self._branch[:60]}' if self._branch else ''}, latest session first.")
        return recall_block(packer.passages, self._now, lead=" ".join(lead)), packer.passages


def _shortened(group: list[Passage]) -> list[Passage]:
    return [passage for passage in group if passage.role not in ("first request", "a summary")]
