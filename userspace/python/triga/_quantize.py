# SPDX-License-Identifier: MIT
"""Quantising a model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from ctypes import POINTER, byref, c_void_p
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _arguments, _structs
from ._callbacks import PROGRESS, SAMPLE, Callbacks
from ._errors import Error
from ._feeds import Inputs
from ._library import decode, quant
from ._model import Model, ModelSource, as_model
from ._types import dtype_of

Mode: TypeAlias = Literal["int8", "weights_int8", "weights_int4", "weights_fp16"]
Calibration: TypeAlias = Literal["auto", "minmax", "percentile", "kl", "mse"]
Progress: TypeAlias = Callable[[str, int, int], object]


@dataclass(frozen=True)
class QuantizedLayer:
    """What has become of a node with weights. Errors are relative; NaN is "not measured"."""

    name: str
    type: str
    reason: str
    """Why it is wider than the mode would have it; else empty."""
    weights_dtype: np.dtype[Any]
    input_dtype: np.dtype[Any]
    weight_count: int
    weight_error: float
    error: float
    """Of its result, when it is given the float model's tensors."""
    sensitivity: float
    """The error of the outputs when it alone is quantised."""


@dataclass(frozen=True)
class QuantizeReport:
    error: float
    """The largest of the outputs' errors on the samples."""
    max_error: float
    layers: tuple[QuantizedLayer, ...]


def _read_report(report: _structs.QuantizeReport) -> QuantizeReport:
    layers = tuple(
        QuantizedLayer(
            name=decode(layer.name),
            type=decode(layer.type),
            reason=decode(layer.reason),
            weights_dtype=dtype_of(layer.weights_type),
            input_dtype=dtype_of(layer.input_type),
            weight_count=layer.weight_count,
            weight_error=layer.weight_error,
            error=layer.error,
            sensitivity=layer.sensitivity,
        )
        for layer in (report.layers[index].contents for index in range(report.layer_count))
    )
    return QuantizeReport(report.error, report.max_error, layers)


def _write_sample(samples: Sequence[Any], index: int, session: int) -> None:
    inputs, feeds = Inputs(session), samples[index]
    try:
        if not isinstance(feeds, Mapping):
            if len(inputs.by_name) != 1:
                raise _arguments.wrong_type("with several inputs, it", feeds, "a dict")
            feeds = dict.fromkeys(inputs.by_name, feeds)
        inputs.write(feeds)
    except Error as error:
        raise type(error)(f"sample {index}: {error}", error.errno) from None


def quantize(
    model: Model | ModelSource,
    samples: Iterable[Any] = (),
    *,
    mode: Mode = "int8",
    method: Calibration = "auto",
    percentile: float | None = None,
    max_error: float | None = None,
    block_size: int | None = None,
    bias_correction: bool = True,
    keep_float: Sequence[str] | None = None,
    devices: str | Sequence[str] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> tuple[Model, QuantizeReport]:
    """A quantised copy with the same inputs and outputs, and what was done.

    A sample is a dict of feeds, or the feed of the only input; "int8" needs some. A Sequence is
    read when needed, several times. Layers stay in float until the outputs' error is within
    `max_error`: by default 0.2 with samples. `progress` gets a stage, its steps done, and all.
    The result obeys the quantisation scheme of `devices`, which need not be present.
    """
    source = as_model(model)
    if isinstance(samples, Mapping):
        raise _arguments.wrong_type("samples", samples, "a list of feeds")
    if isinstance(samples, str | bytes) or not isinstance(samples, Sequence):
        samples = _arguments.listed("samples", samples)
    # Also without `progress`, since each call lets Python see a Ctrl-C.
    reporter = (lambda stage, done, total: None) if progress is None else progress
    callbacks = Callbacks(partial(_write_sample, samples), reporter)
    options = _structs.QuantizeOptions(
        mode=_arguments.choice("mode", mode, _arguments.numbered(Mode)),
        method=_arguments.choice("method", method, _arguments.numbered(Calibration)),
        sample_count=len(samples),
        sample=SAMPLE if len(samples) else None,
        progress=PROGRESS,
        user=callbacks.user,
        percentile=_arguments.positive("percentile", percentile),
        max_error=_arguments.positive("max_error", max_error),
        block_size=_arguments.count("block_size", block_size),
        no_bias_correction=not bias_correction,
        keep_float=_arguments.texts("keep_float", keep_float),
        threads=_arguments.count("threads", threads),
        devices=_arguments.device_list(devices),
    )
    handle, report = c_void_p(), POINTER(_structs.QuantizeReport)()
    result = quant.model_quantize(source._handle, byref(options), byref(handle), byref(report))
    if result:
        callbacks.raise_error()
    try:
        return Model.__new__(Model)._own(result, handle), _read_report(report.contents)
    finally:
        quant.quantize_report_destroy(report)
