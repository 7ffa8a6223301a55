"""What a hook, a note or an import wants stored."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.queue.item import Options


class Draft:
    """An event before it is sanitized.

    `parts` maps a name in `layout.LABELS` to a JSON value, or to bytes that are already flattened.
    `key` is the host's id for the turn or call within `scope`, a run or a session. Without one the id is derived
    from `timestamp` and the text, so that a redelivery adds nothing and a real repeat is kept.
    `pairing` marks half of a turn, whose other half is found by "source" or, failing that, in the "session".
    `source` overrides the derived id, and `options` holds further fields of `stages.events.Event`.
    """

    def __init__(
        self,
        kind: str,
        parts: dict[str, object],
        provenance: dict[str, object],
        *,
        scope: str = "",
        key: str = "",
        timestamp: object = None,
        pairing: str = "",
        source: str = "",
        options: Options | None = None,
    ) -> None:
        self.kind = kind
        self.parts = parts
        self.provenance = provenance
        self.scope = scope
        self.key = key
        self.timestamp = timestamp
        self.pairing = pairing
        self.source = source
        self.options: Options = options or {}
        self.cwd = ""  # the folder that relative `paths` start from
        self.paths: list[str] = []  # the files that a tool call names
        self.changed = False  # the call changed them
        self.failed = False
        self.stored_input: str | None = None  # kept in place of the input, once that has identified the call
