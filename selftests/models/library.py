# SPDX-License-Identifier: MIT
"""libtriga through ctypes, for what one run of the command cannot show."""

import ctypes
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

from harness import BUILD

DECLARED, NCHW, NHWC = range(3)


class Shape(ctypes.Structure):
    _fields_ = [("rank", c_int32), ("reserved", c_int32), ("dims", c_int64 * 8)]


class Source(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("data", c_char_p), ("bytes", c_size_t)]
    _fields_ += [(name, c_char_p) for name in ("path", "weights", "signature")]


class Importer(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("abi", c_int32),
        ("flags", c_int32),
        ("name", c_char_p),
        ("recognise", ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.POINTER(Source))),
        ("read", c_void_p),
        ("op_name", ctypes.CFUNCTYPE(c_char_p, c_size_t)),
    ]


class RuntimeOptions(ctypes.Structure):
    """Of this struct and the next only the start, which is as valid as the whole."""

    _fields_ = [("size", c_size_t), ("devices", c_char_p), ("cpus", c_char_p)]
    _fields_ += [("threads", c_int32), ("cores", c_int32)]


class SessionOptions(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("runtime", c_void_p)]
    _fields_ += [("runtime_options", ctypes.POINTER(RuntimeOptions))]


SIGNATURES = {
    "error": [c_char_p],
    "type_name": [c_char_p, c_int],
    "model_open": [c_int, c_char_p, c_void_p, c_void_p],
    "model_load": [c_int, c_char_p, c_size_t, c_void_p, c_void_p],
    "model_save": [c_int, c_void_p, c_char_p, c_void_p],
    "model_destroy": [None, c_void_p],
    "model_graph": [c_void_p, c_void_p],
    "graph_find": [c_void_p, c_void_p, c_char_p],
    "value_layout": [c_int, c_void_p],
    "session_create": [c_int, c_void_p, c_void_p, c_void_p],
    "session_destroy": [None, c_void_p],
    "session_input": [c_void_p, c_void_p, c_char_p],
    "session_input_count": [c_size_t, c_void_p],
    "session_input_at": [c_void_p, c_void_p, c_size_t],
    "session_output_count": [c_size_t, c_void_p],
    "session_output_at": [c_void_p, c_void_p, c_size_t],
    "session_run": [c_int, c_void_p],
    "session_step_count": [c_size_t, c_void_p],
    "session_step": [c_void_p, c_void_p, c_size_t],
    "step_kernel": [c_char_p, c_void_p],
    "step_output": [c_void_p, c_void_p, c_size_t],
    "tensor_type": [c_int, c_void_p],
    "tensor_shape": [ctypes.POINTER(Shape), c_void_p],
    "tensor_name": [c_char_p, c_void_p],
    "tensor_bytes": [c_size_t, c_void_p, c_int],
    "tensor_resize": [c_int, c_void_p, c_void_p],
    "tensor_write": [c_int, c_void_p, c_void_p, c_size_t, c_int],
    "tensor_read": [c_int, c_void_p, c_void_p, c_size_t, c_int],
}

lib = ctypes.CDLL(str(BUILD / "lib/libtriga.so"))
for name, types in SIGNATURES.items():
    function = getattr(lib, f"triga_{name}")
    function.restype, function.argtypes = types[0], types[1:]


class TrigaError(Exception):
    pass


def succeed(code: int) -> None:
    if code:
        raise TrigaError(lib.triga_error().decode(errors="replace"))


def importer(format: str) -> Importer:
    entry = ctypes.CDLL(str(BUILD / f"lib/triga/import-{format}.so")).triga_importer_entry
    entry.restype = ctypes.POINTER(Importer)
    return entry().contents


def recognises(format: str, data: bytes) -> bool:
    return importer(format).recognise(Source(ctypes.sizeof(Source), data, len(data)))


@contextmanager
def model_of(source: Path | bytes) -> Iterator[c_void_p]:
    model = c_void_p()
    if isinstance(source, Path):
        succeed(lib.triga_model_open(bytes(source), None, byref(model)))
    else:
        succeed(lib.triga_model_load(source, len(source), None, byref(model)))
    try:
        yield model
    finally:
        lib.triga_model_destroy(model)


def on_cpu(threads: int = 0) -> SessionOptions:
    runtime = RuntimeOptions(ctypes.sizeof(RuntimeOptions), b"cpu", None, threads)
    return SessionOptions(ctypes.sizeof(SessionOptions), None, ctypes.pointer(runtime))


@contextmanager
def session_of(source: Path | bytes, options: SessionOptions | None = None) -> Iterator[c_void_p]:
    session = c_void_p()
    with model_of(source) as model:
        succeed(lib.triga_session_create(model, options and byref(options), byref(session)))
    try:
        yield session
    finally:
        lib.triga_session_destroy(session)


def read(tensor: int) -> np.ndarray:
    shape = lib.triga_tensor_shape(tensor).contents
    dtype = lib.triga_type_name(lib.triga_tensor_type(tensor)).decode()
    array = np.empty(shape.dims[: shape.rank], dtype)
    succeed(lib.triga_tensor_read(tensor, array.ctypes.data, array.nbytes, DECLARED))
    return array


def infer(session: c_void_p, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    for name, array in inputs.items():
        tensor = lib.triga_session_input(session, name.encode())
        succeed(lib.triga_tensor_resize(tensor, byref(Shape(array.ndim, 0, array.shape))))
        dense = np.ascontiguousarray(array)
        succeed(lib.triga_tensor_write(tensor, dense.ctypes.data, array.nbytes, DECLARED))
    succeed(lib.triga_session_run(session))
    count = lib.triga_session_output_count(session)
    return [read(lib.triga_session_output_at(session, index)) for index in range(count)]


def steps(session: c_void_p) -> Iterator[tuple[str, int]]:
    """The kernel of each step of the last run, and the elements of its first output."""
    for index in range(lib.triga_session_step_count(session)):
        step = lib.triga_session_step(session, index)
        shape = lib.triga_tensor_shape(lib.triga_step_output(step, 0)).contents
        yield lib.triga_step_kernel(step).decode(), int(np.prod(shape.dims[: shape.rank]))
