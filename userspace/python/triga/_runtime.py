# SPDX-License-Identifier: MIT
"""Devices, and runtimes that have opened some."""

import errno
import itertools
import weakref
from collections.abc import Callable, Sequence
from ctypes import byref, c_void_p
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from . import _arguments, _structs
from ._library import check, core, decode, forward_log

DeviceKind: TypeAlias = Literal["cpu", "gpu", "npu"]
Cores: TypeAlias = Literal["all", "big", "little"]
Wait: TypeAlias = Literal["adaptive", "sleep", "spin"]
SOFTWARE, LOW_PRECISION, INTEGERS = 1, 2, 4


@dataclass(frozen=True)
class Device:
    name: str
    """For a list of devices or providers."""
    kind: DeviceKind
    description: str
    features: tuple[str, ...]
    units: int
    """The cores that it would use by default."""
    version: str
    software: bool
    """It is a simulator or a checker, which "auto" never picks."""
    low_precision: bool
    """It computes float32 graphs in 16 bits."""
    integers: bool
    """With that: it also runs integer ops, exactly."""


def _list_devices(query: Callable[[int, Any], int]) -> list[Device]:
    found = []
    for index in itertools.count():
        info = _structs.DeviceInfo()
        result = query(index, byref(info))
        if result == -errno.ENODEV:
            break
        check(result)
        found.append(
            Device(
                name=decode(info.name),
                kind=get_args(DeviceKind)[info.kind],
                description=decode(info.description),
                features=tuple(decode(info.features).split()),
                units=info.units,
                version=decode(info.version),
                software=bool(info.flags & SOFTWARE),
                low_precision=bool(info.flags & LOW_PRECISION),
                integers=bool(info.flags & INTEGERS),
            )
        )
    forward_log()
    return found


def get_devices() -> list[Device]:
    """All devices of this machine."""
    return _list_devices(core.device_query)


def get_missing_devices() -> dict[str, str]:
    """By the name that each would have: why it is missing, and what to do."""
    reasons = {}
    for index in itertools.count():
        missing = _structs.MissingDevice()
        result = core.device_missing(index, byref(missing))
        if result == -errno.ENODEV:
            break
        check(result)
        reasons[decode(missing.name)] = decode(missing.reason)
    forward_log()
    return reasons


def get_available_providers() -> list[str]:
    """The devices that "auto" would use, the CPU first; simulators must be named."""
    return [device.name for device in Runtime(threads=1).devices]


def runtime_struct(
    devices: str | Sequence[str] | None,
    threads: int | None,
    cpus: str | None,
    cores: Cores,
    wait: Wait,
) -> _structs.RuntimeOptions:
    return _structs.RuntimeOptions(
        devices=_arguments.device_list(devices),
        cpus=_arguments.optional_text("cpus", cpus),
        threads=_arguments.integer("threads", 0 if threads is None else threads),
        cores=_arguments.choice("cores", cores, _arguments.numbered(Cores)),
        wait=_arguments.choice("wait", wait, _arguments.numbered(Wait)),
    )


class Runtime:
    """Opened devices and their threads, which sessions on any threads can share.

    `devices` is a list of names, or one text with commas; the default is "auto". `threads` counts
    the caller's. `cpus`, such as "0-3,6", takes the place of `cores`.
    """

    def __init__(
        self,
        devices: str | Sequence[str] | None = None,
        *,
        threads: int | None = None,
        cpus: str | None = None,
        cores: Cores = "all",
        wait: Wait = "adaptive",
    ) -> None:
        options = runtime_struct(devices, threads, cpus, cores, wait)
        self._handle = c_void_p()
        check(core.runtime_create(byref(options), byref(self._handle)))
        weakref.finalize(self, core.runtime_destroy, self._handle).atexit = False

    @property
    def threads(self) -> int:
        """The number of CPU threads, with the default worked out."""
        return int(core.runtime_threads(self._handle))

    @property
    def devices(self) -> list[Device]:
        """Those that are listed, or that "auto" has chosen."""
        return _list_devices(lambda index, info: core.runtime_device(self._handle, index, info))

    def __reduce__(self) -> Any:
        raise TypeError("a runtime cannot be copied or pickled")
