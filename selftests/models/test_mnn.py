# SPDX-License-Identifier: MIT
"""MNN's models, against MNN's recorded answers and NumPy."""

import math
import struct
from dataclasses import replace
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pytest

from answers import assert_answer, check_stored, compute, recorded, refusal_of, stored_models
from harness import assert_close, floats
from library import NCHW, NHWC, lib, model_of
from mnn_cases import CASES, DENSE, IMAGE, LAST, SPARSE, STEPS, with_stream
from mnn_files import Case, blob, op, write_net


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("mnn")


@pytest.mark.parametrize(("case", "answer"), recorded("mnn", CASES))
def test_op_gives_mnns_answer(case, answer, folder):
    assert_answer(compute(write_net(case.net(), folder), case.arrays()), answer, case.tolerance)


def test_format_is_known_by_content(tmp_path):
    path = write_net(Case("ReLU", "", {}, [IMAGE]).net(), tmp_path).rename(tmp_path / "net.onnx")
    assert_close(compute(path, {"x0": IMAGE}), [np.maximum(IMAGE, 0)])


def test_image_of_another_size_with_external_weights(tmp_path):
    weights, bias, x = floats(4, 6), floats(4), floats(3, 6, 2, 5)
    params = {"common": {"outputCount": 4, "inputCount": 6}, "external": [8, 96, 16]}
    case = Case("Convolution", "Convolution2D", params, [IMAGE], order="NC4HW4")
    path, data = write_net(case.net(), tmp_path), bytes(8) + weights.tobytes() + bias.tobytes()
    (tmp_path / "model.mnn.weight").write_bytes(data)
    expected = np.einsum("nchw,oc->nohw", x, weights) + bias[:, None, None]
    assert_close(compute(path, {"x0": x}), [expected])
    (tmp_path / "model.mnn.weight").write_bytes(data[:-4])
    assert "model.mnn.weight, which is truncated" in refusal_of(path)


@pytest.mark.parametrize("dims", [[1, 6, -1, -1], [1, -1], [1, 5]])
def test_batch_of_one_may_grow(dims, tmp_path):
    ops = [op("Input", [], [0], "Input", dims=dims, dformat="NCHW"), op("ReLU", [0], [1])]
    path = write_net({"oplists": ops, "tensorName": ["x", "y"]}, tmp_path)
    x = floats(3, *[length if length > 0 else 2 for length in dims[1:]])
    assert_close(compute(path, {"x": x}), [np.maximum(x, 0)])


def peak_kib():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def test_opening_computes_no_large_constants(tmp_path):
    (small,) = (case for case in CASES if case.kind == "CropAndResize")
    large = replace(small, constants=[*small.constants[:2], np.int32([2**24, 1])])
    path = write_net(large.net(), tmp_path)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak
    before = peak_kib()
    with model_of(path):
        assert peak_kib() - before < 64 * 1024


def test_range_of_floats_is_counted_in_float32(tmp_path):
    case = Case("Range", "", {}, [np.float32([0])], list(np.float32([[0.3], [0.1]])))
    got = compute(write_net(case.net(), tmp_path), case.arrays())
    assert_close(got, [np.float32([0, 0.1, 0.2])])


@pytest.mark.parametrize(
    ("kind", "mean", "deviation"), [("RandomUniform", 3.5, 3 / 12**0.5), ("RandomNormal", 2, 5)]
)
def test_random_numbers_have_their_distribution(kind, mean, deviation, tmp_path):
    case = Case(kind, "RandomUniform", {"seed": 7, "low": 2.0, "high": 5.0}, [np.int32([100, 200])])
    path = write_net(case.net(), tmp_path)
    (y,), (again,) = (compute(path, case.arrays()) for _ in range(2))
    assert y.shape == (100, 200) and np.array_equal(y, again)
    np.testing.assert_allclose([y.mean(), y.std()], [mean, deviation], 0, deviation / 25)


def test_dequantise_as_tflite_does(tmp_path):
    numbers, x = {"zeroPoint": 100, "scale": 0.25}, np.uint8([0, 99, 100, 255])
    fields = {"inputQuantizedParam": numbers, "modelFormat": 1, "type": "DT_QUINT8"}
    path = write_net(Case("Dequantize", "Dequantize", fields, [x]).net(), tmp_path)
    assert_close(compute(path, {"x0": x}), [np.float32([-25, -0.25, 0, 38.75])])


def erfinv(y):
    if abs(y) < 1e-6:
        return y * math.sqrt(math.pi) / 2
    return math.copysign(NormalDist().inv_cdf((1 - abs(y)) / 2) / math.sqrt(2), y)


@pytest.mark.parametrize(
    ("name", "function", "points"),
    [
        ("ERFC", math.erfc, [-6, 0, 1, 4, 9]),
        ("ERFINV", erfinv, [-1 + 2**-24, -0.5, -1e-30, 1e-7, 0.9999, 1 - 2**-24]),
        ("EXPM1", math.expm1, [-1e-20, 1e-8, -1e-4, -50, 80]),
        ("LOG1P", math.log1p, [1e-20, -1e-8, -0.999, 1e30]),
        ("BNLL", lambda x: np.logaddexp(0, x), [-80, -20, 0, 20, 1e4]),
    ],
)
def test_unary_ops_at_the_extremes(name, function, points, tmp_path):
    x = np.array(points, np.float32)
    path = write_net(Case("UnaryOp", "UnaryOp", {"opType": name}, [x]).net(), tmp_path)
    expected = [function(float(point)) for point in x]
    np.testing.assert_allclose(compute(path, {"x0": x})[0], expected, 1e-5)


def test_instance_norm_from_moments(tmp_path):
    scale, bias = floats(6), floats(6, seed=1)
    net = Case("Moments", "MomentsParam", {"dim": [2, 3]}, [IMAGE], [], "NC4HW4", 2).net()
    params = {"channels": 6, "slopeData": scale.tolist(), "biasData": bias.tolist()}
    net["oplists"].append(op("InstanceNorm", [0, 1, 2], [3], "BatchNorm", **params))
    net["tensorName"].append("z")
    centred = IMAGE - IMAGE.mean((2, 3), keepdims=True)
    normal = centred / np.sqrt(IMAGE.var((2, 3), keepdims=True) + np.float32(0.001))
    expected = normal * scale[:, None, None] + bias[:, None, None]
    assert_close(compute(write_net(net, tmp_path), {"x0": IMAGE}), [expected])


@pytest.mark.parametrize(("name", "function"), [("ASUM", np.abs), ("SUMSQ", np.square)])
def test_reductions_that_only_the_schema_has(name, function, tmp_path):
    case = Case("Reduction", "ReductionParam", {"operation": name, "dim": [1]}, [IMAGE])
    assert_close(compute(write_net(case.net(), tmp_path), case.arrays()), [function(IMAGE).sum(1)])


def test_int8_sum_is_cut_towards_zero(tmp_path):
    table, x = "QuantizedFloatParam", np.float32([-127, -5, -1, 3, 90, 127]).reshape(1, 6, 1, 1)
    net = Case("FloatToInt8", table, {"tensorScale": [1.0]}, [x], order="NC4HW4").net()
    scales = {"inputQuan0": 0.5, "inputQuan1": 0.25, "outputQuan": 2.0}
    fields = {name: {"tensorScale": [scale] * 6} for name, scale in scales.items()}
    net["oplists"].append(op("EltwiseInt8", [1, 1], [2], "EltwiseInt8", **fields))
    net["tensorName"].append("z")
    expected = (x * 1.5).clip(-127, 127).astype(np.int8)
    assert_close(compute(write_net(net, tmp_path), {"x0": x}), [expected])


def test_pruned_weights_by_their_places(tmp_path):
    case = with_stream(b"", alpha=STEPS, index=[0, 7, 8, 23], weightSize=24)
    weights = np.zeros(24, np.float32)
    weights[[0, 7, 8, 23]] = STEPS
    expected = np.einsum("nchw,oc->nohw", IMAGE, weights.reshape(4, 6)) + 0.5
    assert_close(compute(write_net(case.net(), tmp_path), case.arrays()), [expected])


def test_resizing_a_volume(tmp_path):
    x = floats(1, 4, 2, 3, 4)
    fields = {"depthScale": 2.0, "heightScale": 3.0, "widthScale": 4.0, "resizeType": 1}
    path = write_net(Case("Interp3D", "Interp", fields, [x]).net(), tmp_path)
    assert_close(compute(path, {"x0": x}), [x.repeat(2, 2).repeat(3, 3).repeat(4, 4)])


@pytest.mark.parametrize("order", ["NC4HW4", "NHWC"])
def test_space_to_batch_and_back(order, tmp_path):
    def arranged(x):
        return x.transpose(0, 2, 3, 1) if order == "NHWC" else x

    block, pads = np.int32([2, 1]), np.int32([[1, 0], [0, 2]])
    padded = np.pad(IMAGE, [(0, 0), (0, 0), *pads])
    space, batch = (
        arranged(IMAGE),
        arranged(np.concatenate([padded[:, :, ::2], padded[:, :, 1::2]])),
    )
    fields = {"blockShape": blob(block), "padding": blob(pads)}
    there = Case("SpaceToBatchND", "SpaceBatch", fields, [space], order=order)
    back = Case("BatchToSpaceND", "", {}, [batch], [block, pads], order)
    for case, expected in [(there, batch), (back, space)]:
        assert_close(compute(write_net(case.net(), tmp_path), case.arrays()), [expected])


def test_layouts_follow_the_formats(tmp_path):
    case = Case("ConvertTensor", "TensorConvertInfo", {"dest": "NC4HW4"}, [LAST], order="NHWC")
    with model_of(write_net(case.net(), tmp_path)) as model:
        values = [lib.triga_graph_find(lib.triga_model_graph(model), n) for n in (b"x0", b"y0")]
        assert [lib.triga_value_layout(value) for value in values] == [NHWC, NCHW]


def test_constant_with_its_channels_in_fours(tmp_path):
    """The elements are in the order that MNN's converter gives to those of `expected`."""
    stored = [1, 3, 5, 7, 2, 4, 6, 8, 13, 15, 17, 19, 14, 16, 18, 20]
    stored += [9, 11, 0, 0, 10, 12, 0, 0, 21, 23, 0, 0, 22, 24, 0, 0]
    expected = np.arange(1, 25, dtype=np.float32).reshape(2, 6, 1, 2)
    fields = {"dims": expected.shape, "dataFormat": "NC4HW4", "float32s": stored}
    ops = [op("Const", [], [0], "Blob", **fields), op("ReLU", [0], [1])]
    net = {"oplists": ops, "tensorName": ["c", "y"]}
    assert_close(compute(write_net(net, tmp_path), {}), [expected])
    stored.pop()
    assert "its shape needs 32" in refusal_of(write_net(net, tmp_path))


def test_split_whose_last_parts_are_not_read(tmp_path):
    fields = {"axis": 1, "slicePoints": [1, -1, 2], "sourceType": "TENSORFLOW"}
    case = Case("Slice", "Slice", fields, [IMAGE], outputs=2)
    expected = np.split(IMAGE, [1, 4], 1)[:2]
    assert_close(compute(write_net(case.net(), tmp_path), case.arrays()), expected)


def test_op_may_write_over_its_input(tmp_path):
    net = Case("UnaryOp", "UnaryOp", {"opType": "NEG"}, [IMAGE]).net()
    net["oplists"].append(op("ReLU", [1], [1]))
    assert_close(compute(write_net(net, tmp_path), {"x0": IMAGE}), [np.maximum(-IMAGE, 0)])


CALLS_ITSELF = op(
    "If", [0], [1], "IfParam", then_graph="g", else_graph="g", aliases_inputs=[{"data": ["x0"]}]
)
RECURSION = {
    "name": "g",
    "inputs": [0],
    "outputs": [1],
    "tensors": ["x0", "y0"],
    "nodes": [CALLS_ITSELF],
}


@pytest.mark.parametrize(
    ("ops", "more", "words"),
    [
        (
            [op("Svd", [0], [1]), op("Svd", [0], [1]), op("Histogram", [0], [1])],
            {},
            'Svd (2 nodes, first "Svd1"), Histogram (node "Histogram1")',
        ),
        ([op("ReLU", [1], [1])], {}, 'node "ReLU1" (ReLU): no earlier op computes its input "y0"'),
        ([op("ReLU", [0], [2**30])], {}, "there is no tensor 1073741824"),
        ([op("ReLU", [0, 0], [1])], {}, "input 1 is not supported"),
        ([op("ReLU", [0], [1], "Axis", axis=1)], {}, "parameters of type 4"),
        ([op("Const", [], [1], "Blob", dims=[2**30] * 2, float32s=[1.0])], {}, "its shape needs"),
        ([op("Const", [], [1], "Blob", dims=[1] * 9)], {}, "its rank is 9"),
        ([op("Const", [], [1], "Blob", dims=[1], external=[0, 4])], {}, "model.mnn.weight is miss"),
        ([op("ReLU", [0], [1])], {"outputName": ["z"]}, 'no op computes the output "z"'),
        ([op("ReLU", [0], [1])], {"usage": "INFERENCE_STATIC"}, "static models"),
        ([CALLS_ITSELF], {"subgraphs": [RECURSION]}, "nested over 32 deep"),
    ],
)
def test_bad_model_is_refused(ops, more, words, tmp_path):
    source = op("Input", [], [0], "Input", dims=[1], dformat="NCHW")
    net = {"oplists": [source, *ops], "tensorName": ["x0", "y0"], **more}
    message = refusal_of(write_net(net, tmp_path))
    assert words in message
    assert "model.mnn" in message


@pytest.mark.parametrize(
    ("stream", "kind", "words"),
    [
        (DENSE[:-1], 1, "cut short"),
        (DENSE[:-1] + b"\xff", 1, "not in its table"),
        (struct.pack("<B2H", 2, 2, 6) + SPARSE[5:], 2, "past the end"),
        (struct.pack("<B2H", 2, 40000, 40000) + SPARSE[5:], 2, "times the model's size"),
        (DENSE, 9, "compression of type 9"),
    ],
)
def test_bad_stream_is_refused(stream, kind, words, tmp_path):
    case = with_stream(stream, type=kind, alpha=STEPS)
    assert words in refusal_of(write_net(case.net(), tmp_path))


def test_cut_files_are_refused(tmp_path):
    whole = write_net(with_stream(DENSE, type=1, alpha=STEPS).net(), tmp_path).read_bytes()
    for length in range(64, len(whole), 7):
        assert "truncated" in refusal_of(whole[:length])


if STORED := stored_models("mnn/*.mnn"):

    @pytest.mark.parametrize("model", STORED, ids=lambda path: path.stem)
    def test_trained_model(model, tmp_path):
        check_stored(model, tmp_path)
