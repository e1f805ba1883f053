# SPDX-License-Identifier: MIT
"""Spells the nets of nets.py as LiteRT's converter would, which itself reads no ONNX.

Images have their channels last, also at the model's input. Activations and biases are fused.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from onnx import helper, numpy_helper

from engines import Array

CHANNELS_LAST = [0, 2, 3, 1]
FUSABLE = {"CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "ADD"}
GELU = ["Div", "Erf", "Add", "Mul", "Mul"]
EPSILON = 1e-5

Attributes = dict[str, Any]


class Writer:
    """Tensors are numbers, and have their shapes from the start, as XNNPACK needs."""

    def __init__(self) -> None:
        self.model = schema.ModelT()
        self.graph = schema.SubGraphT()
        self.model.version, self.model.subgraphs = 3, [self.graph]
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []
        self.graph.tensors, self.graph.operators = [], []
        self.kinds: list[str] = []
        self.last_kind = ""

    def shape(self, tensor: int) -> list[int]:
        return list(self.graph.tensors[tensor].shape)

    def tensor(self, shape: Sequence[int]) -> int:
        tensor = schema.TensorT()
        tensor.shape, tensor.name = list(shape), f"t{len(self.graph.tensors)}"
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def constant(self, numbers: Any) -> int:
        array = np.asarray(numbers)
        index, is_real = self.tensor(array.shape), array.dtype.kind == "f"
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(array.astype("f4" if is_real else "i4").tobytes(), np.uint8)
        self.graph.tensors[index].buffer = len(self.model.buffers)
        self.graph.tensors[index].type = 0 if is_real else schema.TensorType.INT32
        self.model.buffers.append(buffer)
        return index

    def op(
        self, kind: str, inputs: list[int], shape: Sequence[int], table: str = "", **fields: Any
    ) -> int:
        if kind not in self.kinds:
            code = schema.OperatorCodeT()
            code.builtinCode = getattr(schema.BuiltinOperator, kind)
            code.deprecatedBuiltinCode = min(code.builtinCode, 127)
            self.model.operatorCodes.append(code)
            self.kinds.append(kind)
        operator, result = schema.OperatorT(), self.tensor(shape)
        operator.opcodeIndex = self.kinds.index(kind)
        operator.inputs, operator.outputs = inputs, [result]
        if table:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{table}Options")
            operator.builtinOptions = getattr(schema, f"{table}OptionsT")()
            vars(operator.builtinOptions).update(fields)
        self.graph.operators.append(operator)
        self.last_kind = kind
        return result

    def binary(self, kind: str, a: int, b: int) -> int:
        shape = np.broadcast_shapes(self.shape(a), self.shape(b))
        return self.op(kind, [a, b], shape, kind.title().replace("_", ""))

    def mean(self, x: int, axes: list[int]) -> int:
        shape = [1 if axis in axes else length for axis, length in enumerate(self.shape(x))]
        return self.op("MEAN", [x, self.constant(axes)], shape, "Reducer", keepDims=True)

    def reshape(self, x: int, shape: Sequence[int]) -> int:
        return self.op("RESHAPE", [x, self.constant(shape)], shape)

    def transpose(self, x: int, order: list[int]) -> int:
        return self.op("TRANSPOSE", [x, self.constant(order)], [self.shape(x)[i] for i in order])

    def dense(self, x: int, weights: Array, bias: int) -> int:
        shape = [*self.shape(x)[:-1], len(weights)]
        inputs = [x, self.constant(weights), bias]
        return self.op("FULLY_CONNECTED", inputs, shape, "FullyConnected", keepNumDims=True)

    def window(self, x: int, attributes: Attributes) -> tuple[int, list[int], Attributes]:
        """The input, the result's shape but for its channels, and the fields of the options."""
        (size, _), (stride, _) = attributes["kernel_shape"], attributes["strides"]
        pad, (batch, *sides, channels) = attributes["pads"][0], self.shape(x)
        is_same = stride == 1 and 2 * pad + 1 == size
        padded = [side + 2 * pad for side in sides]
        if pad and not is_same:
            widths = self.constant([[0, 0], [pad, pad], [pad, pad], [0, 0]])
            x = self.op("PAD", [x, widths], [batch, *padded, channels])
        padding = schema.Padding.SAME if is_same else schema.Padding.VALID
        shape = [batch, *((side - size) // stride + 1 for side in padded)]
        return x, shape, {"padding": padding, "strideH": stride, "strideW": stride}

    def activate(self, x: int, kind: str) -> int:
        last = self.graph.operators[-1]
        if self.last_kind not in FUSABLE or last.outputs != [x]:
            return self.op(kind, [x], self.shape(x))
        last.builtinOptions.fusedActivationFunction = getattr(schema.ActivationFunctionType, kind)
        return x


def conv(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    x, shape, fields = out.window(inputs[0], attributes)
    weights, bias = inputs[1], out.constant(inputs[2])
    shape.append(len(weights))
    if attributes["group"] == 1:
        filters = out.constant(weights.transpose(CHANNELS_LAST))
        return out.op("CONV_2D", [x, filters, bias], shape, "Conv2D", **fields)
    operands = [x, out.constant(weights.transpose(1, 2, 3, 0)), bias]
    fields["depthMultiplier"] = 1
    return out.op("DEPTHWISE_CONV_2D", operands, shape, "DepthwiseConv2D", **fields)


def max_pool(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    """Padding with zeros is right, since each pool of these nets follows a ReLU."""
    x, shape, fields = out.window(inputs[0], attributes)
    fields["filterHeight"], fields["filterWidth"] = attributes["kernel_shape"]
    return out.op("MAX_POOL_2D", [x], [*shape, out.shape(x)[3]], "Pool2D", **fields)


def concat(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    shape = [*out.shape(inputs[0])[:3], sum(out.shape(part)[3] for part in inputs)]
    return out.op("CONCATENATION", inputs, shape, "Concatenation", axis=3)


def matmul(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    a, b = inputs
    if isinstance(b, np.ndarray):
        return out.dense(a, b.T, -1)
    return out.op("BATCH_MATMUL", inputs, [*out.shape(a)[:-1], out.shape(b)[-1]], "BatchMatMul")


def add(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    a, b = inputs
    if not isinstance(b, np.ndarray):
        return out.binary("ADD", a, b)
    product = out.graph.operators[-1]
    assert out.last_kind == "FULLY_CONNECTED" and product.inputs[2] == -1
    product.inputs[2] = out.constant(b)
    return int(a)


def layer_norm(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    x, last = inputs[0], [len(out.shape(inputs[0])) - 1]
    centred = out.binary("SUB", x, out.mean(x, last))
    variance = out.mean(out.binary("MUL", centred, centred), last)
    variance = out.binary("ADD", variance, out.constant(EPSILON))
    x = out.binary("MUL", centred, out.op("RSQRT", [variance], out.shape(variance)))
    return out.binary("ADD", out.binary("MUL", x, out.constant(inputs[1])), out.constant(inputs[2]))


def reshape(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    x, shape = inputs
    return out.reshape(x, [int(length or out.shape(x)[axis]) for axis, length in enumerate(shape)])


# An input is a tensor's number, or a constant's array.
LOWERINGS: dict[str, Callable[[Writer, list[Any], Attributes], int]] = {
    "Add": add,
    "Clip": lambda out, x, _: out.activate(x[0], "RELU6"),
    "Concat": concat,
    "Conv": conv,
    "Div": lambda out, x, _: out.binary("MUL", x[0], out.constant(1 / x[1])),
    "Flatten": lambda out, x, _: out.reshape(x[0], out.shape(x[0])[::3]),
    "Gemm": lambda out, x, _: out.dense(x[0], x[1], out.constant(x[2])),
    "GlobalAveragePool": lambda out, x, _: out.mean(x[0], [1, 2]),
    "LayerNormalization": layer_norm,
    "MatMul": matmul,
    "MaxPool": max_pool,
    "Relu": lambda out, x, _: out.activate(x[0], "RELU"),
    "Reshape": reshape,
    "Softmax": lambda out, x, _: out.op("SOFTMAX", x, out.shape(x[0]), "Softmax", beta=1.0),
    "Transpose": lambda out, x, attributes: out.transpose(x[0], attributes["perm"]),
}


def translate(net: onnx.ModelProto) -> bytes:
    if len(net.graph.input) != 1 or {node.op_type for node in net.graph.node} - {*LOWERINGS, *GELU}:
        sys.exit("only nets like the benchmark's own are converted from ONNX")
    out, (source,) = Writer(), net.graph.input
    values: dict[str, Any] = {it.name: numpy_helper.to_array(it) for it in net.graph.initializer}
    shape = [dim.dim_value for dim in source.type.tensor_type.shape.dim]
    values[source.name] = out.tensor(
        [shape[i] for i in CHANNELS_LAST] if len(shape) == 4 else shape
    )
    nodes = list(net.graph.node)
    while nodes:
        inputs = [values[name] for name in nodes[0].input]
        if [node.op_type for node in nodes[: len(GELU)]] == GELU:
            del nodes[: len(GELU) - 1]
            result = out.op("GELU", inputs[:1], out.shape(inputs[0]), "Gelu")
        else:
            attributes = {it.name: helper.get_attribute_value(it) for it in nodes[0].attribute}
            result = LOWERINGS[nodes[0].op_type](out, inputs, attributes)
        values[nodes.pop(0).output[0]] = result
    results = [values[port.name] for port in net.graph.output]
    out.graph.inputs = [values[source.name]]
    out.graph.outputs = [
        out.transpose(y, [0, 3, 1, 2]) if len(out.shape(y)) == 4 else y for y in results
    ]
    builder = flatbuffers.Builder()
    builder.Finish(out.model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
