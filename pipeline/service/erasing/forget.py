"""Forgetting: choosing what goes, showing it, and erasing just that."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial

from membrick.config import scopes
from membrick.config.base import times
from membrick.config.base.errors import InputError, MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import kept_backups
from membrick.pipeline.derived import injected_texts
from membrick.pipeline.ingest.drain import drain, run_until_empty
from membrick.pipeline.ingest.write_access import WriteAccess, open_for_writing
from membrick.pipeline.queue.item import Item
from membrick.pipeline.queue.ledger_keys import DEAD
from membrick.pipeline.queue.ledger_view import Entry
from membrick.pipeline.service import reading
from membrick.pipeline.service.erasing.arrivals import SeenTurn, added_since
from membrick.pipeline.service.erasing.erasure import scrub
from membrick.pipeline.service.erasing.text_search import TextSearch
from membrick.pipeline.service.history.shown import Match
from membrick.pipeline.service.results import Memory
from membrick.pipeline.state import database, injections, store_report
from membrick.pipeline.store import scan, session_list
from membrick.pipeline.store.in_force import ANY
from membrick.pipeline.store.reader import Row, StoreReader, Where
from membrick.stages import layout
from membrick.stages.identity import memory_id
from membrick.stages.records import Change


@dataclass(frozen=True)
class Selection:
    """The conditions that choose what to forget, all of which must hold. `before` is in milliseconds since 1970."""

    ids: tuple[str, ...] = ()
    session: str | None = None
    matching: str | None = None
    before: int | None = None

    def text_search(self) -> TextSearch | None:
        """Return a search for the text in `matching`, or None if no text was given."""
        return None if self.matching is None else TextSearch(self.matching)

    def holds(self, memory: str, session: str, created_at: int) -> bool:
        """Return whether a memory with this id, session and time meets every condition other than `matching`."""
        return (
            (not self.ids or memory in self.ids)
            and self.session in (None, session)
            and (self.before is None or created_at < self.before)
        )


@dataclass(frozen=True, kw_only=True)
class ForgetPreview:
    """Exactly what a `forget` would erase. `shown` has excerpts of the first few memories.

    `user_ids` are among the person's own notes, and `sessions` lose their record or the name of their branch.
    """

    ids: tuple[str, ...] = ()
    user_ids: tuple[str, ...] = ()
    dead_letters: tuple[str, ...] = ()
    sessions: tuple[str, ...] = ()
    shown: tuple[Memory, ...] = ()
    selection: Selection = field(default=Selection(), repr=False)
    seen_turns: Mapping[str, SeenTurn] = field(default_factory=dict, repr=False, compare=False)

    @property
    def count(self) -> int:
        """Return how many memories and dead letters would be erased."""
        return len(self.ids) + len(self.user_ids) + len(self.dead_letters)


class TextRemainsError(MembrickError):
    """All that was chosen is forgotten, but a file that only `repair` can read may hold its text too."""

    def __init__(self, forgotten: int, path: str) -> None:
        """Record how many memories were `forgotten`, and name the file at `path` that may still hold their text."""
        super().__init__(f"{path} may still hold the text", "Run `membrick repair`, then this again.")
        self.forgotten = forgotten


def select(
    workspace: Workspace, ids: Iterable[str], session: str | None, matching: str | None, before: int | None
) -> Selection:
    """Return the `Selection` for a `forget`, with id prefixes completed, after storing all that is queued.

    Raise `InputError` if no condition is given, or an id is unknown.
    """
    selection = Selection(tuple(each.strip().lower() for each in ids), session, matching, before)
    if selection == Selection() or any(text is not None and not text.strip() for text in (session, matching)):
        raise InputError("nothing was chosen to forget", "Give an id, a session, some text or a time.")
    workspaces = scopes.with_data(workspace)
    for scope_workspace in workspaces:
        drain(scope_workspace)  # what is still queued is stored first, so that there is one place to erase it from
    return replace(selection, ids=tuple(_whole_id(workspaces, memory) for memory in selection.ids))


def preview(workspace: Workspace, selection: Selection, shown: int) -> ForgetPreview:
    """Return what `forget` would erase from the project and the user's notes, with excerpts of `shown` memories."""
    found = ForgetPreview(selection=selection)
    for scope_workspace in scopes.with_data(workspace):
        with open_for_writing(scope_workspace) as access:
            rows = _chosen_rows(access, selection)
            ids = tuple(row.id for row in rows)
            turns = {row.id: SeenTurn(row.digest, row.size, row.reply_at) for row in rows if row.kind == layout.TURN}
            found = replace(
                found,
                seen_turns={**found.seen_turns, **turns},
                ids=ids if scope_workspace is workspace else found.ids,
                user_ids=found.user_ids if scope_workspace is workspace else ids,
                dead_letters=(*found.dead_letters, *_chosen_dead_letters(access, selection)),
                sessions=(*found.sessions, *_chosen_sessions(access, selection)),
                shown=(
                    *found.shown,
                    *reading.previews(scope_workspace, access.store, rows[: shown - len(found.shown)]),
                ),
            )
    return found


def matches(workspace: Workspace, ids: Sequence[str], matching: str) -> dict[str, Match]:
    """Return, by memory id, where each of these memories contains `matching`: a passage and any metadata fields."""
    wanted = TextSearch(matching)
    found: dict[str, Match] = {}
    for scope_workspace in scopes.with_data(workspace):
        with reading.open_store(scope_workspace) as store:
            if store:
                found |= {row.id: wanted.match_in(store, row) for row in map(store.get, ids) if row}
    return found


def erase(workspace: Workspace, chosen: Selection | ForgetPreview) -> int:
    """Erase the selected or previewed memories and dead letters (failed events), and return how many were erased.

    Raise `TextRemainsError` afterwards if a damaged file or an old backup may still hold the text.
    """
    count = 0
    unreached = list[str]()
    selection = chosen if isinstance(chosen, Selection) else chosen.selection
    seen_turns = {} if isinstance(chosen, Selection) else chosen.seen_turns
    may_hold = partial(_backup_may_hold, selection)
    workspaces = scopes.with_data(workspace)
    for scope_workspace in workspaces:
        with open_for_writing(scope_workspace) as access:
            run_until_empty(access)
            if isinstance(chosen, Selection):
                rows = _chosen_rows(access, chosen)
                letters = set(_chosen_dead_letters(access, chosen))
                sessions: Sequence[str] = _chosen_sessions(access, chosen)
            else:
                rows = list(
                    filter(None, map(access.store.get, chosen.ids if scope_workspace is workspace else chosen.user_ids))
                )
                letters = set(chosen.dead_letters)
                sessions = chosen.sessions
            count += _delete(access, rows, letters, sessions, seen_turns)
            unreached += scrub(access, may_hold)
            injected_texts.forget(scope_workspace, {row.id for row in rows}, _text_test(selection))
    if workspace not in workspaces:
        unreached += [kept.path for kept in kept_backups.listing(workspace) if may_hold(kept.path)]
    if unreached:
        raise TextRemainsError(count, unreached[0])
    return count


def _text_test(selection: Selection) -> Callable[[bytes], bool]:
    """Return a predicate that is True for texts containing `selection.matching`, and always False if that is None."""
    return (lambda _: False) if selection.matching is None else TextSearch(selection.matching).is_in


def _backup_may_hold(selection: Selection, path: str) -> bool:
    """Return True if the backup at `path` contains a selected memory or session, or is too damaged to check."""
    wanted = selection.text_search()
    try:
        with closing(StoreReader(database.connect(path, timeout=10))) as copy:
            seqs, all_was_read = wanted.captures(copy) if wanted else (None, True)
            memories = (labels[1:] for labels in scan.all_labels(copy) if seqs is None or labels[0] in seqs)
            if not all_was_read or any(selection.holds(*labels) for labels in memories):
                return True
            return bool(_sessions_named(selection, session_list.last_activity(copy)))
    except database.DAMAGE_SYMPTOMS:
        return True


def _whole_id(workspaces: Sequence[Workspace], memory: str) -> str:
    """Return the whole id for an id prefix, from the first workspace that has it. Raise if none has.

    The whole id of a memory that is already forgotten is returned as it is.
    """
    for scope_workspace in workspaces:
        with reading.open_store(scope_workspace) as store:
            try:
                return memory if store and store.is_forgotten(memory) else reading.find(store, memory)[1].id
            except reading.UnknownIdError:
                continue
    return reading.find(None, memory)[1].id


def _chosen_rows(access: WriteAccess, selection: Selection) -> list[Row]:
    """Return the rows that match a selection, oldest first, plus the rows that must be erased with them.

    These are memories derived from a matching row and, when selecting by id, the other half of a tool call/result pair.
    """
    store = access.store
    if selection.matching is not None:
        seqs, all_was_read = TextSearch(selection.matching).captures(store)
        if not all_was_read:
            store_report.note_damage(access.workspace, "a memory cannot be read")
        rows: Iterable[Row] = filter(None, map(store.at_seq, seqs))
    elif selection.ids:
        rows = filter(None, map(store.get, selection.ids))
    else:
        rows = store.select(Where(session=selection.session, before=selection.before, standing=ANY))
    found = {row.seq: row for row in rows if selection.holds(row.id, row.session, row.created_at)}
    if selection.ids:  # a call and its result hold the same input
        twins = [store.matching_call_or_result(row) for row in found.values() if row.kind in layout.TOOL_KINDS]
        found |= {twin.seq: twin for twin in twins if twin}
    while more := [row for row in store.dependents_of(each.id for each in found.values()) if row.seq not in found]:
        found |= {row.seq: row for row in more}
    return sorted(found.values(), key=lambda row: row.order)


def _chosen_sessions(access: WriteAccess, selection: Selection) -> list[str]:
    """Return the ids of the selected sessions, whose metadata (name, branch, log of recalled memories) must be erased.

    This includes sessions that stored no memories, since their name and branch are recorded too.
    """
    given_to = {line["session_id"]: ("", line["at"]) for line in reversed(injections.read(access.workspace))}
    return _sessions_named(selection, given_to | session_list.last_activity(access.store))


def _sessions_named(selection: Selection, records: Mapping[str, tuple[str, int]]) -> list[str]:
    """Return the ids of the sessions in `records` that meet a selection's conditions.

    `records` maps each session's id to its branch and the time when it was last active.
    """
    wanted = selection.text_search()
    return [
        session
        for session, (branch, active_at) in records.items()
        if selection.holds("", session, active_at) and (wanted is None or wanted.is_in_labels([session, branch]))
    ]


def _chosen_dead_letters(access: WriteAccess, selection: Selection) -> Iterator[str]:
    """Yield the id of each dead letter (an event that could not be stored) that meets a selection's conditions."""
    wanted = selection.text_search()
    for entry in list(access.ledger.entries(DEAD)):
        letter = _DeadLetter(access, entry)
        if selection.holds(letter.memory, letter.session, letter.created_at) and (not wanted or letter.has(wanted)):
            yield entry.id


class _DeadLetter:
    """A dead letter's memory id, session, time and text, as far as its bytes can be decoded."""

    def __init__(self, access: WriteAccess, entry: Entry) -> None:
        """Decode the failed event that a queue `entry` names. If it is malformed, keep its raw bytes as text."""
        self._texts = [access.ledger.body(entry.name)]
        self._origin: tuple[str, object] = "", None
        self.memory = ""
        self.session = ""
        self.created_at = 0
        try:
            item = Item.decode(self._texts[0])
            header = item.header
            self.memory = memory_id(header["source"])
            self.session = header["provenance"].session
            self.created_at = times.parse(header["timestamp"]) or header["received"] // 1_000_000
            self._texts = list(item.parts.values())
            self._origin = header["source"], header["provenance"]
        except (ValueError, KeyError, TypeError, AttributeError):
            pass

    def has(self, wanted: TextSearch) -> bool:
        """Return True if the failed event's text, source id or metadata contains the `wanted` text."""
        return any(map(wanted.is_in, self._texts)) or wanted.is_in_origin(*self._origin)


def _delete(
    access: WriteAccess,
    rows: Sequence[Row],
    letter_ids: set[str],
    sessions: Sequence[str],
    seen_turns: Mapping[str, SeenTurn],
) -> int:
    """Delete rows, dead letters (failed events) and session metadata, and return the number of rows and letters.

    Each row and letter leaves a tombstone to block its return. Text added to a turn since the preview is kept.
    """
    store = access.store
    arrivals = [added_since(store, row, seen_turns[row.id]) for row in rows if row.id in seen_turns]
    letters = [entry for entry in access.ledger.entries(DEAD) if entry.id in letter_ids]
    with store.transaction():
        for row in rows:
            store.add_tombstone(row.id, row.kind, row.match_key, row.created_at)
            if row.joined:
                store.add_tombstone(row.joined, row.kind, "", row.created_at)
        for memory in filter(None, (_DeadLetter(access, entry).memory for entry in letters)):
            store.add_tombstone(memory, "", "", 0)
        store.delete(rows)
        for session in sessions:
            store.forget_session(session)
        for capture in filter(None, arrivals):
            store.save(Change(capture, capture.chunks))
    injections.forget_sessions(access.workspace, set(sessions))
    for entry in letters:
        access.ledger.discard(entry.name)
    access.log.info("forgot", memories=len(rows), dead_letters=len(letters))
    return len(rows) + len(letters)
