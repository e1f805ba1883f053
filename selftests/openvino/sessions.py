# SPDX-License-Identifier: MIT
"""Sessions on a named device, in this process."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_size_t, c_uint32, c_void_p, pointer, sizeof

import numpy as np
import onnx

from harness import Arrays
from library import infer, lib, model_of, succeed

NORMAL, HIGH, LOW = range(3)


class RuntimeOptions(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("devices", c_char_p)]


class SessionOptions(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("runtime", c_void_p),
        ("runtime_options", ctypes.POINTER(RuntimeOptions)),
        ("inputs", c_void_p),
        ("outputs", c_void_p),
        ("precision", c_uint32),
        ("memory", c_uint32),
        ("strict", c_uint32),
        ("cached_plans", c_uint32),
    ]


@contextmanager
def session_on(
    device: str, model: onnx.ModelProto, strict: bool = True, precision: int = NORMAL
) -> Iterator[c_void_p]:
    runtime = RuntimeOptions(sizeof(RuntimeOptions), device.encode())
    options = SessionOptions(
        sizeof(SessionOptions), None, pointer(runtime), precision=precision, strict=strict
    )
    session = c_void_p()
    with model_of(model.SerializeToString()) as loaded:
        succeed(lib.triga_session_create(loaded, byref(options), byref(session)))
    try:
        yield session
    finally:
        lib.triga_session_destroy(session)


def run_on(device: str, model: onnx.ModelProto, inputs: Arrays, **options) -> list[np.ndarray]:
    with session_on(device, model, **options) as session:
        return infer(session, inputs)
