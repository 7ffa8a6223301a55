"""Converting a stream on the other cores gives what `map` gives."""

import json
import multiprocessing
import os
import random
from itertools import count, islice

import pytest

from membrick.config.base.errors import InputError, MembrickError
from membrick.pipeline.service.transfer import parallel
from support.project import wait_for


@pytest.fixture(params=[1, 2, 4])
def cores(request, monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: request.param)
    monkeypatch.setattr(parallel, "_PARCEL_BYTES", 1000)
    yield request.param
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("length", [0, 1, 2, 500])
def test_values_keep_their_order(cores, length):
    chance = random.Random(length)
    values = [chance.randbytes(chance.choice([0, 10, 5000])) for _ in range(length)]
    with parallel.converted(iter(values), bytes.hex) as results:
        assert list(results) == [value.hex() for value in values]


def test_each_spare_core_converts(cores):
    with parallel.converted(iter(range(5000)), lambda _: os.getpid()) as results:
        assert len(set(results) - {os.getpid()}) == cores - 1


def refuse_300(number):
    if number == 300:
        raise InputError("300 is refused", "Try another.")
    return number


@pytest.mark.parametrize("where", ["reading", "converting"])
def test_an_error_arrives_in_its_place(cores, where):
    values, convert = (map(refuse_300, count()), int) if where == "reading" else (count(), refuse_300)
    with parallel.converted(values, convert) as results:
        assert list(islice(results, 300)) == list(range(300))
        with pytest.raises(InputError, match=r"^300 is refused\. Try another\.$"):
            next(results)


def test_a_deeply_nested_value_gets_through(cores):
    deep = json.loads("[" * 700 + "]" * 700)
    with parallel.converted(iter([deep]), len) as results:
        assert list(results) == [1]


def test_a_child_runs_only_so_far_ahead(cores, monkeypatch):
    monkeypatch.setattr(parallel, "_AHEAD_BYTES", 100_000)
    monkeypatch.setattr(parallel, "_RUN_VALUES", 2)
    made = multiprocessing.RawValue("i", 0)

    def endless():
        while True:
            made.value += 1
            yield bytes(100_000)

    with parallel.converted(endless(), bytes) as results:
        for taken, _ in enumerate(islice(results, 300)):
            wait_for(lambda taken=taken: made.value > taken)
            assert made.value < taken + 30


def test_values_that_take_long_are_not_made_ahead(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 1)
    monkeypatch.setattr(parallel, "_RUN_SECONDS", -1)
    values = count()
    with parallel.converted(values, str, int) as results:
        assert next(results) == 0
    assert next(values) == 1


def test_the_steps_are_taken_in_order(cores):
    with parallel.converted(iter(range(500)), str, len) as results:
        assert list(results) == [len(str(number)) for number in range(500)]


def test_a_child_that_dies_is_an_error_and_not_the_end(cores):
    if cores == 1:
        pytest.skip("there is no child")
    dying = parallel.converted(count(), lambda number: os._exit(9) if number == 3000 else number)
    with dying as results, pytest.raises(MembrickError, match="ended early"):
        list(results)


def test_without_room_for_a_process_the_work_is_done_here(cores, monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    with parallel.converted(iter(range(3)), str) as results:
        assert list(results) == ["0", "1", "2"]
