# SPDX-License-Identifier: MIT
"""Threads, futures and callbacks. An endless loop stands for a run that is in progress."""

import asyncio
import concurrent.futures
import gc
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import triga
from small_models import ENDLESS, THRICE, arithmetic, convolutions, counter, floats, reference

PATIENCE_S = 60
X = {"x": floats(1, 3, 16, 16)}


@pytest.fixture
def pool():
    with concurrent.futures.ThreadPoolExecutor(4) as executor:
        yield executor


def looping():
    """The limit only keeps a failure from hanging."""
    return triga.InferenceSession(counter(), threads=1, loop_timeout=PATIENCE_S)


def until_running(session):
    deadline = time.monotonic() + PATIENCE_S
    while not session._ports.ticket():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_python_and_another_session_run_beside_a_run(pool):
    first, second = looping(), looping()
    endless = pool.submit(first.run, None, ENDLESS)
    until_running(first)
    time.sleep(0.05)
    assert second.run(None, THRICE) == [3]
    assert not endless.done()
    first.cancel()
    assert isinstance(endless.exception(), triga.CancelledError)
    first.cancel()
    assert first.run(None, THRICE) == [3]


def test_python_runs_while_an_image_is_converted(pool):
    fence, file = os.eventfd(0), os.memfd_create("pixel")
    os.write(file, b"abc")
    image = triga.Image.from_dmabuf(file, "rgb", 1, 1, fence=fence, fence_timeout=PATIENCE_S)
    waiting = pool.submit(image.to_array)
    time.sleep(0.05)
    os.eventfd_write(fence, 1)
    assert waiting.result().tobytes() == b"abc"
    os.close(fence)
    os.close(file)


def test_threads_take_turns_on_one_session(pool):
    session = triga.InferenceSession(arithmetic(), threads=1)

    def work(rows):
        for turn in range(200):
            x = np.full((rows, 4), turn + rows, np.float32)
            assert_array_equal(session.run(None, {"a": x, "b": x.tolist()}), [x + x, x * x])

    list(pool.map(work, [1, 2, 3, 400]))


def test_closing_ends_the_run_and_those_that_wait(pool):
    session = looping()
    running = pool.submit(session.run, None, ENDLESS)
    until_running(session)
    waiting = [pool.submit(session.run, None, ENDLESS), session.run_async(None, ENDLESS)]
    session.close()
    assert isinstance(running.exception(), triga.CancelledError)
    assert [str(future.exception()) for future in waiting] == ["the session is closed"] * 2


def test_a_feed_cannot_close_or_run_its_session():
    session, x = triga.InferenceSession(arithmetic()), floats(1, 4)

    class Meddler:
        def __array__(self, *arguments, **keywords):
            for call in (session.close, session.trim, lambda: session.run(None, feeds)):
                with pytest.raises(triga.BusyError):
                    call()
            feeds.clear()
            return x

    feeds = {"a": x.copy(), "b": Meddler()}
    assert_array_equal(session.run(None, feeds), [x + x, x * x])


def test_futures_keep_their_session_and_arrays():
    session = triga.InferenceSession(arithmetic())
    futures = [session.run_async(["sum"], {"a": floats(n, 4), "b": floats(n, 4)}) for n in range(9)]
    del session
    gc.collect()
    for rows, future in enumerate(futures):
        assert_array_equal(future.result()[0], 2 * floats(rows, 4))


def test_the_callback_of_onnx_runtime():
    session, calls = looping(), queue.Queue()
    for feeds in (THRICE, {"x": [0]}):
        session.run_async(None, feeds, lambda *arguments: calls.put(arguments), "mine")
    assert calls.get(timeout=PATIENCE_S) == ([3], "mine", "")
    results, user_data, error = calls.get(timeout=PATIENCE_S)
    assert (results, user_data) == ([], "mine")
    assert '"trips": it is missing' in error


def test_a_future_cancels_its_own_run_and_no_other():
    session = looping()
    for _ in range(10):
        first, second = session.run_async(None, ENDLESS), session.run_async(None, ENDLESS)
        third = session.run_async(None, {"trips": 2000, "x": [0]})
        assert second.cancel()
        until_running(session)
        assert not first.cancel()
        assert isinstance(first.exception(), triga.CancelledError)
        assert third.result() == [2000]


def test_asyncio():
    async def main(session):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(session.run_async(None, ENDLESS), 0.05)
        return await asyncio.wait_for(session.run_async(None, THRICE), PATIENCE_S / 2)

    assert asyncio.run(main(looping())) == [3]


def test_a_run_waits_for_its_fences():
    session, x, fence = triga.InferenceSession(arithmetic()), floats(1, 4), os.eventfd(0)
    with pytest.raises(TimeoutError):
        session.run(None, {"a": x, "b": x}, triga.RunOptions(fences=[fence], fence_timeout=0.001))
    other = os.dup(fence)
    future = session.run_async(None, {"a": x, "b": x}, None, None, triga.RunOptions(fences=[other]))
    os.close(other)
    until_running(session)
    time.sleep(0.02)
    x[:] = 5
    os.eventfd_write(fence, 1)
    assert_array_equal(future.result(), [x + x, x * x])
    os.close(fence)


def test_callbacks_see_steps_and_their_tensors():
    session, read, steps = triga.InferenceSession(convolutions()), {}, []

    def keep(step, tensors):
        steps.append(step)
        read.update((tensor.name, tensor.read()) for tensor in tensors)

    options = triga.RunOptions(timing=True)
    options.before_step = lambda step: keep(step, step.inputs)
    options.after_step = lambda step: keep(step, step.outputs)
    session.run(None, X, options)
    (inner,) = triga.InferenceSession(convolutions(), outputs=["inner"]).run(None, X)
    assert_allclose(read["inner"], inner, atol=1e-5)
    assert_allclose(read["y"], reference(convolutions(), X)[0], atol=1e-5)
    listed = session.get_steps()
    assert sorted(step.index for step in steps) == sorted([*range(len(listed))] * 2)
    assert sum(step.flops for step in listed) >= 2 * 256 * 16 * (27 + 8)
    assert all(step.seconds > 0 for step in listed if step.span)
    with pytest.raises(ValueError, match="only during its step's callback"):
        steps[-1].outputs[0].read()
    session.run(None, X)
    assert len(steps) == 2 * len(listed)


@pytest.mark.parametrize("on_its_own_thread", [False, True])
def test_what_a_callback_raises_ends_the_run(on_its_own_thread):
    session, fence, threads = triga.InferenceSession(convolutions()), os.eventfd(1), []

    def meddle(step):
        threads.append(threading.get_ident())
        for call in (session.close, session.get_steps, lambda: session.run(None, X)):
            with pytest.raises(triga.BusyError):
                call()
        raise KeyboardInterrupt("mine")

    options = triga.RunOptions(before_step=meddle, fences=[fence] * on_its_own_thread)
    with pytest.raises(KeyboardInterrupt, match="mine"):
        session.run(None, X, options)
    os.close(fence)
    assert [thread != threading.get_ident() for thread in threads] == [on_its_own_thread]
    assert_allclose(session.run(None, X)[0], reference(convolutions(), X)[0], atol=1e-5)


ENDINGS = {
    "a run in progress": """
threading.Thread(target=session.run, args=(None, ENDLESS), daemon=True).start()
stream = triga.Stream(counter())
stream.start(None, ENDLESS)
while not session._ports.ticket(): pass
""",
    "a fork": """
session.run_async(None, THRICE).result()
if not os.fork():
    sys.exit(session.run(None, THRICE) + session.run_async(None, THRICE).result() != [3, 3])
sys.exit(os.wait()[1] != 0)
""",
    "a fork without the threads that runs need": """
import signal, time, pytest
feeds = {"x": floats(1, 3, 16, 16)}
stream = triga.Stream(convolutions())
npu = triga.InferenceSession(convolutions(), providers=["npu-sim"], strict=True)
calls = [lambda: next(stream.map(None, [feeds])), lambda: npu.run(None, feeds)]
before = [call()[0] for call in calls]
future = session.run_async(None, ENDLESS)
while not future.running():
    time.sleep(0.001)
if not os.fork():
    signal.alarm(20)
    for call in [*calls, lambda: session.run(None, THRICE)]:
        pytest.raises(triga.InvalidArgumentError, call).match("fork")
    session.cancel()
    sys.exit(triga.InferenceSession(counter()).run(None, THRICE) != [3])
status = os.wait()[1]
session.close()
sys.exit(status != 0 or any((call()[0] != x).any() for call, x in zip(calls, before)))
""",
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_interpreter_ends_well(ending):
    start = "import os, sys, threading, triga\nfrom small_models import *\n"
    start += "session = triga.InferenceSession(counter(), threads=2)"
    command = [sys.executable, "-B", "-c", start + ENDINGS[ending]]
    done = subprocess.run(command, cwd=Path(__file__).parent, timeout=PATIENCE_S)
    assert done.returncode == 0
