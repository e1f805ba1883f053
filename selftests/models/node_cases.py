# SPDX-License-Identifier: MIT
"""ONNX's own node tests, sorted by whether the manual lists all that they use."""

import re
from pathlib import Path

import onnx
import pytest
from onnx import TensorProto, numpy_helper

from harness import assert_close, run

ROOT = Path(onnx.__file__).parent / "backend/test/data/node"
MANUAL = (Path(__file__).parents[2] / "Documentation/onnx.md").read_text()
OPS = set(re.findall(r"`(\w+)`", MANUAL.split("\n## Ops\n")[1].split("\n## ")[0]))
NOT_NUMERIC = {TensorProto.UNDEFINED, TensorProto.STRING}
# Their stored results come from the random numbers of NumPy.
BY_CHANCE = re.compile("test_(bernoulli|training_dropout(?!_zero_ratio))")
# Their stored results are outdated: ONNX 1.24 has corrected them, and agrees with ONNX Runtime.
DISPUTED = [
    "test_maxunpool_export_with_output_shape",
    "test_resize_downsample_scales_cubic_align_corners",
    "test_resize_downsample_scales_linear_align_corners",
]


def sort_cases():
    passing, refused, used = [], [], set()
    for folder in sorted(ROOT.glob("test_*")):
        graph = onnx.load(folder / "model.onnx").graph
        ops = {f"{node.domain}.{node.op_type}".lstrip(".") for node in graph.node}
        types = {value.type.tensor_type.elem_type for value in [*graph.input, *graph.output]}
        words = sorted(ops - OPS)
        if not words and types & NOT_NUMERIC:
            words = ["not supported"]
        if words:
            refused.append(pytest.param(folder, words, id=folder.name[5:]))
        elif not BY_CHANCE.match(folder.name) and folder.name not in DISPUTED:
            passing.append(pytest.param(folder, graph, id=folder.name[5:]))
            used |= ops
    return passing, refused, used


PASSING, REFUSED, USED = sort_cases()


def stored_output(path):
    array = numpy_helper.to_array(onnx.load_tensor(path))
    name = array.dtype.name
    if array.dtype.type.__module__ == "numpy":
        return array
    return array.astype("uint8" if "uint" in name else "int8" if "int" in name else "float32")


def check_case(folder, graph, scratch, device):
    data = folder / "test_data_set_0"
    inputs = {value.name: data / f"input_{i}.pb" for i, value in enumerate(graph.input)}
    expected = [stored_output(data / f"output_{i}.pb") for i in range(len(graph.output))]
    coarse = any(value.type.tensor_type.elem_type == TensorProto.BFLOAT16 for value in graph.output)
    got = run(folder / "model.onnx", inputs, scratch, "--devices", device)
    assert_close(got, expected, 1e-2 if coarse else 2e-4)
