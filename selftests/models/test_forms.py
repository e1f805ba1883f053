# SPDX-License-Identifier: MIT
"""Single nodes against ONNX Runtime or NumPy, and the forms that must be refused."""

import numpy as np
import pytest

from forms import CUBE, FORMS, IMAGE, MATRIX, Fed, Form, einsum, reals, statistics
from harness import DEVICES, attempt, check, floats, ints, refusal, run, save


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.name)
def test_agrees_with_onnx_runtime(form, dynamic, tmp_path):
    check(form.model(dynamic), form.inputs, tmp_path)


def standardised(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def test_group_norm_18_scales_each_group(tmp_path):
    scale, bias = floats(2), floats(2, seed=1)
    form = Form("GroupNormalization", 18, IMAGE, scale, bias, num_groups=2)
    expected = standardised(IMAGE.reshape(2, 2, -1)) * scale[:, None] + bias[:, None]
    check(form.model(), form.inputs, tmp_path, [expected.reshape(IMAGE.shape)])


def test_lrn_of_even_size_reaches_further_up(tmp_path):
    form = Form("LRN", 13, CUBE, size=2, alpha=1.0)
    squares = np.pad(CUBE**2, [(0, 0), (0, 1), (0, 0)])
    expected = CUBE / (1 + (squares[:, :-1] + squares[:, 1:]) / 2) ** 0.75
    check(form.model(), form.inputs, tmp_path, [expected])


def test_same_deconvolution_with_a_kernel_shorter_than_its_stride(tmp_path):
    x = reals(1, 2, 3).reshape(1, 1, 3)
    weights = reals(10).reshape(1, 1, 1)
    form = Form("ConvTranspose", 11, x, weights, reals(1), strides=[3], auto_pad="SAME_UPPER")
    expected = reals(11, 1, 1, 21, 1, 1, 31, 1, 1).reshape(1, 1, 9)
    check(form.model(), form.inputs, tmp_path, [expected])


def test_one_hot_9_has_no_negative_indices(tmp_path):
    form = Form("OneHot", 9, ints(1, -1), np.int64(2), reals(0, 1))
    check(form.model(), form.inputs, tmp_path, [reals(0, 1, 0, 0).reshape(2, 2)])


def test_log_sum_exp_of_infinities(tmp_path):
    x = reals(-np.inf, -np.inf, np.inf, 1, -np.inf, 2).reshape(3, 2)
    form = Form("ReduceLogSumExp", 13, x, axes=[1], keepdims=0)
    check(form.model(), form.inputs, tmp_path, [reals(-np.inf, np.inf, 2)])


def test_einsum_broadcasts_ellipses_and_summed_axes(tmp_path):
    form = einsum("...ij,...ij->...", (5, 2, 1, 3), (2, 3, 1))
    expected = np.einsum("...ij,...ij->...", *form.inputs.values())
    check(form.model(), form.inputs, tmp_path, [expected])


@pytest.mark.parametrize("op", ["Asin", "Acos", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"])
def test_formulas_keep_their_relative_precision(op, tmp_path):
    sizes = reals(0, 1e-30, 9e-6, 2e-5, 0.3, 1 - 2**-24, 1, 1 + 2**-23, 89, 1e30, np.inf, np.nan)
    x = np.concatenate([sizes, -sizes])
    form = Form(op, 9, x)
    with np.errstate(all="ignore"):
        expected = getattr(np, op.replace("A", "arc").lower())(x.astype(float)).astype(np.float32)
    for device in DEVICES:
        [got] = run(save(form.model(), tmp_path), form.inputs, tmp_path, "--devices", device)
        np.testing.assert_allclose(got, expected, rtol=3e-7)


REFUSED = [
    (Form("Relu", 13, IMAGE, slope=0.5), 'attribute "slope" is not supported'),
    (Form("Relu", 13, IMAGE, IMAGE), "has no input 1"),
    (Form("Relu", 13, IMAGE, outputs="y z"), 'output 1, "z", is not supported'),
    (Form("Add", 13, IMAGE), "input 1 is missing"),
    (Form("Add", 6, IMAGE, floats(4), broadcast=1, axis=1), "broadcast = 1"),
    (Form("PRelu", 6, IMAGE, floats(6)), "PRelu before opset 7"),
    (Form("LeakyRelu", 13, IMAGE, alpha=1), 'attribute "alpha" must be a float'),
    (Form("Clip", 11, IMAGE, min=0.0), 'attribute "min" is not supported in opset 11'),
    (Form("Clip", 10, IMAGE, np.float32(0)), "in opset 10 it has no input 1"),
    (Form("Gelu", 20, IMAGE, approximate="fast"), 'approximate = "fast"'),
    (Form("Cast", 13, IMAGE, to=8), "string is not supported"),
    (Form("Cast", 13, IMAGE), 'attribute "to" is missing'),
    (Form("Concat", 13, IMAGE, axis=2**32), 'attribute "axis" has 4294967296'),
    (Form("Unsqueeze", 13, IMAGE, axes=[0]), 'input "axes" is missing'),
    (Form("Split", 13, IMAGE, ints(1, 2), axis=1, outputs="a b"), "parts add up to 3"),
    (Form("Split", 13, IMAGE, ints(5, -1), axis=1, outputs="a b"), "part 1 has length -1"),
    (Form("Split", 13, IMAGE, ints(4), axis=1, outputs="a b"), "each of the 2 outputs"),
    (Form("Split", 13, IMAGE, axis=2, outputs="a b"), "axis 2 has length 5"),
    (Form("Split", 18, IMAGE, num_outputs=3, outputs="a b"), "num_outputs = 2"),
    (Form("Tile", 13, IMAGE, ints(2)), "each of the 4 axes"),
    (Form("ReduceMax", 11, IMAGE, keepdims=2), '"keepdims" has 2'),
    (Form("Softmax", 11, IMAGE, axis=4), "axis 4 is out of range"),
    (Form("BatchNormalization", 9, IMAGE, *statistics(1)), "has 1 values, but needs 4"),
    (Form("BatchNormalization", 9, IMAGE, *statistics(4), outputs="y a b c d"), "output 4"),
    (Form("GroupNormalization", 21, IMAGE, *statistics(4)[:2], num_groups=3), "3 equal groups"),
    (Form("Gemm", 13, CUBE, floats(5, 2)), "has shape [3, 4, 5], but needs rank 2"),
    (Form("Conv", 11, IMAGE, floats(2, 4, 3, 3), strides=[0, 1]), '"strides" has 0'),
    (Form("Conv", 11, IMAGE, floats(2, 4, 3, 3), pads=[1, 1]), "has 2 values, but needs 4"),
    (Form("Conv", 11, IMAGE, floats(2, 4, 3, 3), kernel_shape=[3, 2]), "weights have 3"),
    (Form("Conv", 11, IMAGE, floats(2, 4, 3, 3), group=0), '"group" has 0'),
    (Form("Conv", 11, IMAGE, floats(2, 4, 3, 3), auto_pad="VALID", pads=[1] * 4), "both"),
    (Form("Conv", 11, MATRIX, floats(2, 4, 3, 3)), "needs rank 4"),
    (Form("Conv", 11, IMAGE, floats(2, 3, 3, 3)), "channels"),
    (Form("MaxPool", 11, IMAGE), '"kernel_shape" is missing'),
    (Form("Resize", 13, IMAGE), '"scales" or "sizes"'),
    (einsum("ij,jk", (2, 3)), "not a valid equation"),
    (einsum("ij", (2, 3), (3, 4)), "no term for input 1"),
    (einsum("ijk", (2, 3)), "rank 3, but it has rank 2"),
    (einsum("ij->k", (2, 3)), "not a valid equation"),
    (einsum("ij->ii", (2, 3)), "not a valid equation"),
    (einsum("ii->i", (3, 1)), "differ in length"),
    (einsum("ij,ij", (2, 3), (3, 2)), "Einsum"),
]


@pytest.mark.parametrize(("form", "cause"), REFUSED, ids=[form.name for form, _ in REFUSED])
def test_is_refused(form, cause, tmp_path):
    message = refusal(save(form.model(), tmp_path))
    assert cause in message
    assert form.node.op_type in message


@pytest.mark.parametrize(
    "form",
    [
        Form("Split", 13, IMAGE, ints(1, 2), axis=1, outputs="a b"),
        Form("Split", 13, IMAGE, axis=2, outputs="a b"),
        Form("DepthToSpace", 13, IMAGE, blocksize=3),
        Form("Gather", 13, IMAGE, Fed(ints(2))),
    ],
    ids=lambda form: form.name,
)
def test_is_refused_once_the_inputs_are_known(form, tmp_path):
    done = attempt(save(form.model(dynamic=True), tmp_path), form.inputs, tmp_path)
    assert done.returncode == 1
    assert f"node 0 ({form.node.op_type})" in done.stderr
