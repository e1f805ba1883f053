# SPDX-License-Identifier: MIT
"""Checks of arguments on their way into C, where ctypes would wrap or cut a bad one silently."""

import errno
import math
import numbers
import operator
import os
from collections.abc import Iterable, Mapping
from ctypes import c_char_p
from typing import Any, Protocol, TypeAlias, TypeVar, get_args

from ._errors import ArgumentTypeError, InvalidArgumentError
from ._structs import null_terminated

T = TypeVar("T")
Path: TypeAlias = str | os.PathLike[str]
MAX_UINT32 = 2**32 - 1


class HasFileno(Protocol):
    def fileno(self) -> int: ...


File: TypeAlias = int | HasFileno


def wrong_type(name: str, value: object, wanted: str) -> ArgumentTypeError:
    kind = type(value)
    is_namesake = f"triga.{kind.__name__}" in wanted
    given = f"{kind.__module__}.{kind.__name__}" if is_namesake else kind.__name__
    return ArgumentTypeError(f"{name} must be {wanted}, not {given}")


def instance(name: str, value: object, kind: type[T]) -> T:
    if isinstance(value, kind):
        return value
    raise wrong_type(name, value, f"a triga.{kind.__name__}")


def integer(name: str, value: Any, lowest: int = 0, highest: int = MAX_UINT32) -> int:
    try:
        whole = operator.index(value)
    except TypeError:
        raise wrong_type(name, value, "an integer") from None
    if not lowest <= whole <= highest:
        raise InvalidArgumentError(f"{name} must be from {lowest} to {highest}, not {whole}")
    return whole


def count(name: str, value: int | None) -> int:
    """For a field in which 0 stands for the default."""
    return 0 if value is None else integer(name, value, 1)


def integers(name: str, values: Any, parts: str, lowest: int = 0) -> tuple[int, ...]:
    """`parts` names them, as in "width, height"."""
    names = parts.split(", ")
    if not hasattr(values, "__len__") or len(values) != len(names):
        raise InvalidArgumentError(f"{name} must be ({parts}), not {values!r}")
    return tuple(
        integer(f"{name}: {part}", value, lowest) for part, value in zip(names, values, strict=True)
    )


def number(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise wrong_type(name, value, "a number")
    if not math.isfinite(value):
        raise InvalidArgumentError(f"{name} must be finite, not {value}")
    return float(value)


def positive(name: str, value: float | None) -> float:
    """For a field in which 0 stands for the default."""
    if value is None or value == math.inf:
        return value or 0
    if number(name, value) <= 0:
        raise InvalidArgumentError(f"{name} must be positive, not {value}")
    return float(value)


def duration(name: str, seconds: float, per_second: int, highest: int) -> int:
    """In the library's unit, and at least 1, since 0 would be its default."""
    if seconds != math.inf and number(name, seconds) < 0:
        raise InvalidArgumentError(f"{name} must not be negative, but is {seconds}")
    return max(math.ceil(min(seconds * per_second, highest)), 1)


def nanoseconds(name: str, seconds: float | None) -> int:
    """None, for no limit, becomes -1."""
    return -1 if seconds is None else duration(name, seconds, 10**9, 2**62)


def milliseconds(name: str, seconds: float | None) -> int:
    return -1 if seconds is None else duration(name, seconds, 1000, 2**31 - 1)


def numbered(literal: Any, first: int = 0) -> dict[str, int]:
    """The values of an enum whose names the Literal lists in order."""
    return {name: value for value, name in enumerate(get_args(literal), first)}


def choice(name: str, value: object, choices: Mapping[str, T]) -> T:
    if isinstance(value, str) and value in choices:
        return choices[value]
    raise InvalidArgumentError(f"{name} must be one of {', '.join(choices)}; not {value!r}")


def _whole(name: str, encoded: bytes) -> bytes:
    if b"\0" in encoded:
        raise InvalidArgumentError(f"{name} has a null character in it")
    return encoded


def text(name: str, value: object) -> bytes:
    if not isinstance(value, str):
        raise wrong_type(name, value, "a string")
    return _whole(name, value.encode(errors="surrogateescape"))


def optional_text(name: str, value: str | None) -> bytes | None:
    return None if value is None else text(name, value)


def listed(name: str, values: Iterable[T]) -> list[T]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise wrong_type(name, values, "a list")
    return list(values)


def texts(name: str, values: Iterable[str] | None) -> Any:
    if values is None:
        return None
    return null_terminated(c_char_p, (text(f"each of {name}", x) for x in listed(name, values)))


def device_list(devices: str | Iterable[str] | None) -> bytes | None:
    if devices is None or isinstance(devices, str):
        return optional_text("devices", devices)
    return b",".join(text("each of devices", name) for name in listed("devices", devices))


def path(name: str, value: Path) -> bytes:
    if not isinstance(value, str | os.PathLike):
        raise wrong_type(name, value, "a path")
    return _whole(name, os.fsencode(value))


def descriptor(name: str, file: File) -> int:
    return integer(name, file.fileno() if hasattr(file, "fileno") else file, 0, 2**31 - 1)


class Descriptor:
    """A duplicate of a caller's fd, who may then close theirs."""

    _fd = -1

    def __init__(self, name: str, file: File) -> None:
        fd = descriptor(name, file)
        try:
            self._fd = os.dup(fd)
        except OSError as error:
            message = f"{name}: cannot use fd {fd}: {error.strerror}"
            raise InvalidArgumentError(message, error.errno or errno.EBADF) from None

    def fileno(self) -> int:
        return self._fd

    def __del__(self, close: Any = os.close) -> None:
        if self._fd >= 0:
            close(self._fd)

    def __reduce__(self) -> Any:
        raise TypeError("an open file cannot be copied or pickled")
