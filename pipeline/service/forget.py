"""Forgetting: choosing what goes, and leaving its text in no file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from unicodedata import normalize

from membrick.config.base import times
from membrick.config.base.errors import InputError
from membrick.config.workspace import Workspace
from membrick.pipeline.ingest.drain import drain, empty
from membrick.pipeline.ingest.write_access import WriteAccess, open_for_writing
from membrick.pipeline.queue.item import Item
from membrick.pipeline.queue.ledger_view import DEAD
from membrick.pipeline.service import reading
from membrick.pipeline.service.erasure import scrub
from membrick.pipeline.service.results import Memory
from membrick.pipeline.state import database
from membrick.pipeline.store.reader import Row, StoreReader, Where
from membrick.stages import layout
from membrick.stages.identity import memory_id
from membrick.stages.text import without_escapes


@dataclass(frozen=True)
class Selection:
    """Every condition that is given must hold."""

    ids: tuple[str, ...] = ()
    session: str | None = None
    matching: str | None = None
    before: int | None = None

    def holds(self, memory: str, session: str, created_at: int, text: Iterable[bytes]) -> bool:
        return (
            (not self.ids or memory in self.ids)
            and self.session in (None, session)
            and (self.before is None or created_at < self.before)
            and (self.matching is None or _contains(text, self.matching))
        )


def select(
    workspace: Workspace, ids: Iterable[str], session: str | None, matching: str | None, before: int | None
) -> Selection:
    selection = Selection(tuple(each.strip().lower() for each in ids), session, matching, before)
    if selection == Selection() or any(text is not None and not text.strip() for text in (session, matching)):
        raise InputError("nothing was chosen to forget", "Give an id, a session, some text or a time.")
    if workspace.open():
        drain(workspace)
    with reading.stored(workspace) as store:
        gone = [memory for memory in selection.ids if store and store.is_forgotten(memory)]
        whole = [reading.find(store, memory)[1].id for memory in selection.ids if memory not in gone]
    return replace(selection, ids=(*gone, *whole))


def preview(workspace: Workspace, selection: Selection, shown: int) -> tuple[list[Memory], int]:
    """The first few memories that would go, and how many there are in all, with the dead letters."""
    if not workspace.open():
        return [], 0
    with open_for_writing(workspace) as access:
        rows = _chosen(access.store, selection)
        return reading.previews(workspace, access.store, rows[:shown]), len(rows) + len(
            list(_dead_letters(access, selection))
        )


def out_of_reach(workspace: Workspace) -> list[str]:
    """Files that may hold forgotten text, and that we do not edit."""
    return database.files_set_aside(workspace) if workspace.exists() else []


def _chosen(store: StoreReader, selection: Selection) -> list[Row]:
    if selection.ids:
        rows: Iterable[Row] = filter(None, map(store.get, selection.ids))
    else:
        rows = store.select(Where(session=selection.session, before=selection.before, hidden=None))
    found = {row.seq: row for row in rows if selection.holds(row.id, row.session, row.created_at, store.pieces(row))}
    if selection.ids:  # a call and its result hold the same input
        twins = [store.twin(row) for row in found.values() if row.kind in layout.TOOL_KINDS]
        found |= {twin.seq: twin for twin in twins if twin}
    found |= {copy.seq: copy for row in list(found.values()) for copy in store.derived_from(row)}
    return list(found.values())


def _dead_letters(access: WriteAccess, selection: Selection) -> Iterator[tuple[str, str | None]]:
    """The name of each dead letter that the selection covers, and its memory id if it has one."""
    for entry in list(access.ledger.entries(DEAD)):
        body = access.ledger.body(entry.name)
        try:
            header = Item.decode(body).header
            memory, session = memory_id(header["source"]), header["provenance"].get("session_id", "")
            created_at = times.parse(header["timestamp"]) or header["received"] // 1_000_000
        except (ValueError, KeyError, TypeError, AttributeError):
            memory, session, created_at = "", "", 0
        if selection.holds(memory, session, created_at, [body]):
            yield entry.name, memory or None


def erase(access: WriteAccess, selection: Selection) -> int:
    """Returns how many memories and dead letters went."""
    empty(access)  # what is still queued is stored first, so that there is one place to erase it from
    store = access.store
    rows, letters = _chosen(store, selection), list(_dead_letters(access, selection))
    with store.transaction():
        for row in rows:
            store.add_tombstone(row.id, row.kind, row.match_key, row.created_at)
            if row.joined:
                store.add_tombstone(row.joined, row.kind, "", row.created_at)
        for _, memory in letters:
            if memory:
                store.add_tombstone(memory, "", "", 0)
        store.delete(rows)
        # Even when nothing matches: the index keeps the terms of replaced versions until it is rebuilt.
        store.ask_for_rebuild()
    for name, _ in letters:
        access.ledger.discard(name)
    scrub(access)
    access.log.info("forgot", memories=len(rows), dead_letters=len(letters))
    return len(rows) + len(letters)


def _contains(pieces: Iterable[bytes], wanted: str) -> bool:
    """As stored or as shown, which is without colour."""
    wanted, tail = _folded(wanted), b""
    for piece in pieces:
        text = tail + piece
        if any(wanted in _folded(form.decode(errors="replace")) for form in {text, without_escapes(text)}):
            return True
        tail = text[-16 * len(wanted) - 256 :]  # room for wide characters and escapes
    return False


def _folded(text: str) -> str:
    return normalize("NFC", text).casefold()
