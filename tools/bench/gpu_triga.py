# SPDX-License-Identifier: MIT
"""Triga through ctypes, so that it is called from Python as its peers are."""

import ctypes
from ctypes import byref, c_bool, c_char, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from engines import Array
from gpu_worker import Case, EngineError, Setting

DEVICE_SOFTWARE = 1
PRECISION_NORMAL, PRECISION_LOW = 0, 2
LAYOUT_DECLARED = 0

# The result, and then the parameters.
SIGNATURES: dict[str, list[Any]] = {
    "error": [c_char_p],
    "device_query": [c_int, c_uint32, c_void_p],
    "model_open": [c_int, c_char_p, c_void_p, c_void_p],
    "session_create": [c_int, c_void_p, c_void_p, c_void_p],
    "session_input_at": [c_void_p, c_void_p, c_size_t],
    "session_output_at": [c_void_p, c_void_p, c_size_t],
    "session_run": [c_int, c_void_p],
    "session_set_timing": [None, c_void_p, c_bool],
    "session_step_count": [c_size_t, c_void_p],
    "session_step": [c_void_p, c_void_p, c_size_t],
    "step_nanoseconds": [c_int64, c_void_p],
    "tensor_write": [c_int, c_void_p, c_void_p, c_size_t, c_int],
    "tensor_read": [c_int, c_void_p, c_void_p, c_size_t, c_int],
}


# The first fields of the public structs, which begin with their size.
class DeviceInfo(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("name", c_char * 32),
        ("description", c_char * 128),
        ("features", c_char * 128),
        *((name, c_uint32) for name in ["kind", "flags", "units", "reserved"]),
        ("version", c_char * 128),
    ]


class RuntimeOptions(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("devices", c_char_p),
        ("cpus", c_char_p),
        *((name, c_uint32) for name in ["threads", "cores", "wait", "reserved"]),
    ]


class SessionOptions(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        *((name, c_void_p) for name in ["runtime", "runtime_options", "inputs", "outputs"]),
        *((name, c_uint32) for name in ["precision", "memory", "strict", "cached_plans"]),
    ]


class Device(NamedTuple):
    name: str
    description: str
    software: bool


def load(library: Path) -> ctypes.CDLL:
    lib = ctypes.CDLL(str(library))
    for name, types in SIGNATURES.items():
        function = getattr(lib, f"triga_{name}")
        function.restype, function.argtypes = types[0], types[1:]
    return lib


def list_devices(library: Path) -> list[Device]:
    lib = load(library)
    info = DeviceInfo(ctypes.sizeof(DeviceInfo))
    devices: list[Device] = []
    while not lib.triga_device_query(len(devices), byref(info)):
        software = bool(info.flags & DEVICE_SOFTWARE)
        devices.append(Device(info.name.decode(), info.description.decode(), software))
    return devices


class Session:
    def __init__(self, library: Path, device: str, case: Case) -> None:
        self.lib = load(library)
        self.x = case.array("input")
        self.y = np.full_like(case.array("expected"), np.nan)
        runtime = RuntimeOptions(ctypes.sizeof(RuntimeOptions), device.encode())
        options = SessionOptions(
            size=ctypes.sizeof(SessionOptions),
            runtime_options=ctypes.addressof(runtime),
            precision=PRECISION_LOW if case.half else PRECISION_NORMAL,
            strict=1,
        )
        model, self.handle = c_void_p(), c_void_p()
        self.check(self.lib.triga_model_open(bytes(case.model), None, byref(model)))
        self.check(self.lib.triga_session_create(model, byref(options), byref(self.handle)))
        source = self.lib.triga_session_input_at(self.handle, 0)
        result = self.lib.triga_session_output_at(self.handle, 0)
        self.write = (source, self.x.ctypes.data, self.x.nbytes, LAYOUT_DECLARED)
        self.read = (result, self.y.ctypes.data, self.y.nbytes, LAYOUT_DECLARED)

    def check(self, code: int) -> None:
        if code:
            raise EngineError(self.lib.triga_error().decode(errors="replace"))

    def frame(self) -> Array:
        self.check(self.lib.triga_tensor_write(*self.write))
        self.check(self.lib.triga_session_run(self.handle))
        self.check(self.lib.triga_tensor_read(*self.read))
        return self.y

    def device_ms(self) -> float:
        """The sum of the times that `triga bench --ops` shows."""
        self.lib.triga_session_set_timing(self.handle, True)
        self.check(self.lib.triga_session_run(self.handle))
        count = self.lib.triga_session_step_count(self.handle)
        steps = (self.lib.triga_session_step(self.handle, index) for index in range(count))
        total: int = sum(max(self.lib.triga_step_nanoseconds(step), 0) for step in steps)
        if not total:
            raise EngineError("the device does not time its steps")
        return total / 1e6


def open_triga(library: Path, device: str, by_device_clock: bool, case: Case) -> list[Setting]:
    session = Session(library, device, case)
    return [Setting("default", session.frame, session.device_ms if by_device_clock else None)]
