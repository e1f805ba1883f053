# SPDX-License-Identifier: MIT
"""Spells trained models as ONNX with fixed shapes, which is the way to the most peers."""

import itertools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from ai_edge_litert import schema_py_generated as schema

from engines import PEERS, Array
from nets import Net

CHANNELS_FIRST = (0, 3, 1, 2)
TFLITE_KINDS = {code: kind for kind, code in vars(schema.BuiltinOperator).items()}
PLAIN_OPS = {
    "ADD": "Add",
    "AVERAGE_POOL_2D": "GlobalAveragePool",
    "HARD_SWISH": "HardSwish",
    "LOGISTIC": "Sigmoid",
    "MUL": "Mul",
    "RELU": "Relu",
}


def fixed(model: onnx.ModelProto, *shape: int) -> onnx.ModelProto:
    """With constants and batch norms folded, after its first input gets the shape, if any."""
    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = [port for port in model.graph.input if port.name not in constants]
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)  # before which constants had to be inputs
    for dim, length in zip(model.graph.input[0].type.tensor_type.shape.dim, shape, strict=False):
        dim.dim_value = length
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath, options.intra_op_num_threads = file.name, 1
        # That fusion is ONNX Runtime's own choice, not a folding.
        onnxruntime.InferenceSession(
            model.SerializeToString(), options, disabled_optimizers=["MatMulAddFusion"]
        )
        graph = onnx.load(file.name).graph
    return onnx.helper.make_model(
        graph, opset_imports=model.opset_import, ir_version=model.ir_version
    )


def transposed_conv(net: Net, x: str, weights: Array, bias: Array, pad: int) -> str:
    inputs, sides = [x, net.const(weights), net.const(bias)], weights.shape[2:]
    return net.op("ConvTranspose", *inputs, kernel_shape=sides, strides=[2, 2], pads=[pad] * 4)


def tflite_conv(net: Net, inputs: list[Any], stride: int, side: int, is_depthwise: bool) -> str:
    """Its padding is SAME, on a square image."""
    x, weights, bias = inputs
    weights = weights.transpose((3, 0, 1, 2) if is_depthwise else CHANNELS_FIRST)
    padding = max((side - 1) // stride * stride + weights.shape[-1] - side, 0)
    window = {"kernel_shape": weights.shape[2:], "strides": [stride] * 2}
    window["pads"] = [padding // 2] * 2 + [padding - padding // 2] * 2
    groups = len(weights) if is_depthwise else 1
    return net.op("Conv", x, net.const(weights), net.const(bias), group=groups, **window)


def selfie(source: Path) -> onnx.ModelProto:
    """MediaPipe's segmenter. Its pools cover the image, and its custom op doubles the sides."""
    model = schema.ModelT.InitFromPackedBuf(source.read_bytes(), 0)
    graph, net = model.subgraphs[0], Net(1, 3, 256, 256)
    values: dict[int, Any] = {graph.inputs[0]: "x"}
    for operator in graph.operators:
        code, first = model.operatorCodes[operator.opcodeIndex], graph.tensors[operator.inputs[0]]
        kind = TFLITE_KINDS[max(code.builtinCode, code.deprecatedBuiltinCode)]
        inputs: list[Any] = [values.get(index) for index in operator.inputs]
        if kind == "DEQUANTIZE":
            result = model.buffers[first.buffer].data.view(np.float16).reshape(first.shape)
        elif kind.endswith("CONV_2D"):
            stride, side = operator.builtinOptions.strideH, int(first.shape[1])
            result = tflite_conv(net, inputs, stride, side, kind != "CONV_2D")
        elif kind == "RESIZE_BILINEAR":
            result = net.op("Resize", inputs[0], "", net.const([1, 1, 2, 2]), mode="linear")
        elif kind == "CUSTOM":
            result = transposed_conv(net, inputs[0], inputs[1].transpose(3, 0, 1, 2), inputs[2], 0)
        else:
            result = net.op(PLAIN_OPS[kind], *inputs)
        values[operator.outputs[0]] = result
    return net.finish(values[graph.outputs[0]])


def fsrcnn(source: Path, height: int = 360, width: int = 640) -> onnx.ModelProto:
    """OpenVINO reads the frozen graph, whose PReLU is relu(x) + slope * (x - |x|) * 0.5."""
    graph = PEERS["openvino"].load().Core().read_model(str(source))
    arrays = (op.data for op in graph.get_ordered_ops() if op.get_type_name() == "Constant")
    *hidden, last, offset = (array.copy() for array in arrays if array.dtype == np.float32)
    net, x = Net(1, 1, height, width), "x"
    for weights, bias, slopes in zip(hidden[::4], hidden[1::4], hidden[2::4], strict=True):
        x = net.conv_with(x, weights, bias.ravel(), pad=weights.shape[-1] // 2)
        x = net.op("PRelu", x, net.const(slopes[0]))
    x = net.conv_with(x, last, offset.repeat(4))
    return net.finish(net.op("DepthToSpace", x, blocksize=2, mode="CRD"))


def waifu2x(source: Path, height: int = 156, width: int = 156) -> onnx.ModelProto:
    """In ncnn's file a layer is a tag of four bytes, weights in 16 bits, and biases in 32."""
    widths = itertools.pairwise([3, 16, 32, 64, 128, 128, 256])
    shapes = [*((out, depth, 3, 3) for depth, out in widths), (3, 256, 4, 4)]
    records = [np.dtype([("tag", "u4"), ("w", "f2", it), ("b", "f4", it[:1])]) for it in shapes]
    with source.with_suffix(".bin").open("rb") as file:
        *hidden, last = [np.fromfile(file, record, 1)[0] for record in records]
    net, x = Net(1, 3, height, width), "x"
    for layer in hidden:
        x = net.op("LeakyRelu", net.conv_with(x, layer["w"], layer["b"]), alpha=0.1)
    return net.finish(transposed_conv(net, x, last["w"].swapaxes(0, 1), last["b"], 3))
