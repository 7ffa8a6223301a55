"""Removing the credentials from a transcript's events. It needs no store, so any process can do it."""

from dataclasses import dataclass
from typing import TypeVar

from membrick.config.base import times
from membrick.config.base.errors import InputError
from membrick.config.snapshot import require_rules, snapshot
from membrick.config.workspace import Workspace
from membrick.pipeline.capture import intake
from membrick.pipeline.capture.draft import Draft
from membrick.pipeline.capture.flatten import flatten
from membrick.pipeline.capture.ignore import is_ignored
from membrick.pipeline.capture.past import EarlierForm, PastEvent
from membrick.pipeline.capture.place import add_transcript_location
from membrick.pipeline.ingest.prepared import PreparedItem
from membrick.pipeline.queue.item import Item
from membrick.pipeline.store.reader import Row
from membrick.stages import layout
from membrick.stages.identity import memory_id, source_id
from membrick.stages.redact import survey
from membrick.stages.redact.credentials import clean_parts

T = TypeVar("T")

# Why an event is not queued. These are keys in `import --json`.
IGNORED = "ignored"
EMPTY = "empty"


@dataclass(frozen=True)
class LeftOut:
    """Stands for a transcript's event that is not imported. `reason` is `IGNORED` or `EMPTY`."""

    reason: str


class SanitizedEvent:
    """A transcript's event with its credentials removed, and what is needed to recognise it in the store.

    Matching gives its item the source that it is stored under, or finds it `forgotten`. If it `was_cleaned`, its id
    depends on rules that change between releases. `PastEvent` explains the earlier forms.
    """

    stored: Row | None = None
    forgotten = False

    def __init__(
        self, event: PastEvent, item: Item, additions: list[tuple[Item, EarlierForm | None]], *, was_cleaned: bool
    ) -> None:
        """Keep a transcript event's queue `item`, and copy out the ids and time used to detect duplicates.

        `additions` are the messages that the user typed while the turn was running.
        """
        self.item = item
        self.additions = additions
        self.was_cleaned = was_cleaned
        self.own_id = memory_id(item.header["source"])
        self.kind = item.header["kind"]
        self.at = times.parse(item.header["timestamp"])
        self.session = item.header["provenance"].session
        self.by_subagent = bool(item.header["provenance"].subagent)
        self.possible_ids = [self.own_id, *_ids_in_other_sessions(event, item.header["source"])]
        self.has_hosts_id = bool(event.draft.key)
        self.replaces = event.replaces
        self.split_from = event.split_from
        self.other_sessions = event.other_sessions

    @property
    def is_unmatched(self) -> bool:
        """Return whether the event has been matched with neither a stored memory nor a forgotten one yet."""
        return not (self.stored or self.forgotten)

    @property
    def has_lasting_id(self) -> bool:
        """Return True for a tool result with a host-assigned id, which is the same in hooks and in every release."""
        return self.kind == layout.TOOL_RESULT and self.has_hosts_id and not self.replaces


SanitizeResult = SanitizedEvent | LeftOut | InputError


class Sanitizer:
    """Removes credentials from transcripts' events, and leaves out those that a workspace's settings ignore."""

    def __init__(self, workspace: Workspace) -> None:
        """Read the workspace's settings, once. Raise if one of their privacy rules is broken."""
        self._root = workspace.root
        self._settings = snapshot(workspace)
        require_rules(self._settings)
        survey.expect_much_text()

    def sanitize(self, event: PastEvent) -> SanitizeResult:
        """Return the event without its credentials, or else the `LeftOut` or error that says why it is not stored."""
        try:
            if is_ignored(event.draft, self._root, self._settings):
                return LeftOut(IGNORED)
            return self._without_credentials(event) or LeftOut(EMPTY)
        except InputError as error:
            return error

    @staticmethod
    def prepare(arrival: T) -> T:
        """Return an arrival of an import. If it is a sanitized event, first compress and analyse its item's text."""
        if isinstance(arrival, SanitizedEvent):
            arrival.item = PreparedItem(arrival.item)
        return arrival

    def _without_credentials(self, event: PastEvent) -> SanitizedEvent | None:
        """Return the event and its later messages as queue items without credentials; None if no text is left."""
        draft = event.draft
        add_transcript_location(draft, self._root)
        draft.options["from_transcript"] = True
        identifying = dict(draft.parts) if not draft.key else {}
        later = [(item, each) for each in event.additions if (item := _as_turn(each.text, draft))]
        item = intake.sanitize(draft) or (later.pop(0)[0] if later else None)
        if item is None:
            return None
        for message, said in later:  # only now, since the one that stands for the turn takes the turn's time
            message.header["timestamp"] = str(times.parse(said.timestamp) or message.header["timestamp"])
        additions = [(message, said.also_in) for message, said in later]
        was_cleaned = any(item.parts.get(name, b"") != flatten(part) for name, part in identifying.items())
        if draft.stored_input is not None:  # the output has been judged only beside the input that this replaced
            clean_parts(draft.kind, item.parts)
        return SanitizedEvent(event, item, additions, was_cleaned=was_cleaned)


def _ids_in_other_sessions(event: PastEvent, source: str) -> list[str]:
    """Return the id that the event with this `source` would have in each other session that may have stored it."""
    if not event.other_sessions:
        return []
    own = f":{source_id(event.draft.scope)}:"
    return [memory_id(source.replace(own, f":{source_id(session)}:", 1)) for session in event.other_sessions]


def _as_turn(said: str, turn: Draft) -> Item | None:
    """Return a redacted queue item with the prompt `said` and the metadata of `turn`, as a hook would have built it.

    Return None if no text is left.
    """
    alone = Draft(layout.TURN, {"prompt": said}, turn.provenance, scope=turn.scope, key=turn.key, options=turn.options)
    alone.timestamp = turn.timestamp
    return intake.sanitize(alone)
