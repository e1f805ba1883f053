# SPDX-License-Identifier: MIT
"""These tests share the helpers of the models' tests, and the benchmark's nets."""

import sys
from pathlib import Path

import pytest

TOP = Path(__file__).parents[2]
sys.path += [str(TOP / "selftests/models"), str(TOP / "tools/bench")]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty compile cache for each test, so that none runs another's blob."""
    monkeypatch.setenv("TRIGA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"
