"""Replaying a session file of Gemini CLI, which is a log of changes."""

from collections.abc import Iterable

from membrick.cli.hosts.gemini.hook import AFTER_SUMMARY
from membrick.cli.protocols.fields import Payload, as_dict, as_list, as_text
from membrick.cli.protocols.reading import COPY, GENERATED, WITHDRAWN, TranscriptImport

SUMMARY = "summary"  # the type that a compression's summary is given, which Gemini files as the user's message


class Replay:
    """The header and the messages of a Gemini CLI session, after every change in its file has been applied.

    A compression writes a summary, a word of thanks and copies of the messages that it keeps, under new ids. It then
    removes all the originals. Those did happen, so here they stay, and the copies go.
    """

    def __init__(self, records: Iterable[Payload], reading: TranscriptImport) -> None:
        """Apply the session file's records in order, and count in `reading` those that are left out."""
        self.header: Payload = {}
        self.messages: dict[str, Payload] = {}
        self._reading = reading
        self._original_ids: dict[str, str] = {}  # the ids that compressions wrote, each with its original's
        self._originals: dict[tuple[str, str], str] = {}  # by type and text, while a compression is being written
        for record in records:
            self._apply(record)

    def _apply(self, record: Payload) -> None:
        """Apply one record of the session's file: a header, new messages, a patch to messages, or a rewind."""
        if not record.keys() & {"sessionId", "id", "$set", "$patch", "$rewindTo"}:
            self._reading.not_understood("a record that is neither a message nor a change to one")
        if "sessionId" in record:
            self.header = self.header or record
        if "id" in record:
            self._add(record)
            return
        for message in as_list(record.get("messages") or as_dict(record.get("$set")).get("messages")):
            self._add(as_dict(message))
        patch = as_dict(record.get("$patch"))
        for update in map(as_dict, [patch, *as_list(patch.get("updates"))]):
            if as_text(update.get("id")) in self.messages and "content" in update:
                self.messages[as_text(update["id"])]["content"] = update["content"]
        if not self._originals:
            self._withdraw([as_text(each) for each in as_list(patch.get("removeIds"))])
        self._originals = {}
        rewound = as_text(record.get("$rewindTo"))
        if (first := self._original_ids.get(rewound, rewound)) in self.messages:
            self._withdraw(list(self.messages)[list(self.messages).index(first) :])

    def _add(self, message: Payload) -> None:
        """Add or replace a message by its id, skipping messages that Gemini generates when it compresses the history.

        Those are the canned "Got it. Thanks ..." reply to the summary, and copies of earlier messages.
        """
        key = as_text(message.get("id", len(self.messages)))
        if key in self._original_ids:
            return
        if _type_and_text(message) == ("gemini", AFTER_SUMMARY) and self.messages:
            self._start_compression(key)
        elif key not in self.messages and _type_and_text(message) in self._originals and not message.get("toolCalls"):
            self._original_ids[key] = self._originals[_type_and_text(message)]
            self._reading.leave_out(COPY)
        else:
            self.messages[key] = message

    def _start_compression(self, thanks_id: str) -> None:
        """Flag the latest message as Gemini's summary of the history, and index messages to detect later copies.

        `thanks_id` is the id of the canned "Got it. Thanks ..." reply to the summary, which is skipped.
        """
        summary = next(reversed(self.messages))
        if self.messages[summary].get("type") == "user":
            self.messages[summary]["type"] = SUMMARY
            self._original_ids[summary] = summary
        self._original_ids[thanks_id] = ""
        self._reading.leave_out(GENERATED)
        self._originals = {_type_and_text(message): key for key, message in self.messages.items()}

    def _withdraw(self, keys: list[str]) -> None:
        """Remove the messages with these ids, and count them in the import's report as undone by a rewind."""
        for key in keys:
            if self.messages.pop(key, None) is not None:
                self._reading.leave_out(WITHDRAWN)


def _type_and_text(message: Payload) -> tuple[str, str]:
    """Return a message's type and its text without the model's thoughts, as a key for detecting copied messages."""
    content = message.get("content")
    spoken = [part for part in as_list(content) or [content] if not as_dict(part).get("thought")]
    return as_text(message.get("type")), as_text(spoken).strip()
