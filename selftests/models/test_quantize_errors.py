# SPDX-License-Identifier: MIT
"""The error that the quantiser reports, and the ways in which a ruined model could hide in it."""

import numpy as np
import pytest
from onnx import helper

from harness import floats, make_model, node, save, triga
from quantising import Quantised, write_samples
from test_quantize import dense, kernel, samples_of

NO_BUDGET = ["--max-error", "none"]


def test_the_error_is_the_mean_of_the_samples_beside_their_variation(tmp_path):
    weights, bias, samples = kernel(12, 16), floats(12), samples_of(32, 16, count=3)
    result = Quantised(dense(weights, bias), samples, tmp_path)
    errors = []
    for sample in samples:
        truth = sample["x"] @ weights.T + bias
        errors.append(np.sqrt(np.mean((result.run(sample)[0] - truth) ** 2) / truth.var(0).mean()))
    assert result.report["error"] == pytest.approx(np.mean(errors), rel=1e-3)


HIDING = {
    "offset": [node("Add", "logits thousand")],
    "mask": [node("Add", "logits mask")],
    "mask after a reshape": [node("Transpose", "logits", "a"), node("Add", "a column")],
    "fill": [node("Where", "allowed logits thousand")],
    "softmax": [node("Add", "logits mask", "a"), node("Neg", "a", "b"), node("Softmax", "b")],
    "sigmoid": [node("Add", "logits twenty", "a"), node("Sigmoid", "a")],
    "beside boxes": [
        node("MatMul", "x to_boxes", "boxes"),
        node("Concat", "logits boxes", "a", axis=1),
        node("Abs", "a", "b"),
        node("Mul", "b twenty"),
    ],
}


@pytest.mark.parametrize("rows", [1, 16])
@pytest.mark.parametrize("name", HIDING)
def test_nothing_large_hides_ruined_logits(name, rows, tmp_path):
    """One channel of the input, which the logits ignore, rounds the others to 0."""
    mask = np.float32([-1e4, 0] * 8)
    constants = {
        "w": kernel(16, 16) * np.float32([0] + [1] * 15)[:, None],
        "to_boxes": np.eye(16, dtype=np.float32),
        "thousand": np.float32(1000),
        "twenty": np.float32(20),
        "mask": mask,
        "column": mask[:, None],
        "allowed": mask == 0,
    }
    sample = {"x": floats(rows, 16)}
    model = make_model([node("MatMul", "x w", "logits"), *HIDING[name]], sample, constants)
    assert Quantised(model, [sample], tmp_path).report["error"] < 0.05
    sample["x"][:, 0] = 3000
    assert Quantised(model, [sample], tmp_path, *NO_BUDGET).report["error"] > 0.7


@pytest.mark.parametrize("width", [1, 2, 16])
def test_outputs_that_hardly_vary_raise_no_alarm(width, tmp_path):
    alike = [{"x": floats(1, 16) + one["x"] / 1000} for one in samples_of(16, 16)]
    blank = [*samples_of(1, 16), {"x": np.zeros((1, 16), np.float32)}]
    model = dense(kernel(width, 16), floats(width))
    for samples in (alike, blank):
        assert Quantised(model, samples, tmp_path).report["error"] < 0.1


def test_a_huge_mask_raises_no_alarm(tmp_path):
    model = dense(kernel(16, 16), np.float32([-1e9, 0] * 8))
    assert Quantised(model, samples_of(4, 16), tmp_path).report["error"] < 0.03


def test_one_large_sample_does_not_hide_what_it_does_to_the_rest(tmp_path):
    samples = samples_of(8, 16)
    samples[5]["x"] *= 255
    result = Quantised(dense(kernel(16, 16)), samples, tmp_path, *NO_BUDGET)
    assert result.error(samples[0]) > 0.8
    assert result.report["error"] > 0.7


def test_a_new_infinity_is_an_infinite_error(tmp_path):
    nodes = [node("MatMul", "x w", "a"), node("Log", "a", "b"), node("MatMul", "x w", "c")]
    sample = {"x": np.abs(floats(64, 8)) * 20 + 50}
    sample["x"][0, 0] = 0.01
    model = make_model([*nodes, node("Add", "b c")], sample, {"w": np.eye(8, dtype=np.float32)})
    flags = ["--no-bias-correction"]
    result = Quantised(model, [sample], tmp_path, *flags)
    assert np.isfinite(result.run(sample)[0]).all()
    assert "infinite" in result.layers[0]["reason"]
    result = Quantised(model, [sample], tmp_path, *flags, *NO_BUDGET)
    assert result.report["error"] is None
    assert "infinite" in result.report["notes"][0]


def test_an_output_that_is_never_finite_has_no_error(tmp_path):
    nodes = [node("MatMul", "x w", "a"), node("Sqrt", "a")]
    samples = [{"x": np.abs(floats(4, 8))}]
    model = make_model(nodes, samples[0], {"w": -np.abs(floats(8, 8))})
    result = Quantised(model, samples, tmp_path, *NO_BUDGET)
    assert result.report["error"] is None
    assert "not checked" in result.report["notes"][0]
    words = ["--calibrate", write_samples(samples, tmp_path), "-o", result.path]
    done = triga("quantize", save(model, tmp_path), *words)
    assert done.returncode == 1
    assert 'no finite number in "y"' in done.stderr


def test_a_branch_that_no_sample_takes_stays_in_float(tmp_path):
    def branch(name):
        product = helper.make_node("MatMul", ["x", f"{name}.w"], [f"{name}.y"], name)
        result = helper.make_tensor_value_info(f"{name}.y", 1, None)
        return helper.make_graph([product], name, [], [result])

    def types(samples, *flags):
        layers = Quantised(model, samples, tmp_path, *flags).layers
        assert all(layer["sensitivity"] is None for layer in layers)
        return {layer["name"]: layer["weights"] for layer in layers}

    choice = node("If", "wide", then_branch=branch("usual"), else_branch=branch("rare"))
    samples = [{**one, "wide": np.array(True)} for one in samples_of(4, 8, count=20)]
    model = make_model([choice], samples[0], {"usual.w": kernel(8, 8), "rare.w": floats(8, 8)})
    assert types(samples) == {"usual": "int8", "rare": "float32"}
    assert types(samples, *NO_BUDGET) == {"usual": "int8", "rare": "int8"}
    samples[-1]["wide"] = np.array(False)
    assert types(samples) == {"usual": "int8", "rare": "int8"}
