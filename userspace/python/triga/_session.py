# SPDX-License-Identifier: MIT
"""A session, in the manner of ONNX Runtime's."""

import ctypes
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import addressof, byref, c_size_t, c_void_p
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeAlias, Unpack

from numpy.typing import NDArray

from . import _arguments, _options, _steps
from ._callbacks import AFTER_STEP, BEFORE_STEP, Callbacks
from ._engine import Engine, Signature, make_ports
from ._feeds import Feeds, Inputs, as_dict
from ._future import RunFuture
from ._library import check, core, forward_log
from ._model import Model, ModelSource, NodeArg, as_model
from ._options import Providers, RunOptions, SessionKeywords, SessionOptions
from ._runtime import Runtime
from ._steps import MemoryUse, Schedule, Step, Watcher
from ._types import check_rank, read_shape

RunCallback: TypeAlias = Callable[[list[NDArray[Any]], Any, str], object]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    producer_version: str
    description: str
    custom_metadata_map: dict[str, str]


def _metadata(model: Model) -> ModelMetadata:
    """ONNX's importer gives the model's own fields, then the opset, and then the custom pairs."""
    notes = model._notes()
    keys = [key for key, _ in notes]
    first_custom = keys.index("opset") + 1 if "opset" in keys else 0
    own = dict(notes[:first_custom]) if first_custom else model.metadata
    fields = (own.get(key, "") for key in ("producer", "producer_version", "description"))
    name, version, description = fields
    return ModelMetadata(name, version, description, dict(notes[first_custom:]))


class InferenceSession:
    """Runs a model, which is a Model or what one is made of. Calls from several threads take turns.

    `providers` are device names, the preferred one first; "CPUExecutionProvider" means "cpu".
    The keywords are the fields of SessionOptions, and take the place of those in `sess_options`.
    """

    def __init__(
        self,
        path_or_bytes: Model | ModelSource,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[dict[str, Any]] | None = None,
        **options: Unpack[SessionKeywords],
    ) -> None:
        providers = _options.paired(providers, provider_options)
        chosen = _options.merged(sess_options, providers, options)
        self._model = as_model(path_or_bytes)
        self._runtime: Runtime | None = _options.runtime_for(chosen)
        has_threads = any(device.kind != "cpu" for device in self._runtime.devices)
        struct, handle = _options.session_struct(chosen, self._runtime), c_void_p()
        check(core.session_create(self._model._handle, byref(struct), byref(handle)))
        engine = Engine(handle, core.session_destroy, kept=struct, has_threads=has_threads)
        self._engine = engine
        weakref.finalize(self, engine.close)
        self._inputs = Inputs(engine.handle)
        self._signature = Signature(self._model, engine.handle, self._inputs, chosen.outputs or ())
        self._ports = make_ports(engine.handle, self._inputs)
        engine.ports = (self._ports,)
        self._workers: dict[int, ThreadPoolExecutor] = {}

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feeds,
        run_options: RunOptions | None = None,
    ) -> list[NDArray[Any]]:
        """The named outputs, or all for None, in new arrays.

        A feed is an array, a DLPack tensor, a buffer, a list of numbers, an Image, a list of them
        or an ImageInput. A contiguous array is read where it lies.
        """
        engine = self._engine
        wanted = (
            self._signature.all if output_names is None else self._signature.indices(output_names)
        )
        feeds = input_feed if type(input_feed) is dict else as_dict(input_feed)
        if engine.watcher:
            engine.refuse_callback()
        if run_options is not None:
            return self._run_with(_options.snapshot(run_options), wanted, feeds)
        try:
            with engine.lock:
                if engine.closed or engine.in_call:
                    engine.check_free()
                return self._ports.run(feeds, wanted, 0)
        finally:
            forward_log()

    def _run_with(
        self, options: RunOptions, wanted: tuple[int, ...], feeds: dict[str, Any]
    ) -> list[NDArray[Any]]:
        waits = _options.run_struct(options.fences, options.fence_timeout)
        watcher, before, after = Watcher(), options.before_step, options.after_step
        callbacks = Callbacks(partial(watcher.show, before), partial(watcher.show, after))
        addresses = None if before is None else BEFORE_STEP, None if after is None else AFTER_STEP
        with self._engine.held() as session:
            try:
                self._engine.watcher = watcher
                core.session_set_timing(session, bool(options.timing))
                core.session_set_callbacks(session, *addresses, callbacks.user)
                return self._ports.run(feeds, wanted, addressof(waits) if options.fences else 0)
            finally:
                core.session_set_callbacks(session, None, None, None)
                core.session_set_timing(session, False)
                self._engine.watcher = None
                callbacks.raise_error()

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feeds,
        callback: RunCallback | None = None,
        user_data: Any = None,
        run_options: RunOptions | None = None,
    ) -> RunFuture:
        """Queues a run. Leave the feeds' memory unchanged until it has ended.

        As in ONNX Runtime, `callback` gets the outputs, `user_data` and an error's text or "".
        """
        self._engine.check_open()
        if callback is not None and not callable(callback):
            raise _arguments.wrong_type("callback", callback, "a function")
        wanted, feeds = self._signature.indices(output_names), as_dict(input_feed)
        options = _options.snapshot(RunOptions() if run_options is None else run_options)
        future = RunFuture(self._engine)
        if callback is not None:
            future.add_done_callback(lambda _: _report(future, callback, user_data))
        # The child of a fork lacks its parent's thread.
        worker = self._workers.setdefault(os.getpid(), ThreadPoolExecutor(1, "triga-run"))
        worker.submit(future._work, lambda: self._run_with(options, wanted, feeds))
        return future

    def cancel(self) -> None:
        """Lets the run in progress, if any, start no further job. It raises CancelledError."""
        self._engine.cancel()

    def close(self) -> None:
        """Cancels a run in progress, waits for its end, and frees the session."""
        self._engine.close()
        self._runtime = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a session cannot be copied or pickled")

    @property
    def model(self) -> Model:
        return self._model

    @property
    def runtime(self) -> Runtime:
        """Which other sessions may be given."""
        runtime = self._runtime
        self._engine.check_open()
        assert runtime
        return runtime

    def get_inputs(self) -> list[NodeArg]:
        return list(self._signature.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._signature.outputs)

    def get_modelmeta(self) -> ModelMetadata:
        return _metadata(self._model)

    def get_providers(self) -> list[str]:
        """The names of the runtime's devices."""
        return [device.name for device in self.runtime.devices]

    def prepare(
        self, shapes: Mapping[str, Sequence[int]] | None = None
    ) -> dict[str, tuple[int | None, ...] | None]:
        """Plans for inputs of these shapes now, and not in the first run. Gives the outputs'.

        A dimension that depends on data is None, or that of the last run if no shape has changed.
        """
        with self._engine.held() as session:
            for name, shape in as_dict(shapes or {}).items():
                input = self._inputs.find(name)
                dims = _arguments.listed(f"{input.place}: its shape", shape)
                check_rank(input.place, len(dims))
                what = f"{input.place}: a dimension"
                self._inputs.resize(input, [_arguments.integer(what, x, 0, 2**62) for x in dims])
            check(core.session_prepare(session))
            return {
                output.name: read_shape(core.tensor_shape(core.session_output_at(session, index)))
                for index, output in enumerate(self._signature.outputs)
            }

    def _planned(self, session: int) -> int:
        if not core.session_step_count(session):
            check(core.session_prepare(session))
        return session

    def get_steps(self) -> list[Step]:
        """Those of the last run or prepare(). Without one, it plans."""
        with self._engine.held() as session:
            return _steps.read_steps(self._planned(session))

    def get_schedule(self) -> Schedule:
        """Their jobs and predicted times. It calibrates the devices whose speed is not known."""
        with self._engine.held() as session:
            return _steps.read_schedule(self._planned(session))

    def get_memory_use(self) -> MemoryUse:
        with self._engine.held() as session:
            return _steps.read_memory_use(session)

    def trim(self, level: int = 100) -> None:
        """Frees that percentage of the unused plans; from 50, scratch; at 100, all that it can."""
        with self._engine.held() as session:
            check(core.session_trim(session, _arguments.integer("level", level, 0, 100)))

    def save_cache(self) -> bytes:
        """What devices have compiled, for `cache_data`. The CPU's weights go to the folder."""
        size = c_size_t()
        with self._engine.held() as session:
            check(core.session_save_cache(session, None, 0, byref(size)))
            data = ctypes.create_string_buffer(size.value)
            check(core.session_save_cache(session, data, size.value, byref(size)))
        return data.raw[: size.value]


def _report(future: RunFuture, callback: RunCallback, user_data: Any) -> None:
    if future.cancelled():
        callback([], user_data, "the run was cancelled")
    elif error := future.exception():
        callback([], user_data, str(error) or repr(error))
    else:
        callback(future.result(), user_data, "")
