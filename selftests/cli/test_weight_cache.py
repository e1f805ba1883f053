# SPDX-License-Identifier: MIT
"""The CPU's packed weights in the compile cache."""

import os
import time
from pathlib import Path

import numpy as np
import pytest

from command import call, node, port, succeed, write_array, write_model

WIDTH = 640


def write_net(seed):
    """Returns the product of its two large matrices."""
    random = np.random.default_rng(seed)
    weights = {name: random.standard_normal((WIDTH, WIDTH), np.float32) for name in "ab"}
    nodes = [node("MatMul", ["x", "a"], ["t"]), node("Gemm", ["t", "b"], ["y"], transB=1)]
    write_model(nodes, [port("x", ["rows", WIDTH])], [port("y")], weights)
    time.sleep(0.06)  # a file that has only just been written is hashed at each start
    return weights["a"] @ weights["b"].T


def start(matrix, *flags, model="net.onnx", rows=3):
    """Checks the result, and returns the log."""
    x = np.random.default_rng(rows).standard_normal((rows, WIDTH), np.float32)
    words = ["-i", write_array("x.npy", x), "-o", "out", "--devices", "cpu", "-v", *flags]
    done = call("run", model, *words)
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(np.load("out/0_y.npy"), x @ matrix, 0, 0.05)
    return done.stderr.decode()


def entries():
    return sorted(Path(os.environ["TRIGA_CACHE_DIR"]).glob("weights-*"))


@pytest.mark.parametrize("model", ["net.onnx", "net.triga"])
def test_later_starts_map_them_for_other_shapes_and_threads(model):
    matrix = write_net(1)
    succeed("convert", "net.onnx", "-o", "net.triga")
    assert "mapped" not in start(matrix, model=model)
    written = [(file, file.stat().st_ino) for file in entries()]
    assert len(written) == 2
    for rows, threads in [(3, 1), (3, 2), (4, 1)]:
        assert start(matrix, "--threads", threads, model=model, rows=rows).count("mapped") == 2
    assert [(file, file.stat().st_ino) for file in entries()] == written


def test_other_weights_in_the_same_file_are_packed_afresh():
    start(write_net(1))
    before = Path("net.onnx").stat()
    matrix = write_net(2)
    os.utime("net.onnx", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "mapped" not in start(matrix)
    assert len(entries()) == 4


def overwrite(file):
    with file.open("r+b") as stream:
        os.pwrite(stream.fileno(), np.float32(1e6).tobytes(), 40_000)


@pytest.mark.parametrize(
    "damage",
    [
        overwrite,
        lambda file: os.truncate(file, 5000),
        lambda file: file.write_bytes(entries()[1].read_bytes()),
    ],
)
def test_a_damaged_entry_is_replaced(damage):
    matrix = write_net(1)
    start(matrix)
    start(matrix)
    damage(entries()[0])
    assert "it is damaged" in start(matrix)
    assert start(matrix).count("mapped") == 2


def test_runs_go_on_without_a_folder(monkeypatch):
    monkeypatch.setenv("TRIGA_CACHE_DIR", os.devnull)
    assert "warning" not in start(write_net(1))
