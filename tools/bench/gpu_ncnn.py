# SPDX-License-Identifier: MIT
"""ncnn's Vulkan as a peer, and the convolutional nets of nets.py in ncnn's two files."""

import importlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

import numpy as np
import onnx
from onnx import helper, numpy_helper

from engines import Array
from gpu_worker import Case, EngineError, Setting

FP32_TAG = bytes(4)  # before weights that might have been stored in another type
POOL_PADS_AS_GIVEN = 1
ACTIVATION_RELU, ACTIVATION_CLIP = 1, 3

# Changes to ncnn's defaults, of which the fastest that is right counts.
WINOGRAD_SETTINGS = {
    "Winograd 2x2 only": {"use_winograd43_convolution": False},
    "no Winograd": {"use_winograd_convolution": False},
}
DIRECT_SETTING = {"direct": {"use_winograd_convolution": False, "use_sgemm_convolution": False}}
HALF_SETTING = {"fp32 arithmetic": {"use_fp16_arithmetic": False}}


@dataclass
class Layer:
    """The keys of @params are those of ncnn's operation-param-weight-table."""

    kind: str
    inputs: list[str]
    outputs: list[str]
    params: dict[int, object] = field(default_factory=dict)
    weights: bytes = b""

    def __str__(self) -> str:
        counts = f"{len(self.inputs)} {len(self.outputs)}"
        params = [f"{key}={value}" for key, value in self.params.items()]
        return " ".join([self.kind, self.outputs[0], counts, *self.inputs, *self.outputs, *params])


def translate(node: onnx.NodeProto, constants: dict[str, Array]) -> Layer:
    """Windows are square, as in nets.py."""
    given = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    operands = [constants[name] for name in node.input if name in constants]
    layer = Layer("", [name for name in node.input if name not in constants], list(node.output))
    if node.op_type in ("Conv", "Gemm"):
        weights, bias = operands
        layer.weights = FP32_TAG + weights.tobytes() + bias.tobytes()
    if "kernel_shape" in given:
        size, stride, pad = (given[name][0] for name in ["kernel_shape", "strides", "pads"])
    match node.op_type:
        case "Conv":
            layer.kind = "Convolution"
            layer.params = {0: bias.size, 1: size, 3: stride, 4: pad, 5: 1, 6: weights.size}
            if given["group"] > 1:
                layer.kind, layer.params[7] = "ConvolutionDepthWise", given["group"]
        case "Gemm":
            layer.kind, layer.params = "InnerProduct", {0: bias.size, 1: 1, 2: weights.size}
        case "MaxPool":
            layer.kind = "Pooling"
            layer.params = {0: 0, 1: size, 2: stride, 3: pad, 5: POOL_PADS_AS_GIVEN}
        case "GlobalAveragePool":
            layer.kind, layer.params = "Pooling", {0: 1, 4: 1}
        case "Clip":
            layer.kind, layer.params = "Clip", {i: f"{x:e}" for i, x in enumerate(operands)}
        case other:
            kinds = {"Add": "BinaryOp", "Concat": "Concat", "Flatten": "Flatten", "Relu": "ReLU"}
            layer.kind = kinds[other]
    return layer


def fuse(layers: list[Layer]) -> list[Layer]:
    """What ncnnoptimize would: activations into convolutions, no Flatten after global pooling."""
    uses = Counter(name for layer in layers for name in layer.inputs)
    fused = [layers[0]]
    for layer in layers[1:]:
        last = fused[-1]
        alone = layer.inputs == last.outputs and uses[last.outputs[0]] == 1
        after_convolution = alone and last.kind.startswith("Convolution") and 9 not in last.params
        if after_convolution and layer.kind == "ReLU":
            last.params[9] = ACTIVATION_RELU
        elif after_convolution and layer.kind == "Clip":
            last.params |= {9: ACTIVATION_CLIP, -23310: f"2,{layer.params[0]},{layer.params[1]}"}
        elif not (alone and layer.kind == "Flatten" and last.params.get(4)):
            fused.append(layer)
            continue
        last.outputs = layer.outputs
    return fused


def with_splits(layers: list[Layer]) -> Iterator[Layer]:
    """In ncnn a blob has one reader."""
    uses = Counter(name for layer in layers for name in layer.inputs)
    copies: dict[str, list[str]] = {}
    for layer in layers:
        layer.inputs = [copies[name].pop() if name in copies else name for name in layer.inputs]
        yield layer
        (name,) = layer.outputs
        if uses[name] > 1:
            copies[name] = [f"{name}_{index}" for index in range(uses[name])]
            yield Layer("Split", [name], list(copies[name]))


def write_net(model: onnx.ModelProto, path: Path) -> None:
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    source = model.graph.input[0]
    _, channels, height, width = (dim.dim_value for dim in source.type.tensor_type.shape.dim)
    layers = [Layer("Input", [], [source.name], {0: width, 1: height, 2: channels})]
    layers += [translate(node, constants) for node in model.graph.node]
    layers = list(with_splits(fuse(layers)))
    blobs = sum(len(layer.outputs) for layer in layers)
    lines = ["7767517", f"{len(layers)} {blobs}", *map(str, layers)]
    path.with_suffix(".param").write_text("\n".join(lines) + "\n")
    path.with_suffix(".bin").write_bytes(b"".join(layer.weights for layer in layers))


def find_gpu(ncnn: ModuleType, description: str) -> int:
    for index in range(ncnn.get_gpu_count()):
        if ncnn.get_gpu_info(index).device_name() in description:
            return index
    raise EngineError(f'it has no device "{description}"')


def open_net(
    ncnn: ModuleType, gpu: int, case: Case, name: str, changes: dict[str, bool]
) -> Setting:
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.num_threads = 1  # idle threads would spin on the cores of a software GPU
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = case.half
    for option, value in changes.items():
        setattr(net.opt, option, value)
    net.set_vulkan_device(gpu)
    param, weights = (str(case.model.with_suffix(suffix)) for suffix in [".param", ".bin"])
    if net.load_param(param) or net.load_model(weights):
        raise EngineError("it cannot load the net")
    if not net.opt.use_vulkan_compute or not all(layer.support_vulkan for layer in net.layers()):
        raise EngineError("it would run layers on the CPU")
    image = case.array("input")[0]
    (source,), (result,) = net.input_names(), net.output_names()

    def frame() -> Array:
        with net.create_extractor() as extractor:
            extractor.input(source, ncnn.Mat(image))
            status, output = extractor.extract(result)
        if status:
            raise EngineError(f"a run gave status {status}")
        return np.array(output)

    return Setting(name, frame)


def open_ncnn(description: str, search: bool, case: Case) -> list[Setting]:
    ncnn = importlib.import_module("ncnn")
    gpu = find_gpu(ncnn, description)
    settings: dict[str, dict[str, bool]] = {"default": {}}
    if search:
        settings |= WINOGRAD_SETTINGS | DIRECT_SETTING | (HALF_SETTING if case.half else {})
    return [open_net(ncnn, gpu, case, name, changes) for name, changes in settings.items()]
