# SPDX-License-Identifier: MIT
"""An installed tree works without the build folder, and can be removed."""

import json
import os
import shlex
import subprocess

import numpy as np
import onnx
import pytest

MULTIARCH = "lib/x86_64-linux-gnu"


@pytest.fixture(scope="module")
def moved(make, tmp_path_factory):
    """A tree with another LIBDIR, which is no longer where it was installed."""
    folder = tmp_path_factory.mktemp("moved")
    make("install", f"DESTDIR={folder}", "PREFIX=/R&D's", f"LIBDIR=/R&D's/{MULTIARCH}")
    return (folder / "R&D's").rename(folder / "else where")


@pytest.fixture
def apart(run, pytestconfig, tmp_path):
    """Runs a command that must not so much as look for a file in the checkout or its build."""

    def apart(*command):
        log = tmp_path / "calls"
        bare = ["env", "-i", "-C", tmp_path, "PATH=/usr/bin:/bin"]
        trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=%file", "-o", log, "env"]
        printed = run(*bare, *trace, *command)
        calls = log.read_text()
        assert "libc.so.6" in calls
        for folder in pytestconfig.rootpath, os.path.abspath(os.environ["TRIGA_BUILD"]):
            assert f'"{folder}/' not in calls
        return printed

    return apart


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


@pytest.mark.parametrize("example", ["classify.c", "detect_faces.c", "camera/*.c"])
def test_examples_need_only_what_pkg_config_gives(run, prefix, example, tmp_path, pytestconfig):
    folder = prefix / "lib/pkgconfig"
    flags = run("pkg-config", "--cflags", "--libs", "triga-codec", PKG_CONFIG_PATH=folder)
    sources = pytestconfig.rootpath.glob(f"tools/examples/{example}")
    run("cc", "-Werror", *sources, *shlex.split(flags), "-o", tmp_path / "app")


def test_app_on_all_libraries_builds_by_pkg_config(apart, prefix, app):
    folder = f"PKG_CONFIG_PATH={prefix}/lib/pkgconfig"
    flags = apart(folder, "pkg-config", "--cflags", "--libs", "triga-train", "triga-quant")
    apart("cc", "-Wall", "-Werror", app / "app.c", *shlex.split(flags), "-o", "program")
    printed = apart(f"LD_LIBRARY_PATH={prefix}/lib", "./program", app / "net.onnx", "photo.png")
    assert printed == (app / "answer").read_text()


def test_app_builds_by_cmake_against_a_moved_tree(apart, moved, app):
    apart("cmake", "-S", app, "-B", "out", f"-DTriga_DIR={moved}/{MULTIARCH}/cmake/Triga")
    apart("cmake", "--build", "out")
    assert apart("out/app", app / "net.onnx", "photo.png") == (app / "answer").read_text()


def test_moved_command_finds_its_library_and_plugins(apart, moved, model):
    assert f"libtriga.so.0 => {moved}/" in apart("ldd", moved / "bin/triga")
    assert "npu-sim" in apart(moved / "bin/triga", "plan", model, "--devices=npu-sim", "--strict")


@pytest.mark.parametrize(
    ("wish", "complaint"),
    [
        ("0.0.1", None),
        ("{version} EXACT COMPONENTS image codec", None),
        ("0...{version}", None),
        ("0...<{version}", "compatible"),
        ("0.999", "compatible"),
        ("999", "compatible"),
        ("0.0.1 EXACT", "exactly matches"),
        ("COMPONENTS sound", 'no component "sound"'),
    ],
)
def test_cmake_checks_versions_and_components(run, prefix, tmp_path, wish, complaint):
    wish = wish.format(version=run(prefix / "bin/triga", "--version").split()[1])
    (tmp_path / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.19)
        project(wish NONE)
        find_package(Triga {wish} REQUIRED)"""
    )
    command = ["cmake", "-S", tmp_path, "-B", tmp_path / "out", f"-DCMAKE_PREFIX_PATH={prefix}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert bool(done.returncode) == bool(complaint), done.stderr
    assert (complaint or "") in " ".join(done.stderr.split())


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


@pytest.mark.parametrize("setting", ["PREFIX=~/local", "LIBDIR=lib64"])
def test_a_relative_folder_is_refused(make, tmp_path, setting):
    with pytest.raises(AssertionError, match="must be an absolute path"):
        make("install", f"DESTDIR={tmp_path}/", setting)
    assert not files(tmp_path)
