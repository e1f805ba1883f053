# SPDX-License-Identifier: MIT
"""The wheel of the existing build. slow_installs.py has the installs from source."""

import re
import sys
import sysconfig
import zipfile

import pytest

import triga
from installs import BUILD, check_installed, make_wheel, run

# The plug-in of the kernel's NPUs may also need libdrm, since only a machine with one needs it.
ON_ANY_SYSTEM = re.compile(r"ld-linux.*|lib[cmz]\.so\.\d")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return make_wheel(tmp_path_factory.mktemp("wheel"))


def test_it_installs_and_runs_a_model(wheel, tmp_path):
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python"]
    run(*pip, "install", "--no-index", "--no-deps", "--no-compile", wheel)
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "numpy.pth").write_text(sysconfig.get_path("platlib"))
    check_installed(environment, tmp_path)


def test_it_has_all_that_it_needs(wheel, tmp_path):
    assert wheel.name.startswith(f"triga-{triga.__version__}-cp311-abi3-manylinux_2_")
    zipfile.ZipFile(wheel).extractall(tmp_path)
    package = tmp_path / "triga"
    plugins = {file.name for file in (package / "lib/triga").iterdir()}
    assert plugins >= {file.name for file in (BUILD / "lib/triga").glob("import-*")}
    assert plugins >= {f"device-{name}.so" for name in ("vulkan", "opencl", "gles", "npu")}
    assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
    inside = {file.name for file in (package / "lib").glob("*.so.*")}
    foreign = {name for name in inside if not name.startswith("libtriga")}
    assert {name.split(".")[0] for name in foreign} == {"libjansson", "libjpeg", "libpng16"}
    assert {file.stem for file in (package / "licenses").iterdir()} == foreign
    for file in [package / "bin/triga", *package.rglob("*.so"), *package.glob("lib/*.so.*")]:
        needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", file))) - inside
        others = {name for name in needed if not ON_ANY_SYSTEM.fullmatch(name)}
        assert others == ({"libdrm.so.2"} if file.name == "device-npu.so" else set()), file


def test_a_build_from_source_names_the_packages_that_it_lacks(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    output = run(*build, status=1, PKG_CONFIG_LIBDIR=str(tmp_path), PKG_CONFIG_PATH="")
    assert "apt-get install libjansson-dev libjpeg-dev libpng-dev zlib1g-dev\n" in output
