# SPDX-License-Identifier: MIT
"""convert --devices, and running the result on the NPU's simulator, with no compiler."""

import os
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnx import helper

from command import (
    assert_mentions,
    assert_same,
    call,
    fail,
    node,
    outputs,
    port,
    report,
    succeed,
    two_branches,
    two_convolutions,
    write_array,
    write_model,
)

BOARD = os.path.abspath(os.environ["TRIGA_BUILD"]) + "/without-compiler"
SIM = ["--devices", "npu-sim"]


@pytest.fixture
def board(monkeypatch):
    """Call it to leave the host: from then on the plug-in has no compiler."""
    return lambda: monkeypatch.setenv("TRIGA_PLUGIN_PATH", BOARD)


def compiled(model, *flags, to="net.triga"):
    succeed("convert", model, "--devices", "npu", *flags, "-o", to)
    return to


def feed(**shapes):
    random = np.random.default_rng(1)
    arrays = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    return arrays, [f"-i{name}={write_array(f'{name}.npy', x)}" for name, x in arrays.items()]


def assert_agrees(got, arrays, names=None):
    """With ONNX Runtime on net.onnx, as far as 16 bits allow."""
    expected = onnxruntime.InferenceSession("net.onnx").run(names, arrays)
    for ours, theirs in zip(got, expected, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        np.testing.assert_allclose(ours, theirs, atol=4e-3 * np.abs(theirs).max(initial=0))


def steps(model, *flags):
    return report("plan", model, "--no-predict", *flags)["nodes"]


def kernels(model, *flags):
    return [(step["device"], step["kernel"]) for step in steps(model, *flags)]


def forms(model):
    return [(form["device"], form["target"]) for form in report("inspect", model)["compiled"]]


def test_it_runs_with_no_compiler_and_gives_what_the_compiler_would(board):
    arrays, inputs = feed(x=(1, 3, 8, 8))
    model = compiled(two_convolutions(), "--strict")
    (direct,) = outputs("net.onnx", *inputs, *SIM, "--strict")
    assert kernels(model, *SIM) == [("npu-sim", "program")]
    board()
    assert "no compiler" in succeed("devices")
    assert_mentions(fail("run", "net.onnx", *inputs, *SIM, "--strict"), "the model has none for it")
    got = outputs(model, *inputs, *SIM, "--strict")
    assert_agrees(got, arrays)
    assert_same(got[0], direct)
    assert_agrees(outputs(model, *inputs, "--devices", "cpu"), arrays)


def test_inspect_shows_what_is_embedded():
    model = compiled(two_convolutions(), "--precision", "low")
    (form,) = report("inspect", model)["compiled"]
    assert 0 < form.pop("bytes") < Path(model).stat().st_size
    known = {"device": "npu", "target": "1.1", "precision": "low", "problem": None}
    assert form == known | {"programs": 1, "other_nodes": 0}
    assert_mentions(succeed("inspect", model), "COMPILED FOR", "Zoë")
    assert not forms("net.onnx")


def test_with_other_firmware_it_falls_back_and_says_why(board):
    arrays, inputs = feed(x=(1, 3, 8, 8))
    model = compiled(two_convolutions(), "--target", "1.9")
    cause = 'is for "commands 1, firmware 1.9", but the device has "commands 1, firmware 1.1"'
    assert_mentions(call("plan", model, *SIM).stderr.decode(), "warning", cause)
    assert {device for device, _ in kernels(model, *SIM, "--strict")} == {"npu-sim"}
    board()
    assert_agrees(outputs(model, *inputs, *SIM), arrays)
    for step in steps(model, *SIM):
        assert step["device"] == "cpu"
        assert_mentions(step["reason"], "fallback", "no compiler", cause)
    assert_mentions(fail("run", model, *inputs, *SIM, "--strict"), cause, "strict forbids")


def test_converting_again_keeps_adds_and_replaces(board):
    model = compiled(two_convolutions(), "--target", "1.9")
    for _ in range(2):
        compiled(model)
        assert forms(model) == [("npu", "1.9"), ("npu", "1.1")]
    board()
    succeed("convert", model, "-o", model)
    assert forms(model) == [("npu", "1.9"), ("npu", "1.1")]
    assert not call("plan", model, *SIM, "--strict").stderr
    arrays, inputs = feed(x=(1, 3, 8, 8))
    assert_agrees(outputs(model, *inputs, *SIM, "--strict"), arrays)


def test_shapes_are_fixed(board):
    message = fail("convert", two_branches(), "--devices", "npu", "-o", "net.triga")
    assert_mentions(message, "net.onnx", 'input "a" needs a full shape')
    model = compiled("net.onnx", "--shape", "b=2x5", "--shape", "a=2x5")
    board()
    assert [each["shape"] for each in report("inspect", model)["inputs"]] == [[2, 5], [2, 5]]
    arrays, inputs = feed(a=(2, 5), b=(2, 5))
    assert_agrees(outputs(model, *inputs, *SIM, "--strict"), arrays)
    only = outputs(model, *inputs, *SIM, "--strict", "--output", "negated")
    assert_agrees(only, arrays, ["negated"])
    assert_mentions(fail("run", model, *feed(a=(5, 2), b=(5, 2))[1], *SIM), "[5, 2]", "[2, 5]")


def test_programs_lie_between_what_the_device_declines(board):
    def branch(op):
        return helper.make_graph([node(op, ["z"], [op])], op, [], [port(op)])

    nodes = [
        node("Relu", ["x"], ["r"]),
        node("CumSum", ["r", "axis"], ["c"], "running"),
        node("Mul", ["c", "r"], ["y"]),
        node("Add", ["y", "x"], ["z"]),
        node("NonZero", ["r"], ["places"]),
        node("ReduceSum", ["x"], ["total"], keepdims=0),
        node("Greater", ["total", "zero"], ["up"]),
        node("If", ["up"], ["either"], then_branch=branch("Neg"), else_branch=branch("Abs")),
    ]
    results = [port("y"), port("places", None, "int64"), port("either"), port("x")]
    weights = {"axis": np.array(1), "zero": np.array(0, np.float32)}
    model = compiled(write_model(nodes, [port("x", [3, 4])], results, weights))
    message = fail("convert", "net.onnx", "--devices", "npu", "--strict", "-o", "other.triga")
    assert_mentions(message, "strict forbids", "it has no engine")
    board()
    assert kernels(model, *SIM).count(("npu-sim", "program")) == 2
    x = np.arange(-5, 7, dtype=np.float32).reshape(3, 4)
    for sign in 1, -1:
        assert_agrees(outputs(model, "-i", write_array("x.npy", sign * x), *SIM), {"x": sign * x})


def test_what_the_compiler_refuses_whole_is_compiled_in_pieces(board):
    """A program has at most 62 inputs and outputs."""
    names = [f"x{index}" for index in range(70)]
    nodes = [node("Sum", names, ["y"])]
    model = compiled(write_model(nodes, [port(name, [4]) for name in names], [port("y")]))
    board()
    assert kernels(model, *SIM, "--strict") == [("npu-sim", "program")] * 2
    arrays, inputs = feed(**dict.fromkeys(names, 4))
    assert_agrees(outputs(model, *inputs, *SIM), arrays)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--output hidden", 'they do not give "hidden"'),
        ("--precision high", "they have normal precision, and high is asked for"),
        ("--pin cpu=first", "a node is pinned"),
        ("--frame rgb:8x8", "before steps were put in front"),
    ],
)
def test_programs_serve_only_what_they_were_compiled_for(board, flags, cause):
    model = compiled(two_convolutions())
    board()
    found = steps(model, *SIM, *flags.split())
    assert {step["device"] for step in found} == {"cpu"}
    assert cause in found[-1]["reason"]
    assert {device for device, _ in kernels(model, "--devices=cpu,npu-sim", "--mix=order")} == {
        "cpu"
    }


def test_a_changed_model_has_no_programs():
    model = compiled(two_convolutions())
    done = call("convert", model, "--frame", "rgb:8x8", "-o", "frames.triga")
    assert_mentions(done.stderr.decode(), "are left out")
    done = call("quantize", model, "--mode", "weights-fp16", "-o", "half.triga")
    assert_mentions(done.stderr.decode(), "are left out")
    assert forms("frames.triga") == forms("half.triga") == []


def test_preprocessing_can_be_compiled_too(board):
    flags = ["--frame", "rgb:16x16", "--std", "255"]
    model = compiled(two_convolutions(), *flags, "--strict")
    Path("frame.rgb").write_bytes(np.random.default_rng(0).bytes(16 * 16 * 3))
    (expected,) = outputs("net.onnx", "-i", "frame.rgb", *flags, "--devices", "reference")
    board()
    (got,) = outputs(model, "-i", "frame.rgb", *SIM, "--strict")
    np.testing.assert_allclose(got, expected, atol=1e-2 * np.abs(expected).max())


def test_the_npus_own_blob_is_a_model(board):
    blob = compiled(two_convolutions(), "--raw", to="net.blob")
    message = fail("convert", "net.onnx", "--devices", "npu", "--raw", "-o", "net.onnx")
    assert_mentions(message, "the model itself")
    board()
    succeed("convert", blob, "--blob", "npu", "-o", "net.triga")
    found = report("inspect", "net.triga")
    assert found["inputs"] == [{"name": "x", "type": "float32", "shape": [1, 3, 8, 8]}]
    assert found["outputs"] == [{"name": "y", "type": "float32", "shape": [1, 4, 8, 8]}]
    arrays, inputs = feed(x=(1, 3, 8, 8))
    assert_agrees(outputs("net.triga", *inputs, *SIM), arrays)
    assert_mentions(fail("run", "net.triga", *inputs, "--devices", "cpu"), 'only the device "npu"')
    data = Path(blob).read_bytes()
    for bad in data[:-1], data[:100], data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]:
        Path(blob).write_bytes(bad)
        assert_mentions(fail("inspect", blob, "--blob", "npu"), "net.blob", "damaged")


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("--devices npu --target 2.1", 1, 'there is no target "2.1"'),
        ("--devices cpu", 1, "cpu takes no ready-made programs"),
        ("--devices npu,", 1, 'there is no device ""'),
        ("--devices npu --shape 1x4x8x8", 1, "[1, 4, 8, 8]"),
        ("--devices npu --shape q=1", 1, 'no input is called "q"'),
        ("--devices auto", 1, "name a device"),
        ("--shape 1x3x8x8", 2, "need --devices"),
        ("--devices npu,npu-sim --raw", 2, "for one device"),
    ],
)
def test_what_cannot_be_compiled_leaves_no_file(flags, status, cause):
    assert cause in fail("convert", two_convolutions(), *flags.split(), "-o", "x", status=status)
    assert not Path("x").exists()
