# SPDX-License-Identifier: MIT
"""ONNX's own node tests. Those within what the manual lists pass; all others are refused."""

import re

import onnx
import pytest
from onnx import numpy_helper

from diffusion_forms import DIFFUSION
from forms import FORMS
from harness import DEVICES, check, refusal
from newest_forms import NEWEST
from node_cases import DISPUTED, OPS, PASSING, REFUSED, ROOT, USED, check_case
from programs import PROGRAMS
from rare_forms import CHANCES, QUANTISED_LSTM, RARE_FORMS


def test_every_listed_op_has_a_case():
    forms = [
        *FORMS,
        *RARE_FORMS,
        QUANTISED_LSTM,
        *(case[0] for case in [*CHANCES, *NEWEST, *DIFFUSION]),
    ]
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


@pytest.mark.parametrize("name", DISPUTED)
def test_disputed_case_agrees_with_onnx_runtime(name, tmp_path):
    model, data = onnx.load(ROOT / name / "model.onnx"), ROOT / name / "test_data_set_0"
    inputs = {
        value.name: numpy_helper.to_array(onnx.load_tensor(data / f"input_{i}.pb"))
        for i, value in enumerate(model.graph.input)
    }
    check(model, inputs, tmp_path)
