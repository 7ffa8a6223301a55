"""The brief: the rules, where work stands, and how the project is run. It is assembled, not searched for."""

from __future__ import annotations

from membrick.config import limits
from membrick.pipeline.recall.render.block import recall_block
from membrick.pipeline.recall.select.packing import Packer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.render.block import Passage

_LEAST_WORK_BYTES = 800  # that rules leave free, if there is work to tell of
_LEAD_BYTES = 190
_ANY_NUMBER = 1000


class Brief:
    """The rules, latest work and project commands that fit in the block which a session starts with.

    A rule is given whole or not at all, and the block's first line counts those left out.
    """

    def __init__(
        self,
        rules: list[Passage],
        work: list[list[Passage]],
        commands: list[Passage],
        now: int,
        most_entries: int = _ANY_NUMBER,
    ) -> None:
        """Fit pinned rules, recent work and project commands into the brief, the summary that an agent starts with.

        `work` has a list of passages for each session, latest first. `now` is in milliseconds.
        """
        self._now = now
        room = limits.BRIEF_BYTES - _LEAD_BYTES
        work_bytes = min(len(recall_block(work[0], now).encode()), _LEAST_WORK_BYTES) if work else 0
        for_rules = Packer(now, most_bytes=room - work_bytes, most_entries=most_entries - bool(work))
        self.rules = [rule for rule in rules if len(rule.quoted) < for_rules.room and for_rules.add([rule])]
        self.rules_left_out = len(rules) - len(self.rules)
        packer = Packer(now, most_bytes=room, most_entries=most_entries)
        for rule in self.rules:
            packer.add([rule])
        self.sessions = sum(packer.add(group) or packer.add(_without_background(group)) for group in work)
        self.has_commands = bool(commands) and packer.add(commands)
        self.passages = packer.passages

    def block(self) -> str:
        """Return the brief (rules, recent work and commands) as text for the agent; "" if it has no passages."""
        lead = []
        if self.rules or self.rules_left_out:
            left_out = f"; {self.rules_left_out} more were left out, which `membrick rules` lists"
            lead.append(f"Pinned notes are standing rules{left_out if self.rules_left_out else ''}.")
        if self.sessions:
            lead.append("Where work stood, latest session first.")
        return recall_block(self.passages, self._now, lead=" ".join(lead))


def _without_background(group: list[Passage]) -> list[Passage]:
    """Return a session's passages without its first request and its summary, which only give background."""
    return [passage for passage in group if passage.role not in ("first request", "a summary")]
