# SPDX-License-Identifier: MIT
"""Ranks that are not declared, tensors without elements, and indices that are out of range."""

import numpy as np
import pytest

from forms import CUBE, FORMS, IMAGE, MATRIX, Fed, Form
from harness import assert_close, floats, ints, make_model, node, peer
from library import TrigaError, infer, session_of
from rare_forms import RARE_FORMS, REQUANTISED


def results(model, inputs):
    with session_of(model.SerializeToString()) as session:
        return infer(session, inputs)


def without_ranks(model):
    model.graph.input[0].type.tensor_type.ClearField("shape")
    return model


STANDARD = [
    form
    for form in [*FORMS, *RARE_FORMS]
    if form.inputs and not form.node.domain and form not in REQUANTISED
    if form.node.op_type not in ("AffineGrid", "Col2Im")
]


@pytest.mark.parametrize("form", STANDARD, ids=lambda form: form.name)
def test_the_first_input_needs_no_declared_rank(form):
    expected = peer(form.model()).run(None, form.inputs)
    assert_close(results(without_ranks(form.model()), form.inputs), expected)


def test_one_session_follows_a_squeeze_to_each_rank():
    nodes = [
        node("Squeeze", "x", "s"),
        node("MatMul", "s w", "p"),
        node("Split", "p", "y z", axis=-1),
    ]
    model = make_model(nodes, {"x": CUBE}, {"w": floats(5, 6)}, "y z", dynamic=True)
    with session_of(model.SerializeToString()) as session:
        for shape in [(1, 1, 5), (3, 1, 5), (2, 3, 5), (1, 1, 5)]:
            x = floats(*shape)
            assert_close(infer(session, {"x": x}), np.split(x.squeeze() @ floats(5, 6), 2, -1))


def test_a_rank_that_does_not_suit_the_op_fails_the_run():
    model = without_ranks(Form("GlobalMaxPool", 13, IMAGE).model())
    with pytest.raises(TrigaError, match=r"GlobalMaxPool\): input 0 needs a rank from 2 to 6"):
        results(model, {"x0": floats(3)})


@pytest.mark.parametrize(
    "form",
    [
        Form("Tile", 13, MATRIX, Fed(ints(2, 3))),
        Form("Split", 13, MATRIX, Fed(ints(1, 2)), outputs="y z"),
    ],
    ids=lambda form: form.name,
)
def test_an_operand_needs_no_declared_length(form):
    model = form.model(dynamic=True)
    assert_close(results(model, form.inputs), peer(model).run(None, form.inputs))


def test_a_head_that_finds_nothing_gives_empty_outputs():
    nodes = [
        node("Compress", "x keep", "some", axis=0),
        node("Conv", "some w", "c", pads=[1] * 4),
        node("MaxPool", "c", "p", kernel_shape=[2, 2]),
        node("GlobalAveragePool", "p", "g"),
        node("Flatten", "g", "f"),
        node("Gemm", "f m", "scores"),
        node("Softmax", "scores"),
        node("Concat", "y m", "z", axis=0),
        node("ReduceSum", "y", "sum"),
    ]
    constants = {"w": floats(3, 4, 3, 3), "m": floats(3, 7)}
    model = make_model(nodes, {"x": IMAGE, "keep": ints(1, 0) > 0}, constants, "y z sum")
    with session_of(model.SerializeToString()) as session:
        for keep in [ints(1, 0), ints(0, 0), ints(1, 1)]:
            inputs = {"x": IMAGE, "keep": keep > 0}
            empty = [floats(0, 7), constants["m"], np.zeros((1, 1), np.float32)]
            expected = peer(model).run(None, inputs) if keep.any() else empty
            assert_close(infer(session, inputs), expected)


@pytest.mark.parametrize("index", [3, -4, 2**32, -(2**63)])
@pytest.mark.parametrize(
    ("op", "shape", "more"),
    [
        ("Gather", (2,), []),
        ("GatherElements", (1, 4), []),
        ("GatherND", (2, 1), []),
        ("ScatterElements", (1, 4), [floats(1, 4)]),
        ("ScatterND", (1, 1), [floats(1, 4)]),
    ],
)
def test_an_index_out_of_range_fails_that_run_alone(op, shape, more, index):
    form = Form(op, 16, MATRIX, Fed(np.full(shape, 2)), *more)
    with session_of(form.model().SerializeToString()) as session:
        with pytest.raises(TrigaError, match=rf"\({op}\): index {index} is out of range"):
            infer(session, {**form.inputs, "x1": np.full(shape, index)})
        assert_close(infer(session, form.inputs), peer(form.model()).run(None, form.inputs))
