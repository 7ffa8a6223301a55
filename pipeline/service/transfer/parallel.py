"""Making and converting a stream of values on the other cores, while this process uses them.

    reader ─▶ converter 1 … n ─▶ this process

Values travel in parcels, which the reader deals out in turn and this process collects in turn, so their order is kept.
With two cores the reader also converts, and with one there is no child.
"""

import io
import itertools
import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from membrick.config.base.errors import MembrickError
from membrick.config.limits import MIB

Step = Callable[[Any], Any]

_MOST_CONVERTERS = 4  # more would only wait for the one process that writes
_PARCEL_BYTES = MIB // 4
_AHEAD_BYTES = 8 * MIB  # how much a child holds for the next in line
_SWITCH_SECONDS = 0.0005  # how long a child's sending thread waits for its turn
_PICKLE_FRAMES_PER_LEVEL = 4
_RUN_VALUES = 64
_RUN_SECONDS = 0.02  # so that a run of large values is short, and takes little memory
_END = b""


@dataclass(frozen=True)
class _Failure:
    """An exception that is passed on in place of a value, to be raised when its turn comes."""

    error: Exception


def cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def converted(values: Iterator[Any], *steps: Step) -> Iterator[Iterator[Any]]:
    """Yield an iterator that behaves like mapping each step over `values`, exceptions included, but runs in children.

    This forks, so enter it before starting a thread or opening a lock or database. Side effects of `values` and
    the steps may be lost. No child outlives the block or this process.
    """
    with ExitStack() as children:
        try:
            inlets = _start_children(values, steps, children)
        except OSError:  # the system allows no more processes
            children.close()
            inlets = []
        yield itertools.chain.from_iterable(map(_unpack, _receive(inlets))) if inlets else _apply(steps, values)


def _start_children(values: Iterator[Any], steps: Sequence[Step], children: ExitStack) -> list[Connection]:
    """Start the child processes that read and convert the values, and return the pipes that bring their results.

    With one core, start none and return no pipe. Closing `children` ends the processes.
    """
    spare_cores = cores() - 1
    if spare_cores == 0:
        return []
    if spare_cores == 1:
        return _start_child(_pack(_apply(steps, values), _PARCEL_BYTES), children)
    inlets = _start_child(_pack(values, _PARCEL_BYTES), children, pipes=min(spare_cores, _MOST_CONVERTERS))
    return [result for inlet in inlets for result in _start_child(_convert_parcels(inlet, steps), children)]


def _convert_parcels(inlet: Connection, steps: Sequence[Step]) -> Iterator[bytes]:
    """Yield one parcel (pickled batch) of converted values for each parcel that arrives on the pipe."""
    for parcel in _receive([inlet]):
        yield from _pack(_apply(steps, _unpack(parcel)), math.inf)


def _apply(steps: Sequence[Step], values: Iterator[Any]) -> Iterator[Any]:
    """Return an iterator of the values after all the steps, each of which takes a run of values at a time."""
    values = _in_runs(values)
    for step in steps:
        values = _in_runs(map(step, values))
    return values


def _in_runs(values: Iterator[Any]) -> Iterator[Any]:
    """Yield the values, but make a run of them before yielding its first. An exception comes in its turn.

    Code that runs many times in a row stays in the processor's caches, and takes about an eighth less time.
    """
    run = []
    due = time.monotonic() + _RUN_SECONDS
    for value in _with_failure(values):
        run.append(value)
        if len(run) == _RUN_VALUES or time.monotonic() > due:
            yield from _raising_failure(run)
            run = []
            due = time.monotonic() + _RUN_SECONDS
    yield from _raising_failure(run)


def _start_child(parcels: Iterator[bytes], children: ExitStack, pipes: int = 1) -> list[Connection]:
    """Fork a child that iterates `parcels` (pickled batches) and sends them round-robin to `pipes` new pipes.

    Return the pipes' read ends. Closing `children` kills the child.
    """
    ends = [multiprocessing.Pipe(duplex=False) for _ in range(pipes)]
    inlets = [children.enter_context(inlet) for inlet, _ in ends]
    outlets = [children.enter_context(outlet) for _, outlet in ends]
    child = multiprocessing.get_context("fork").Process(target=_run_child, args=(parcels, outlets))
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})  # the child leaves Ctrl-C to its parent
    try:
        child.start()
        children.callback(child.join)
        children.callback(child.kill)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    for outlet in outlets:  # so that a pipe closes when its child dies
        outlet.close()
    return inlets


def _run_child(parcels: Iterator[bytes], outlets: list[Connection]) -> None:
    """Run one helper process of an import: make `parcels` (pickled batches of events) and send each to the next pipe.

    The process exits early if its parent dies, or the process that feeds it does.
    """
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        _send(parcels, outlets)
    except (MembrickError, MemoryError):
        os._exit(1)  # the parent sees the pipe close, and says so


def _exit_with_parent() -> None:
    """Wait until the parent process ends, and then end this process at once."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _send(parcels: Iterator[bytes], outlets: list[Connection]) -> None:
    """Send `parcels` (pickled batches) round-robin to the pipes, and then an end marker to each pipe.

    A thread does the sending, so that the next parcels are made while the receiver is busy.
    """
    unsent: deque[tuple[Future[None], int]] = deque()
    unsent_bytes = 0
    with ThreadPoolExecutor(1) as sender:
        for parcel, outlet in zip(itertools.chain(parcels, [_END] * len(outlets)), itertools.cycle(outlets)):
            unsent.append((sender.submit(outlet.send_bytes, parcel), len(parcel)))
            unsent_bytes += len(parcel)
            while unsent_bytes > _AHEAD_BYTES:
                oldest, size = unsent.popleft()
                oldest.result()
                unsent_bytes -= size


def _receive(inlets: list[Connection]) -> Iterator[bytes]:
    """Yield pickled batches round-robin from the pipes to the end marker. Raise `MembrickError` on an early close."""
    try:
        yield from itertools.takewhile(_END.__ne__, map(Connection.recv_bytes, itertools.cycle(inlets)))
    except (EOFError, OSError):
        raise MembrickError("a helper process was ended early", "Run this again; what is stored stays.") from None


def _pack(values: Iterable[object], full_bytes: float) -> Iterator[bytes]:
    """Yield the values pickled into parcels, each closed once it has `full_bytes`.

    An exception from `values` travels as the last value.
    """
    stream = _with_failure(values)
    for first in stream:
        parcel = io.BytesIO()
        pickler = pickle.Pickler(parcel, pickle.HIGHEST_PROTOCOL)
        for value in itertools.chain([first], stream):
            _dump(pickler, value)
            if parcel.tell() >= full_bytes:
                break
        yield parcel.getvalue()


def _with_failure(values: Iterable[object]) -> Iterator[object]:
    """Yield the values, and if their iterator raises, yield the exception as a last value, wrapped in `_Failure`."""
    try:
        yield from values
    except Exception as error:
        yield _Failure(error)


def _raising_failure(values: Iterable[Any]) -> Iterator[Any]:
    """Yield the values, and on coming to a `_Failure`, raise its exception."""
    for value in values:
        if isinstance(value, _Failure):
            raise value.error
        yield value


def _dump(pickler: pickle.Pickler, value: object) -> None:
    """Pickle a value with the recursion limit raised, so that it may be nested as deeply as JSON can be parsed."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit * _PICKLE_FRAMES_PER_LEVEL)
    try:
        pickler.dump(value)
    finally:
        sys.setrecursionlimit(limit)


def _unpack(parcel: bytes) -> Iterator[Any]:
    """Return an iterator of a parcel's values, which raises the exception that the parcel carries, if any."""
    return _raising_failure(_unpickle(parcel))


def _unpickle(parcel: bytes) -> Iterator[Any]:
    """Yield each value that is pickled in a parcel."""
    source = io.BytesIO(parcel)
    unpickler = pickle.Unpickler(source)
    while source.tell() < len(parcel):
        yield unpickler.load()
