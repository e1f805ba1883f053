# SPDX-License-Identifier: MIT
"""Calls the triga command, and names what selftests/gpu/build.mk builds."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

TRIGA = os.path.abspath(os.environ["TRIGA"])
BUILT = Path(os.environ["TRIGA_BUILD"], "tests/gpu").absolute()
DEVICES = ["vulkan", "opencl", "gles"]
FULL = bool(os.environ.get("TRIGA_TEST_FULL"))  # by `make check-gpu`


def execute(*command, env=None):
    """@env adds to the environment."""
    return subprocess.run(
        list(map(str, command)),
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        capture_output=True,
        text=True,
        timeout=3600 if FULL else 600,
    )


def call(*arguments, env=None):
    return execute(TRIGA, *arguments, env=env)


def succeed(*arguments, **options):
    done = call(*arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def report(*arguments, **options):
    return json.loads(succeed(*arguments, "--json", **options).stdout)


def outputs(*arguments, **options):
    """The arrays that `triga run` makes, in the model's order."""
    with tempfile.TemporaryDirectory() as folder:
        succeed("run", *arguments, "-o", folder, **options)
        files = sorted(Path(folder).iterdir(), key=lambda file: int(file.name.split("_")[0]))
        return [np.load(file) for file in files]
