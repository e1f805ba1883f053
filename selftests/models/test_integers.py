# SPDX-License-Identifier: MIT
"""Quantised ONNX graphs run in integers, and give what their float spelling defines."""

import json

import numpy as np
import onnx
import pytest
from huggingface_hub import hf_hub_download

from harness import DEVICES, assert_close, floats, ints, make_model, node, peer, run, save, triga

RANDOM = np.random.default_rng(8)
COPIES = {"transpose", "reshape", "slice", "concat"}


def stored(dtype, *shape):
    """Random integers, of which a quarter are the least or the largest."""
    limits = np.iinfo(dtype)
    values = RANDOM.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    extremes = RANDOM.choice(np.array([limits.min, limits.max], dtype), shape)
    return np.where(RANDOM.random(shape) < 0.25, extremes, values)


class Net:
    """A QDQ graph. Its scales are powers of two, so float32 computes it without error."""

    def __init__(self, dtype):
        self.dtype, self.nodes, self.constants, self.inputs = dtype, [], {}, {}

    def constant(self, array):
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(array)
        return name

    def add(self, op, *inputs, **attributes):
        self.nodes.append(node(op, " ".join(inputs), f"t{len(self.nodes)}", **attributes))
        return self.nodes[-1].output[0]

    def grid(self, exponent, zero):
        middle = 128 if self.dtype == np.uint8 else 0
        return self.constant(np.float32(2.0**exponent)), self.constant(self.dtype(middle + zero))

    def input(self, *shape, exponent=-5, zero=-7):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = stored(self.dtype, *shape)
        return self.add("DequantizeLinear", name, *self.grid(exponent, zero))

    def weights(self, *shape, axis=0, one_zero=False):
        """With their bias, for an input of the usual scale."""
        scales = (2.0 ** RANDOM.integers(-10, -7, shape[axis])).astype(np.float32)
        zeros = np.zeros(shape[axis], self.dtype)
        if self.dtype == np.uint8:
            zeros = zeros + 140 if one_zero else stored(np.uint8, shape[axis])
        parts = map(self.constant, [stored(self.dtype, *shape), scales, zeros])
        sums = RANDOM.integers(-9999, 9999, shape[axis], np.int32)
        bias = self.add("DequantizeLinear", *map(self.constant, [sums, scales / 32]), axis=0)
        return self.add("DequantizeLinear", *parts, axis=axis), bias

    def rounded(self, x, exponent=-5, zero=3):
        grid = self.grid(exponent, zero)
        return self.add("DequantizeLinear", self.add("QuantizeLinear", x, *grid), *grid)

    def model(self, x, exponent=-4):
        self.nodes.append(node("QuantizeLinear", " ".join([x, *self.grid(exponent, -20)])))
        return make_model(self.nodes, self.inputs, self.constants, opset=19)


def conv(net):
    x = net.add("Conv", net.input(2, 5, 9, 8), *net.weights(7, 5, 3, 3), pads=[1, 1, 0, 2])
    return net.add("Clip", x, net.constant(np.float32(0.3)), net.constant(np.float32(6)))


def large_conv(net):
    return net.add("Conv", net.input(1, 24, 6, 6), *net.weights(40, 24, 3, 3), strides=[2, 1])


def upsampling(net):
    weights = net.weights(6, 20, 3, 4, axis=1, one_zero=True)
    x = net.add("ConvTranspose", net.input(2, 6, 5, 4), *weights, strides=[2, 2], pads=[1, 0, 1, 1])
    return net.add("Relu", x)


def grouped_upsampling(net):
    weights, _ = net.weights(6, 5, 3, 2, axis=1)
    x = net.input(2, 6, 5, 4)
    return net.add("ConvTranspose", x, weights, strides=[2, 3], pads=[3, 0, 1, 2], group=2)


def depthwise_upsampling(net):
    weights = net.weights(12, 1, 4, 4)
    x = net.input(1, 12, 5, 4)
    return net.add("ConvTranspose", x, *weights, strides=[2, 2], pads=[1] * 4, group=12)


def wide_upsampling(net):
    weights, _ = net.weights(6, 2, 16, 8, axis=1)
    x = net.input(2, 6, 5, 4)
    return net.add("ConvTranspose", x, weights, strides=[8, 4], pads=[4, 2, 4, 2], group=3)


def dilated_upsampling(net):
    weights = net.weights(6, 7, 3, axis=1)
    x = net.input(2, 6, 9)
    return net.add("ConvTranspose", x, *weights, strides=[3], dilations=[2], output_padding=[2])


def residual_block(net):
    x = net.input(1, 20, 8, 8)
    y = net.add("Conv", x, *net.weights(20, 1, 3, 3), pads=[1] * 4, group=20)
    y = net.add("Conv", net.rounded(net.add("Relu", y)), *net.weights(20, 20, 1, 1))
    return net.add("Relu", net.add("Add", net.rounded(y, -3), x))


def rounded_for_each_reader(net):
    x = net.add("Conv", net.input(1, 5, 4, 4), *net.weights(20, 5, 1, 1))
    y = net.add("Conv", net.rounded(x), *net.weights(20, 20, 1, 1))
    return net.add("Add", net.rounded(y, -3), net.rounded(x))


def head(net):
    x = net.rounded(net.add("Conv", net.input(3, 5, 4, 4), *net.weights(30, 5, 1, 1)))
    x = net.rounded(net.add("GlobalAveragePool", x))
    x = net.rounded(net.add("Flatten", x))
    return net.add("Gemm", x, *net.weights(10, 30), transB=1)


def dense(net):
    weights, bias = net.weights(33, 70, axis=1)
    return net.add("Add", net.add("MatMul", net.input(2, 5, 33), weights), bias)


def scores(net):
    keys = net.add("Transpose", net.input(2, 6, 9, exponent=-7), perm=[0, 2, 1])
    return net.add("MatMul", net.input(2, 5, 9), keys)


def pools(net):
    x = net.add("MaxPool", net.input(1, 6, 9, 9), kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
    return net.add("AveragePool", x, kernel_shape=[2, 2])


def moves(net):
    x = net.add("Pad", net.input(1, 3, 4, 5), net.constant(ints(0, 0, 1, 0, 0, 0, 1, 1)))
    x = net.add("Resize", x, "_", net.constant(np.array([1, 1, 2, 2], np.float32)))
    return net.add("Concat", x, net.input(1, 2, 12, 12, exponent=-3), axis=1)


def swish(net):
    x = net.input(2, 700)
    return net.add("Mul", x, net.rounded(net.add("HardSigmoid", x, alpha=0.25), -8, -128))


def gate(net):
    return net.add("Mul", net.input(2, 9, 4, 4), net.input(2, 9, 1, 1, exponent=-8))


NETS = {
    conv: ["integer_conv"],
    large_conv: ["integer_conv"],
    upsampling: ["integer_conv"],
    grouped_upsampling: ["pad", "pad", "integer_conv"],
    depthwise_upsampling: ["integer_conv"],
    wide_upsampling: ["integer_conv"],
    dilated_upsampling: ["pad", "integer_conv"],
    residual_block: ["integer_conv", "integer_conv", "integer_binary"],
    rounded_for_each_reader: ["integer_conv", "integer_conv", "integer_binary"],
    head: ["integer_conv", "integer_pool", "integer_matmul"],
    dense: ["integer_matmul"],
    scores: ["integer_matmul"],
    pools: ["max_pool", "integer_pool"],
    moves: ["pad", "resize", "lookup", "lookup"],
    swish: ["lookup"],
    gate: ["integer_binary"],
}


def steps_of(model, *flags):
    """The types of the CPU's steps, but for plain copies. None may lack a tuned kernel."""
    done = triga("plan", model, "--devices", "cpu", "--json", "--no-predict", *flags)
    assert done.returncode == 0, done.stderr
    steps = json.loads(done.stdout)["nodes"]
    assert not [step for step in steps if step["kernel"] == "reference"]
    return [step["type"] for step in steps if step["type"] not in COPIES]


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("build", NETS, ids=lambda build: build.__name__)
def test_qdq_runs_in_integers(build, dtype, tmp_path):
    net = Net(dtype)
    model = net.model(build(net))
    expected = peer(model).run(None, net.inputs)
    assert len(np.unique(expected[0])) > 4
    path, converted = save(model, tmp_path), tmp_path / "converted.triga"
    assert triga("convert", path, "-o", converted).returncode == 0
    for file, device in [(path, "reference"), (path, "cpu"), (converted, "cpu")]:
        assert_close(run(file, net.inputs, tmp_path, "--devices", device), expected)
    assert steps_of(path) == steps_of(converted) == NETS[build]


def test_float16_scales_run_in_integers(tmp_path):
    net = Net(np.int8)
    weights, _ = net.weights(33, 70, axis=1)
    model = net.model(net.add("MatMul", net.input(5, 33), weights))
    expected = peer(model).run(None, net.inputs)
    constants = {n: np.float16(c) if c.dtype == np.float32 else c for n, c in net.constants.items()}
    path = save(make_model(net.nodes, net.inputs, constants, opset=19), tmp_path)
    assert_close(run(path, net.inputs, tmp_path), expected)
    assert steps_of(path) == ["integer_matmul"]


def test_a_sum_that_is_also_an_output_stays_one_product(tmp_path):
    net = Net(np.int8)
    real = large_conv(net)
    model = net.model(real)
    model.graph.output.append(onnx.ValueInfoProto(name=real))
    path = save(model, tmp_path)
    assert_close(run(path, net.inputs, tmp_path), peer(model).run(None, net.inputs))
    assert steps_of(path) == ["integer_conv", "quantise"]


@pytest.mark.parametrize("bias", [1e9, 0.4], ids=["too large for a sum", "between two sums"])
def test_a_bias_that_is_no_integer_keeps_its_value(bias, tmp_path):
    net = Net(np.int8)
    grid = net.constant(np.float32(1)), net.constant(np.int8(0))
    weights = net.add("DequantizeLinear", net.constant(np.eye(4, dtype=np.int8)), *grid)
    biases = net.constant(np.full(4, bias * 8, np.float32))
    model = net.model(net.add("Gemm", net.input(50, 4, exponent=3), weights, biases), exponent=1)
    got = run(save(model, tmp_path), net.inputs, tmp_path)
    assert_close(got, peer(model).run(None, net.inputs))


def test_real_sums_do_not_wrap_round(tmp_path):
    depth = 40_000
    full, grid = np.full((depth, 2), 255, np.uint8), {"s": np.float32(2**-8), "z": np.uint8(0)}
    nodes = [node("DequantizeLinear", "x s z", "a"), node("DequantizeLinear", "w s z", "b")]
    inputs = {"x": full.T.copy()}
    model = make_model([*nodes, node("MatMul", "a b")], inputs, {"w": full, **grid})
    expected = np.full((2, 2), depth * (255 / 256) ** 2, np.float32)
    assert_close(run(save(model, tmp_path), inputs, tmp_path), [expected], 1e-3)


@pytest.mark.parametrize("x_type", [np.int8, np.uint8])
@pytest.mark.parametrize("w_type", [np.int8, np.uint8])
def test_qlinear_conv_rounds_as_onnx_says(x_type, w_type, tmp_path):
    x, w = stored(x_type, 1, 9, 12, 12), stored(w_type, 21, 9, 3, 3)
    constants = {
        "xs": np.float32(0.021),
        "xz": x_type(77),
        "w": w,
        "ws": RANDOM.uniform(1e-3, 4e-3, 21).astype(np.float32),
        "wz": stored(w_type, 21),
        "ys": np.float32(0.11),
        "yz": x_type(100),
        "b": RANDOM.integers(-9999, 9999, 21, np.int32),
    }
    padded = np.pad(x.astype(int) - 77, [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))
    centred = w.astype(int) - constants["wz"][:, None, None, None]
    sums = np.einsum("nchwij,ocij->nhwo", windows, centred) + constants["b"]
    steps = sums.astype(np.float32) * (constants["xs"] * constants["ws"] / constants["ys"])
    limits = np.iinfo(x_type)
    expected = np.clip(np.rint(steps) + 100, limits.min, limits.max).astype(x_type)
    conv = node("QLinearConv", " ".join(["x", *constants]), pads=[1] * 4)
    path = save(make_model([conv], {"x": x}, constants), tmp_path)
    for device in DEVICES:
        got = run(path, {"x": x}, tmp_path, "--devices", device)
        assert_close(got, [expected.transpose(0, 3, 1, 2)])
    assert steps_of(path) == ["integer_conv"]


def test_dynamic_quantisation_multiplies_bytes(tmp_path):
    nodes = [
        node("DynamicQuantizeLinear", "x", "q s z"),
        node("MatMulInteger", "q w z wz", "sums"),
        node("Cast", "sums", "real", to=onnx.TensorProto.FLOAT),
        node("Mul", "s ws", "scales"),
        node("Mul", "real scales", "scaled"),
        node("Add", "b scaled", "biased"),
        node("Relu", "biased"),
    ]
    constants = {"w": stored(np.uint8, 50, 2100), "wz": stored(np.uint8, 2100), "b": floats(2100)}
    inputs = {"x": floats(2, 7, 50)}
    model = make_model(nodes, inputs, {**constants, "ws": floats(2100, seed=1) / 99})
    path = save(model, tmp_path)
    for device in DEVICES:
        got = run(path, inputs, tmp_path, "--devices", device)
        assert_close(got, peer(model).run(None, inputs))
    assert steps_of(path)[-1] == "integer_matmul"


def test_dynamically_quantised_convolutions_in_a_row(tmp_path):
    nodes, constants, inputs = [], {"ws": np.float32(2**-8)}, {"x": floats(1, 4, 6, 6)}
    for x, y in ["xh", "hy"]:
        constants[f"w{x}"] = stored(np.uint8, 4, 4, 3, 3)
        nodes += [
            node("DynamicQuantizeLinear", x, f"q{x} s{x} z{x}"),
            node("ConvInteger", f"q{x} w{x} z{x}", f"sums{x}"),
            node("Cast", f"sums{x}", f"real{x}", to=onnx.TensorProto.FLOAT),
            node("Mul", f"s{x} ws", f"scale{x}"),
            node("Mul", f"real{x} scale{x}", y),
        ]
    model = make_model(nodes, inputs, constants)
    path = save(model, tmp_path)
    assert_close(run(path, inputs, tmp_path), peer(model).run(None, inputs))
    assert steps_of(path).count("integer_conv") == 2


def test_an_embedding_is_dequantised_after_the_lookup(tmp_path):
    nodes = [node("DequantizeLinear", "w s z", "table", axis=0), node("Gather", "table x")]
    constants = {"w": stored(np.int8, 500, 24), "s": floats(500), "z": stored(np.int8, 500)}
    inputs = {"x": RANDOM.integers(-500, 500, (2, 9))}
    model = make_model(nodes, inputs, constants)
    path = save(model, tmp_path)
    assert_close(run(path, inputs, tmp_path), peer(model).run(None, inputs), 0)
    assert steps_of(path)[-1] == "dequantise"


def test_the_quantised_sentence_encoder(tmp_path):
    """A step that rounds the other way spreads, so the two agree only as closely as this."""
    model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
    tokens = RANDOM.integers(1000, 30000, (1, 24))
    inputs = {"input_ids": tokens, "attention_mask": tokens * 0 + 1, "token_type_ids": tokens % 2}
    ours = run(model, inputs, tmp_path)[0].ravel()
    theirs = peer(onnx.load(model)).run(None, inputs)[0].ravel()
    assert ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs) > 0.98
    shapes = [word for name in inputs for word in ("--shape", f"{name}=1x24")]
    assert steps_of(model, *shapes).count("integer_matmul") == 36
