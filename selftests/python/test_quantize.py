# SPDX-License-Identifier: MIT
"""Quantising from Python."""

import ctypes
import errno
import functools
import signal

import numpy as np
import pytest

import triga
from small_models import convolutions, floats, reference

SAMPLES = [floats(1, 3, 16, 16, seed=seed) for seed in range(6)]


def error_on(model, x):
    (ours,) = triga.InferenceSession(model).run(None, {"x": x})
    (theirs,) = reference(convolutions(), {"x": x})
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


@pytest.mark.parametrize("samples", [SAMPLES, np.stack(SAMPLES), ({"x": x} for x in SAMPLES)])
def test_int8(samples, tmp_path):
    calls = []
    model, report = triga.quantize(convolutions(), samples, progress=lambda *x: calls.append(x))
    model.save(tmp_path / "int8.triga")
    assert 1e-4 < error_on(tmp_path / "int8.triga", SAMPLES[0]) < 0.05
    layers = [(x.name, x.weights_dtype, x.weight_count) for x in report.layers]
    assert layers == [("first", np.int8, 16 * 27), ("second", np.int8, 8 * 16)]
    assert 0 < report.error < report.max_error == 0.2
    assert calls and all(stage and done <= total for stage, done, total in calls)


def test_weights_alone_and_a_layer_kept():
    model, report = triga.quantize(convolutions(), mode="weights_fp16", keep_float=["second"])
    assert [layer.weights_dtype for layer in report.layers] == [np.float16, np.float32]
    assert 1e-5 < error_on(model, SAMPLES[0]) < 1e-3


def test_images_as_samples():
    pixels = np.random.default_rng(0).integers(0, 256, (4, 16, 16, 3), np.uint8)
    feeds = [triga.ImageInput(triga.Image(x), triga.Preprocess(scale=1 / 255)) for x in pixels]
    model, _ = triga.quantize(convolutions(), feeds, method="percentile", percentile=100)
    assert error_on(model, np.float32(pixels[:1].transpose(0, 3, 1, 2) / 255)) < 0.05


def test_errors():
    with pytest.raises(ValueError) as caught:
        triga.quantize(convolutions())
    assert caught.value.errno == errno.ENODATA
    with pytest.raises(ValueError, match='sample 1: .*"x": it is missing'):
        triga.quantize(convolutions(), [SAMPLES[0], {}])
    with pytest.raises(TypeError, match="sample 0: .*not float64"):
        triga.quantize(convolutions(), np.float64(SAMPLES))
    with pytest.raises(ValueError, match="max_error must be positive"):
        triga.quantize(convolutions(), SAMPLES, max_error=0)
    with pytest.raises(ZeroDivisionError):
        triga.quantize(convolutions(), SAMPLES, progress=lambda *arguments: 1 / 0)


def test_an_interrupt_while_the_library_works():
    """This `progress` is not Python, so the signal is first seen as the next callback begins."""
    send = functools.partial(ctypes.CDLL(None)["raise"], signal.SIGUSR1)
    send.func.argtypes = [ctypes.c_int, *[ctypes.py_object] * 3]
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            triga.quantize(convolutions(), SAMPLES, progress=send)
    finally:
        signal.signal(signal.SIGUSR1, before)


@pytest.mark.parametrize("devices", ["cpu,reference", ["cpu", "reference"]])
def test_devices_reach_the_quantiser(devices):
    _, report = triga.quantize(convolutions(), SAMPLES, devices=devices)
    assert [layer.input_dtype for layer in report.layers] == [np.int8, np.int8]
    with pytest.raises(triga.Error, match='there is no device "absent"'):
        triga.quantize(convolutions(), SAMPLES, devices=["cpu", "absent"])
    with pytest.raises(triga.Error, match="only the mode int8 is made for devices"):
        triga.quantize(convolutions(), mode="weights_int8", devices=devices)
