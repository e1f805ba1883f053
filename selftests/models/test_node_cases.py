# SPDX-License-Identifier: MIT
"""ONNX's own node tests. Those within what the manual lists pass; all others are refused."""

import pytest

from harness import DEVICES, refusal
from node_cases import OPS, PASSING, REFUSED, USED, check_case


def test_every_listed_op_has_a_case():
    assert {"GlobalLpPool"} == OPS - USED  # ONNX has none for it; test_forms.py does


@pytest.mark.parametrize(("folder", "graph"), PASSING)
def test_passes(folder, graph, tmp_path):
    for device in DEVICES:
        check_case(folder, graph, tmp_path, device)


@pytest.mark.parametrize(("folder", "words"), REFUSED)
def test_is_refused(folder, words):
    message = refusal(folder / "model.onnx")
    assert [word for word in words if word not in message] == []
