# SPDX-License-Identifier: MIT
"""GraphDefs with branches, loops and functions. The input is "x", and the output "y"."""

import numpy as np

from graphdef import Graph, callees, dtype, field, shape, tensor


def switched(predicate: str = "fed") -> Graph:
    """x * 2 if the predicate holds, else x[:1] + 1. It is "fed", or the default "on" or "off"."""
    graph = Graph()
    x = graph.input("x", [3])
    if predicate == "fed":
        truth = graph.add("Greater", graph.add("Sum", x, [0]), 0.0)
    else:
        truth = graph.add("PlaceholderWithDefault", predicate == "on", shape=shape([]))
    pivot = graph.add("Switch", truth, truth)
    switch = graph.add("Switch", x, graph.add("Identity", truth))
    two = graph.constant(2.0, "^" + graph.add("Identity", f"{pivot}:1"))
    yes = graph.add("Mul", f"{switch}:1", two)
    no = graph.add("AddV2", graph.add("Slice", switch, [0], [1]), 1.0)
    graph.add("Merge", no, yes, name="y")
    return graph


def framed() -> Graph:
    """The running sums of the rows of x, by a loop of TensorFlow 1 over TensorArrays."""
    graph = Graph()
    x = graph.input("x", [-1, 2])
    count = graph.add("StridedSlice", graph.add("Shape", x), [0], [1], [1], shrink_axis_mask=1)
    rows = graph.add("Range", 0, count, 1)
    source, sink = (graph.add("TensorArrayV3", count, dtype=dtype("float32")) for _ in range(2))
    filled = graph.add("TensorArrayScatterV3", source, rows, x, f"{source}:1")

    def enter(value: object, constant: bool = True) -> str:
        return graph.add("Enter", value, frame_name="loop", is_constant=constant)

    firsts = [0, np.zeros(2, np.float32), f"{sink}:1"]
    merges = [graph.add("Merge", enter(each, False), f"next{i}") for i, each in enumerate(firsts)]
    going = graph.add("LoopCond", graph.add("Less", merges[0], enter(count)))
    switches = [graph.add("Switch", merge, going) for merge in merges]
    step, total, flow = (graph.add("Identity", f"{switch}:1") for switch in switches)
    row = graph.add("TensorArrayReadV3", enter(source), step, enter(filled))
    total = graph.add("AddV2", total, row)
    flow = graph.add("TensorArrayWriteV3", enter(sink), step, total, flow)
    step = graph.add("AddV2", step, graph.constant(1, f"^{step}"))
    for i, value in enumerate([step, total, flow]):
        graph.add("NextIteration", value, name=f"next{i}")
    graph.add("TensorArrayGatherV3", sink, rows, graph.add("Exit", switches[2]), name="y")
    return graph


def functional() -> Graph:
    """The powers 1 to 3 of x, stacked: a While over a TensorList, in a call."""
    graph, test, step, outer = Graph(), Graph(True), Graph(True), Graph(True)
    condition = graph.define("test", "i power list x", test, test.add("Less", "i", 3))
    power = step.add("Mul", "power", "x")
    results = [step.add("AddV2", "i", 1), power, step.add("TensorListSetItem", "list", "i", power)]
    body = graph.define("step", "i power list x", step, *results, step.add("Identity", "x"))
    empty = outer.add("TensorListReserve", -1, 3, element_dtype=dtype("float32"))
    outer.add(
        "While", 0, outer.add("OnesLike", "x"), empty, "x", name="w", cond=condition, body=body
    )
    powers = graph.define("powers", "x", outer, outer.add("TensorListStack", "w:output:2", -1))
    graph.add("PartitionedCall", graph.input("x", [3]), name="y", f=powers)
    return graph


def ragged_array() -> Graph:
    """For each row of x, its positive numbers as a column; joined, by a loop of TensorFlow 1."""
    graph = Graph()
    x = graph.input("x", [3, 4])
    array = graph.add("TensorArrayV3", 0, dtype=dtype("float32"), dynamic_size=True)

    def enter(value: object, constant: bool = True) -> str:
        return graph.add("Enter", value, frame_name="loop", is_constant=constant)

    firsts = [0, f"{array}:1"]
    merges = [graph.add("Merge", enter(each, False), f"next{i}") for i, each in enumerate(firsts)]
    going = graph.add("LoopCond", graph.add("Less", merges[0], enter(3)))
    step, flow = (graph.add("Switch", merge, going) for merge in merges)
    row = graph.add("Gather", enter(x), f"{step}:1")
    found = graph.add("Gather", row, graph.add("Where", graph.add("Greater", row, 0.0)))
    written = graph.add("TensorArrayWriteV3", enter(array), f"{step}:1", found, f"{flow}:1")
    graph.add("NextIteration", graph.add("AddV2", f"{step}:1", 1), name="next0")
    graph.add("NextIteration", written, name="next1")
    graph.add("TensorArrayConcatV3", array, graph.add("Exit", flow), name="y")
    return graph


def ragged_list() -> Graph:
    """x[:0], x[:1] and x[:2], pushed by a While. It gives them joined, their lengths, and one."""
    graph, test, step = Graph(), Graph(True), Graph(True)
    condition = graph.define("test", "i list x", test, test.add("Less", "i", 3))
    part = step.add("Gather", "x", step.add("Range", 0, "i", 1))
    results = [step.add("AddV2", "i", 1), step.add("TensorListPushBack", "list", part)]
    body = graph.define("step", "i list x", step, *results, step.add("Identity", "x"))
    empty = graph.add("EmptyTensorList", -1, -1, element_dtype=dtype("float32"))
    loop = graph.add("While", 0, empty, graph.input("x", [3, 4]), cond=condition, body=body)
    joined = graph.add("TensorListConcat", f"{loop}:1")
    one = graph.add("TensorListGetItem", f"{loop}:1", 1, -1)
    graph.add("IdentityN", joined, f"{joined}:1", one, name="y")
    return graph


def chosen(op: str) -> Graph:
    """By `op` on the input "which": -x, the places of the two largest, or x * x."""
    graph, negate, rank, square = Graph(), Graph(True), Graph(True), Graph(True)
    x, which = graph.input("x", [3]), graph.input("which", [], "int32")
    no = graph.define("negate", "x", negate, negate.add("Neg", "x"))
    rank.add("TopKV2", "x", 2, name="top")
    yes = graph.define("rank", "x", rank, rank.add("Cast", "top:indices:0", DstT=dtype("float32")))
    graph.define("square", "x", square, square.add("Square", "x"))
    if op == "If":
        graph.add(op, which, x, name="y", then_branch=yes, else_branch=no)
    elif op == "_SwitchN":
        way = graph.add(op, x, which, num_outs=3)
        places = graph.add("Cast", graph.add("TopKV2", f"{way}:1", 2) + ":1", DstT=dtype("float32"))
        graph.add("Merge", graph.add("Neg", way), places, graph.add("Square", f"{way}:2"), name="y")
    else:
        graph.add(op, which, x, name="y", branches=callees("negate", "rank", "square"))
    return graph


def filtered(factors: np.ndarray) -> Graph:
    """x [2, 3, 4] with its spectrum at length 6 multiplied by `factors`, and cut to two rows."""
    graph = Graph()
    given = tensor("complex64", factors.shape, field(9, factors.tobytes()))
    spectrum = graph.add("RFFT", graph.input("x", [2, 3, 4]), [6])
    spectrum = graph.add("Mul", spectrum, graph.add("Const", dtype=dtype("complex64"), value=given))
    graph.add("IRFFT", graph.add("Slice", spectrum, [0, 1, 0], [-1, 2, -1]), [6], name="y")
    return graph


def dilated(weights: np.ndarray) -> Graph:
    """A SAME convolution of x [1, 7, 9, 4] at a rate of 2, as TensorFlow writes it."""
    graph = Graph()
    x = graph.add("SpaceToBatchND", graph.input("x", [1, 7, 9, 4]), [2, 2], [[2, 3], [2, 3]])
    x = graph.add("Conv2D", x, weights, strides=[1] * 4, padding="VALID")
    graph.add("BatchToSpaceND", x, [2, 2], [[0, 1], [0, 1]], name="y")
    return graph
