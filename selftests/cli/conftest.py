# SPDX-License-Identifier: MIT
"""Each test works in an empty folder of its own."""

import pytest

pytest.register_assert_rewrite("command")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
