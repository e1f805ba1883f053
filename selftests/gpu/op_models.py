# SPDX-License-Identifier: MIT
"""Models, most in ONNX's text format, written and run in the current folder."""

import re
from pathlib import Path

import numpy as np
import onnx

from harness import floats, peer, save
from triga_command import outputs

TOLERANCES = {"normal": 3e-4, "low": 2e-2}  # for a net, of its largest output
BACKEND = Path(__file__).parents[2] / "backends/gpu"
TILE_TABLE = re.search(r"tiles\[] = {([^;]+)", (BACKEND / "ops/tiles.c").read_text())[1]
TILES = range(TILE_TABLE.count("{"))  # values of TRIGA_GPU_TILE
SMALL_TILE = 8  # one for real GPUs, which a software GPU also compiles soonest
HALF_MATH = 2  # the bit of a kernel's variant


def write_case(net):
    """Returns the arguments that name the net and a seeded input, and the expected outputs."""
    x = floats(*(dim.dim_value for dim in net.graph.input[0].type.tensor_type.shape.dim))
    np.save("x.npy", x)
    return [save(net, Path()), "-i", "x.npy"], peer(net).run(None, {"x": x})


def write(body, results, inputs, constants=None):
    """Returns the command's arguments. @results names the outputs."""
    graph = onnx.parser.parse_graph(f"test () => () {{ {body} }}")
    arguments = ["model.onnx"]
    for name, array in inputs.items():
        element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        graph.input.append(onnx.helper.make_tensor_value_info(name, element, array.shape))
        np.save(f"{name}.npy", array)
        arguments += ["-i", f"{name}={name}.npy"]
    for name, array in (constants or {}).items():
        graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in results.split())
    opsets = [onnx.helper.make_opsetid("", 20)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=9), "model.onnx")
    return arguments


def run(device, body, results, inputs, constants=None, precision="normal", strict=True):
    arguments = [*write(body, results, inputs, constants), *["--strict"] * strict]
    return outputs(*arguments, "--devices", device, "--precision", precision)


def agree(device, body, results, inputs, constants=None, tolerance=2e-5, **options):
    """Checks each output against ONNX Runtime's."""
    got = run(device, body, results, inputs, constants, **options)
    expected = peer(Path("model.onnx")).run(None, inputs)
    for name, ours, theirs in zip(results.split(), got, expected, strict=True):
        assert ours.dtype == theirs.dtype, name
        assert_near(ours, theirs, tolerance, tolerance, name)


def assert_near(got, expected, relative, absolute, name=""):
    assert got.shape == expected.shape, name
    np.testing.assert_allclose(got, expected, rtol=relative, atol=absolute, err_msg=name)
