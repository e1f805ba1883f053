# SPDX-License-Identifier: MIT
"""Small quantised MNN nets. Biases are whole steps of the sums, so that results can be exact."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from harness import floats
from mnn_cases import bits
from mnn_files import blob, op

CHANNELS = 16


class Range(NamedTuple):
    scale: float
    zero: float = 0
    min: float = -127
    max: float = 127
    type: str = "DT_INT8"


FIRST, SECOND, THIRD, WIDE = Range(0.0213), Range(0.0171), Range(0.0317), Range(0.0473)
SHIFTED, LOW = Range(0.0231, 17, -128), Range(0.0193, -40, -128)


def dense(steps: np.ndarray, width: int) -> dict[str, object]:
    """The dense form, whose table has every number of that many bits."""
    table = np.arange(-(2 ** (width - 1)), 2 ** (width - 1))
    head = struct.pack("<B2HB", 2, *steps.shape, table.size % 256)
    stream = head + table.astype(np.int8).tobytes() + bits(steps.ravel() - table[0], width)
    return {"buffer": stream, "type": 1, "quantScale": 1.0}


@dataclass
class Net:
    """Tensors are numbers, from 0 for the input. `plan` is the arithmetic after the input's."""

    name: str
    plan: str
    first: Range | None = FIRST
    x: np.ndarray = field(default_factory=lambda: floats(1, CHANNELS, 6, 7))
    tolerance: float = 2e-5

    def __post_init__(self) -> None:
        source = op("Input", [], [0], "Input", dims=self.x.shape, dformat="NC4HW4")
        self.ops, self.ranges = [source], {0: self.first}

    def add(
        self, kind: str, inputs: Sequence[int], result: Range | None = None, /, **fields
    ) -> int:
        """`kind` is as in "Pooling:Pool", with the type of the parameters."""
        kind, _, table = kind.partition(":")
        index = len(self.ops)
        self.ops.append(op(kind, inputs, [index], table or kind, **fields))
        self.ranges[index] = result
        return index

    def filters(self, depth: int, x_scale: float, width: int = 8, blocks: int = 1):
        """The steps, scales and bias of the next op."""
        random, most = np.random.default_rng(len(self.ops)), 2 ** (width - 1) - 1
        steps = random.integers(-most, most + 1, (CHANNELS, depth))
        scales = np.float32(random.uniform(1, 2, (CHANNELS, blocks)) / most / depth**0.5)
        # MNN cuts the bias of a depthwise 3x3 to whole steps itself.
        fraction = 0.7 if depth == 9 else 0
        bias = (random.integers(-900, 900, CHANNELS) + fraction) * scales[:, 0] * x_scale
        return steps, scales, bias.tolist()

    def convolve(self, x: int, result: Range | None, kernel: int = 3, **common) -> int:
        depthwise, given = "group" in common, self.ranges[x] or FIRST
        steps, scales, bias = self.filters(kernel**2 * (1 if depthwise else CHANNELS), given.scale)
        return self.add(
            f"Convolution{'Depthwise' * depthwise}:Convolution2D",
            [x],
            result,
            common=window(kernel, **common),
            bias=bias,
            quanParameter={**dense(steps, 8), "alpha": scales.ravel().tolist()},
            symmetricQuan={"nbits": 8},
        )

    def pool(self, x: int, kind: str, result: Range | None = None, **fields) -> int:
        sizes = {"kernelX": 2, "kernelY": 2, "strideX": 2, "strideY": 2, "ceilModel": False}
        return self.add("Pooling:Pool", [x], result, type=kind, **{**sizes, **fields})

    def title(self) -> str:
        return self.name

    def arrays(self) -> dict[str, np.ndarray]:
        return {"t0": self.x}

    def output_names(self) -> list[str]:
        return [f"t{len(self.ops) - 1}"]

    def net(self) -> dict[str, object]:
        notes = [
            {"index": index, "quantInfo": given._asdict()}
            for index, given in self.ranges.items()
            if given
        ]
        names = [f"t{index}" for index in range(len(self.ops))]
        return {"oplists": self.ops, "tensorName": names, "extraTensorDescribe": notes}


def window(kernel: int, **more) -> dict[str, object]:
    sizes = {"kernelX": kernel, "kernelY": kernel, "padX": kernel // 2, "padY": kernel // 2}
    return {**sizes, "outputCount": CHANNELS, "inputCount": CHANNELS, **more}


CASES: list[Net] = []


def start(name: str, plan: str, **fields) -> Net:
    CASES.append(Net(name, plan, **fields))
    return CASES[-1]


def add_convolutions() -> None:
    two = "integer_conv integer_conv dequantise"
    net = start("dense and depthwise", two)
    net.convolve(net.convolve(0, SECOND, relu=True), THIRD, group=CHANNELS, strideX=2)
    net = start("zero points", two, first=SHIFTED)
    net.convolve(net.convolve(0, LOW, relu6=True), SHIFTED, 1)
    net = start("seven bits", two, first=Range(0.0313, 0, -63, 63))
    net.convolve(net.convolve(0, Range(0.0171, 0, -63, 63)), Range(0.0113, 3, -50, 60), dilateX=2)
    net = start("last result has no range", "integer_conv integer_conv")
    net.convolve(net.convolve(0, SECOND), None)
    net = start("input has no range", "scaled_conv quantise integer_conv dequantise", first=None)
    net.convolve(net.convolve(0, SECOND), THIRD)
    halves = np.arange(-336, 336, dtype=np.float32).reshape(1, CHANNELS, 6, 7) / 8
    for zero in [0, 5]:
        net = start(
            f"ties, zero {zero}", "integer_conv dequantise", first=Range(0.25, zero), x=halves
        )
        net.convolve(0, Range(0.713), 1)


def add_ops_between() -> None:
    net = start("shared range", "integer_conv lookup max_pool integer_conv dequantise")
    x = net.add("ReLU:Relu", [net.convolve(0, SECOND)])
    net.convolve(net.pool(x, "MAXPOOL"), THIRD)
    net = start("ReLU6 and another range", "integer_conv lookup integer_conv dequantise")
    net.convolve(net.add("ReLU6:Relu6", [net.convolve(0, SECOND)], LOW, maxValue=1.5), THIRD)
    for name, other, more in [("one range", SECOND, ""), ("two ranges", WIDE, "lookup ")]:
        net = start(f"concat of {name}", f"integer_conv integer_conv {more}integer_conv dequantise")
        parts = [net.convolve(0, SECOND), net.convolve(0, other, 1)]
        net.convolve(net.add("Concat:Axis", parts, SECOND, axis=2), THIRD)
    for kind in ["ADD", "SUB", "MUL"]:
        net = start(kind, "integer_conv integer_binary integer_conv dequantise")
        net.convolve(net.add("BinaryOp", [net.convolve(0, LOW), 0], WIDE, opType=kind), THIRD)
    net = start("table", "integer_conv lookup integer_conv dequantise")
    table = np.round(np.tanh(np.arange(-127, 128) * SECOND.scale) / 0.0079).astype(int).tolist()
    x = net.add("UnaryOp", [net.convolve(0, SECOND)], Range(0.0079), opType="TANH", tableInt8=table)
    net.convolve(x, SECOND)
    net = start("no table", "integer_conv dequantise tanh neg")
    x = net.add("UnaryOp", [net.convolve(0, SECOND)], Range(0.0079), opType="TANH")
    net.add("UnaryOp", [x], opType="NEG")
    net = start("nearest", "integer_conv resize integer_conv dequantise")
    sizes = {"widthScale": 2.0, "heightScale": 2.0, "resizeType": 1}
    net.convolve(net.add("Interp", [net.convolve(0, SECOND)], **sizes), THIRD)
    # On x86, MNN 3.6 takes a negative step for larger than a positive one.
    net = start("range from behind", "integer_conv max_pool integer_conv dequantise")
    x = net.convolve(0, None, relu=True)
    net.convolve(net.pool(x, "MAXPOOL", SECOND, kernelX=3, kernelY=3, ceilModel=True), THIRD)


def add_floats_between() -> None:
    def start_after_product(name: str, middle: str, tolerance: float = 2e-5) -> tuple[Net, int]:
        plan = f"integer_conv dequantise {middle} clip quantise dequantise"
        net = start(name, plan, tolerance=tolerance)
        return net, net.convolve(0, SECOND)

    numbers = floats(CHANNELS).tolist()
    net, x = start_after_product("PReLU", "prelu")
    net.add("PReLU:PRelu", [x], THIRD, slope=numbers, slopeCount=CHANNELS)
    net, x = start_after_product("Scale", "mul add")
    net.add("Scale", [x], THIRD, scaleData=numbers, biasData=floats(CHANNELS, seed=1).tolist())
    # MNN interpolates in fixed point, and may be a step off.
    net, x = start_after_product("linear", "resize", 1e-2)
    net.add("Interp", [x], widthScale=2.0, heightScale=2.0, resizeType=2)
    net, x = start_after_product("LayerNorm", "norm")
    x = net.add("ConvertTensor:TensorConvertInfo", [x], dest="NCHW")
    net.add("LayerNorm", [x], THIRD, axis=[-1], epsilon=1e-5)
    net, x = start_after_product("softmax", "softmax")
    net.add("Softmax:Axis", [x], Range(0.0031), axis=1)


def add_mixed() -> None:
    net = start("Eltwise", "integer_conv dequantise add neg")
    x = net.add("Eltwise", [net.convolve(0, SECOND), 0], WIDE, type="SUM")
    net.add("UnaryOp", [x], opType="NEG")
    net = start("constant", "integer_conv integer_binary dequantise")
    constant = net.add("Const:Blob", [], THIRD, **blob(floats(CHANNELS, 1, 1)))
    net.add("BinaryOp", [net.convolve(0, SECOND), constant], WIDE, opType="ADD")
    net = start("broadcast in float", "integer_conv dequantise add")
    x = net.add("ConvertTensor:TensorConvertInfo", [net.convolve(0, SECOND)], dest="NCHW")
    constant = net.add("Const:Blob", [], THIRD, **blob(floats(7) * 9))
    net.add("BinaryOp", [x, constant], WIDE, opType="ADD")


def add_own_scales() -> None:
    table = "QuantizedFloatParam"
    net, x = start("halved steps", "", first=None), 0
    for factor in [32.0, 16.0]:
        x = net.add(f"FloatToInt8:{table}", [x], tensorScale=[factor], floatzeros=[-9.0])
        x = net.add(f"Int8ToFloat:{table}", [x], tensorScale=[1 / factor], zeroPoint=-9)
    net = start("a scale for each channel", "", first=None)
    x = net.add(f"FloatToInt8:{table}", [0], tensorScale=range(40, 56), clampMin=-99, zeroPoint=4)
    net.add(f"Int8ToFloat:{table}", [x], tensorScale=range(1, 17))

    net, x = (
        start("first quantiser", "integer_conv max_pool integer_conv dequantise", first=None),
        0,
    )
    for last in [False, True]:
        x = net.add(f"FloatToInt8:{table}", [x], tensorScale=[32.0] * CHANNELS)
        steps, scales, _ = net.filters(CHANNELS * 9, 1)
        stated = {"weight": steps.ravel().tolist(), "scale": scales.ravel().tolist()}
        stated["bias"] = (steps[:, 0] * 9).tolist()
        x = net.add("ConvInt8:Convolution2D", [x], common=window(3), symmetricQuan=stated)
        x = net.add(f"Int8ToFloat:{table}", [x], tensorScale=[1 / 32] * CHANNELS)
        x = x if last else net.pool(x, "MAXPOOL")


def add_weights_alone() -> None:
    for name, plan, kernel, depth, width, blocks, shift in [
        ("8 bits", "scaled_conv", 3, 32, 8, 1, None),
        ("4 bits", "scaled_conv", 3, 32, 4, 1, None),
        ("3 bits in blocks", "scaled_conv", 1, 64, 3, 2, None),
        ("8 bits in blocks", "scaled_conv", 1, 64, 8, 4, None),
        ("whole offsets", "scaled_conv", 3, 32, 4, 1, 2),
        ("offsets", "scaled_conv", 3, 32, 8, 1, 0.37),
        ("offsets of a matrix", "scaled_conv", 1, 256, 8, 1, 0.37),
        ("offsets in blocks", "scaled_conv", 1, 256, 4, 8, -1.21),
        ("blocks of a window", "scaled_conv", 3, 32, 4, 2, None),
    ]:
        net = start(f"weights: {name}", plan, first=None, x=floats(2, depth, 3, 4))
        steps, scales, bias = net.filters(depth * kernel**2, 0.01, width, blocks)
        packed = dense(steps, width)
        if shift:
            packed |= {"readType": scales.size, "aMin": -(2 ** (width - 1))}
            scales = np.stack([scales * (packed["aMin"] + shift), scales], -1)
        net.add(
            "Convolution:Convolution2D",
            [0],
            common=window(kernel, inputCount=depth, relu=True),
            bias=bias,
            quanParameter={**packed, "alpha": scales.ravel().tolist()},
        )


for family in [
    *[add_convolutions, add_ops_between, add_floats_between, add_mixed],
    *[add_own_scales, add_weights_alone],
]:
    family()
