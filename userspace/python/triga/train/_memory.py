# SPDX-License-Identifier: MIT
"""Arrays on their way to and from the library."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _arguments, _arrays
from .._errors import ArgumentTypeError, InvalidArgumentError
from .._structs import Shape
from .._types import code_of, dtype_of, make_shape
from . import _structs

FLOAT32 = np.dtype(np.float32)
MAX_UINT64 = 2**64 - 1
NUMBERS = (list, tuple, range, int, float)


def type_code(name: str, dtype: DTypeLike) -> int:
    try:
        code = code_of(np.dtype(dtype))
    except TypeError:
        code = None
    if code is None:
        raise ArgumentTypeError(f"{name}: Triga has no element type {dtype}")
    return code


def converted(name: str, value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """A dense array of `dtype`. Numbers may be rounded to a float, but not otherwise change."""
    if not isinstance(value, NUMBERS):
        value = _arrays.view(name, value)
        if value.dtype != dtype:
            value = _arrays.from_numbers(name, value, dtype)
    return _arrays.dense(name, value, dtype)


def as_it_is(name: str, value: Any) -> NDArray[Any]:
    """A dense array of its own type. Python's numbers become int64 or float32."""
    if not isinstance(value, NUMBERS):
        array = _arrays.view(name, value)
        return _arrays.dense(name, array, array.dtype.newbyteorder("="))
    try:
        dtype = np.asarray(value).dtype
    except ValueError as error:
        raise InvalidArgumentError(f"{name}: {error}") from None
    return _arrays.dense(name, value, dtype if dtype.kind in "bi" else FLOAT32)


def shaped(name: str, value: Any, dtype: np.dtype[Any], shape: Sequence[int]) -> NDArray[Any]:
    array = converted(name, value, dtype)
    if array.shape != tuple(shape):
        raise InvalidArgumentError(f"{name} must have the shape {tuple(shape)}, not {array.shape}")
    return array


def field_of(name: str, array: NDArray[Any]) -> _structs.Field:
    """It does not keep the array alive."""
    code = type_code(name, array.dtype)
    return _structs.Field(code, 0, make_shape(array.shape), array.ctypes.data)


def dims_of(shape: Shape) -> tuple[int, ...]:
    return tuple(shape.dims[: shape.rank])


def window(address: int, dtype: np.dtype[Any], shape: Sequence[int]) -> NDArray[Any]:
    """On the library's memory, which may not last. So users get only copies."""
    size = math.prod(shape) * dtype.itemsize
    if not size:
        return np.empty(shape, dtype)
    memory = memoryview((ctypes.c_char * size).from_address(address))
    return np.frombuffer(memory, dtype).reshape(shape)


def copy_of(field: _structs.Field) -> NDArray[Any]:
    return window(field.data, dtype_of(field.type), dims_of(field.shape)).copy()


def wide(name: str, value: int | None, lowest: int = 0) -> int:
    """For a field of 64 bits, in which 0 stands for None."""
    return 0 if value is None else _arguments.integer(name, value, lowest, MAX_UINT64)
