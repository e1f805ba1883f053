# SPDX-License-Identifier: MIT
"""Writes TensorFlow GraphDefs, straight in protobuf's wire format."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

TYPES = {"float32": 1, "float64": 2, "int32": 3, "uint8": 4, "int16": 5, "int8": 6, "string": 7}
TYPES |= {"complex64": 8, "int64": 9, "bool": 10, "float16": 19, "resource": 20}


def varint(number: int) -> bytes:
    number &= (1 << 64) - 1
    low, rest = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + varint(rest) if rest else bytes([low])


def field(number: int, content: int | float | str | bytes) -> bytes:
    if isinstance(content, int):
        return varint(number << 3) + varint(content)
    if isinstance(content, float):
        return varint(number << 3 | 5) + struct.pack("<f", content)
    data = content.encode() if isinstance(content, str) else content
    return varint(number << 3 | 2) + varint(len(data)) + data


@dataclass
class Raw:
    """An AttrValue as it is encoded."""

    data: bytes


def dtype(name: object) -> Raw:
    return Raw(field(6, TYPES[str(name)]))


def dims(shape: Sequence[int] | None) -> bytes:
    return field(3, 1) if shape is None else b"".join(field(2, field(1, n)) for n in shape)


def shape(lengths: Sequence[int] | None) -> Raw:
    return Raw(field(7, dims(lengths)))


def tensor(name: object, lengths: Sequence[int], elements: bytes) -> Raw:
    return Raw(field(8, field(1, TYPES[str(name)]) + field(2, dims(lengths)) + elements))


def callee(name: str) -> Raw:
    return Raw(field(10, field(1, name)))


def callees(*names: str) -> Raw:
    return Raw(field(1, b"".join(field(9, field(1, name)) for name in names)))


def attribute(value: object) -> bytes:
    if isinstance(value, Raw):
        return value.data
    if isinstance(value, list) and value and isinstance(value[0], float):
        return field(1, b"".join(field(4, each) for each in value))
    if isinstance(value, list) and value and isinstance(value[0], str):
        return field(1, b"".join(field(2, each) for each in value))
    if isinstance(value, list):
        return field(1, field(3, b"".join(map(varint, value))))
    assert isinstance(value, str | int | float)
    return field({str: 2, int: 3, float: 4, bool: 5}[type(value)], value)


def as_array(value: object) -> np.ndarray:
    """Python's numbers get TensorFlow's types of 32 bits."""
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value)
    array = np.array(value)
    return array.astype({"i": np.int32, "f": np.float32, "b": np.bool_}[array.dtype.kind])


class Graph:
    """Nodes, of a graph or of a function. Their methods return their names."""

    def __init__(self, in_function: bool = False) -> None:
        self.nodes: list[bytes] = []
        self.functions: list[bytes] = []
        self.port = ":output:0" if in_function else ""

    def add(self, op: str, *inputs: object, name: str = "", **attributes: object) -> str:
        """An input that is no name becomes a constant."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        name = name or f"{op}_{len(self.nodes)}"
        pairs = [field(1, key) + field(2, attribute(value)) for key, value in attributes.items()]
        rest = [field(3, each) for each in names] + [field(5, pair) for pair in pairs]
        self.nodes.append(field(1, name) + field(2, op) + b"".join(rest))
        return name + self.port

    def constant(self, value: object, *controls: str, name: str = "") -> str:
        array = as_array(value)
        content = tensor(array.dtype, array.shape, field(4, array.tobytes()))
        return self.add("Const", *controls, name=name, dtype=dtype(array.dtype), value=content)

    def input(self, name: str, lengths: Sequence[int] | None, kind: object = "float32") -> str:
        return self.add("Placeholder", name=name, dtype=dtype(kind), shape=shape(lengths))

    def define(self, name: str, arguments: str, body: "Graph", *results: str) -> Raw:
        signature = field(1, name)
        signature += b"".join(field(2, field(1, each)) for each in arguments.split())
        signature += b"".join(field(3, field(1, f"r{i}")) for i in range(len(results)))
        returns = [field(4, field(1, f"r{i}") + field(2, each)) for i, each in enumerate(results)]
        nodes = [field(3, node) for node in body.nodes]
        self.functions.append(field(1, signature) + b"".join(nodes + returns))
        return callee(name)

    def encode(self, producer: int = 1000) -> bytes:
        library = b"".join(field(1, function) for function in self.functions)
        nodes = b"".join(field(1, node) for node in self.nodes)
        return nodes + field(2, library) + field(4, field(1, producer))
