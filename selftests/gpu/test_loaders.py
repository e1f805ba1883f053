# SPDX-License-Identifier: MIT
"""OpenCL and OpenGL ES on their software drivers, and behind the shim of "loaders"."""

import re

import pytest

from harness import floats
from small_models import KERNELS, MODELS, Trial, kernels_of, winograd_model
from triga_command import BUILT, execute, report


def played(gpu):
    return {"TRIGA_TEST_GPU": gpu, "TRIGA_GPU_TUNE_MS": "0", "EGL_PLATFORM": "surfaceless"}


def preloaded(gpu):
    return played(gpu) | {"LD_PRELOAD": BUILT / "loaders/libshim.so"}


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
    done = execute(BUILT / "loaders" / program, api, env=played(gpu))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PASSED" in done.stderr


def test_gles_with_the_lowest_limits_has_every_kernel():
    env = preloaded("least") | {"TRIGA_TEST_BLOCKS": 12}
    models = [*MODELS.values(), winograd_model(33, images=8)]
    assert kernels_of(models, "gles", "normal", env) == KERNELS


@pytest.mark.parametrize("blocks", [4, 8])
def test_gles_with_too_few_storage_blocks_falls_back(blocks):
    env = preloaded("least") | {"TRIGA_TEST_BLOCKS": blocks}
    Trial("y = Neg (x)", "y", {"x": floats(5)}, {}).run("--devices", "gles", env=env)
    (node,) = report("plan", "model.onnx", "--devices", "gles", env=env)["nodes"]
    assert node["device"] == "cpu"
    assert re.search(f"storage (bindings|blocks), but the limit is {blocks}", node["reason"])
