# SPDX-License-Identifier: MIT
"""Fixtures that run programs and make at the top of the tree."""

import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def run(pytestconfig):
    """Runs a command that must succeed, and returns what it printed."""

    def run(*command, **env):
        done = subprocess.run(
            [*map(str, command)],
            cwd=pytestconfig.rootpath,
            env={**os.environ, **{name: str(value) for name, value in env.items()}},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def make(run, pytestconfig):
    # Spelled as make had it, or the dependency files would not name its targets.
    build = os.path.relpath(os.environ["TRIGA_BUILD"], pytestconfig.rootpath)
    if build.startswith(".."):
        build = os.environ["TRIGA_BUILD"]
    return lambda *arguments: run("make", f"O={build}", *arguments)
