# SPDX-License-Identifier: MIT
"""Calls the triga command, and writes small ONNX models for it into the current folder."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

TRIGA = os.path.abspath(os.environ["TRIGA"])
node = helper.make_node


def call(*arguments, **options):
    options.setdefault("stdout", subprocess.PIPE)
    words = [word if isinstance(word, bytes) else str(word) for word in arguments]
    return subprocess.run([TRIGA, *words], stderr=subprocess.PIPE, timeout=120, **options)


def succeed(*arguments, **options):
    """Returns what the command printed, which must be UTF-8."""
    done = call(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def fail(*arguments, status=1, **options):
    """Returns the message of a command that must fail and print no result."""
    done = call(*arguments, **options)
    assert done.returncode == status, done.stderr
    assert not done.stdout
    assert done.stderr.startswith(b"triga: ")
    return done.stderr.decode()


def report(*arguments):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(succeed(*arguments, "--json"), parse_constant=refuse)


def outputs(*arguments, **options):
    shutil.rmtree("out", ignore_errors=True)
    succeed("run", *arguments, "-o", "out", **options)
    files = sorted(Path("out").iterdir(), key=lambda file: int(file.name.split("_")[0]))
    return [np.load(file) for file in files]


def assert_mentions(message, *parts):
    for part in parts:
        assert part in message


def assert_same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


def port(name, shape=None, dtype="float32"):
    code = dtype if isinstance(dtype, int) else helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, code, shape)


def write_model(nodes, inputs, results, weights=None, metadata=None):
    tensors = [numpy_helper.from_array(array, name) for name, array in (weights or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, results, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, "net.onnx")
    return "net.onnx"


def identity(shape, dtype="float32", name="x", result="y"):
    """A model that shows what its input was given."""
    nodes = [node("Identity", [name], [result])]
    return write_model(nodes, [port(name, shape, dtype)], [port(result, shape, dtype)])


def two_branches():
    """difference = relu(a) - b, and negated = -b."""
    nodes = [
        node("Relu", ["a"], ["rectified"]),
        node("Sub", ["rectified", "b"], ["difference"]),
        node("Neg", ["b"], ["negated"]),
    ]
    inputs = [port("a", ["batch", "length"]), port("b", ["batch", "length"])]
    return write_model(nodes, inputs, [port("difference"), port("negated")])


def two_convolutions(shape=(1, 3, 8, 8)):
    """3 -> 16 -> 4 channels, by 3x3 kernels that keep the size."""
    random = np.random.default_rng(0)
    weights = {
        "w1": random.standard_normal((16, 3, 3, 3), np.float32),
        "w2": random.standard_normal((4, 16, 3, 3), np.float32),
    }
    nodes = [
        node("Conv", ["x", "w1"], ["hidden"], "first", pads=[1] * 4),
        node("Conv", ["hidden", "w2"], ["y"], "second", pads=[1] * 4),
    ]
    return write_model(nodes, [port("x", shape)], [port("y")], weights, {"author": "Zoë"})


def convolution_flops(pixels):
    return [2 * pixels * 9 * 3 * 16, 2 * pixels * 9 * 16 * 4]


def write_array(path, array):
    with open(path, "wb") as file:
        np.save(file, array)
    return path


def floats(path, values):
    return write_array(path, np.asarray(values, np.float32))
