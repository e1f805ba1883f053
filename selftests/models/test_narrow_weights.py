# SPDX-License-Identifier: MIT
"""On the CPU, narrow weights stay narrow in memory and give the results of their floats."""

import json

import numpy as np
import pytest

from harness import assert_close, floats, make_model, node, run, save, triga

DEPTH, COLUMNS = 1024, 512
CPU = ["--devices", "cpu"]
LOW = ["--precision", "low"]


def planned(path, *flags):
    """The kernels, and the bytes that the session holds for each weight."""
    done = triga("plan", path, "--json", *CPU, *flags)
    assert done.returncode == 0, done.stderr
    plan = json.loads(done.stdout)
    held = sum(plan["memory"][part] for part in ("weights", "scratch", "plans"))
    return [step["kernel"] for step in plan["nodes"]], held / (DEPTH * COLUMNS)


def packed(codes, bits):
    groups = codes.reshape(len(codes), -1, 8 // bits)
    return (groups << np.arange(0, 8, bits)).sum(-1).astype(np.uint8)


def integer_product(x, bits, block, seed=0):
    """A MatMulNBits with zero points, and its weights as floats."""
    rng = np.random.default_rng(0)
    codes = rng.integers(2**bits, size=(COLUMNS, DEPTH // block, block))
    rng = np.random.default_rng(seed)
    zeros = rng.integers(2**bits, size=codes.shape[:2])
    scales = rng.standard_normal(zeros.shape, np.float32)
    constants = {
        "w": packed(codes, bits).reshape(*zeros.shape, -1),
        "scales": scales.ravel(),
        "zeros": packed(zeros, bits).ravel(),
    }
    sizes = {"K": DEPTH, "N": COLUMNS, "bits": bits, "block_size": block}
    product = node("MatMulNBits", "x w scales zeros", domain="com.microsoft", **sizes)
    weights = ((codes - zeros[..., None]) * scales[..., None]).reshape(COLUMNS, DEPTH)
    return make_model([product], {"x": x}, constants), weights.T


@pytest.mark.parametrize("rows", [1, 40])
@pytest.mark.parametrize(("bits", "block"), [(4, 32), (4, 128), (2, 64), (8, 128)])
def test_integers_are_not_expanded(bits, block, rows, tmp_path):
    x = floats(rows, DEPTH)
    model, weights = integer_product(x, bits, block)
    path = save(model, tmp_path)
    kernels, size = planned(path, "--threads", 1)
    widened_piece = 0.25 if rows > 1 else 0
    assert kernels == [f"gemm int{bits}"]
    assert bits / 8 < size < bits / 8 + 5 / block + widened_piece + 0.04
    assert_close(run(path, {"x": x}, tmp_path, *CPU), [(x @ weights).astype(np.float32)])


@pytest.mark.parametrize("depth", [1000, 1001])
def test_a_short_last_block(depth, tmp_path):
    x, rng = floats(3, depth), np.random.default_rng(0)
    codes, scales = rng.integers(16, size=(COLUMNS, 32, 32)), floats(COLUMNS, 32)
    constants = {"w": packed(codes, 4).reshape(COLUMNS, 32, -1), "scales": scales.ravel()}
    sizes = {"K": depth, "N": COLUMNS, "bits": 4, "block_size": 32}
    product = node("MatMulNBits", "x w scales", domain="com.microsoft", **sizes)
    path = save(make_model([product], {"x": x}, constants), tmp_path)
    weights = ((codes - 8) * scales[..., None]).reshape(COLUMNS, -1)[:, :depth]
    kernels, size = planned(path)
    assert kernels[-1] == "gemm int4" and size < 0.7
    assert_close(run(path, {"x": x}, tmp_path, *CPU), [(x @ weights.T).astype(np.float32)])


def test_the_cache_tells_scales_and_zeros_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIGA_CACHE_DIR", str(tmp_path / "cache"))
    x = floats(1, DEPTH)
    for seed in (1, 1, 2):
        model, weights = integer_product(x, 4, 16, seed)
        got = run(save(model, tmp_path), {"x": x}, tmp_path, *CPU)
        assert_close(got, [(x @ weights).astype(np.float32)])
    assert list(tmp_path.glob("cache/weights-*"))


def float_product(rows, weights, folder):
    x = floats(rows, DEPTH)
    return x, save(make_model([node("MatMul", "x w")], {"x": x}, {"w": weights}), folder)


@pytest.mark.parametrize(
    ("rows", "flags", "is_narrow"),
    [
        (1, LOW, True),
        (40, [*LOW, "--memory", "low"], True),
        (1, [], False),
        (1, ["--memory", "low"], False),
        (1, ["--precision", "high", "--memory", "low"], False),
    ],
)
def test_only_low_precision_halves_floats(rows, flags, is_narrow, tmp_path):
    weights = floats(DEPTH, COLUMNS)
    x, path = float_product(rows, weights, tmp_path)
    _, size = planned(path, "--threads", 1, *flags)
    assert round(size) == (2 if is_narrow else 4)
    got = run(path, {"x": x}, tmp_path, *CPU, *flags)
    assert_close(got, [x @ weights], 3e-3 if is_narrow else 2e-6)


def test_16_bits_keep_weights_that_are_not_finite(tmp_path):
    weights = floats(DEPTH, COLUMNS)
    weights[3, 5], weights[700, 100], weights[1023, 511] = np.inf, np.nan, -np.inf
    x, path = float_product(1, weights, tmp_path)
    with np.errstate(invalid="ignore"):
        expected = (x.T * weights).sum(0, keepdims=True)
    assert_close(run(path, {"x": x}, tmp_path, *CPU, *LOW), [expected], 1e-2)
