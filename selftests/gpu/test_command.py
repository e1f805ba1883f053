# SPDX-License-Identifier: MIT
"""The command's reports and flags on each GPU device."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from triga_command import call, outputs, report, succeed

FLOAT = TensorProto.FLOAT
LOADERS = {"vulkan": "libvulkan.so.1", "opencl": "libOpenCL.so.1", "gles": "libEGL.so.1"}
DRIVER_LISTS = {
    "vulkan": "VK_ICD_FILENAMES",
    "opencl": "OCL_ICD_VENDORS",
    "gles": "__EGL_VENDOR_LIBRARY_FILENAMES",
}


def save_model(nodes, shape, weights=()):
    x = helper.make_tensor_value_info("x", FLOAT, shape)
    y = helper.make_tensor_value_info("y", FLOAT, None)
    graph = helper.make_graph(nodes, "net", [x], [y], list(weights))
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), "net.onnx")


@pytest.fixture
def net(device):
    """The arguments for a model of three layers, all on the device."""
    random = np.random.default_rng(1)
    weights = random.uniform(-0.5, 0.5, (16, 8)).astype(np.float32)
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["product"], name="dense"),
        helper.make_node("Softmax", ["product"], ["shares"], name="softmax"),
        helper.make_node("Sin", ["shares"], ["y"], name="sine"),
    ]
    save_model(nodes, [4, 16], [numpy_helper.from_array(weights, "w")])
    np.save("x.npy", random.uniform(-1, 1, (4, 16)).astype(np.float32))
    return ["net.onnx", "-i", "x.npy", "--devices", device, "--strict"]


def test_devices_says_how_dmabufs_get_there(device):
    (found,) = (row for row in report("devices")["devices"] if row["name"] == device)
    features = set(found["features"].split())
    assert found["kind"] == "gpu"
    assert bool(features & {"dma-buf-import", "host-pointer-import"}) != (
        "dma-buf-copy" in features
    )


@pytest.mark.parametrize("missing", ["loader", "driver"])
def test_a_machine_without_it_lists_fewer_devices(net, device, missing, tmp_path):
    def names(**options):
        return {row["name"] for row in report("devices", **options)["devices"]}

    env = {DRIVER_LISTS[device]: tmp_path / "none"}
    if missing == "loader":
        (tmp_path / LOADERS[device]).touch()
        env = {"LD_LIBRARY_PATH": tmp_path}
    everything = names()
    assert device in everything
    assert names(env=env) == {name for name in everything if not name.startswith(device)}
    assert succeed("devices", env=env).stderr == ""
    refused = call("run", *net, env=env)
    assert refused.returncode == 1
    assert device in refused.stderr


# All cases take minutes, since the drivers compile some hundred programs. test_vulkan.py has a few.
@pytest.mark.parametrize(
    "case",
    [
        *(
            pytest.param(case, marks=pytest.mark.quick_on("opencl", "gles"))
            for case in ["large-add", "failure-index", "cache/1"]
        ),
        pytest.param(None, marks=pytest.mark.quick_on(), id="all"),
    ],
)
def test_conform(device, case):
    result = report("conform", device, *(["--case", case] if case else []))
    assert result["conforms"]
    # A kernel that the driver cannot compile would pass as declined.
    assert not any('kernel "' in (check["refusal"] or "") for check in result["checks"])


def test_bench_times_each_op(net, device):
    ops = report("bench", *net, "--runs", 2, "--ops")["ops"]
    assert [op["name"] for op in ops] == ["dense", "softmax", "sine"]
    assert all(op["device"] == device and op["kernel"] and op["ms"] > 0 for op in ops)
    assert sum(op["share"] for op in ops) == pytest.approx(1, abs=0.01)


def test_compare_lists_each_layer(net, device):
    compared = report("compare", *net)
    assert [layer["name"] for layer in compared["layers"]] == ["product", "shares", "y"]
    assert all(layer["device"] == device and layer["error"] < 1e-3 for layer in compared["layers"])
    assert compared["first_drift"] is None


def test_a_run_in_pieces_is_right(net):
    (expected,) = onnxruntime.InferenceSession("net.onnx").run(None, {"x": np.load("x.npy")})
    (got,) = outputs(*net, "--job-us", 1, "--priority", "low")
    np.testing.assert_allclose(got, expected, atol=1e-3, rtol=0)


def test_a_tensor_over_the_limits_falls_back_or_fails(device):
    save_model([helper.make_node("Sin", ["x"], ["y"], name="sine")], [2, 2**30])
    (node,) = report("plan", "net.onnx", "--devices", device)["nodes"]
    assert node["device"] == "cpu"
    assert device in node["reason"]
    assert "a tensor of shape [2, 1073741824]" in node["reason"]
    refused = call("plan", "net.onnx", "--devices", device, "--strict")
    assert refused.returncode == 1
    assert 'node "sine"' in refused.stderr
    assert "a tensor of shape [2, 1073741824]" in refused.stderr
