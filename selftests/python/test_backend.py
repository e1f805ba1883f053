# SPDX-License-Identifier: MIT
"""triga.backend under ONNX's own runner. The suite `models` has all its cases."""

import unittest
import warnings

import numpy as np
import onnx
import onnx.backend.test
from numpy.testing import assert_array_equal

import triga.backend
from small_models import arithmetic, floats

CASES = "^test_(add|cast_FLOAT_to|cast_BFLOAT16|if|loop11|nonzero|reshape|top_k|Conv2d)(_.*)?_cpu$"


def test_onnxs_runner():
    with warnings.catch_warnings(action="ignore"):
        runner = onnx.backend.test.BackendTest(triga.backend, __name__)
    runner.include(CASES).exclude("STRING|_seq|_opt")
    result = runner.test_suite.run(unittest.TestResult())
    assert result.errors + result.failures == []
    assert result.testsRun - len(result.skipped) > 40


def test_inputs_in_each_form_and_outputs_by_name():
    a, b = floats(2, 4), floats(2, 4, seed=1)
    assert_array_equal(triga.backend.run_model(arithmetic(), [a, b])["product"], a * b)
    assert_array_equal(triga.backend.prepare(arithmetic()).run({"b": b, "a": a})[0], a + b)
    (difference,) = triga.backend.run_node(onnx.helper.make_node("Sub", "ab", "c"), [a, b])
    assert_array_equal(difference, a - b)
    (negative,) = triga.backend.run_node(onnx.helper.make_node("Neg", "a", "c"), np.int32([4]))
    assert_array_equal(negative, np.int32([-4]), strict=True)


def test_what_it_supports():
    assert triga.backend.supports_device("CPU") and triga.backend.supports_device("npu-sim")
    assert not triga.backend.supports_device("CUDA")
    model = arithmetic()
    assert triga.backend.is_compatible(model)
    model.graph.node[0].op_type = "Abacus"
    assert not triga.backend.is_compatible(model)
