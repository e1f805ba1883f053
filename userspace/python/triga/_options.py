# SPDX-License-Identifier: MIT
"""The options of sessions and runs."""

import dataclasses
import warnings
from collections.abc import Sequence
from ctypes import POINTER, c_int, pointer
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypedDict

from . import _arguments, _arrays, _structs
from ._arguments import Descriptor, File, Path
from ._errors import ArgumentTypeError, InvalidArgumentError
from ._runtime import Cores, Runtime, Wait
from ._steps import StepCallback

Precision: TypeAlias = Literal["normal", "high", "low"]
Memory: TypeAlias = Literal["normal", "low"]
Priority: TypeAlias = Literal["low", "normal", "high"]
Goal: TypeAlias = Literal["latency", "throughput"]
Mix: TypeAlias = Literal["auto", "order", "force"]
Providers: TypeAlias = Sequence[str | tuple[str, dict[str, Any]]]

ENUMS = {
    "precision": _arguments.numbered(Precision),
    "memory": _arguments.numbered(Memory),
    "priority": _arguments.numbered(Priority, -1),
    "mix": _arguments.numbered(Mix),
}
RUNTIME_FIELDS = ("devices", "threads", "cpus", "cores", "wait")


@dataclass(frozen=True)
class Pin:
    """Nodes that must run on `device`: `node`, or those from tensor `start` to tensor `end`."""

    device: str
    node: str | None = None
    start: str | None = None
    end: str | None = None

    def _struct(self) -> _structs.Pin:
        names = {"device": "device", "node": "node", "from": "start", "to": "end"}
        return _structs.Pin(
            **{
                theirs: _arguments.optional_text(f"a pin's {ours}", getattr(self, ours))
                for theirs, ours in names.items()
            }
        )


@dataclass(slots=True, kw_only=True)
class SessionOptions:
    """Those of `struct triga_session_options` and of a Runtime. None is the library's default."""

    devices: str | Sequence[str] | None = None
    threads: int | None = None
    cpus: str | None = None
    cores: Cores = "all"
    wait: Wait = "adaptive"
    runtime: Runtime | None = None
    """One to share, in place of the five fields above."""
    inputs: Sequence[str] | None = None
    """Inner tensors that the caller feeds."""
    outputs: Sequence[str] | None = None
    """Any tensors, in place of the model's outputs. Only what they need is run."""
    precision: Precision = "normal"
    memory: Memory = "normal"
    strict: bool = False
    """Fail rather than fall back to a device that is not listed."""
    cached_plans: int | None = None
    priority: Priority = "normal"
    job_us: int | None = None
    """Cut a device's work into jobs of about so many microseconds."""
    cache_dir: Path | None = None
    cache_data: bytes | None = None
    """From `InferenceSession.save_cache()`."""
    cache_mib: int | None = None
    no_cache: bool = False
    goal: Goal | None = None
    """Default: latency; throughput for a stream of several frames."""
    mix: Mix = "auto"
    mix_seed: int = 0
    trial_ms: int | None = None
    """About how long a new plan's alternatives may be timed. 0 trusts the cost model."""
    pins: Sequence[Pin] = ()
    loop_timeout: float | None = None
    """In seconds: how long a run may go on in a loop of the model."""

    @property
    def intra_op_num_threads(self) -> int:
        """ONNX Runtime's name for `threads`."""
        return self.threads or 0

    @intra_op_num_threads.setter
    def intra_op_num_threads(self, threads: int) -> None:
        self.threads = threads or None


class SessionKeywords(TypedDict, total=False):
    """The same, as keywords."""

    devices: str | Sequence[str] | None
    threads: int | None
    cpus: str | None
    cores: Cores
    wait: Wait
    runtime: Runtime | None
    inputs: Sequence[str] | None
    outputs: Sequence[str] | None
    precision: Precision
    memory: Memory
    strict: bool
    cached_plans: int | None
    priority: Priority
    job_us: int | None
    cache_dir: Path | None
    cache_data: bytes | None
    cache_mib: int | None
    no_cache: bool
    goal: Goal | None
    mix: Mix
    mix_seed: int
    trial_ms: int | None
    pins: Sequence[Pin]
    loop_timeout: float | None


def _devices_of(providers: Providers) -> list[str] | None:
    """As in ONNX Runtime, a provider that is not there is passed over with a warning."""
    devices = []
    for provider in _arguments.listed("providers", providers):
        name, settings = provider if isinstance(provider, tuple) else (provider, None)
        _arguments.text("each of providers", name)
        if name == "CPUExecutionProvider":
            name = "cpu"
        if name.endswith("ExecutionProvider"):
            warnings.warn(f"Triga has no {name}; see triga.get_devices()", stacklevel=4)
        elif settings:
            raise InvalidArgumentError(f"provider {name} takes no options; use SessionOptions")
        elif name not in devices:
            devices.append(name)
    return devices or None


def paired(
    providers: Providers | None, settings: Sequence[dict[str, Any]] | None
) -> Providers | None:
    """ONNX Runtime takes a provider's options in a pair with its name, or in a second list."""
    each = [] if settings is None else _arguments.listed("provider_options", settings)
    if not each:
        return providers
    names = [] if providers is None else _arguments.listed("providers", providers)
    if len(names) != len(each) or not all(isinstance(name, str) for name in names):
        raise InvalidArgumentError("provider_options needs a name in providers for each item")
    return list(zip(map(str, names), each, strict=True))


def merged(
    options: SessionOptions | None, providers: Providers | None, keywords: SessionKeywords
) -> SessionOptions:
    given = SessionOptions() if options is None else options
    _arguments.instance("sess_options", given, SessionOptions)
    if unknown := keywords.keys() - SessionKeywords.__annotations__.keys():
        known = ", ".join(SessionKeywords.__annotations__)
        raise ArgumentTypeError(f"there is no option {min(unknown)}; there are {known}")
    result = dataclasses.replace(given, **keywords)
    if providers is not None:
        if result.devices is not None:
            raise InvalidArgumentError("give providers or devices, not both")
        result.devices = _devices_of(providers)
    return result


def runtime_for(options: SessionOptions) -> Runtime:
    own = {name: getattr(options, name) for name in RUNTIME_FIELDS}
    if options.runtime is None:
        return Runtime(**own)
    for name, value in own.items():
        if value != getattr(SessionOptions(), name):
            raise InvalidArgumentError(f"{name} is the runtime's to decide, and one is given")
    return _arguments.instance("runtime", options.runtime, Runtime)


def session_struct(options: SessionOptions, runtime: Runtime) -> _structs.SessionOptions:
    """It must outlive the session, since it holds the cache's data."""
    pins = [
        _arguments.instance("each of pins", x, Pin) for x in _arguments.listed("pins", options.pins)
    ]
    struct = _structs.SessionOptions(
        runtime=runtime._handle,
        inputs=_arguments.texts("inputs", options.inputs),
        outputs=_arguments.texts("outputs", options.outputs),
        strict=bool(options.strict),
        no_cache=bool(options.no_cache),
        goal=_arguments.choice("goal", options.goal or "latency", _arguments.numbered(Goal)),
        mix_seed=_arguments.integer("mix_seed", options.mix_seed),
        loop_timeout_ns=_arguments.nanoseconds("loop_timeout", options.loop_timeout),
    )
    for name, choices in ENUMS.items():
        setattr(struct, name, _arguments.choice(name, getattr(options, name), choices))
    for name in ("cached_plans", "job_us", "cache_mib"):
        setattr(struct, name, _arguments.count(name, getattr(options, name)))
    if pins:
        pointers = (pointer(pin._struct()) for pin in pins)
        struct.pins = _structs.null_terminated(POINTER(_structs.Pin), pointers)
    if options.trial_ms is not None:
        struct.trial_ms = _arguments.integer("trial_ms", options.trial_ms, 0, 2**31 - 1) or -1
    if options.cache_dir is not None:
        struct.cache_dir = _arguments.path("cache_dir", options.cache_dir)
    if (data := options.cache_data) is not None:
        data = data if type(data) is bytes else _arrays.flat_bytes("cache_data", data).tobytes()
        struct.cache_data, struct.cache_bytes = data or None, len(data)
    return struct


@dataclass(slots=True, kw_only=True)
class RunOptions:
    before_step: StepCallback | None = None
    """Called with each Step, perhaps on a device's thread. What it raises, the run raises."""
    after_step: StepCallback | None = None
    timing: bool = False
    """Time each step, for `InferenceSession.get_steps()`."""
    fences: Sequence[File] = ()
    """The sync_files to wait for before any array is read."""
    fence_timeout: float | None = None
    """In seconds, for all of them."""


def snapshot(options: RunOptions) -> RunOptions:
    """A checked copy with fds of its own, for a run that may begin later."""
    _arguments.instance("run_options", options, RunOptions)
    for name in ("before_step", "after_step"):
        if (callback := getattr(options, name)) is not None and not callable(callback):
            raise _arguments.wrong_type(name, callback, "a function")
    fences = [Descriptor("fences", file) for file in _arguments.listed("fences", options.fences)]
    return dataclasses.replace(options, fences=fences)


def run_struct(fences: Sequence[File], timeout: float | None) -> _structs.RunOptions:
    fds = [_arguments.descriptor("fences", file) for file in _arguments.listed("fences", fences)]
    return _structs.RunOptions(
        sync_files=(c_int * len(fds))(*fds),
        sync_file_count=len(fds),
        timeout_ns=_arguments.nanoseconds("fence_timeout", timeout),
    )
