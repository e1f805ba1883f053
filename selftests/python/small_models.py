# SPDX-License-Identifier: MIT
"""The tests' models, in ONNX's text."""

import numpy as np
import onnx
from onnx import numpy_helper


def parse(text, opset=21, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> g {text}')
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in weights.items())
    return model


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def reference(model, feeds):
    import onnxruntime  # only now, since with it the child of a fork hangs at its exit

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def identity(shape, element="float", opset=21):
    return parse(f"({element}{shape} x) => ({element}{shape} y) {{ y = Identity(x) }}", opset)


def arithmetic(shape="[n, 4]"):
    return parse(
        f"""(float{shape} a, float{shape} b) => (float{shape} sum, float{shape} product) {{
            sum = Add(a, b)
            product = Mul(a, b)
        }}"""
    )


def nonzero():
    return parse("(float[8] x) => (int64[1, n] where) { where = NonZero(x) }")


def convolutions():
    return parse(
        """(float[1, 3, 16, 16] x) => (float[1, 8, 16, 16] y) {
            [first] wide = Conv<pads = [1, 1, 1, 1]>(x, w1)
            [relu] inner = Relu(wide)
            [second] y = Conv(inner, w2)
        }""",
        w1=floats(16, 3, 3, 3, seed=1) / 5,
        w2=floats(8, 16, 1, 1, seed=2) / 4,
    )


def counter():
    """Adds 1 to x, `trips` times: for ever, with ENDLESS."""
    return parse(
        """(int64 trips, float[1] x) => (float[1] y) {
            y = Loop(trips, , x) <
            body = step (int64 i, bool go, float[1] a) => (bool on, float[1] b) {
                on = Identity(go)
                b = Add(a, one)
            }>
        }""",
        one=np.ones(1, np.float32),
    )


ENDLESS = {"trips": 2**62, "x": [0]}
THRICE = {"trips": 3, "x": [0]}
