# SPDX-License-Identifier: MIT
"""Convolution, its transpose and matmul against ONNX Runtime, many to a model."""

import re

import numpy as np
import pytest

from harness import floats
from op_models import HALF_MATH, SMALL_TILE, TILES, agree, write
from small_models import MODELS, Trial
from test_vulkan import layered
from triga_command import DEVICES, FULL, call, report

pytestmark = pytest.mark.quick_on("gles")

# The op, the shapes of its input and weights, and its attributes.
CONVOLUTIONS = [
    ("Conv", (2, 5, 9, 11), (7, 5, 3, 2), "strides = [2, 3], pads = [2, 0, 1, 3]"),
    ("Conv", (1, 3, 12, 10), (37, 3, 3, 3), "dilations = [3, 2], pads = [1, 4, 0, 1]"),
    ("Conv", (2, 9, 6, 7), (15, 3, 2, 3), "group = 3, dilations = [2, 1], strides = [1, 2]"),
    ("Conv", (1, 16, 5, 5), (10, 8, 3, 3), "group = 2, pads = [1, 1, 1, 1]"),
    ("Conv", (1, 3, 6, 6), (6, 1, 3, 3), "group = 3"),
    ("Conv", (1, 70, 17, 9), (19, 70, 1, 1), "strides = [2, 2]"),
    ("Conv", (1, 2, 1, 1), (1, 2, 3, 3), "pads = [4, 4, 4, 4]"),
    ("Conv", (3, 5, 40), (6, 5, 7), "strides = [3], dilations = [2], pads = [5, 1]"),
    ("ConvTranspose", (2, 5, 4, 6), (5, 7, 3, 4), "strides = [2, 3], pads = [1, 0, 0, 2]"),
    ("ConvTranspose", (1, 6, 3, 4), (6, 5, 3, 2), "group = 2, dilations = [2, 3]"),
    ("ConvTranspose", (1, 3, 4, 3), (3, 2, 2, 1), "strides = [3, 2], output_padding = [2, 1]"),
    ("ConvTranspose", (1, 3, 9), (3, 3, 5), "strides = [4], dilations = [6], pads = [3, 2]"),
]
DEPTHWISE = [
    ("Conv", (2, 7, 9, 13), (7, 1, 3, 3), "group = 7, pads = [1, 1, 1, 1]"),
    ("Conv", (1, 8, 11, 14), (8, 1, 2, 5), "group = 8, strides = [3, 2], pads = [0, 3, 1, 2]"),
    ("Conv", (1, 5, 9, 9), (5, 1, 3, 3), "group = 5, dilations = [2, 3], pads = [2, 2, 2, 2]"),
    ("ConvTranspose", (1, 6, 4, 5), (6, 1, 4, 4), "group = 6, strides = [2, 2]"),
]
MATMULS = [
    ("MatMul", (33, 131), (131, 70), ""),
    ("MatMul", (2, 3, 17, 9), (2, 3, 9, 19), ""),
    ("MatMul", (2, 1, 17, 6), (3, 6, 18), ""),
    ("MatMul", (17, 7), (2, 3, 7, 21), ""),
    ("MatMul", (2, 3, 5, 12), (12, 17), ""),
    ("MatMul", (5,), (3, 5, 2), ""),
    ("MatMul", (3, 4, 5), (5,), ""),
    ("Gemm", (9, 17), (22, 9), "transA = 1, transB = 1"),
]


def check_products(device, cases, constant_weights=True, **options):
    inputs, weights, lines = {}, {}, []
    for i, (op, x, w, attributes) in enumerate(cases):
        inputs[f"x{i}"] = floats(*x)
        weights[f"w{i}"] = floats(*w, seed=1) / 4
        lines.append(f"y{i} = {op} {attributes and f'<{attributes}>'} (x{i}, w{i})")
    operands = [inputs, weights] if constant_weights else [inputs | weights]
    results = " ".join(f"y{i}" for i in range(len(cases)))
    agree(device, " ".join(lines), results, *operands, **options)


@pytest.mark.quick_on("vulkan", "gles")
def test_products(device):
    check_products(device, CONVOLUTIONS + DEPTHWISE + MATMULS)


def test_products_whose_weights_are_inputs(device):
    check_products(device, CONVOLUTIONS + DEPTHWISE + MATMULS, constant_weights=False)


@pytest.mark.quick_on()
@pytest.mark.parametrize("device", ["vulkan", "opencl"])
def test_products_at_low_precision(device):
    check_products(device, CONVOLUTIONS + DEPTHWISE + MATMULS, precision="low", tolerance=2e-2)


@pytest.mark.quick_on("vulkan")
@pytest.mark.parametrize("device", ["vulkan", "opencl"])
def test_low_precision_stores_in_16_bits_and_sums_in_32(device, monkeypatch):
    """On this tile each fourth quad of terms has a sum of its own, which here is beyond 65,504."""
    monkeypatch.setenv("TRIGA_GPU_TILE", str(SMALL_TILE))
    a = np.tile(np.float32([600, -300, -300, 1 / 16]).repeat(4), (1, 64))
    operands = {"a": a}, {"b": np.ones((1024, 256), np.float32)}
    agree(device, "y = MatMul (a, b)", "y", *operands, tolerance=0, precision="low")
    plan = report("plan", "model.onnx", "--devices", device, "--precision", "low", "--no-predict")
    assert 2 <= plan["memory"]["device"] / (1024 * 256) < 2.1


# A software GPU never chooses the tiles that go through shared memory or share the terms out.
@pytest.mark.quick_on(*DEVICES)
@pytest.mark.parametrize("tile", TILES if FULL else [SMALL_TILE])
def test_products_on_the_tiles_of_real_gpus(device, tile, monkeypatch):
    monkeypatch.setenv("TRIGA_GPU_TILE", str(tile))
    check_products(device, [CONVOLUTIONS[1], CONVOLUTIONS[2], CONVOLUTIONS[8], *MATMULS[:3]])


@pytest.mark.quick_on("vulkan")
@pytest.mark.parametrize("device", ["vulkan"])
@pytest.mark.parametrize("tile", TILES if FULL else [SMALL_TILE])
def test_a_phone_multiplies_in_16_bits(device, tile):
    """A software GPU does so only in this disguise."""
    flags = ["--devices", device, "--strict", "--precision", "low"]
    env = layered("phone") | {"TRIGA_GPU_TILE": tile}
    log = Trial(*MODELS["convolutions"]).run(*flags, env=env, tolerance=1e-2)
    (variant,) = set(re.findall(r'kernel "gemm", variant (\d+)', log))
    assert int(variant) & HALF_MATH


@pytest.mark.parametrize("tile", ["wide", "8x", "-1", "2147483648"])
def test_a_tile_that_is_no_number_is_refused(empty_cache, device, tile):
    arguments = write("y = MatMul (a, b)", "y", {"a": floats(3, 4)}, {"b": floats(4, 5)})
    done = call("run", *arguments, "--devices", device, env={"TRIGA_GPU_TILE": tile})
    assert done.returncode == 1
    assert f'TRIGA_GPU_TILE is "{tile}", but must be a whole number' in done.stderr


@pytest.mark.parametrize("channels", [6, 8])
def test_a_bias_a_residual_and_an_activation_end_a_convolution_inside_a_concat(device, channels):
    body = """
        summed = Conv <group = 2, pads = [1, 1, 1, 1]> (x, w, bias)
        joined = Add (summed, x)
        bent = LeakyRelu (joined)
        y = Concat <axis = 1> (x, bent, x)
    """
    constants = {"w": floats(channels, channels // 2, 3, 3), "bias": floats(channels)}
    agree(device, body, "y", {"x": floats(2, channels, 5, 7)}, constants)


def test_nan_and_infinities_reach_only_their_own_outputs(device):
    x, a = floats(1, 9, 6, 7), floats(33, 131)
    x[0, 2, 0, 0], x[0, 3, 3, 6], x[0, 8, 5, 3] = np.nan, np.inf, -np.inf
    a[1, 0], a[5, 130], a[32, 130] = np.nan, np.inf, -np.inf
    constants = {"w": floats(15, 3, 2, 3), "b": floats(131, 70) / 4}
    body = "y = Conv <group = 3, pads = [1, 1, 1, 1]> (x, w) z = MatMul (a, b)"
    agree(device, body, "y z", {"x": x, "a": a}, constants)
