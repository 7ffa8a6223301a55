"""Turning a host's transcript into queue items that repeat nothing which hooks captured live."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing

from membrick.config.base import times
from membrick.config.base.errors import InputError
from membrick.config.snapshot import snapshot
from membrick.config.workspace import Workspace
from membrick.pipeline.capture import intake
from membrick.pipeline.capture.draft import Draft
from membrick.pipeline.capture.ignore import is_ignored
from membrick.pipeline.capture.place import place_past
from membrick.pipeline.queue.item import Item
from membrick.pipeline.store.reader import StoreReader, open_for_reading
from membrick.stages.identity import memory_id


def transcript_items(workspace: Workspace, drafts: Iterable[Draft]) -> Iterator[Item | InputError]:
    """Events with the host's own id stream through. The rest wait for the end, to be matched by content."""
    settings = snapshot(workspace)
    alike: dict[tuple[str, str], list[Item]] = defaultdict(list)
    unkeyed: list[Item] = []
    for draft in drafts:
        if is_ignored(draft, workspace.root, settings):
            continue
        place_past(draft, workspace.root)
        draft.options["from_transcript"] = True
        try:
            item = intake.sanitize(draft)
        except InputError as error:
            yield error
            continue
        if item and draft.key:
            yield item
        elif item:
            unkeyed.append(item)
            alike[draft.kind, item.header["match_key"]].append(item)
    forgotten: set[Item] = set()
    if unkeyed and (store := open_for_reading(workspace)):
        with closing(store):
            for (kind, key), group in alike.items():
                forgotten.update(_adopt_live_sources(store, kind, key, group))
    yield from (item for item in unkeyed if item not in forgotten)


def _adopt_live_sources(store: StoreReader, kind: str, key: str, group: list[Item]) -> Iterator[Item]:
    """Pair equal events with equal captures by nearness in time, so that a real repeat which no hook saw is kept.

    Yields the events whose capture has been forgotten.
    """
    live = {memory: (source, at) for memory, source, at in store.lookalikes(kind, key)}
    unpaired = {}
    for n, item in enumerate(group):
        own = memory_id(item.header["source"])
        if not live.pop(own, None) and not store.get(own):  # else an earlier import brought it in
            unpaired[n] = times.parse(item.header["timestamp"]) or 0
    distances = [(abs(at - then), n, memory) for n, at in unpaired.items() for memory, (_, then) in live.items()]
    for _, n, memory in sorted(distances):
        if n in unpaired and memory in live:
            del unpaired[n]
            if source := live.pop(memory)[0]:
                group[n].header["source"] = source
            else:
                yield group[n]
