# SPDX-License-Identifier: MIT
"""Files that break ONNX's rules, but that ONNX Runtime runs."""

import numpy as np
import pytest
from onnx import ValueInfoProto, helper, numpy_helper

from forms import CUBE, IMAGE, Form
from harness import assert_close, floats, make_model, node, peer, refusal, save
from library import infer, session_of

WORDS = numpy_helper.from_array(np.array(["cat", "dog"]), "words")


def agree(model, inputs):
    with session_of(model.SerializeToString()) as session:
        assert_close(infer(session, inputs), peer(model).run(None, inputs))


def choice(*nodes, initializers=()):
    branch = helper.make_graph(nodes, "branch", [], [ValueInfoProto(name="z")], initializers)
    return node("If", "c", then_branch=branch, else_branch=branch)


@pytest.mark.parametrize(("length", "last"), [(2, 3), (400, 1)])
def test_the_last_initializer_of_a_name_counts(length, last):
    """Of large ones ONNX Runtime takes an earlier one, so those are copies here."""
    x = floats(length)
    model = make_model([node("Sum", "x a b")], {"x": x}, {"a": x + 1, "b": x + 2})
    model.graph.initializer.append(numpy_helper.from_array(x + last, "a"))
    agree(model, {"x": x})


@pytest.mark.parametrize(("first", "last"), [(11, 13), (13, 11)])
@pytest.mark.parametrize("domain", ["", "ai.onnx"])
def test_the_last_opset_counts(first, last, domain):
    model = make_model([node("Softmax", "x", axis=1)], {"x": CUBE}, opset=first)
    model.opset_import.add(domain=domain, version=last)
    agree(model, {"x": CUBE})


@pytest.mark.parametrize("listed", [False, True])
def test_strings_that_nothing_reads(listed):
    inner = choice(
        node("Neg", "x", "z"), initializers=[numpy_helper.from_array(np.array(["a"]), "s")]
    )
    model = make_model([inner], {"x": CUBE}, {"c": np.True_})
    model.graph.initializer.append(WORDS)
    if listed:
        model.graph.input.append(helper.make_tensor_value_info("words", WORDS.data_type, [2]))
    agree(model, {"x": CUBE})


@pytest.mark.parametrize(
    ("reader", "output"),
    [
        (node("Shape", "words"), "y"),
        (choice(node("Shape", "words", "z")), "y"),
        (node("Not", "c"), "words"),
    ],
)
def test_strings_that_are_read_are_refused(reader, output, tmp_path):
    model = make_model([reader], {}, {"c": np.True_}, output)
    model.graph.initializer.append(WORDS)
    assert '"words": the element type string is not' in refusal(save(model, tmp_path))


@pytest.mark.parametrize("auto_pad", ["VALID", "SAME_UPPER", "SAME_LOWER"])
@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_auto_pad_overrides_the_pads_of_a_pool(op, auto_pad):
    counting = {"count_include_pad": 1} if op == "AveragePool" else {}
    window = {"kernel_shape": [3, 3], "strides": [1, 2], "pads": [2, 0, 1, 2]}
    form = Form(op, 19, IMAGE, auto_pad=auto_pad, **window, **counting)
    agree(form.model(), form.inputs)
