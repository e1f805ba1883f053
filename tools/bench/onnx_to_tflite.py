# SPDX-License-Identifier: MIT
"""Spells the benchmark's nets as LiteRT's converter would, which itself reads no ONNX.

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
ENDS_IMAGE = {"Flatten", "Transpose"}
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
        self.images: set[int] = set()  # the tensors whose channels have been moved last

    def shape(self, tensor: int) -> list[int]:
        return list(self.graph.tensors[tensor].shape)

    def maker(self, tensor: int) -> tuple[str, Any]:
        """The kind of the operator that gives it, and that operator."""
        found = ((self.kinds[it.opcodeIndex], it) for it in self.graph.operators)
        return next((pair for pair in found if pair[1].outputs == [tensor]), ("", None))

    def operand(self, value: Any) -> int:
        return self.constant(value) if isinstance(value, np.ndarray) else int(value)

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

    def cut(self, x: int, start: list[int], shape: list[int]) -> int:
        return self.op("SLICE", [x, self.constant(start), self.constant(shape)], shape)

    def enlarged(self, x: int, factor: int) -> list[int]:
        batch, height, width, channels = self.shape(x)
        return [batch, factor * height, factor * width, channels]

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
        made_by, maker = self.maker(x)
        if made_by not in FUSABLE:
            return self.op(kind, [x], self.shape(x))
        maker.builtinOptions.fusedActivationFunction = getattr(schema.ActivationFunctionType, kind)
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


def conv_transpose(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    """Its padding is cut off the whole result."""
    (x, weights, bias), stride, pad = inputs, attributes["strides"][0], attributes["pads"][0]
    batch, *sides, _ = out.shape(x)
    sides = [(side - 1) * stride + weights.shape[-1] for side in sides]
    shape = [batch, *sides, len(bias)]
    filters = out.constant(weights.transpose(1, 2, 3, 0))
    operands = [out.constant(shape), filters, x, out.constant(bias)]
    fields = {"padding": schema.Padding.VALID, "strideH": stride, "strideW": stride}
    whole = out.op("TRANSPOSE_CONV", operands, shape, "TransposeConv", **fields)
    return out.cut(whole, [0, pad, pad, 0], [batch, *(side - 2 * pad for side in sides), len(bias)])


def depth_to_space(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    """To one channel, for which ONNX's two orders are the same."""
    size = attributes["blocksize"]
    shape = [*out.enlarged(inputs[0], size)[:3], 1]
    return out.op("DEPTH_TO_SPACE", inputs, shape, "DepthToSpace", blockSize=size)


def resize(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    shape = out.enlarged(inputs[0], int(inputs[2][-1]))
    operands = [inputs[0], out.constant(shape[1:3])]
    return out.op("RESIZE_NEAREST_NEIGHBOR", operands, shape, "ResizeNearestNeighbor")


def max_pool(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    """Padding with zeros is right, since each pool of these nets follows a ReLU."""
    x, shape, fields = out.window(inputs[0], attributes)
    fields["filterHeight"], fields["filterWidth"] = attributes["kernel_shape"]
    return out.op("MAX_POOL_2D", [x], [*shape, out.shape(x)[3]], "Pool2D", **fields)


def concat(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    parts = [out.operand(part) for part in inputs]
    axis, shape = 3 if parts[0] in out.images else attributes["axis"], out.shape(parts[0])
    shape[axis] = sum(out.shape(part)[axis] for part in parts)
    return out.op("CONCATENATION", parts, shape, "Concatenation", axis=axis)


def slice_of(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    x, (begin,), (end,), (axis,) = inputs
    start, shape = [0] * len(out.shape(x)), out.shape(x)
    start[axis], shape[axis] = begin, end - begin
    return out.cut(x, start, shape)


def transpose(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    if inputs[0] not in out.images:
        return out.transpose(inputs[0], attributes["perm"])
    assert attributes["perm"] == CHANNELS_LAST
    return int(inputs[0])


def matmul(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    a, b = out.operand(inputs[0]), inputs[1]
    if isinstance(b, np.ndarray):
        return out.dense(a, b.T, -1)
    return out.op("BATCH_MATMUL", [a, b], [*out.shape(a)[:-1], out.shape(b)[-1]], "BatchMatMul")


def add(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    a, b = map(out.operand, inputs)
    made_by, product = out.maker(a)
    if made_by != "FULLY_CONNECTED" or product.inputs[2] != -1 or len(out.shape(b)) != 1:
        return out.binary("ADD", a, b)
    product.inputs[2] = b
    return a


def layer_norm(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    x, last = inputs[0], [len(out.shape(inputs[0])) - 1]
    centred = out.binary("SUB", x, out.mean(x, last))
    variance = out.mean(out.binary("MUL", centred, centred), last)
    variance = out.binary("ADD", variance, out.constant(attributes.get("epsilon", EPSILON)))
    x = out.binary("MUL", centred, out.op("RSQRT", [variance], out.shape(variance)))
    return out.binary("ADD", out.binary("MUL", x, out.constant(inputs[1])), out.constant(inputs[2]))


def reshape(out: Writer, inputs: list[Any], attributes: Attributes) -> int:
    x, old = inputs[0], out.shape(inputs[0])
    shape = [length or old[axis] for axis, length in enumerate(inputs[1])]
    return out.reshape(x, np.empty(old, bool).reshape(shape).shape)  # which works out a -1


# An input is a tensor's number, or a constant's array.
LOWERINGS: dict[str, Callable[[Writer, list[Any], Attributes], int]] = {
    "Add": add,
    "Clip": lambda out, x, _: out.activate(x[0], "RELU6"),
    "Concat": concat,
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "DepthToSpace": depth_to_space,
    "Div": lambda out, x, _: out.binary("MUL", x[0], out.constant(1 / x[1])),
    "Flatten": lambda out, x, _: out.reshape(x[0], out.shape(x[0])[::3]),
    "Gemm": lambda out, x, _: out.dense(x[0], x[1], out.constant(x[2])),
    "GlobalAveragePool": lambda out, x, _: out.mean(x[0], [1, 2]),
    "LayerNormalization": layer_norm,
    "LeakyRelu": lambda out, x, it: out.op("LEAKY_RELU", x, out.shape(x[0]), "LeakyRelu", **it),
    "MatMul": matmul,
    "MaxPool": max_pool,
    "PRelu": lambda out, x, _: out.op("PRELU", [x[0], out.constant(x[1].ravel())], out.shape(x[0])),
    "Relu": lambda out, x, _: out.activate(x[0], "RELU"),
    "Reshape": reshape,
    "Resize": resize,
    "Sigmoid": lambda out, x, _: out.op("LOGISTIC", x, out.shape(x[0])),
    "Slice": slice_of,
    "Softmax": lambda out, x, _: out.op("SOFTMAX", x, out.shape(x[0]), "Softmax", beta=1.0),
    "Transpose": transpose,
}


def translate(net: onnx.ModelProto) -> bytes:
    if unknown := {node.op_type for node in net.graph.node} - {*LOWERINGS, *GELU}:
        sys.exit(f"onnx_to_tflite.py lacks {', '.join(sorted(unknown))}")
    if len(net.graph.input) != 1:
        sys.exit("onnx_to_tflite.py takes nets with one input")
    out, (source,) = Writer(), net.graph.input
    values: dict[str, Any] = {it.name: numpy_helper.to_array(it) for it in net.graph.initializer}
    shape = [dim.dim_value for dim in source.type.tensor_type.shape.dim]
    values[source.name] = out.tensor(
        [shape[i] for i in CHANNELS_LAST] if len(shape) == 4 else shape
    )
    out.images = {values[source.name]} if len(shape) == 4 else set()
    nodes = list(net.graph.node)
    while nodes:
        inputs = [values[name] for name in nodes[0].input]
        if [node.op_type for node in nodes[: len(GELU)]] == GELU:
            del nodes[: len(GELU) - 1]
            result = out.op("GELU", inputs[:1], out.shape(inputs[0]), "Gelu")
        else:
            attributes = {it.name: helper.get_attribute_value(it) for it in nodes[0].attribute}
            result = LOWERINGS[nodes[0].op_type](out, inputs, attributes)
        if nodes[0].op_type in ENDS_IMAGE:
            out.images.discard(result)
        elif isinstance(inputs[0], int) and inputs[0] in out.images:
            out.images.add(result)
        values[nodes.pop(0).output[0]] = result
    results = [values[port.name] for port in net.graph.output]
    out.graph.inputs = [values[source.name]]
    out.graph.outputs = [out.transpose(y, [0, 3, 1, 2]) if y in out.images else y for y in results]
    builder = flatbuffers.Builder()
    builder.Finish(out.model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
