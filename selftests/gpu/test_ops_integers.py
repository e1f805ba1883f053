# SPDX-License-Identifier: MIT
"""The quantised ops against NumPy, to the bit wherever <triga/ops.h> defines them so."""

import re

import numpy as np
import pytest

import integer_nets as ops
from harness import floats
from integer_nets import Net, Window
from op_models import HALF_MATH, SMALL_TILE, TILES, agree, run
from test_vulkan import layered
from triga_command import FULL, call, succeed

pytestmark = pytest.mark.quick_on("gles")

DIRECT_TILE = 12  # without shared memory, and quick to compile
BYTES = ["int8", "uint8"]
# The shapes of the input and the weights, the window, and the groups.
CONVOLUTIONS = [
    ((2, 9, 11, 5), (7, 3, 2, 5), Window((2, 3), before=(2, 0), after=(1, 3)), 1),
    ((2, 6, 7, 9), (15, 2, 3, 3), Window((1, 2), (2, 1), before=(0, 1)), 3),
    ((1, 4, 5, 70), (19, 3, 3, 70), Window(before=(1, 1), after=(1, 1)), 1),
    ((1, 6, 6, 3), (6, 3, 3, 1), Window(), 3),
    ((1, 18, 17, 2), (2, 17, 17, 1), Window(), 2),
]
DEPTHWISE = [
    ((2, 9, 13, 7), (7, 3, 3, 1), Window(before=(1, 1), after=(1, 1)), 7),
    ((1, 9, 9, 8), (8, 2, 5, 1), Window((3, 2), (2, 2), (0, 3), (1, 2)), 8),
]
MATMULS = [
    ((33, 131), (131, 70), None, 1),
    ((2, 1, 17, 6), (3, 6, 18), None, 1),
    ((1, 1100), (1100, 5), None, 1),
    ((3, 0), (0, 5), None, 1),
]
PRODUCTS = CONVOLUTIONS + DEPTHWISE + MATMULS


@pytest.fixture
def net():
    return Net()


@pytest.fixture
def one_tile(monkeypatch):
    """For fewer programs to compile."""
    monkeypatch.setenv("TRIGA_GPU_TILE", str(SMALL_TILE))


def add_products(net, cases, form, place=np.asarray):
    """@place makes each operand but x. The types, and what is per channel, change by the case."""
    for i, (x_shape, shape, window, groups) in enumerate(cases):
        x_kind, weights_kind = BYTES[i % 2], BYTES[i // 2 % 2]
        columns = shape[0] if window else shape[-1]
        terms = np.prod(shape[1:]) if window else max(shape[-2], 1)
        each = [columns] if i % 3 else []
        more = {"x_zero": net.integers(x_kind), "weights_zero": net.integers(weights_kind, *each)}
        more["bias"] = net.random.integers(-9999, 9999, columns, np.int32)
        if form != "sums":
            more["scale"] = net.scales(0.004 / terms**0.75, *each)
        if form == "bytes":
            more["result_zero"] = net.integers(BYTES[i // 3 % 2]) // 2
        if form == "reals":
            more["bias"] = floats(columns)
        net.integer_product(
            net.input(net.integers(x_kind, *x_shape)),
            place(net.integers(weights_kind, *shape)),
            window,
            groups,
            (-20.5, 70.5) if form == "bytes" and i % 2 else None,
            **{name: place(np.asarray(array)) for name, array in more.items()},
        )


@pytest.mark.parametrize(
    "form",
    [
        pytest.param("bytes", marks=pytest.mark.quick_on("gles")),
        pytest.param("sums", marks=pytest.mark.quick_on()),
        pytest.param("reals", marks=pytest.mark.quick_on()),
    ],
)
def test_products(net, device, form):
    add_products(net, PRODUCTS, form)
    net.check(device, env={} if FULL else {"TRIGA_GPU_TILE": DIRECT_TILE})


@pytest.mark.parametrize(
    "form", ["reals", *(pytest.param(f, marks=pytest.mark.quick_on()) for f in ["bytes", "sums"])]
)
def test_products_whose_operands_all_come_at_run_time(net, device, form, one_tile):
    """At low precision, which must not reach the scales."""
    cases = PRODUCTS if FULL else [CONVOLUTIONS[1], DEPTHWISE[0], MATMULS[1]]
    add_products(net, cases, form, net.input)
    net.check(device, "low")


@pytest.mark.quick_on()
@pytest.mark.parametrize("tile", TILES)
def test_products_on_each_tile(net, device, tile):
    deep = ((3, 1, 1, 1500), (5, 1, 2, 1500), Window(after=(0, 1)), 1)
    add_products(net, [CONVOLUTIONS[1], CONVOLUTIONS[2], deep], "sums")
    net.check(device, env={"TRIGA_GPU_TILE": tile})


@pytest.mark.quick_on("vulkan")
@pytest.mark.parametrize("device", ["vulkan"])
def test_products_stay_exact_on_a_phone_that_multiplies_in_16_bits(net, device, one_tile):
    add_products(net, [CONVOLUTIONS[2], DEPTHWISE[0]], "bytes")
    net.check(device, "low", layered("phone"))
    log = succeed("plan", *net.save(device, "low"), "--verbose", env=layered("phone")).stderr
    (variant,) = set(re.findall(r'kernel "integer_\w+", variant (\d+)', log))
    assert int(variant) & HALF_MATH


@pytest.mark.parametrize("tile", [SMALL_TILE, DIRECT_TILE])
def test_sums_are_exact_beyond_a_float_and_wrap_round(net, device, tile):
    x = np.full((2, 40_001), 255, np.uint8)
    x[1, 500:] = 0
    weights = np.tile(np.int8([127, -128, 125]), (40_001, 1))
    sums = net.integer_product(net.input(x), weights, weights_zero=np.int8([-128, 127, -128]))
    assert sums.array[0, 0] < 0 < sums.array[0, 1]
    net.check(device, env={"TRIGA_GPU_TILE": tile})


def test_results_round_twice_with_ties_to_even_and_nan_as_the_zero(net, device, one_tile):
    """With the large biases, a sum that is not rounded to float32 first gives another byte."""
    scales = [0.5, -0.5, 1 / 6, 2.0**-20, 2.0**-25, np.inf, np.nan, 1e-40, 1e38]
    bias = np.int32([0, 0, 0, 41 << 19, 41 << 24, 0, 0, 0, 0])
    x = net.input(np.arange(-128, 128, dtype=np.int8).reshape(-1, 1))
    more = {"bias": bias, "scale": np.float32(scales), "result_zero": np.int8(3)}
    net.integer_product(x, np.ones((1, len(scales)), np.int8), **more)
    net.check(device)


@pytest.mark.quick_on()
def test_a_residual_and_an_activation_end_a_real_result(net, device):
    x, weights = net.input(net.integers("uint8", 5, 24)), net.integers("int8", 24, 8)
    more = {"scale": net.scales(1e-5, 8), "residual": net.input(floats(5, 8))}
    net.integer_product(x, weights, clip=(0, 1), bias=np.arange(8, dtype=np.int32) << 12, **more)
    net.check(device)


@pytest.mark.parametrize("precision", ["normal", pytest.param("low", marks=pytest.mark.quick_on())])
def test_scaled_products(net, device, precision, one_tile):
    # The weights' type, the terms, the blocks, and whether each block has its own zeros.
    matmuls = [("int8", 131, 1, False), ("uint4", 96, 3, True), ("int2", 35, 5, False)]
    matmuls += [("uint8", 6, 6, True), ("int4", 64, 1, True), ("uint2", 64, 4, False)] * FULL
    for kind, terms, blocks, has_zeros in matmuls:
        weights = net.narrowed(net.integers(kind, terms, 21), kind)
        zero = net.narrowed(net.integers(kind, *[blocks, 21] * has_zeros), kind)
        x = net.input(floats(2, 3, terms))
        net.scaled_product(x, weights, net.scales(0.01, blocks, 21), zero, floats(21))
    convolutions = CONVOLUTIONS + DEPTHWISE if FULL else [CONVOLUTIONS[1], DEPTHWISE[0]]
    for i, (x_shape, shape, window, groups) in enumerate(convolutions):
        kind = ["int8", "uint4"][i % 2]
        weights = net.narrowed(net.integers(kind, *shape), kind)
        zero = net.narrowed(net.integers(kind, 1, shape[0]), kind) if i % 2 else None
        x, scale = net.input(floats(*x_shape)), net.scales(0.01, 1, shape[0])
        net.scaled_product(x, weights, scale, zero, floats(shape[0]), window, groups)
    net.check(device, precision)


def test_scaled_batches_blocks_of_windows_and_real_zeros(net, device, one_tile):
    for zero in [net.narrowed(net.integers("int4"), "int4"), floats(3, 1, 2, 21)]:
        weights = net.narrowed(net.integers("int4", 3, 1, 16, 21), "int4")
        net.scaled_product(
            net.input(floats(2, 5, 16)), weights, net.scales(0.01, 3, 1, 2, 21), zero
        )
    x_shape, (outputs, height, width, _), window, _ = CONVOLUTIONS[1]
    weights = net.narrowed(net.integers("int4", 2 * outputs, height, width, 16), "int4")
    shape = (2 * height * width, 2 * outputs)
    x = net.input(floats(*x_shape[:-1], 32))
    net.scaled_product(x, weights, net.scales(0.01, *shape), floats(*shape), None, window, 2)
    net.check(device)


def test_weights_with_float16_scales_stay_integers(device, one_tile):
    body = """
        real = DequantizeLinear <axis = 1> (weights, scales)
        y = MatMul (x, real)
    """
    x, scales = np.float16(floats(3, 70)), np.float16(floats(130) / 99)
    weights = np.int8(floats(70, 130) * 25)
    (y,) = run(device, body, "y", {"x": x}, {"weights": weights, "scales": scales})
    np.testing.assert_allclose(y, np.float64(x) @ (weights * np.float64(scales)), 2e-3, 1e-3)
    plan = succeed("plan", "model.onnx", "--devices", device, "--no-predict")
    assert "scaled_matmul" in plan.stdout


def near_ties(scales):
    """[numbers, scales]: five neighbouring floats at each half step."""
    halves = np.float32(np.arange(-140.5, 140)[:, None] * np.float64(scales))
    return np.concatenate([(halves.view(np.int32) + i).view(np.float32) for i in range(-2, 3)])


@pytest.mark.quick_on("vulkan")
@pytest.mark.parametrize("precision", ["low"] + ["normal"] * FULL)
def test_quantise_divides_exactly(net, device, precision):
    scales = np.float32([*net.scales(0.1, 19), 1, 3, 1e-30, 1e30, 1e-41])
    x = net.input(near_ties(scales))
    net.quantise(x, scales, net.integers("int8", len(scales)) // 8, "int8")
    net.quantise(x, scales[0], None, "uint8")
    rare = np.float32([0, -0.0, np.inf, -np.inf, np.nan, 1e-45, -3e38, 1, -7.5])
    x = net.input(np.tile(rare, (len(rare), 1)))
    net.quantise(x, rare[:, None], np.uint8(100), "uint8")
    net.quantise(x, np.float32(1), None, "int4")
    net.check(device, precision)


def test_conversions_by_run_time_parameters_at_low_precision(net, device):
    scales, zeros = net.input(net.scales(1e-8, 3, 1)), net.input(net.integers("uint8", 8))
    net.quantise(net.input(floats(3, 8) * np.float32(1e-6)), scales, zeros, "uint8")
    net.dequantise(net.input(net.integers("uint8", 3, 8)), scales, zeros).tolerance = 0
    net.dequantise(net.integers("int8", 3, 3001), scales).tolerance = 0
    net.check(device, "low")


@pytest.mark.quick_on("vulkan", "opencl")
def test_binaries_round_each_operation(net, device):
    """With thirds and sixths, many pairs lie at a tie, where a fused multiply-add shows."""
    every = np.arange(256, dtype=np.uint8)
    sides = [net.input(every[:, None]), net.input(every.view(np.int8))]
    for function in [ops.ADD, ops.SUB, ops.MUL, ops.MIN, ops.MAX] if FULL else [ops.ADD, ops.MUL]:
        net.binary(function, sides, [131, -7], [1 / 3, 1 / 6], "int8", -5)
        net.binary(function, sides, [0, 127], [0.7, 0.1], "uint8", 255, (-200.5, -3.25))
        net.binary(function, sides, [255, -128], [2.0**32, 0], "uint8", 9)
    net.check(device, "low")


def test_sums_that_are_scaled_afterwards_do_not_overflow_at_low_precision(device, one_tile):
    body = """
        sums = MatMulInteger (x, weights)
        real = Cast <to = 1> (sums)
        y = Div (real, divisor)
    """
    inputs = {"x": np.full((5, 70), 200, np.uint8), "divisor": np.float32([4096])}
    (y,) = run(device, body, "y", inputs, {"weights": np.full((70, 9), 90, np.int8)}, "low")
    # Without VNNI, ONNX Runtime's sums of such bytes saturate.
    np.testing.assert_array_equal(y, np.full((5, 9), 70 * 200 * 90 / 4096, np.float32))


def test_a_dynamically_quantised_layer_needs_no_cpu(device, one_tile):
    body = """
        bytes, step, zero = DynamicQuantizeLinear (x)
        sums = MatMulInteger (bytes, weights, zero)
        real = Cast <to = 1> (sums)
        scale = Mul (step, weight_steps)
        y = Mul (real, scale)
    """
    constants = {"weights": np.int8(floats(70, 9) * 15), "weight_steps": floats(9) / 1000}
    agree(device, body, "y", {"x": floats(5, 70)}, constants, precision="low")


def test_lookups(net, device):
    signed, table = net.input(net.integers("int8", 3, 101)), net.integers("uint8", 256)
    unsigned = net.lookup(signed, table)
    net.lookup(unsigned, net.input(net.integers("int8", 256)))
    net.lookup(net.input(np.arange(256, dtype=np.uint8)), table)
    net.check(device)


@pytest.mark.parametrize("kind", [ops.POOL_MEAN, ops.POOL_MEAN_PADDED])
def test_means(net, device, kind):
    x = net.input(net.integers("int8", 2, 19, 23, 6))
    window = Window((2, 1), (1, 2), (4, 1), (1, 2))
    net.mean(x, kind, (3, 2), window, np.int8(-9), np.float32(1 / 3), np.uint8(128))
    late = map(net.input, [np.int8(4), np.float32(0.0123), np.int8(-128)])
    net.mean(x, kind, (17, 21), Window(before=(1, 1)), *late)
    full = net.input(np.full((1, 256, 256, 2), 255, np.uint8) - np.uint8([0, 2]))
    net.mean(full, kind, (256, 256), Window(), np.uint8(0), np.float32(2), np.uint8(0))
    net.check(device)


@pytest.mark.parametrize("kind", BYTES if FULL else BYTES[:1])
def test_movement_and_maxima_of_bytes(net, device, kind):
    x = net.input(net.integers(kind, 2, 5, 7, 3))
    array, filler = x.array, net.integers(kind)
    turned = net.node(ops.TRANSPOSE, [x], [4, 0, 2, 1, 3], array.transpose(0, 2, 1, 3))
    net.node(ops.RESHAPE, [turned, np.int64([-1])], [], turned.array.ravel())
    cut = net.node(ops.SLICE, [x, *np.int64([[1], [6], [2], [2]])], [], array[:, :, 1:6:2])
    net.node(ops.CONCAT, [cut, x], [2], np.concatenate([cut.array, array], 2))
    padded = np.pad(array, [(0, 0), (1, 0), (0, 2), (0, 0)], constant_values=filler)
    net.node(ops.PAD, [x, np.int64([0, 1, 0, 0, 0, 0, 2, 0]), filler], [], padded)
    net.node(ops.RESIZE, [x, np.int64([2, 10, 7, 3])], [], array.repeat(2, 1))
    window = Window((2, 2), before=(2, 1))
    most = window.taps(array, (2, 3), np.iinfo(kind).min).max((4, 5))
    net.node(ops.POOL, [x], [ops.POOL_MAX, 0, 2, 3, 0, *window.words()], most)
    net.node(ops.POOL, [x], [ops.POOL_MAX, 0, 5, 7], array.max((1, 2), keepdims=True))
    net.check(device)


def test_casts_to_bytes_saturate_floats_and_wrap_integers(net, device):
    reals = net.input(np.float32([-np.inf, -128.9, -0.9, 1.9, 127.5, 300, np.nan]))
    net.node(ops.CAST, [reals], [5], np.int8([-128, -128, 0, 1, 127, 127, 0]))
    every = net.input(np.arange(256, dtype=np.uint8))
    net.node(ops.CAST, [every], [5], every.array.view(np.int8))
    net.node(ops.CAST, [every], [20], every.array.view(np.int8) << 4 >> 4)
    net.check(device)


@pytest.mark.parametrize("function", [ops.ADD, ops.MUL])
def test_arithmetic_that_wraps_round_is_left_to_the_cpu(net, device, function):
    x = net.input(net.integers("int8", 9))
    net.node(ops.BINARY, [x, x], [function], None)
    done = call("run", *net.save(device, "normal"))
    assert done.returncode == 1
    assert "it does not compute in int8" in done.stderr


def test_rows_of_narrow_tables_are_gathered(net, device):
    at = net.input(np.int64([[3, -1, 0], [17, 17, 5]]))
    for kind, width in [("int8", 12), ("uint4", 7), ("int2", 20)]:
        table = net.narrowed(net.integers(kind, 50, width), kind)
        rows = net.node(ops.GATHER, [table, at], [], table.array[at.array])
        net.dequantise(rows, net.scales(0.1, 2, 3, 1))
    net.check(device)


@pytest.mark.parametrize(
    ("use", "kind", "bytes_each"),
    [
        ("integer", "int8", 1),
        ("scaled", "int8", 1),
        ("scaled", "uint4", 0.5),
        ("rows", "int4", 0.5),
    ],
)
def test_weights_keep_their_size_on_the_device(net, device, use, kind, bytes_each, one_tile):
    """Scales, padding, the arena and the ports fit into the rest."""
    weights = net.narrowed(net.integers(kind, 1024, 512), kind)
    if use == "integer":
        net.integer_product(net.input(net.integers("int8", 1, 1024)), weights)
    elif use == "scaled":
        net.scaled_product(net.input(floats(1, 1024)), weights, net.scales(1, 8, 512))
    else:
        net.node(ops.GATHER, [weights, net.input(np.int64([1, 2]))], [], None)
    memory = net.plan(device)["memory"]
    assert memory["weights"] == 0
    assert bytes_each <= memory["device"] / weights.array.size < bytes_each + 0.07
