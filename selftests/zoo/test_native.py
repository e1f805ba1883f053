# SPDX-License-Identifier: MIT
"""Whole models give the same bits from a .triga file."""

import pytest

from library import lib, model_of, succeed
from onnx_models import CASES, model_file, triga


def bits(path, play):
    with triga(path) as engine:
        return [(array.dtype, array.shape, array.tobytes()) for array in play(engine)]


@pytest.mark.parametrize("name", CASES)
def test_converting_changes_no_result(name, tmp_path):
    source, target, play = model_file(name), tmp_path / "net.triga", CASES[name].player()
    with model_of(source) as model:
        succeed(lib.triga_model_save(model, bytes(target), None))
    same = bits(target, play) == bits(source, play)
    target.unlink()
    assert same
