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
    """What tells the worker's loop which workspaces to serve, how long to sleep, and when to stop."""

    def watches(self) -> Sequence[QueueWatch]:
        """Return a `QueueWatch` for each workspace to serve now."""

    def must_stop(self) -> bool:
        """Return whether the loop must stop now. It is asked between batches, so it has to be cheap."""

    def is_over(self) -> bool:
        """Return whether the worker has finished and should exit. It is asked between rounds, with no lock held."""

    def quiet_seconds(self) -> float:
        """Return the seconds to sleep between looks at the queues once nothing has happened for a while."""


async def run(
    policy: WorkerPolicy, stop: threading.Event, on_round: Callable[[Sequence[QueueWatch]], None] = lambda _: None
) -> None:
    """Store the queued events of the workspaces that `policy` lists, until `stop` is set or `policy` says to exit.

    A batch is never interrupted. `on_round` is called before each pass over the workspaces, with their `QueueWatch`es.
    """

    def stopping() -> bool:
        """Return whether `stop` is set or the policy says to stop now."""
        return stop.is_set() or policy.must_stop()

    def enough(turn_ends: float) -> bool:
        """Return whether to stop work on a workspace: the loop is stopping, or monotonic time is past `turn_ends`."""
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
            worked_lately = time.monotonic() - worked_at < _ALERT_SECONDS
            await anyio.sleep(TICK_SECONDS if worked_lately else policy.quiet_seconds())


def run_until_signalled(policy: WorkerPolicy) -> None:
    """Run the worker's loop as this process's main job, until SIGTERM, SIGINT or the policy ends it.

    Background threads answer recall requests, compute embeddings and track git renames and branches.
    """
    from membrick.pipeline.worker.embedding import Embedding
    from membrick.pipeline.worker.listener import Listener
    from membrick.pipeline.worker.surveyor import Surveyor

    stop = threading.Event()
    listener = Listener()
    embedding = Embedding()
    surveyor = Surveyor()

    def on_round(watches: Sequence[QueueWatch]) -> None:
        """Pass the workspaces now being served to the socket listener, the embedding thread and the git thread."""
        listener.serve(watch.workspace for watch in watches)
        embedding.watches = watches
        surveyor.watches = watches

    async def listen(*, task_status: anyio.abc.TaskStatus[None]) -> None:
        """Set `stop` whenever SIGTERM or SIGINT arrives."""
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as received:
            task_status.started()
            async for _ in received:
                stop.set()

    async def main() -> None:
        """Start listening for signals, then run the worker's loop until it ends."""
        async with anyio.create_task_group() as group:
            await group.start(listen)
            await run(policy, stop, on_round)
            group.cancel_scope.cancel()

    with closing(surveyor), closing(embedding), closing(listener):
        anyio.run(main)
