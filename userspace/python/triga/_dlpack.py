# SPDX-License-Identifier: MIT
"""DLPack in both directions, also for the types that NumPy's own refuses."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import wrong_type
from ._types import dtype_named

UNSIGNED = 1
CODES = {
    "bfloat16": 4,
    "float8_e4m3fn": 10,
    "float8_e4m3fnuz": 11,
    "float8_e5m2": 12,
    "float8_e5m2fnuz": 13,
    "float8_e8m0fnu": 14,
}
NAMES = {code: name for name, code in CODES.items()}


class SupportsDLPack(Protocol):
    def __dlpack__(self, *arguments: Any, **keywords: Any) -> Any: ...

    def __dlpack_device__(self) -> Any: ...


class _Retyped:
    """Hands on a producer's capsule with another type code: `code`, or else one for NumPy."""

    def __init__(self, producer: SupportsDLPack, code: int | None = None) -> None:
        self._producer = producer
        self._code = code
        self.hidden_type: str | None = None

    def __dlpack_device__(self) -> Any:
        return self._producer.__dlpack_device__()

    def __dlpack__(self, *arguments: Any, **keywords: Any) -> Any:
        capsule = self._producer.__dlpack__(*arguments, **keywords)
        code, bits = _native.retype_capsule(capsule, -1 if self._code is None else self._code)
        if code in NAMES and bits == 8 * dtype_named(NAMES[code]).itemsize:
            _native.retype_capsule(capsule, UNSIGNED)
            self.hidden_type = NAMES[code]
        return capsule


def from_dlpack(tensor: SupportsDLPack) -> NDArray[Any]:
    """An array on a tensor's memory, as `numpy.from_dlpack`; also of bfloat16 and float8."""
    if not hasattr(tensor, "__dlpack__"):
        raise wrong_type("tensor", tensor, "an object with __dlpack__")
    producer = _Retyped(tensor)
    array = np.from_dlpack(producer)
    return array.view(dtype_named(producer.hidden_type)) if producer.hidden_type else array


def to_dlpack(array: NDArray[Any]) -> SupportsDLPack:
    """What to give to another library's `from_dlpack`. Only bfloat16 and float8 need this."""
    if not isinstance(array, np.ndarray):
        raise wrong_type("array", array, "a NumPy array")
    if array.dtype.name not in CODES:
        return array
    return _Retyped(array.view(f"u{array.itemsize}"), CODES[array.dtype.name])
