# SPDX-License-Identifier: MIT
"""Files of few nodes that expand to billions, each padded to the size of a model with weights."""

from collections.abc import Callable

from onnx import ModelProto, NodeProto, TensorProto, helper

from chains import SHAPE, Flat, attribute, field

DEPTH = 30
SQUARE = helper.make_tensor("square", TensorProto.FLOAT, [32, 32], [1.0] * 1024)
PADDING = " " * (32 << 20)


def onnx_calls(*last: NodeProto) -> bytes:
    """Each function calls the next twice."""
    opsets = [helper.make_opsetid("", 19), helper.make_opsetid("own", 1)]
    model = ModelProto(ir_version=9, opset_import=opsets, doc_string=PADDING)
    body = list(last)
    for name in (f"f{depth}" for depth in range(DEPTH)):
        model.functions.append(helper.make_function("own", name, ["x", "s"], ["y"], body, opsets))
        body = [helper.make_node(name, [a, "s"], [b], domain="own") for a, b in ("xt", "ty")]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 4) for name in "xy")
    sizes = helper.make_tensor_value_info("s", TensorProto.INT64, [4])
    model.graph.CopyFrom(helper.make_graph(body, "calls", [x, sizes], [y]))
    return bytes(model.SerializeToString())


def tensorflow_calls() -> bytes:
    def call(name: bytes, source: bytes, depth: int) -> bytes:
        node = field(1, name) + field(2, b"PartitionedCall" if depth else b"Tanh")
        callee = attribute(b"f", field(10, field(1, b"f%d" % depth)))
        return node + field(3, source) + (callee if depth else b"")

    functions = b""
    for depth in range(DEPTH):
        arguments = field(2, field(1, b"x") + b"\x18\x01") + field(3, field(1, b"y") + b"\x18\x01")
        port = b":output:0" if depth else b":y:0"
        nodes = field(3, call(b"a", b"x", depth)) + field(3, call(b"b", b"a" + port, depth))
        result = field(4, field(1, b"y") + field(2, b"b" + port))
        functions += field(1, field(1, field(1, b"f%d" % (depth + 1)) + arguments) + nodes + result)
    first = field(1, b"x") + field(2, b"Placeholder") + attribute(b"dtype", b"\x30\x01")
    first += attribute(b"shape", field(7, field(2, b"\x08\x04")))
    first += attribute(b"_note", field(2, PADDING.encode()))
    return field(1, first) + field(1, call(b"y", b"x", DEPTH)) + field(2, functions)


def tflite_branches() -> bytes:
    """Both branches of each IF are the next subgraph."""
    flat, if_op, if_options, boolean = Flat(), 118, 92, 6
    padding = flat.table({0: flat.text(PADDING)})
    graphs = []
    for depth in range(DEPTH + 1):
        flag = flat.table({0: flat.ints([1]), 3: flat.text("flag")}, {1: boolean})
        tensors = [flag, *(flat.table({0: flat.ints(SHAPE), 3: flat.text(n)}) for n in "xy")]
        branches = flat.table({}, {0: depth + 1, 1: depth + 1})
        op = flat.table({1: flat.ints([0, 0, 1]), 2: flat.ints([2]), 4: branches}, {3: if_options})
        ops = [op] if depth < DEPTH else []
        parts = [flat.vector(tensors), flat.ints([0, 1]), flat.ints([1 + len(ops)])]
        graphs.append(flat.table(dict(enumerate([*parts, flat.vector(ops)]))))
    codes = flat.vector([flat.table({}, {0: if_op, 3: if_op})])
    root = {1: codes, 2: flat.vector(graphs), 4: flat.vector([flat.table({}), padding])}
    return flat.finish(flat.table(root, {0: 3}), b"TFL3")


EXPANDING: dict[str, Callable[[], bytes]] = {
    "onnx, functions of Tanh": lambda: onnx_calls(helper.make_node("Tanh", ["x"], ["y"])),
    "onnx, functions of Resize": lambda: onnx_calls(
        helper.make_node("Resize", ["x", "", "", "s"], ["y"], mode="cubic", antialias=1)
    ),
    "onnx, functions that fold": lambda: onnx_calls(
        helper.make_node("Constant", [], ["c"], value=SQUARE),
        helper.make_node("MatMul", ["c", "c"], ["y"]),
    ),
    "tensorflow, functions": tensorflow_calls,
    "tflite, branches": tflite_branches,
}
