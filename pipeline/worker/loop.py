"""The one loop of every process that drains queues. A `WorkerPolicy` gives it its workspaces and its reason to stop."""

import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Protocol

import anyio
import anyio.abc

from membrick.pipeline.worker.watch import QueueWatch

TICK_SECONDS = 0.04
_TURN_SECONDS = 0.5  # how long one workspace is worked on while there are others
_ALERT_SECONDS = 1.0  # after work, more tends to follow


class WorkerPolicy(Protocol):
    def watches(self) -> Sequence[QueueWatch]:
        """The workspaces to serve now."""

    def must_stop(self) -> bool:
        """Whether to stop now. It is asked between batches, so it has to be cheap."""

    def is_over(self) -> bool:
        """Whether the work is done. It is asked between rounds, with no lock held."""

    def quiet_seconds(self) -> float:
        """How long to sleep between looks once nothing has happened for a while."""


async def run(
    policy: WorkerPolicy, stop: threading.Event, on_round: Callable[[Sequence[QueueWatch]], None] = lambda _: None
) -> None:
    """Drains queues until `stop` is set or the policy ends, but never stops in a batch.

    `on_round` hears of each round.
    """

    def stopping() -> bool:
        return stop.is_set() or policy.must_stop()

    def enough(turn_ends: float) -> bool:
        return stopping() or time.monotonic() > turn_ends

    worked_at = 0.0
    while not stopping():
        watches = policy.watches()
        now = time.time()
        on_round(watches)
        turn = _TURN_SECONDS if len(watches) > 1 else float("inf")
        busy = [watch for watch in watches if watch.has_work(now)]
        for watch in busy:
            if not stopping():
                await anyio.to_thread.run_sync(watch.work, partial(enough, time.monotonic() + turn))
                worked_at = time.monotonic()
        if policy.is_over():
            return
        if not busy:
            await anyio.sleep(TICK_SECONDS if time.monotonic() - worked_at < _ALERT_SECONDS else policy.quiet_seconds())


def run_until_signalled(policy: WorkerPolicy) -> None:
    """Runs the loop as a process of its own, until SIGTERM or SIGINT.

    It also answers recall, fills in vectors and keeps the checkouts surveyed.
    """
    from membrick.pipeline.worker.embedding import Embedding
    from membrick.pipeline.worker.listener import Listener
    from membrick.pipeline.worker.surveyor import Surveyor

    stop = threading.Event()
    listener = Listener()
    embedding = Embedding()
    surveyor = Surveyor()

    def on_round(watches: Sequence[QueueWatch]) -> None:
        listener.serve(watch.workspace for watch in watches)
        embedding.watches = watches
        surveyor.watches = watches

    async def listen(*, task_status: anyio.abc.TaskStatus[None]) -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as received:
            task_status.started()
            async for _ in received:
                stop.set()

    async def main() -> None:
        async with anyio.create_task_group() as group:
            await group.start(listen)
            await run(policy, stop, on_round)
            group.cancel_scope.cancel()

    with closing(surveyor), closing(embedding), closing(listener):
        anyio.run(main)
