# SPDX-License-Identifier: MIT
"""`make check-arm`: the cross builds, under qemu-user."""

import json
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper
from PIL import Image

import harness
from harness import BUILD, SHARED, assert_close, floats, ints, make_model, node, peer, save

HOST = harness.TRIGA
SUFFIXES = {".onnx", ".tflite", ".prototxt", ".pb", ".mnn", ".param"}
TOLERANCE = 3e-4
SIGMOID_ERROR = 2e-7  # ONNX Runtime's is absolute, which shows where all of an output is tiny
STORED = sorted(
    path
    for path in (SHARED.rglob("*") if SHARED else [])
    if path.suffix in SUFFIXES and path.with_suffix(".npz").exists()
)


@dataclass
class Machine:
    architecture: str
    emulator: str
    sets: str

    def command(self, program):
        root = Path(os.environ["TRIGA_DOWNLOADS"], f"sysroot-{self.architecture}")
        return [*self.emulator.split(), "-L", str(root), str(BUILD / self.architecture / program)]

    def run(self, program, *arguments):
        command = [*self.command(program), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=1800)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


MACHINES = {
    "cortex-a53": Machine("arm64", "qemu-aarch64 -cpu cortex-a53", "neon int8-neon"),
    # QEMU's own pointer authentication is several times as fast as the architecture's.
    "max": Machine("arm64", "qemu-aarch64 -cpu max,pauth-impdef=on", "neon int8-i8mm"),
    "pages-64k": Machine("arm64", "qemu-aarch64 -cpu cortex-a76 -p 65536", "neon int8-dotprod"),
    "armv7": Machine("armhf", "qemu-arm -cpu cortex-a8", "neonv7 int8-portable"),
    "no-neon": Machine("armhf", "qemu-arm -cpu cortex-a9,neon=off", "portable int8-portable"),
}


def on(*names):
    return pytest.mark.parametrize("machine", names or MACHINES, indirect=True)


@pytest.fixture
def machine(request, tmp_path, monkeypatch):
    """From here on, the harness runs this machine's command."""
    machine, script = MACHINES[request.param], tmp_path / "triga"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(machine.command("bin/triga"))} "$@"\n')
    script.chmod(0o755)
    monkeypatch.setattr(harness, "TRIGA", script)
    monkeypatch.setenv("TRIGA_CACHE_DIR", str(tmp_path / "cache"))
    return machine


@on()
def test_picks_its_kernels(machine):
    cpu = json.loads(machine.run("bin/triga", "devices", "--json"))["devices"][0]
    assert set(machine.sets.split()) <= set(re.findall(r"[\w-]+", str(cpu["features"])))


@on()
def test_conforms(machine):
    report = json.loads(machine.run("bin/triga", "conform", "cpu", "--json", "--timeout", 600))
    assert report["conforms"]
    assert not report["not_run"]


@on("cortex-a53", "armv7")
def test_kernels(machine):
    name = machine.sets.split()[0]
    assert f"the library runs {name}" in machine.run("tests/backends/kernels", "", 1, name)


@on("armv7")
def test_integer_and_image_kernels(machine):
    assert "int8-portable" in machine.run("tests/backends/kernels", "", 1, "portable")
    assert "ok 1 " in machine.run("tests/image/pixels")


def small_net():
    """Its weights are large enough for the cache, and no multiple of a page."""
    inputs = {"x": floats(1, 67, 9, 11)}
    constants = {"w": floats(131, 67, 3, 3) / 24, "m": floats(131, 7)}
    nodes = [
        node("Conv", "x w", "c", pads=[1] * 4),
        node("Relu", "c", "r"),
        node("ReduceMean", "r", "p", axes=[2, 3], keepdims=0),
        node("MatMul", "p m"),
    ]
    model = make_model(nodes, inputs, constants)
    return model, inputs, peer(model).run(None, inputs)


@on()
def test_runs_cold_and_warm(machine, tmp_path):
    model, inputs, expected = small_net()
    for _ in "cold", "warm":
        assert_close(harness.run(save(model, tmp_path), inputs, tmp_path), expected)


@on()
def test_shares_triga_files_with_this_machine(machine, tmp_path):
    model, inputs, expected = small_net()
    source, ours, theirs = save(model, tmp_path), tmp_path / "a.triga", tmp_path / "b.triga"
    subprocess.run([HOST, "convert", source, "-o", ours], check=True)
    machine.run("bin/triga", "convert", source, "-o", theirs)
    assert ours.read_bytes() == theirs.read_bytes()
    assert_close(harness.run(ours, inputs, tmp_path), expected)


@on("cortex-a53", "armv7")
def test_finds_the_samples_in_a_folder(machine, tmp_path):
    model, inputs, _ = small_net()
    (tmp_path / "set/inner").mkdir(parents=True)
    np.save(tmp_path / "set/inner/x.npy", inputs["x"])
    flags = ["--calibrate", tmp_path / "set", "-o", tmp_path / "int8.triga"]
    machine.run("bin/triga", "quantize", save(model, tmp_path), *flags)
    assert "integer_conv" in machine.run("bin/triga", "plan", tmp_path / "int8.triga")


def trainable_net():
    """It needs each of the tuned kernels for training."""
    inputs = {"x": floats(1, 3, 16, 16)}
    constants = {"a": floats(64, 3, 3, 3) / 5, "b": floats(64, 64, 3, 3) / 24}
    constants |= {"d": floats(64, 1, 3, 3) / 3, "m": floats(64, 2)}
    constants |= {"one": np.ones(64, np.float32), "zero": np.zeros(64, np.float32)}
    nodes = [
        node("Conv", "x a", "first", pads=[1] * 4),
        node("Conv", "first b", "second", pads=[1] * 4),
        node("BatchNormalization", "second one zero zero one", "normal"),
        node("Relu", "normal", "active"),
        node("MaxPool", "active", "pooled", kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", "pooled d", "third", group=64),
        node("ReduceMean", "third", "features", axes=[2, 3], keepdims=0),
        node("MatMul", "features m"),
    ]
    return make_model(nodes, inputs, constants), inputs


@on("cortex-a53", "armv7")
def test_trains_as_this_machine_does(machine, tmp_path):
    model, inputs = trainable_net()
    random = np.random.default_rng(0)
    for index in range(8):
        file = tmp_path / "data" / "ab"[index % 2] / f"{index}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (16, 16, 3), np.uint8)).save(file)
    source, ours, theirs = save(model, tmp_path), tmp_path / "a.triga", tmp_path / "b.triga"
    flags = "--keep-head --optimiser sgd --epochs 1 --batch 4 --validation-share 0 --std 128"
    train = ["train", source, "--data", tmp_path / "data", *flags.split()]
    subprocess.run([HOST, *train, "-o", ours], check=True)
    machine.run("bin/triga", *train, "-o", theirs)
    before, expected, got = (harness.run(file, inputs, tmp_path) for file in (source, ours, theirs))
    assert_close([got[0] - before[0]], [expected[0] - before[0]], 1e-3)


@on("cortex-a53", "armv7")
def test_runs_what_this_machine_compiled(machine, tmp_path):
    model, inputs, expected = small_net()
    compiled, npu = tmp_path / "net.triga", ["--devices", "npu-sim", "--strict"]
    subprocess.run([HOST, "convert", save(model, tmp_path), *npu, "-o", compiled], check=True)
    assert "program0" in machine.run("bin/triga", "plan", compiled, *npu)
    np.testing.assert_allclose(harness.run(compiled, inputs, tmp_path, *npu), expected, atol=0.02)


@pytest.mark.parametrize("architecture", ["arm64", "armhf"])
def test_segments_suit_pages_of_64_kib(architecture):
    files = [BUILD / architecture / "bin/triga", *(BUILD / architecture).glob("lib/**/*.so")]
    listing = subprocess.check_output(["readelf", "--segments", "--wide", *files], text=True)
    assert set(re.findall(r"LOAD .* (\w+)\n", listing)) == {"0x10000"}


@on("armv7")
@pytest.mark.parametrize(
    ("op", "function"),
    [
        ("Sign", np.sign),
        ("Floor", np.floor),
        ("Ceil", np.ceil),
        ("Round", np.round),
        ("Sqrt", np.sqrt),
        ("Reciprocal", np.reciprocal),
    ],
)
def test_denormals_count_where_the_result_is_normal(machine, op, function, tmp_path):
    x = np.float32([1e-38, -1e-38, 1e-45, -1e-45, 0, 0.5, -0.5, 2.5, -1.5, 8388607.5, np.inf])
    (y,) = harness.run(save(make_model([node(op, "x")], {"x": x}), tmp_path), {"x": x}, tmp_path)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(y, function(x))


def unfed(nodes, constants=None, kind=TensorProto.FLOAT, **shapes):
    model = make_model(nodes, {}, constants)
    inputs = [helper.make_tensor_value_info(name, kind, shape) for name, shape in shapes.items()]
    model.graph.input.extend(inputs)
    return model


# But for the first, each tensor fits. Their working memory is beyond a 32-bit size_t.
TOO_LARGE = {
    "tensor": unfed([node("Relu", "x")], x=[2**30 + 1]),
    "panels": unfed([node("MatMul", "a b")], a=[2**27 + 1, 1, 1], b=[2**27 + 1, 1, 1]),
    "ranking": unfed([node("TopK", "x k", "y i")], {"k": ints(1)}, TensorProto.INT8, x=[2**28 + 1]),
}


@on("armv7")
@pytest.mark.parametrize("name", TOO_LARGE)
def test_what_32_bits_cannot_hold_is_refused(machine, name, tmp_path):
    done = harness.triga("plan", save(TOO_LARGE[name], tmp_path))
    assert done.returncode == 1
    assert ("past the limit" if name == "tensor" else "out of memory") in done.stderr


# Without models to give it, pytest would count the test as skipped.
if STORED:

    @on("cortex-a53", "max", "armv7")
    @pytest.mark.parametrize("model", STORED, ids=lambda path: path.name)
    def test_agrees_with_its_stored_outputs(machine, model, tmp_path):
        with np.load(model.with_suffix(".npz")) as stored:
            inputs = {key[3:]: stored[key] for key in stored if key.startswith("in:")}
            outputs = {key[4:]: stored[key] for key in stored if key.startswith("out:")}
            steps, stride = int(stored.get("steps", 0)), int(stored.get("stride", 0))
        wanted = [word for name in outputs for word in ("--output", name)]
        got = harness.run(model, inputs, tmp_path, *wanted)
        for ours, theirs in zip(got, outputs.values(), strict=True):
            thinned = ours.ravel()[::stride] if stride else ours
            if theirs.dtype.kind == "f":
                assert_close([thinned], [theirs], TOLERANCE, SIGMOID_ERROR)
            else:
                assert (thinned.dtype, thinned.shape) == (theirs.dtype, theirs.shape)
                np.testing.assert_allclose(thinned.astype(int), theirs, 0, steps)
