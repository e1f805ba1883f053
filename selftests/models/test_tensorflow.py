# SPDX-License-Identifier: MIT
"""Frozen GraphDefs: their ops, control flow, inputs, outputs and names."""

import json
import math

import numpy as np
import pytest

import graphdef_flows as flows
from answers import check_stored, stored_models
from graphdef import Graph, Raw, dims, dtype, field, shape, tensor, varint
from graphdef_cases import CASES, IMAGE, SHAPES, X, convolve, first, floats, ints
from harness import assert_close, run, triga
from library import NCHW, NHWC, TrigaError, infer, lib, model_of, session_of


def compute(graph, **inputs):
    with session_of(graph.encode()) as session:
        return infer(session, inputs)


def saved(graph, folder):
    path = folder / "model.pb"
    path.write_bytes(graph.encode())
    return path


def report(graph, folder):
    return json.loads(triga("inspect", saved(graph, folder), "--json").stdout)


def names(entries):
    return [entry["name"] for entry in entries]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.op)
def test_op_follows_its_definition(case):
    for shapes in SHAPES[: 2 if case.needs_rank else 3]:
        graph, inputs = case.graph(shapes)
        assert_close(compute(graph, **inputs), case.expected)


def test_op_that_needs_a_rank_says_so():
    for case in [case for case in CASES if case.needs_rank]:
        with pytest.raises(TrigaError, match="rank of .* must follow"):
            compute(case.graph("unknown")[0])


@pytest.mark.parametrize(
    ("op", "function", "values"),
    [
        ("Erfc", math.erfc, [-9, 1e-20, 5, 9]),
        ("Expm1", math.expm1, [-1e-30, 1e-8, -90, 80]),
        ("Log1p", math.log1p, [-1e-30, 1e-8, -0.999, 1e38]),
    ],
)
def test_function_keeps_its_digits_at_the_extremes(op, function, values):
    graph, x = Graph(), np.array(values, np.float32)
    graph.add(op, graph.input("x", [4]))
    np.testing.assert_allclose(compute(graph, x=x)[0], [function(each) for each in x], 1e-5)


def test_nearest_pixel_is_the_one_that_float32_finds():
    x = np.arange(26, dtype=np.float32).reshape(1, 26, 1, 1)
    rounded = (np.arange(22, dtype=np.float32) * (np.float32(26) / np.float32(22))).astype(int)
    assert (rounded != np.arange(22) * 26 // 22).any()
    graph = Graph()
    graph.add("ResizeNearestNeighbor", graph.input("x", x.shape), [22, 1])
    assert_close(compute(graph, x=x), [x[:, rounded]])


def test_spectrum_of_a_real_signal():
    graph = Graph()
    spectrum = graph.add("RFFT", graph.input("x", [2, 3, 4]), [6])
    for op in ["Real", "Imag", "ComplexAbs"]:
        graph.add(op, spectrum)
    expected = np.fft.rfft(X, 6).astype(np.complex64)
    assert_close(compute(graph, x=X), [expected.real, expected.imag, abs(expected)])


def test_filter_in_the_spectrum():
    factors = floats(8).view(np.complex64)
    expected = np.fft.irfft(np.fft.rfft(X, 6) * factors, 6)[:, 1:].astype(np.float32)
    assert_close(compute(flows.filtered(factors), x=X), [expected])


@pytest.mark.parametrize(
    ("elements", "expected"),
    [
        (b"", [0, 0, 0, 0]),
        (field(7, -5), [-5] * 4),
        (field(7, varint(1) + varint(2)), [1, 2, 2, 2]),
        (b"".join(field(7, n) for n in range(4)), [0, 1, 2, 3]),
    ],
)
def test_last_number_of_a_constant_fills_it(elements, expected):
    graph = Graph()
    graph.add("Identity", graph.add("Const", value=tensor("int32", [2, 2], elements)))
    assert_close(compute(graph), [ints(expected).reshape(2, 2)])


@pytest.mark.parametrize("predicate", ["fed", "on", "off"])
@pytest.mark.parametrize("sign", [1, -1])
def test_switch_and_merge(predicate, sign):
    x = sign * np.array([1, 2, 3], np.float32)
    taken = sign > 0 if predicate == "fed" else predicate == "on"
    assert_close(compute(flows.switched(predicate), x=x), [x * 2 if taken else x[:1] + 1])


def test_branch_that_is_never_taken_may_hold_anything():
    graph = Graph()
    switch = graph.add("Switch", graph.input("x", None), False)
    moving = graph.add("RefSwitch", graph.add("VariableV2"), False)
    training = graph.add("Unheard", f"{switch}:1", f"{moving}:1")
    graph.add("Merge", graph.add("Neg", switch), training)
    assert_close(compute(graph, x=X), [-X])


def test_loop_of_frames_runs_for_any_length():
    with session_of(flows.framed().encode()) as session:
        for length in [4, 1, 7]:
            x = floats(length, 2)
            assert_close(infer(session, {"x": x}), [x.cumsum(0)])


def test_array_joins_elements_of_any_length():
    with session_of(flows.ragged_array().encode()) as session:
        for counts in [(3, 1, 2), (0, 2, 4), (2, 2, 2), (0, 0, 0)]:
            x = np.where(np.arange(4) < np.c_[list(counts)], abs(X[0]), -1)
            assert_close(infer(session, {"x": x}), [x[x > 0][:, None]])


def test_list_joins_elements_of_any_length():
    assert_close(compute(flows.ragged_list(), x=X[0]), [X[0, [0, 0, 1]], np.arange(3), X[0, :1]])


def test_unwritten_element_of_a_joined_list_is_zeros():
    graph = Graph()
    empty = graph.add("TensorListReserve", -1, 2, element_dtype=dtype("float32"))
    written = graph.add("TensorListSetItem", empty, 1, graph.input("x", None))
    graph.add("TensorListConcat", written)
    assert_close(compute(graph, x=X), [np.concatenate([0 * X, X])])


@pytest.mark.parametrize("reader", ["TensorListConcat", "TensorListStack"])
def test_list_of_one_shape_fails_on_another(reader):
    graph, callee = Graph(), Graph(True)
    rows = graph.add("EmptyTensorList", -1, -1, element_dtype=dtype("float32"))
    for name in "ab":
        rows = graph.add("TensorListPushBack", rows, graph.input(name, None))
    joined = reader == "TensorListConcat"
    read = callee.add(reader, "rows").replace("output", "tensor")
    graph.add("PartitionedCall", rows, f=graph.define("read", "rows", callee, read))
    for x in [X[0], X[0, :0]]:
        assert_close(compute(graph, a=x, b=-x), [(np.concatenate if joined else np.stack)([x, -x])])
    for a, b in [(X[0, :0], X[0]), (X[0], X[0, :0]), (X[0].T, X[0])]:
        with pytest.raises(TrigaError, match="TensorListPushBack"):
            compute(graph, a=a, b=b)


@pytest.mark.parametrize(("declared", "cuts"), [(None, [2, 0, 1]), ([1, 4], [1, 1, 1])])
def test_array_takes_the_parts_of_a_split(declared, cuts):
    graph, parts = Graph(), np.split(X[0], np.cumsum(cuts))
    array = graph.add("TensorArrayV3", 3, dtype=dtype("float32"), element_shape=shape(declared))
    given = graph.input("x", [3, 4]), graph.input("cuts", [3], "int64")
    flow = graph.add("TensorArraySplitV3", array, *given, f"{array}:1")
    for index in range(3):
        graph.add("TensorArrayReadV3", array, index, flow)
    graph.add("TensorArrayGatherV3", array, [2, 2], flow)
    graph.add("TensorArrayConcatV3", array, flow)
    expected = [*parts[:3], np.stack([parts[2]] * 2), X[0]]
    assert_close(compute(graph, x=X[0], cuts=np.int64(cuts)), expected)
    with pytest.raises(TrigaError):
        compute(graph, x=X[0], cuts=np.int64([1, 1, 2]))


def test_list_gives_up_its_last_element():
    graph = Graph()
    rows = graph.add("TensorListFromTensor", graph.input("x", None), -1)
    popped = graph.add("TensorListPopBack", rows, -1)
    graph.add("IdentityN", graph.add("TensorListStack", popped, -1), f"{popped}:1")
    assert_close(compute(graph, x=X), [X[:-1], X[-1]])
    with pytest.raises(TrigaError):
        compute(graph, x=X[:0])


def test_unknown_fused_op_is_refused():
    graph = Graph()
    graph.add("_FusedMatMul", graph.input("x", [3, 4]), X[0].T, fused_ops=["Mish"])
    with pytest.raises(TrigaError, match='fused op "Mish" is not supported'):
        compute(graph, x=X[0])


def test_while_in_a_call():
    x = floats(3)
    assert_close(compute(flows.functional(), x=x), [np.stack([x, x**2, x**3])])


@pytest.mark.parametrize(
    ("op", "which", "branch"),
    [("If", 0, 0), ("If", 5, 1)]
    + [(op, which, which % 3) for op in ["Case", "_SwitchN"] for which in [0, 1, 2, -1, 5]],
)
def test_choice_of_a_function(op, which, branch):
    x = np.array([2, 1, 3], np.float32)
    expected = [-x, np.array([2, 0], np.float32), x * x][branch]
    assert_close(compute(flows.chosen(op), x=x, which=ints(which)), [expected])


def test_function_as_an_op():
    graph, body = Graph(), Graph(True)
    graph.define("both", "x", body, body.add("Neg", "x"), body.add("Abs", "x"))
    graph.add("both", graph.input("x", None))
    assert_close(compute(graph, x=X), [-X, abs(X)])


def test_dilated_convolution_is_folded_back(tmp_path):
    x, weights = floats(1, 7, 9, 4), floats(3, 3, 4, 2)
    graph = flows.dilated(weights)
    assert_close(compute(graph, x=x), [convolve(x, weights, 1, 2)])
    plan = json.loads(triga("plan", saved(graph, tmp_path), "--json").stdout)
    assert len(plan["nodes"]) == 1


@pytest.mark.parametrize(("slope", "nodes"), [(1.0, 1), (1.7, 3)])
def test_swish_is_one_op_if_its_slope_is_1(slope, nodes, tmp_path):
    graph = Graph()
    x = graph.input("x", X.shape)
    graph.add("Mul", x, graph.add("Sigmoid", graph.add("Mul", slope, x)))
    assert_close(compute(graph, x=X), [X / (1 + np.exp(-slope * X))])
    plan = json.loads(triga("plan", saved(graph, tmp_path), "--json").stdout)
    assert len(plan["nodes"]) == nodes


def test_gelu_by_erfc_is_one_op(tmp_path):
    graph = Graph()
    x = graph.input("x", X.shape)
    gate = graph.add("Erfc", graph.add("Mul", graph.add("Neg", x), 0.5**0.5))
    graph.add("Mul", graph.add("Mul", 0.5, x), gate)
    expected = X / 2 * (1 + np.vectorize(math.erf)(X * 0.5**0.5))
    assert_close(compute(graph, x=X), [expected.astype(np.float32)])
    assert len(json.loads(triga("plan", saved(graph, tmp_path), "--json").stdout)["nodes"]) == 1


@pytest.mark.parametrize("channels", [2, 3, 15, 16])
@pytest.mark.parametrize("pixels", [15, 16, 53, 20_001])
def test_each_channel_has_its_own_number(channels, pixels):
    graph, image, row = Graph(), floats(pixels, channels), 3 + floats(channels) ** 2
    x = graph.input("x", image.shape)
    graph.add("RealDiv", graph.add("Sub", row, x), row)
    assert_close(compute(graph, x=image), [(row - image) / row])


def test_outputs_are_what_nothing_reads_in_any_order_of_nodes(tmp_path):
    graph = Graph()
    graph.add("Neg", "b", "^check", name="negated")
    graph.add("Assert", "unheard", "words", name="check")
    graph.add("Unheard", "a", name="unheard")
    graph.add("Const", name="words", dtype=dtype("string"))
    graph.add("TopKV2", "a:0", 1, name="top")
    graph.add("NoOp", name="init")
    graph.constant(1, name="spare")
    for name in ["a", "unused", "b"]:
        graph.input(name, [2])
    found = report(graph, tmp_path)
    assert names(found["inputs"]) == ["a", "b"]
    assert names(found["outputs"]) == ["negated", "top", "top:1"]


def test_any_tensor_goes_by_its_name_and_port(tmp_path):
    graph = Graph()
    parts = graph.add("Split", 0, graph.input("x", None), name="parts", num_split=2)
    graph.add("Sub", parts, f"{parts}:1", name="y")
    wanted = [word for name in ["parts:1", "parts:0", "y:0"] for word in ("--output", name)]
    got = run(saved(graph, tmp_path), {"x:0": X}, tmp_path, *wanted)
    assert_close(got, [X[1:], X[:1], X[:1] - X[1:]])
    assert_close(compute(graph, **{"x:0": X}), [X[:1] - X[1:]])


def test_empty_shape_meant_any_in_old_files():
    graph = Graph()
    graph.add("Neg", graph.input("x", []))
    with session_of(graph.encode(producer=21)) as session:
        assert_close(infer(session, {"x": X}), [-X])
    with pytest.raises(TrigaError):
        compute(graph, x=X)


def test_default_is_an_input_where_there_is_no_other():
    graph = Graph()
    declared = {"dtype": dtype("float32"), "shape": shape([-1, 3, 4])}
    graph.add("Neg", graph.add("PlaceholderWithDefault", 0 * X, name="x", **declared))
    assert_close(compute(graph, x=X), [-X])


def test_decoders_and_iterators_become_inputs(tmp_path):
    graph = Graph()
    file = graph.input("file", [], "string")
    graph.add("Identity", graph.add("DecodeJpeg", file, name="image", channels=3))
    sound = graph.add("DecodeWav", file, name="sound", desired_channels=1)
    graph.add("IdentityN", sound, f"{sound}:1")
    element = {"output_types": Raw(field(1, field(6, 1)))}
    element["output_shapes"] = Raw(field(1, field(7, dims([2]))))
    graph.add("Neg", graph.add("IteratorGetNext", graph.add("IteratorV2"), name="next", **element))
    inputs = report(graph, tmp_path)["inputs"]
    assert names(inputs) == ["image", "sound", "sound:1", "next"]
    assert [entry["type"] for entry in inputs] == ["uint8", "float32", "int32", "float32"]


@pytest.mark.parametrize(
    ("op", "declared", "x"),
    [("V2", [2, 3, 4], X), ("UpToV2", [3, 4], X), ("ManyV2", [], X[0, 0]), ("ManyV2", None, X)],
)
def test_what_leaves_a_queue_is_an_input(op, declared, x):
    graph = Graph()
    shapes = b"" if declared is None else field(7, dims(declared)) + field(7, dims([]))
    operands = [graph.add("FIFOQueueV2", shapes=Raw(field(1, shapes)))]
    operands += [] if op == "V2" else [graph.input("count", [], "int32")]
    types = Raw(field(1, field(6, 1) + field(6, 9)))
    taken = graph.add(f"QueueDequeue{op}", *operands, name="x", component_types=types)
    graph.add("Neg", taken)
    assert_close(compute(graph, x=x), [-x])


@pytest.mark.parametrize(("order", "layout"), [("NHWC", NHWC), ("NCHW", NCHW)])
def test_layout_of_inputs_and_outputs(order, layout):
    graph = Graph()
    x = graph.input("x", (IMAGE if layout == NHWC else first(IMAGE)).shape)
    window = {"strides": [1] * 4, "padding": "SAME", "data_format": order}
    x = graph.add("Conv2D", graph.add("Mul", x, 2.0), floats(1, 1, 4, 2), **window)
    graph.add("Relu", x, name="y")
    with model_of(graph.encode()) as model:
        for name in [b"x", b"y"]:
            value = lib.triga_graph_find(lib.triga_model_graph(model), name)
            assert lib.triga_value_layout(value) == layout


# Without models to give it, pytest would count the test as skipped.
if STORED := stored_models("tensorflow/*.pb"):

    @pytest.mark.parametrize("model", STORED, ids=lambda path: path.stem)
    def test_agrees_with_its_stored_outputs(model, tmp_path):
        check_stored(model, tmp_path)
