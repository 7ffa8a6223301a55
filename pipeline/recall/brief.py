"""The brief: pinned notes, then where work stands on a branch. It is assembled, not searched for."""

from __future__ import annotations

from membrick.config import limits
from membrick.pipeline.derived import work
from membrick.pipeline.recall.render import prose, wording
from membrick.pipeline.recall.render.block import Passage, recall_block
from membrick.pipeline.recall.render.excerpt import as_text
from membrick.pipeline.recall.select.correction_finder import CorrectionFinder
from membrick.pipeline.recall.select.packing import Packer
from membrick.pipeline.store import sessions, sides
from membrick.pipeline.store.reader import Where
from membrick.stages import layout, to_dos
from membrick.stages.tool_record import FAILED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.store.reader import Row, StoreReader

_NOTE_BYTES = 500
_LEAST_ROOM_FOR_WORK = 1000
_LEAD_BYTES = 170
_LATEST_BYTES = 620
_EARLIER_BYTES = 400
_REQUEST_BYTES = 180
_SUMMARY_BYTES = 400
_TO_DO_BYTES = 450
_MOST_NOTES = 100
_MOST_SESSIONS = 2
_MOST_FILES = 5
_TRUNKS = ("main", "master")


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

    def add_work(self, store: StoreReader, branch: str, current: str, *, any_branch: bool) -> None:
        """With `any_branch`, a branch that has no history gets the latest work on another."""
        choices = [branch, *([""] if branch in _TRUNKS else []), *([None] if any_branch else [])]
        latest = next(filter(None, (_latest_work(store, choice, current) for choice in choices)), [])
        self._branch = latest[0][1].provenance.branch if latest else ""
        open_items: list[str] | None = None
        for first, last in latest:
            group = _standing(store, first, last, _EARLIER_BYTES if self._work else _LATEST_BYTES, current)
            # Only the newest list counts: an older one may show as open what has been done since.
            if open_items is None and (open_items := _open_items(store, last.session)):
                shown = next(passage for passage in group if passage.row.seq == last.seq)
                shown.add_line(prose.opening("Open to-dos:\n- " + "\n- ".join(open_items), _TO_DO_BYTES))
            self._work.append(group)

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


def _latest_work(store: StoreReader, branch: str | None, current: str) -> list[tuple[Row, Row]]:
    """The first and the last turn of the latest sessions, without the prompt at hand."""
    found = work.latest(store, branch, _MOST_SESSIONS + 1)
    return [(first, last) for first, last in found if first.session != current or first.reply_at is not None][
        :_MOST_SESSIONS
    ]


def _standing(store: StoreReader, first: Row, last: Row, budget: int, current: str) -> list[Passage]:
    group = []
    if first.seq != last.seq and (request := wording.request(store, first, _REQUEST_BYTES)):
        group.append(Passage(first, f"User: {request}", "first request"))
    shown = wording.of_work(store, last, (), budget)
    shown.role = "last turn" if last.reply_at is not None else "last request, never answered"
    shown.add_line(
        wording.changed_line(sessions.changed_files(store, last.session, _MOST_FILES + 1, 2**62), _MOST_FILES)
    )
    group += CorrectionFinder(store).with_next_turn(shown)
    summaries = Where(session=last.session, kind=layout.SUMMARY, since=last.created_at)
    for summary in store.select(summaries, newest_first=True, limit=1) if last.session != current else ():
        group.append(wording.of_summary(store, summary, _SUMMARY_BYTES))
    return group


def _shortened(group: list[Passage]) -> list[Passage]:
    return [passage for passage in group if passage.role not in ("first request", "a summary")]


def _open_items(store: StoreReader, session: str) -> list[str] | None:
    """The open items of a session's to-do list; None if it kept no list."""
    calls = [row.call for row in sessions.to_do_calls(store, session) if not row.provenance.subagent]
    updates = [call.to_dos for call in calls if call.to_dos is not None and call.outcome != FAILED]
    return to_dos.open_items(updates) if updates else None
