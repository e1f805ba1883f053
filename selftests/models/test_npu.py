# SPDX-License-Identifier: MIT
"""The reference NPU's compiler, on the simulator, against ONNX Runtime."""

import importlib.util
import json
import re

import numpy as np
import pytest

from harness import assert_close, attempt, floats, ints, make_model, node, peer, run, save, triga

NPU = ["--devices", "npu-sim"]
TOLERANCE = 5e-3


def load_nets():
    spec = importlib.util.spec_from_file_location("nets", "tools/bench/nets.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.NETS


def run_jobs(model, inputs, folder, *flags):
    """Checks the outputs, and returns each job's cycles, and those on a MAC array."""
    done = attempt(save(model, folder), inputs, folder, *NPU, "-v", *flags)
    assert done.returncode == 0, done.stderr
    got = [np.load(file) for file in sorted(folder.glob("out/*.npy"))]
    assert_close(got, peer(model).run(None, inputs), TOLERANCE)
    return np.array(re.findall(r"a job of (\d+) cycles, (\d+) of", done.stderr), int)


def agree(folder, nodes, inputs, constants=None, **options):
    return run_jobs(make_model(nodes, inputs, constants, **options), inputs, folder, "--strict")


def plan_of(model, folder):
    done = triga("plan", save(model, folder), *NPU, "--no-predict", "--json")
    return json.loads(done.stdout)["nodes"]


@pytest.mark.parametrize(
    "name", ["resnet18", "resnet50", "mobilenet_v2", "squeezenet", "googlenet"]
)
def test_a_net_is_one_job(name, tmp_path):
    jobs = run_jobs(load_nets()[name](), {"x": floats(1, 3, 224, 224)}, tmp_path, "--strict")
    assert len(jobs) == 1
    if name == "resnet50":
        assert jobs[0, 1] / jobs[0, 0] >= 0.6


@pytest.mark.parametrize("bound_us", [20, 200])
def test_jobs_keep_to_a_time_bound(bound_us, tmp_path):
    model, inputs = load_nets()["squeezenet"](), {"x": floats(1, 3, 224, 224)}
    jobs = run_jobs(model, inputs, tmp_path, "--job-us", bound_us)
    assert jobs[:, 0].max() <= 1.5 * bound_us * 1000
    assert jobs[:, 0].mean() >= 0.3 * bound_us * 1000


def test_conforms():
    done = triga("conform", "npu-sim")
    assert done.returncode == 0, done.stdout


def test_the_number_of_threads_changes_no_bit(tmp_path):
    path, inputs = save(load_nets()["mobilenet_v2"](), tmp_path), {"x": floats(1, 3, 224, 224)}
    one, four = (run(path, inputs, tmp_path, *NPU, "--threads", count) for count in (1, 4))
    np.testing.assert_array_equal(one, four)


@pytest.mark.parametrize(
    ("x", "w", "attributes"),
    [
        ((2, 24, 90, 70), (40, 24, 3, 3), {"pads": [1, 2, 0, 1], "strides": [1, 2]}),
        ((1, 8, 3, 40000), (5, 8, 2, 5), {"pads": [0, 9, 0, 30], "dilations": [2, 3]}),
        ((1, 1500, 4, 4), (300, 1500, 3, 3), {"pads": [1] * 4}),
        ((1, 300, 50, 50), (300, 1, 5, 5), {"group": 300, "pads": [2] * 4, "strides": [2, 2]}),
        ((3, 12, 30, 30), (18, 4, 1, 1), {"group": 3, "strides": [3, 2]}),
        ((1, 16, 60, 300), (64, 16, 1, 1), {"pads": [40, 0, 200, 0]}),
        ((1, 4, 70000), (6, 4, 3), {}),
    ],
)
def test_convolutions_of_many_tiles(x, w, attributes, tmp_path):
    nodes = [node("Conv", "x w b", "c", **attributes), node("Tanh", "c")]
    constants = {"w": floats(*w) / np.float32(np.prod(w[1:]) ** 0.5), "b": floats(w[0])}
    agree(tmp_path, nodes, {"x": floats(*x)}, constants)


def test_short_sums_keep_more_than_fp16_unless_the_precision_is_low(tmp_path):
    nodes = [
        node("Conv", "x d", "a", group=24, pads=[1] * 4),
        node("HardSwish", "a", "b"),
        node("Conv", "b w", "c"),
        node("Add", "c x"),
    ]
    inputs = {"x": floats(1, 24, 90, 70)}
    model = make_model(nodes, inputs, {"d": floats(24, 1, 3, 3), "w": floats(24, 24, 1, 1)})
    path, expected = save(model, tmp_path), peer(model).run(None, inputs)
    assert_close(run(path, inputs, tmp_path, *NPU, "--strict"), expected, 2e-6)
    normal, low = (
        run_jobs(model, inputs, tmp_path, "--precision", name)[0, 0] for name in ("normal", "low")
    )
    assert low < normal


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_a_resize_of_many_tiles(mode, tmp_path):
    nodes = [node("Resize", "x _ _ s", mode=mode)]
    agree(tmp_path, nodes, {"x": floats(2, 5, 150, 130)}, {"s": ints(2, 5, 333, 77)})


def test_six_axes_become_the_devices_four(tmp_path):
    nodes = [
        node("Transpose", "x", "t", perm=[5, 3, 1, 4, 2, 0]),
        node("Mul", "t b", "m"),
        node("ReduceSum", "m a", keepdims=0),
    ]
    inputs = {"x": floats(2, 3, 4, 5, 6, 7), "b": floats(7, 1, 3, 1, 4, 1)}
    agree(tmp_path, nodes, inputs, {"a": ints(0, 2, 5)})


def test_masks_and_variances_may_leave_the_range_of_fp16(tmp_path):
    x = floats(4, 64) * np.array([[3e3], [1], [1e-5], [0]], np.float32)
    nodes = [
        node("LayerNormalization", "x s", "n", epsilon=1e-12),
        node("Mul", "mask big", "m"),
        node("Add", "n m", "a"),
        node("Softmax", "a"),
    ]
    inputs = {"x": x, "mask": (floats(4, 64, seed=1) > 0).astype(np.float32)}
    agree(tmp_path, nodes, inputs, {"s": np.ones(64, np.float32), "big": np.float32([-3e38])})


def test_a_mask_that_is_fused_into_a_matmul_keeps_its_range(tmp_path):
    mask = np.zeros((8, 8), np.float32)
    mask[2:4, 3:] = mask[5] = -1e9
    nodes = [node("MatMul", "q k", "s"), node("Add", "s mask", "a"), node("Softmax", "a")]
    agree(tmp_path, nodes, {"q": floats(8, 4), "k": floats(4, 8), "mask": mask})


def test_square_roots_of_all_floats(tmp_path):
    x = np.float32([0, np.inf, np.nan, -4, *np.logspace(-44, 38, 200)])
    model = save(make_model([node("Sqrt", "x")], {"x": x}), tmp_path)
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(run(model, {"x": x}, tmp_path, *NPU)[0], np.sqrt(x), 1e-6)


def test_cached_partitions_of_different_models_keep_their_own_weights(tmp_path):
    nodes = [node("MatMul", "x v", "a"), node("Sin", "a", "b"), node("MatMul", "b w")]
    inputs = {"x": floats(4, 64)}
    one, two, three, four = (floats(64, 64, seed=seed) / 8 for seed in range(4))
    for constants in ({"v": one, "w": two}, {"w": four, "v": three}, {"v": one, "w": four}):
        run_jobs(make_model(nodes, inputs, constants), inputs, tmp_path)


def test_a_spectrum_keeps_its_quiet_bands(tmp_path):
    time = np.arange(256)
    bank = np.hanning(256) * np.cos(np.outer(np.arange(60, 68), time) * np.pi / 128)
    sound = np.sin(time * np.pi / 16) + 1e-3 * np.cos(time * np.pi / 2)
    inputs = {"x": np.float32(sound).reshape(1, 1, -1)}
    model = make_model([node("Conv", "x w")], inputs, {"w": np.float32(bank[:, None])})
    (y,) = run(save(model, tmp_path), inputs, tmp_path, *NPU)
    assert_close([y.ravel()], [np.float32(bank @ sound)], 1e-3)


def test_the_cpu_runs_what_the_npu_declines_and_the_plan_says_why(tmp_path):
    nodes = [node("Conv", "x w", "a"), node("Sin", "a", "b", name="wave"), node("Conv", "b w")]
    inputs = {"x": floats(1, 8, 9, 9)}
    model = make_model(nodes, inputs, {"w": floats(8, 8, 3, 3) / 9})
    assert len(run_jobs(model, inputs, tmp_path)) == 2
    (wave,) = (step for step in plan_of(model, tmp_path) if step["device"] == "cpu")
    assert "npu-sim declines it: its tables are too coarse" in wave["reason"]
    refused = attempt(save(model, tmp_path), inputs, tmp_path, *NPU, "--strict")
    assert refused.returncode == 1
    assert '"wave"' in refused.stderr


def test_weights_too_large_for_fp16_move_to_the_cpu(tmp_path):
    nodes = [node("MatMul", "x v", "a"), node("MatMul", "a w", name="huge")]
    inputs = {"x": floats(3, 8)}
    model = make_model(nodes, inputs, {"v": floats(8, 8), "w": floats(8, 8) * np.float32(1e6)})
    assert len(run_jobs(model, inputs, tmp_path)) == 1
    (huge,) = (step for step in plan_of(model, tmp_path) if step["device"] == "cpu")
    assert "too large for fp16" in huge["reason"]


def test_more_tensors_than_bindings_are_split_over_jobs(tmp_path):
    names = [f"y{index:02}" for index in range(70)]
    nodes = [node("LeakyRelu", "x", name, alpha=index / 70) for index, name in enumerate(names)]
    inputs = {"x": floats(5, 7)}
    model = make_model(nodes, inputs, outputs=" ".join(names))
    got = run(save(model, tmp_path), inputs, tmp_path, *NPU, "--strict")
    assert_close(got, peer(model).run(None, inputs))
