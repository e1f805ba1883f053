# SPDX-License-Identifier: MIT
"""Writes small TFLite files of hand-made graphs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from flatbuffers import flexbuffers

from tflite_schema import BUILTINS, MORE_OPTIONS, TYPES, Table, pack, table

SAME, VALID = range(2)
RELU, RELU_N1_TO_1, RELU6, TANH, SIGN_BIT = range(1, 6)


@dataclass
class Tensor:
    """`array` gives type and shape, and the content of an input or a constant."""

    array: np.ndarray
    role: str
    fields: dict = field(default_factory=dict)


def scaled(scale: object, zero: object = 0, axis: int = 0) -> dict:
    """The field that makes a tensor quantised."""
    scales = np.atleast_1d(scale).astype(np.float32)
    zeros = np.broadcast_to(zero, scales.shape).astype(np.int64)
    parameters = table("QuantizationParameters", scale=scales, zeroPoint=zeros)
    parameters.quantizedDimension = axis
    return {"quantization": parameters}


def given(array: object, **fields: object) -> Tensor:
    return Tensor(np.asarray(array), "input", fields)


def fixed(array: object, **fields: object) -> Tensor:
    return Tensor(np.asarray(array), "constant", fields)


def state(*shape: int, dtype: type = np.float32, **fields: object) -> Tensor:
    return Tensor(np.zeros(shape, dtype), "inner", {"isVariable": True, **fields})


def result(dtype: type = np.float32, *shape: int, **fields: object) -> Tensor:
    return Tensor(np.zeros(shape, dtype), "inner", fields)


def i32(values: object) -> np.ndarray:
    return np.array(values, np.int32)


def options(kind: str, **fields: object) -> Table:
    return table(f"{kind}Options", **fields)


class Graph:
    """One subgraph. Tensors go by their numbers; an array stands for a constant."""

    def __init__(self, model: "Model") -> None:
        self.model = model
        self.index = len(model.table.subgraphs)
        self.table = table("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
        self.feeds: dict[str, np.ndarray] = {}
        model.table.subgraphs.append(self.table)

    def add(self, tensor: Tensor | np.ndarray | int | None) -> int:
        if tensor is None or isinstance(tensor, int):
            return -1 if tensor is None else tensor
        if not isinstance(tensor, Tensor):
            tensor = fixed(tensor)
        number, array = len(self.table.tensors), tensor.array
        fields = {
            "name": f"t{number}",
            "shape": list(array.shape),
            "type": TYPES.index(array.dtype.name),
        }
        if tensor.role == "constant":
            fields["buffer"] = self.model.buffer(array.tobytes())
        if tensor.role == "input" and self.model.dynamic:
            fields["shapeSignature"] = [-1] * array.ndim
        fields |= tensor.fields
        self.table.tensors.append(table("Tensor", **fields))
        if tensor.role == "input":
            self.table.inputs.append(number)
            self.feeds[fields["name"]] = array
        return number

    def many(
        self, op: str, inputs: Sequence, outputs: Sequence, settings: object = None, version=1
    ) -> list[int]:
        """`settings` is a table of options, or a custom op's dict or bytes."""
        node = table("Operator", opcodeIndex=self.model.code(op, version))
        node.inputs, node.outputs = [[self.add(t) for t in side] for side in (inputs, outputs)]
        if isinstance(settings, dict | bytes):
            data = flexbuffers.Dumps(settings) if isinstance(settings, dict) else settings
            node.customOptions = np.frombuffer(data, np.uint8)
        elif settings and settings.number > MORE_OPTIONS:
            node.builtinOptions2Type = settings.number - MORE_OPTIONS
            node.builtinOptions2 = settings
        elif settings:
            node.builtinOptionsType = settings.number
            node.builtinOptions = settings
        self.table.operators.append(node)
        return node.outputs

    def op(self, op: str, *inputs: object, settings: object = None, out: object = None) -> int:
        return self.many(op, inputs, [out or result()], settings)[0]

    def give(self, *outputs: int) -> "Graph":
        self.table.outputs = list(outputs)
        return self


class Model:
    """With `dynamic`, all dimensions of inputs may vary."""

    def __init__(self, dynamic: bool = False) -> None:
        self.dynamic = dynamic
        self.ops: set[str] = set()
        self.table = table(
            "Model", version=3, operatorCodes=[], subgraphs=[], buffers=[table("Buffer")]
        )
        self.main = Graph(self)

    def buffer(self, data: bytes) -> int:
        self.table.buffers.append(table("Buffer", data=np.frombuffer(data, np.uint8)))
        return len(self.table.buffers) - 1

    def code(self, op: str, version: int) -> int:
        number = BUILTINS.index(op if op in BUILTINS else "CUSTOM")
        code = table("OperatorCode", builtinCode=number, version=version)
        code.deprecatedBuiltinCode = min(number, 127)
        if op not in BUILTINS:
            code.customCode = op
        self.table.operatorCodes.append(code)
        self.ops.add(op)
        return len(self.table.operatorCodes) - 1

    def __bytes__(self) -> bytes:
        return pack(self.table, b"TFL3")
