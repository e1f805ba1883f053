# SPDX-License-Identifier: MIT
"""Quantised models on the reference NPU's simulator, against NumPy to the bit."""

import json
import re

import numpy as np
import pytest

from harness import SHARED, assert_close, attempt, floats, make_model, node, run, save, triga
from quantised_nets import F32, Net, random_net, saturated

NPU = ["--devices", "npu-sim"]
STRICT = [*NPU, "--strict"]
SQUEEZE = "MobileNetV2/top/SpatialSqueeze/Reshape"
# With their last tensors of bytes.
TRAINED = {
    "mobilenet_v2_224_int8": [f"{SQUEEZE};StatefulPartitionedCall/{SQUEEZE}", "Identity"],
    "ssd_mobilenet_v1_coco_uint8": ["Squeeze", "concat_1", "convert_scores"],
}


def plan_of(path):
    done = triga("plan", path, *NPU, "--no-predict", "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def expect_bits(got, expected):
    for ours, theirs in zip(got, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def check(net, folder, *flags):
    """Returns the log."""
    model, expected = net.finish()
    done = attempt(save(model, folder), net.inputs, folder, *NPU, "-v", *flags)
    assert done.returncode == 0, done.stderr
    expect_bits([np.load(file) for file in sorted(folder.glob("out/*.npy"))], expected)
    return done.stderr


def cycles_in(log):
    return np.array(re.findall(r"a job of (\d+) cycles", log), int)


def bottleneck(seed):
    net = Net(seed)
    x = net.conv(net.input(1, 3, 160, 160), 24, 3, 2)
    y = net.conv(net.conv(net.conv(x, 144), 144, 3, groups=144), 24)
    net.global_mean(net.leaky_relu(net.binary("Add", x, y)))
    net.max_pool(y, 2)
    return net


@pytest.mark.parametrize("seed", range(24))
def test_a_random_net_is_exact(seed, tmp_path):
    assert len(cycles_in(check(random_net(seed), tmp_path, "--strict"))) == 1
    types = {step["type"] for step in plan_of(tmp_path / "model.onnx")["nodes"]}
    assert not types & {"quantise", "dequantise"}


@pytest.mark.parametrize(
    ("shape", "layer"),
    [
        ((2, 24, 130, 100), lambda net, x: net.conv(x, 40, 3, dilation=2)),
        ((1, 1500, 3, 3), lambda net, x: net.conv(x, 130, 3)),
        ((1, 200, 70, 70), lambda net, x: net.conv(x, 200, 3, 2, 200)),
        ((3, 30000), lambda net, x: net.dense(x, 20)),
        ((2, 1, 900, 700), lambda net, x: net.matmul(x, net.input(700, 40))),
        ((1, 20, 256, 250), lambda net, x: net.global_mean(x)),
        ((1, 20, 190, 180), lambda net, x: net.mean_pool(x, 2, 0)),
        ((1, 9, 190, 180), lambda net, x: net.pad(net.enlarge(net.leaky_relu(x)))),
    ],
)
def test_ops_of_many_tiles(shape, layer, tmp_path):
    net = Net(len(shape) + shape[1])
    layer(net, net.input(*shape))
    check(net, tmp_path, "--strict")


@pytest.mark.parametrize("seed", range(24, 32))
def test_a_net_that_is_shared_with_the_cpu_is_exact(seed, tmp_path):
    net = random_net(seed)
    model, expected = net.finish()
    flags = ["--devices", "cpu,npu-sim", "--mix", f"force:{seed}"]
    expect_bits(run(save(model, tmp_path), net.inputs, tmp_path, *flags), expected)


def test_jobs_keep_to_a_time_bound(tmp_path):
    cycles = cycles_in(check(bottleneck(2), tmp_path, "--strict", "--job-us", 20))
    assert len(cycles) > 5
    assert cycles.max() <= 30000


def test_cached_partitions_keep_their_own_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIGA_CACHE_DIR", str(tmp_path / "cache"))
    net = Net(3)
    x = net.input(4, 128)
    for _ in range(3):
        weights, unit = net.draw(np.int8, (128, 128)), F32(2**-11)
        y = net.op("MatMul", net.real(x), net.op("DequantizeLinear", weights, unit))
        data = saturated(F32(x.levels @ weights) * unit, x.zero)
        x = net.reversed(net.quantised(y, data, x.scale, x.zero))
    net.leaky_relu(x)
    hits = ["cache hit for npu-sim" in check(net, tmp_path) for _ in range(2)]
    assert hits == [False, True]


def test_weights_take_a_byte_each(tmp_path):
    net = Net(0)
    net.dense(net.input(1, 1024), 1024)
    device_bytes = plan_of(save(net.finish()[0], tmp_path))["memory"]["device"]
    assert 1 <= device_bytes / 2**20 < 1.1


def test_sums_are_exact_at_their_largest(tmp_path):
    x, w = np.full((2, 33000), 255, np.uint8), np.full((33000, 3), -128, np.int8)
    w[0, 1], w[:, 2] = -127, 127
    model = make_model([node("MatMulInteger", "x w _ z")], {"x": x}, {"w": w, "z": np.int8(127)})
    got = run(save(model, tmp_path), {"x": x}, tmp_path, *STRICT)
    expect_bits(got, [np.int32(x.astype(int) @ (w.astype(int) - 127))])


@pytest.mark.parametrize("zero", [np.int8(-128), np.int8(3), np.uint8(255), np.uint8([0, 7, 200])])
def test_quantise_and_dequantise_are_exact(zero, tmp_path):
    scale = F32([0.1, 3e-7, 900]) if zero.ndim else F32(0.0123)
    halves = F32(np.arange(-300, 300)[:, None] + [0.5] * 3) * scale
    ends = F32([[0, -0.0, 1e-42], [np.inf, -np.inf, 3e38], [-3e38, 2**23, -1.5 * 2**23]])
    x = np.concatenate([np.nextafter(halves, F32(-np.inf)), halves, ends, ends * F32(0.0123)])
    with np.errstate(over="ignore"):
        q = saturated(x / scale, zero)
    nodes = [node("QuantizeLinear", "x s z", "q"), node("DequantizeLinear", "q s z")]
    model = make_model(nodes, {"x": x}, {"s": scale, "z": zero}, "q y")
    got = run(save(model, tmp_path), {"x": x}, tmp_path, *STRICT)
    expect_bits(got, [q, (F32(q) - F32(zero)) * scale])


def test_exp_in_a_quantised_model_is_as_exact_as_float32(tmp_path):
    x = F32([*np.linspace(-87, 88.7, 70001), 88.73, np.inf, -np.inf, -200, np.nan])
    inputs = {"x": x, "q": np.int8([0])}
    nodes = [node("DequantizeLinear", "q s", "zero"), node("Add", "x zero", "a"), node("Exp", "a")]
    (y,) = run(save(make_model(nodes, inputs, {"s": F32(1)}), tmp_path), inputs, tmp_path, *STRICT)
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(y, F32(np.exp(x.astype(float))), 4e-7)


def test_nan_is_quantised_as_on_the_cpu(tmp_path):
    inputs = {"x": F32([np.nan, 1, -np.nan])}
    constants = {"s": F32(0.5), "z": np.int8(-9)}
    path = save(make_model([node("QuantizeLinear", "x s z")], inputs, constants), tmp_path)
    expect_bits(run(path, inputs, tmp_path, *STRICT), run(path, inputs, tmp_path))


def test_the_expansion_of_a_declined_quantise_stays_exact(tmp_path):
    x, scale, zero = floats(3000) * F32(300), F32(0.0123), np.int16(-77)
    nodes = [node("QuantizeLinear", "x s z", "q"), node("DequantizeLinear", "q s z")]
    model = make_model(nodes, {"x": x}, {"s": scale, "z": zero}, "q y", opset=21)
    q = saturated(x / scale, zero)
    got = run(save(model, tmp_path), {"x": x}, tmp_path, *NPU)
    expect_bits(got, [q, (F32(q) - F32(zero)) * scale])


@pytest.mark.parametrize(
    ("x_zero", "w_zero", "reason"),
    [("late", "same", "cannot come at run time"), ("early", "varied", "one for each channel")],
)
def test_the_cpu_runs_products_with_other_zero_points(x_zero, w_zero, reason, tmp_path):
    net = Net(0)
    x, w = net.draw(np.uint8, (5, 40)), net.draw(np.int8, (40, 3))
    inputs = {"x": x, "late": np.array(9, np.uint8)}
    zeros = {"early": np.uint8(9), "same": np.int8([4, 4, 4]), "varied": np.int8([4, -128, 127])}
    nodes = [
        node("DequantizeLinear", f"x half {x_zero}", "a"),
        node("DequantizeLinear", f"w halves {w_zero}", "b"),
        node("MatMul", "a b"),
    ]
    scales = {"half": F32(0.5), "halves": F32([0.5] * 3)}
    path = save(make_model(nodes, inputs, {"w": w, **zeros, **scales}), tmp_path)
    expected = F32((x - 9.0) @ (w - zeros[w_zero].astype(float)) / 4)
    expect_bits(run(path, inputs, tmp_path, *NPU), [expected])
    (product,) = (step for step in plan_of(path)["nodes"] if "matmul" in step["type"])
    assert product["device"] == "cpu"
    assert reason in product["reason"]


def test_float_work_with_integer_weights_runs_in_fp16(tmp_path):
    x, w, scale = floats(7, 96), Net(0).draw(np.int8, (96, 50)), np.abs(floats(50)) / F32(100)
    nodes = [node("DequantizeLinear", "w s", "b"), node("MatMul", "x b")]
    model = make_model(nodes, {"x": x}, {"w": w, "s": scale})
    assert_close(run(save(model, tmp_path), {"x": x}, tmp_path, *STRICT), [x @ (w * scale)], 5e-3)


if SHARED:

    @pytest.mark.parametrize("name", TRAINED)
    def test_a_trained_net_multiplies_in_int8_and_equals_the_cpu(name, tmp_path):
        path = SHARED / f"models/tflite/{name}.tflite"
        steps = plan_of(path)["nodes"]
        products = [step for step in steps if re.search("conv|matmul", step["type"])]
        in_int8 = sum(step["flops"] for step in products if step["kernel"] == "int8 MAC array")
        assert in_int8 >= 0.98 * sum(step["flops"] for step in steps)
        with np.load(path.with_suffix(".npz")) as stored:
            inputs = {key[3:]: stored[key] for key in stored if key.startswith("in:")}
        wanted = [word for tensor in TRAINED[name] for word in ("--output", tensor)]
        on_cpu = run(path, inputs, tmp_path, "--devices", "cpu", *wanted)
        assert all(tensor.itemsize == 1 for tensor in on_cpu)
        expect_bits(run(path, inputs, tmp_path, *NPU, "--strict", *wanted), on_cpu)


def test_sums_are_transposed_where_they_are_made(tmp_path):
    rng = np.random.default_rng(0)
    inputs = {"x": rng.integers(256, size=(1, 3, 8, 8), dtype=np.uint8)}
    weights = rng.integers(256, size=(5, 3, 1, 1), dtype=np.uint8)
    path = save(make_model([node("ConvInteger", "x w")], inputs, {"w": weights}), tmp_path)
    expected = np.einsum("nchw,ocij->nohw", inputs["x"].astype(np.int32), weights.astype(np.int32))
    expect_bits(run(path, inputs, tmp_path, *STRICT), [expected])
