# SPDX-License-Identifier: MIT
"""What the benchmarks share: engines as commands, and nets as files."""

import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from engines import Array
from nets import NETS

TOLERANCE = 3e-4  # of an output's largest magnitude
FLOOR = 2e-7  # ONNX Runtime's sigmoid is off by half of this, however small its result


class Engine(NamedTuple):
    name: str
    command: list[str]
    flags: list[str]

    def call(self, *arguments: object) -> str:
        command = [*self.command, *map(str, arguments), *self.flags]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{' '.join(command)}: exit status {done.returncode}\n{done.stderr}")
        return done.stdout

    def outputs(self, case: list[object]) -> list[Array]:
        with tempfile.TemporaryDirectory() as folder:
            self.call("run", *case, "-o", folder)
            return [np.load(file) for file in sorted(Path(folder).iterdir())]


def agree(
    ours: list[Array], theirs: list[Array], converted: bool = False, tolerance: float = TOLERANCE
) -> bool:
    """Converters drop axes of length 1, and put outputs in orders of their own."""

    def is_close(a: Array, b: Array) -> bool:
        is_alike = a.size == b.size if converted else a.shape == b.shape
        allowed = max(tolerance * np.abs(a).max(), FLOOR)
        return is_alike and np.abs(a.ravel() - b.ravel()).max() <= allowed

    if not converted:
        return 0 < len(ours) == len(theirs) and all(map(is_close, ours, theirs))
    left = list(theirs)
    for a in ours:
        matches = [index for index, b in enumerate(left) if is_close(a, b)]
        if not matches:
            return False
        del left[matches[0]]
    return bool(ours)


def write_net(name: str, folder: Path) -> list[object]:
    """Writes a net and a seeded input for it, and returns the arguments that name them."""
    model, sample = folder / f"{name}.onnx", folder / f"{name}.npy"
    net = NETS[name]()
    onnx.save(net, model)
    shape = [dim.dim_value for dim in net.graph.input[0].type.tensor_type.shape.dim]
    np.save(sample, np.random.default_rng(1).standard_normal(shape, np.float32))
    return [model, "-i", sample]


def cpu_name() -> str:
    names = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return str(names[0]) if names else platform.machine()


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)
