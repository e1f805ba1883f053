# SPDX-License-Identifier: MIT
"""Small quantised ncnn nets. Biases are whole steps of the sums, so that results can be exact."""

import struct
from dataclasses import dataclass

import numpy as np

from harness import floats
from ncnn_files import Case, padded, plain, scales, tagged, text_of

CHANNELS = 8
IMAGE = (CHANNELS, 8, 9)
BYTES = struct.pack("<I", 0x000D4B38)
# Layers whose inputs ncnn rounds, and Triga does not.
UNROUNDED = 2e-2


@dataclass
class Net(Case):
    """A layer is "TYPE INPUTS OUTPUTS KEY=VALUE ...", with commas between the names of blobs.

    `plan` is the arithmetic after the input's.
    """

    name: str = ""
    plan: str = ""

    def title(self) -> str:
        return self.name

    def text(self, sizes: str = "declared") -> str:
        lines = super().text(sizes).splitlines()[2:]
        lines = [line for line in lines if line.startswith("Input")]
        for index, layer in enumerate(self.layers.split(" | ")):
            kind, inputs, outputs, *params = layer.split()
            blobs = [inputs.split(","), outputs.split(",")]
            counts = [str(len(names)) for names in blobs]
            lines.append(" ".join([kind, f"layer{index}", *counts, *blobs[0], *blobs[1], *params]))
        return text_of(lines)


Layer = str | tuple[str, bytes]
CASES: list[Net] = []


def add(name: str, plan: str, *layers: Layer, inputs=(IMAGE,), tolerance: float = 2e-5) -> None:
    pairs = [(layer, b"") if isinstance(layer, str) else layer for layer in layers]
    text = " | ".join(line for line, _ in pairs)
    CASES.append(Net(text, inputs, [data for _, data in pairs], 1, tolerance, name, plan))


def filters(depth: int, given: float, groups: int = CHANNELS, dead: float | None = None) -> bytes:
    """`dead` is the scale of a first group whose weights are all 0."""
    random = np.random.default_rng([depth, int(given * 10)])
    steps = random.integers(-127, 128, (CHANNELS, depth), np.int8)
    factors = random.uniform(50, 100, groups) * depth**0.5
    bias = random.integers(-900, 900, CHANNELS) / np.repeat(factors, CHANNELS // groups) / given
    if dead is not None:
        steps[0], factors[0], bias[0] = 0, dead, 0.77
    return BYTES + padded(steps.tobytes()) + scales(*bias, *factors, given)


def conv(blobs: str, given: float, more: str = "", result: float = 0, **choices) -> Layer:
    params = f"0={CHANNELS} 1=3 4=1 5=1 6={CHANNELS**2 * 9} 8={102 if result else 2} {more}"
    data = filters(CHANNELS * 9, given, **choices) + (scales(result) if result else b"")
    return f"Convolution {blobs} {params}", data


def grouped(blobs: str, given: float, groups: int, result: float = 0) -> Layer:
    depth = CHANNELS // groups * 9
    params = f"0={CHANNELS} 1=3 5=1 6={CHANNELS * depth} 7={groups} 8={101 if result else 1}"
    data = filters(depth, given, groups) + (scales(result) if result else b"")
    return f"ConvolutionDepthWise {blobs} {params}", data


def dense(blobs: str, given: float, depth: int, more: str = "") -> Layer:
    params = f"0={CHANNELS} 1=1 2={CHANNELS * depth} 8=2 {more}"
    return f"InnerProduct {blobs} {params}", filters(depth, given)


def add_products() -> None:
    two, last = "integer_conv integer_conv", conv("a y0", 61.7)
    add("requantised", two, conv("x0 a", 41.3, "9=1", 61.7), last)
    add("requantised at another scale", two, conv("x0 a", 41.3, "", 47.9), last)
    # On x86, ncnn takes a reciprocal of 12 bits for this layer's scales.
    add("depthwise", two, grouped("x0 a", 41.3, CHANNELS, 61.7), last, tolerance=2e-3)
    add("groups", two, conv("x0 a", 41.3), grouped("a y0", 61.7, 2))
    add("fused clip", two, conv("x0 a", 41.3, "9=3 -23310=2,-9.0,1.5"), last)
    leaky = "integer_conv clip quantise integer_conv"
    add("fused leaky ReLU", leaky, conv("x0 a", 41.3, "9=2 -23310=1,0.1"), last)
    for scale in [0, np.inf, 1e12]:
        plan = "integer_conv quantise integer_conv"
        add(f"dead filter, scale {scale:g}", plan, conv("x0 a", 41.3, dead=scale), last)
    halves = np.arange(-288, 288, dtype=np.float32).reshape(IMAGE) / 8
    add("ties", "integer_conv", conv("x0 y0", 4), inputs=[halves])
    layers = [dense("x0 a", 41.3, 9, "9=1"), dense("a y0", 61.7, CHANNELS)]
    add("inner products", "integer_matmul integer_matmul", *layers, inputs=[(5, 9)])
    layers = [conv("x0 a", 41.3), "Flatten a b", dense("b y0", 61.7, 576)]
    add("flattened", "integer_conv integer_matmul", *layers)


def add_layers_between() -> None:
    first, last = conv("x0 a", 41.3), conv("c y0", 61.7)
    pool, pooled = "0=0 1=3 2=2", "integer_conv max_pool integer_conv"
    add("ReLU and pool", pooled, first, "ReLU a b", f"Pooling b c {pool}", last)
    add("pool and ReLU", pooled, first, f"Pooling a b {pool}", "ReLU b c", last)
    layers = ["Pooling a b 0=0 1=2 2=2 3=2", "ReLU b c"]
    add("empty windows", "integer_conv max_pool clip quantise integer_conv", first, *layers, last)
    add(
        "mean",
        "integer_conv mean_pool clip quantise integer_conv",
        first,
        "Pooling a c 0=1 1=2",
        last,
    )
    layers = ["Padding a b 0=1 1=1 2=2 3=0 5=0.7", "Interp b c 0=1 1=2.0 2=2.0"]
    add("padded and resized", "integer_conv pad resize integer_conv", first, *layers, last)
    layers = ["ShuffleChannel a b 0=2", "Crop b c 0=1 1=2 3=5 4=4 5=8"]
    add("shuffled and cropped", "integer_conv integer_conv", first, *layers, last)
    branches = ["ReLU a b", "Split b d,e", conv("d f", 53.1), conv("e g", 53.1, "2=2 4=2")]
    plan = "integer_conv integer_conv integer_conv integer_conv"
    add("split and joined", plan, first, *branches, "Concat f,g h 0=1", "ReLU h c", last)
    branches = ["ReLU a b", "Split b d,e", conv("d f", 53.1), "BinaryOp e,f g 0=0", "ReLU g c"]
    add(
        "residual",
        "integer_conv quantise integer_conv quantise integer_conv",
        first,
        *branches,
        last,
    )


def in_blocks(rows: int, depth: int, term: int) -> tuple[bytes, bytes]:
    """A matrix, and its scales."""
    width, block = term // 100, 32 << term % 10
    random = np.random.default_rng([rows, depth, term])
    data = random.bytes(rows * -(-depth * width // 8))
    factors = random.uniform(1, 2, rows * -(-depth // block)) * 2 ** (width - 2) * depth**0.5
    return padded(data), scales(*factors)


def add_matrices() -> None:
    stored = tagged(200, "bytes") + tagged(5) + scales(310)
    layer = "Gemm x0 y0 3=1 5=1 6=1 8=5 9=40 10=4 18=2", stored
    add("Gemm", "integer_matmul div add", layer, inputs=[(3, 40)])
    layer = "Gemm x0 y0 4=1 7=4 9=40 18=2", tagged(160, "bytes") + scales(100, 80, 90, 120)
    add("Gemm with a stored A", "integer_matmul div", layer, inputs=[(40, 5)])
    add("Gemm of inputs", "integer_matmul div", "Gemm x0,x1 y0 18=2", inputs=[(3, 40), (40, 5)])
    for term, depth in [(400, 64), (601, 128), (802, 256), (410, 96), (402, 21), (600, 45)]:
        data = b"".join(in_blocks(5, depth, term)) + plain(depth, True) * (term // 10 % 10)
        layer = f"Gemm x0 y0 3=1 5=1 8=5 9={depth} 18={term}", data
        tolerance = UNROUNDED if term >= 800 else 2e-5
        add(
            f"Gemm {term} of depth {depth}",
            "scaled_matmul",
            layer,
            inputs=[(3, depth)],
            tolerance=tolerance,
        )


def add_sequences() -> None:
    x = [floats(5, 32) / 2]
    text, plan = (
        "MultiHeadAttention x0 y0 0=32 1=2 2=1024",
        "scaled_matmul " * 3 + "attention scaled_matmul",
    )
    data = (tagged(1024, "bytes") + plain(32)) * 4 + scales(*range(400, 497))
    add("attention", plan, (f"{text} 18=2", data), inputs=x, tolerance=UNROUNDED)
    matrix, factors = in_blocks(32, 32, 400)
    data = (matrix + plain(32)) * 4 + factors * 4
    add("attention in blocks", plan, (f"{text} 18=400", data), inputs=x)
    plan = "scaled_matmul mul scaled_matmul mul scaled_matmul attention mul scaled_matmul"
    add(
        "attention with scaled inputs",
        plan,
        (f"{text} 18=410", data + plain(32, True) * 4),
        inputs=x,
    )
    add("SDPA", "", "SDPA x0,x1,x2 y0 18=2", inputs=[(2, 5, 8)] * 3, tolerance=UNROUNDED)
    for kind, gates, biases in [("RNN", 1, 1), ("GRU", 3, 4), ("LSTM", 4, 4)]:
        rows = 2 * gates * 8
        data = tagged(rows * 32, "bytes") + tagged(2 * biases * 8) + tagged(rows * 8, "bytes")
        layer = (
            f"{kind} x0 y0 0=8 1={rows * 32} 2=2 8=2",
            data + scales(*range(300, 300 + 6 * rows, 3)),
        )
        add(
            kind,
            f"scaled_matmul {kind.lower()} " * 2 + "concat",
            layer,
            inputs=x,
            tolerance=UNROUNDED,
        )


for family in [add_products, add_layers_between, add_matrices, add_sequences]:
    family()
