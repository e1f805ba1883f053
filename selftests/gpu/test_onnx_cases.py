# SPDX-License-Identifier: MIT
"""ONNX's own node tests give the stored results, whether a GPU takes them or leaves them."""

import pytest

from node_cases import PASSING, check_case


@pytest.mark.quick_on()
@pytest.mark.parametrize(("folder", "graph"), PASSING)
def test_passes(folder, graph, device, tmp_path):
    check_case(folder, graph, tmp_path, device)
