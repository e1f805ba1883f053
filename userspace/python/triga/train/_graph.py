# SPDX-License-Identifier: MIT
"""The library's net, which a Net, its values and its trainers share."""

import ctypes
import errno
import weakref
from collections.abc import Callable
from ctypes import byref, c_void_p, sizeof
from typing import Any

from numpy.typing import NDArray

from .._errors import Error, InvalidArgumentError
from .._library import check, failure
from .._types import make_shape
from . import _structs
from ._library import builder, training
from ._memory import type_code
from ._turns import Turns


class Graph:
    def __init__(self, handle: c_void_p) -> None:
        self.net = handle
        self.address: int = training.net_graph(handle)
        self.turns = Turns("net")
        self.was_trainable = False
        self._failure: Error | None = None
        weakref.finalize(self, training.net_destroy, handle).atexit = False

    def check_sound(self) -> None:
        if self._failure:
            message = f"the net cannot be used after this failure: {self._failure}"
            raise type(self._failure)(message, self._failure.errno)

    def check_usable(self) -> None:
        """What it has learnt outlives a refused layer."""
        if not self.was_trainable:
            self.check_sound()

    def add(self, function: Callable[..., int], *arguments: object) -> int:
        """Calls one of the functions whose failure is sticky."""
        with self.turns.held():
            self.check_sound()
            result = function(*arguments)
            if status := builder.graph_status(self.address):
                error = failure(status)
                if status == -errno.EEXIST:  # here it speaks of a name
                    error = InvalidArgumentError(str(error), errno.EEXIST)
                self._failure = type(error)(str(error), error.errno)
                raise error
        return result

    def add_node(self, op: int, attrs: ctypes.Structure | None, *inputs: int | None) -> int:
        described = (None, 0) if attrs is None else (byref(attrs), sizeof(attrs))
        listed = (c_void_p * len(inputs))(*inputs)
        add = builder.graph_add_node
        return self.add(add, self.address, op, *described, listed, len(inputs), None)

    def add_constant(self, array: NDArray[Any]) -> int:
        code, shape = type_code("a constant", array.dtype), byref(make_shape(array.shape))
        return self.add(builder.graph_add_constant, self.address, code, shape, array.ctypes.data, 0)

    def parameter(self, index: int) -> _structs.Parameter:
        parameter = _structs.Parameter()
        check(training.net_parameter(self.net, index, byref(parameter)))
        return parameter

    def parameters(self) -> list[_structs.Parameter]:
        return [self.parameter(index) for index in range(training.net_parameter_count(self.net))]

    def __reduce__(self) -> Any:
        raise TypeError("a net cannot be copied or pickled; export() it")
