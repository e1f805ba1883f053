# SPDX-License-Identifier: MIT
"""The exceptions, and which one an errno becomes."""

import concurrent.futures
import errno as codes
from typing import Any


class Error(Exception):
    """Any failure of Triga's. Its text is the library's message, and `errno` is positive."""

    errno: Any  # an int, though OSError allows None

    def __init__(self, message: str, errno: int = codes.EINVAL) -> None:
        Exception.__init__(self, message)
        self.errno = errno

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.errno)


class InvalidArgumentError(Error, ValueError):
    """A wrong shape, size, name or option, a damaged file, or a closed session."""


class ArgumentTypeError(InvalidArgumentError, TypeError):
    """An argument, or an array's elements, of the wrong type."""


class UnsupportedError(Error, NotImplementedError):
    """An op, a pixel format or a modifier that Triga, or the chosen device, lacks."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or its folder does not exist."""


class AccessError(FileError, PermissionError):
    """A file or a device may not be used so."""


class DeviceError(Error, RuntimeError):
    """A device is unknown, lost or has failed."""


class BusyError(Error, RuntimeError):
    """All of a stream's frames are in flight, or a callback has called its own session."""


class TimedOutError(Error, TimeoutError):
    """A wait, a fence or a model's loop has taken too long."""


class CancelledError(Error, concurrent.futures.CancelledError):
    """The run was cancelled."""


class OutOfMemoryError(Error, MemoryError):
    """The library has found no memory."""


def _by_code(kinds: dict[type[Error], str]) -> dict[int, type[Error]]:
    return {getattr(codes, name): kind for kind, names in kinds.items() for name in names.split()}


_KINDS = _by_code(
    {
        InvalidArgumentError: "EINVAL E2BIG EDOM ERANGE ENOSPC ENODATA ENOEXEC EALREADY ENOENT "
        "EBADF EXDEV",
        UnsupportedError: "EOPNOTSUPP",
        FileError: "ESTALE EISDIR ENOTDIR EROFS ELOOP ENAMETOOLONG EMFILE ENFILE EFBIG EDQUOT "
        "EEXIST ELIBACC ELIBBAD",
        AccessError: "EACCES EPERM",
        DeviceError: "ENODEV EIO EPROTO",
        BusyError: "EBUSY",
        TimedOutError: "ETIME ETIMEDOUT",
        CancelledError: "ECANCELED",
        OutOfMemoryError: "ENOMEM",
    }
)
# Elsewhere these speak of a name, a buffer and a device.
_FILE_KINDS = _KINDS | _by_code({MissingFileError: "ENOENT", FileError: "ENOSPC EIO"})


def make_error(code: int, message: bytes, about_file: bool = False) -> Error:
    kind = (_FILE_KINDS if about_file else _KINDS).get(code, Error)
    return kind(message.decode(errors="backslashreplace"), code)
