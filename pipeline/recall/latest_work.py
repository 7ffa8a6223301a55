"""Where work stands on a branch: the part of the brief that tells of the latest sessions."""

from __future__ import annotations

from membrick.pipeline.checkout.tree import WorkingTree
from membrick.pipeline.derived import work
from membrick.pipeline.recall.render import prose, wording
from membrick.pipeline.recall.render.block import Passage
from membrick.pipeline.recall.render.changed_files import add_changed_files
from membrick.pipeline.recall.render.excerpt import as_text
from membrick.pipeline.recall.render.still_true import check_entries
from membrick.pipeline.store import sessions, sides
from membrick.pipeline.store.reader import Where
from membrick.stages import layout, to_dos
from membrick.stages.tool_record import EDIT, FAILED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.derived.work import Work
    from membrick.pipeline.recall.asker import Asker
    from membrick.pipeline.store.reader import Row, StoreReader

_LATEST_BYTES = 340
_EARLIER_BYTES = 180
_REQUEST_BYTES = 110
_EARLIER_REQUEST_BYTES = 64
_CLOSING_BYTES = 160
_SUMMARY_BYTES = 260
_TO_DO_BYTES = 400
_MOST_SESSIONS = 2
_MOST_FILES = 3
_MOST_EARLIER_FILES = 2
_MOST_CANDIDATES = 40
_MOST_SESSIONS_COMPARED = 4  # with the working tree
_MOST_FILES_COMPARED = 4
_LEAST_PROOF_CHARACTERS = 20
_SHORT_FILE_LINES = 10
_NEVER_ANSWERED = "last request, never answered"


def latest_work(store: StoreReader, asker: Asker, *, any_branch: bool) -> tuple[list[list[Passage]], str]:
    """Return a list of passages summarizing each of the latest sessions, and the name of their branch.

    Renamed and missing files are flagged. With `any_branch`, fall back to other branches if this one has no history.
    """
    branch = asker.branch
    chosen = _sessions_to_show(store, _on_this_branch(store, asker), asker)
    if any_branch and not chosen:
        chosen = _sessions_to_show(store, work.anywhere(store, _MOST_CANDIDATES), asker)
        branch = chosen[0].branch if chosen else ""
    groups: list[list[Passage]] = []
    open_items: list[str] | None = None
    for each in chosen:
        if not (group := _passages(store, each, asker, is_latest=not groups)):
            continue
        # Only the newest list counts: an older one may show as open what has been done since.
        if open_items is None and (open_items := _open_items(store, each.session)):
            shown = next(passage for passage in group if passage.row.id == each.last)
            shown.add_line(prose.opening("Open to-dos:\n- " + "\n- ".join(open_items), _TO_DO_BYTES))
        check_entries(group, asker)
        groups.append(group)
    return groups, branch if groups else ""


def _on_this_branch(store: StoreReader, asker: Asker) -> list[Work]:
    """Return recent sessions' work on the current branch, under any of its names, and on branches merged into it.

    If no branch is checked out, return the work done in this worktree.
    """
    tree = WorkingTree(asker.checkout)
    if not asker.branch:
        if tree.top is None:
            return work.on_no_branch(store, _MOST_CANDIDATES)
        return work.in_worktree(store, tree.worktree(), _MOST_CANDIDATES)
    until = tree.merged_into(asker.branch) | tree.names_of(asker.branch)
    found = work.on_branches(store, until, _MOST_CANDIDATES)
    if not tree.is_trunk(asker.branch):
        return found
    if tree.branch() == asker.branch and (arrived := _branches_merged_since(store, found, tree)):
        found = work.on_branches(store, until | arrived, _MOST_CANDIDATES)
    return found or work.on_no_branch(store, _MOST_CANDIDATES)


def _branches_merged_since(store: StoreReader, known: list[Work], tree: WorkingTree) -> dict[str, int]:
    """Return the branches that look merged: those of sessions newer than `known` whose edits are in the working tree.

    Each maps to the time just after its latest such session. This detects a squash merge or pull without asking git.
    """
    later = work.anywhere(store, _MOST_SESSIONS_COMPARED, since=known[0].active_at if known else 0)
    return {
        each.branch: each.active_at + 1 for each in later[::-1] if each.branch and _edits_are_in_tree(store, each, tree)
    }


def _edits_are_in_tree(store: StoreReader, done: Work, tree: WorkingTree) -> bool:
    """Return True if the working tree has all lines of a session's last edits, and enough text to rule out chance."""
    proof = 0
    for path in sessions.changed_files(store, done.session, _MOST_FILES_COMPARED):
        for edit in sessions.edits(store, done.session, path, 1):
            call = edit.call
            share = tree.share_of_lines(call.paths, call.added_lines)
            if share is not None and share < 1:
                return False
            # Of a long file that was written whole we have only the start, which may always have been there.
            is_telling = call.action == EDIT or len(call.added_lines) < _SHORT_FILE_LINES
            if share and is_telling and edit.provenance.branch == done.branch:
                proof += sum(map(len, call.added_lines))
    return proof >= _LEAST_PROOF_CHARACTERS


def _sessions_to_show(store: StoreReader, found: list[Work], asker: Asker) -> list[Work]:
    """Pick the few recent sessions to summarize for the agent, and return each one's latest work, newest first.

    Sessions that produced no result are left out, unless there are no others.
    """
    found = [each for each in found if each.is_answered or each.session != asker.session]
    found = _in_folder(store, [each for each in found if each.has_result] or found[:1], asker.folder)
    by_session: dict[str, Work] = {}
    for each in found:
        by_session.setdefault(each.session, each)
    return list(by_session.values())[:_MOST_SESSIONS]


def _in_folder(store: StoreReader, found: list[Work], folder: str) -> list[Work]:
    """Filter `found` to sessions that worked in `folder`, a subfolder or a parent; return all if none did."""
    if not folder:
        return found
    near = [
        each
        for each in found
        if f"{each.folder}/".startswith(f"{folder}/")
        or (each.folder and folder.startswith(f"{each.folder}/"))
        or sessions.has_changed_files_in(store, each.session, folder)
    ]
    return near or found


def _passages(store: StoreReader, done: Work, asker: Asker, *, is_latest: bool) -> list[Passage]:
    """Return passages with a session's first request, last turn and changed files; longer ones if `is_latest`."""
    first = store.get(done.first)
    last = store.get(done.last)
    if first is None or last is None:
        return []
    group = []
    shown = wording.of_work(store, last, (), _LATEST_BYTES if is_latest else _EARLIER_BYTES)
    if first.seq != last.seq and not is_latest:
        shown = _with_first_request(wording.request(store, first, _EARLIER_REQUEST_BYTES), shown)
    elif first.seq != last.seq and (request := wording.request(store, first, _REQUEST_BYTES)):
        group.append(Passage(first, f"User: {request}", "first request"))
    shown.role = "last turn" if done.is_answered else _NEVER_ANSWERED
    add_changed_files(shown, store, asker, _MOST_FILES if is_latest else _MOST_EARLIER_FILES, since=2**62)
    group.append(shown)
    if (closing := store.get(done.closing)) and (closing.reply_at is not None or closing.session != asker.session):
        shown.role = ""
        group.append(_closing(store, closing))
    summaries = Where(session=last.session, kind=layout.SUMMARY, since=last.created_at)
    if is_latest and last.session != asker.session:
        newest = store.select(summaries, newest_first=True, limit=1)
        group += [wording.of_summary(store, summary, _SUMMARY_BYTES) for summary in newest]
    return group


def _with_first_request(request: str, shown: Passage) -> Passage:
    """Return the turn's passage `shown` with `request`, the first prompt of its session, put before its own prompt.

    Combining the two saves the heading of a separate passage.
    """
    start = request.removesuffix(" …")
    if shown.said.startswith(start[: len(start) // 2]):
        return shown
    answer = f"\nAssistant: {shown.answer}" if shown.answer else ""
    return Passage(shown.row, f"User: {start} … {shown.said}{answer}")


def _closing(store: StoreReader, turn: Row) -> Passage:
    """Return a short passage for a session's closing turn, such as "no, undo that", which may reject its work."""
    said = wording.request(store, turn, _CLOSING_BYTES // 2)
    answer = prose.gist(prose.sentences(as_text(sides.answer_or_output(store, turn))), (), _CLOSING_BYTES // 2)
    if turn.reply_at is None:
        return Passage(turn, f"User: {said}", _NEVER_ANSWERED)
    return Passage(turn, f"User: {said}\nAssistant: {answer}", "last turn")


def _open_items(store: StoreReader, session: str) -> list[str] | None:
    """Return the open items of a session's to-do list; None if it kept no list."""
    calls = [row.call for row in sessions.to_do_calls(store, session) if not row.provenance.subagent]
    updates = [call.to_dos for call in calls if call.to_dos is not None and call.outcome != FAILED]
    return to_dos.open_items(updates) if updates else None
