# SPDX-License-Identifier: MIT
"""Owns a session or stream of the library, which one thread at a time may use."""

import contextlib
import errno
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_void_p

from . import _arguments, _native
from ._errors import BusyError, InvalidArgumentError
from ._feeds import Inputs
from ._library import core, forward_log
from ._model import Model, NodeArg, node_arg
from ._steps import Watcher
from ._types import dtype_of

# The library ignores a cancel that comes just before its run, so one is repeated.
CANCEL_PERIOD_S = 0.005


class Signature:
    """The inputs and outputs, which outlive the session."""

    def __init__(self, model: Model, session: int, inputs: Inputs, asked: Sequence[str]) -> None:
        self._model_name = model.name
        whole = not asked and len(inputs.by_name) == core.graph_input_count(model._graph)
        self.inputs = [node_arg(x.value) for x in inputs.by_name.values() if x.needed or whole]
        self.outputs: list[NodeArg] = model.outputs
        if asked:
            names = (_arguments.text("outputs", name) for name in asked)
            self.outputs = [node_arg(core.graph_look_up(model._graph, name)) for name in names]
        self.all = tuple(range(core.session_output_count(session)))
        self._index = {output.name: index for index, output in enumerate(self.outputs)}
        self._index |= {name: index for index, name in enumerate(asked)}

    def indices(self, names: Sequence[str] | None) -> tuple[int, ...]:
        """As in ONNX Runtime, no names mean all."""
        if names is None:
            return self.all
        if type(names) is not list:
            names = _arguments.listed("output_names", names)
        try:
            return tuple(map(self._index.__getitem__, names)) or self.all
        except (KeyError, TypeError):
            name = next(x for x in names if not isinstance(x, str) or x not in self._index)
        _arguments.text("each of output_names", name)
        known = ", ".join(f'"{output.name}"' for output in self.outputs)
        raise InvalidArgumentError(
            f'{self._model_name}: there is no output "{name}"; the session has {known}, '
            "and its option outputs can name others",
            errno.ENOENT,
        )


def make_ports(session: int, inputs: Inputs) -> _native.Ports:
    count = core.session_output_count(session)
    types = (core.tensor_type(core.session_output_at(session, index)) for index in range(count))
    dtypes = (*(input.dtype for input in inputs.by_name.values()), *map(dtype_of, types))
    index = {name: input.index for name, input in inputs.by_name.items()}
    return _native.Ports(session, dtypes, index, inputs.adapt)


class Engine:
    """It never refers to the object that users hold, whose finaliser closes it."""

    def __init__(
        self, handle: c_void_p, destroy: Callable[[int], None], kept: object, *, has_threads: bool
    ) -> None:
        """With `has_threads`, a run needs threads other than the caller's."""
        assert handle.value
        self.handle = handle.value
        self.ports: tuple[_native.Ports, ...] = ()
        # Reentrant, so that a call from within a run finds it busy and does not hang.
        self.lock = threading.RLock()
        self.watcher: Watcher | None = None
        self.closed = False
        self.in_call = False
        self._destroy = destroy
        self._kept = kept
        self._process = os.getpid()
        self._has_threads = has_threads
        self._is_parents = False
        _engines.add(self)

    def after_fork(self) -> None:
        """The child has only the thread that forked, and would wait for any other for ever."""
        if not self._has_threads and self.lock.acquire(blocking=False):
            self.lock.release()
            return
        self._is_parents = not self.closed or self._is_parents
        self.lock, self.watcher, self.closed = threading.RLock(), None, True

    def refuse_callback(self) -> None:
        """A device's thread would wait for the lock for ever."""
        if self.watcher and self.watcher.thread == threading.get_ident():
            raise BusyError("a step's callback cannot use its own session", errno.EBUSY)

    def check_open(self) -> None:
        if self._is_parents:
            raise InvalidArgumentError(
                "the session's threads stayed in the parent of a fork; make it in this process, "
                'or use the start method "spawn"',
                errno.EBADF,
            )
        if self.closed:
            raise InvalidArgumentError("the session is closed", errno.EBADF)

    def check_free(self) -> None:
        self.check_open()
        self._refuse_reentry()

    @contextlib.contextmanager
    def held(self) -> Iterator[int]:
        self.refuse_callback()
        with self.lock:
            self.check_free()
            try:
                self.in_call = True
                yield self.handle
            finally:
                self.in_call = False
                forward_log()

    def _refuse_reentry(self) -> None:
        """With the lock, whatever is in progress is this thread's."""
        if self.in_call or self.is_running():
            raise BusyError("the session is in the middle of a call", errno.EBUSY)

    def is_running(self) -> bool:
        return bool(self.ports and self.ports[0].ticket())

    def cancel_once(self) -> None:
        if self._is_parents:
            return
        for ports in self.ports:
            ports.cancel(ports.ticket())

    def cancel(self) -> None:
        if self._is_parents:
            return
        running = [(ports, ports.ticket()) for ports in self.ports]

        def cancel_all() -> bool:
            return any([ports.cancel(ticket) for ports, ticket in running])  # noqa: C419

        keep_cancelling(cancel_all)

    def close(self) -> None:
        self.refuse_callback()
        if self._process != os.getpid():
            self.closed = True
            return
        while not self.lock.acquire(blocking=False):
            self.closed = True
            self.cancel_once()
            time.sleep(CANCEL_PERIOD_S)
        try:
            self._refuse_reentry()
            self.closed = True
            handle, self.handle = self.handle, 0
            for ports in self.ports:
                ports.detach()
            self._destroy(handle)
            for ports in self.ports:
                ports.release()
            self._kept = None
        finally:
            self.lock.release()
        forward_log()


_engines: weakref.WeakSet[Engine] = weakref.WeakSet()


def _after_fork() -> None:
    for engine in _engines:
        engine.after_fork()


os.register_at_fork(after_in_child=_after_fork)


def keep_cancelling(cancel: Callable[[], bool]) -> None:
    """Calls `cancel` now, and on a thread of its own until it says that the run is over."""

    def repeat() -> None:
        time.sleep(CANCEL_PERIOD_S)
        while cancel():
            time.sleep(CANCEL_PERIOD_S)

    if cancel():
        threading.Thread(target=repeat, name="triga-cancel", daemon=True).start()
