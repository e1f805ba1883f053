# SPDX-License-Identifier: MIT
"""Who may use an object of the library now, and when it ends."""

import contextlib
import errno
import os
import signal
import threading
import weakref
from collections.abc import Callable, Iterator
from ctypes import c_void_p
from types import FrameType
from typing import Any, Self

from .._errors import BusyError, InvalidArgumentError
from .._library import forward_log


class Turns:
    """It refuses and does not wait, since the call in progress may be waiting for this thread."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.lock = threading.RLock()
        self._in_call = False
        self._lent = False

    @contextlib.contextmanager
    def held(self, *, in_fit: bool = False) -> Iterator[None]:
        """With `in_fit`, the progress function of a fit may do it."""
        if not self.lock.acquire(blocking=False):
            raise BusyError(f"another thread is using the {self.what}", errno.EBUSY)
        try:
            if self._in_call or (self._lent and not in_fit):
                raise BusyError(f"the {self.what} is in the middle of a call", errno.EBUSY)
            try:
                self._in_call = True
                yield
            finally:
                self._in_call = False
        finally:
            self.lock.release()
            forward_log()

    @contextlib.contextmanager
    def lent(self) -> Iterator[None]:
        try:
            self._in_call, self._lent = False, True
            yield
        finally:
            self._in_call, self._lent = True, False


class Handle:
    """It never refers to the object that users hold. `kept` lives until the handle has ended."""

    def __init__(
        self, handle: c_void_p, destroy: Callable[[int], None], turns: Turns, kept: object
    ) -> None:
        self.address = handle.value
        self.turns = turns
        self.process: int | None = None
        self._destroy = destroy
        self._kept = kept

    def is_parents(self) -> bool:
        return self.process not in (None, os.getpid())

    def end(self) -> None:
        with self.turns.lock:
            address, self.address = self.address, None
            if address:
                self._destroy(address)
            self._kept = None

    def abandon(self) -> None:
        """The collector may run on any thread, even on one that the end would wait for."""
        if not self.address or self.is_parents():
            return
        if threading.get_ident() == threading.main_thread().ident:
            with contextlib.suppress(BusyError), self.turns.held(in_fit=True):
                return self.end()
        with contextlib.suppress(RuntimeError):  # the interpreter is ending
            threading.Thread(target=self.end, daemon=True).start()


class Closable:
    def _own(self, handle: Handle, *, has_threads: bool = False) -> None:
        """With `has_threads`, the child of a fork would wait for those for ever."""
        self._handle = handle
        self._what = type(self).__name__.lower()
        handle.process = os.getpid() if has_threads else None
        weakref.finalize(self, handle.abandon)

    @contextlib.contextmanager
    def _held(self, *, in_fit: bool = False) -> Iterator[int]:
        if self._handle.is_parents():
            message = f"the {self._what}'s threads stayed in the parent of a fork"
            raise InvalidArgumentError(message, errno.EBADF)
        with self._handle.turns.held(in_fit=in_fit):
            if not self._handle.address:
                raise InvalidArgumentError(f"the {self._what} is closed", errno.EBADF)
            yield self._handle.address

    def close(self) -> None:
        """Frees its memory and ends its threads now."""
        if self._handle.address and not self._handle.is_parents():
            with self._handle.turns.held():
                self._handle.end()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError(f"a {self._what} cannot be copied or pickled")


@contextlib.contextmanager
def interrupt_put_off() -> Iterator[Callable[[], None]]:
    """Ctrl-C waits for a call of what this gives, for the end, or for a second one.

    Else it could strike in an update rule, and leave a step half done.
    """
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.get_ident() != threading.main_thread().ident:
        yield lambda: None
        return
    waiting = False

    def deliver(frame: FrameType | None = None) -> None:
        nonlocal waiting
        if waiting:
            waiting = False
            handler(signal.SIGINT, frame)

    def put_off(number: int, frame: FrameType | None) -> None:
        nonlocal waiting
        deliver(frame)
        waiting = True

    signal.signal(signal.SIGINT, put_off)
    try:
        yield deliver
    finally:
        signal.signal(signal.SIGINT, handler)
        deliver()
