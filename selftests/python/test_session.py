# SPDX-License-Identifier: MIT
"""Sessions: what they tell of a model, their options and their errors."""

import dataclasses
import errno
import logging
import pickle

import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import triga
from small_models import (
    ENDLESS,
    arithmetic,
    convolutions,
    counter,
    floats,
    nonzero,
    reference,
)

X = {"x": floats(1, 3, 16, 16)}


def check_convolutions(session):
    assert_allclose(session.run(None, X)[0], reference(convolutions(), X)[0], atol=1e-5)


@pytest.mark.parametrize("form", ["str", "path", "bytes", "memoryview", "proto", "model"])
def test_a_model_in_each_form(form, tmp_path):
    proto, path = convolutions(), tmp_path / "net.onnx"
    onnx.save(proto, path)
    data = path.read_bytes()
    forms = {"str": str(path), "path": path, "bytes": data, "memoryview": memoryview(data)}
    forms |= {"proto": proto, "model": triga.Model(path)}
    check_convolutions(triga.InferenceSession(forms[form]))


def test_it_describes_a_model_as_onnx_runtime_does():
    model = arithmetic()
    model.producer_name, model.doc_string = "a test", "adds and multiplies"
    onnx.helper.set_model_props(model, {"names": "{0: 'cat', 1: 'dog'}", "description": "mine"})
    ours = triga.InferenceSession(model)
    theirs = onnxruntime.InferenceSession(model.SerializeToString())

    def described(session):
        meta = session.get_modelmeta()
        inputs = [(x.name, x.shape, x.type) for x in session.get_inputs()]
        outputs = [(x.name, x.shape[1:], x.type) for x in session.get_outputs()]
        return inputs, outputs, meta.producer_name, meta.description, meta.custom_metadata_map

    assert described(ours) == described(theirs)
    assert (ours.model.format, ours.model.labels) == ("onnx", ["cat", "dog"])
    assert ours.model.inputs == ours.get_inputs()


def test_outputs_come_in_the_order_of_their_names():
    session, feeds = triga.InferenceSession(arithmetic()), {"a": floats(2, 4), "b": floats(2, 4)}
    total, product = feeds["a"] + feeds["b"], feeds["a"] * feeds["b"]
    assert_array_equal(session.run(["product", "sum", "sum"], feeds), [product, total, total])
    assert_array_equal(session.run(("product",), feeds), [product])
    assert_array_equal(session.run([], feeds), [total, product])


def test_parts_of_a_model():
    (inner,) = triga.InferenceSession(convolutions(), outputs=["inner"]).run(["inner"], X)
    rest = triga.InferenceSession(convolutions(), inputs=["inner"])
    assert [x.name for x in rest.get_inputs()] == ["inner"]
    assert_allclose(rest.run(None, {"inner": inner})[0], reference(convolutions(), X)[0], atol=1e-5)


def test_a_saved_model_runs(tmp_path):
    triga.Model(convolutions()).save(tmp_path / "net.triga", keep_tensors=True)
    model = triga.Model(tmp_path / "net.triga", verify=True)
    assert model.format == "triga"
    check_convolutions(triga.InferenceSession(model))


def test_prepare_gives_the_shapes():
    shapes = triga.InferenceSession(arithmetic()).prepare({"a": (5, 4), "b": (5, 4)})
    assert shapes == {"sum": (5, 4), "product": (5, 4)}
    assert triga.InferenceSession(nonzero()).prepare() == {"where": (1, None)}


def test_provider_options_in_a_list_of_their_own():
    model, feeds = convolutions(), {"x": floats(1, 3, 16, 16)}
    providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        session = triga.InferenceSession(model, None, providers, [{"device_id": 0}, {}])
    assert_allclose(session.run(None, feeds)[0], reference(model, feeds)[0], atol=1e-4)
    assert triga.InferenceSession(model, provider_options=None).get_providers()
    with pytest.raises(triga.InvalidArgumentError, match="a name in providers for each"):
        triga.InferenceSession(model, providers=providers, provider_options=[{}])
    with pytest.raises(triga.InvalidArgumentError, match="cpu takes no options"):
        triga.InferenceSession(model, providers=["cpu"], provider_options=[{"arena": 1}])


def test_providers_are_devices():
    with pytest.warns(UserWarning, match="CUDAExecutionProvider") as caught:
        providers = [("CUDAExecutionProvider", {"device_id": 0}), "CPUExecutionProvider"]
        session = triga.InferenceSession(convolutions(), providers=providers)
    assert caught[0].filename == __file__
    assert session.get_providers() == ["cpu"]
    assert triga.get_available_providers()[0] == "cpu"
    devices = {device.name: device for device in triga.get_devices()}
    assert (devices["cpu"].kind, devices["cpu"].software) == ("cpu", False)
    assert (devices["npu-sim"].kind, devices["npu-sim"].software) == ("npu", True)


def test_a_missing_device_has_its_reason(tmp_path, monkeypatch):
    (tmp_path / "device-torn.so").write_text("no library")
    monkeypatch.setenv("TRIGA_PLUGIN_PATH", str(tmp_path))
    missing = triga.get_missing_devices()
    assert "device-torn.so" in missing["torn"]
    assert "cpu" not in missing


@pytest.mark.parametrize("device", ["npu-sim", "vulkan"])
def test_other_devices_follow_each_runs_arrays(device):
    session = triga.InferenceSession(convolutions(), providers=[device], strict=True)
    feeds = [{"x": floats(1, 3, 16, 16, seed=seed)} for seed in range(3)]
    results = [session.run(None, feed) for feed in feeds]
    assert_allclose(results, [reference(convolutions(), feed) for feed in feeds], atol=0.02)
    assert {step.device for step in session.get_steps()} == {device}


def test_pins_and_the_schedule():
    pins = [triga.Pin("npu-sim", end="inner"), triga.Pin("cpu", node="second")]
    session = triga.InferenceSession(convolutions(), devices="cpu,npu-sim", pins=pins, trial_ms=0)
    schedule, steps = session.get_schedule(), session.get_steps()
    assert [job.device for job in schedule.jobs] == ["npu-sim", "cpu"]
    assert [(x.name, x.from_job, x.to_job) for x in schedule.transfers] == [("inner", 0, 1)]
    assert sum(job.step_count for job in schedule.jobs) == len(steps)
    assert schedule.seconds > 0


def test_a_runtime_is_shared():
    options = triga.SessionOptions()
    options.intra_op_num_threads = 1
    first = triga.InferenceSession(convolutions(), options, wait="sleep")
    second = triga.InferenceSession(first.model, runtime=first.runtime)
    first.close()
    assert second.runtime.threads == 1
    check_convolutions(second)


def test_the_cache_in_a_buffer_and_the_log(caplog, tmp_path):
    first = triga.InferenceSession(convolutions(), devices="npu-sim", cache_dir=tmp_path)
    expected = first.run(None, X)
    assert any(tmp_path.iterdir())
    data = bytearray(first.save_cache())
    second = triga.InferenceSession(first.model, devices="npu-sim", no_cache=True, cache_data=data)
    data.clear()
    with caplog.at_level(logging.INFO, "triga"):
        assert_array_equal(second.run(None, X), expected)
    assert any(x.levelno == logging.INFO and "hit" in x.message for x in caplog.records)


def test_cached_plans_and_trim():
    session = triga.InferenceSession(arithmetic(), cached_plans=3)
    for rows in range(1, 6):
        session.prepare({"a": (rows, 4), "b": (rows, 4)})
    assert session.get_memory_use().plan_count == 3
    session.trim()
    assert session.get_memory_use().plan_count == 0


def test_a_loop_times_out():
    with pytest.raises(TimeoutError) as caught:
        triga.InferenceSession(counter(), loop_timeout=0.01).run(None, ENDLESS)
    assert caught.value.errno == errno.ETIMEDOUT


def test_the_keywords_are_the_options():
    fields = {field.name: field.type for field in dataclasses.fields(triga.SessionOptions)}
    assert triga._options.SessionKeywords.__annotations__ == fields


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"threads": -1}, ValueError, "threads must be from 0"),
        ({"threads": 2**32 + 1}, ValueError, "threads must be from 0"),
        ({"threads": 1.5}, TypeError, "threads must be an integer, not float"),
        ({"precision": "half"}, ValueError, "precision must be one of normal, high, low"),
        ({"thread": 1}, TypeError, "there is no option thread"),
        ({"outputs": "y"}, TypeError, "outputs must be a list, not str"),
        ({"outputs": ["y\0z"]}, ValueError, "null character"),
        ({"outputs": ["nowhere"]}, ValueError, "nowhere"),
        ({"devices": "abacus"}, triga.DeviceError, "abacus"),
        ({"devices": "cpu", "providers": ["cpu"]}, ValueError, "not both"),
        ({"runtime": triga.Runtime(threads=1), "threads": 1}, ValueError, "threads is the runt"),
        ({"loop_timeout": -1}, ValueError, "loop_timeout must not be negative"),
        ({"sess_options": {}}, TypeError, "sess_options must be a triga.SessionOptions"),
    ],
)
def test_bad_options(options, kind, words):
    with pytest.raises(kind, match=words) as caught:
        triga.InferenceSession(convolutions(), **options)
    assert isinstance(caught.value, triga.Error)


def test_errors_carry_the_message_and_errno(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.onnx") as caught:
        triga.InferenceSession(tmp_path / "absent.onnx")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy), copy.errno) == (caught.type, str(caught.value), errno.ENOENT)
    with pytest.raises(ValueError, match="^junk: ") as caught:
        triga.Model(b"not a model at all", name="junk")
    assert caught.value.errno == errno.ENOEXEC
    with pytest.raises(TypeError, match="not int"):
        triga.Model(5)
    unknown = convolutions()
    unknown.graph.node[1].op_type = "Abacus"
    with pytest.raises(NotImplementedError, match="Abacus"):
        triga.InferenceSession(unknown)


def test_a_closed_session_says_so():
    with triga.InferenceSession(convolutions()) as session:
        check_convolutions(session)
    session.close()
    for call in (session.run, session.run_async):
        with pytest.raises(ValueError, match="closed"):
            call(None, X)
    with pytest.raises(ValueError, match="closed"):
        session.get_steps()
