# SPDX-License-Identifier: MIT
"""Frames in flight."""

import asyncio
import concurrent.futures
import os
import select
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import triga
from small_models import ENDLESS, THRICE, arithmetic, counter, floats, nonzero


@pytest.fixture
def fence():
    fd = os.eventfd(0)
    yield fd
    os.close(fd)


@pytest.mark.parametrize("frames", [1, 3])
def test_results_come_in_order_and_stay(frames):
    inputs = [floats(rows, 4, seed=seed) for seed, rows in enumerate([2] * 7 + [9, 1, 9, 0, 2])]
    with triga.Stream(arithmetic(), frames=frames) as stream:
        results = list(stream.map(None, ({"a": x.copy(), "b": x.copy()} for x in inputs)))
    for x, result in zip(inputs, results, strict=True):
        assert_array_equal(result, [x + x, x * x], strict=True)


def test_shapes_that_depend_on_data():
    inputs = [np.float32(np.arange(8) < count) for count in (1, 2, 1, 2, 8, 0, 3, 8)]
    results = triga.Stream(nonzero()).map(["where"], [{"x": x} for x in inputs])
    assert [where.tolist() for (where,) in results] == [[list(*x.nonzero())] for x in inputs]


def test_a_full_stream_a_timeout_and_the_fd(fence):
    stream = triga.Stream(counter())
    with pytest.raises(ValueError, match="no frame is in flight"):
        stream.collect()
    stream.start(None, THRICE, fences=[fence])
    with pytest.raises(ValueError, match="missing"):
        stream.start(None, {})
    stream.start(None, {"trips": 4, "x": [0]})
    with pytest.raises(triga.BusyError, match="all 2 frames"):
        stream.start(None, THRICE)
    with pytest.raises(TimeoutError):
        stream.collect(timeout=0.01)
    assert (stream.pending, select.select([stream], [], [], 0)[0]) == (2, [])
    os.eventfd_write(fence, 1)
    assert select.select([stream], [], [], 60)[0] == [stream]
    assert [stream.collect(), stream.collect()] == [[3], [4]]


def test_an_error_belongs_to_its_frame(fence):
    stream = triga.Stream(counter(), frames=3)
    stream.start(None, ENDLESS)
    stream.cancel()
    stream.start(None, THRICE, fences=[fence], fence_timeout=0)
    stream.start(None, THRICE)
    for kind in (triga.CancelledError, TimeoutError):
        with pytest.raises(kind):
            stream.collect()
    assert stream.collect() == [3]


def test_a_map_that_is_left_leaves_no_frames():
    stream = triga.Stream(counter(), frames=3)
    with pytest.raises(ValueError, match="missing"):
        list(stream.map(None, [ENDLESS, {}]))
    assert list(stream.map(None, [THRICE])) == [[3]]


def test_arrays_are_held_until_the_stream_is_closed_under_a_waiter(fence):
    stream, x = triga.Stream(arithmetic()), floats(1, 4)
    held = weakref.ref(x)
    stream.start(None, {"a": x, "b": x}, fences=[fence])
    del x
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        waiter = pool.submit(stream.collect)
        assert held() is not None
        stream.close()
        assert isinstance(waiter.exception(), triga.InvalidArgumentError | triga.CancelledError)
    assert held() is None


def test_asyncio(fence):
    async def main(stream):
        stream.start(None, THRICE, fences=[fence])
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(stream.collect_async(), 0.01)
        asyncio.get_running_loop().call_later(0.01, os.eventfd_write, fence, 1)
        return await stream.collect_async()

    assert asyncio.run(main(triga.Stream(counter()))) == [3]
