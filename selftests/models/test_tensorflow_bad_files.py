# SPDX-License-Identifier: MIT
"""GraphDefs that are cut, damaged, not frozen or against TensorFlow's rules."""

import random
from contextlib import suppress

import pytest

import graphdef_flows as flows
from graphdef import Graph, callee, dtype, field, tensor
from graphdef_cases import IMAGE, X, floats, ints
from harness import assert_close, refusal
from library import TrigaError, infer, model_of, session_of

WINDOW = {"strides": [1] * 4, "padding": "SAME"}


def failure_of(data):
    with pytest.raises(TrigaError) as caught, model_of(data):
        pass
    return str(caught.value)


def one_node(op, *inputs, declared=IMAGE.shape, **attributes):
    graph = Graph()
    graph.input("x", declared)
    graph.add(op, *inputs, name="y", **attributes)
    return graph.encode()


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "words"),
    [
        ("Relu", ["z"], {}, 'input "z" is not in the graph'),
        ("Relu", ["x:a"], {}, 'input "x:a" is not in the graph'),
        ("Relu", ["x", "x"], {}, "2 inputs, but takes 1"),
        ("Relu", ["^x", "x"], {}, "follows a control input"),
        ("Relu", ["x"], {"slope": 1.0}, 'attribute "slope" is not supported'),
        ("AddV2", ["x"], {}, "input 1 is missing"),
        ("Switch", ["x"], {}, "1 inputs, but needs 2"),
        ("Merge", ["x", "x"], {}, "no Switch decides"),
        ("Exit", ["x"], {}, "must follow a Switch"),
        ("LeakyRelu", ["x"], {"alpha": "much"}, '"alpha" has the wrong type'),
        ("Conv2D", ["x", floats(1, 1, 3, 2)], WINDOW, "3 input channels"),
        ("Conv2D", ["x", floats(1, 1, 4, 2)], {**WINDOW, "padding": "FULL"}, '"FULL" is not'),
        ("MaxPool", ["x"], {**WINDOW, "ksize": [1, 1, 1, 2]}, "or the channels is not supported"),
        ("MaxPool", ["x"], {**WINDOW, "ksize": [1, 0, 1, 1]}, '"ksize" holds 0'),
        ("Slice", ["x", [0, 5, 0, 0], [1, 2, 1, 1]], {}, "cannot be reshaped"),
        ("Split", [1, "x"], {"num_split": 4}, "length 6, but needs 4"),
        ("Unpack", ["x"], {"num": 1 << 30}, "from 0 to 65536 outputs"),
        ("Pad", ["x", [[0, -1]] * 4], {}, "negative"),
        ("StridedSlice", ["x", [0] * 5, [1] * 5, [1] * 5], {}, "slices 5 axes"),
        ("PartitionedCall", ["x"], {"f": callee("f")}, 'function "f" is not in the file'),
    ],
)
def test_bad_node_is_named(op, inputs, attributes, words):
    message = failure_of(one_node(op, *inputs, **attributes))
    assert f'node "y" ({op}): ' in message
    assert words in message


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (tensor("float32", [3], field(4, bytes(8))), "takes 12 bytes, but the tensor has 8"),
        (tensor("float32", [1 << 40], b""), "past the limit"),
        (tensor("float32", [-2], b""), "a dimension is -2"),
        (tensor("float32", [1] * 9, b""), "rank is 9"),
    ],
)
def test_bad_constant(value, words):
    graph = Graph()
    graph.add("Neg", graph.add("Const", value=value))
    assert words in failure_of(graph.encode())


def test_all_unsupported_ops_are_listed_with_those_of_functions():
    graph, body = Graph(), Graph(True)
    function = graph.define("f", "x", body, body.add("Cholesky", "x", name="inner"))
    x = graph.add("StringToNumber", graph.input("text", [1], "string"), name="parse")
    x = graph.add("Qr", graph.add("Qr", x, name="first"))
    graph.add("PartitionedCall", x, f=function)
    assert failure_of(graph.encode()).endswith(
        'unsupported ops: Placeholder of type string (node "text"), StringToNumber (node "parse"), '
        'Qr (2 nodes, first "first"), Cholesky (node "inner")'
    )


@pytest.mark.parametrize("op", ["VariableV2", "ReadVariableOp"])
def test_graph_that_is_not_frozen(op):
    graph = Graph()
    handles = [graph.input("handle", [], "resource")] if op == "ReadVariableOp" else []
    graph.add("Mul", graph.input("x", [1]), graph.add(op, *handles, dtype=dtype("float32")))
    assert "not frozen" in failure_of(graph.encode())


@pytest.mark.parametrize("start", ["", "\ufeff# a graph\r\n\t"])
def test_graph_as_text(start, tmp_path):
    path = tmp_path / "graph.pbtxt"
    path.write_text(start + 'node {\r\n  name: "x"\r\n  op: "Placeholder"\r\n}\r\n')
    assert "a GraphDef as text" in refusal(path)


def test_cycle():
    graph = Graph()
    graph.add("Neg", graph.add("Neg", graph.add("Neg", "b", name="a"), name="b"))
    assert "cycle" in failure_of(graph.encode())


def test_two_nodes_of_one_name():
    graph = Graph()
    graph.add("Neg", graph.input("x", [1]), name="x")
    assert 'two nodes are called "x"' in failure_of(graph.encode())


def test_output_that_is_not_there():
    assert 'node "x" (Placeholder): output 3 is read' in failure_of(one_node("Neg", "x:3"))


def calls(depth, width, last=None):
    """Functions of which each calls the next `width` times."""
    graph = Graph()
    for level in range(depth):
        body, x = Graph(True), "x"
        inner = f"f{level + 1}" if level + 1 < depth else last
        for _ in range(width if inner else 0):
            x = body.add("PartitionedCall", x, f=callee(inner))
        graph.define(f"f{level}", "x", body, x)
    graph.add("PartitionedCall", graph.input("x", [1]), f=callee("f0"))
    return graph.encode()


def test_calls_are_bounded():
    assert 'function "f0" calls itself' in failure_of(calls(3, 1, "f0"))
    assert "nest deeper than the limit of 64" in failure_of(calls(100, 1))
    assert "the limit for a file of its size" in failure_of(calls(40, 2))


def test_long_chain_needs_no_deep_stack():
    graph = Graph()
    x = graph.input("x", None)
    for _ in range(30_000):
        x = graph.add("Identity", x)
    graph.nodes.reverse()
    with session_of(graph.encode()) as session:
        assert_close(infer(session, {"x": X}), [X])


@pytest.mark.parametrize("index", [-1, 2])
def test_index_out_of_range_fails_the_run(index):
    graph = Graph()
    graph.add("GatherV2", X, graph.input("i", [1], "int32"), 0)
    words = f"index {index} is out of range"
    with session_of(graph.encode()) as session, pytest.raises(TrigaError, match=words):
        infer(session, {"i": ints([index])})


def test_cut_inside_a_node_is_called_a_truncation():
    graph = flows.switched()
    data, whole = graph.encode(), [0]
    for node in graph.nodes:
        whole.append(whole[-1] + len(field(1, node)))
    for length in set(range(12, whole[-1])) - set(whole):
        assert "truncated" in failure_of(data[:length]), length


def test_damage_is_refused_or_harmless():
    chance, refused = random.Random(0), 0
    for graph in [flows.switched(), flows.framed(), flows.functional(), flows.chosen("Case")]:
        for _ in range(300):
            data = bytearray(graph.encode())
            data[chance.randrange(len(data))] ^= 1 << chance.randrange(7)
            refused += 1
            with suppress(TrigaError), model_of(bytes(data)):
                refused -= 1
    assert refused > 600
