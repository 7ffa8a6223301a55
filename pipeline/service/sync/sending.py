"""Writing all that a store holds into its machine's file."""

from collections.abc import Iterator

from membrick.config.workspace import Workspace
from membrick.pipeline.service import reading
from membrick.pipeline.service.sync import folder
from membrick.pipeline.state.sync_link import Link
from membrick.pipeline.store import exchange
from membrick.pipeline.store.in_force import ANY
from membrick.pipeline.store.reader import Row, StoreReader, Where
from membrick.stages.identity import short_hash
from membrick.stages.printable import to_json


def send(workspace: Workspace, link: Link) -> bool:
    """Rewrite this machine's file in the shared folder if the store's contents changed, and return True if written.

    Record a hash of the contents in `link`, the sync state, for the next comparison.
    """
    where = Where(standing=ANY if link.tools else exchange.WITHOUT_TOOLS)
    with reading.open_store(workspace) as store:
        progress = exchange.progress(store) if store else []
        states = list(map(folder.state_of, store.select(where))) if store else []
        forgotten = [to_json({"forgotten": each}) for each in exchange.tombstones(store)] if store else []
        ended = [to_json({"ended": each}) for each in exchange.session_ends(store)] if store else []
    held = short_hash("".join(states), "".join(forgotten), "".join(ended))
    is_news = held != link.written
    if is_news:
        folder.write(link, _lines(workspace, where, forgotten, ended))
    link.progress = progress
    link.written = held
    return is_news


def _lines(workspace: Workspace, where: Where, forgotten: list[str], ended: list[str]) -> Iterator[str]:
    """Yield the body of a sync file: the `forgotten` lines, a line for each memory, then the `ended` sessions."""
    from membrick.pipeline.service.transfer import exports  # slow to load, and needless when nothing is new

    def as_line(store: StoreReader, row: Row) -> str:
        """Return a memory's line of JSON: its state hash first, then its version and its export fields."""
        version = {name: getattr(row, name) for name in ("version_at", "received", "reply_at", "derived_from")}
        return to_json({"state": folder.state_of(row), **version, **exports.export_fields(store, row, "")})

    yield from forgotten
    yield from exports.read_in_pages(workspace, where, as_line)
    yield from ended
