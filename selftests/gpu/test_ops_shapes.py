# SPDX-License-Identifier: MIT
"""Empty tensors, scalars, views of views, and the types that a GPU leaves to the CPU."""

import numpy as np
import pytest

from harness import floats
from op_models import agree, assert_near, run, write
from triga_command import call

pytestmark = pytest.mark.quick_on("vulkan", "gles")


def test_empty_operands(device):
    body = """
        total = ReduceSum (empty, axes)
        most = ReduceMax (empty, axes)
        product = MatMul (empty, flat)
        joined = Concat <axis = 1> (empty, x, empty)
        padded = Pad (empty, pads, half)
        nothing = Add (empty, x)
    """
    x = floats(3, 1)
    inputs = {"empty": floats(3, 0), "flat": floats(0, 5), "x": x}
    constants = {"axes": [1], "pads": [0, 1, 0, 1], "half": np.float32(0.5)}
    got = run(device, body, "total most product joined padded nothing", inputs, constants)
    zeros = np.zeros((3, 1))
    expected = [zeros, zeros - np.inf, np.zeros((3, 5)), x, np.full((3, 2), 0.5), floats(3, 0)]
    for ours, theirs in zip(got, expected, strict=True):
        assert_near(ours, theirs, 0, 0)


def test_scalars(device):
    body = """
        y = Mul (a, b)
        total = ReduceSum <keepdims = 0> (x)
        one = Gather (x, at)
    """
    inputs = {"a": floats(), "b": floats(seed=1), "x": floats(7), "at": np.array(-2)}
    agree(device, body, "y total one", inputs)


def test_ops_read_a_reversed_strided_and_transposed_view(device):
    body = """
        cut = Slice (x, starts, ends, axes, steps)
        view = Transpose <perm = [0, 3, 2, 1]> (cut)
        shares = Softmax <axis = 2> (view)
        pooled = AveragePool <kernel_shape = [2, 3], pads = [1, 0, 0, 2]> (view)
        product = MatMul (view, cut)
    """
    constants = {"starts": [-1, 1], "ends": [-99, 99], "axes": [1, 3], "steps": [-2, 3]}
    agree(device, body, "view shares pooled product", {"x": floats(2, 9, 5, 15)}, constants)


@pytest.mark.parametrize("count", [1, 7])
def test_ports_that_end_inside_a_word(device, count):
    inputs = {"flag": floats(count) > 0, "x": np.float16(floats(count, seed=1))}
    agree(device, "other = Not (flag) y = Neg (x)", "other y", inputs, tolerance=0)


@pytest.mark.parametrize("kind", [np.int32, np.int64])
def test_reshaped_integers_serve_as_mask_indices_and_output(device, kind):
    body = """
        column = Unsqueeze (at, axes)
        mask = Cast <to = 1> (column)
        picked = Gather (table, column)
        flat = Flatten <axis = 0> (wide)
    """
    limits = np.iinfo(kind)
    inputs = {"at": kind([3, -1, 0]), "wide": kind([[limits.min], [-1], [limits.max - 1]])}
    got = run(device, body, "mask picked flat", inputs, {"axes": [1], "table": floats(5)})
    column = inputs["at"][:, None]
    for ours, theirs in zip(got, [column, floats(5)[column], inputs["wide"].T], strict=True):
        assert np.array_equal(ours, theirs)


def test_integers_that_no_float_holds_stay_exact_on_the_cpu(device):
    body = """
        more = Add (x, x)
        picked = Gather (more, at)
        most = ReduceMax (more)
        same = Equal (x, near)
        real = Cast <to = 1> (same)
    """
    x = np.int64([(1 << 40) + 1, -(1 << 24) - 1, 7])
    inputs = {"x": x, "near": x + np.int64([1, 1, 0]), "at": np.int64([2, 0])}
    picked, most, real = run(device, body, "picked most real", inputs, strict=False)
    assert (picked.tolist(), most, real.tolist()) == ([14, 2 * x[0]], 2 * x[0], [0, 0, 1])

    done = call("run", *write("y = Add (x, x)", "y", {"x": x}), "--devices", device, "--strict")
    assert done.returncode == 1
    assert "it does not compute in int64" in done.stderr
