"""The one loop of every process that drains queues. A `Duty` gives it its workspaces and its reason to stop."""

import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Protocol

import anyio
import anyio.abc

from membrick.pipeline.worker.watch import Watch

TICK_SECONDS = 0.04
_TURN_SECONDS = 0.5  # how long one workspace is worked on while there are others
_ALERT_SECONDS = 1.0  # after work, more tends to follow


class Duty(Protocol):
    def watches(self) -> Sequence[Watch]:
        """The workspaces to serve now."""

    def must_stop(self) -> bool:
        """Asked between batches, so it has to be cheap."""

    def is_over(self) -> bool:
        """Asked between rounds, with no lock held."""

    def quiet_seconds(self) -> float:
        """How long to sleep between looks once nothing has happened for a while."""


async def run(duty: Duty, stop: threading.Event, tell: Callable[[Sequence[Watch]], None] = lambda _: None) -> None:
    """Returns when `stop` is set or the duty ends, but never in the middle of a batch. `tell` hears of each round."""

    def stopping() -> bool:
        return stop.is_set() or duty.must_stop()

    def enough(turn_ends: float) -> bool:
        return stopping() or time.monotonic() > turn_ends

    worked_at = 0.0
    while not stopping():
        watches, now = duty.watches(), time.time()
        tell(watches)
        turn = _TURN_SECONDS if len(watches) > 1 else float("inf")
        busy = [watch for watch in watches if watch.has_work(now)]
        for watch in busy:
            if not stopping():
                await anyio.to_thread.run_sync(watch.work, partial(enough, time.monotonic() + turn))
                worked_at = time.monotonic()
        if duty.is_over():
            return
        if not busy:
            await anyio.sleep(TICK_SECONDS if time.monotonic() - worked_at < _ALERT_SECONDS else duty.quiet_seconds())


def run_until_signalled(duty: Duty) -> None:
    """As a process of its own, which SIGTERM and SIGINT stop. It also answers recall, and fills in vectors."""
    from membrick.pipeline.worker.embedding import Embedding
    from membrick.pipeline.worker.listener import Listener

    stop, listener, embedding = threading.Event(), Listener(), Embedding()

    def tell(watches: Sequence[Watch]) -> None:
        listener.serve(watch.workspace for watch in watches)
        embedding.watches = watches

    async def listen(*, task_status: anyio.abc.TaskStatus[None]) -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as received:
            task_status.started()
            async for _ in received:
                stop.set()

    async def main() -> None:
        async with anyio.create_task_group() as group:
            await group.start(listen)
            await run(duty, stop, tell)
            group.cancel_scope.cancel()

    with closing(embedding), closing(listener):
        anyio.run(main)
