# SPDX-License-Identifier: MIT
"""Whole ONNX models beside ONNX Runtime."""

from collections import Counter

import numpy as np
import pytest

import library
from harness import assert_close
from onnx_models import CASES, model_file, peer


def paired(got, expected):
    """The detections that both have.

    Rounding decides the order of all but equal scores, and whether one at a threshold passes.
    So a detection may be a few places off, and one in a thousand may be missing.
    """
    nearest = np.array([np.abs(got[0] - row).sum(1).argmin() for row in expected[0]])
    back = np.array([np.abs(expected[0] - row).sum(1).argmin() for row in got[0]])
    (mutual,) = np.nonzero(back[nearest] == np.arange(len(nearest)))
    assert len(mutual) >= 0.999 * max(len(nearest), len(back))
    assert np.abs(nearest[mutual] - mutual).max() <= 2 + len(mutual) // 1000
    return [output[nearest[mutual]] for output in got], [output[mutual] for output in expected]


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
        got, expected = paired(got, expected)
    assert_close(got, expected, CASES[name].tolerance)
    assert written["reference"] < 0.01 * written.total()
