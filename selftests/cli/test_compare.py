# SPDX-License-Identifier: MIT
"""compare, on sound devices and on the faulty one."""

import json

import numpy as np
import pytest

from command import assert_mentions, call, fail, floats, node, port, report, succeed, write_model


@pytest.fixture
def model():
    """Only its second convolution is padded, and only its third has an activation."""
    weights = {"w": np.full((1, 1, 1, 1), 2, np.float32), "k": np.ones((1, 1, 3, 3), np.float32)}
    nodes = [
        node("Conv", ["x", "w"], ["doubled"], "first"),
        node("Conv", ["doubled", "k"], ["summed"], "second", pads=[1] * 4),
        node("Conv", ["summed", "w"], ["again"], "third"),
        node("Relu", ["again"], ["y"], "last"),
        node("Neg", ["x"], ["unused"]),
    ]
    floats("x.npy", np.ones((1, 1, 4, 4)))
    return write_model(nodes, [port("x", [1, 1, 4, 4])], [port("y")], weights)


def drifted(model, *flags):
    done = call("compare", model, "-i", "x.npy", "--devices", "faulty", "--json", *flags)
    assert done.returncode == 1, done.stderr
    return json.loads(done.stdout), done.stderr.decode()


def test_sound_device(model):
    found = report("compare", model)
    assert [(row["name"], row["node"], row["type"], row["device"]) for row in found["layers"]] == [
        ("doubled", "first", "Conv", "cpu"),
        ("summed", "second", "Conv", "cpu"),
        ("again", "third", "Conv", "cpu"),
        ("y", "last", "Relu", "cpu"),
    ]
    assert all(row["error"] < 1e-6 for row in found["layers"] + found["outputs"])
    assert (found["first_drift"], found["tolerance"]) == (None, 1e-3)
    assert_mentions(succeed("compare", model), "summed", "[1, 1, 4, 4]", "No error is over 0.001")


def test_first_layer_that_drifts_is_named(model, faults):
    faults("edge")
    found, message = drifted(model)
    assert [row["drifts"] for row in found["layers"]] == [False, True, True, True]
    assert found["first_drift"] == "summed"
    # One element is off by 0.1, and the largest is a sum of nine twos.
    assert found["layers"][1]["difference"] == pytest.approx(0.1, rel=1e-4)
    assert found["layers"][1]["error"] == pytest.approx(0.1 / 18, rel=1e-4)
    assert_mentions(message, model, '"summed" (Conv node second on faulty)')
    flags = ["-i", "x.npy", "--devices", "faulty", "--tolerance", "6e-3"]
    assert report("compare", model, *flags)["first_drift"] is None


def test_fault_of_a_fused_kernel_shows_in_the_output(model, faults):
    faults("epilogue")
    found, message = drifted(model)
    assert not any(row["drifts"] for row in found["layers"])
    assert found["first_drift"] == "y"
    assert "when they are fused" in message


def test_nan_drifts_at_any_tolerance(model, faults):
    faults("nan")
    found, message = drifted(model, "--tolerance", "1e30")
    assert (found["first_drift"], found["layers"][0]["error"]) == ("doubled", None)
    assert "NaN" in message


def test_low_precision_gets_a_wider_tolerance(model, faults):
    faults("low,half")
    found = report("compare", model, "--devices", "faulty")
    assert found["tolerance"] == 2e-2
    assert 0 < found["outputs"][0]["error"] < 2e-3


def test_fallback_and_a_part_of_the_model(model, faults):
    found = report("compare", model, "-i", "summed=x.npy", "--devices", "template")
    layers = [(row["name"], row["device"]) for row in found["layers"]]
    assert layers == [("again", "cpu"), ("y", "template")]
    found = report("compare", model, "--output", "summed")
    assert [row["name"] for row in found["layers"]] == ["doubled", "summed"]
    assert "no kernel for" in fail("compare", model, "--devices", "template", "--strict")


def test_outputs_that_no_node_computes():
    weights = {"c": np.int64([1, 2])}
    model = write_model([], [port("x", [2])], [port("x"), port("c", None, "i8")], weights)
    found = report("compare", model)
    assert [(row["name"], row["error"]) for row in found["outputs"]] == [("x", 0), ("c", 0)]
