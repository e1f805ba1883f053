# SPDX-License-Identifier: MIT
"""The structs and enums of the headers for training. A test holds them to the compiler's."""

import ctypes
from ctypes import POINTER, c_char_p, c_double, c_float, c_size_t, c_void_p
from ctypes import c_int32 as i32
from ctypes import c_uint32 as u32
from ctypes import c_uint64 as u64

from .._structs import MAX_CHANNELS, MAX_RANK, Preprocess, RuntimeOptions, Shape, Sized, _fields

MAX_SPATIAL = 3
MAX_FIELDS = 8
OP_RESHAPE, OP_TRANSPOSE, OP_SLICE, OP_CONCAT, OP_GATHER = 1, 2, 3, 5, 7
OP_UNARY, OP_BINARY, OP_SELECT, OP_CAST, OP_REDUCE, OP_MATMUL = 9, 10, 11, 12, 15, 19
OP_SOFTMAX = 25
RESHAPE_TO, RESHAPE_KEEP_ZEROS, RESHAPE_SQUEEZE, RESHAPE_UNSQUEEZE = range(4)
REDUCE_SUM, REDUCE_MEAN, REDUCE_MAX, REDUCE_MIN = range(4)
CLIP = 1
ADD, SUB, MUL, DIV, MIN, MAX, POW, EQUAL, LESS, LESS_EQUAL = 1, 2, 3, 4, 5, 6, 8, 11, 12, 13
POOL_MAX, POOL_MEAN, POOL_MEAN_PADDED = range(3)
OPTIMISER_CUSTOM = RATE_CUSTOM = 3


class ReshapeAttrs(ctypes.Structure):
    _fields_ = _fields((u32, "mode"))


class TransposeAttrs(ctypes.Structure):
    _fields_ = _fields((i32, "rank"), (i32 * MAX_RANK, "perm"))


class ConcatAttrs(ctypes.Structure):
    _fields_ = _fields((i32, "axis"))


class GatherAttrs(ctypes.Structure):
    _fields_ = _fields((u32, "mode"), (i32, "axis batch_axes"), (u32, "no_negatives"))


class UnaryAttrs(ctypes.Structure):
    _fields_ = _fields((u32, "kind"), (c_float, "alpha beta"))


class BinaryAttrs(ctypes.Structure):
    _fields_ = _fields((u32, "kind"))


class CastAttrs(ctypes.Structure):
    _fields_ = _fields((u32, "type"))


class ReduceAttrs(ctypes.Structure):
    _fields_ = _fields((u32, "kind keep_axes last_index"))


class SoftmaxAttrs(ctypes.Structure):
    _fields_ = _fields((i32, "axis"), (u32, "log"))


class NetOptions(Sized):
    _fields_ = _fields((u64, "seed"), (c_char_p, "output"), (u64, "classes"))


class Parameter(Sized):
    _fields_ = _fields(
        (c_char_p, "name"),
        (c_void_p, "data value"),
        (u32, "is_statistic is_frozen"),
        (Shape, "shape"),
    )


class LayerOptions(Sized):
    _fields_ = _fields(
        (i32, "channels groups"),
        (i32 * MAX_SPATIAL, "kernel stride dilation padding extra"),
        (u32, "same no_bias"),
        (i32, "heads"),
        (u32, "causal"),
        (c_float, "epsilon momentum"),
        (u32, "reserved"),
    )


class Field(ctypes.Structure):
    _fields_ = _fields((u32, "type reserved"), (Shape, "shape"), (c_void_p, "data"))


class Batch(Sized):
    _fields_ = _fields(
        (POINTER(Field), "fields"), (c_size_t, "field_count"), (c_void_p, "name user")
    )


class Sample(Sized):
    _fields_ = _fields((POINTER(c_void_p), "fields"), (u64, "index epoch seed"))


class DatasetOptions(Sized):
    _fields_ = _fields(
        (POINTER(Field), "fields"), (c_size_t, "field_count"), (c_void_p, "read name release user")
    )


class FolderOptions(Sized):
    _fields_ = _fields(
        (POINTER(Preprocess), "preprocess"),
        (POINTER(c_char_p), "classes"),
        (c_size_t, "class_count"),
        (u32, "type layout"),
    )


class SplitOptions(Sized):
    _fields_ = _fields((u64, "seed count"), (c_double, "share"), (u32, "by_class reserved"))


class LoaderOptions(Sized):
    _fields_ = _fields(
        (u64, "seed"),
        (u32, "batch_size shuffle drop_last threads stored_layout flip shift layout"),
        (u32 * MAX_FIELDS, "types"),
        (c_float * MAX_CHANNELS, "mean scale"),
        (c_void_p, "transform user"),
    )


class LoaderPosition(Sized):
    _fields_ = _fields((u64, "epoch batch batches order"))


class Update(Sized):
    _fields_ = _fields(
        (c_char_p, "name"),
        (c_size_t, "count"),
        (c_void_p, "weights gradient state"),
        (u64, "step"),
        (c_double, "rate"),
    )


class TrainerOptions(Sized):
    _fields_ = _fields(
        (POINTER(RuntimeOptions), "runtime"),
        (c_void_p, "user update rate_at"),
        (u32, "optimiser schedule state_count strict"),
        (u64, "seed warmup_steps period"),
        (c_double, "factor rate momentum beta1 beta2 epsilon weight_decay clip_norm clip_value"),
    )


class Metrics(Sized):
    _fields_ = _fields((u64, "steps samples"), (c_double, "loss accuracy gradient_norm rate"))


class FitOptions(Sized):
    _fields_ = _fields(
        (c_char_p, "checkpoint"), (c_void_p, "progress user"), (u64, "epochs checkpoint_steps")
    )
