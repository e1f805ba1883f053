# SPDX-License-Identifier: MIT
"""What the tests of installed packages share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from numpy.testing import assert_allclose

from small_models import convolutions, floats, reference

TOP = Path(__file__).parents[2]
BUILD = Path(os.environ["TRIGA_BUILD"])
OUTSIDE = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
PROGRAM = """
import sys, numpy, triga
assert triga.__file__.startswith(sys.prefix), triga.__file__
triga.Image.new("nv12", 4, 4).save("black.jpg")
assert not triga.Image.open("black.jpg").to_array().any()
assert "triga.train" not in sys.modules
import triga.train
assert len(triga.train.Net("net.onnx").parameters) == 2
model, _ = triga.quantize("net.onnx", mode="weights_fp16")
numpy.save("module.npy", triga.InferenceSession(model).run(None, {"x": numpy.load("x.npy")})[0])
"""


def run(*command, cwd=TOP, status=0, **env):
    done = subprocess.run(command, cwd=cwd, env=OUTSIDE | env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def make_wheel(folder):
    # As the other suites name it, or make would find no record of the objects' headers.
    build = BUILD.relative_to(TOP) if BUILD.is_relative_to(TOP) else BUILD
    run("make", f"O={build}", f"WHEEL_FILES={folder}/files", f"WHEEL_FOLDER={folder}", "wheel")
    (wheel,) = folder.glob("*.whl")
    return wheel


def make_sdist(folder):
    run(sys.executable, "-m", "hatchling", "build", "--target", "sdist", "--directory", folder)
    (sdist,) = folder.glob("*.tar.gz")
    return sdist


def check_installed(environment, folder):
    """The module and both forms of the command run a model."""
    python, x = environment / "bin/python", floats(1, 3, 16, 16)
    onnx.save(convolutions(), folder / "net.onnx")
    np.save(folder / "x.npy", x)
    run(python, "-c", PROGRAM, cwd=folder)
    arguments = ["run", "net.onnx", "-i", "x.npy", "-o"]
    run(environment / "bin/triga", *arguments, "command", cwd=folder)
    run(python, "-m", "triga", *arguments, "main", cwd=folder)
    (expected,) = reference(convolutions(), {"x": x})
    for name in ("module.npy", "command/0_y.npy", "main/0_y.npy"):
        assert_allclose(np.load(folder / name), expected, atol=5e-3)
    run(environment / "bin/triga", "abacus", cwd=folder, status=2)
