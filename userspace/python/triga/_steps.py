# SPDX-License-Identifier: MIT
"""What a session tells of its plan: steps, their callbacks, the schedule and memory."""

import errno
import threading
from collections.abc import Callable
from ctypes import byref
from dataclasses import dataclass, field, fields
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _structs
from ._errors import InvalidArgumentError
from ._library import check, core, decode
from ._types import dtype_of, read_shape


class Window:
    """The time in which a step's tensors can be read, by any thread."""

    def __init__(self, is_open: bool) -> None:
        self.lock = threading.Lock()
        self.is_open = is_open

    def close(self) -> None:
        with self.lock:
            self.is_open = False


@dataclass(frozen=True)
class StepTensor:
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    _handle: int = field(repr=False, compare=False)
    _window: Window = field(repr=False, compare=False)

    def read(self) -> NDArray[Any]:
        """A copy: of an input in the callback before its step, of an output in the one after."""
        array = np.empty(self.shape, self.dtype)
        with self._window.lock:
            if not self._window.is_open:
                message = f'tensor "{self.name}" can be read only during its step\'s callback'
                raise InvalidArgumentError(message, errno.ENODATA)
            data = array.ctypes.data, array.nbytes
            result = core.tensor_read(self._handle, *data, _structs.LAYOUT_DECLARED)
        check(result)
        return array


@dataclass(frozen=True)
class Step:
    """One op as it runs: after folding and fusion, on one device."""

    index: int
    name: str
    """Of the model's node that it comes from."""
    type: str
    kernel: str
    device: str
    reason: str
    """Why it runs on that device."""
    flops: int
    inputs: tuple[StepTensor, ...]
    outputs: tuple[StepTensor, ...]
    seconds: float | None
    """In the last run with `RunOptions.timing`, for `span` steps together."""
    span: int
    """How many steps, from this one on, run as one; 0 if an earlier span covers it."""


StepCallback: TypeAlias = Callable[[Step], object]


def _tensors(step: int, count: Any, at: Any, window: Window) -> tuple[StepTensor, ...]:
    def describe(handle: int) -> StepTensor:
        shape = tuple(dim or 0 for dim in read_shape(core.tensor_shape(handle)) or ())
        dtype = dtype_of(core.tensor_type(handle))
        return StepTensor(decode(core.tensor_name(handle)), shape, dtype, handle, window)

    return tuple(describe(at(step, index)) for index in range(count(step)))


def read_step(step: int, window: Window) -> Step:
    nanoseconds = -1 if window.is_open else core.step_nanoseconds(step)
    return Step(
        index=core.step_index(step),
        name=decode(core.step_name(step)),
        type=decode(core.step_type(step)),
        kernel=decode(core.step_kernel(step)),
        device=decode(core.step_device(step)),
        reason=decode(core.step_reason(step)),
        flops=core.step_flops(step),
        inputs=_tensors(step, core.step_input_count, core.step_input, window),
        outputs=_tensors(step, core.step_output_count, core.step_output, window),
        seconds=None if nanoseconds < 0 else nanoseconds / 1e9,
        span=core.step_span(step),
    )


def read_steps(session: int) -> list[Step]:
    closed, count = Window(is_open=False), core.session_step_count(session)
    return [read_step(core.session_step(session, index), closed) for index in range(count)]


class Watcher:
    """Shows steps to a run's callbacks, on whichever thread the library calls."""

    def __init__(self) -> None:
        self.thread: int | None = None

    def show(self, callback: StepCallback | None, step: int) -> None:
        assert callback is not None
        window = Window(is_open=True)
        try:
            self.thread = threading.get_ident()
            callback(read_step(step, window))
        finally:
            window.close()
            self.thread = None


@dataclass(frozen=True)
class Job:
    """Steps that a device is given at once, with predicted times."""

    device: str
    first_step: int
    step_count: int
    start_seconds: float
    seconds: float


@dataclass(frozen=True)
class Transfer:
    """A tensor that one job writes and a job on another device reads."""

    name: str
    bytes: int
    from_job: int
    to_job: int


@dataclass(frozen=True)
class Schedule:
    choice: str
    """For people: what was chosen, and over what."""
    seconds: float
    """Predicted for a run by itself."""
    period_seconds: float
    """Predicted from one result to the next, with enough frames in flight."""
    jobs: tuple[Job, ...]
    transfers: tuple[Transfer, ...]


@dataclass(frozen=True)
class MemoryUse:
    """In bytes, but for `plan_count`. All sessions of a model share `weights`."""

    weights: int
    scratch: int
    tensors: int
    plans: int
    plan_count: int
    device: int


def _query(kind: Any, struct: _structs.Sized, function: Any, *arguments: int) -> Any:
    """A dataclass with the fields of the struct that `function` fills in."""
    check(function(*arguments, byref(struct)))
    values = (getattr(struct, item.name) for item in fields(kind))
    return kind(*(decode(value) if isinstance(value, bytes) else value for value in values))


def read_schedule(session: int) -> Schedule:
    whole = _structs.Schedule()
    check(core.session_predict(session))
    check(core.session_schedule(session, byref(whole)))
    jobs = tuple(
        _query(Job, _structs.ScheduleJob(), core.session_job, session, index)
        for index in range(whole.job_count)
    )
    transfers = tuple(
        _query(Transfer, _structs.ScheduleTransfer(), core.session_transfer, session, index)
        for index in range(whole.transfer_count)
    )
    return Schedule(decode(whole.choice), whole.seconds, whole.period_seconds, jobs, transfers)


def read_memory_use(session: int) -> MemoryUse:
    use: MemoryUse = _query(MemoryUse, _structs.MemoryUse(), core.session_memory, session)
    return use
