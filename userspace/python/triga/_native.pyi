# SPDX-License-Identifier: MIT
# The C extension. Objects of the library come as their addresses, which it trusts.

from collections.abc import Callable
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

@final
class Ports:
    """Runs a session on arrays, which it holds for as long as they are bound.

    `adapt` gets each feed that is not an array that can be bound. It returns one that can, or
    writes inputs itself and returns their indices.
    """

    def __new__(
        cls,
        session: int,
        dtypes: tuple[np.dtype[Any], ...],
        input_index: dict[str, int],
        adapt: Callable[[str, Any], NDArray[Any] | tuple[int, ...]],
        /,
    ) -> Self: ...
    def run(
        self, feeds: dict[str, Any], wanted: tuple[int, ...], run_options: int, /
    ) -> list[NDArray[Any]]: ...
    def start(
        self, feeds: dict[str, Any], wanted: tuple[int, ...], run_options: int, stream: int, /
    ) -> None:
        """Starts the stream's next frame, whose session this must be."""

    def ticket(self) -> int:
        """The number of the run in progress, or 0."""

    def cancel(self, ticket: int, /) -> bool:
        """Cancels that run, and says whether it is in progress."""

    def detach(self) -> None:
        """Never touches the session again, which may then be destroyed."""

    def release(self) -> None:
        """Lets go of an uncollected frame's arrays, once the session is destroyed."""

def callback_addresses() -> tuple[int, int, int, int]: ...
def collect(stream: int, ports: tuple[Ports, ...], /) -> list[NDArray[Any]] | None:
    """The results of the oldest frame, if it has ended."""

def retype_capsule(capsule: object, code: int, /) -> tuple[int, int]:
    """A DLPack capsule's type code and bits. A `code` that is not negative replaces the first."""

def take_log() -> list[tuple[int, bytes]] | None: ...
def training_callback_addresses() -> tuple[int, int, int, int]: ...
