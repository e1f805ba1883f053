# SPDX-License-Identifier: MIT
"""What callers give as arrays and buffers, as NumPy arrays: on the same memory where it can be."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import wrong_type
from ._dlpack import from_dlpack
from ._errors import ArgumentTypeError, InvalidArgumentError
from ._types import check_rank


def view(name: str, value: Any) -> NDArray[Any]:
    """Of anything that has an element type of its own."""
    try:
        if isinstance(value, np.ndarray | np.generic):
            return np.asarray(value)
        if hasattr(value, "__dlpack__"):
            return from_dlpack(value)
        if hasattr(value, "__array__") or hasattr(value, "__array_interface__"):
            return np.asarray(value)
    except (BufferError, RuntimeError, TypeError) as error:
        raise ArgumentTypeError(f"{name}: cannot reach its memory: {error}") from error
    try:
        return np.asarray(memoryview(value))
    except TypeError:
        raise wrong_type(name, value, "an array or a buffer") from None


def flat_bytes(name: str, value: Any) -> NDArray[np.uint8]:
    return np.ascontiguousarray(view(name, value)).reshape(-1).view(np.uint8)


def from_numbers(name: str, value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Python's numbers have no width. They may be rounded to a float, but not otherwise change."""
    try:
        given = np.asarray(value)
        if given.dtype.kind == "f" and dtype.kind in "iu":
            given = np.asarray(value, object)  # integers on both sides of 2**63 became floats
        elif given.dtype.kind in "cSUmM" or (given.dtype.kind == "O" and "float" in dtype.name):
            raise ValueError("they are not all real numbers")
        with np.errstate(all="ignore"):
            result = given.astype(dtype)
    except (OverflowError, TypeError, ValueError) as error:
        raise InvalidArgumentError(f"{name}: cannot make {dtype} of the values: {error}") from None
    if "float" in dtype.name:
        changed = np.isfinite(given) & ~np.isfinite(result)
    else:
        changed = result.astype(object) != given.astype(object)
    if np.any(changed):
        raise InvalidArgumentError(f"{name}: {given[changed][0]} does not fit {dtype}")
    return result


def dense(name: str, value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """An array that can be bound to a tensor of `dtype`. Elements of another type are refused."""
    if isinstance(value, list | tuple | range | int | float):
        array = from_numbers(name, value, dtype)
    else:
        array = view(name, value)
    if array.dtype != dtype and array.dtype.newbyteorder() != dtype:
        raise ArgumentTypeError(f"{name}: the model takes {dtype}, not {array.dtype}")
    check_rank(name, array.ndim)
    aligned = array.ctypes.data % dtype.itemsize == 0
    if array.dtype == dtype and array.flags.c_contiguous and aligned:
        return array
    return np.array(array, dtype, order="C")
