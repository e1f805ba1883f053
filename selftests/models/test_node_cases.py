# SPDX-License-Identifier: MIT
"""ONNX's own node tests. Those within what the manual lists pass; all others are refused."""

import re

import pytest

from forms import FORMS
from harness import DEVICES, refusal
from node_cases import OPS, PASSING, REFUSED, USED, check_case
from programs import PROGRAMS
from rare_forms import CHANCES, RARE_FORMS


def test_every_listed_op_has_a_case():
    forms = [*FORMS, *RARE_FORMS, *(form for form, _, _ in CHANCES)]
    called = {op for op in OPS if any(re.search(rf"= {op}\b", p.body) for p in PROGRAMS)}
    assert OPS - USED - called - {form.node.op_type for form in forms} == set()


@pytest.mark.parametrize(("folder", "graph"), PASSING)
def test_passes(folder, graph, tmp_path):
    for device in DEVICES:
        check_case(folder, graph, tmp_path, device)


@pytest.mark.parametrize(("folder", "words"), REFUSED)
def test_is_refused(folder, words):
    message = refusal(folder / "model.onnx")
    assert [word for word in words if word not in message] == []
