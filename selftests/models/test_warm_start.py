# SPDX-License-Identifier: MIT
"""A warm start skips its hashing, and must still notice each change of a model or an entry."""

import os
import shutil
import time

import numpy as np
import pytest

from harness import assert_close, attempt, floats, make_model, node, save

SIDE = 1024
SETTLE_SECONDS = 0.1


class Start:
    """One product on the NPU's simulator, whose weights and entry are large enough for stamps."""

    def __init__(self, folder):
        self.folder = folder
        self.x, self.w = floats(2, SIDE), floats(SIDE, SIDE) / 32
        self.path = save(make_model([node("MatMul", "x w")], {"x": self.x}, {"w": self.w}), folder)
        self.offset = self.path.read_bytes().index(self.w.tobytes()[:64])

    def log(self):
        time.sleep(SETTLE_SECONDS)
        done = attempt(self.path, {"x": self.x}, self.folder, "--devices", "npu-sim", "-v")
        assert done.returncode == 0, done.stderr
        assert_close([np.load(self.folder / "out/0_y.npy")], [self.x @ self.w], 5e-3)
        return done.stderr

    def hits(self):
        return "cache hit for npu-sim" in self.log()

    def files(self, kind):
        return list(self.folder.glob(f"cache/{kind}-*.triga-cache"))


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIGA_CACHE_DIR", str(tmp_path / "cache"))
    start = Start(tmp_path)
    assert [start.hits() for _ in range(3)] == [False, True, True]
    return start


def test_one_weight_changes_under_the_old_times(start):
    before = start.path.stat()
    start.w[SIDE // 2, 7] = 500
    overwrite(start.path, start.offset, start.w.tobytes())
    os.utime(start.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not start.hits()


def test_weights_change_through_a_mapping_that_stays_open(start):
    mapped = np.memmap(start.path, np.float32, "r+", start.offset, start.w.shape)
    for _ in range(3):
        mapped[SIDE // 2, 7] += 500
        start.w[SIDE // 2, 7] += 500
        assert not start.hits()


def test_a_copy_finds_the_entry(start):
    start.path = shutil.copy(start.path, start.folder / "copy.onnx")
    assert start.hits()


def test_a_damaged_entry_is_rebuilt(start):
    (entry,) = start.files("npu-sim")
    overwrite(entry, entry.stat().st_size // 2, b"\x7b" * 8)
    assert "the checksum is wrong" in start.log()
    assert start.hits()


def test_a_removed_entry_is_rebuilt(start):
    start.files("npu-sim")[0].unlink()
    assert [start.hits(), start.hits()] == [False, True]


def test_damaged_vouchers_are_passed_over(start):
    for voucher in start.files("voucher"):
        overwrite(voucher, 3, b"\x7b" * 8)
    assert start.hits()
