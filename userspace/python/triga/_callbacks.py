# SPDX-License-Identifier: MIT
"""Python's functions as the library's callbacks."""

from collections.abc import Callable

from . import _native

BEFORE_STEP, AFTER_STEP, SAMPLE, PROGRESS = _native.callback_addresses()


class Callbacks:
    """BEFORE_STEP and SAMPLE call `first`, the others `second`. It must outlive their use."""

    def __init__(
        self, first: Callable[..., object], second: Callable[..., object] | None = None
    ) -> None:
        self._errors: list[BaseException] = []
        self._table = (first, second, self._errors)
        self.user = id(self._table)

    def raise_error(self) -> None:
        """What the first one to fail has raised, if any has."""
        del self._errors[1:]
        if self._errors:
            raise self._errors.pop()

    def raise_error_of(self, message: str) -> None:
        """For those that run ahead on several threads: only what the library's failure is about."""
        for index, error in enumerate(self._errors):
            if (words := f"a callback has raised an exception ({id(error)})") in message:
                error.add_note(message.replace(words, "a callback has raised this"))
                raise self._errors.pop(index)
