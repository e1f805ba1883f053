# SPDX-License-Identifier: MIT
"""ONNX models with control flow, sequences and functions, in ONNX's text form, with inputs."""

import re
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, parser

from harness import Arrays, floats, ints

# Every graph may use these, and k0 is the scalar 0, v0 the vector [0], km1 the scalar -1.
CONSTANTS = [
    *[f"int64 k{n} = {{{n}}}, int64[1] v{n} = {{{n}}}" for n in range(4)],
    "int64 km1 = {-1}, int64[1] vm1 = {-1}, bool yes = {1}, float half = {0.5}, float zero = {0}",
]


class Program(NamedTuple):
    """The inputs of the first run declare the graph's; a later one may differ in dimensions."""

    name: str
    outputs: str
    body: str
    runs: list[Arrays]
    functions: str = ""
    opset: int = 18

    def model(self, dynamic: bool = True) -> onnx.ModelProto:
        model = parser.parse_model(
            f'<ir_version: 10, opset_import: ["" : {self.opset}, "my" : 1]> '
            f"test () => ({self.outputs}) <{', '.join(CONSTANTS)}> {{ {self.body} }} "
            + re.sub(
                r"^\s*function",
                '<domain: "my", opset_import: ["" : 18, "my" : 1]>',
                self.functions,
                flags=re.MULTILINE,
            )
        )
        model.graph.input.extend(
            helper.make_tensor_value_info(
                name,
                helper.np_dtype_to_tensor_dtype(array.dtype),
                [None] * array.ndim if dynamic else array.shape,
            )
            for name, array in self.runs[0].items()
        )
        return model


def number(value: int) -> np.ndarray:
    return np.array(value, np.int64)


def counted(*counts: int, shape: tuple[int, ...] = (2, 3)) -> list[Arrays]:
    return [{"x": floats(*shape, seed=abs(count)), "n": number(count)} for count in counts]


def shaped(*shapes: tuple[int, ...]) -> list[Arrays]:
    return [{"x": floats(*shape)} for shape in shapes]


def growing(concat: str) -> str:
    """Iteration i appends x[:, : i + 1]."""
    return f"""
        empty = SequenceEmpty()
        list = Loop(n, yes, empty) <body = g (int64 i, bool c, l) => (c, more) {{
            end = Add(i, v1)  part = Slice(x, v0, end, v1)  more = SequenceInsert(l, part) }}>
        {concat}"""


BRANCHES = [
    Program(
        "if_on_data",
        "y, z",
        """
        c = Greater(n, k0)
        y, z = If(c) <then_branch = g () => (a, b) { a = Concat<axis = 0>(x, x)  b = Relu(x) },
                      else_branch = g () => (a, b) { a = Transpose(x)  b = Identity(half) }>
        """,
        counted(1, 0, 1),
    ),
    Program(
        "if_on_shape_changes_the_rank",
        "y",
        """
        s = Shape<start = -1>(x)  c = Equal(s, v1)
        t = If(c) <then_branch = g () => (a) { a = Squeeze(x, vm1) },
                   else_branch = g () => (a) { a = Identity(x) }>
        y = Softmax(t)
        """,
        shaped((2, 3), (4, 1), (0, 1)),
    ),
    Program(
        "nested_ifs_with_shapes_from_data",
        "y",
        """
        c = Greater(n, k0)
        y = If(c) <then_branch = g () => (a) {
            positive = Greater(x, zero)  places = NonZero(positive)  count = Size(places)
            some = Greater(count, k0)
            a = If(some) <then_branch = g () => (b) { t = Transpose(places)  b = GatherND(x, t) },
                          else_branch = g () => (b) { b = Reshape(x, vm1) }> },
            else_branch = g () => (a) <float[2] own = {7, 8}> { a = Mul(own, half) }>
        """,
        [*counted(1, 0, 2), {"x": -np.ones((1, 2), np.float32), "n": number(1)}],
    ),
    Program(
        "index_that_only_a_branch_may_use",
        "y",
        """
        rows = Shape<end = 1>(x)  c = Less(n, rows)
        y = If(c) <then_branch = g () => (a) { a = Gather(x, n) },
                   else_branch = g () => (a) { a = ReduceSum<keepdims = 0>(x, v0) }>
        """,
        counted(1, 5, 0),
    ),
    Program(
        "captures_written_later",
        "y",
        """
        y = If(c) <then_branch = g () => (a) { own = Neg(late)  a = Abs(own) },
                   else_branch = g () => (a) { a = Identity(x) }>
        late = Exp(x)  c = Greater(n, k0)
        """,
        counted(1, 0),
    ),
]

LOOPS = [
    Program(
        "recurrent_cell",
        "y, all",
        """
        t = Transpose(x)  w = MatMul(t, x)
        y, all = Loop(n, "", x) <body = g (int64 i, bool c, float[A, 3] h) =>
                                          (bool d, next, float[2, 3] out) {
            p = MatMul(h, w)  next = Tanh(p)  out = Neg(next)  d = Identity(c) }>
        """,
        counted(3, 1, 40),
    ),
    Program(
        "no_iterations",
        "y, all",
        """
        y, all = Loop(n, yes, x) <body = g (int64 i, bool c, h) => (c, next, float[2, 3] out) {
            next = Neg(h)  out = Abs(h) }>
        """,
        counted(0, 2, -1),
    ),
    Program(
        "while_with_a_growing_cache",
        "y, count",
        """
        go = Greater(n, k0)
        y, count = Loop("", go, x, k0) <body = g (int64 i, bool c, float[A, B] past, int64 m) =>
                                                 (d, now, m2) {
            mean = ReduceMean(past, v0)  row = Sin(mean)  now = Concat<axis = 0>(past, row)
            m2 = Add(m, k2)  d = Less(m2, n) }>
        """,
        counted(5, 0, 50),
    ),
    Program(
        "variables_swap",
        "y, z",
        """
        other = Exp(x)
        y, z = Loop(n, yes, x, other) <body = g (int64 i, bool c, a, b) => (c, a2, b2) {
            a2 = Identity(b)  b2 = Identity(a) }>
        """,
        counted(1, 2, 3),
    ),
    Program(
        "scalar_becomes_a_matrix",
        "y",
        """
        y = Loop(n, yes, zero) <body = g (int64 i, bool c, sum) => (c, next) {
            next = Add(sum, x) }>
        """,
        counted(3, 0),
    ),
    Program(
        "loop_in_branch_in_loop",
        "y",
        """
        y = Loop(n, yes, x) <body = g (int64 i, bool c, a) => (c, b) {
            rest = Mod(i, k3)  some = Greater(rest, k0)
            b = If(some) <then_branch = g () => (t) {
                t = Loop(i, yes, a) <body = g (int64 j, bool e, p) => (e, q) {
                    f = Cast<to = 1>(j)  s = Add(p, f)  q = Mul(s, half) }> },
                else_branch = g () => (t) { t = Neg(a) }> }>
        """,
        counted(7, 1, 0),
    ),
    Program(
        "loops_one_after_another",
        "y, z",
        """
        z = Loop(n, yes, x) <body = g (int64 i, bool c, a) => (c, b) { b = Cos(a) }>
        side = Abs(x)
        y = Loop(k2, yes, z) <body = g (int64 i, bool c, a) => (c, b) {
            u = Add(a, side)  b = Mul(u, z) }>
        """,
        counted(2, 0),
    ),
    Program(
        "counter_as_a_vector",
        "y",
        """
        go = Reshape(yes, v1)
        y = Loop(n, go) <body = g (int64[1] i, bool[1] c) => (c, b) {
            end = Add(i, v1)  b = Slice(x, i, end) }>
        """,
        counted(20, 2, shape=(20, 2)),
    ),
    Program(
        "scan_along_any_axis",
        "y, a, b",
        """
        first = ReduceSum<keepdims = 0>(x, v1)  t = Transpose(x)
        y, a, b = Scan(first, x, t) <num_scan_inputs = 2, scan_input_axes = [-1, 0],
            scan_input_directions = [0, 1], scan_output_axes = [-1, 0],
            scan_output_directions = [1, 0], body = g (s, p, q) => (s2, o, o2) {
                m = Mul(s, half)  s2 = Add(m, p)  o = Sub(s2, q)  o2 = Mul(q, first) }>
        """,
        shaped((2, 5), (3, 1)),
    ),
    Program(
        "scan_of_a_batch",
        "y, all",
        """
        y, all = Scan(lengths, first, x) <num_scan_inputs = 1, directions = [1],
            body = g (float[2] s, float[2] p) => (float[2] s2, float[2] o) {
                m = Mul(s, half)  s2 = Add(m, p)  o = Neg(s2) }>
        """,
        [{"lengths": ints(4, 1, 3), "first": floats(3, 2), "x": floats(3, 4, 2)}],
        opset=8,
    ),
]

SEQUENCES = [
    Program(
        "stack_of_appended_states",
        "y, z, last, length",
        """
        steps = SplitToSequence<axis = 1, keepdims = 0>(x)  n = SequenceLength(steps)
        h0 = SequenceAt(steps, km1)  empty = SequenceEmpty()
        h, list = Loop(n, yes, h0, empty) <body = g (int64 i, bool c, s, l) => (c, s2, more) {
            step = SequenceAt(steps, i)  sum = Add(s, step)  s2 = Tanh(sum)
            more = SequenceInsert(l, s2) }>
        y = ConcatFromSequence<axis = 1, new_axis = 1>(list)
        z = ConcatFromSequence<axis = -1, new_axis = 1>(list)
        last = SequenceAt(list, km1)  length = SequenceLength(list)
        """,
        shaped((2, 5, 3), (1, 1, 4), (2, 40, 1)),
    ),
    Program(
        "concat_of_unequal_items",
        "y",
        growing("y = ConcatFromSequence<axis = 1>(list)"),
        counted(3, 1, 4, shape=(2, 4, 3)),
    ),
    Program(
        "insert_and_erase_at_run_time",
        "y",
        growing("""
        back = Sub(k1, n)  minus = Neg(x)  a = SequenceInsert(list, minus, back)
        b = SequenceErase(a, k0)  c2 = SequenceInsert(b, x, n)  d = SequenceErase(c2, km1)
        e = SequenceInsert(d, x, k0)  f = SequenceErase(e)
        y = ConcatFromSequence<axis = -1>(f)"""),
        counted(3, 2, shape=(2, 4)),
    ),
    Program(
        "body_reads_its_list",
        "y",
        """
        start = SequenceConstruct(x, x)
        list = Loop(n, yes, start) <body = g (int64 i, bool c, l) => (c, more) {
            a = SequenceAt(l, i)  b = SequenceAt(l, km1)  sum = Add(a, b)
            more = SequenceInsert(l, sum) }>
        y = ConcatFromSequence<axis = 0>(list)
        """,
        counted(5, 0),
    ),
    Program(
        "append_in_a_branch",
        "y",
        """
        empty = SequenceEmpty()
        list = Loop(n, yes, empty) <body = g (int64 i, bool c, l) => (c, more) {
            rest = Mod(i, k2)  even = Equal(rest, k0)  row = Gather(x, i)
            more = If(even) <then_branch = g () => (t) { t = SequenceInsert(l, row) },
                             else_branch = g () => (t) { t = Identity(l) }> }>
        y = ConcatFromSequence<axis = 0, new_axis = 1>(list)
        """,
        counted(5, 1, shape=(5, 2)),
    ),
    Program(
        "list_of_known_length",
        "y, picked",
        """
        t = Transpose(x)  flat = Reshape(x, vm1)  nothing = Slice(x, v0, v0)
        a = SequenceConstruct(x, flat, nothing)  b = SequenceInsert(a, t, k1)
        picked = SequenceAt(b, n)
        c = SequenceErase(b, k1)  d = SequenceErase(c, k1)  e = SequenceInsert(d, x, km1)
        y = ConcatFromSequence<axis = 0>(e)
        """,
        counted(1, 2, 3, -4),
    ),
    Program(
        "split_by_a_length",
        "y, last, length",
        """
        parts = SplitToSequence<axis = -1>(x, k2)
        last = SequenceAt(parts, km1)  length = SequenceLength(parts)
        more = SequenceInsert(parts, last, k0)  y = ConcatFromSequence<axis = 1>(more)
        """,
        shaped((2, 5), (1, 4), (3, 1)),
    ),
    Program(
        "split_by_lengths_and_by_ones",
        "y, z",
        """
        parts = SplitToSequence(x, lengths)  y = SequenceAt(parts, k1)
        rows = SplitToSequence(x)  z = ConcatFromSequence<axis = 1>(rows)
        """,
        [{"x": floats(5, 2), "lengths": ints(*split)} for split in [(1, 3, 1), (5, 0)]],
    ),
    Program(
        "map",
        "y, z",
        """
        rows = SplitToSequence(x)
        a, b = SequenceMap(rows, x, rows) <body = g (float[A, B] p, float[C, D] q, float[A, B] r)
            => (float[C, D] s, int64[E] t) { u = Add(p, q)  s = Mul(u, r)  t = Shape(s) }>
        y = ConcatFromSequence<axis = 0>(a)  z = ConcatFromSequence<axis = 0>(b)
        """,
        shaped((3, 2), (1, 4)),
    ),
    Program(
        "optional_state",
        "y",
        """
        none = Optional<type = float[2, 3]>()
        state = Loop(n, yes, none) <body = g (int64 i, bool c, optional(float[2, 3]) s) =>
                                             (c, optional(float[2, 3]) s2) {
            has = OptionalHasElement(s)
            next = If(has) <then_branch = g () => (t) { v = OptionalGetElement(s)  t = Mul(v, x) },
                            else_branch = g () => (t) { t = Identity(x) }>
            s2 = Optional(next) }>
        some = OptionalHasElement(state)
        y = If(some) <then_branch = g () => (t) { t = OptionalGetElement(state) },
                      else_branch = g () => (t) { t = Neg(x) }>
        """,
        counted(3, 0, 1),
    ),
]

FUNCTIONS = [
    Program(
        "attributes_and_defaults",
        "y, z, w",
        """
        y = my.Outer<slope = 0.25>(x)  z = my.Outer(y)  w = my.Leaky(x)
        """,
        shaped((2, 3)),
        """
        function Leaky <a> (p) => (q) { q = LeakyRelu<alpha: float = @a>(p) }
        function Outer <slope: float = 3.0> (p) => (q) {
            y = my.Leaky<a: float = @slope>(p)  q = Add(y, y) }
        """,
    ),
    Program(
        "absent_inputs_and_outputs",
        "y, z, w",
        """
        y, unused = my.Bound(x, "", half)  z, w = my.Bound(x, zero, "")
        """,
        shaped((4, 3)),
        """
        function Bound (p, low, high) => (q, r) { q = Clip(p, low, high)  r = Neg(q) }
        """,
    ),
    Program(
        "flow_in_a_function_in_a_loop",
        "y",
        """
        y = Loop(n, yes, x) <body = g (int64 i, bool c, a) => (c, b) {
            b = my.Repeat<factor = 0.5>(a, i) }>
        """,
        counted(4),
        """
        function Repeat <factor> (x, n) => (y) {
            go = Constant<value = bool {1}>()
            y = Loop(n, go, x) <body = g (int64 i, bool c, a) => (d, b) {
                d = Identity(c)  f = Constant<value_float: float = @factor>()  m = Mul(a, f)
                b = Add(m, x) }> }
        """,
    ),
    Program(
        "overloads",
        "y, z",
        "y = my.F:one(x)  z = my.F:two(x)",
        shaped((2, 3)),
        """
        <domain: "my", overload: "one", opset_import: ["" : 18]> F (p) => (q) { q = Neg(p) }
        <domain: "my", overload: "two", opset_import: ["" : 18]> F (p) => (q) { q = Exp(p) }
        """,
    ),
]

PROGRAMS = [*BRANCHES, *LOOPS, *SEQUENCES, *FUNCTIONS]
