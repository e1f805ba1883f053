# SPDX-License-Identifier: MIT
"""`triga convert`: a model and its .triga file give the same bits."""

import json
import os
import resource
import shutil
import subprocess

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save_model

from forms import FORMS
from harness import BUILD, TRIGA, attempt, floats, ints, make_model, node, run, save, triga
from library import infer, lib, model_of, session_of, succeed
from programs import PROGRAMS

IMAGE = {"x": floats(1, 8, 6, 6)}


def convert(source, folder, *flags):
    done = triga("convert", source, "-o", folder / "net.triga", *flags)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    return folder / "net.triga"


def inspect(path):
    return json.loads(triga("inspect", path, "--json").stdout)


def assert_same_bits(got, expected):
    assert [(a.dtype, a.shape, a.tobytes()) for a in got] == [
        (a.dtype, a.shape, a.tobytes()) for a in expected
    ]


def assert_survives(source, inputs, folder):
    path = folder / "net.triga"
    with model_of(source) as model:
        succeed(lib.triga_model_save(model, bytes(path), None))
    with session_of(source) as first, session_of(path) as second:
        assert_same_bits(infer(second, inputs), infer(first, inputs))
    return path


def batch_norm_net(dynamic=False, outputs="y"):
    nodes = [
        node("Conv", "x w", "conv", pads=[1] * 4, name="stem"),
        node("Conv", "x unused", "dead"),
        node("BatchNormalization", "conv scale bias mean variance", "norm"),
        node("Relu", "norm"),
    ]
    constants = {
        name: floats(32, seed=seed) ** 2 + 0.5
        for seed, name in enumerate(["scale", "bias", "mean", "variance"])
    }
    constants |= {"w": floats(32, 8, 3, 3), "unused": floats(512, 8, 3, 3)}
    return make_model(nodes, IMAGE, constants, outputs, dynamic=dynamic)


def test_every_form_of_an_op(tmp_path):
    for index, form in enumerate(FORMS):
        source = form.model(dynamic=bool(index % 2)).SerializeToString()
        assert_survives(source, form.inputs, tmp_path)


def test_branches_loops_and_sequences(tmp_path):
    for program in PROGRAMS:
        assert_survives(program.model().SerializeToString(), program.runs[0], tmp_path)


@pytest.mark.parametrize("dynamic", [False, True])
def test_batch_norms_are_folded_and_dead_weights_dropped(dynamic, tmp_path):
    path = assert_survives(save(batch_norm_net(dynamic), tmp_path), IMAGE, tmp_path)
    assert {op["name"]: op["nodes"] for op in inspect(path)["ops"]} == {"Conv": 1, "Relu": 1}
    assert path.stat().st_size < 12_000
    assert 'no tensor is called "conv"' in attempt(path, IMAGE, tmp_path, "--output", "conv").stderr


def test_a_convolution_that_others_read_is_not_folded(tmp_path):
    assert_survives(save(batch_norm_net(outputs="y conv"), tmp_path), IMAGE, tmp_path)


@pytest.mark.parametrize("shape", [(6,), (6, 1), (6, 1, 1), (2, 6, 1, 1), (1, 1, 6, 1, 1), ()])
def test_only_what_lies_along_the_channels_is_folded(shape, tmp_path):
    nodes = [node("Conv", "x w", "c"), node("Div", "c k", "d"), node("Sub", "k d")]
    constants = {"w": floats(6, 8, 1, 1), "k": np.asarray(floats(*shape))}
    assert_survives(save(make_model(nodes, IMAGE, constants), tmp_path), IMAGE, tmp_path)


def test_inner_tensors_can_be_read_and_fed(tmp_path):
    source = save(batch_norm_net(), tmp_path)
    inner = floats(1, 32, 6, 6)
    for flags, names in [([], ["norm"]), (["--keep-tensors"], ["conv", "dead", "w"])]:
        path = convert(source, tmp_path, *flags)
        wanted = [word for name in names for word in ("--output", name)]
        for inputs, more in [(IMAGE, wanted), ({names[0]: inner}, [])]:
            assert_same_bits(*(run(file, inputs, tmp_path, *more) for file in (path, source)))


def test_ports_and_metadata_survive(tmp_path):
    model = batch_norm_net(outputs="y x scale")
    model.graph.input[0].CopyFrom(
        helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", 8, None, "wïdth"])
    )
    model.graph.output[0].CopyFrom(
        helper.make_tensor_value_info("y", TensorProto.FLOAT, ["frames", 32, "rows", None])
    )
    helper.set_model_props(model, {"note": "two\nlines", "": ""})
    source = save(model, tmp_path)
    before, after = inspect(source), inspect(assert_survives(source, IMAGE, tmp_path))
    assert after["outputs"][0]["shape"][0] == "frames"
    for key in ("inputs", "outputs", "metadata"):
        assert after[key] == before[key]


def test_constants_do_not_grow(tmp_path):
    one = numpy_helper.from_array(np.float32([1.5]))
    nodes = [
        node("Cast", "half", "wide", to=TensorProto.FLOAT),
        node("Reshape", "wide square", "w"),
        node("ConstantOfShape", "square", "filled", value=one),
        node("MatMul", "x w", "a"),
        node("MatMul", "a filled", "b"),
        node("MatMul", "b w"),
    ]
    inputs = {"x": floats(2, 256)}
    constants = {"half": floats(65536).astype(np.float16), "square": ints(256, 256)}
    path = assert_survives(save(make_model(nodes, inputs, constants), tmp_path), inputs, tmp_path)
    assert path.stat().st_size < constants["half"].nbytes + 4096


def test_converting_again_changes_nothing(tmp_path):
    path = convert(save(batch_norm_net(), tmp_path), tmp_path)
    first = path.read_bytes()
    assert convert(path, tmp_path).read_bytes() == first


def test_no_importer_is_needed(tmp_path):
    source = save(batch_norm_net(), tmp_path)
    path = convert(source, tmp_path)
    for part in ("bin/triga", "lib/libtriga.so.0"):
        (tmp_path / part).parent.mkdir()
        shutil.copy(BUILD / part, tmp_path / part)
    bench = [tmp_path / "bin/triga", "bench", "--runs", "1"]
    assert b"no import-*.so" in subprocess.run([*bench, source], capture_output=True).stderr
    assert subprocess.run([*bench, path], capture_output=True).returncode == 0


def test_damage_to_large_weights_is_found_whatever_is_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIGA_CACHE_DIR", str(tmp_path / "cache"))
    inputs = {"x": floats(1, 1024)}
    model = make_model([node("MatMul", "x w")], inputs, {"w": floats(1024, 1100)})
    path = convert(save(model, tmp_path), tmp_path)
    run(path, inputs, tmp_path)
    with path.open("r+b") as file:
        os.pwrite(file.fileno(), b"oops", 3_000_000)
    copy = triga("convert", path, "-o", tmp_path / "copy.triga")
    for done in (attempt(path, inputs, tmp_path), triga("inspect", path), copy):
        assert done.returncode == 1
        assert "net.triga" in done.stderr and "the file is damaged" in done.stderr
    assert not (tmp_path / "copy.triga").exists()


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    source = save(batch_norm_net(), tmp_path)
    (tmp_path / "net.triga").write_text("old")
    done = subprocess.run(
        [TRIGA, "convert", source, "-o", tmp_path / "net.triga"],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
    )
    assert done.returncode == 1 and b"net.triga: cannot write the file" in done.stderr
    assert sorted(file.name for file in tmp_path.iterdir()) == ["model.onnx", "net.triga"]
    assert (tmp_path / "net.triga").read_text() == "old"


def test_the_weights_of_the_model_are_not_replaced(tmp_path):
    source, weights = tmp_path / "net.onnx", tmp_path / "net.bin"
    save_model(batch_norm_net(), source, save_as_external_data=True, location=weights.name)
    before = weights.read_bytes()
    done = triga("convert", source, "-o", weights)
    assert done.returncode == 1 and "or its weights" in done.stderr
    assert weights.read_bytes() == before


def test_where_the_file_goes(tmp_path):
    source = save(batch_norm_net(), tmp_path)
    os.mkfifo(tmp_path / "pipe")
    causes = {
        source: "this is the model itself",
        tmp_path: "not a file",
        tmp_path / "pipe": "not a file",
        tmp_path / "no/net.triga": "No such file or directory",
    }
    for target, cause in causes.items():
        done = triga("convert", source, "-o", target)
        assert done.returncode == 1 and cause in done.stderr
    assert triga("convert", source).returncode == 2
    (tmp_path / "real").touch(0o640)
    (tmp_path / "net.triga").symlink_to("real")
    assert convert(source, tmp_path).is_symlink()
    assert inspect(tmp_path / "real")["format"] == "triga"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o640
