"""Running today's redaction rules, and the user's own, over what is already stored."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from membrick.config import scopes, settings
from membrick.config.base.errors import MembrickError
from membrick.config.snapshot import snapshot
from membrick.config.workspace import Workspace
from membrick.pipeline.capture import intake
from membrick.pipeline.ingest.drain import run_until_empty
from membrick.pipeline.ingest.write_access import WriteAccess, open_for_writing
from membrick.pipeline.queue.item import Item
from membrick.pipeline.queue.ledger_keys import DEAD
from membrick.pipeline.service import reading
from membrick.pipeline.service.erasing import erasure
from membrick.pipeline.store.in_force import ANY
from membrick.pipeline.store.reader import Row, Where
from membrick.stages import layout
from membrick.stages.chunk import chunk
from membrick.stages.details import Details
from membrick.stages.events import Event
from membrick.stages.provenance import Provenance
from membrick.stages.records import Capture
from membrick.stages.redact import stage
from membrick.stages.redact.credentials import remove_credentials
from membrick.stages.redact.span import MARKER

_MARKED = re.compile(re.escape(MARKER) + rb"([\w-]+)\]")
# Only these are shown beside a finding. Any other word could be the same secret again, or one that no rule knows.
_PLAIN_WORD = re.compile(r"\W{0,3}(?:[A-Za-z][a-z]{0,11}|[A-Z]{1,12})(?:[_.-][A-Za-z]{1,12}){0,4}\W{0,3}|\W")
_LEAD_IN_WORDS = 4


@dataclass(frozen=True)
class Finding:
    """A memory or a dead letter that today's rules change. It holds no secret."""

    id: str
    kind: str  # the memory's, or "dead letter"
    secrets: dict[str, int]  # how many of each kind
    context: str  # the words before the first of them


@dataclass
class RescanReport:
    """The outcome of a rescan: how many memories were checked, and which ones today's redaction rules change."""

    scanned: int = 0
    findings: list[Finding] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # why a secret may still be in some file


def is_due(workspace: Workspace) -> bool:
    """Return True if the project's memories or the user's notes were last scanned with other redaction rules."""
    return any(map(_scope_is_due, scopes.with_data(workspace)))


def rescan(workspace: Workspace, *, erase: bool) -> RescanReport:
    """Apply the current redaction rules to the project's memories and the user's notes, and report what they find.

    Without `erase`, no stored text changes.
    """
    report = RescanReport()
    for each in scopes.with_data(workspace):
        with open_for_writing(each) as access:
            access.require_rules()
            run_until_empty(access)
            _rescan_scope(access, report, erase)
    return report


def _scope_is_due(workspace: Workspace) -> bool:
    """Return whether this one store has memories, and was last scanned with other redaction rules than today's."""
    rules = settings.load(workspace).settings.redact
    with reading.open_store(workspace) as store:
        if store is None or store.is_empty():
            return False
        return store.scanned_with() != stage.rules_fingerprint(rules.patterns, emails=rules.emails)


def _rescan_scope(access: WriteAccess, report: RescanReport, erase: bool) -> None:
    """Check one store's memories and dead letters against today's redaction rules, adding findings to `report`.

    With `erase`, also rewrite them, scrub the old text from all files, and mark the store as scanned.
    """
    store = access.store
    rules = access.settings.redact
    known_problems = len(report.problems)
    for row, capture, finding in _changed_memories(access, report):
        report.findings.append(finding)
        if erase:
            with store.transaction():
                store.rewrite(row, capture)
                store.mark_scanned(0)  # so that the files are still scrubbed if this is cut short
    for name, item, finding in _changed_letters(access, report):
        report.findings.append(finding)
        if erase:
            store.mark_scanned(0)
            intake.enqueue(access.workspace, item, snapshot(access.workspace))
            access.ledger.discard(name)
    today = stage.rules_fingerprint(rules.patterns, emails=rules.emails)
    if erase and store.scanned_with() != today:
        for path in erasure.scrub(access):
            report.problems.append(f"{path} may still hold a secret; run `membrick repair`, then this again")
        if len(report.problems) == known_problems:
            store.mark_scanned(today)


def _changed_memories(access: WriteAccess, report: RescanReport) -> Iterator[tuple[Row, Capture, Finding]]:
    """Yield the row, the redacted capture and the finding for each memory that today's redaction rules change.

    Count each memory that was checked in `report`, and add a problem for each that could not be.
    """
    store = access.store
    for memory in [row.id for row in store.select(Where(standing=ANY))]:
        access.lock.beat()
        try:
            row = reading.find(store, memory)[1]
            text = b"".join(store.pieces(row))
            capture = chunk(_redacted_event(access, row.kind, _parts(text, row.reply_at), row.provenance, row.details))
        except MembrickError as error:  # it is damaged, or a pattern ran out of time on it
            report.problems.append(f"{memory} was not checked: {error.cause}")
            continue
        report.scanned += 1
        cleaned = b"".join(piece.text for piece in capture.chunks)
        if cleaned != text or capture.event.provenance != row.provenance:
            before = _with_names(text, row.provenance)
            after = _with_names(cleaned, capture.event.provenance)
            yield row, capture, _finding(row.id, row.kind, before, after)


def _changed_letters(access: WriteAccess, report: RescanReport) -> Iterator[tuple[str, Item, Finding]]:
    """Yield the queue name, redacted item and finding for each failed event that the current redaction rules change."""
    for entry in list(access.ledger.entries(DEAD)):
        try:
            item = Item.decode(access.ledger.body(entry.name))
            provenance = item.header["provenance"]
            event = _redacted_event(access, item.header["kind"], item.parts, provenance, item.header.get("details", {}))
        except (MembrickError, ValueError, KeyError, TypeError, AttributeError):
            report.problems.append(f"the dead letter {entry.id} was not checked; see `membrick queue dead`")
            continue
        parts = {str(name): text for name, text in event.parts.items()}
        if parts != item.parts or event.provenance != provenance:
            before = _with_names(b"\n".join(item.parts.values()), provenance)
            after = _with_names(b"\n".join(parts.values()), event.provenance)
            item.header["provenance"] = event.provenance
            item.header["details"] = event.details
            yield entry.name, Item(item.header, parts), _finding(entry.id, "dead letter", before, after)


def _parts(text: bytes, reply_at: int | None) -> dict[str, bytes]:
    """Split a stored text back into the named parts that it was composed from, such as prompt and answer.

    That keeps the reply's offset right after redaction. A text that cannot be split is one part, "text".
    """
    sides = (text,) if reply_at is None else (text[:reply_at].removesuffix(layout.GAP), text[reply_at:])
    labels = [(name, label) for name, label in layout.LABELS.items() if label]
    parts = {name: side.removeprefix(label) for side in sides for name, label in labels if side.startswith(label)}
    return parts if layout.compose(parts) == (text, reply_at) else {"text": text}


def _redacted_event(
    access: WriteAccess, kind: str, parts: dict[str, bytes], provenance: Provenance, details: Details
) -> Event:
    """Return an event made of these parts, provenance and details, as today's redaction rules would store it."""
    rules = access.settings.redact
    fields = {"source": "rescan", "kind": kind, "created_at": 0, "received": 0, "parts": parts, "details": details}
    event = Event.model_validate(fields | {"provenance": provenance.with_names_cleaned(remove_credentials)})
    return stage.redact(event, rules.patterns, emails=rules.emails)


def _with_names(text: bytes, provenance: Provenance) -> bytes:
    """Return the text followed by lines for its branch, folder and paths, which are redacted too."""
    return text + f"\nbranch: {provenance.branch}\nfolder: {provenance.folder}\npaths: {provenance.paths}".encode()


def _finding(name: str, kind: str, before: bytes, after: bytes) -> Finding:
    """Return a `Finding` for the id `name` that tells what redaction changed in a text, without quoting a secret."""
    secrets = Counter(_MARKED.findall(after)) - Counter(_MARKED.findall(before))
    old_lines = set(before.splitlines())
    line = next((line for line in after.splitlines() if MARKER in line and line not in old_lines), b"")
    words = line.partition(MARKER)[0].decode().rstrip("\"'`\\").split()[-_LEAD_IN_WORDS:]
    context = " ".join(word if _PLAIN_WORD.fullmatch(word) else "…" for word in words)
    return Finding(name, kind, {secret.decode(): count for secret, count in secrets.items()}, context)
