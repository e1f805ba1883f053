# SPDX-License-Identifier: MIT
"""Fixtures that run programs and make at the top of the tree, and what they install."""

import os
import re
import shutil
import subprocess

import onnx.parser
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


@pytest.fixture(scope="session")
def prefix(make, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("install") / "Ann's folder"
    make("install", f"PREFIX={prefix}")
    return prefix


@pytest.fixture(scope="session")
def app(pytestconfig, tmp_path_factory):
    """A copy of the folder app, with its model and what it must print."""
    folder = tmp_path_factory.mktemp("user") / "app"
    shutil.copytree(pytestconfig.rootpath / "selftests/packaging/app", folder)
    text = """<ir_version: 8, opset_import: ["" : 17]>
        net (float[1, 3, 4, 4] x) => (float[1, 2] y) <float[3, 2] w = {1, 0, 0, 2, 4, 0}> {
            means = ReduceMean <axes = [2, 3], keepdims = 0> (x)
            y = MatMul(means, w)
        }"""
    onnx.save(onnx.parser.parse_model(text), folder / "net.onnx")
    red, green, blue = 10, 20, 30
    (folder / "answer").write_text(f"{red + 4 * blue} {2 * green}\n")
    return folder


@pytest.fixture(scope="session")
def public_functions(pytestconfig):
    """By the name of their header."""
    return {
        header.name: set(re.findall(r"^TRIGA_API[^(;]*?(\w+)\(", header.read_text(), re.MULTILINE))
        for header in pytestconfig.rootpath.glob("userspace/include/triga/*.h")
    }
