# SPDX-License-Identifier: MIT
"""Vulkan on lavapipe under the validation layer, and under the layers of the folder "vulkan"."""

import json
import platform
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from triga_command import BUILT, call, execute, outputs, succeed

MANIFESTS = Path("/usr/share/vulkan")
LAVAPIPE = MANIFESTS / f"icd.d/lvp_icd.{platform.machine()}.json"
VALIDATION = MANIFESTS / "explicit_layer.d/VkLayer_khronos_validation.json"
SYNCHRONISATION = [
    "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
    "VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT",
]
SHARING_EXTENSIONS = [
    "VK_KHR_external_memory_fd",
    "VK_EXT_external_memory_dma_buf",
    "VK_KHR_external_semaphore_fd",
    "VK_EXT_queue_family_foreign",
]


def manifest_of(name):
    layer = {
        "name": f"VK_LAYER_TRIGA_{name}",
        "type": "GLOBAL",
        "library_path": str(BUILT / f"vulkan/layer_{name}.so"),
        "api_version": "1.3.0",
        "implementation_version": "1",
        "description": name,
    }
    if name == "sharing":
        layer["device_extensions"] = [
            {"name": extension, "spec_version": "1"} for extension in SHARING_EXTENSIONS
        ]
    path = Path(f"{name}.json").absolute()
    path.write_text(json.dumps({"file_format_version": "1.1.2", "layer": layer}))
    return path


def layered(gpu):
    """The environment in which lavapipe acts as a "card" or a "phone", or has "sharing"."""
    below = manifest_of("sharing" if gpu == "sharing" else "memory")
    # Some loaders take the order from the names, and some from the path.
    files = [manifest_of("faults"), VALIDATION, below]
    names = [json.loads(file.read_text())["layer"]["name"] for file in files]
    return {
        "VK_ICD_FILENAMES": str(LAVAPIPE),
        "VK_LAYER_PATH": ":".join(map(str, files)),
        "VK_INSTANCE_LAYERS": ":".join(names),
        "VK_LAYER_ENABLES": ":".join(SYNCHRONISATION),
        "XDG_CACHE_HOME": str(Path.cwd()),
        "TRIGA_TEST_FAULTS_LAYER": str(BUILT / "vulkan/layer_faults.so"),
        "TRIGA_TEST_GPU": gpu,
        "TRIGA_GPU_TUNE_MS": "0",
    }


def assert_clean(done):
    text = done.stdout + done.stderr
    assert done.returncode == 0, text
    assert "Validation" not in text, text


@pytest.mark.parametrize(
    ("program", "gpu"),
    [
        ("entries", "card"),
        ("entries", "phone"),
        ("sharing", "sharing"),
        ("sessions", "card"),
    ],
)
def test_program(program, gpu):
    done = execute(BUILT / "vulkan" / program, env=layered(gpu))
    assert_clean(done)
    assert "PASSED" in done.stderr


def save_model(nodes, inputs, results, weights):
    """As net.onnx, with data for its one input in x.npy."""
    graph = helper.make_graph(nodes, "net", inputs, results, weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, "net.onnx")
    shape = [dim.dim_value for dim in inputs[0].type.tensor_type.shape.dim]
    np.save("x.npy", np.random.default_rng(2).uniform(-1, 1, shape).astype(np.float32))


@pytest.fixture
def branching(empty_cache):
    """Three branches that meet in a concat and a sum. Returns the command's arguments."""
    random = np.random.default_rng(1)
    shapes = {"wide": (8, 8, 3, 3), "point": (8, 8, 1, 1), "deep": (8, 1, 3, 3)}
    weights = [
        numpy_helper.from_array(random.uniform(-0.3, 0.3, shape).astype(np.float32), name)
        for name, shape in shapes.items()
    ]
    nodes = [
        helper.make_node("Conv", ["x", "wide"], ["a"], pads=[1] * 4),
        helper.make_node("Conv", ["x", "point"], ["b"]),
        helper.make_node("Conv", ["x", "deep"], ["c"], pads=[1] * 4, group=8),
        helper.make_node("Concat", ["a", "b"], ["joined"], axis=1),
        helper.make_node("Softmax", ["joined"], ["y"], axis=1),
        helper.make_node("Mul", ["b", "c"], ["z"]),
    ]
    x, y, z = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, channels, 9, 7])
        for name, channels in [("x", 8), ("y", 16), ("z", 8)]
    )
    save_model(nodes, [x], [y, z], weights)
    return ["run", "net.onnx", "-i", "x.npy", "-o", "out", "--devices", "vulkan"]


def assert_outputs_are_right(tolerance=1e-5):
    expected = onnxruntime.InferenceSession("net.onnx").run(None, {"x": np.load("x.npy")})
    for file, wanted in zip(["0_y.npy", "1_z.npy"], expected, strict=True):
        np.testing.assert_allclose(np.load(Path("out", file)), wanted, atol=tolerance, rtol=0)


@pytest.mark.parametrize(
    ("gpu", "precision", "tolerance"), [("card", "low", 1e-2), ("phone", "normal", 1e-5)]
)
def test_a_branching_model_is_right_and_clean(branching, gpu, precision, tolerance):
    assert_clean(call(*branching, "--strict", "--precision", precision, env=layered(gpu)))
    assert_outputs_are_right(tolerance)


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("BINDING_BYTES", "over the device's limit of 3000 bytes"), ("FREE_BYTES", "out of memory")],
)
def test_what_does_not_fit_fails_or_falls_back(branching, limit, cause):
    env = {**layered("card"), f"TRIGA_TEST_{limit}": 3000}
    refused = call(*branching, "--strict", env=env)
    assert refused.returncode == 1
    assert cause in refused.stderr
    assert not list(Path().glob("out/*"))
    assert cause in succeed("plan", "net.onnx", "--devices", "vulkan", env=env).stdout
    assert_clean(call(*branching, env=env))
    assert_outputs_are_right()


def test_a_gpu_without_timestamps_runs_untuned():
    weights = numpy_helper.from_array(np.eye(256, dtype=np.float32)[::-1].copy(), "w")
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [128, 256]) for name in "xy")
    save_model([helper.make_node("MatMul", ["x", "w"], ["y"])], [x], [y], [weights])
    env = {**layered("phone"), "TRIGA_GPU_TUNE_MS": 1000}
    (result,) = outputs("net.onnx", "-i", "x.npy", "--devices", "vulkan", "--strict", env=env)
    np.testing.assert_array_equal(result, np.load("x.npy")[:, ::-1])


def conform(case, env, *flags):
    done = call("conform", "vulkan", "--case", case, "--json", *flags, env=env)
    assert_clean(done)
    findings = json.loads(done.stdout)
    assert findings["passed"] > 0
    assert findings["declined"] == 0


# A whole run takes minutes, nearly all in lavapipe's compiler.
@pytest.mark.parametrize(
    ("case", "gpu", "precision"),
    [
        ("graph", "card", "normal"),
        ("failure", "card", "normal"),
        ("callbacks", "card", "normal"),
        ("memory-dmabuf/2", "sharing", "normal"),
        ("memory-repeat", "phone", "low"),
    ],
)
def test_conform_is_clean(case, gpu, precision):
    conform(case, layered(gpu), "--precision", precision)


def test_sessions_leak_nothing():
    """Without synchronisation validation, whose own heap grows."""
    conform("memory-leaks", {**layered("card"), "VK_LAYER_ENABLES": ""})


def test_validation_notices_missing_barriers():
    with pytest.raises(AssertionError, match="SYNC-HAZARD-READ-AFTER-WRITE"):
        conform("memory-repeat", {**layered("card"), "TRIGA_TEST_NO_BARRIERS": 1})
