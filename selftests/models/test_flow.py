# SPDX-License-Identifier: MIT
"""ONNX's control flow, sequences, optionals and functions."""

import numpy as np
import pytest

from harness import assert_close, floats, peer, run, save
from library import TrigaError, infer, session_of
from programs import PROGRAMS, Program, counted, growing, number, shaped


def outcome(program, inputs=None, dynamic=True):
    with session_of(program.model(dynamic).SerializeToString()) as session:
        return infer(session, inputs or program.runs[0])


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_agrees_with_onnx_runtime(program):
    model = program.model()
    reference = peer(model)
    with session_of(model.SerializeToString()) as session:
        for inputs in program.runs * 2:
            assert_close(infer(session, inputs), reference.run(None, inputs))
    assert_close(outcome(program, dynamic=False), reference.run(None, program.runs[0]))


@pytest.mark.parametrize("devices", ["reference", "npu-sim", "cpu,npu-sim"])
@pytest.mark.parametrize("name", ["recurrent_cell", "loop_in_branch_in_loop"])
def test_runs_on_other_devices(name, devices, tmp_path):
    program = next(program for program in PROGRAMS if program.name == name)
    model, inputs = program.model(), program.runs[0]
    got = run(save(model, tmp_path), inputs, tmp_path, "--devices", devices)
    assert_close(got, peer(model).run(None, inputs), 2e-2)


def test_a_function_has_its_own_opset():
    old = """<domain: "my", opset_import: ["" : 11]>
        Old (p) => (q) { u = Unsqueeze<axes = [0]>(p)  q = Softmax<axis = 1>(u) }"""
    x = floats(2, 3)
    got = outcome(Program("", "y", "y = my.Old(x)", [{"x": x}], old))
    assert_close(got, [(np.exp(x) / np.exp(x).sum())[None]])


def test_a_graph_passed_to_a_function_sees_the_names_of_the_caller():
    choose = """function Choose <first> (c, x) => (y) {
        y = If(c) <then_branch: graph = @first, else_branch = g () => (a) { a = Identity(x) }> }"""
    body = """c = Greater(n, k0)  minus = Neg(x)
        y = my.Choose<first = g () => (a) { a = Add(x, x) }>(c, minus)"""
    program = Program("", "y", body, counted(1, 0), choose)
    for inputs, factor in zip(program.runs, [2, -1], strict=True):
        assert_close(outcome(program, inputs), [inputs["x"] * factor])


def test_a_subgraph_may_reuse_the_name_of_a_later_tensor():
    body = """c = Greater(n, k0)
        t = If(c) <then_branch = g () => (t) { y = Neg(x)  t = Exp(y) },
                   else_branch = g () => (x) { }>
        y = Add(t, t)"""
    program = Program("", "y", body, counted(1, 0))
    assert_close(outcome(program), [2 * np.exp(-program.runs[0]["x"])])
    assert_close(outcome(program, program.runs[1]), [2 * program.runs[1]["x"]])


def test_a_branch_that_does_not_suit_the_declared_shapes_fails_only_if_taken():
    body = """c = Greater(n, k0)
        y = If(c) <then_branch = g () => (a) { [fold] a = Reshape(x, v3) },
                   else_branch = g () => (a) { a = Neg(x) }>"""
    program = Program("", "y", body, counted(0, 1))
    assert_close(outcome(program, dynamic=False), [-program.runs[0]["x"]])
    with pytest.raises(TrigaError, match=r'"fold" \(Reshape\).*cannot be reshaped'):
        outcome(program, program.runs[1], dynamic=False)


def test_a_long_list_is_appended_to():
    body = """empty = SequenceEmpty()
        list = Loop(n, yes, empty) <body = g (int64 i, bool c, l) => (c, more) {
            item = Mul(v2, i)  more = SequenceInsert(l, item) }>
        y = ConcatFromSequence<axis = 0>(list)"""
    body = body.replace("SequenceEmpty", "SequenceEmpty<dtype = 7>")
    got = outcome(Program("", "y", body, [{"n": number(50_000)}]))
    assert_close(got, [2 * np.arange(50_000)])


def nested_sums(depth):
    """Each loop's variable starts as a matrix and becomes a scalar."""
    body = "t0 = Neg(x)"
    for i in range(depth):
        body = f"""t{i + 1} = Loop(n, yes, x)
            <body = g (int64 i{i}, bool c{i}, a{i}) => (c{i}, u{i})
            {{ {body}  u{i} = ReduceSum<keepdims = 0>(t{i}) }}>"""
    return Program("", f"t{depth}", body, counted(1))


def test_loops_that_change_ranks_nest_only_so_deep():
    program = nested_sums(6)
    assert_close(outcome(program), [np.asarray(-program.runs[0]["x"].sum())])
    with pytest.raises(TrigaError, match="rank nest past the limit of 6"):
        outcome(nested_sums(25))


def chain(count, calls):
    """Each function calls the next so many times."""
    uses = " ".join(f"t{i + 1} = my.NEXT(t{i})" for i in range(calls))
    links = [
        f"function F{i} (t0) => (t{calls}) {{ {uses.replace('NEXT', f'F{i + 1}')} }}"
        for i in range(count)
    ]
    return "\n".join([*links, f"function F{count} (p) => (q) {{ q = Neg(p) }}"])


PLAIN = "function F0 (p) => (q) { q = Neg(p) }"
BAD_FUNCTIONS = {
    "calls itself": "function F0 (p) => (q) { q = my.G(p) }\n"
    "function G (p) => (q) { q = my.F0(p) }",
    "expand past the limit": chain(40, 2),
    "nest past the limit of 100": chain(200, 1),
    'two functions are called "F0"': f"{PLAIN}\n{PLAIN}",
    r"unsupported ops: my.Gone \(node 0\), Novel": "function F0 (p) => (q) "
    "{ t = my.Gone(p)  q = Novel(t) }",
    'its input "half" is not in the graph': "function F0 (p) => (q) { q = Add(p, half) }",
    'computes its output "q"': "function F0 (p) => (q) { r = Neg(p) }",
    '"a", which is not there': "function F0 (p) => (q) { q = Elu<alpha: float = @a>(p) }",
    "has only 0 inputs": "function F0 () => (q) { q = Constant<value_int = 1>() }",
    "opset 99 is not supported": PLAIN.replace(
        "function", '<domain: "my", opset_import: ["" : 99]>'
    ),
}


@pytest.mark.parametrize("cause", BAD_FUNCTIONS)
def test_a_bad_function_is_refused(cause):
    with pytest.raises(TrigaError, match=cause):
        outcome(Program("", "y", "y = my.F0(x)", shaped((2,)), BAD_FUNCTIONS[cause]))


def test_a_function_that_is_not_called_may_hold_anything():
    unused = "function G (p) => (q) { q = Novel(p) }"
    program = Program("", "y", "y = my.F0(x)", shaped((2,)), f"{PLAIN}\n{unused}")
    assert_close(outcome(program), [-program.runs[0]["x"]])


def branches(first, second="a = Neg(x)"):
    return f"then_branch = g () => (a) {{ {first} }}, else_branch = g () => (a) {{ {second} }}"


FAULTS = {
    'attribute "b" is not supported': "y = my.F0<b = 1>(x)",
    "needs exactly one element": f"c = Less(x, x)  y = If(c) <{branches('a = Abs(x)')}>",
    "has type int64, but needs bool": f"y = If(n) <{branches('a = Abs(x)')}>",
    "cycle": f"y = If(yes) <{branches('a = Abs(y)')}>",
    "has 1 outputs, not 2": f"y, z = If(yes) <{branches('a = Abs(x)')}>",
    '"else_branch" is missing': "y = If(yes) <then_branch = g () => (x) { }>",
    "has 1 inputs, not 3": "y = Loop(n, yes, x) <body = g (a) => (yes, a) { }>",
    "has type int64, but needs float32": "y = Loop(n, yes, x) <body = g (i, c, a) => (c, i) { }>",
    "gives the shape": "y = Loop(n, yes) <body = g (i, c) => (c, r) { r = Range(k0, i, k1) }>",
    "differ in length": "y = Scan(x, x) <num_scan_inputs = 2, scan_input_axes = [0, 1], "
    "body = g (a, b) => (a) { }>",
    "is a sequence, but must be a tensor": "s = SequenceConstruct(x)  y = Concat<axis = 0>(x, s)",
    "not supported as outputs": "y = SequenceConstruct(x)",
    "cannot take int64": "s = SequenceConstruct(x, n)  y = SequenceAt(s, k0)",
    "position 2 is out of range": "s = SequenceConstruct(x)  y = SequenceAt(s, k2)",
    r"\(SequenceAt\).*index": growing("y = SequenceAt(list, n)"),
    "position is out of range": growing("s = SequenceErase(list, n)  y = SequenceLength(s)"),
    "do not fit together": growing("y = ConcatFromSequence<axis = 0>(list)"),
    "do not add up": "s = SplitToSequence(x, v1)  y = SequenceAt(s, k0)",
    "holds nothing": "o = Optional<type = float[2]>()  y = OptionalGetElement(o)",
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named(cause):
    with pytest.raises(TrigaError, match=cause):
        outcome(Program("", "y", FAULTS[cause], counted(2), PLAIN))
