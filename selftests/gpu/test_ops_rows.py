# SPDX-License-Identifier: MIT
"""Reductions, softmax, norm and attention: each way to share out rows, and extreme values."""

import numpy as np
import pytest

from harness import floats
from op_models import agree, assert_near, run

pytestmark = pytest.mark.quick_on("vulkan")

# A shape and the axis of its rows.
LAYOUTS = {
    "pairs": ((5000, 2), 1),
    "a-few-lanes": ((5, 37), 1),
    "a-group": ((3, 1000), 1),
    "side-by-side": ((200, 24), 0),
    "side-by-side-in-pieces": ((30001, 5), 0),
    "many-in-pieces": ((70, 5001), 1),
    "a-million": ((1, 1 << 20), 1),
}


def softmax(x, axis=-1):
    with np.errstate(invalid="ignore"):
        powers = np.exp(np.float64(x) - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.quick_on("gles")
def test_each_statistic_of_rows(device, layout):
    shape, axis = LAYOUTS[layout]
    # Rounded, so that there are ties.
    x = np.round(floats(*shape) * 2) + 100
    body = f"""
        mean = ReduceMean (x, axes)
        least = ReduceMin (x, axes)
        first = ArgMax <axis = {axis}> (x)
        last = ArgMin <axis = {axis}, select_last_index = 1> (x)
        shares = Softmax <axis = {axis}> (x)
    """
    mean, least, first, last, shares = run(
        device, body, "mean least first last shares", {"x": x}, {"axes": [axis]}
    )
    assert_near(mean, np.float64(x).mean(axis, keepdims=True), 1e-6, 0)
    assert np.array_equal(least, x.min(axis, keepdims=True))
    assert np.array_equal(first, x.argmax(axis, keepdims=True))
    assert np.array_equal(last, shape[axis] - 1 - np.flip(x, axis).argmin(axis, keepdims=True))
    assert_near(shares, softmax(x, axis), 3e-5, 0)


@pytest.mark.parametrize("length", [48, 300_000])
def test_a_norm_far_from_zero_loses_no_variance(device, length):
    # The slope gives each piece of a long row a mean of its own.
    x = floats(3, length) + np.linspace(1000, 1005, length, dtype=np.float32)
    scale, bias = floats(length, seed=1), floats(length, seed=2)
    (y,) = run(
        device,
        "y = LayerNormalization (x, scale, bias)",
        "y",
        {"x": x, "scale": scale, "bias": bias},
    )
    wide = np.float64(x)
    centred = wide - wide.mean(1, keepdims=True)
    assert_near(y, centred / np.sqrt(wide.var(1, keepdims=True) + 1e-5) * scale + bias, 0, 2e-3)


@pytest.mark.parametrize("length", [9, 300, 50_001])
def test_nan_wins_and_infinities_are_masks(device, length):
    x = floats(5, length)
    x[0, -2] = np.nan
    x[1, :-3] = -np.inf
    x[2] = -np.inf
    x[3, 4] = np.inf
    x[4] = np.finfo(np.float32).min
    body = "most = ReduceMax (x, axes) at = ArgMin <axis = 1> (x) shares = Softmax (x)"
    most, at, shares = run(device, body, "most at shares", {"x": x}, {"axes": [1]})
    np.testing.assert_array_equal(most, x.max(1, keepdims=True))
    np.testing.assert_array_equal(at, x.argmin(1, keepdims=True))
    assert_near(shares, softmax(x), 3e-5, 0)


@pytest.mark.parametrize("device", ["vulkan", "opencl"])
def test_sums_at_low_precision_are_kept_in_float32(device):
    x = np.float32(np.float16(floats(1, 3, 300, 300) + 50))
    (y,) = run(device, "y = GlobalAveragePool (x)", "y", {"x": x}, precision="low")
    assert_near(y, np.float64(x).mean((2, 3), keepdims=True), 1e-3, 0)


ATTENTION = """
    heads_q = Transpose <perm = [0, 2, 1, 3]> (q)
    heads_k = Transpose <perm = [0, 2, 3, 1]> (k)
    heads_v = Transpose <perm = [0, 2, 1, 3]> (v)
    products = MatMul (heads_q, heads_k)
    scaled = Mul (products, scale)
    masked = Add (scaled, mask)
    weights = Softmax (masked)
    mixed = MatMul (weights, heads_v)
    y = Transpose <perm = [0, 2, 1, 3]> (mixed)
"""


@pytest.mark.parametrize(
    ("queries", "keys", "depth", "width"), [(37, 150, 32, 64), (5, 129, 7, 130), (1, 300, 8, 8)]
)
def test_attention_over_several_blocks_of_keys(device, queries, keys, depth, width):
    mask = np.zeros((2, 1, 1, keys), np.float32)
    mask[0, ..., :70] = -np.inf
    mask[1, ..., 100:] = np.finfo(np.float32).min
    inputs = {
        "q": floats(2, queries, 3, depth) * 3,
        "k": floats(2, keys, 3, depth, seed=1),
        "v": floats(2, keys, 3, width, seed=2),
        "mask": mask,
    }
    agree(device, ATTENTION, "y", inputs, {"scale": np.float32(depth**-0.5)})
