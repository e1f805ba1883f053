# SPDX-License-Identifier: MIT
"""What `triga devices` and --devices say of a device that is missing. The guest tests the NPU."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import command
from command import assert_mentions, call, fail, identity, report, succeed

BUILD = Path(os.environ["TRIGA_BUILD"]).absolute()
OURS = ["vulkan", "opencl", "gles", "npu", "openvino", "npu-sim"]


def reason(name):
    """It must be the same in the table, in JSON, and for one who asks for the device."""
    listed = report("devices")
    (found,) = (row["reason"] for row in listed["missing"] if row["name"] == name)
    assert name not in [row["name"] for row in listed["devices"]]
    table = succeed("devices").split("\n\n")[1].splitlines()
    assert table[0].split() == ["MISSING", "REASON"]
    assert [name, found] in [line.split(maxsplit=1) for line in table]
    refusal = fail("plan", identity([2]), "--devices", name)
    assert refusal == f"triga: net.onnx: device {name}: {found}\n"
    return found


def test_each_of_ours_is_listed_or_missing():
    done = call("devices")
    names = [line.split()[0] for line in done.stdout.decode().splitlines() if line]
    assert [names.count(name) for name in OURS] == [1] * len(OURS)
    assert not done.stderr


@pytest.mark.parametrize(
    ("name", "library", "package"),
    [
        ("vulkan", "libvulkan.so.1", "libvulkan1"),
        ("opencl", "libOpenCL.so.1", "ocl-icd-libopencl1"),
        ("gles", "libEGL.so.1", "libegl1"),
        ("npu-sim", "libunicorn.so.2", "libunicorn2"),
    ],
)
def test_a_library_that_cannot_be_loaded(name, library, package, tmp_path, monkeypatch):
    (tmp_path / library).touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    assert_mentions(reason(name), f"{library}: file too short", f"install {package}")


@pytest.mark.parametrize(
    ("name", "variable", "package"),
    [
        ("vulkan", "VK_ICD_FILENAMES", "mesa-vulkan-drivers"),
        ("opencl", "OCL_ICD_VENDORS", "mesa-opencl-icd"),
        ("gles", "__EGL_VENDOR_LIBRARY_FILENAMES", "libegl-mesa0"),
    ],
)
def test_a_loader_without_drivers(name, variable, package, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path / "none"))
    assert_mentions(reason(name), "driver", f"install {package}")


def test_a_plugin_that_was_not_built(tmp_path, monkeypatch):
    for name in ["bin/triga", "lib/libtriga.so.0", "lib/triga/import-onnx.so"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(BUILD / name, tmp_path / name)
    monkeypatch.setattr(command, "TRIGA", str(tmp_path / "bin/triga"))
    assert [row["name"] for row in report("devices")["missing"]] == OURS
    assert_mentions(reason("vulkan"), f"device-vulkan.so is not in {tmp_path}/lib/triga", "glslang")
    assert_mentions(reason("openvino"), "make openvino")


@pytest.fixture
def vendor(pytestconfig, tmp_path, monkeypatch):
    """Builds the plug-in "acme" from the body of its probe."""
    monkeypatch.setenv("TRIGA_PLUGIN_PATH", str(tmp_path))

    def build(probe, *flags):
        source = f"""
            #include <errno.h>
            #include <triga/device.h>
            static int probe(unsigned int index, struct triga_device_info *info) {{ {probe} }}
            static void unused(void) {{}}
            #define UNUSED(entry) .entry = (void *)unused
            static const struct triga_device_ops ops = {{
                sizeof(ops), TRIGA_DEVICE_ABI, .name = "acme", .probe = probe, UNUSED(supports),
                UNUSED(compile), UNUSED(execution_destroy), UNUSED(describe), UNUSED(submit) }};
            const struct triga_device_ops *triga_device_entry(void) {{ return &ops; }}
        """
        include = f"-I{pytestconfig.rootpath}/userspace/include"
        words = ["cc", "-shared", "-fPIC", include, *flags, "-xc", "-", "-o", "device-acme.so"]
        subprocess.run(words, input=source.encode(), check=True)

    return build


def test_a_plugin_whose_own_library_is_gone(vendor):
    subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", "libacme.so"], check=True)
    vendor("return -ENODEV;", "-L.", "-Wl,--no-as-needed", "-lacme")
    os.remove("libacme.so")
    assert_mentions(reason("acme"), "device-acme.so cannot be loaded: libacme.so")


def test_a_vendors_own_reason(vendor):
    vendor('return triga_fail(-ENODEV, "plug it in");')
    assert reason("acme") == "plug it in"


def test_a_further_device_that_is_out_of_reach(vendor):
    vendor('info->flags = TRIGA_DEVICE_SOFTWARE; return index ? triga_fail(-EBUSY, "taken") : 0;')
    assert reason("acme:1") == "taken"


def test_a_silent_driver_is_not_given_anothers_reason(vendor):
    vendor("return -ENODEV;")
    assert {"name": "acme", "reason": "its driver finds none"} in report("devices")["missing"]
    assert 'no device "acme"; the choices' in fail("plan", identity([2]), "--devices", "acme")
