# SPDX-License-Identifier: MIT
"""An installed tree works without the build folder, and can be removed."""

import json
import os
import shlex

import numpy as np
import onnx
import pytest


@pytest.fixture(scope="module")
def prefix(make, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("install") / "with space"
    make("install", f"PREFIX={prefix}")
    return prefix


@pytest.fixture
def model(tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 17]>
        net (float[1, 3] x) => (float[1, 3] y) <float[3] b = {5, 70, 600}> { y = Add(x, b) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "net.onnx")
    return tmp_path / "net.onnx"


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def test_command_runs_a_model(run, prefix, model, tmp_path):
    np.save(tmp_path / "x.npy", np.float32([[1, 2, 3]]))
    run(prefix / "bin/triga", "run", model, "-i", tmp_path / "x.npy", "-o", tmp_path / "out")
    assert np.load(tmp_path / "out/0_y.npy").tolist() == [[6, 72, 603]]


def test_command_finds_the_gpu_plugins(run, prefix):
    listed = json.loads(run(prefix / "bin/triga", "devices", "--json"))["devices"]
    drivers = {device["name"].partition(":")[0] for device in listed if device["kind"] == "gpu"}
    assert drivers >= {"vulkan", "opencl", "gles"}


def test_every_importer_is_installed(prefix):
    formats = ["caffe", "mnn", "ncnn", "onnx", "tensorflow", "tflite", "tnn"]
    installed = sorted(file.name for file in prefix.glob("lib/triga/import-*"))
    assert installed == [f"import-{name}.so" for name in formats]


def test_command_loads_the_installed_library(run, prefix):
    assert f"libtriga.so.0 => {prefix}/" in run("ldd", prefix / "bin/triga")


def test_program_builds_by_pkg_config(run, prefix, model, tmp_path):
    flags = run(
        "pkg-config", "--cflags", "--libs", "triga", PKG_CONFIG_PATH=prefix / "lib/pkgconfig"
    )
    run("cc", "-Werror", "tools/examples/minimal.c", *shlex.split(flags), "-o", tmp_path / "app")
    assert run(tmp_path / "app", model, LD_LIBRARY_PATH=prefix / "lib") == "[1, 3]\n"


def test_quantiser_links_by_pkg_config(run, prefix, tmp_path):
    (tmp_path / "app.c").write_text("""#include <stdio.h>
        #include <triga/quantize.h>
        int main(void) { triga_model_quantize(0, 0, 0, 0); puts(triga_error()); }""")
    folder = prefix / "lib/pkgconfig"
    flags = run("pkg-config", "--cflags", "--libs", "triga-quant", PKG_CONFIG_PATH=folder)
    run("cc", "-Werror", tmp_path / "app.c", *shlex.split(flags), "-o", tmp_path / "app")
    assert "needs a model" in run(tmp_path / "app", LD_LIBRARY_PATH=prefix / "lib")


def test_pkg_config_has_the_version_of_the_library(run, prefix):
    version = run("pkg-config", "--modversion", "triga", PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    assert version.strip() in run(prefix / "bin/triga", "--version").split()


def test_destdir_stages_and_uninstall_removes(make, prefix, tmp_path):
    settings = [f"DESTDIR={tmp_path}", "PREFIX=/opt/triga"]
    staged = tmp_path / "opt/triga"
    make("install", *settings)
    assert files(staged) == files(prefix)
    assert (staged / "lib/pkgconfig/triga.pc").read_text().startswith("prefix=/opt/triga\n")
    assert os.readlink(staged / "lib/libtriga.so") == "libtriga.so.0"

    (staged / "lib/triga/of-the-user.so").touch()
    make("uninstall", *settings)
    assert files(tmp_path) == {"opt/triga/lib/triga/of-the-user.so"}
