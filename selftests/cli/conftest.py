# SPDX-License-Identifier: MIT
"""Each test works in an empty folder of its own, with an empty compile cache."""

import pytest

pytest.register_assert_rewrite("command")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TRIGA_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.chdir(tmp_path)
