# SPDX-License-Identifier: MIT
"""Each test works in an empty folder of its own. All share the caches, since compiling is slow."""

import os
import sys
from pathlib import Path

import pytest

TOP = Path(__file__).parents[2]
sys.path += [str(TOP / folder) for folder in ("selftests/models", "selftests/train", "tools/bench")]
sys.path.append(os.path.abspath(Path(os.environ["TRIGA_BUILD"], "python")))
pytest.register_assert_rewrite("integer_nets", "op_models", "triga_command")

from triga_command import BUILT, DEVICES, FULL  # noqa: E402


def is_quick(item):
    mark = item.get_closest_marker("quick_on")
    params = item.callspec.params if hasattr(item, "callspec") else {}
    return not mark or params.get("device") in mark.args


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if FULL or is_quick(item)]


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture(scope="session", autouse=True)
def shared_caches(tmp_path_factory):
    """The drivers' caches outlast the session. Triga's is under test, and does not."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRIGA_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        for variable, name in [("MESA_SHADER_CACHE_DIR", "mesa"), ("POCL_CACHE_DIR", "pocl")]:
            (BUILT / "cache" / name).mkdir(parents=True, exist_ok=True)
            patch.setenv(variable, str(BUILT / "cache" / name))
        yield


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("TRIGA_CACHE_DIR", str(folder))
    return folder


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
