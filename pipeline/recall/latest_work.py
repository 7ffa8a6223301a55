"""Where work stands on a branch: the part of the brief that tells of the latest sessions."""

from __future__ import annotations

from membrick.pipeline.derived import work
from membrick.pipeline.recall.render import prose, wording
from membrick.pipeline.recall.render.block import Passage
from membrick.pipeline.recall.render.changed_files import add_changed_files
from membrick.pipeline.recall.select.correction_finder import CorrectionFinder
from membrick.pipeline.store import sessions
from membrick.pipeline.store.reader import Where
from membrick.stages import layout, to_dos
from membrick.stages.tool_record import FAILED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.asker import Asker
    from membrick.pipeline.store.reader import Row, StoreReader

_LATEST_BYTES = 620
_EARLIER_BYTES = 400
_REQUEST_BYTES = 180
_SUMMARY_BYTES = 400
_TO_DO_BYTES = 450
_MOST_SESSIONS = 2
_MOST_FILES = 5
_TRUNKS = ("main", "master")


def latest_work(store: StoreReader, asker: Asker, *, any_branch: bool) -> tuple[list[list[Passage]], str]:
    """The passages of each of the latest sessions, and the branch that they were on.

    With `any_branch`, a branch that has no history gets the latest work on another.
    """
    choices = [asker.branch, *([""] if asker.branch in _TRUNKS else []), *([None] if any_branch else [])]
    latest = next(filter(None, (_first_and_last_turns(store, choice, asker.session) for choice in choices)), [])
    groups: list[list[Passage]] = []
    open_items: list[str] | None = None
    for first, last in latest:
        group = _session_passages(store, first, last, _EARLIER_BYTES if groups else _LATEST_BYTES, asker)
        # Only the newest list counts: an older one may show as open what has been done since.
        if open_items is None and (open_items := _open_items(store, last.session)):
            shown = next(passage for passage in group if passage.row.seq == last.seq)
            shown.add_line(prose.opening("Open to-dos:\n- " + "\n- ".join(open_items), _TO_DO_BYTES))
        groups.append(group)
    return groups, latest[0][1].provenance.branch if latest else ""


def _first_and_last_turns(store: StoreReader, branch: str | None, current: str) -> list[tuple[Row, Row]]:
    """The first and the last turn of the latest sessions, without the prompt at hand."""
    found = work.latest(store, branch, _MOST_SESSIONS + 1)
    return [(first, last) for first, last in found if first.session != current or first.reply_at is not None][
        :_MOST_SESSIONS
    ]


def _session_passages(store: StoreReader, first: Row, last: Row, budget: int, asker: Asker) -> list[Passage]:
    group = []
    if first.seq != last.seq and (request := wording.request(store, first, _REQUEST_BYTES)):
        group.append(Passage(first, f"User: {request}", "first request"))
    shown = wording.of_work(store, last, (), budget)
    shown.role = "last turn" if last.reply_at is not None else "last request, never answered"
    add_changed_files(shown, store, asker, _MOST_FILES, since=2**62)
    group += CorrectionFinder(store).with_next_turn(shown)
    summaries = Where(session=last.session, kind=layout.SUMMARY, since=last.created_at)
    for summary in store.select(summaries, newest_first=True, limit=1) if last.session != asker.session else ():
        group.append(wording.of_summary(store, summary, _SUMMARY_BYTES))
    return group


def _open_items(store: StoreReader, session: str) -> list[str] | None:
    """The open items of a session's to-do list; None if it kept no list."""
    calls = [row.call for row in sessions.to_do_calls(store, session) if not row.provenance.subagent]
    updates = [call.to_dos for call in calls if call.to_dos is not None and call.outcome != FAILED]
    return to_dos.open_items(updates) if updates else None
