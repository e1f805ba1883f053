# SPDX-License-Identifier: MIT
"""TNN nets: each layer, both versions, spellings of the text, input sizes and bad files."""

import json

import numpy as np
import pytest

from answers import arithmetic_of
from harness import SHARED, assert_close, floats, triga
from library import TrigaError, infer, lib, model_of, session_of
from nchw_reference import column, onnx_op, refused
from tnn_files import BIAS, CASES, FOUR, MAGIC, X, indices, packed, save, tnnmodel, tnnproto

FILTER = floats(4, 4, 3, 3)
LAYERS = [
    "Convolution conv 1 1 x a 1 4 4 3 3 1 1 1 1 1 -1 1 1",
    "Mul scale#1 1 1 a b 1",
    "Clip clip 1 1 b y -2.5 2.5",
]
RESOURCES = [["Convolution", "conv", "conv", 1, FILTER, BIAS], ["Mul", "scale#1", column(FOUR)]]
TEXT, WEIGHTS = tnnproto({"x": X}, LAYERS), tnnmodel(RESOURCES, {})


def outputs_of(path, inputs):
    with session_of(path) as session:
        return infer(session, inputs)


def expected(x):
    return [(onnx_op("Conv", x, FILTER, BIAS, pads=[1] * 4) * column(FOUR)).clip(-2.5, 2.5)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.kind)
def test_layer(case, tmp_path):
    got = outputs_of(save(tmp_path, case.text, case.weights), case.feeds)
    assert_close(got, case.outputs)
    # Beside a huge value, such as an empty window's, the others must still be right.
    assert_close([y.clip(-9, 9) for y in got], [y.clip(-9, 9) for y in case.outputs], 1e-4)


QUANTISED = [case for case in CASES if "Quantized" in case.kind and "Gather" not in case.kind]


@pytest.mark.parametrize("case", QUANTISED, ids=lambda case: case.kind)
def test_int8_weights_stay_small(case, tmp_path):
    assert arithmetic_of(save(tmp_path, case.text, case.weights))[0].startswith("scaled_")


@pytest.mark.parametrize(("version", "typed"), [(1, False), (1, True), (2, True)])
def test_each_version_at_two_sizes(version, typed, tmp_path):
    weights = tnnmodel([resource[not typed :] for resource in RESOURCES[::-1]], {}, version)
    with session_of(save(tmp_path, tnnproto({"x": X}, LAYERS, "y", version), weights)) as session:
        for x in (X, floats(1, 4, 5, 9)):
            assert_close(infer(session, {"x": x}), expected(x))


def test_shapes_that_the_net_computes_follow_the_tokens(tmp_path):
    table = floats(10, 6)
    layers = [
        "Gather embed 1 1 ids words 0 1 0",
        "Shape shape 1 1 words shape",
        "StridedSliceV2 outer 1 1 shape outer 1 0 1 2 1 0 1 1",
        "Concat join 2 1 outer heads target 0",
        "Reshape split 2 1 words target parts 0 0 0 0",
        "Permute swap 1 1 parts y 4 0 2 1 3",
    ]
    weights = tnnmodel([["Gather", "embed", 1, table, 0]], {"heads": indices(2, 3)})
    text = tnnproto({"ids": indices(0, 0)[None]}, layers)
    with session_of(save(tmp_path, text, weights)) as session:
        for ids in (indices(7, 1)[None], indices(9, 0, 4, 4, 2)[None]):
            parts = table[ids].reshape(1, -1, 2, 3)
            assert_close(infer(session, {"ids": ids}), [parts.swapaxes(1, 2)])


@pytest.mark.parametrize("params", ["2 2 3 3", "2"])
def test_a_split_that_does_not_fit_the_size_fails(params, tmp_path):
    path = save(tmp_path, tnnproto({"x": X}, [f"SplitV cut 1 2 x y z {params}"], "y z"))
    with pytest.raises(TrigaError, match=r'"cut" \(SplitV\)'):
        outputs_of(path, {"x": X})


SPELLINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "comments": lambda text: '# a net, "mine"\n\n' + text.replace("\n", " # größe, 1\n\n"),
    "one line": lambda text: text.replace("\n", ""),
    "no quotes": lambda text: text.replace('"', ""),
    "no last comma": lambda text: text[:-3] + '"',
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_the_text(spelling, tmp_path):
    path = save(tmp_path, SPELLINGS[spelling](TEXT), WEIGHTS)
    assert_close(outputs_of(path, {"x": X}), expected(X))


def test_the_name_of_a_file_does_not_tell_its_format(tmp_path):
    path = save(tmp_path, TEXT, WEIGHTS).rename(tmp_path / "net.prototxt")
    assert_close(outputs_of(path, {"x": X}), expected(X))


def test_one_file_alone(tmp_path):
    assert "net.tnnmodel is missing" in refused(save(tmp_path, TEXT))
    weights = save(tmp_path, TEXT, WEIGHTS).with_suffix(".tnnmodel")
    assert "give its .tnnproto as the model" in refused(weights)


BAD_LAYERS = {
    'unsupported ops: QuantizedConvolution (node "q"), Inverse': [
        "QuantizedConvolution q 1 1 x a",
        "Inverse i 1 1 a y",
    ],
    'node "it" (ReLU): it has a parameter too many, "0.1"': ["ReLU it 1 1 x y 0.1"],
    "2 inputs, but takes 1": ["ReLU it 2 1 x x y"],
    'output 1, "z", is not supported': ["ReLU it 1 2 x y z"],
    "fewer than its 2000000000 inputs": ["Concat it 2000000000 1 x y"],
    "a list has 2000000000 entries": ["Permute it 1 1 x y 2000000000 0"],
    '"z" is no input, no constant': ["ReLU a 1 1 z y", "ReLU b 1 1 y z"],
    'two tensors are called "y"': ["ReLU it 1 1 x y"] * 2,
    '"0.5" must be an integer': ["Softmax it 1 1 x y 0.5"],
    '"half" must be a number': ["Elu it 1 1 x y half"],
    "unsupported op: 5": ["Elu it 1 1 x y 0,5"],
    "a stride is 0": ["Pooling it 1 1 x y 0 2 2 0 0"],
    "activation 3 is not supported": ["Convolution conv 1 1 x y 1 4 4 3 3 1 1 1 1 1 -1 1 1 3"],
    "cannot be reshaped": ["Convolution conv 1 1 x y 1 4 5 3 3 1 1 1 1 0 -1"],
    "across_spatial is 1, but only 0": ["Normalize it 1 1 x y 1"],
    "lacks its weights": ["BiasAdd it 1 1 x y"],
    "past the limit of 1023 bytes": [f"ReLU it 1 1 x {'y' * 5000}"],
    "NUL": ["ReLU it\0 1 1 x y"],
}


@pytest.mark.parametrize("message", BAD_LAYERS)
def test_bad_layers(message, tmp_path):
    assert message in refused(save(tmp_path, tnnproto({"x": X}, BAD_LAYERS[message]), WEIGHTS))


BAD_WEIGHTS = {
    "not a tnnmodel": b"\0" * 64,
    "truncated": packed(MAGIC[2], 2) + packed(1 << 28, 2),
    "damaged": tnnmodel([["Mul", "scale#1", 0, 0, 0]], {}),
    "data type 9": tnnmodel([RESOURCES[0], ["Mul", "scale#1", MAGIC[1], 9, "four"]], {}),
    '"other", which the net lacks': tnnmodel([["other", FOUR]], {}),
    "int8": tnnmodel([["Convolution", "conv", "conv", 1, FILTER.astype("i1"), BIAS, FOUR]], {}),
}


@pytest.mark.parametrize("message", BAD_WEIGHTS)
def test_bad_weights(message, tmp_path):
    assert message in refused(save(tmp_path, TEXT, BAD_WEIGHTS[message]))


def test_no_cut_of_either_file_is_taken_for_the_whole(tmp_path):
    for end in range(1, len(TEXT) - 2, 2):
        refused(save(tmp_path, TEXT[:end], WEIGHTS))
    for end in range(0, len(WEIGHTS), 7):
        refused(save(tmp_path, TEXT, WEIGHTS[:end]))


def test_a_long_net(tmp_path):
    layers = [f"BiasAdd l{i} 1 1 t{i} t{i + 1}" for i in range(10000)]
    weights = tnnmodel([["BiasAdd", f"l{i}", FOUR] for i in range(10000)], {})
    with model_of(save(tmp_path, tnnproto({"t0": X}, layers, "t10000"), weights)) as model:
        assert lib.triga_graph_find(lib.triga_model_graph(model), b"t10000")


# Without a model to give it, pytest would count the test as skipped.
if SHARED and (PYRAMID := SHARED / "models/tnn/laplacian_pyramid.tnnproto").exists():

    def test_each_level_of_a_pyramid_has_the_size_of_its_input():
        report = json.loads(triga("inspect", PYRAMID, "--json").stdout)
        shapes = {port["name"]: port["shape"] for port in report["inputs"]}
        assert len(report["outputs"]) == 12
        for port in report["outputs"]:
            np.testing.assert_equal(port["shape"], shapes[port["name"].removeprefix("out_")])
