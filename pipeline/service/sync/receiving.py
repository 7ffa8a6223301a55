"""Finding what is news in the other machines' files."""

from collections.abc import Iterator
from contextlib import ExitStack
from io import BytesIO
from itertools import chain, takewhile
from typing import BinaryIO

from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.service import reading
from membrick.pipeline.service.sync import folder, joining, taken
from membrick.pipeline.service.sync.report import SyncReport
from membrick.pipeline.service.transfer.batching import batches
from membrick.pipeline.state.sync_link import Link
from membrick.pipeline.store import exchange
from membrick.pipeline.store.in_force import ANY
from membrick.pipeline.store.reader import Where
from membrick.stages.identity import digest
from membrick.stages.printable import to_json

_FORGOTTEN_OPENING = b'{"forgotten": '
_BATCH_LINES = 2000


def receive(workspace: Workspace, link: Link, names: list[str], report: SyncReport) -> list[str]:
    """Merge the sync files with these names into the store, and return the names of those that are fully merged.

    What kept any other file from being merged is added to `report.problems`.
    """
    unusable = 0
    with ExitStack() as stack:
        files = {name: file for name in names if (file := _open_if_usable(link, name, stack, report))}
        known = _known_keys(workspace) if files else set()
        has_news = False
        new_lines = _new_lines(known, list(files.values()))
        for batch in batches(new_lines, len, most=_BATCH_LINES, first=_BATCH_LINES):
            from membrick.pipeline.service.sync.merging import merge  # slow to load, and needless without news

            has_news = True
            unusable += merge(workspace, batch, report)
    if has_news or _is_erasure_due(workspace):
        from membrick.pipeline.service.sync.merging import finish

        finish(workspace, report)
    if unusable:
        report.problems.append(f"{unusable} line(s) in {' or '.join(files)} could not be stored")
        return []
    if files:
        taken.note(workspace, known)
    return list(files)


def _is_erasure_due(workspace: Workspace) -> bool:
    """Return True if forgotten text still has to be erased, even with no new lines to merge.

    That happens if an earlier sync was interrupted, or `repair` restored a note derived from a forgotten memory.
    """
    with reading.open_store(workspace) as store:
        if store is None:
            return False
        return exchange.is_erasure_due(store) or bool(
            store.dependents_of(each.id for each in exchange.tombstones(store))
        )


def _open_if_usable(link: Link, name: str, stack: ExitStack, report: SyncReport) -> BinaryIO | None:
    """Open a sync file, for `stack` to close. If it is incomplete or another project's, report why and return None.

    If this machine's own file is incomplete, return an empty file instead.
    """
    try:
        file = stack.enter_context(folder.open_file(link, name))
        header = folder.header_of(file)
        if header and not joining.is_same_project(link, *header):
            raise MembrickError(f"is of another project, {header[1]['name'][:60]!r}, and is left alone")
        if header and folder.is_whole(file):
            return file
        if folder.is_ours(link, name):
            return BytesIO()  # this machine writes it anew
        raise MembrickError("has not arrived whole, and waits for the next sync")
    except OSError as error:
        report.problems.append(f"{name} cannot be read: {error.strerror}")
    except MembrickError as error:
        report.problems.append(f"{name} {error.cause}")
    return None


def _known_keys(workspace: Workspace) -> set[str]:
    """Return the hashes of the sync file lines to skip: those that match the store, or were merged earlier."""
    known = taken.read(workspace)
    with reading.open_store(workspace) as store:
        if store:
            known.update(map(folder.state_of, store.select(Where(standing=ANY))))
            known.update(_line_key(to_json({"forgotten": each}).encode()) for each in exchange.tombstones(store))
            known.update(_line_key(to_json({"ended": each}).encode()) for each in exchange.session_ends(store))
    return known


def _line_key(line: bytes) -> str:
    """Return the key that identifies a sync line: a memory's state hash, or else a hash of the whole line."""
    return folder.state_in(line) if line.startswith(folder.MEMORY_OPENING) else digest(line).hex()


def _new_lines(known: set[str], files: list[BinaryIO]) -> Iterator[bytes]:
    """Yield the files' lines whose keys are not in `known`, and add those keys to it.

    All tombstones come first, so that no forgotten text gets in.
    """
    tombstones = (takewhile(_is_tombstone, folder.records(file)) for file in files)
    for line in chain.from_iterable(chain(tombstones, map(folder.records, files))):
        if (key := _line_key(line)) not in known:
            known.add(key)
            yield line


def _is_tombstone(line: bytes) -> bool:
    """Return whether a line of a sync file records that a memory was forgotten."""
    return line.startswith(_FORGOTTEN_OPENING)
