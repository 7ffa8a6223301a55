"""Work on an item's text that another process can do before the writer comes to it."""

from typing import NamedTuple

from membrick.config.limits import MIB
from membrick.pipeline.index.writer import Fields, IndexWriter, fields_of
from membrick.pipeline.queue.item import Item
from membrick.stages.chunk import chunk_parts
from membrick.stages.records import Change, Chunk

_LARGEST_BYTES = MIB  # what is prepared is larger than the text itself


class _Prepared(NamedTuple):
    """One chunk's compressed bytes, and its text for the index's `words` and `exact` fields."""

    compressed: bytes
    fields: Fields


class PreparedItem(Item):
    """A queue item whose chunks are compressed and analysed for the index in advance, to spare the writer that work.

    The results are looked up by digest, so a chunk whose text changes later is simply worked out again.
    """

    def __init__(self, item: Item) -> None:
        """Cut the item into chunks, and compress and analyse each. A very large item is left unprepared."""
        from isal import isal_zlib  # zlib's format in half the time; imported here, since a worker never needs it

        super().__init__(item.header, item.parts)
        is_small = item.size() <= _LARGEST_BYTES
        chunks, _ = chunk_parts(item.header["kind"], item.parts) if is_small else ((), None)
        self._chunks = {
            piece.digest: _Prepared(isal_zlib.compress(piece.text), fields_of(piece.text)) for piece in chunks
        }

    def hand_over(self, change: Change, index: IndexWriter) -> Change:
        """Return `change`, a pending write to the store, with its new text chunks replaced by precompressed copies.

        Also give `index` each chunk's precomputed search terms, so that it need not analyse the text again.
        """
        new_chunks = []
        for piece in change.new_chunks:
            if prepared := self._chunks.get(piece.digest):
                index.expect(piece.digest, prepared.fields)
            new_chunks.append(Chunk(piece.offset, piece.text, piece.digest, prepared.compressed) if prepared else piece)
        return Change(change.capture, tuple(new_chunks), change.same_text, change.is_new)
