# SPDX-License-Identifier: MIT
"""Mesa's software GPUs silently end a thread's loops after 65,535 trips in all.

Work on either side of that limit is right, on the GPU or after a reported fallback. The numbers
are small and whole, so that each sum is exact and one missing term shows.
"""

import numpy as np
import pytest

from harness import floats
from op_models import TILES, agree, run
from triga_command import report

pytestmark = pytest.mark.parametrize("device", ["vulkan", "gles"])


def whole(*shape, seed=0):
    return np.float32(np.random.default_rng(seed).integers(1, 4, shape))


def assert_on_gpu_or_declined(device):
    for node in report("plan", "model.onnx", "--devices", device, "--no-predict")["nodes"]:
        assert node["device"] == device or "loops" in node["reason"], node


@pytest.mark.parametrize("terms", [4096, 100_000, 300_000])
def test_matmul(device, terms):
    a, b = whole(32, terms), whole(terms, 16, seed=1)
    (y,) = run(device, "y = MatMul (a, b)", "y", {"a": a}, {"b": b}, strict=terms <= 100_000)
    assert np.array_equal(y, a @ b)


@pytest.mark.quick_on()
@pytest.mark.parametrize("tile", TILES)
def test_each_tile(device, tile, monkeypatch):
    monkeypatch.setenv("TRIGA_GPU_TILE", str(tile))
    for channels in [400, 2000, 15_000, 80_000]:
        inputs, weights = {"x": whole(1, channels, 1, 3)}, {"w": whole(3, channels, 1, 2)}
        agree(device, "y = Conv (x, w)", "y", inputs, weights, 0)


@pytest.mark.parametrize(
    "window", [(1, 1, 65_000), (1, 1, 70_000), (1, 30_000, 1), (10_900, 1, 1), (13_000, 1, 1)]
)
def test_pooling(device, window):
    x = whole(1, 1, *np.add(window, [0, 0, 1]))
    x[0, 0, -1, -1, -2:] = [8, 9]
    body = f"y = MaxPool <kernel_shape = {list(window)}> (x)"
    (y,) = run(device, body, "y", {"x": x}, strict=False)
    assert y.ravel().tolist() == [8, 9]
    assert_on_gpu_or_declined(device)


@pytest.mark.parametrize("window", [(750, 7), (1, 65_000), (1, 70_000), (30_000, 2)])
def test_depthwise_convolution(device, window):
    inputs, weights = {"x": whole(1, 4, *np.add(window, [0, 3]))}, {"w": whole(4, 1, *window)}
    agree(device, "y = Conv <group = 4> (x, w)", "y", inputs, weights, 0, strict=False)
    assert_on_gpu_or_declined(device)


@pytest.mark.quick_on("vulkan")
def test_rows_of_millions(device):
    x = whole(3_000_001)
    x[-1] = 20
    body = "total = ReduceSum (x) at = ArgMax (x) shares = Softmax (x)"
    total, at, shares = run(device, body, "total at shares", {"x": x})
    assert (total, at) == (x.sum(dtype=np.float64), x.size - 1)
    powers = np.exp(np.float64(x))
    np.testing.assert_allclose(shares, powers / powers.sum(), 3e-5)


@pytest.mark.parametrize("keys", [15_000, 70_000])
@pytest.mark.quick_on("gles")
def test_attention(device, keys):
    inputs = {"q": floats(4, 4), "k": floats(4, keys), "v": floats(keys, 4)}
    inputs["v"][-1] = keys
    body = "scores = MatMul (q, k) weights = Softmax (scores) y = MatMul (weights, v)"
    agree(device, body, "y", inputs, tolerance=1e-4)
