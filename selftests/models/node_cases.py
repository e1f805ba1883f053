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
TYPES = {
    getattr(TensorProto, name)
    for name in [
        *["FLOAT", "FLOAT16", "BFLOAT16", "DOUBLE", "BOOL"],
        *[f"{sign}INT{bits}" for sign in ["", "U"] for bits in [8, 16, 32, 64]],
    ]
}
# Forms of listed ops that the manual excludes: a part of the case's name, and of the message.
EXCLUDED = {
    "training_mode": "training_mode",
    "training_dropout": "training mode",
    "with_argmax": "output 1",
    "antialias": "antialias",
    "tf_crop_and_resize": "tf_crop_and_resize",
    "not_larger": "not_larger",
    "not_smaller": "not_smaller",
}


def sort_cases():
    passing, refused, used = [], [], set()
    for folder in sorted(ROOT.glob("test_*")):
        graph = onnx.load(folder / "model.onnx").graph
        ops = {f"{node.domain}.{node.op_type}".lstrip(".") for node in graph.node}
        types = {value.type.tensor_type.elem_type for value in [*graph.input, *graph.output]}
        words = sorted(ops - OPS)
        if not words and types - TYPES:
            words = ["not supported"]
        words = words or [word for part, word in EXCLUDED.items() if part in folder.name][:1]
        if words:
            refused.append(pytest.param(folder, words, id=folder.name[5:]))
        else:
            passing.append(pytest.param(folder, graph, id=folder.name[5:]))
            used |= ops
    return passing, refused, used


PASSING, REFUSED, USED = sort_cases()


def stored_output(path):
    array = numpy_helper.to_array(onnx.load_tensor(path))
    return array.astype("float32") if array.dtype.name == "bfloat16" else array


def check_case(folder, graph, scratch, device):
    data = folder / "test_data_set_0"
    inputs = {value.name: data / f"input_{i}.pb" for i, value in enumerate(graph.input)}
    expected = [stored_output(data / f"output_{i}.pb") for i in range(len(graph.output))]
    coarse = any(value.type.tensor_type.elem_type == TensorProto.BFLOAT16 for value in graph.output)
    got = run(folder / "model.onnx", inputs, scratch, "--devices", device)
    assert_close(got, expected, 1e-2 if coarse else 2e-4)
