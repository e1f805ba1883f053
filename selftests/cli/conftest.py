# SPDX-License-Identifier: MIT
"""Each test works in an empty folder of its own, with an empty compile cache."""

import os
import subprocess

import pytest

pytest.register_assert_rewrite("command")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TRIGA_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def plugin_folder(pytestconfig, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    top = pytestconfig.rootpath
    flags = ["-O1", "-D_GNU_SOURCE", "-shared", "-fPIC", f"-I{top}/userspace/include"]
    libraries = [f"-L{os.path.abspath(os.environ['TRIGA_BUILD'])}/lib", "-ltriga", "-lm"]
    for name, source in [("faulty", "selftests/plugins"), ("template", "backends/template")]:
        files = [*(top / source).glob("*.c"), "-o", folder / f"device-{name}.so"]
        subprocess.run(["cc", *flags, *files, *libraries], check=True)
    return folder


@pytest.fixture
def faults(plugin_folder, monkeypatch):
    """Adds the devices template and faulty, and gives a function that sets the latter's faults."""
    monkeypatch.setenv("TRIGA_PLUGIN_PATH", str(plugin_folder))
    return lambda names: monkeypatch.setenv("FAULTS", names)


@pytest.fixture(scope="session")
def kit_folder(pytestconfig, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    top = pytestconfig.rootpath
    lib = os.path.abspath(f"{os.environ['TRIGA_BUILD']}/lib")
    command = ["cc", "-O1", "-shared", "-fPIC", "-fvisibility=hidden", f"-I{top}/userspace/include"]
    command += [*(top / "selftests/plugins/nchw").glob("*.c"), f"-L{lib}", f"-Wl,-rpath,{lib}"]
    command += ["-ltriga-kit", "-ltriga", "-lm"]
    other = ['-DNAME="nhwc"', "-DCHANNELS_FIRST=0", "-DRANK=5"]
    other += ["-DALIGNMENT=16", "-DROW_ALIGNMENT=32"]
    for name, form in [("nchw", []), ("nhwc", other)]:
        subprocess.run([*command, *form, "-o", folder / f"device-{name}.so"], check=True)
    return folder


@pytest.fixture
def kit(kit_folder, monkeypatch):
    """Adds the devices nchw and nhwc, and gives a function that sets what they lack."""
    monkeypatch.setenv("TRIGA_PLUGIN_PATH", str(kit_folder))
    return lambda names: monkeypatch.setenv("NCHW_LACKS", names)
