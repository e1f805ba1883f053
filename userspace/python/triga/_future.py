# SPDX-License-Identifier: MIT
"""The future of an asynchronous run."""

import concurrent.futures
from collections.abc import Callable, Generator
from typing import Any

from numpy.typing import NDArray

from ._engine import Engine, keep_cancelling


class RunFuture(concurrent.futures.Future[list[NDArray[Any]]]):
    """A `concurrent.futures.Future` of a run's outputs, which a coroutine can also await."""

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine
        self._has_session = False

    def _work(self, run: Callable[[], list[NDArray[Any]]]) -> None:
        try:
            with self._engine.lock:
                if not self.set_running_or_notify_cancel():
                    return
                self._has_session = True
                try:
                    results = run()
                finally:
                    self._has_session = False
        except BaseException as error:
            self.set_exception(error)
        else:
            self.set_result(results)

    def _cancel_run(self) -> bool:
        # In this order, the ticket is of this run or of one that has ended.
        ports = self._engine.ports[0]
        ticket = ports.ticket()
        if self._has_session:
            ports.cancel(ticket)
        return not self.done()

    def cancel(self) -> bool:
        """A run that has begun gives False, as ever, but is stopped as by its session's cancel."""
        if super().cancel():
            return True
        keep_cancelling(self._cancel_run)
        return False

    def __await__(self) -> Generator[Any, None, list[NDArray[Any]]]:
        import asyncio  # noqa: PLC0415 - it is slow to import, and a caller here has done so

        return asyncio.wrap_future(self).__await__()
