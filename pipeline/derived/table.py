"""What a module of this folder declares, as its `TABLE`, to have a table kept in line with the store."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from membrick.config.workspace import Workspace
    from membrick.pipeline.derived.runs import Run
    from membrick.pipeline.store.reader import StoreReader


class Changes:
    """What was added, changed, marked or erased since the last refresh. After a reset, it is everything."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.turns: list[str] = []  # the sessions whose turns, or whose edited files, changed
        self.steps: dict[str, int] = {}  # those whose tool results did, each with the time of its earliest change
        self.notes: list[str] = []  # ids
        self.texts: list[str] = []  # the ids of memories of any kind; a reset leaves it empty
        self.removed_sessions: list[str] = []
        self.runs: dict[int, Run] = {}  # by row number, for `runs.run_of`


class DerivedTable:
    """A table that holds nothing of its own, so it needs no migration and no salvage.

    `schema` has its CREATE statements. `refresh(store, changes)` brings it up to date, and must be safe to repeat.
    Raise `version` with any change to either: the table is then dropped and filled again. `reset` is called then.
    `hint_keys` gives the keys for which a tool hook should ask, and `is_sound` reads all of it for `doctor`.
    `needs_tidying` says whether `tidy` has work to do that no change calls for, and that an import may put off.
    """

    def __init__(
        self,
        name: str,
        *,
        version: int,
        schema: str,
        refresh: Callable[[StoreReader, Changes], None],
        reset: Callable[[Workspace], None] = lambda _: None,
        hint_keys: Callable[[StoreReader], Iterable[str]] = lambda _: (),
        is_sound: Callable[[StoreReader], bool] = lambda _: True,
        needs_tidying: Callable[[StoreReader], bool] = lambda _: False,
        tidy: Callable[[StoreReader], None] = lambda _: None,
    ) -> None:
        self.counter = f"derived {name}"
        self.version = version
        self.schema = schema
        self.refresh = refresh
        self.reset = reset
        self.hint_keys = hint_keys
        self.is_sound = is_sound
        self.needs_tidying = needs_tidying
        self.tidy = tidy

    def is_ready(self, store: StoreReader) -> bool:
        """Return whether the table exists at this version and can be read, as after a writer's first refresh."""
        return store.counter(self.counter) == self.version
