# SPDX-License-Identifier: MIT
"""Single ops, and small graphs after MNN's converter, beside MNN itself."""

import pytest

from answers import compute
from harness import assert_close, floats
from mnn_cases import CASES
from mnn_files import Case, write_net
from mnn_graphs import GRAPHS, classifier, pruned
from mnn_runtime import from_onnx, run_mnn


def check(path, inputs, outputs, tolerance):
    assert_close(compute(path, inputs), run_mnn(path, inputs, outputs), tolerance)


@pytest.mark.parametrize("case", CASES, ids=Case.title)
def test_op(case, tmp_path):
    check(write_net(case.net(), tmp_path), case.arrays(), case.output_names(), case.tolerance)


@pytest.mark.parametrize("name", GRAPHS)
def test_converted_from_onnx(name, tmp_path):
    graph = GRAPHS[name]
    check(from_onnx(graph.model(), tmp_path), graph.inputs, graph.outputs.split(), 3e-4)


def test_image_of_another_size(tmp_path):
    check(from_onnx(classifier().model(), tmp_path), {"x": floats(2, 8, 9, 4)}, ["y"], 1e-4)


@pytest.mark.parametrize(
    "flags",
    [
        "--fp16",
        "--weightQuantBits=8",
        "--weightQuantBits=8 --weightQuantAsymmetric=0",
        "--weightQuantBits=5 --weightQuantAsymmetric=1",
        "--weightQuantBits=4 --weightQuantBlock=32",
        "--weightQuantBits=2",
        "--saveExternalData",
        "--saveExternalData --weightQuantBits=4",
    ],
)
@pytest.mark.parametrize("graph", [classifier(), pruned()], ids=["dense", "pruned"])
def test_compressed_and_external_weights(graph, flags, tmp_path):
    check(from_onnx(graph.model(), tmp_path, *flags.split()), graph.inputs, ["y"], 1e-4)
