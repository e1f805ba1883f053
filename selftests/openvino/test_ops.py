# SPDX-License-Identifier: MIT
"""The device computes what the reference kernels do, and declines the rest."""

import numpy as np
import pytest

from forms import FORMS
from graphs import LAYERS, chain_round
from harness import assert_close, floats, ints, make_model, node, peer
from library import TrigaError
from sessions import run_on

UNARY = """Relu Sigmoid Tanh HardSwish HardSigmoid LeakyRelu Elu Selu Celu Softplus Mish Gelu Erf
    Abs Neg Exp Log Sqrt Reciprocal Sign Floor Ceil Round Sin Cos Tan Atan"""
MAGNITUDES = np.float32([0, 1e-30, 1e-4, 0.5, 1, 1.5, 2.5, 10, 88.5, 100, 1e10, np.inf])
EXTREMES = np.concatenate([MAGNITUDES, -MAGNITUDES, np.float32([np.nan])])
PAIRS = np.stack(np.meshgrid(EXTREMES, EXTREMES), -1).reshape(1, -1, 2)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("layer", LAYERS)
def test_random_chain_agrees_with_the_reference(layer, seed):
    chain = chain_round(layer, seed)
    got, expected = (run_on(on, chain.model(), chain.inputs) for on in ["openvino", "reference"])
    assert_close(got, expected, 1e-4, 1e-5)


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.name)
def test_form_agrees_with_the_reference_if_need_be_by_fallback(form):
    got = run_on("openvino", form.model(), form.inputs, strict=False)
    assert_close(got, run_on("reference", form.model(), form.inputs))


def check_each_element(nodes, inputs, constants=None):
    model = make_model(nodes, inputs, constants, opset=20)
    (got,), (expected,) = (run_on(on, model, inputs) for on in ["openvino", "reference"])
    np.testing.assert_allclose(got, expected, 1e-5, 1e-6)


@pytest.mark.parametrize("op", UNARY.split())
def test_unary_at_the_extremes(op):
    check_each_element([node(op, "x")], {"x": EXTREMES})


@pytest.mark.parametrize("bounds", [(0, 6), (-1e-4, 1.2345678e-30), (1, -1), (-np.inf, 2)])
def test_clip_is_exact(bounds):
    constants = dict(zip("ab", np.float32(bounds), strict=True))
    model = make_model([node("Clip", "x a b")], {"x": EXTREMES}, constants)
    (got,) = run_on("openvino", model, {"x": EXTREMES})
    np.testing.assert_array_equal(got, np.clip(EXTREMES, *np.float32(bounds)))


@pytest.mark.parametrize("op", ["Add", "Sub", "Mul", "Div", "Min", "Max", "Pow"])
def test_binary_at_the_extremes(op):
    check_each_element([node(op, "a b")], {"a": EXTREMES, "b": EXTREMES[:, None]})


@pytest.mark.parametrize(
    "row_op",
    [
        *(node(f"Reduce{kind}", "x last") for kind in ["Sum", "Mean", "Max", "Min", "Prod"]),
        *(node(op, "x") for op in ["Softmax", "LogSoftmax"]),
        *(node(op, "x", kernel_shape=[2]) for op in ["MaxPool", "AveragePool"]),
    ],
    ids=lambda row_op: row_op.op_type,
)
def test_rows_at_the_extremes(row_op):
    check_each_element([row_op], {"x": PAIRS}, {"last": ints(-1)})


@pytest.mark.parametrize("extreme", [np.nan, np.inf])
@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize(("kernel", "groups"), [(1, 1), (3, 1), (3, 32)])
def test_fused_relu_at_the_extremes(kernel, groups, residual, extreme):
    x = floats(1, 32, 6, 6)
    x[0, 1, 2, 0] = extreme
    nodes = [
        node("Conv", "x w", "c", group=groups, pads=[kernel // 2] * 4),
        node("Add", "c x", "s"),
        node("Relu", "s" if residual else "c"),
    ]
    check_each_element(nodes, {"x": x}, {"w": floats(32, 32 // groups, kernel, kernel) / 32})


def test_pad_before_a_strided_deconv():
    inputs = {"x": floats(1, 2, 4, 4)}
    nodes = [node("Pad", "x p", "a"), node("ConvTranspose", "a w", strides=[2, 2], pads=[1] * 4)]
    model = make_model(nodes, inputs, {"p": ints(0, 0, 1, 0, 0, 0, 0, 1), "w": floats(2, 3, 3, 3)})
    assert_close(run_on("openvino", model, inputs), peer(model).run(None, inputs))


def test_scalars_and_outputs_that_are_only_views():
    inputs = {"x": floats(2, 3), "s": np.array(1.5, np.float32), "i": np.array(-1)}
    nodes = [
        node("Mul", "x s", "a"),
        node("Transpose", "a", "b"),
        node("Flatten", "a", "c", axis=0),
        node("Flatten", "x", "d", axis=0),
        node("ReduceSum", "a", "e", keepdims=0),
        node("Gather", "x i", "f"),
        node("Exp", "s", "g"),
    ]
    model = make_model(nodes, inputs, outputs="a b c d e f g")
    assert_close(run_on("openvino", model, inputs), peer(model).run(None, inputs))


X = floats(1, 2, 4)


@pytest.mark.parametrize(
    ("declined", "x", "reason"),
    [
        (node("Neg", "x"), ints(1, 2), "it takes float32, not int64"),
        (node("Neg", "x"), floats(2, 0), "it takes no empty tensor"),
        (node("CumSum", "x one"), X, "it has no cumulate"),
        (node("Mod", "x x", fmod=1), X, "it has no exact fmod"),
        (node("AveragePool", "x", kernel_shape=[2], dilations=[2]), X, "it has no dilated mean"),
        (node("MaxPool", "x", kernel_shape=[2], pads=[2, 0]), X, "a window may hold only padding"),
        (node("GatherND", "x first"), X, "it gathers only whole slices"),
    ],
)
def test_declines_with_a_reason(declined, x, reason):
    model = make_model([declined], {"x": x}, {"one": np.int64(1), "first": ints(0)}, opset=19)
    with pytest.raises(TrigaError, match=f"openvino declines it: {reason}"):
        run_on("openvino", model, {"x": x})


def test_takes_integer_weights_as_floats_and_leaves_integer_products_to_the_cpu():
    constants = {"bytes": np.int8(floats(4, 5) * 30), "step": np.float32(1 / 32)}
    weights = node("DequantizeLinear", "bytes step", "w")
    weight_only = make_model([weights, node("MatMul", "x w")], {"x": X}, constants)
    assert_close(run_on("openvino", weight_only, {"x": X}), peer(weight_only).run(None, {"x": X}))

    inputs = {"x": np.int8(X * 30)}
    nodes = [weights, node("DequantizeLinear", "x step", "a"), node("MatMul", "a w")]
    model = make_model(nodes, inputs, constants)
    with pytest.raises(TrigaError, match="openvino declines it: it has no integer_matmul"):
        run_on("openvino", model, inputs)
    assert_close(run_on("openvino", model, inputs, strict=False), peer(model).run(None, inputs))
