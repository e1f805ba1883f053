# SPDX-License-Identifier: MIT
"""Elementwise ops at the extremes, and in chains."""

import math

import numpy as np
import pytest

from harness import floats
from op_models import agree, assert_near, run
from triga_command import DEVICES, FULL

pytestmark = pytest.mark.quick_on("vulkan")

SIZES = [0, 1e-30, 1e-8, 1e-3, 0.25, 0.4, 0.5, 1, 1.0001, 1.5, 2.5, 20, 80, 200, 3e9, 1e30, np.inf]
EXTREMES = np.float32([*SIZES, *np.negative(SIZES), np.nan])

erf = np.vectorize(math.erf)
erfc = np.vectorize(math.erfc)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


UNARY = {
    "Relu": lambda x: np.maximum(x, 0),
    "LeakyRelu": lambda x: np.where(x < 0, 0.01 * x, x),
    "Elu": lambda x: np.where(x < 0, np.expm1(x), x),
    "Sigmoid": sigmoid,
    "HardSigmoid": lambda x: np.clip(np.float32(0.2) * x + 0.5, 0, 1),
    "Gelu": lambda x: 0.5 * x * erfc(-x / math.sqrt(2)),
    'Gelu <approximate = "tanh">': lambda x: (
        x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))
    ),
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "Tanh": np.tanh,
    "Erf": erf,
    "Exp": np.exp,
    "Log": np.log,
    "Sqrt": np.sqrt,
    "Reciprocal": np.reciprocal,
    "Sign": np.sign,
    "Floor": np.floor,
    "Round": np.rint,
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Atan": np.arctan,
    "IsNaN": np.isnan,
}

BINARY = {
    "Min": np.minimum,
    "Max": np.maximum,
    "Pow": np.power,
    "Mod <fmod = 1>": np.fmod,
    "Equal": np.equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
}


def check_functions(device, functions, inputs):
    body = " ".join(f"y{i} = {op} ({', '.join(inputs)})" for i, op in enumerate(functions))
    got = run(device, body, " ".join(f"y{i}" for i in range(len(functions))), inputs)
    for (op, function), ours in zip(functions.items(), got, strict=True):
        with np.errstate(all="ignore"):
            expected = function(*map(np.float64, inputs.values())).astype(ours.dtype)
        # The error of exp() grows with its argument, and subnormal results may be flushed.
        absolute = 1e-7 if op == "HardSigmoid" else 1e-36
        assert_near(ours, expected, 0 if op.startswith("Mod") else 3e-5, absolute, op)


@pytest.mark.quick_on("gles")
def test_unary_functions_keep_their_relative_accuracy_everywhere(device):
    spread = floats(2000) * np.float32(10) ** np.linspace(-20, 36, 2000, dtype=np.float32)
    near_roots = np.float32(np.arange(1, 200) * np.pi / 2)
    x = np.concatenate([EXTREMES, spread, near_roots, np.linspace(-12, 12, 2001, dtype=np.float32)])
    check_functions(device, UNARY, {"x": x})


@pytest.mark.quick_on("gles")
def test_binary_functions_follow_c_for_all_pairs_of_extremes(device):
    numbers = np.concatenate([EXTREMES, np.float32([2, 3, -3, 15, 17])])
    check_functions(device, BINARY, {"a": numbers[:, None], "b": numbers})


@pytest.mark.quick_on("vulkan", "gles")
def test_the_steps_of_a_chain_do_not_cancel_as_in_algebra(device):
    body = """
        zero = Sub (x, x)
        one = Div (x, x)
        raised = Add (x, large)
        rounded = Sub (raised, large)
        lowered = Sub (x, large)
        restored = Add (large, lowered)
    """
    inputs = {"x": np.float32([0, 0.3, 2.7, np.inf, np.nan]), "large": np.float32([3 << 22] * 5)}
    agree(device, body, "zero one rounded restored", inputs)


def test_every_float16_survives_a_widening_and_rounding_goes_to_the_nearest_even(device):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    finite = np.sort(np.float32(halves[np.isfinite(halves)]))
    ties = (finite[1:] + finite[:-1]) / 2
    x = np.concatenate([ties, np.nextafter(ties, np.inf), EXTREMES, np.float32([65519, 65520])])
    wide, narrow = run(
        device,
        "wide = Cast <to = 1> (halves) narrow = Cast <to = 10> (x)",
        "wide narrow",
        {"halves": halves, "x": x},
    )
    np.testing.assert_array_equal(wide, np.float32(halves))
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(narrow, np.float16(x))


def test_integers_are_cast_at_their_limits(device):
    inputs = {}
    for kind in [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]:
        limits = np.iinfo(kind)
        numbers = [limits.min, limits.min + 1, limits.min // 4, 0, 1, 100, limits.max]
        inputs[f"x_{kind.__name__}"] = np.array(numbers, kind)
    body = " ".join(f"y{name} = Cast <to = 1> ({name})" for name in inputs)
    got = run(device, body, " ".join(f"y{name}" for name in inputs), inputs)
    for ours, x in zip(got, inputs.values(), strict=True):
        np.testing.assert_array_equal(ours, np.float32(x))


@pytest.mark.parametrize("device", ["vulkan", "opencl"])
def test_low_precision_keeps_infinities_and_nan_and_saturates_the_rest(device):
    x = np.float32([np.inf, -np.inf, np.nan, 1e30, -1e30, 1.5])
    (y,) = run(device, "y = Neg (x)", "y", {"x": x}, precision="low")
    np.testing.assert_array_equal(y, [-np.inf, np.inf, np.nan, -65504, 65504, -1.5])


@pytest.mark.parametrize("device", ["vulkan", "opencl"])
def test_low_precision_finds_a_constant_that_16_bits_do_not_hold(device):
    lowest, tenth = np.finfo(np.float32).min, np.float32(0.1)
    body = "masked = Equal (x, lowest) turned = Neg (x) found = Equal (tenth, turned)"
    inputs = {"x": np.float32([lowest, -tenth, -0.101, 0, -np.inf, np.nan])}
    constants = {"lowest": lowest, "tenth": tenth}
    agree(device, body, "masked found", inputs, constants, 0, precision="low")


def test_a_chain_reads_dense_broadcast_and_strided_inputs_four_at_a_time(device):
    inputs = {
        "x": floats(3, 50, 64),
        "row": floats(64, seed=1),
        "column": floats(50, 1, seed=2),
        "turned": floats(3, 64, 50, seed=3),
        "flag": floats(50, 64, seed=4) > 0,
    }
    body = """
        straight = Transpose <perm = [0, 2, 1]> (turned)
        scaled = Mul (x, row)
        moved = Sub (column, scaled)
        other = Div (straight, three)
        chosen = Where (flag, moved, other)
        bent = Tanh (chosen)
        y = Add (bent, x)
    """
    agree(device, body, "y", inputs, {"three": np.float32(3)})


@pytest.mark.parametrize("seed", range(3 if FULL else 1))
@pytest.mark.quick_on("gles")
def test_random_graphs_with_more_steps_and_inputs_than_a_chain_holds(device, seed):
    random = np.random.default_rng(seed)
    shapes = [(5, 7, 12), (7, 12), (5, 1, 12), (7, 1), (1,)]
    inputs = {f"x{i}": floats(*shapes[i % 5], seed=i) for i in range(12)}
    unread, known, lines = [*inputs, "half"], [*inputs, "half"], []
    while len(unread) > 1:
        op = random.choice(["Add", "Sub", "Max", "Min", "Mul", "Tanh", "Abs", "Neg"])
        operands = [unread.pop(random.integers(len(unread)))]
        if op not in ["Tanh", "Abs", "Neg"]:
            operands.append(unread.pop() if random.random() < 0.7 else random.choice(known))
        unread.append(f"v{len(lines)}")
        known.append(unread[-1])
        lines.append(f"{unread[-1]} = {op} ({', '.join(random.permutation(operands))})")
    agree(device, " ".join(lines), f"{unread[0]} v9", inputs, {"half": np.float32(0.5)})


@pytest.mark.quick_on(*DEVICES)
def test_more_groups_than_one_axis_of_a_grid_has(device):
    # An odd count, so that each thread has one element.
    a, b = floats(2903, 1), floats(2905, seed=1)
    (y,) = run(device, "y = Add (a, b)", "y", {"a": a, "b": b})
    assert y.size > 65535 * 128
    assert np.array_equal(y, a + b)
