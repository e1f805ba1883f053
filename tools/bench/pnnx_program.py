# SPDX-License-Identifier: MIT
"""Fetches ncnn's converter, once for each Python environment."""

import subprocess
import sys
import zipfile
from pathlib import Path

CONSTRAINTS = Path(__file__).parents[1] / "scripts/constraints.txt"


def pnnx() -> Path:
    """The program in the wheel needs no PyTorch, though the package asks for it."""
    folder = Path(sys.prefix, "pnnx")
    program = folder / "pnnx/pnnx"
    if not program.exists():
        fetch = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", str(folder)]
        pip = [sys.executable, "-m", "pip", *fetch, "--constraint", str(CONSTRAINTS), "pnnx"]
        subprocess.run(pip, check=True)
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            Path(wheel.extract("pnnx/pnnx", folder)).chmod(0o755)
    return program
