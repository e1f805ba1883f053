# SPDX-License-Identifier: MIT
"""Building, importing and exporting nets, against NumPy and ONNX Runtime."""

import errno
import gc
import math
import pickle
from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import triga
from small_models import convolutions, floats, parse, reference
from triga import train
from triga.train import _value

X, Y = floats(3, 4, 5, seed=1), floats(3, 4, 5, seed=2)


def run(net, *arrays):
    session = triga.InferenceSession(net.export(), devices="cpu")
    names = [port.name for port in session.get_inputs()]
    return session.run(None, dict(zip(names, arrays, strict=False)))


def computed(function, x=X):
    """`function` gets the net, and `x` with a dynamic first axis."""
    net = train.Net()
    net.output("y", function(net, net.input("x", (None, *x.shape[1:]), x.dtype)))
    return run(net, x)[0], net.parameters


# `lib` is NumPy or triga.train.
EXPRESSIONS = [
    "x + Y - 2 * x / 3",
    "1 - x + (Y - x) * (Y * x) + 2 / (1 + x * x) + np.sqrt(2) * x",
    "abs(-x) ** 1.5 + 2**x",
    "x @ Y.transpose(0, 2, 1)",
    "Y[0].T @ x",
    "x.reshape(-1, 10)",
    "x.reshape((6, 5, 2)).transpose()",
    "x.transpose((2, 0, -2))",
    "x[1]",
    "x[-1, ..., -2]",
    "x[::-1, 1:3, ::2]",
    "x[:, 3:0:-2, -9:9]",
    "x[:, -9::-1]",
    "x[None, :, 2, None, ..., None]",
    "x.take([4, 0, 0], 2)",
    "x.sum() + x.mean() + x.max() + x.min()",
    "x.sum(1)",
    "x.mean((0, -1), keepdims=True)",
    "x.max(-1) - x.min(-1)",
    "x.clip(-0.5, 0.2) + x.clip(None, 0.1) + x.clip(0.3, None)",
    "(x * 3).astype('int32')",
    "lib.maximum(x, 0.5) + lib.minimum(Y, x)",
    "lib.where(x > 0, x, 7) + lib.where(x <= Y, 1, Y) + lib.where(0.5 > x, Y, x)",
    "(x >= Y).astype('float32')",
    "lib.concat([x, Y, x[..., :1]], -1)",
]


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_an_expression_is_numpys(text):
    got, _ = computed(lambda net, x: eval(text, globals(), {"x": x, "lib": train}))
    expected = eval(text, globals(), {"x": X, "lib": np})
    assert got.shape == expected.shape
    assert_allclose(got, expected, 1e-5, 1e-5)


def test_reshape_keeps_dynamic_axes():
    net = train.Net()
    x = net.input("x", (None, None, 4))
    y = net.output("y", x.reshape(*x.shape[:2], 2, 2))
    assert (y.name, y.shape, y.dtype) == ("y", (None, None, 2, 2), np.float32)
    assert_array_equal(run(net, X[..., :4])[0], X[..., :4].reshape(3, 4, 2, 2))


erf = np.vectorize(math.erf)
FUNCTIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: x.clip(0, 6),
    "leaky_relu": lambda x: np.maximum(x, x / 100),
    "elu": lambda x: np.where(x < 0, np.expm1(x), x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "hard_sigmoid": lambda x: (x / 6 + 0.5).clip(0, 1),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "hard_swish": lambda x: x * (x / 6 + 0.5).clip(0, 1),
    "gelu": lambda x: x / 2 * (1 + erf(x / 2**0.5)),
    "gelu_tanh": lambda x: x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))),
    "softplus": lambda x: np.logaddexp(x, 0),
    "mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "erf": erf,
    "neg": np.negative,
    "atan": np.arctan,
}


@pytest.mark.parametrize("kind", get_args(_value.Activation) + get_args(_value.Function))
def test_a_function(kind):
    x = abs(X) if kind in ("log", "sqrt") else 4 * X
    got, _ = computed(lambda net, x: x.apply(kind), x)
    assert_allclose(got, (FUNCTIONS.get(kind) or getattr(np, kind))(x), 1e-4, 1e-5)


def test_softmax():
    expected = np.exp(X) / np.exp(X).sum(1, keepdims=True)
    assert_allclose(computed(lambda net, x: x.softmax(1))[0], expected, 1e-5)
    assert_allclose(computed(lambda net, x: x.log_softmax(-2))[0], np.log(expected), 1e-5)


WINDOWS = {
    "conv": (
        lambda net, x: net.conv(
            "it", x, 6, (3, 2), stride=(1, 2), padding=(2, 0), dilation=(2, 1), groups=2
        ),
        "Conv<strides = [1, 2], pads = [2, 0, 2, 0], dilations = [2, 1], group = 2>(x, w, b)",
    ),
    "depthwise": (
        lambda net, x: net.depthwise("it", x, 3, channels=8, padding="same", bias=False),
        "Conv<pads = [1, 1, 1, 1], group = 4>(x, w)",
    ),
    "deconv": (
        lambda net, x: net.deconv("it", x, 6, 3, stride=2, padding=1, extra=(1, 0), groups=2),
        "ConvTranspose<strides = [2, 2], pads = [1, 1, 1, 1], output_padding = [1, 0], group = 2>"
        "(x, w, b)",
    ),
    "max_pool": (
        lambda net, x: net.max_pool(x, (2, 3)),
        "MaxPool<kernel_shape = [2, 3], strides = [2, 3]>(x)",
    ),
    "mean_pool": (
        lambda net, x: net.mean_pool(x, 3, stride=1, padding=1),
        "AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1], count_include_pad = 1>(x)",
    ),
    "mean_pool_inside": (
        lambda net, x: net.mean_pool(x, 3, stride=1, padding=1, count_padding=False),
        "AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)",
    ),
    "global_pool": (lambda net, x: net.global_pool(x)[:, None, None], "GlobalAveragePool(x)"),
}


@pytest.mark.parametrize("name", WINDOWS)
def test_a_window_is_onnxs(name):
    (layer, node), x = WINDOWS[name], floats(2, 7, 8, 4)
    got, parameters = computed(layer, x)
    weights = {
        key[3]: np.moveaxis(array, -1, min(1, array.ndim - 1)) for key, array in parameters.items()
    }
    model = parse(f"(float[2, 4, 7, 8] x) => (float[n, c, h, v] y) {{ y = {node} }}", **weights)
    (expected,) = reference(model, {"x": np.moveaxis(x, -1, 1).copy()})
    assert_allclose(np.moveaxis(got, -1, 1), expected, 1e-4, 1e-5)


def test_attention_to_a_context_with_a_mask():
    context, mask = floats(3, 6, 7), np.array([0, 0, -np.inf, 0, 1, 0])
    x = X[..., :4]
    got, weights = computed(
        lambda net, x: net.attention(
            "it", x, net.constant(context), heads=2, mask=mask, bias=False
        ),
        x,
    )
    q, k, v = (
        (given @ weights[f"it.{name}.weight"].T).reshape(3, -1, 2, 2)
        for name, given in (("query", x), ("key", context), ("value", context))
    )
    scores = np.exp(np.einsum("nthd,nshd->nhts", q, k) / 2**0.5 + mask)
    mixed = np.einsum("nhts,nshd->nthd", scores / scores.sum(-1, keepdims=True), v)
    assert_allclose(got, mixed.reshape(x.shape) @ weights["it.output.weight"].T, 1e-4, 1e-5)


def test_parameters_by_name():
    net = train.Net(seed=3)
    x = net.batch_norm("norm", net.linear("first", net.input("x", (None, 5)), 2), epsilon=0.5)
    net.output("y", x * net.parameter("gain", [2, 3]))
    parameters = net.parameters
    assert list(parameters)[:2] == ["first.weight", "first.bias"] and len(parameters) == 7
    assert parameters.statistics == ["norm.mean", "norm.variance"]
    assert "gain" in parameters and "loss" not in parameters and 3 not in parameters
    assert net.find("first.weight").shape == (2, 5)
    before = net.export()
    parameters["first.weight"] = np.eye(2, 5)
    parameters.update({"first.bias": [1, 2], "norm.mean": [0, 1], "norm.variance": [3.5, 0.5]})
    assert_allclose(run(net, X[0])[0], (X[0, :, :2] + 1) / [2, 1] * [2, 3], 1e-5)
    assert not np.allclose(triga.InferenceSession(before).run(None, {"x": X[0]}), run(net, X[0]))
    with pytest.raises(ValueError, match="read-only"):
        parameters["gain"][0] = 1
    with pytest.raises(
        ValueError, match=r'"first.weight" must have the shape \(2, 5\), not \(5, 2'
    ):
        parameters.update({"gain": [0, 0], "first.weight": np.eye(5, 2)})
    with pytest.raises(KeyError, match="gian"):
        parameters["gian"] = [0, 0]
    assert parameters["gain"].tolist() == [2, 3]
    assert (net.freeze("first.*"), net.thaw("*.bias")) == (2, 2)
    assert parameters.frozen == ["first.weight"]
    with pytest.raises(triga.InvalidArgumentError, match="second"):
        net.freeze("second.*")


def test_the_seed_decides_the_start():
    def start(seed):
        net = train.Net(seed=seed)
        net.parameter("it", shape=(4000,), deviation=3)
        return net.parameters["it"]

    assert_array_equal(start(1), start(1))
    assert not np.array_equal(start(1), start(2))
    assert start(1).std() == pytest.approx(3, rel=0.05)


def test_an_import_computes_the_same_for_any_batch():
    net, x = train.Net(convolutions()), floats(2, 3, 16, 16)
    assert list(net.parameters) == ["first.weight", "second.weight"]
    assert [(x.name, x.shape) for x in net.inputs] == [("x", (None, 3, 16, 16))]
    expected = [reference(convolutions(), {"x": one[None]})[0][0] for one in x]
    assert_allclose(run(net, x)[0], expected, 1e-3, 1e-3)
    assert train.Net(convolutions(), output="inner").outputs[0].shape == (None, 16, 16, 16)


def test_a_new_head_with_labels():
    net, x = train.Net(convolutions(), classes=3), floats(1, 3, 16, 16)
    net.add_metadata("labels", "ant\nbee\ncat")
    assert list(net.parameters) == ["first.weight", "head.weight", "head.bias"]
    (inner,) = triga.InferenceSession(convolutions(), outputs=["inner"]).run(None, {"x": x})
    expected = inner.mean((2, 3)) @ net.parameters["head.weight"].T + net.parameters["head.bias"]
    assert_allclose(run(net, x)[0], expected, 1e-4, 1e-4)
    assert net.export().labels == ["ant", "bee", "cat"]


def test_values_and_parameters_keep_their_net():
    net = train.Net()
    x, parameters = net.linear("it", net.input("x", (2, 3)), 4), net.parameters
    with pytest.raises(TypeError, match="cannot be copied"):
        pickle.dumps(net)
    del net
    gc.collect()
    assert (x + 1).shape == (2, 4) and parameters["it.bias"].shape == (4,)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda net, x: x + train.Net().input("x", (1,)), "an operand is a value of another net"),
        (lambda net, x: net.linear("it", X, 2), "x must be a triga.train.Value, not ndarray"),
        (lambda net, x: net.linear("it", x, 2**32 + 2), "channels must be from 1 to"),
        (lambda net, x: net.conv("it", x, 2, (3, 3)), "kernel has 2 numbers for 1 spatial axes"),
        (lambda net, x: net.conv("it", x, 2, 3, padding="valid"), "padding must be one of same"),
        (lambda net, x: net.attention("it", x, mask=np.eye(4, dtype=bool)), "numbers to add"),
        (lambda net, x: net.attention("it", x, mask=[True] * 4), "numbers to add"),
        (lambda net, x: net.input("y", (1,), "complex64"), "no element type complex64"),
        (lambda net, x: net.parameter("it"), "either an array or a shape"),
        (lambda net, x: net.find("it"), 'no parameter or tensor is called "it"'),
        (lambda net, x: x.astype("int32") * 0.5, "0.5 does not fit int32"),
        (lambda net, x: x.astype("int32") / 2, "cannot divide int32"),
        (lambda net, x: x.apply("swoosh"), "kind must be one of relu"),
        (lambda net, x: x.sum(3), "axis must be from -3 to 2"),
        (lambda net, x: x.transpose(0, 0, 1), "no order of 3 axes"),
        (lambda net, x: x[0, 4], "the index of axis 1 must be from -4 to 3"),
        (lambda net, x: x[0, 0, 0, 0], "too many indices"),
        (lambda net, x: x[::0], "step must not be 0"),
        (lambda net, x: bool(x > 0), "has no numbers"),
        (lambda net, x: list(x), "cannot be iterated"),
    ],
)
def test_a_wrong_argument_leaves_the_net_usable(mistake, message):
    def build(net, x):
        with pytest.raises(triga.InvalidArgumentError, match=message):
            mistake(net, x)
        return x * 2

    assert_array_equal(computed(build)[0], 2 * X)


def test_the_librarys_refusal_comes_at_once_and_stays():
    net = train.Net()
    x = net.linear("twice", net.input("x", (None, 3)), 3)
    with pytest.raises(triga.InvalidArgumentError, match="twice") as caught:
        net.linear("twice", x, 3)
    assert caught.value.errno == errno.EEXIST
    for later in (x.relu, net.export, net.quantized, lambda: train.Trainer(net)):
        with pytest.raises(triga.InvalidArgumentError, match="after this failure: .*twice"):
            later()


def test_a_refused_layer_loses_nothing_that_was_learnt():
    net, ones = train.Net(), np.ones((2, 3), np.float32)
    y = net.output("y", net.linear("only", net.input("x", (None, 3)), 1))
    net.set_loss(y * y)
    trainer = train.Trainer(net)
    trainer.step(ones)
    with pytest.raises(triga.Error, match="while the net has a trainer"):
        net.linear("late", y, 1)
    (got,) = triga.InferenceSession(net.export()).run(None, {"x": ones})
    expected = ones @ net.parameters["only.weight"].T + net.parameters["only.bias"]
    np.testing.assert_allclose(got, expected, atol=1e-6)


def test_losses_take_the_logits_of_a_softmax():
    ours, theirs, labels = floats(4, 5) * 3, floats(4, 5)[::-1] * 5, np.arange(4)
    net = train.Net()
    a, b = net.input("a", (None, 5)), net.input("b", (None, 5))
    a, b = (x.reshape(None, 5, 1).softmax(1).transpose(0, 2, 1).reshape(None, 5) for x in (a, b))
    net.set_loss(net.kl(a, b, temperature=2) + net.cross_entropy(a, net.input("y", (4,), "int64")))

    def logs(x):
        return x - np.log(np.exp(x).sum(1, keepdims=True))

    divergence = (np.exp(logs(theirs / 2)) * (logs(theirs / 2) - logs(ours / 2))).sum(1).mean()
    expected = 4 * divergence - logs(ours)[labels, labels].mean()
    assert train.Trainer(net).evaluate(ours, theirs, labels).loss == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize(
    ("graph", "shape", "x"),
    [
        (
            "(float[1, 3, 4, 4] x) => (float[1, 3, 4, 4] y) { h = Conv(x, w) y = Conv(h, w) }",
            (3, 3, 1, 1),
            floats(1, 3, 4, 4),
        ),
        (
            "(int64[2] x) => (float[2, 5] y) {h = Gather(w, x) t = Transpose(w) y = MatMul(h, t)}",
            (5, 3),
            np.array([4, 1]),
        ),
    ],
)
def test_tied_weights_stay_one(graph, shape, x):
    net = train.Net(parse(graph, w=floats(*shape)).SerializeToString())
    net.set_loss(net.outputs[0] ** 2)
    train.Trainer(net, rate=0.01).step(x)
    (trained,) = net.parameters.values()
    (expected,) = reference(parse(graph, w=trained.reshape(shape)), {"x": x})
    (got,) = triga.InferenceSession(net.export()).run(None, {"x": x})
    assert not np.allclose(trained.reshape(shape), floats(*shape))
    assert_allclose(got, expected, 1e-5, 1e-6)
