# SPDX-License-Identifier: MIT
"""OpenCL and OpenGL ES: on their software drivers, behind the shim of "loaders", and absent."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import floats
from small_models import MODELS, Trial, check_every_kernel
from triga_command import BUILT, FULL, call, report, succeed

APIS = ["opencl", "gles"]
LOADERS = {"opencl": "libOpenCL.so.1", "gles": "libEGL.so.1"}
DRIVER_PATHS = {"opencl": "OCL_ICD_VENDORS", "gles": "__EGL_VENDOR_LIBRARY_DIRS"}

# All cases take minutes, since the drivers compile some hundred programs.
CASES = ["all"] if FULL else ["large-add", "failure-index", "cache/1"]


def played(gpu):
    return {"TRIGA_TEST_GPU": gpu, "TRIGA_GPU_TUNE_MS": "0", "EGL_PLATFORM": "surfaceless"}


def preloaded(gpu):
    return played(gpu) | {"LD_PRELOAD": BUILT / "loaders/libshim.so"}


@pytest.mark.parametrize("cases", CASES)
def test_conform(cases):
    flags = [] if FULL else ["--case", cases]
    with ThreadPoolExecutor() as pool:
        for result in pool.map(lambda api: report("conform", api, *flags), APIS):
            assert result["conforms"]
            assert not any('kernel "' in (check["refusal"] or "") for check in result["checks"])


@pytest.mark.parametrize(
    ("program", "api", "gpu"),
    [
        ("faults", "opencl", ""),
        ("faults", "gles", ""),
        ("faults", "gles", "khronos"),
        ("apps", "opencl", ""),
        ("apps", "gles", ""),
        ("apps", "gles", "khronos"),
        *(("sharing", "opencl", gpu) for gpu in ["", "copying", "arm", "khronos", "least"]),
        ("sharing", "gles", ""),
    ],
)
def test_program(program, api, gpu):
    done = subprocess.run(
        [BUILT / "loaders" / program, api],
        env=os.environ | played(gpu),
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PASSED" in done.stderr


def test_gles_with_the_lowest_limits_has_every_kernel():
    check_every_kernel("gles", "normal", preloaded("least") | {"TRIGA_TEST_BLOCKS": 12})


@pytest.mark.parametrize("blocks", [4, 8])
def test_gles_with_too_few_storage_blocks_falls_back(blocks):
    env = preloaded("least") | {"TRIGA_TEST_BLOCKS": blocks}
    Trial("y = Neg (x)", "y", {"x": floats(5)}, {}).run("--devices", "gles", env=env)
    (node,) = report("plan", "model.onnx", "--devices", "gles", env=env)["nodes"]
    assert node["device"] == "cpu"
    assert re.search(f"storage (bindings|blocks), but the limit is {blocks}", node["reason"])


@pytest.mark.parametrize("missing", ["loader", "driver"])
@pytest.mark.parametrize("api", APIS)
def test_a_machine_without_it_lists_fewer_devices(api, missing, tmp_path):
    def names(**options):
        return {device["name"] for device in report("devices", **options)["devices"]}

    env = {DRIVER_PATHS[api]: tmp_path}
    if missing == "loader":
        Path(LOADERS[api]).touch()
        env = {"LD_LIBRARY_PATH": tmp_path}
    everything = names()
    assert api in everything
    assert names(env=env) == {name for name in everything if not name.startswith(api)}
    assert succeed("devices", env=env).stderr == ""
    refused = call("run", *Trial(*MODELS["rows"]).arguments, "--devices", api, env=env)
    assert refused.returncode == 1
    assert api in refused.stderr
