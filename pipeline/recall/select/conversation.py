"""What the session that asks has said and read so far, against which its prompt is judged."""

from __future__ import annotations

from membrick.pipeline.index import analysis
from membrick.pipeline.recall.query.weigh import weighted
from membrick.pipeline.recall.rank.sessions import Task
from membrick.pipeline.store import sessions, sides
from membrick.stages import layout
from membrick.stages.printable import fold

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.index.reader import IndexReader
    from membrick.pipeline.queue.item import Item
    from membrick.pipeline.recall.asker import Asker
    from membrick.pipeline.recall.query.parse import Query, Term
    from membrick.pipeline.store.reader import StoreReader

_MOST_TURNS = 12
_SIDE_BYTES = 3000
_MOST_CHUNKS_READ = 500
_MOST_KEYWORDS = 100
_LATEST_CHARACTERS = 4000


class Conversation:
    """The part of a session that its agent still has. `text` is its latest turns, folded; "" for a first prompt.

    It serves one prompt. What is worked out for the first scope that asks is kept for the others.
    """

    def __init__(self, store: StoreReader, index: IndexReader, asker: Asker) -> None:
        self._store = store
        self._index = index
        self._asker = asker
        self._printed: set[str] | None = None
        self._vectors: tuple[Task, Task] | None = None
        is_fresh = asker.is_subagent or not asker.session
        turns = [] if is_fresh else _latest_turns(store, asker)
        if turns and not turns[-1][1]:
            turns.pop()  # the prompt at hand, which has no answer yet
        said = b"\n".join(side for turn in turns for side in turn)
        self.text = fold(said.decode(errors="ignore"))

    def known_words(self, query: Query) -> set[Term]:
        """Return a prompt's keywords that are not new to the session: someone said them, or a tool printed them."""
        if not self.text:
            return set()
        if self._printed is None:
            self._printed = self._stems_printed(query)
        said = [term for term in query.keywords[:_MOST_KEYWORDS] if term.needle in self.text]
        return {*said, *(term for term in query.keywords if term.text in self._printed)}

    def is_only_continued_by(self, query: Query) -> bool:
        """Return True if the prompt just continues this conversation: it is no question and brings no new keyword."""
        return bool(self.text) and not query.is_question and self.known_words(query).issuperset(query.keywords)

    def vectors(self, query: Query) -> tuple[Task, Task]:
        """Return two TF-IDF vectors: one of the prompt, and one of the session's latest text plus the prompt.

        Word rarity always comes from the project's sessions, even when team or personal notes are searched.
        """
        if self._vectors is None:
            of_prompt = Task(self._store, analysis.term_counts(query.text))
            latest = self.text[-_LATEST_CHARACTERS:].encode() + b"\n" + query.text
            self._vectors = of_prompt, Task(self._store, analysis.term_counts(latest)) if self.text else of_prompt
        return self._vectors

    def _stems_printed(self, query: Query) -> set[str]:
        """Return the stems of the prompt's keywords that are in the session's recent tool output, stored or queued."""
        terms = [term for term in query.terms if term in query.keywords]
        if not terms:
            return set()
        chunks = sessions.output_chunks(self._store, self._asker.session, self._asker.since or 0, _MOST_CHUNKS_READ)
        found = set(self._index.matched(weighted(terms), chunks).values())
        stored = {term.text for number, term in enumerate(terms) if any(bits >> number & 1 for bits in found)}
        results = _queued(self._asker, layout.TOOL_RESULT)
        unstored = fold(b"\n".join(part for item in results for part in item.parts.values()).decode(errors="ignore"))
        return stored | {term.text for term in terms if term.needle in unstored}


def _latest_turns(store: StoreReader, asker: Asker) -> list[tuple[bytes, bytes]]:
    """Return the prompt and the answer of each of the latest turns in the asker's context, oldest first.

    A person who types ahead sends a prompt while the last answer is still in the queue, so that is read too.
    """
    rows = [row for row in sessions.turns(store, asker.session, _MOST_TURNS) if asker.has_seen_live(row)]
    turns = [
        (sides.prompt_or_input(store, row, _SIDE_BYTES), sides.answer_or_output(store, row, _SIDE_BYTES))
        for row in rows
    ]
    stored_until = max((row.received for row in rows), default=asker.since or 0)
    for item in _queued(asker, layout.TURN):
        if item.header["received"] > stored_until:
            turns.append((item.parts.get("prompt", b"")[:_SIDE_BYTES], item.parts.get("answer", b"")[:_SIDE_BYTES]))
    return turns


def _queued(asker: Asker, kind: str) -> list[Item]:
    """Return the asking session's own events of a kind that are still in the queue."""
    of_kind = (item for item in asker.queued if item.header["kind"] == kind)
    return [item for item in of_kind if item.header["provenance"].session == asker.session]
