# SPDX-License-Identifier: MIT
"""Compiling ahead of time, and ready-made blobs."""

import os
import subprocess

import numpy as np
import pytest
from onnx import TensorProto, helper

import triga

X = np.float32([[1, -2, 3]])


def negation():
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 3]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "negation", [x], [y])
    return triga.Model(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]))


def assert_runs_as_a_program(model):
    session = triga.InferenceSession(model, devices="npu-sim", strict=True)
    np.testing.assert_array_equal(session.run(None, {"x": X})[0], -X)
    assert [step.kernel for step in session.get_steps()] == ["program"]


def test_a_compiled_model_is_saved_with_its_programs(tmp_path):
    model = negation().compile("npu", shapes={"x": X.shape}, target="1.7", precision="low")
    model.compile("npu").save(tmp_path / "net.triga")
    model = triga.Model(tmp_path / "net.triga")
    forms = [(form.device, form.target, form.precision, form.problem) for form in model.compiled]
    assert forms == [("npu", "1.7", "low", None), ("npu", "1.1", "normal", None)]
    assert model.inputs[0].shape == [1, 3]
    assert_runs_as_a_program(model)


def test_a_blob_is_a_model(tmp_path):
    source, blob = tmp_path / "net.triga", tmp_path / "net.blob"
    negation().save(source)
    flags = ["--devices", "npu", "--shape", "1x3", "--raw", "-o", blob]
    subprocess.run([os.environ["TRIGA"], "convert", source, *flags], check=True)
    assert_runs_as_a_program(triga.Model(blob.read_bytes(), blob="npu"))


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [(None, "needs a full shape"), ({"z": [1]}, 'no input is called "z"'), ({"x": [-1, 3]}, "-1")],
)
def test_shapes_must_be_whole(shapes, cause):
    with pytest.raises(triga.InvalidArgumentError, match=cause):
        negation().compile("npu", shapes=shapes)
