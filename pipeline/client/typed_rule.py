"""A prompt that starts with `remember:` pins the rest as a rule."""

from __future__ import annotations

from membrick.config import limits, user
from membrick.config.base import times
from membrick.config.base.errors import InputError
from membrick.config.snapshot import require_rules
from membrick.pipeline.capture import intake
from membrick.pipeline.capture.draft import Draft
from membrick.pipeline.state import flags, worker_lock
from membrick.stages import layout
from membrick.stages.identity import memory_id, short_hash, source_id
from membrick.stages.redact.injected import typed_words
from membrick.stages.redact.span import MARKER
from membrick.stages.text import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.defaults import Snapshot
    from membrick.config.workspace import Workspace
    from membrick.pipeline.queue.item import Item, Options

_OPENING_BYTES = 40


class TypedRule:
    """A rule that the person typed after `remember:` in a prompt, and whether it is for all their projects."""

    def __init__(self, text: bytes, *, everywhere: bool) -> None:
        self.text = text
        self.everywhere = everywhere


def read(prompt: str) -> TypedRule | None:
    """Return the rule in a prompt that starts with `remember:` or `remember everywhere:`; None for any other prompt."""
    typed = typed_words(encode(prompt)).lstrip()
    opening, colon, _ = typed[:_OPENING_BYTES].partition(b":")
    words = opening.lower().split()
    rest = typed[len(opening) + 1 :]
    is_code = rest.startswith(b":")  # as in `Remember::save`
    if not colon or is_code or words not in ([b"remember"], [b"remember", b"everywhere"]):
        return None
    return TypedRule(rest.strip(), everywhere=len(words) == 2)


def save(rule: TypedRule, workspace: Workspace, session: str, settings: Snapshot) -> str:
    """Queue a rule that the user typed after `remember:` for storage as a pinned note, and return its memory id.

    Raises `MembrickError`, with a message meant for the user, if the rule cannot be saved.
    """
    require_rules(settings)
    item = _as_item(rule, session)
    intake.enqueue(user.made_notes_workspace() if rule.everywhere else workspace, item, settings)
    return memory_id(item.header["source"])


def store_users_queue(provider: str) -> None:
    """Start a worker that stores the queued user-wide notes (those that apply to every project) and then exits."""
    notes = user.made_notes_workspace()
    if worker_lock.start_worker(notes, provider):
        flags.request(notes, flags.LEAVE)


def _as_item(rule: TypedRule, session: str) -> Item:
    """Return a typed rule as the queue item of a pinned note. Its id is the same for two hooks that see one prompt.

    Raises `InputError` if the rule is too long, is empty or holds a credential.
    """
    if len(rule.text) > limits.RULE_BYTES:
        raise InputError(f"it has {len(rule.text):,} bytes, and a rule may have {limits.RULE_BYTES:,}", "Shorten it.")
    now = times.now()
    options: Options = {
        "pinned": True,
        "pinned_at": now,
        "hidden_at": now,
        "restore": True,
        "details": {"author": "person"},
    }
    source = source_id(layout.NOTE, "typed", short_hash(session, rule.text, str(rule.everywhere)))
    draft = Draft(layout.NOTE, {"text": rule.text}, {"provider": "membrick"}, source=source, options=options)
    item = intake.sanitize(draft)
    if item is None:
        raise InputError("it is empty", "Type the rule after the colon.")
    if item.parts["text"].count(MARKER) > rule.text.count(MARKER):
        raise InputError("it holds a credential or private text", "Say where the secret is kept instead.")
    return item
