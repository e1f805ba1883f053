# SPDX-License-Identifier: MIT
"""triga.backend under ONNX's own runner. The suite `models` has all its cases."""

import unittest
import warnings

import numpy as np
import onnx
import onnx.backend.test
from numpy.testing import assert_allclose, assert_array_equal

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


def test_the_inverse_dft_of_onnxs_case_is_nearer_than_its_expected_output():
    """That has 1.9e-7 where the answer is 0, and allows 1e-7."""
    real = np.arange(100, dtype=np.float32).reshape(1, 10, 10)
    node = onnx.helper.make_node("DFT", ["x"], ["y"], inverse=1, axis=1)
    (y,) = triga.backend.run_node(node, np.stack([real, 0 * real], -1), opset_version=19)
    exact = np.fft.ifft(real.astype(np.float64), axis=1)
    assert_allclose(y, np.stack([exact.real, exact.imag], -1), rtol=1e-7, atol=1e-12)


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
    assert triga.backend.supports_device("CPU:0")
    assert not triga.backend.supports_device("CUDA")
    model = arithmetic()
    assert triga.backend.is_compatible(model)
    model.graph.node[0].op_type = "Abacus"
    assert not triga.backend.is_compatible(model)
