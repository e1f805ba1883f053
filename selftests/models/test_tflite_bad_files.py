# SPDX-License-Identifier: MIT
"""TFLite files that must be refused, with a message that names the cause."""

import contextlib
import random
import struct

import numpy as np
import pytest

from harness import floats, make_model, node, refusal, save, triga
from library import TrigaError, model_of
from tflite_files import (
    SIGN_BIT,
    Graph,
    Model,
    fixed,
    given,
    i32,
    options,
    result,
    scaled,
)
from tflite_forms import BOXES, DETECTOR, IMAGE, Form, X, f32
from tflite_graphs import GRAPHS, ROWS, call, described, detector, function, level, scatter, sparse
from tflite_schema import table


def one(op: str, *inputs: object, o: object = None, out: list | None = None) -> Model:
    return Form(op, inputs, out or [result()], o).model()


def changed(model: Model, path: str, value: object) -> Model:
    """`path` leads through the model's tables, as in "subgraphs.0.inputs"."""
    *steps, last = path.split(".")
    place = model.table
    for step in steps:
        place = place[int(step)] if step.isdigit() else getattr(place, step)
    setattr(place, last, value)
    return model


def nested(depth: int, calls: int) -> Model:
    """Each subgraph calls the next `calls` times."""
    model = Model()
    inner = function(model, "SIN")
    for graph in [*(Graph(model) for _ in range(depth)), model.main]:
        x = graph.add(given(X))
        for _ in range(calls):
            x = call(graph, inner, x)
        inner = graph.give(x).index
    return model


def recursive() -> Model:
    model = Model()
    model.main.give(call(model.main, 0, given(X)))
    return model


def assignment_in_branch() -> Model:
    model = GRAPHS["variables"]()
    settings = options("If", thenSubgraphIndex=1, elseSubgraphIndex=1)
    model.main.many("IF", [given([True])], [], settings)
    return model


def plus(*inputs: object) -> Model:
    return one("ADD", given(X), *inputs, o=options("Add"))


NODE = "subgraphs.0.operators.0"
BYTES = np.zeros((3, 4), np.int8)
SOFT = [given(BOXES), given(floats(40)), i32(3), f32(0.5), f32(0), given(f32(0.5))]
BAD = {
    "version is 2": changed(plus(X), "version", 2),
    "no subgraph 0": changed(plus(X), "subgraphs", []),
    "has no outputs": changed(plus(X), "subgraphs.0.outputs", []),
    "listed twice": changed(plus(X), "subgraphs.0.inputs", [0, 0]),
    "no tensor 99": changed(plus(X), f"{NODE}.inputs", [0, 99]),
    "no tensor -2": changed(plus(X), f"{NODE}.outputs", [-2]),
    "op code 7": changed(plus(X), f"{NODE}.opcodeIndex", 7),
    "builtin op 9999": changed(plus(X), "operatorCodes.0.builtinCode", 9999),
    'tensor 2 "t2": .*no earlier node computes it': changed(plus(X), f"{NODE}.inputs", [0, 2]),
    "no buffer 50": plus(fixed(X, buffer=50)),
    "go past the end": changed(changed(plus(X), "buffers.1.offset", 64), "buffers.1.size", 2**63),
    "96 bytes of data do not fill": plus(fixed(X, shape=[2**31 - 1] * 8)),
    "rank is 9": plus(fixed(X, shape=[1] * 9)),
    "data in another file": plus(fixed(X, externalBuffer=1)),
    r'node "t1" \(ADD\): input 1 is missing': plus(),
    "no input 2": plus(X, X),
    "output 1 is not supported": one("ABS", given(X), out=[result(), result()]),
    "declared as int32, but comes out as float32": one("ABS", given(X), out=[result(np.int32)]),
    'input "t0": string tensors': one("ABS", given(X, type=5)),
    "complex numbers": one("ABS", given(X.astype(np.complex64))),
    "activation 5": one("ADD", given(X), X, o=options("Add", fusedActivationFunction=SIGN_BIT)),
    "stride, dilation or size is 0": one("CONV_2D", given(IMAGE), floats(1, 1, 1, 4)),
    "shuffled": one(
        "FULLY_CONNECTED", given(X), X[0], o=options("FullyConnected", weightsFormat=1)
    ),
    "field 5 of its options": one(
        "FULLY_CONNECTED", given(X), X[0], o=options("FullyConnected", quantSpec=[1])
    ),
    "has no scale": one("FULLY_CONNECTED", given(X), BYTES),
    "2 scales": one("DEQUANTIZE", given(BYTES, **scaled([1, 2]))),
    "zero point 200": one("DEQUANTIZE", given(BYTES, **scaled(1, 200))),
    "custom or multi-axis": one(
        "DEQUANTIZE", given(BYTES, quantization=table("QuantizationParameters", detailsType=1))
    ),
    "options say 2000000000": one("UNPACK", given(X), o=options("Unpack", num=2 * 10**9)),
    "seeds": one("RANDOM_UNIFORM", given(i32([2])), o=options("Random", seed=1)),
    "sigma must be a constant": one("NON_MAX_SUPPRESSION_V5", *SOFT),
    "version 1 of this op": one("TransformLandmarks", given(X), floats(4, 4)),
    'option "colour"': detector(DETECTOR | {"colour": 1}),
    'option "num_classes" is missing, or no number': detector(DETECTOR | {"num_classes": "3"}),
    "do not fit 7 classes": detector(DETECTOR | {"num_classes": 7}),
    "no FlexBuffers map": detector(b"\xff" * 9),
    "its body must be": scatter("POW"),
    "sparse layout": sparse(ROWS, [0, 1], [], 4),
    "does not fit": sparse([level(4), level(0, [0, 1, 1, 1, 1], [6])], [0, 1], [], 1),
    "its shape and data": sparse(ROWS, [0, 0], [], 5),
    "subgraph 0 uses itself": recursive(),
    "nested past the limit of 32": nested(40, 1),
    "over and over": nested(20, 3),
    "cannot be written in a branch": assignment_in_branch(),
}


@pytest.mark.parametrize("words", BAD)
def test_refusal(words):
    with pytest.raises(TrigaError, match=words), model_of(bytes(BAD[words])):
        pass


def test_unsupported_ops_are_listed_with_those_of_subgraphs(tmp_path):
    model = Model()
    function(model, "FlexErf")
    model.main.give(model.main.op("SKIP_GRAM", model.main.op("SKIP_GRAM", given(X))))
    path = tmp_path / "odd.tflite"
    path.write_bytes(bytes(model))
    assert 'SKIP_GRAM (2 nodes, first "t1"), FlexErf (node "t1")' in refusal(path)


def test_other_formats_have_no_signatures(tmp_path):
    path = save(make_model([node("Abs", "x")], {"x": X}), tmp_path)
    assert "the format onnx has none" in triga("inspect", path, "--signature", "a").stderr


def test_every_cut_is_refused():
    """The last bytes may be padding."""
    data = bytes(plus(X))
    for length in range(8, len(data) - 4):
        with pytest.raises(TrigaError, match="truncated"), model_of(data[:length]):
            pass


def test_damaged_files_open_or_fail_with_a_message():
    choices, failures = random.Random(7), 0
    sources = [described(), bytes(detector(DETECTOR))]
    sources += [bytes(GRAPHS[name]()) for name in ("4 trips", "sparse blocks", "variables")]
    for source in sources * 300:
        data = bytearray(source)
        word = choices.choice([0, 1, 2, 64, 2**31 - 1, 2**32 - 1, choices.getrandbits(32)])
        struct.pack_into("<I", data, choices.randrange(2, len(data) // 4) * 4, word)
        failures += 1
        with contextlib.suppress(TrigaError), model_of(bytes(data)):
            failures -= 1
    assert 0 < failures < 1500
