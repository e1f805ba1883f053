# SPDX-License-Identifier: MIT
"""RNN, GRU and LSTM beside ONNX Runtime. Each test has all the forms of a cell in one model."""

import numpy as np
import pytest

from harness import attempt, check, floats, make_model, node, peer, refusal, save

STEPS, BATCH, WIDTH, UNITS = 5, 4, 3, 7
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
BOTH = {"direction": "bidirectional"}

# The optional inputs of a form, and its attributes.
SHARED = [
    ("", {}),
    ("bias", {"direction": "reverse"}),
    ("bias lengths state", BOTH),
    ("lengths", {"direction": "reverse"}),
    ("bias state", {"clip": 0.4}),
]
FORMS = {
    "RNN": [
        ("bias", {"activations": ["Relu", "Softsign"], **BOTH}),
        ("", {"activations": ["ScaledTanh"], "activation_alpha": [2.0], "activation_beta": [0.3]}),
        ("", {"activations": ["Affine"], "activation_alpha": [0.5], "activation_beta": [0.1]}),
    ],
    "GRU": [
        ("bias lengths state", {"linear_before_reset": 1, **BOTH}),
        ("bias", {"linear_before_reset": 1, "clip": 0.4}),
        ("bias", {"activations": ["HardSigmoid", "LeakyRelu"], "activation_alpha": [0.3, 0.1]}),
        ("", {"activations": ["Sigmoid", "ThresholdedRelu"], "activation_alpha": [0.2]}),
    ],
    "LSTM": [
        ("bias lengths state memory peepholes", BOTH),
        ("bias memory peepholes", {"input_forget": 1}),
        ("bias state memory peepholes", {"clip": 0.4}),
        ("bias", {"activations": ["HardSigmoid", "Elu", "Softplus"]}),
        ("", {"activations": ["Sigmoid", "Tanh", "Tanh", "Sigmoid", "Relu", "Softsign"], **BOTH}),
    ],
}


def layer(op, index, given, attributes):
    """A node, and the arrays of its inputs but the first."""
    ways = 2 if attributes.get("direction") == "bidirectional" else 1
    rows = GATES[op] * UNITS
    arrays = {
        "w": floats(ways, rows, WIDTH, seed=index) / 2,
        "r": floats(ways, rows, UNITS, seed=index) / 3,
        "bias": floats(ways, 2 * rows, seed=index) / 2,
        "lengths": np.array([STEPS, 2, 0, 1], np.int32),
        "state": floats(ways, BATCH, UNITS, seed=1),
        "memory": floats(ways, BATCH, UNITS, seed=2),
        "peepholes": floats(ways, 3 * UNITS, seed=index),
    }
    names = {kind: f"{kind}{index}" for kind in ["w", "r", *given.split()]}
    inputs = " ".join(["x", *(names.get(kind, "_") for kind in arrays)]).rstrip(" _")
    outputs = f"y{index} h{index}" + f" c{index}" * (op == "LSTM")
    made = node(op, inputs, outputs, hidden_size=UNITS, **attributes)
    return made, {name: arrays[kind] for kind, name in names.items()}


def model_of(op, forms, fed=("lengths", "state"), dynamic=False, layout=0):
    nodes, inputs, constants = [], {"x": floats(STEPS, BATCH, WIDTH)}, {}
    for index, (given, attributes) in enumerate(forms):
        made, arrays = layer(op, index, given, {**attributes, "layout": layout})
        nodes.append(made)
        for name, array in arrays.items():
            (inputs if name.rstrip("0123456789") in fed else constants)[name] = array
    for name in inputs:
        if layout and name.startswith(("x", "state", "memory")):
            inputs[name] = inputs[name].swapaxes(0, 1).copy()
    outputs = " ".join(name for made in nodes for name in made.output)
    return make_model(nodes, inputs, constants, outputs, dynamic=dynamic), inputs


@pytest.mark.parametrize("op", GATES)
def test_forms(tmp_path, op):
    check(*model_of(op, SHARED + FORMS[op]), tmp_path)


@pytest.mark.parametrize("op", GATES)
def test_weights_and_sizes_that_come_at_run_time(tmp_path, op):
    fed = ("w", "r", "bias", "lengths", "state", "memory", "peepholes")
    check(*model_of(op, [SHARED[2], FORMS[op][0]], fed, dynamic=True), tmp_path)


@pytest.mark.parametrize("op", GATES)
def test_batch_first_is_the_usual_layout_transposed(tmp_path, op):
    forms, fed = [SHARED[1], SHARED[2], FORMS[op][0]], ("state", "memory")
    usual, inputs = model_of(op, forms, fed)
    expected = [np.moveaxis(y, -2, 0) for y in peer(usual).run(None, inputs)]
    check(*model_of(op, forms, fed, layout=1), tmp_path, expected)


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_a_length_beyond_the_steps_fails_the_run(tmp_path, device):
    model, inputs = model_of("GRU", [("lengths", {})])
    inputs["lengths0"][1] = STEPS + 1
    done = attempt(save(model, tmp_path), inputs, tmp_path, "--devices", device)
    assert done.returncode == 1
    assert "(GRU): a sequence's length is 6, but must be from 0 to 5" in done.stderr


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"activations": ["Sigmoid", "Swish"]}, 'the activation "Swish" is not supported'),
        ({"activations": ["Sigmoid"]}, "it has 1 activations, but needs 2"),
        ({"activations": ["Sigmoid", "Affine"]}, "Affine lacks its alpha or beta"),
        ({"clip": -1.0}, "must be positive"),
        ({"direction": "sideways"}, '"sideways" is not supported'),
    ],
)
def test_bad_attributes(tmp_path, attributes, message):
    assert message in refusal(save(model_of("GRU", [("", attributes)])[0], tmp_path))


def test_weights_of_another_cell_are_refused(tmp_path):
    model, _ = model_of("GRU", [("", {})])
    model.graph.node[0].op_type = "LSTM"
    assert "the tensor of terms" in refusal(save(model, tmp_path))
