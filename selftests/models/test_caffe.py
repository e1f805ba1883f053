# SPDX-License-Identifier: MIT
"""Caffe nets: each layer, both syntaxes, spellings of the text, input sizes and bad files."""

import json
import locale
import subprocess

import numpy as np
import pytest
from PIL import Image

from answers import check_stored, stored_models
from caffe_files import (
    CASES,
    FOUR,
    OLD_NET,
    OLD_WEIGHTS,
    PHASED_NET,
    X,
    caffemodel,
    inputs_text,
    layer,
    save,
    wire,
)
from harness import assert_close, attempt, floats, run, triga
from library import TrigaError, infer, lib, model_of, session_of
from nchw_reference import onnx_op, refused

INPUT = inputs_text({"x": X})
CONV = INPUT + layer("Convolution", "convolution_param { num_output: 3 kernel_size: 3 }")
CONV_BLOBS = OLD_WEIGHTS["conv"]


def outputs_of(path, inputs):
    with session_of(path) as session:
        return infer(session, inputs)


def old_outputs():
    image, matrix = onnx_op("Conv", X, *CONV_BLOBS).reshape(2, -1), OLD_WEIGHTS["second"][0]
    image = np.maximum(image, image / 2)
    return [image @ matrix.T, np.tanh(image) @ matrix.T]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.kind)
def test_layer(case, tmp_path):
    got = outputs_of(save(tmp_path, case.text, case.weights), case.feeds)
    assert_close(got, case.outputs)
    # Beside a huge value, such as an empty window's, the others must still be right.
    assert_close([y.clip(-9, 9) for y in got], [y.clip(-9, 9) for y in case.outputs], 1e-4)


@pytest.mark.parametrize("form", ["new", "unpacked", "double", "raw", "old", "oldest"])
def test_old_syntax_with_each_form_of_weights(form, tmp_path):
    path = save(tmp_path, OLD_NET, caffemodel(OLD_WEIGHTS, form))
    assert_close(outputs_of(path, {"x": X}), old_outputs())


@pytest.mark.parametrize("dtype", ["f2", "f8"])
def test_raw_weights_of_other_widths(dtype, tmp_path):
    blobs = [blob.astype(dtype) for blob in CONV_BLOBS]
    got = outputs_of(save(tmp_path, CONV, caffemodel({"it": blobs}, "raw")), {"x": X})
    assert_close(got, [onnx_op("Conv", X, *[blob.astype("f4") for blob in blobs])])


def test_bnll_keeps_its_digits_at_the_extremes(tmp_path):
    sizes = np.float32([0, 1e-30, 1e-7, 0.5, 9, 17, 40, 80, 200, 1e30, 3e38, np.inf])
    x = np.stack([sizes, -sizes])
    (got,) = outputs_of(save(tmp_path, inputs_text({"x": x}) + layer("BNLL")), {"x": x})
    np.testing.assert_allclose(got, np.logaddexp(0, x.astype("f8")), 1e-6, 1e-44)


def test_the_name_of_a_file_does_not_tell_its_format(tmp_path):
    path = save(tmp_path, OLD_NET, caffemodel(OLD_WEIGHTS)).rename(tmp_path / "net.onnx")
    assert_close(outputs_of(path, {"x": X}), old_outputs())


def test_only_the_test_phase_runs_and_needs_no_weights_file(tmp_path):
    assert_close(outputs_of(save(tmp_path, PHASED_NET), {"x": FOUR}), [2 * FOUR + 1])


def test_a_name_is_that_of_its_last_value(tmp_path):
    text = (
        INPUT + layer("AbsVal", "", "x", "x", "abs") + layer("Power", "power_param { shift: -1 }")
    )
    text += layer("ReLU", "", "y", "y") + layer("TanH", "", "y", "z")
    got = run(save(tmp_path, text), {"x": X}, tmp_path, "--output", "y", "--output", "x/abs")
    assert_close(got, [(abs(X) - 1).clip(0), abs(X)])


@pytest.mark.parametrize("index", [-1, 42])
@pytest.mark.parametrize("kind", ["Embed", "BatchReindex"])
def test_index_out_of_range_fails_the_run(kind, index, tmp_path):
    case = next(case for case in CASES if case.kind == kind)
    name, indices = [*case.feeds.items()][-1]
    feeds = {**case.feeds, name: np.full_like(indices, index)}
    with pytest.raises(TrigaError, match="index"):
        outputs_of(save(tmp_path, case.text, case.weights), feeds)


def test_memory_data_is_an_input(tmp_path):
    fields = "memory_data_param { batch_size: 2 channels: 4 height: 7 width: 6 }"
    path = save(tmp_path, layer("MemoryData", fields, "", "x label") + layer("AbsVal"))
    assert_close(run(path, {"x": X}, tmp_path), [abs(X)])


SPELLINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: "# first\r" + text.replace("\n", "\r"),
    "mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "comments": lambda text: '# a "net" {\n\n' + text.replace("\n", " # größe }\n"),
    "one line": lambda text: text.replace("\n", " "),
    "angles": lambda text: text.replace(" {", ": <").replace("}", ">;"),
    "quotes": lambda text: text.replace('"conv"', "'c' \"\\157\\x6ev\""),
    "list": lambda text: text.replace("2 input_dim: 4 input_dim: 7", "[2, 4, 7],"),
    "floats": lambda text: text.replace("slope: 0.5", "slope: 5e-1f"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_the_text(spelling, tmp_path):
    path = save(tmp_path, SPELLINGS[spelling](OLD_NET), caffemodel(OLD_WEIGHTS))
    assert_close(outputs_of(path, {"x": X}), old_outputs())


def test_numbers_in_a_locale_with_a_decimal_comma(tmp_path, monkeypatch):
    (tmp_path / "source").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    )
    (tmp_path / "map").write_text(
        "<code_set_name> ASCII\nCHARMAP\n<U0000>..<U007F> \\x00\nEND CHARMAP\n"
    )
    command = [
        "localedef",
        "-c",
        "-f",
        tmp_path / "map",
        "-i",
        tmp_path / "source",
        tmp_path / "comma",
    ]
    subprocess.run(command, capture_output=True)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    path = save(tmp_path, INPUT + layer("Power", "power_param { scale: 0.25 }"))
    before = locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, "comma")
        assert locale.localeconv()["decimal_point"] == ","
        got = outputs_of(path, {"x": X})
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)
    assert_close(got, [X / 4])


def test_batch_and_size_can_change_but_not_channels(tmp_path):
    with session_of(save(tmp_path, CONV, caffemodel({"it": CONV_BLOBS}))) as session:
        for x in (X, floats(1, 4, 9, 12), X):
            assert_close(infer(session, {"x": x}), [onnx_op("Conv", x, *CONV_BLOBS)])
        with pytest.raises(TrigaError, match=r"takes the shape \[\?, 4, \?, \?\]"):
            infer(session, {"x": floats(2, 3, 7, 6)})


def test_a_size_that_the_net_does_not_allow_names_the_layer(tmp_path):
    path = save(tmp_path, OLD_NET, caffemodel(OLD_WEIGHTS))
    done = attempt(path, {"x": floats(1, 4, 8, 8)}, tmp_path)
    assert done.returncode == 1
    assert '"first" (InnerProduct)' in done.stderr


def test_commands_take_the_stated_size_unless_told_another(tmp_path):
    path = save(tmp_path, inputs_text({"x": floats(10, 3, 4, 6)}) + layer("AbsVal"))
    for flags, shape in ([], [10, 3, 4, 6]), (["--shape", "1x3x5x5"], [1, 3, 5, 5]):
        report = json.loads(triga("inspect", path, "--json", *flags).stdout)
        assert [report[ends][0]["shape"] for ends in ("inputs", "outputs")] == [shape, shape]
        assert (report["format"], report["flops"]) == ("caffe", np.prod(shape))
    image = tmp_path / "image.png"
    Image.new("RGB", (20, 10)).save(image)
    assert run(path, {"x": image}, tmp_path)[0].shape == (1, 3, 4, 6)
    assert run(path, {"x": image}, tmp_path, "--size", "8x2")[0].shape == (1, 3, 2, 8)
    assert run(path, {"x": image}, tmp_path, "--frame", "rgb:20x10")[0].shape == (1, 3, 4, 6)


def test_weights_elsewhere(tmp_path):
    path, weights = save(tmp_path, CONV), tmp_path / "iter_100.caffemodel"
    weights.write_bytes(caffemodel({"it": CONV_BLOBS}))
    assert "net.caffemodel is missing" in refused(path)
    got = run(path, {"x": X}, tmp_path, "--weights", weights)
    assert_close(got, [onnx_op("Conv", X, *CONV_BLOBS)])


@pytest.mark.parametrize("form", ["new", "old", "oldest"])
def test_weights_as_the_model(form, tmp_path):
    path = save(tmp_path, CONV, caffemodel(OLD_WEIGHTS, form)).with_suffix(".caffemodel")
    assert "give its .prototxt as the model" in refused(path)


def with_pooling(fields):
    return INPUT + layer("Pooling", f"pooling_param {{ {fields} }}")


BAD_TEXTS = {
    'unsupported ops: Python (2 nodes, first "it"), Proposal': INPUT
    + layer("Python") * 2
    + layer("Proposal"),
    "for training; give its deploy.prototxt": layer("Data", "", "", "x") + layer("ReLU"),
    "Caffe solver": 'net: "train.prototxt"\nbase_lr: 0.01',
    "upgrade_net_proto_text": 'layers { layer { name: "it" type: "relu" } }',
    'node "it" (Pooling): line 2: the field "torch_pooling"': with_pooling(
        "kernel_size: 2 torch_pooling: true"
    ),
    'the field "blobs"': INPUT + layer("ReLU", "blobs { data: 1 }"),
    'line 3: the field "mean"': INPUT + layer("ReLU") + "mean: 1",
    "STOCHASTIC pooling": with_pooling("kernel_size: 2 pool: STOCHASTIC"),
    "one of MAX AVE": with_pooling("kernel_size: 2 pool: MEAN"),
    '"stride" is 0': with_pooling("kernel_size: 2 stride: 0"),
    '"kernel_size" is 99999999999': with_pooling("kernel_size: 99999999999"),
    '"kernel_size" is missing': with_pooling(""),
    '"pool" is given twice': with_pooling("kernel_size: 2 pool: MAX pool: AVE"),
    "smaller than its kernel": with_pooling("kernel_size: 2 pad: 2"),
    'top 1, "mask", is not supported': INPUT
    + layer("Pooling", "pooling_param { kernel_size: 2 }", "x", "y mask"),
    "2 bottoms, but takes 1": INPUT + layer("ReLU", "", "x x"),
    'no earlier layer has the top "z"': INPUT
    + layer("ReLU", "", "z", "y")
    + layer("ReLU", "", "y", "z"),
    '"y" is written twice': INPUT + layer("ReLU") * 2,
    "different ranks": INPUT + layer("Flatten") + layer("Eltwise", "", "x y", "z"),
    "3 equal parts": INPUT + layer("Slice", "", "x", "a b c"),
    '"eta"': INPUT
    + layer(
        "DetectionOutput",
        "detection_output_param { num_classes: 2 nms_param { eta: 0.9 } }",
        "x x x",
    ),
    "line 2: expected a field's name or the end of a message, but found '5'": INPUT
    + layer("Power", "power_param { scale: 0,5 }"),
    "line 2: a string has no end": INPUT + 'layer { name: "it\n}',
    "truncated: it ends at line 2": CONV[:-4],
    "nest deeper than the limit": "layer {" * 100000,
    "limit of 8 values": 'input: "x" input_shape { dim: [1, 1, 1, 1, 1, 1, 1, 1, 1] }',
    'four "input_dim"': 'input: "x" input_dim: 1',
    "too large": 'input: "x" input_dim: [2000000000, 3, 2000000000, 9]',
    "no outputs": INPUT,
}


@pytest.mark.parametrize("message", BAD_TEXTS)
def test_bad_text(message, tmp_path):
    assert message in refused(save(tmp_path, BAD_TEXTS[message]))


BAD_WEIGHTS = {
    "no weights under this name": caffemodel({"other": CONV_BLOBS}),
    "1 blobs for it, but it needs more": caffemodel({"it": CONV_BLOBS[:1]}),
    "3 blobs for it, but it takes 2": caffemodel({"it": [*CONV_BLOBS, FOUR]}),
    "is [4, 3, 3, 3] with 108 numbers": caffemodel({"it": [floats(4, 3, 3, 3), floats(3)]}),
    "channels": caffemodel({"it": [floats(3, 2, 3, 3), floats(3)]}),
    "truncated": caffemodel({"it": CONV_BLOBS})[:-9],
    "damaged": wire(100, wire(7, wire(5, b"odd"))),
    "3 raw bytes of type 2": wire(100, wire(1, b"it") + wire(7, wire(10, 2) + wire(12, b"odd"))),
    "not a caffemodel": b"\0" * 64,
}


@pytest.mark.parametrize("message", BAD_WEIGHTS)
def test_bad_weights(message, tmp_path):
    assert message in refused(save(tmp_path, CONV, BAD_WEIGHTS[message]))


def test_no_cut_of_either_file_is_taken_for_the_whole(tmp_path):
    weights = caffemodel({"it": CONV_BLOBS})
    for end in range(1, len(CONV) - 2, 3):
        refused(save(tmp_path, CONV[:end], weights))
    for end in range(0, len(weights), 7):
        refused(save(tmp_path, CONV, weights[:end]))


def test_a_long_net(tmp_path):
    layers = [layer("Bias", "", f"t{i}", f"t{i + 1}", f"l{i}") for i in range(10000)]
    weights = caffemodel({f"l{i}": [FOUR] for i in range(10000)})
    with model_of(save(tmp_path, inputs_text({"t0": X}) + "".join(layers), weights)) as model:
        assert lib.triga_graph_find(lib.triga_model_graph(model), b"t10000")


# Without models to give it, pytest would count the test as skipped.
if STORED := stored_models("caffe/*.prototxt"):

    @pytest.mark.parametrize("model", STORED, ids=lambda path: path.stem)
    def test_agrees_with_its_stored_outputs(model, tmp_path):
        check_stored(model, tmp_path)
