# SPDX-License-Identifier: MIT
"""The quantiser's int8 mode: what becomes bytes, the ranges, the biases and the budget."""

import json

import numpy as np
import pytest
from onnx import helper

from harness import floats, ints, make_model, node, peer, triga
from quantising import Quantised, error_of

SAME = {"pads": [1] * 4}


def samples_of(*shape, count=8):
    return [{"x": floats(*shape, seed=seed)} for seed in range(1, count + 1)]


def kernel(*shape, seed=0):
    return floats(*shape, seed=seed) / np.float32(np.sqrt(np.prod(shape[1:])))


def dense(weights, bias=None):
    constants = {"w": weights} if bias is None else {"w": weights, "b": bias}
    nodes = [node("Gemm", "x " + " ".join(constants), transB=1)]
    return make_model(nodes, {"x": floats(1, weights.shape[1])}, constants, dynamic=True)


def convnet():
    """A block of each usual kind. Its batch norm gives the channels very different sizes."""
    nodes = [
        node("Conv", "x stem", "a", **SAME),
        node("BatchNormalization", "a gamma beta mean variance", "normed"),
        node("Relu", "normed", "b"),
        node("MaxPool", "b", "c", kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", "c depthwise bias", "d", group=16, **SAME),
        node("HardSwish", "d", "e"),
        node("Conv", "e pointwise", "f"),
        node("Add", "f c", "g"),
        node("Relu", "g", "h"),
        node("Sigmoid", "f", "gate"),
        node("Mul", "f gate", "i"),
        node("Concat", "h i", "j", axis=1),
        node("GlobalAveragePool", "j", "k"),
        node("Flatten", "k", "l"),
        node("MatMul", "l classes", "m"),
        node("Add", "m offsets"),
    ]
    constants = {
        "stem": kernel(16, 3, 3, 3) * np.float32(np.logspace(-2, 2, 16)).reshape(-1, 1, 1, 1),
        "gamma": np.ones(16, np.float32),
        "beta": floats(16) / 4,
        "mean": np.zeros(16, np.float32),
        "variance": np.float32(np.logspace(-4, 4, 16)),
        "depthwise": kernel(16, 1, 3, 3),
        "bias": floats(16, seed=1) / 4,
        "pointwise": kernel(16, 16, 1, 1),
        "classes": kernel(32, 10),
        "offsets": floats(10),
    }
    return make_model(nodes, {"x": floats(1, 3, 8, 8)}, constants, dynamic=True)


@pytest.mark.parametrize("method", ["auto", "minmax", "percentile", "kl", "mse"])
def test_a_convnet_runs_in_integers_from_end_to_end(method, tmp_path):
    result = Quantised(convnet(), samples_of(16, 3, 12, 12), tmp_path, "--method", method)
    assert result.error({"x": floats(3, 3, 16, 10)}) < 0.03
    assert set(result.column("weights")) == set(result.column("input")) == {"int8"}
    steps = result.steps("--shape", "1x3x12x12")
    assert (steps["integer_conv"], steps["integer_matmul"]) == (3, 1)
    assert (steps["quantise"], steps["dequantise"]) == (1, 0)


@pytest.mark.parametrize("groups", [1, 2, 8])
def test_a_transposed_convolution_runs_in_integers(groups, tmp_path):
    nodes = [
        node("ConvTranspose", "x up bias", "a", strides=[2, 2], group=groups, **SAME),
        node("Relu", "a", "b"),
        node("Conv", "b last"),
    ]
    constants = {
        "up": kernel(8, 16 // groups, 4, 4),
        "bias": floats(16) / 4,
        "last": kernel(4, 16, 1, 1),
    }
    samples = samples_of(1, 8, 6, 6)
    result = Quantised(make_model(nodes, samples[0], constants), samples, tmp_path)
    assert result.error(samples[0]) < 0.03
    steps = result.steps()
    assert (steps["quantise"], steps["integer_conv"], steps["dequantise"]) == (1, 2, 0)


def test_the_report_has_the_error_on_the_samples(tmp_path):
    samples = samples_of(2, 3, 8, 8)
    result = Quantised(convnet(), samples, tmp_path)
    assert 0.8 < result.report["error"] / np.mean([result.error(one) for one in samples]) < 3
    assert result.column("name") == ["normed", "d", "f", "y"]
    assert result.report["bytes"] == result.path.stat().st_size


def test_the_interface_and_the_metadata_stay(tmp_path):
    model = convnet()
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    helper.set_model_props(model, {"names": "['cat', 'dog']"})
    result = Quantised(model, samples_of(1, 3, 8, 8), tmp_path)
    before, after = (
        json.loads(triga("inspect", path, "--json").stdout) for path in (result.source, result.path)
    )
    for key in ("inputs", "outputs", "labels"):
        assert after[key] == before[key]
    assert after["metadata"] == [*before["metadata"], {"key": "triga.quantize", "value": "int8"}]


def test_stored_numbers_are_those_of_the_formulas(tmp_path):
    weights, bias = floats(5, 40) * np.float32([[1e-3], [1], [10], [1], [1]]), floats(5)
    samples = [{"x": np.linspace(-1, 4.1, 40, dtype=np.float32)[None]}]
    flags = ["--method", "minmax", "--no-bias-correction"]
    result = Quantised(dense(weights, bias), samples, tmp_path, *flags)
    scales = np.abs(weights).max(1) / np.float32(127)
    zero, integers = sorted(result.constants("int8"), key=np.size)
    assert zero == -128 + 50
    np.testing.assert_array_equal(integers, np.rint(weights / scales[:, None]))
    (stored,) = [array for array in result.constants("float32") if array.shape == (5,)]
    np.testing.assert_allclose(stored, np.rint(bias / scales / 0.02) * scales * 0.02, 1e-5)
    assert result.layers[0]["weight_error"] == pytest.approx(
        error_of(np.float32(integers * scales[:, None]), weights), rel=1e-4
    )
    assert result.layers[0]["error"] == pytest.approx(result.error(samples[0]), rel=1e-3)


def input_range(numbers, folder, *flags):
    samples = [{"x": part.reshape(-1, 4)} for part in np.split(np.float32(numbers), 4)]
    result = Quantised(dense(floats(2, 4)), samples, folder, "--max-error", "none", *flags)
    (scale,), (zero,) = (
        [array for array in result.constants(dtype) if not array.ndim]
        for dtype in ("float32", "int8")
    )
    return scale * (-128.0 - zero), scale * (127.0 - zero)


def heavy_tails():
    """Sorted by size, so that the histogram has to grow from sample to sample."""
    numbers = np.random.default_rng(0).laplace(1, 1, 400_000)
    return numbers[np.argsort(np.abs(numbers))]


def test_minmax_and_percentile_agree_with_numpy(tmp_path):
    numbers = heavy_tails()
    found = input_range(numbers, tmp_path, "--method", "minmax")
    assert found == pytest.approx((numbers.min(), numbers.max()), abs=0.06)
    found = input_range(numbers, tmp_path, "--method", "percentile", "--percentile", 99.5)
    assert found == pytest.approx(tuple(np.percentile(numbers, [0.5, 99.5])), abs=0.03)


def test_mse_finds_the_least_squared_error(tmp_path):
    numbers = heavy_tails()

    def noise(low, high):
        step = (high - low) / 255
        return np.mean((np.rint(np.clip(numbers, low, high) / step) * step - numbers) ** 2)

    least = min(noise(low, high) for low in range(-12, -6) for high in range(8, 14))
    assert noise(*input_range(numbers, tmp_path, "--method", "mse")) < 1.01 * least
    assert noise(numbers.min(), numbers.max()) > 1.1 * least


def test_kl_leaves_out_an_outlier_and_keeps_an_even_spread(tmp_path):
    numbers = np.random.default_rng(0).standard_normal(400_000)
    numbers[0] = 30
    low, high = input_range(numbers, tmp_path, "--method", "kl")
    assert -6 < low < -3
    assert 3 < high < 8
    even = np.linspace(-1, 3, 400_000)
    assert input_range(even, tmp_path, "--method", "kl") == pytest.approx((-1, 3), abs=0.03)


def test_bias_correction_takes_out_the_mean_error(tmp_path):
    """All but one weight of each channel round down, and the inputs are positive."""
    weights = np.full((4, 64), 0.4, np.float32)
    weights[:, 0] = 127
    samples = [{"x": np.abs(sample["x"])} for sample in samples_of(64, 64)]
    held_out = {"x": np.abs(floats(256, 64))}
    truth = held_out["x"] @ weights.T
    shifts = [
        np.mean(Quantised(dense(weights), samples, tmp_path, *flags).run(held_out)[0] - truth)
        for flags in (["--no-bias-correction", "--max-error", "none"], [])
    ]
    assert shifts[0] < -15
    assert abs(shifts[1]) < 0.5


def test_a_huge_bias_and_dead_channels_still_run_in_integers(tmp_path):
    weights = floats(4, 8) * np.float32([[1e-9], [0], [1], [1e-42]])
    constants = {"w": weights, "b": np.float32([5, -3, 0, 2]), "v": np.eye(4, dtype=np.float32)}
    nodes = [node("Gemm", "x w b", "a", transB=1), node("MatMul", "a v")]
    samples = samples_of(16, 8)
    result = Quantised(make_model(nodes, samples[0], constants), samples, tmp_path)
    assert result.error(samples[0]) < 0.01
    assert result.steps() == {"quantise": 1, "integer_matmul": 2}


def test_a_layer_whose_input_is_always_zero_stays_in_float(tmp_path):
    nodes = [node("MatMul", "x w", "a"), node("MatMul", "state w", "b"), node("Add", "a b")]
    samples = [{**one, "state": np.zeros((4, 8), np.float32)} for one in samples_of(4, 8)]
    model = make_model(nodes, samples[0], {"w": kernel(8, 8)})
    for flags in (["--max-error", "none"], ["--mode", "weights-int8"]):
        result = Quantised(model, samples, tmp_path, *flags)
        assert result.column("weights") == ["int8", "float32"]
        assert "sample" in result.layers[1]["reason"]
        assert result.error({"x": floats(4, 8), "state": floats(4, 8, seed=1) * 9}) < 0.01


def test_a_result_that_is_always_zero_gets_no_scale(tmp_path):
    nodes = [
        node("MatMul", "x w", "a"),
        node("Relu", "a", "dead"),
        node("Add", "dead x", "b"),
        node("MatMul", "b w"),
    ]
    samples = [{"x": np.abs(one["x"]) * 50} for one in samples_of(16, 8)]
    samples[0]["x"][0] = 0
    model = make_model(nodes, samples[0], {"w": -np.eye(8, dtype=np.float32)})
    assert np.float32(1 / 255) not in [
        array
        for array in Quantised(model, samples, tmp_path).constants("float32")
        if not array.ndim
    ]


def boxes_and_scores(*tail):
    nodes = [
        node("MatMul", "x to_boxes", "boxes"),
        node("MatMul", "x to_scores", "logits"),
        node("Sigmoid", "logits", "scores"),
        node("Concat", "boxes scores", "both" if tail else "y", axis=1),
        *tail,
    ]
    picker = np.eye(8, dtype=np.float32)[:, 4:]
    constants = {"to_boxes": 100 * floats(16, 4), "to_scores": floats(16, 4) / 4, "pick": picker}
    return make_model(nodes, {"x": floats(32, 16)}, constants)


@pytest.mark.parametrize("tail", [[], [node("MatMul", "both pick")]], ids=["output", "inner"])
def test_scores_survive_a_concat_with_boxes(tail, tmp_path):
    model, held_out = boxes_and_scores(*tail), {"x": floats(32, 16)}
    result = Quantised(model, samples_of(32, 16), tmp_path, "--max-error", "none")
    scores = peer(model).run(None, held_out)[0][:, -4:]
    np.testing.assert_allclose(result.run(held_out)[0][:, -4:], scores, atol=0.03)
    assert result.column("input") == ["int8", "int8", "float32"][: 2 + len(tail)]


BETWEEN = {
    "constant part": [node("Concat", "boxes scores ones", "joined", axis=1)],
    "constant first": [node("Concat", "ones boxes scores", "joined", axis=1)],
    "small constant": [node("Concat", "boxes boxes ones", "joined", axis=1)],
    "mul": [node("Mul", "both gains", "joined")],
    "add": [node("Add", "gains both", "joined")],
    "sum": [node("Add", "both x", "joined")],
    "resize": [
        helper.make_node("Resize", ["both", "", "twice"], ["joined"], mode="linear"),
    ],
}


@pytest.mark.parametrize("name", BETWEEN)
def test_boxes_and_scores_never_share_a_scale(name, tmp_path):
    width = 9 if "constant" in name else 8
    nodes = [
        node("MatMul", "x to_boxes", "boxes"),
        node("MatMul", "x to_scores", "scores"),
        node("Concat", "boxes scores", "both", axis=1),
        *BETWEEN[name],
        node("MatMul", "joined same"),
    ]
    constants = {
        "to_boxes": 100 * floats(8, 4),
        "to_scores": floats(8, 4) / 4,
        "ones": np.ones((32, 1), np.float32),
        "gains": np.linspace(1, 1.1, 8, dtype=np.float32),
        "twice": np.float32([2, 1]),
        "same": np.eye(width, dtype=np.float32),
    }
    samples = samples_of(32, 8)
    model = make_model(nodes, samples[0], constants)
    result = Quantised(model, samples, tmp_path, "--max-error", "none")
    assert result.layers[-1]["reason"] == "no one scale suits its input"
    (got,), (truth,) = result.run(samples[0]), peer(model).run(None, samples[0])
    assert max(map(error_of, got.T, truth.T)) < 0.04


def test_no_steps_go_where_the_activation_is_flat(tmp_path):
    nodes = [node("MatMul", "x w", "a"), node("HardSwish", "a", "b"), node("MatMul", "b v")]
    weights = np.eye(8, dtype=np.float32)
    weights[0, 0] = -300
    samples = [{"x": np.abs(sample["x"])} for sample in samples_of(64, 8)]
    model = make_model(nodes, samples[0], {"w": weights, "v": floats(8, 8)})
    assert Quantised(model, samples, tmp_path, "--max-error", "none").error(samples[0]) < 0.02


def chain_with_a_weak_link(*tail):
    """The input of "weak" has one channel that dwarfs the others, and that it ignores."""
    names = ["first", "second", "weak", "last"]
    constants = {f"{name}.w": kernel(16, 16, seed=seed) for seed, name in enumerate(names)}
    constants["second.w"][:, 0] *= 300
    constants["weak.w"][0] = 0
    ends = ["x", "a", "b", "c", "scores" if tail else "y"]
    nodes = [
        helper.make_node("MatMul", [ends[i], f"{name}.w"], [ends[i + 1]], name)
        for i, name in enumerate(names)
    ]
    return make_model([*nodes, *tail], {"x": floats(32, 16)}, constants)


def test_the_budget_keeps_only_the_sensitive_layer_in_float(tmp_path):
    model, samples, held_out = chain_with_a_weak_link(), samples_of(32, 16), {"x": floats(32, 16)}
    assert Quantised(model, samples, tmp_path, "--max-error", "none").error(held_out) > 0.3
    for flags in ([], ["--max-error", 0.04], ["--max-error", "none", "--keep-float", "weak"]):
        result = Quantised(model, samples, tmp_path, *flags)
        assert result.column("weights") == ["int8", "int8", "float32", "int8"]
        assert max(result.report["error"], result.error(held_out)) < 0.04


def test_a_tighter_budget_keeps_more_in_float(tmp_path):
    result = Quantised(chain_with_a_weak_link(), samples_of(32, 16), tmp_path, "--max-error", 0.012)
    assert result.report["error"] <= 0.012
    assert result.report["float_layers"] == 3
    assert result.column("weights")[np.argmin(result.column("sensitivity"))] == "int8"


def test_an_index_is_judged_by_the_scores_that_it_is_picked_from(tmp_path):
    model = chain_with_a_weak_link(node("ArgMax", "scores", axis=1))
    result = Quantised(model, samples_of(32, 16), tmp_path)
    assert result.column("weights") == ["int8", "int8", "float32", "int8"]


def test_a_loop_stays_in_float_between_integer_layers(tmp_path):
    def port(name, code, shape=()):
        return helper.make_tensor_value_info(name, code, shape)

    body = helper.make_graph(
        [node("MatMul", "state inner", "p"), node("Tanh", "p", "q"), node("Identity", "go", "on")],
        "body",
        [port("i", 7), port("go", 9), port("state", 1, None)],
        [port("on", 9), port("q", 1, None)],
    )
    nodes = [
        node("MatMul", "x first", "a"),
        node("Loop", "trips always a", "b", body=body),
        node("MatMul", "b last"),
    ]
    constants = {name: kernel(8, 8, seed=i) for i, name in enumerate(["first", "inner", "last"])}
    samples = [{**sample, "trips": np.array(3)} for sample in samples_of(16, 8)]
    model = make_model(nodes, samples[0], constants | {"always": np.array(True)})
    result = Quantised(model, samples, tmp_path)
    assert result.column("input") == ["int8", "float32", "int8"]
    assert result.error({"x": floats(16, 8), "trips": np.array(2)}) < 0.04


def test_a_tensor_that_is_not_finite_is_never_rounded(tmp_path):
    nodes = [
        node("MatMul", "x w", "a"),
        node("Log", "x", "logs"),
        node("Concat", "a logs", "both", axis=1),
        node("Slice", "both start end axes", "part"),
        node("MatMul", "part w"),
    ]
    constants = {"w": kernel(8, 8), "start": ints(0), "end": ints(8), "axes": ints(1)}
    result = Quantised(
        make_model(nodes, {"x": floats(4, 8)}, constants), samples_of(4, 8), tmp_path
    )
    assert result.column("input") == ["int8", "float32"]
    assert result.error({"x": floats(4, 8, seed=1)}) < 0.03
