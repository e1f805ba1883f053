# SPDX-License-Identifier: MIT
"""What the importer makes of a sound file, apart from its ops."""

import json

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from harness import assert_close, check, floats, make_model, node, run, save, triga
from library import NCHW, NHWC, lib, model_of

X = floats(2, 3)
TYPES = ["float32", "float16", "float64", "bool"]
TYPES += [f"{sign}int{bits}" for sign in ["", "u"] for bits in [8, 16, 32, 64]]


def extremes(dtype):
    if dtype == "bool":
        return np.array([[True, False, True]])
    limits = np.finfo(dtype) if dtype.startswith("float") else np.iinfo(dtype)
    return np.array([[limits.min, 1, limits.max]], dtype)


def typed_tensor(name, array):
    return helper.make_tensor(
        name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape, array
    )


def output_of(data, folder):
    [output] = run(save(data, folder), {}, folder)
    return output


def inspect(model, folder):
    return json.loads(triga("inspect", save(model, folder), "--json").stdout)


@pytest.mark.parametrize("dtype", TYPES)
def test_a_bare_tensor_is_a_constant_graph(dtype, tmp_path):
    array = extremes(dtype)
    for tensor in [numpy_helper.from_array(array), typed_tensor("t", array)]:
        got = output_of(tensor.SerializeToString(), tmp_path)
        np.testing.assert_array_equal(got, array, strict=True)


@pytest.mark.parametrize("shape", [(), (0,), (7,), (3, 0, 2), (1,) * 8, (3, 5000)], ids=str)
def test_a_bare_tensor_is_never_taken_for_a_model(shape, tmp_path):
    array = np.arange(np.prod(shape), dtype=np.int64).reshape(shape)
    for tensor in [numpy_helper.from_array(array, "named"), typed_tensor("named", array)]:
        got = output_of(tensor.SerializeToString(), tmp_path)
        np.testing.assert_array_equal(got, array, strict=True)


def test_numbers_may_be_packed_or_not_and_in_pieces(tmp_path):
    one, two, three = (np.float32(number).tobytes() for number in (1, 2, 3))
    packed_dims, is_float = b"\x0a\x02\x01\x03", b"\x10\x01"
    data = packed_dims + is_float + b"\x25" + one + b"\x22\x04" + two + b"\x22\x04" + three
    assert output_of(data, tmp_path).tolist() == [[1, 2, 3]]


def test_fields_may_come_in_any_order(tmp_path):
    model = make_model([node("Neg", "k")], {}, {"k": X})
    model.ClearField("ir_version")
    assert_close([output_of(model.SerializeToString() + b"\x08\x08", tmp_path)], [-X])


@pytest.mark.parametrize("pad", range(4))
def test_large_weights_at_any_alignment(pad, tmp_path):
    inputs = {"x": floats(2, 64)}
    model = make_model([node("MatMul", "x w")], inputs)
    model.graph.initializer.append(typed_tensor("w", floats(64, 80)))
    model.producer_name = "p" * (pad + 1)
    check(model, inputs, tmp_path)


@pytest.mark.parametrize(
    ("attribute", "value", "dtype"),
    [
        ("value_int", 2**60 + 1, "int64"),
        ("value_ints", [-1, 2**40], "int64"),
        ("value_float", 1.5, "float32"),
        ("value_floats", [1.5, -2.0], "float32"),
    ],
)
def test_constant_in_each_attribute(attribute, value, dtype, tmp_path):
    got = output_of(make_model([node("Constant", "", **{attribute: value})], {}), tmp_path)
    np.testing.assert_array_equal(got, np.array(value, dtype), strict=True)


def test_an_input_with_an_initializer_is_a_constant(tmp_path):
    model = make_model([node("Add", "x k")], {"x": X, "k": X}, {"k": X * 2})
    assert [port["name"] for port in inspect(model, tmp_path)["inputs"]] == ["x"]
    check(model, {"x": X}, tmp_path, [X * 3])


def test_an_input_may_declare_no_shape(tmp_path):
    nodes = [node("MatMul", "x w", "m"), node("LayerNormalization", "m s", "n")]
    model = make_model(
        [*nodes, node("Softmax", "n")], {"x": X}, {"w": floats(3, 4), "s": floats(4)}
    )
    model.graph.input[0].type.tensor_type.ClearField("shape")
    check(model, {"x": floats(2, 5, 3)}, tmp_path)


def test_nodes_are_sorted(tmp_path):
    nodes = [node("Neg", f"t{i}", f"t{i + 1}") for i in range(20001)]
    model = make_model(nodes[::-1], {"t0": X}, outputs="t20001")
    check(model, {"t0": X}, tmp_path, [-X])


def test_any_inner_tensor_has_its_name(tmp_path):
    nodes = [node("Relu", "x", "a"), node("Identity", "a", "b"), node("Neg", "b")]
    path = save(make_model(nodes, {"x": X}), tmp_path)
    got = run(path, {"x": X}, tmp_path, "--output", "b", "--output", "a")
    assert_close(got, [X.clip(0)] * 2)


def test_names_that_are_not_utf8_stay_apart(tmp_path):
    nodes = [node("Neg", "k", "name1"), node("Abs", "k", "name2"), node("Sub", "name1 name2")]
    data = make_model(nodes, {}, {"k": X}).SerializeToString()
    data = data.replace(b"name1", b"name\xfe").replace(b"name2", b"name\xff")
    assert_close([output_of(data, tmp_path)], [-X - abs(X)])


def test_metadata_and_names_of_dimensions(tmp_path):
    model = make_model([node("Relu", "x")], {"x": X}, opset=14)
    model.producer_name = "maker"
    helper.set_model_props(model, {"labels": "cat\ndog"})
    for ports, name, dims in [
        (model.graph.input, "x", ["batch", -1, 3]),
        (model.graph.output, "y", ["frames", "steps", 3]),
    ]:
        ports[0].CopyFrom(helper.make_tensor_value_info(name, TensorProto.FLOAT, dims))
    report = inspect(model, tmp_path)
    notes = {pair["key"]: pair["value"] for pair in report["metadata"]}
    assert notes == {"producer": "maker", "opset": "14", "labels": "cat\ndog"}
    assert report["inputs"][0]["shape"] == ["batch", None, 3]
    assert report["outputs"][0]["shape"] == ["frames", "steps", 3]


def layouts(nodes, x, constants):
    with model_of(make_model(nodes, {"x": x}, constants).SerializeToString()) as model:
        graph = lib.triga_model_graph(model)
        return [lib.triga_value_layout(lib.triga_graph_find(graph, name)) for name in (b"x", b"y")]


def test_transposes_round_a_convolution_show_channels_last():
    nodes = [
        node("Mul", "k x", "m"),
        node("Transpose", "m", "t", perm=[0, 3, 1, 2]),
        node("Conv", "t w", "c"),
        node("Relu", "c", "r"),
        node("Transpose", "r", "u", perm=[0, 2, 3, 1]),
        node("Sigmoid", "u"),
    ]
    constants = {"k": floats(3), "w": floats(2, 3, 1, 1)}
    assert layouts(nodes, floats(1, 5, 6, 3), constants) == [NHWC, NHWC]


def test_a_reshape_of_one_channel_shows_channels_last():
    nodes = [node("Reshape", "x s", "t"), node("Conv", "t w")]
    constants = {"s": np.array([1, 1, 5, 6]), "w": floats(2, 1, 1, 1)}
    assert layouts(nodes, floats(1, 5, 6, 1), constants) == [NHWC, NCHW]


@pytest.mark.parametrize(
    "nodes",
    [
        [node("Conv", "x w")],
        [node("Transpose", "x", "t", perm=[0, 1, 3, 2]), node("Conv", "t w")],
        [node("Transpose", "x", perm=[0, 3, 1, 2])],
    ],
)
def test_all_else_is_channels_first(nodes):
    assert layouts(nodes, floats(1, 3, 3, 3), {"w": floats(2, 3, 1, 1)}) == [NCHW, NCHW]
