# SPDX-License-Identifier: MIT
"""Whole ONNX models beside ONNX Runtime."""

from collections import Counter

import numpy as np
import pytest

import library
from harness import assert_close
from onnx_models import CASES, model_file, peer


def in_order_of(expected, got):
    """Rounding decides which of two detections with all but equal scores comes first."""
    order = [np.abs(got[0] - row).sum(1).argmin() for row in expected[0]]
    assert sorted(order) == list(range(len(got[0])))
    assert np.abs(order - np.arange(len(order))).max() <= 2
    return [output[order] for output in got]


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
    if CASES[name].detects:
        got = in_order_of(expected, got)
    assert_close(got, expected, CASES[name].tolerance)
    assert written["reference"] < 0.01 * written.total()
