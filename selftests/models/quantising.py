# SPDX-License-Identifier: MIT
"""Calls `triga quantize`, and looks into what it has written."""

import json
import re
import shutil
import struct
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from harness import Arrays, peer, save, triga
from library import infer, session_of
from triga_file import BLOBS, PACKED, TYPES, VALUES, WORDS


class Quantised:
    """A model that has been through the command, with its report."""

    def __init__(
        self, model: onnx.ModelProto | Path, samples: Sequence[Arrays], folder: Path, *flags: object
    ) -> None:
        self.source = model if isinstance(model, Path) else save(model, folder)
        self.path = folder / "quantised.triga"
        calibration = ["--calibrate", write_samples(samples, folder)] if samples else []
        words = [*calibration, "-o", self.path, "--json", "--threads", 1, *flags]
        done = triga("quantize", self.source, *words)
        assert done.returncode == 0, done.stderr
        self.messages = done.stderr
        self.report = json.loads(done.stdout)
        self.layers = self.report["layers"]

    def column(self, key: str) -> list:
        return [layer[key] for layer in self.layers]

    def run(self, inputs: Arrays) -> list[np.ndarray]:
        with session_of(self.path) as session:
            return infer(session, inputs)

    def error(self, inputs: Arrays) -> float:
        """Against ONNX Runtime on the float model."""
        return max(map(error_of, self.run(inputs), peer(self.source).run(None, dict(inputs))))

    def steps(self, *flags: object) -> Counter[str]:
        done = triga("plan", self.path, "--json", "--no-predict", "--devices", "cpu", *flags)
        assert done.returncode == 0, done.stderr
        return Counter(step["type"] for step in json.loads(done.stdout)["nodes"])

    def constants(self, dtype: str) -> list[np.ndarray]:
        return [array for array in stored_constants(self.path) if array.dtype == dtype]


def write_samples(samples: Sequence[Arrays], folder: Path) -> Path:
    shutil.rmtree(folder / "samples", ignore_errors=True)
    for index, sample in enumerate(samples):
        (folder / f"samples/{index:03}").mkdir(parents=True)
        for name, array in sample.items():
            np.save(folder / f"samples/{index:03}/{name.replace('/', '_')}.npy", array)
    return folder / "samples"


def error_of(got: np.ndarray, truth: np.ndarray) -> float:
    assert (got.dtype, got.shape) == (truth.dtype, truth.shape)
    got, truth = got.astype(float), truth.astype(float)
    return float(np.linalg.norm(got - truth) / max(np.linalg.norm(truth), 1e-300))


def unpacked(data: bytes) -> bytes:
    numbers = re.findall(rb"[\x80-\xff]*[\x00-\x7f]", data)
    words = [sum(byte % 128 << 7 * at for at, byte in enumerate(number)) for number in numbers]
    return np.array(words, np.uint32).tobytes()


def stored_constants(path: Path) -> list[np.ndarray]:
    """By the specification of the file."""
    data, sections = path.read_bytes(), {}
    for index in range(struct.unpack_from("<I", data, 20)[0]):
        kind, _, offset, size, _ = struct.unpack_from("<2I3Q", data, 32 + 32 * index)
        content = data[offset : offset + size]
        sections[kind & ~PACKED] = unpacked(content) if kind & PACKED else content
    words = np.frombuffer(sections[WORDS], np.int32)
    blobs = list(struct.iter_unpack("<3Q", sections[BLOBS]))
    dtypes = {number: name for name, number in TYPES.items()}
    constants = []
    for kind, number, dims, blob, *_ in struct.iter_unpack("<8I", sections[VALUES]):
        if kind not in (1, 4) or number not in dtypes:
            continue
        shape = words[dims + 1 : dims + 1 + words[dims] : 2]
        content = data[blobs[blob][0] :] if kind == 1 else words[blob + 1 :].tobytes()
        constants.append(np.frombuffer(content, dtypes[number], shape.prod()).reshape(shape))
    return constants
