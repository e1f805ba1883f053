# SPDX-License-Identifier: MIT
"""A net's parameters, by name."""

from collections.abc import Iterator, Mapping
from typing import Any

from numpy.typing import ArrayLike, NDArray

from .. import _arguments
from .._library import check, decode
from . import _structs
from ._graph import Graph
from ._library import training
from ._memory import FLOAT32, dims_of, shaped, window


class Parameters(Mapping[str, NDArray[Any]]):
    """Weights and statistics, in the order of their making. Each comes as a read-only copy.

    To change one, assign an array of its shape. `dict(net.parameters)` is a snapshot.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def _find(self, name: object) -> _structs.Parameter | None:
        index = training.net_find(self._graph.net, _arguments.text("a parameter's name", name))
        return None if index < 0 else self._graph.parameter(index)

    def _get(self, name: str) -> _structs.Parameter:
        if (parameter := self._find(name)) is None:
            raise KeyError(name)
        return parameter

    def _all(self) -> list[_structs.Parameter]:
        with self._graph.turns.held(in_fit=True):
            return self._graph.parameters()

    def __getitem__(self, name: str) -> NDArray[Any]:
        with self._graph.turns.held(in_fit=True):
            parameter = self._get(name)
            array = window(parameter.data, FLOAT32, dims_of(parameter.shape)).copy()
        array.flags.writeable = False
        return array

    def __setitem__(self, name: str, array: ArrayLike) -> None:
        self.update({name: array})

    def update(self, arrays: Mapping[str, ArrayLike]) -> None:
        """Assigns several. With a wrong name or shape, none changes."""
        if not isinstance(arrays, Mapping):
            raise _arguments.wrong_type("arrays", arrays, "a dict")
        given = dict(arrays)
        with self._graph.turns.held(in_fit=True):
            checked = []
            for name, array in given.items():
                parameter = self._get(name)
                data = shaped(f'parameter "{name}"', array, FLOAT32, dims_of(parameter.shape))
                checked.append((parameter.name, data))
            for text, data in checked:
                check(training.net_write(self._graph.net, text, data.ctypes.data, data.nbytes))

    def __contains__(self, name: object) -> bool:
        with self._graph.turns.held(in_fit=True):
            return isinstance(name, str) and self._find(name) is not None

    def __iter__(self) -> Iterator[str]:
        return iter([decode(parameter.name) for parameter in self._all()])

    def __len__(self) -> int:
        return len(self._all())

    @property
    def frozen(self) -> list[str]:
        return [decode(parameter.name) for parameter in self._all() if parameter.is_frozen]

    @property
    def statistics(self) -> list[str]:
        """Those that follow the batches, and have no gradient."""
        return [decode(parameter.name) for parameter in self._all() if parameter.is_statistic]

    def __repr__(self) -> str:
        shapes = {decode(parameter.name): dims_of(parameter.shape) for parameter in self._all()}
        return f"<triga.train.Parameters {shapes}>"
