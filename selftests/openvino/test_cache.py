# SPDX-License-Identifier: MIT
"""Exported blobs, in the compile cache."""

import numpy as np

from harness import assert_close, attempt, floats, make_model, node, peer, save

X = {"x": floats(1, 16, 5, 5)}
NODES = [node("Conv", "x w b", "c"), node("Relu", "c", "r"), node("Mul", "r s")]


def net(seed=0):
    constants = {"w": floats(24, 16, 3, 3, seed=seed), "b": floats(24), "s": floats(24, 3, 3)}
    return make_model(NODES, X, constants)


def log_of_checked_run(model, folder, *flags, tolerance=1e-5):
    done = attempt(
        save(model, folder), X, folder, "--devices", "openvino", "--strict", "-v", *flags
    )
    assert done.returncode == 0, done.stderr
    assert_close([np.load(folder / "out/0_y.npy")], peer(model).run(None, X), tolerance)
    return done.stderr


def test_second_start_imports_the_blob_and_stays_in_float32(cache, tmp_path):
    assert "cache miss for openvino" in log_of_checked_run(net(), tmp_path)
    assert "cache hit for openvino" in log_of_checked_run(net(), tmp_path)
    assert len(list(cache.iterdir())) == 1


def test_other_weights_or_precision_miss(tmp_path):
    log_of_checked_run(net(), tmp_path, "--precision", "low", tolerance=2e-2)
    assert "cache miss for openvino" in log_of_checked_run(net(), tmp_path)
    assert "cache miss for openvino" in log_of_checked_run(net(seed=1), tmp_path)


def test_damaged_blob_is_rebuilt(cache, tmp_path):
    log_of_checked_run(net(), tmp_path)
    (entry,) = cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:-999])
    assert "it is damaged" in log_of_checked_run(net(), tmp_path)
    assert "cache hit for openvino" in log_of_checked_run(net(), tmp_path)
