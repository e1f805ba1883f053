# SPDX-License-Identifier: MIT
"""Whole ONNX models beside ONNX Runtime."""

from collections import Counter

import pytest

import library
from harness import assert_close
from onnx_models import CASES, model_file, peer


@pytest.mark.parametrize("name", CASES)
def test_model_agrees_and_runs_on_tuned_kernels(name):
    model, play = model_file(name), CASES[name].player()
    with peer(model) as engine:
        expected = play(engine)
    assert all(output.size and output.std() > 0 for output in expected)
    with library.session_of(model, library.on_cpu()) as session:
        got = play(lambda inputs: library.infer(session, inputs))
        written = Counter()
        for kernel, elements in library.steps(session):
            written[kernel] += elements
    assert_close(got, expected, CASES[name].tolerance)
    assert written["reference"] < 0.01 * written.total()
