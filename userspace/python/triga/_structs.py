# SPDX-License-Identifier: MIT
"""The structs and enums of the public headers. A test holds them to the compiler's."""

import ctypes
from collections.abc import Iterable
from ctypes import POINTER, c_char_p, c_double, c_float, c_int, c_size_t, c_void_p
from ctypes import c_int32 as i32
from ctypes import c_int64 as i64
from ctypes import c_uint32 as u32
from ctypes import c_uint64 as u64
from typing import Any

MAX_RANK = 8
MAX_PLANES = 4
MAX_CHANNELS = 4
IMAGE_DMABUF = 1
IMAGE_FENCE = 2
LAYOUT_DECLARED, NCHW, NHWC, NC4HW4 = range(4)


def _fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


class Sized(ctypes.Structure):
    """A struct that starts with its size, as all subclasses do."""

    _fields_ = [("size", c_size_t)]

    def __init__(self, **fields: Any) -> None:
        super().__init__(ctypes.sizeof(self), **fields)


def null_terminated(kind: Any, items: Iterable[Any]) -> Any:
    listed = [*items, None]
    return (kind * len(listed))(*listed)


class Shape(ctypes.Structure):
    _fields_ = _fields((i32, "rank reserved"), (i64 * MAX_RANK, "dims"))


class ModelOptions(Sized):
    _fields_ = _fields(
        (c_char_p, "name"), (u32, "borrow verify"), (c_char_p, "weights signature blob")
    )


class AheadOptions(Sized):
    _fields_ = _fields(
        (c_char_p, "device target"),
        (c_void_p, "shapes"),
        (c_size_t, "shape_count"),
        (u32, "precision job_us strict reserved"),
    )


class Compiled(Sized):
    _fields_ = _fields(
        (c_void_p, "graph"),
        (c_char_p, "problem device target"),
        (u32, "precision reserved"),
        (u64, "bytes"),
    )


class SaveOptions(Sized):
    _fields_ = _fields((u32, "keep_tensors reserved"))


class DeviceInfo(Sized):
    _fields_ = _fields(
        (ctypes.c_char * 32, "name"),
        (ctypes.c_char * 128, "description features"),
        (u32, "kind flags units reserved"),
        (ctypes.c_char * 128, "version"),
    )


class MissingDevice(Sized):
    _fields_ = _fields((ctypes.c_char * 32, "name"), (ctypes.c_char * 1024, "reason"))


class RuntimeOptions(Sized):
    _fields_ = _fields(
        (c_char_p, "devices cpus"), (u32, "threads cores wait reserved"), (c_void_p, "contexts")
    )


class Pin(Sized):
    _fields_ = _fields((c_char_p, "device node from to"))


class SessionOptions(Sized):
    _fields_ = _fields(
        (c_void_p, "runtime runtime_options"),
        (POINTER(c_char_p), "inputs outputs"),
        (u32, "precision memory strict cached_plans"),
        (i32, "priority"),
        (u32, "job_us"),
        (c_char_p, "cache_dir cache_data"),
        (c_size_t, "cache_bytes"),
        (u32, "cache_mib no_cache goal mix mix_seed"),
        (i32, "trial_ms"),
        (POINTER(POINTER(Pin)), "pins"),
        (i64, "loop_timeout_ns"),
    )


class RunOptions(Sized):
    _fields_ = _fields(
        (POINTER(c_int), "sync_files"), (c_size_t, "sync_file_count"), (i64, "timeout_ns")
    )


class StreamOptions(Sized):
    _fields_ = _fields((POINTER(SessionOptions), "session"), (u32, "frames keep_goal"))


class MemoryUse(Sized):
    _fields_ = _fields((u64, "weights scratch tensors plans plan_count device"))


class Schedule(Sized):
    _fields_ = _fields(
        (c_size_t, "job_count transfer_count"),
        (c_char_p, "choice"),
        (c_double, "seconds period_seconds"),
    )


class ScheduleJob(Sized):
    _fields_ = _fields(
        (c_char_p, "device"),
        (c_size_t, "first_step step_count"),
        (c_double, "start_seconds seconds"),
    )


class ScheduleTransfer(Sized):
    _fields_ = _fields((c_char_p, "name"), (u64, "bytes"), (c_size_t, "from_job to_job"))


class Matrix(ctypes.Structure):
    _fields_ = _fields((c_double * 9, "m"))


class Plane(ctypes.Structure):
    _fields_ = _fields(
        (c_void_p, "data"),
        (c_size_t, "bytes"),
        (u64, "offset stride"),
        (i32, "fd"),
        (u32, "reserved"),
    )


class Image(Sized):
    _fields_ = _fields(
        (u32, "format width height encoding flags plane_count"),
        (u64, "modifier"),
        (i32, "fence fence_timeout_ms"),
        (Plane * MAX_PLANES, "planes"),
    )


class Rect(ctypes.Structure):
    _fields_ = _fields((u32, "x y width height"))


class Preprocess(Sized):
    _fields_ = _fields(
        (Rect, "crop"),
        (u32, "rotate flip"),
        (POINTER(Matrix), "warp"),
        (u32, "fit sampling border channels width height"),
        (c_float * MAX_CHANNELS, "fill mean scale"),
    )


class Mapping(Sized):
    _fields_ = _fields((Matrix, "to_source"), (Rect, "source"), (u32, "width height"))


class Array(Sized):
    _fields_ = _fields(
        (c_void_p, "data"),
        (c_size_t, "bytes"),
        (u32, "type layout channels height width reserved"),
    )


class Level(Sized):
    _fields_ = _fields(
        (u32, "stride anchor_count"),
        (POINTER(c_float), "anchors"),
        (c_float, "reach"),
        (u32, "reserved"),
    )


class Head(Sized):
    _fields_ = _fields(
        (u32, "kind flags scores"),
        (c_float, "threshold"),
        (u32, "width height classes extras item bins"),
        (POINTER(Level), "levels"),
        (c_size_t, "level_count"),
        (c_void_p, "priors"),
        (c_size_t, "prior_count"),
        (c_float * 4, "variances"),
    )


class HeadOutput(Sized):
    _fields_ = _fields(
        (c_void_p, "tensor data"),
        (c_size_t, "bytes"),
        (Shape, "shape"),
        (u32, "type layout"),
        (c_float, "scale"),
        (i32, "zero_point"),
    )


class Suppression(Sized):
    _fields_ = _fields((c_float, "overlap"), (u32, "flags"), (c_size_t, "limit"))


class QuantizeOptions(Sized):
    _fields_ = _fields(
        (u32, "mode method"),
        (c_size_t, "sample_count"),
        (c_void_p, "sample sample_name progress user"),
        (c_double, "percentile max_error"),
        (u32, "block_size no_bias_correction"),
        (POINTER(c_char_p), "keep_float"),
        (u32, "threads reserved"),
        (c_char_p, "devices"),
    )


class QuantizeLayer(Sized):
    _fields_ = _fields(
        (c_char_p, "name type reason"),
        (u32, "weights_type input_type"),
        (u64, "weight_count"),
        (c_double, "weight_error error sensitivity"),
    )


class QuantizeReport(Sized):
    _fields_ = _fields(
        (c_double, "error max_error"),
        (c_size_t, "layer_count"),
        (POINTER(POINTER(QuantizeLayer)), "layers"),
    )
