# SPDX-License-Identifier: MIT
"""Writes small MNN models."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mnn_schema import ENUMS, TABLES, numbered

TYPES = {"float32": "DT_FLOAT", "int32": "DT_INT32", "uint8": "DT_UINT8"}
NUMBERS = {name: numbered(words) for name, (_, words) in ENUMS.items()}


class Writer(bytearray):
    """A FlatBuffer, in which each object follows the one that points to it."""

    def point(self, at: int, kind: str, value) -> None:
        self += bytes(-len(self) % 4)
        start = self.table(kind, value) if kind in TABLES else self.vector(kind, value)
        struct.pack_into("<I", self, at, start - at)

    def vector(self, kind: str, items) -> int:
        self += bytes((len(self) + 4) % 8)
        start, element = len(self), kind[1:]
        self += struct.pack("<I", len(items))
        if kind == "s":
            self += items.encode() + b"\0"
        elif element == "s" or element in TABLES:
            self += bytes(4 * len(items))
            for index, item in enumerate(items):
                self.point(start + 4 + 4 * index, element, item)
        else:
            self += struct.pack(f"<{len(items)}{element}", *items)
        return start

    def table(self, kind: str, values: Mapping[str, object]) -> int:
        """Every field takes four bytes."""
        fields = [word.partition(":")[::2] for word in TABLES[kind].split()]
        places = {name: 4 + 4 * index for index, name in enumerate(values)}
        assert set(values) <= dict(fields).keys(), (kind, list(values))
        slots = [places.get(name, 0) for name, _ in fields] + [0] * (len(fields) % 2)
        slot_bytes, table_bytes = 4 + 2 * len(slots), 4 + 4 * len(values)
        self += struct.pack(f"<{2 + len(slots)}H", slot_bytes, table_bytes, *slots)
        start = len(self)
        self += struct.pack("<i", slot_bytes).ljust(table_bytes, b"\0")
        for name, value in values.items():
            at, form = start + places[name], dict(fields)[name] or "i"
            if form in ENUMS:
                struct.pack_into(f"<{ENUMS[form][0]}", self, at, NUMBERS[form][value])
            elif form in "bif?":
                struct.pack_into(f"<{form}", self, at, value)
            else:
                self.point(at, values["main_type"] if form == "union" else form, value)
        return start


def write_net(net: Mapping[str, object], folder: Path, name: str = "model") -> Path:
    """`net` is as MNN's converter would print it in JSON."""
    writer = Writer(4)
    writer.point(0, "Net", net)
    (folder / f"{name}.mnn").write_bytes(writer)
    return folder / f"{name}.mnn"


def blob(array: np.ndarray, order: str = "NCHW") -> dict[str, object]:
    return {
        "dims": list(array.shape),
        "dataFormat": order,
        "dataType": TYPES[array.dtype.name],
        f"{array.dtype.name}s": array.ravel().tolist(),
    }


def op(kind: str, inputs: Sequence[int], outputs: Sequence[int], table: str = "", **fields):
    """`table` is the type of its parameters."""
    params = {"main_type": table, "main": fields} if table else {}
    ends = {"inputIndexes": list(inputs), "outputIndexes": list(outputs)}
    return {"type": kind, "name": f"{kind}{outputs[0]}", **ends, **params}


@dataclass
class Case:
    """One op as the file has it. It reads the inputs, in the format `order`, then the constants.

    `then` are further ops, as kind, table and fields, each of which reads the one before.
    """

    kind: str
    table: str
    fields: Mapping[str, object]
    inputs: Sequence[np.ndarray]
    constants: Sequence[np.ndarray] = field(default_factory=list)
    order: str = "NCHW"
    outputs: int = 1
    tolerance: float = 2e-5
    subgraphs: Sequence[Mapping[str, object]] = ()
    then: Sequence[tuple[str, str, Mapping[str, object]]] = ()

    def title(self) -> str:
        words = [value for value in self.fields.values() if isinstance(value, str)]
        return " ".join([self.kind, *words])

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"x{index}": array for index, array in enumerate(self.inputs)}

    def output_names(self) -> list[str]:
        return [f"y{index}" for index in range(self.outputs)]

    def net(self) -> dict[str, object]:
        ops = []
        for index, array in enumerate(self.inputs):
            fields = {"dims": array.shape, "dtype": TYPES[array.dtype.name], "dformat": self.order}
            ops.append(op("Input", [], [index], "Input", **fields))
        for array in self.constants:
            order = "NHWC" if self.order == "NHWC" else "NCHW"
            ops.append(op("Const", [], [len(ops)], "Blob", **blob(array, order)))
        count = len(ops)
        outputs = range(count, count + self.outputs)
        ops.append(op(self.kind, range(count), outputs, self.table, **self.fields))
        for index, (kind, table, fields) in enumerate(self.then, count):
            ops.append(op(kind, [index], [index + 1], table, **fields))
        constants = [f"c{index}" for index in range(len(self.constants))]
        inner = [f"t{index}" for index in range(len(self.then))]
        names = [*self.arrays(), *constants, *inner, *self.output_names()]
        more = {"subgraphs": self.subgraphs} if self.subgraphs else {}
        return {"oplists": ops, "tensorName": names, **more}
