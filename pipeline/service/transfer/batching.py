"""Cutting what an import or a sync reads into lists of bounded size, so that memory use does not grow with it."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from membrick.config import limits

T = TypeVar("T")
_FIRST_LENGTH = 250  # few, so that they are soon searchable


def batches(
    values: Iterable[T], size_of: Callable[[T], int], most: int, first: int = _FIRST_LENGTH
) -> Iterator[list[T]]:
    """Yield the values in lists of `first` values, then of twice as many each time, up to `most`.

    A list ends early once `size_of` its values passes `BATCH_BYTES`. It is emptied when the next one is asked for,
    or its user would hold it while that one fills.
    """
    length = first
    batch: list[T] = []
    size = 0
    for value in values:
        batch.append(value)
        size += size_of(value)
        if len(batch) == length or size > limits.BATCH_BYTES:
            yield batch
            length = min(2 * length, most)
            batch.clear()
            size = 0
    if batch:
        yield batch
