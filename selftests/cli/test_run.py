# SPDX-License-Identifier: MIT
"""How `triga run` finds inputs, picks outputs, saves them and refuses bad models."""

import os
import resource
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from command import (
    assert_mentions,
    assert_same,
    fail,
    floats,
    identity,
    node,
    outputs,
    port,
    succeed,
    two_branches,
    two_convolutions,
    write_array,
    write_model,
)

A = np.float32([[-1, 2, 3]])
B = np.float32([[10, 20, 40]])


@pytest.fixture
def model():
    floats("a.npy", A)
    floats("b.npy", B)
    return two_branches()


def given(*inputs):
    return [word for text in inputs for word in ("-i", text)]


@pytest.mark.parametrize("device", ["auto", "reference"])
def test_agrees_with_onnx_runtime(device):
    net = two_convolutions(["n", 3, "h", "w"])
    x = np.random.default_rng(2).standard_normal((2, 3, 5, 9), np.float32)
    expected = onnxruntime.InferenceSession(net).run(None, {"x": x})
    got = outputs(net, "-i", floats("x.npy", x), "--devices", device)
    np.testing.assert_allclose(got, expected, atol=1e-3)


@pytest.mark.parametrize(
    "inputs", [("a.npy", "b.npy"), ("b=b.npy", "a=a.npy"), ("b.npy", "a=a.npy")], ids=" ".join
)
def test_unnamed_files_fill_the_inputs_that_are_left(model, inputs):
    assert_same(outputs(model, *given(*inputs)), [np.maximum(A, 0) - B, -B])


@pytest.mark.parametrize("name", ["x", "x=1", "scope/x:0", "=", "a b", "入力"])
def test_names_and_paths_with_equals_signs(name):
    net = identity(["n"], name=name)
    Path("x=1").mkdir()
    for path in (floats("x=1/lr=0.1:2.npy", [7]), floats("plain.npy", [7])):
        assert outputs(net, "-i", f"{name}={path}", "--shape", f"{name}=1") == [7]
        assert outputs(net, "-i", path) == [7]


def test_outputs_come_in_the_order_asked(model):
    flags = ["--output", "negated", "--output", "rectified"]
    assert_same(outputs(model, *given("a.npy", "b.npy"), *flags), [-B, np.maximum(A, 0)])
    assert sorted(os.listdir("out")) == ["0_negated.npy", "1_rectified.npy"]


@pytest.mark.parametrize("inputs", [("b=b.npy",), ("a.npy", "b.npy")], ids=" ".join)
def test_unneeded_input_is_optional(model, inputs):
    assert_same(outputs(model, *given(*inputs), "--output", "negated"), [-B])


def test_start_from_an_inner_tensor(model):
    assert_same(outputs(model, *given("rectified=a.npy", "b=b.npy")), [A - B, -B])


def test_output_whose_shape_depends_on_data():
    net = write_model([node("NonZero", ["x"], ["y"])], [port("x", [4])], [port("y", None, "i8")])
    assert_same(outputs(net, "-i", floats("x.npy", [0, 5, 0, 1]))[0], np.int64([[1, 3]]))


@pytest.mark.parametrize(
    ("line", "causes"),
    [
        ("", ["net.onnx", "missing", '"a" (float32 [?, ?])', '"b" (float32 [?, ?])']),
        ("-i c=a.npy", ["net.onnx", 'no tensor is called "c"', 'inputs "a", "b"']),
        ("-i a=absent.npy -i b.npy", ["triga: absent.npy", "No such file"]),
        ("-i a=a.npy -i a=b.npy", ['"a" is given twice']),
        ("-i a.npy -i b.npy -i c.npy", ["no input is left for c.npy"]),
        ("-i a.npy -i b.npy --output sum", ["net.onnx", '"sum"']),
        ("-i a.npy -i b.npy --shape 1x3", ["--shape 1x3 names no input"]),
        ("-i a.npy -i b.npy --shape b=2x3", ["b.npy", "[1, 3]", "[2, 3]"]),
        ("-i a.npy -i b.npy --mean 1", ["no input is a PNG or JPEG"]),
    ],
)
def test_bad_inputs(model, line, causes):
    assert_mentions(fail("run", model, *line.split(), "-o", "out"), *causes)
    assert not Path("out").exists()


def test_shapes_that_clash_name_the_node():
    nodes = [node("MatMul", ["a", "b"], ["y"], "product")]
    net = write_model(nodes, [port("a", ["m", "k"]), port("b", ["l", "n"])], [port("y")])
    message = fail("run", net, *given(floats("a.npy", A), floats("b.npy", B)))
    assert_mentions(message, net, '"product"', "MatMul")


@pytest.mark.parametrize("command", ["run", "bench"])
def test_failure_during_the_run_names_the_node(command):
    nodes = [node("Gather", ["table", "x"], ["y"], "lookup")]
    net = write_model(nodes, [port("x", [1], "i8")], [port("y")], {"table": B[0]})
    assert_mentions(fail(command, net, "-i", write_array("x.npy", np.int64([3]))), net, '"lookup"')


@pytest.mark.parametrize("command", ["run", "bench", "inspect", "plan"])
def test_bad_model_files(command):
    whole = Path(two_convolutions()).read_bytes()
    files = {"cut.onnx": whole[:900], "page.onnx": b"<html></html>", "empty.onnx": b""}
    for name, content in files.items():
        Path(name).write_bytes(content)
    Path("folder.onnx").mkdir()
    for name in [*files, "folder.onnx", "absent.onnx"]:
        assert name in fail(command, name)
    assert "truncated" in fail(command, "cut.onnx")


def test_all_unknown_ops_are_listed():
    nodes = [node("Levitate", ["x"], ["t"], "up"), node("Vanish", ["t"], ["y"], "away")]
    net = write_model(nodes, [port("x", [1])], [port("y")])
    assert_mentions(fail("run", net), net, "Levitate", '"up"', "Vanish", '"away"')


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("../a/b:0", "0_.._a_b_0.npy"),
        ("a\n\x1b *\\\u202e", "0_a______.npy"),
        ("größe", "0_größe.npy"),
        ("語" * 200, "0_" + "語" * 42 + ".npy"),
    ],
    ids=["path", "controls", "letters", "long"],
)
def test_file_names_are_safe(name, file):
    succeed("run", identity([1], result=name), "-i", floats("x.npy", [1]), "-o", "new/deep/")
    assert os.listdir("new/deep") == [file]


def test_own_files_are_replaced_and_others_kept(model):
    Path("out").mkdir()
    for name in ("0_difference.npy", "5_old.npy"):
        Path("out", name).write_text("old")
    succeed("run", model, *given("a.npy", "b.npy"), "-o", "out")
    assert sorted(os.listdir("out")) == ["0_difference.npy", "1_negated.npy", "5_old.npy"]
    assert_same(np.load("out/0_difference.npy"), np.maximum(A, 0) - B)


def test_failed_write_changes_nothing():
    nodes = [node("ReduceSum", ["x"], ["small"]), node("Neg", ["x"], ["large"])]
    net = write_model(nodes, [port("x", [9000])], [port("small"), port("large")])
    line = ["run", net, "-i", floats("x.npy", range(9000)), "-o", "out"]
    Path("out").mkdir()
    Path("out/0_small.npy").write_text("old")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    assert_mentions(fail(*line, preexec_fn=limit_file_size), "out/1_large.npy", "too large")
    assert os.listdir("out") == ["0_small.npy"]
    Path("out/1_large.npy").mkdir()
    assert_mentions(fail(*line), "out/1_large.npy", "Is a directory")
    assert sorted(os.listdir("out")) == ["0_small.npy", "1_large.npy"]
    assert Path("out/0_small.npy").read_text() == "old"


@pytest.mark.parametrize("folder", ["a.npy", "a.npy/out"])
def test_folder_that_is_a_file(model, folder):
    message = fail("run", model, *given("a.npy", "b.npy"), "-o", folder)
    assert_mentions(message, folder, "Not a directory")
