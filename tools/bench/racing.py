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


def agree(ours: list[Array], theirs: list[Array]) -> bool:
    if not ours or [output.shape for output in ours] != [output.shape for output in theirs]:
        return False
    pairs = zip(ours, theirs, strict=True)
    return all(np.abs(a - b).max() <= TOLERANCE * np.abs(b).max() for a, b in pairs)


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
