# SPDX-License-Identifier: MIT
"""Writes small ncnn nets."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from harness import floats

Input = tuple[int, ...] | np.ndarray


def plain(count: int, positive: bool = False) -> bytes:
    numbers = floats(count, seed=7)
    return (np.abs(numbers) + 0.25 if positive else numbers).tobytes()


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


def tagged(count: int, form: str = "floats") -> bytes:
    numbers = floats(count, seed=8) / 2
    steps = np.random.default_rng(count).integers(-127, 128, count).astype(np.int8).tobytes()
    tag, data = {
        "floats": (0, numbers.tobytes()),
        "marked floats": (0x0002C056, numbers.tobytes()),
        "halves": (0x01306B47, numbers.astype(np.float16).tobytes()),
        "bfloats": (0x01348B83, numbers.view(np.uint16)[1::2].tobytes()),
        "bytes": (0x000D4B38, steps),
        "table": (1, plain(256) + steps),
    }[form]
    return struct.pack("<I", tag) + padded(data)


def scales(*numbers: float) -> bytes:
    return np.array(numbers, np.float32).tobytes()


def text_of(lines: Sequence[str]) -> str:
    blobs = sum(int(line.split()[3]) for line in lines)
    return "\n".join(["7767517", f"{len(lines)} {blobs}", *lines, ""])


@dataclass
class Case:
    """Layers as "TYPE KEY=VALUE ...", divided by " | ". Each reads the outputs of the last."""

    layers: str
    inputs: Sequence[Input]
    weights: Sequence[bytes] = field(default_factory=list)
    outputs: int = 1
    tolerance: float = 2e-5

    def title(self) -> str:
        return self.layers[:40].rstrip()

    def arrays(self) -> dict[str, np.ndarray]:
        """With the leading axis."""
        arrays = [
            given if isinstance(given, np.ndarray) else floats(*given, seed=index)
            for index, given in enumerate(self.inputs)
        ]
        return {f"x{index}": array[None] for index, array in enumerate(arrays)}

    def output_names(self) -> list[str]:
        return [f"y{index}" for index in range(self.outputs)]

    def text(self, sizes: str = "declared") -> str:
        """`sizes` are "declared" by the inputs, "fixed" by a Reshape after each, or "absent"."""
        lines, names = [], []
        for name, array in self.arrays().items():
            keys = [[0], [1, 0], [2, 1, 0], [2, 11, 1, 0]][array.ndim - 2]
            size = " ".join(f"{key}={n}" for key, n in zip(keys, array.shape[1:], strict=True))
            lines.append(f"Input {name} 0 1 {name} {'' if sizes == 'absent' else size}")
            if sizes == "fixed" and array.dtype == np.float32:
                lines.append(f"Reshape fix_{name} 1 1 {name} fixed_{name} {size}")
            names.append(lines[-1].split()[4 + (lines[-1][0] == "R")])
        layers = self.layers.split(" | ")
        for index, layer in enumerate(layers):
            kind, _, params = layer.partition(" ")
            made = self.output_names() if index == len(layers) - 1 else [f"t{index}"]
            blobs = " ".join(names + made)
            lines.append(f"{kind} layer{index} {len(names)} {len(made)} {blobs} {params}")
            names = made
        return text_of(lines)

    def write(self, folder: Path, sizes: str = "declared") -> Path:
        (folder / "net.bin").write_bytes(b"".join(self.weights))
        (folder / "net.param").write_text(self.text(sizes))
        return folder / "net.param"
