# SPDX-License-Identifier: MIT
"""For `make check-wheel`: pip as a user runs it, in a fresh environment. Two cases compile all."""

import sys

import pytest

from installs import TOP, check_installed, make_sdist, make_wheel, run

SOURCES = {"wheel": make_wheel, "sdist": make_sdist, "git": lambda folder: f"git+{TOP.as_uri()}"}


@pytest.mark.parametrize("source", SOURCES)
def test_pip_install(source, tmp_path):
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", environment)
    run(environment / "bin/pip", "install", SOURCES[source](tmp_path), cwd=tmp_path, MAKEFLAGS="")
    check_installed(environment, tmp_path)
