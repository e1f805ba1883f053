# SPDX-License-Identifier: MIT
"""The device as a user meets it."""

import ctypes
import json
import re
import shutil
import subprocess
from ctypes import c_char_p, c_int, c_void_p
from pathlib import Path

import numpy as np
import pytest

import nets
from harness import assert_close, floats, ints, make_model, node, peer, run, save, triga
from library import TrigaError, infer, lib, read
from sessions import HIGH, LOW, NORMAL, run_on, session_on

X = {"x": floats(36, 64)}
NET = make_model(
    [
        node("MatMul", "x w", "a", name="first"),
        node("Softmax", "a", "b", name="second"),
        node("Add", "b a", name="third"),
    ],
    X,
    {"w": floats(64, 64)},
)


def report(*arguments):
    done = triga(*arguments, "--json")
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def test_is_listed_with_its_version():
    (line,) = [line for line in triga("devices").stdout.splitlines() if line.startswith("openvino")]
    assert re.search(r"OpenVINO \d{4}\.\d+\.\d+, plug-in \d+, [CN]PU [0-9a-f]{16}", line)


def test_conforms():
    verdict = report("conform", "openvino")
    assert verdict["conforms"], verdict["failures"]
    passed = {check["name"] for check in verdict["checks"] if check["passed"]}
    assert passed >= {"conv", "deconv", "matmul", "attention", "resize-linear", "graph", "cache"}


def test_auto_does_not_pick_it(tmp_path):
    plan = report("plan", save(NET, tmp_path))
    assert [device["name"] for device in plan["devices"]] == ["cpu"]


@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v2", "bert6"])
def test_whole_net_agrees_with_onnx_runtime(name, tmp_path):
    model = nets.NETS[name]()
    reference = peer(model)
    inputs = {"x": floats(*reference.get_inputs()[0].shape)}
    got = run(save(model, tmp_path), inputs, tmp_path, "--devices", "openvino", "--strict")
    assert_close(got, reference.run(None, inputs), 1e-4)


@pytest.mark.parametrize(("precision", "tolerance"), [(NORMAL, 1e-5), (HIGH, 1e-5), (LOW, 2e-2)])
def test_precision(precision, tolerance):
    got = run_on("openvino", NET, X, precision=precision)
    assert_close(got, peer(NET).run(None, X), tolerance)


def test_names_are_not_markup():
    name = "'\"/><layer&amp;,]]>é"
    inputs = {name: floats(3)}
    model = make_model([node("Neg", name, name * 2, name=name)], inputs, outputs=name * 2)
    assert_close(run_on("openvino", model, inputs), [-inputs[name]])


def test_falls_back_between_its_partitions(tmp_path):
    nodes = [node("Tanh", "x", "a"), node("CumSum", "a axis", "b"), node("Mul", "b a")]
    model = make_model(nodes, X, {"axis": np.int64(1)})
    plan = report("plan", save(model, tmp_path), "--devices", "openvino")
    assert [step["device"] for step in plan["nodes"]] == ["openvino", "cpu", "openvino"]
    assert_close(run_on("openvino", model, X, strict=False), peer(model).run(None, X))


def test_one_session_takes_new_data_and_shapes():
    model = make_model(
        [node("MatMul", "x w")], {"x": floats(1, 5)}, {"w": floats(5, 3)}, dynamic=True
    )
    with session_on("openvino", model) as session:
        for seed, rows in enumerate([2, 2, 7, 2]):
            x = floats(rows, 5, seed=seed)
            assert_close(infer(session, {"x": x}), [x @ floats(5, 3)])


@pytest.mark.parametrize("index", [4, -5, 2**32 + 1])
def test_index_out_of_range_fails_only_that_run(index):
    table = floats(4, 3)
    model = make_model([node("Gather", "t i", name="embed")], {"i": ints(0, 0)}, {"t": table})
    with session_on("openvino", model) as session:
        with pytest.raises(TrigaError, match=f'"embed".*index {index} is out of range'):
            infer(session, {"i": ints(1, index)})
        assert_close(infer(session, {"i": ints(-4, 3)}), [table[[0, 3]]])


@pytest.mark.parametrize("count", [2, 2000])
def test_constant_index_out_of_range_is_an_error(count):
    inputs = {"x": floats(4)}
    model = make_model([node("Gather", "x i")], inputs, {"i": np.full(count, 4)})
    with pytest.raises(TrigaError, match="index 4 is out of range"):
        run_on("openvino", model, inputs)


STEP_CALLBACK = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)
lib.triga_step_name.restype, lib.triga_step_name.argtypes = c_char_p, [c_void_p]
lib.triga_step_output.restype = c_void_p
lib.triga_step_output.argtypes = [c_void_p, ctypes.c_size_t]


def test_callbacks_see_each_step_and_the_output():
    seen, shown = [], []

    @STEP_CALLBACK
    def callback(_, step):
        seen.append(lib.triga_step_name(step).decode())
        if seen.count("third") == 2:
            shown.append(read(lib.triga_step_output(step, 0)))
        return 0

    with session_on("openvino", NET) as session:
        lib.triga_session_set_callbacks(session, callback, callback, None)
        infer(session, X)
    assert seen == ["first", "first", "second", "second", "third", "third"]
    assert_close(shown, peer(NET).run(None, X))


def test_profile_gives_the_partition_one_time(tmp_path):
    found = report("bench", save(NET, tmp_path), "--devices", "openvino", "--runs", "2", "--ops")
    (group,) = found["op_groups"]
    assert (group["first"], group["last"], group["share"]) == ("first", "third", 1)
    assert [op["ms"] for op in found["ops"]] == [None] * 3


def test_callback_stops_the_run():
    stop = STEP_CALLBACK(lambda _, step: lib.triga_step_name(step) == b"second")
    with session_on("openvino", NET) as session:
        lib.triga_session_set_callbacks(session, stop, None, None)
        with pytest.raises(TrigaError, match='"second".*a callback stopped the run'):
            infer(session, X)


def sdk_libraries():
    """Those that this process has loaded to compile and run a model."""
    with session_on("openvino", NET) as session:
        infer(session, X)
        mapped = set(map(Path, re.findall(r"/.*", Path("/proc/self/maps").read_text())))
    (folder,) = {path.parent for path in mapped if "libopenvino_c." in path.name}
    return [path for path in mapped if path.parent == folder]


def test_error_of_the_sdk_is_one_line_with_its_cause(tmp_path, monkeypatch):
    for library in sdk_libraries():
        if "frontend" not in library.name:
            shutil.copy(library, tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.setenv("TRIGA_CACHE_DIR", str(tmp_path / "empty"))
    done = triga("plan", save(NET, tmp_path), "--devices", "openvino", "--strict")
    assert done.returncode == 1
    assert re.fullmatch(r".*OpenVINO cannot read the model: .*model format.*\n", done.stderr)
    assert "Exception from" not in done.stderr


def test_sdk_imports_no_network_or_process_call():
    libraries = sdk_libraries()
    imports = subprocess.check_output(["nm", "-D", "--undefined-only", *libraries], text=True)
    names = set(re.findall(r" U (\w+)", imports))
    assert "malloc" in names
    assert not names & {
        "socket",
        "connect",
        "getaddrinfo",
        "system",
        "popen",
        "fork",
        "posix_spawn",
    }
