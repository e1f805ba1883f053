# SPDX-License-Identifier: MIT
"""Element types and shapes, between the library and NumPy."""

import functools
import importlib
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _structs
from ._errors import InvalidArgumentError
from ._library import core, decode

ONNX_NAMES = {
    "float32": "float",
    "float64": "double",
    "float8_e8m0fnu": "float8e8m0",
    "float4_e2m1fn": "float4e2m1",
    "float6_e2m3fn": "float6e2m3",
    "float6_e3m2fn": "float6e3m2",
}


@functools.cache
def dtype_named(name: str) -> np.dtype[Any]:
    """Most programs need no type of ml_dtypes, and are spared its import."""
    module = np if hasattr(np, name) else importlib.import_module("ml_dtypes")
    dtype: np.dtype[Any] = np.dtype(getattr(module, name))
    return dtype


def dtype_of(code: int) -> np.dtype[Any]:
    name = decode(core.type_name(code))
    return np.dtype(np.bool_) if name == "bool" else dtype_named(name)


@functools.cache
def code_of(dtype: np.dtype[Any]) -> int | None:
    for code in itertools.count(1):
        name = decode(core.type_name(code))
        if name == dtype.name and dtype.isnative:
            return code
        if name == "unknown":
            break
    return None


def onnx_type(dtype: np.dtype[Any]) -> str:
    return f"tensor({ONNX_NAMES.get(dtype.name, dtype.name.replace('_', ''))})"


def read_shape(pointer: Any) -> tuple[int | None, ...] | None:
    """None stands for a rank or a dimension that is not known."""
    shape = pointer.contents
    if shape.rank < 0:
        return None
    return tuple(None if dim < 0 else dim for dim in shape.dims[: shape.rank])


def check_rank(name: str, rank: int) -> None:
    if rank > _structs.MAX_RANK:
        raise InvalidArgumentError(f"{name} has {rank} axes, but the limit is {_structs.MAX_RANK}")


def make_shape(dims: Sequence[int]) -> _structs.Shape:
    return _structs.Shape(len(dims), 0, tuple(dims))
