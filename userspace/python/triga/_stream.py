# SPDX-License-Identifier: MIT
"""Frames in flight."""

import contextlib
import errno
import select
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from ctypes import addressof, byref, c_void_p, pointer
from typing import Any, Self, Unpack

from numpy.typing import NDArray

from . import _arguments, _native, _options, _structs
from ._arguments import Descriptor, File
from ._engine import Engine, Signature, make_ports
from ._errors import BusyError, Error, TimedOutError
from ._feeds import Feeds, Inputs, as_dict
from ._library import check, core, failure
from ._model import Model, ModelSource, NodeArg, as_model
from ._options import Providers, SessionKeywords, SessionOptions

# A wait holds no lock, so it looks this often whether another thread has closed the stream.
LOOK_PERIOD_S = 0.1


class StreamEngine(Engine):
    def is_running(self) -> bool:
        """Frames run between calls, and are no obstacle to the next."""
        return False


class Stream:
    """Up to `frames` runs at once, on one runtime, whose results come in the order of the starts.

    While one device works on a frame, another can work on the next. The other arguments are those
    of InferenceSession. One thread may start frames while another collects them.
    """

    def __init__(
        self,
        path_or_bytes: Model | ModelSource,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        *,
        frames: int = 2,
        **options: Unpack[SessionKeywords],
    ) -> None:
        chosen = _options.merged(sess_options, providers, options)
        self._frames = _arguments.integer("frames", frames, 1)
        self._model, runtime = as_model(path_or_bytes), _options.runtime_for(chosen)
        struct = _structs.StreamOptions(
            session=pointer(_options.session_struct(chosen, runtime)),
            frames=self._frames,
            keep_goal=chosen.goal is not None,
        )
        handle = c_void_p()
        check(core.stream_create(self._model._handle, byref(struct), byref(handle)))
        engine = StreamEngine(handle, core.stream_destroy, kept=struct, has_threads=True)
        self._engine = engine
        weakref.finalize(self, engine.close)
        sessions = [core.stream_session(handle, index) for index in range(self._frames)]
        inputs = [Inputs(session) for session in sessions]
        self._signature = Signature(self._model, sessions[0], inputs[0], chosen.outputs or ())
        engine.ports = tuple(map(make_ports, sessions, inputs))
        self._ports = dict(zip(sessions, engine.ports, strict=True))
        self._ready = Descriptor("the stream", core.stream_fd(handle))

    @property
    def model(self) -> Model:
        return self._model

    @property
    def frames(self) -> int:
        """How many can be in flight."""
        return self._frames

    @property
    def pending(self) -> int:
        """How many have been started and not collected."""
        with self._engine.held() as stream:
            return int(core.stream_pending(stream))

    def get_inputs(self) -> list[NodeArg]:
        return list(self._signature.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._signature.outputs)

    def fileno(self) -> int:
        """A file to poll, which is readable while the oldest frame has ended."""
        self._engine.check_open()
        return self._ready.fileno()

    def start(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feeds,
        *,
        fences: Sequence[File] = (),
        fence_timeout: float | None = None,
    ) -> None:
        """Starts a frame, or raises BusyError. Leave its arrays unchanged until it has ended."""
        wanted, feeds = self._signature.indices(output_names), as_dict(input_feed)
        waits = _options.run_struct(fences, fence_timeout)
        with self._engine.held() as stream:
            session = core.stream_next(stream)
            if not session:
                raise failure(-errno.EBUSY)
            self._ports[session].start(feeds, wanted, addressof(waits), stream)

    def _collect_ended(self) -> list[NDArray[Any]] | None:
        with self._engine.held() as stream:
            return _native.collect(stream, self._engine.ports)

    def collect(self, timeout: float | None = None) -> list[NDArray[Any]]:
        """The oldest frame's outputs, or its error. After `timeout` seconds it stays pending."""
        limit = _arguments.nanoseconds("timeout", timeout)
        deadline = time.monotonic() + (float("inf") if limit < 0 else limit / 1e9)
        poll = select.poll()
        poll.register(self._ready, select.POLLIN)
        while (results := self._collect_ended()) is None:
            left = deadline - time.monotonic()
            if left <= 0:
                raise TimedOutError(f"the frame has not ended in {timeout} s", errno.ETIME)
            poll.poll(1000 * min(left, LOOK_PERIOD_S))
        return results

    async def collect_async(self) -> list[NDArray[Any]]:
        """The same, for asyncio. If the task is cancelled, the frame stays pending."""
        import asyncio  # noqa: PLC0415 - it is slow to import, and a caller here has done so

        loop, ended = asyncio.get_running_loop(), asyncio.Event()
        # A loop has one reader for each fd, and another task may wait too.
        ready = Descriptor("the stream", self._ready)
        loop.add_reader(ready.fileno(), ended.set)
        try:
            while (results := self._collect_ended()) is None:
                look = loop.call_later(LOOK_PERIOD_S, ended.set)
                await ended.wait()
                look.cancel()
                ended.clear()
        finally:
            loop.remove_reader(ready.fileno())
        return results

    def map(
        self, output_names: Sequence[str] | None, input_feeds: Iterable[Feeds]
    ) -> Iterator[list[NDArray[Any]]]:
        """The outputs for each feed. It reads `frames` ahead, so those need memory of their own."""
        if self.pending:
            raise BusyError("frames are pending; collect them first", errno.EBUSY)
        try:
            for feeds in input_feeds:
                self.start(output_names, feeds)
                if self.pending == self._frames:
                    yield self.collect()
            while self.pending:
                yield self.collect()
        finally:
            self._drop_frames()

    def _drop_frames(self) -> None:
        """So that none is taken for the result of a later start."""
        self.cancel()
        while not self._engine.closed and self.pending:
            with contextlib.suppress(Error):
                self.collect()

    def cancel(self) -> None:
        """Cancels the frames in flight, which are still to be collected."""
        self._engine.cancel_once()

    def close(self) -> None:
        """Cancels them, waits for their end, and frees the stream."""
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a stream cannot be copied or pickled")
