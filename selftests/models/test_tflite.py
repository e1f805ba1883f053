# SPDX-License-Identifier: MIT
"""TFLite models against what LiteRT gave for them."""

import json
import zipfile

import numpy as np
import pytest

from harness import SHARED, assert_close, floats, run, triga
from library import TrigaError, importer, infer, session_of
from tflite_files import VALID, Graph, Model, given, i32, options, result
from tflite_forms import DETECTOR, Form, X
from tflite_graphs import GRAPHS, described, detector
from tflite_mediapipe import MEDIAPIPE
from tflite_recorded import NAMED_FORMS, recorded
from tflite_schema import table

STORED = sorted(SHARED.glob("models/tflite/*_f*.tflite")) if SHARED else []
RANDOM = {"RANDOM_UNIFORM": (0.5, 12**-0.5), "RANDOM_STANDARD_NORMAL": (0, 1)}


def compute(model: Model) -> list[np.ndarray]:
    with session_of(bytes(model)) as session:
        return infer(session, model.main.feeds)


def written(folder, data: Model | bytes):
    path = folder / "model.tflite"
    path.write_bytes(bytes(data))
    return path


def report(path, *flags: str) -> dict:
    done = triga("inspect", path, "--json", *flags)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    return found | {"metadata": {note["key"]: note["value"] for note in found["metadata"]}}


@pytest.mark.parametrize("name", NAMED_FORMS)
def test_form_with_static_and_dynamic_shapes(name):
    form, expected = NAMED_FORMS[name], recorded(name)
    static = form.model()
    for model in [static] if form.static else [static, form.model(dynamic=True)]:
        got = compute(model)
        if form.steps:
            assert (got[0].dtype, got[0].shape) == (expected[0].dtype, expected[0].shape)
            assert abs(got[0].astype(int) - expected[0]).max() <= form.steps
        else:
            assert_close(got, expected, form.tolerance)


@pytest.mark.parametrize("name", GRAPHS)
def test_graph(name):
    assert_close(compute(GRAPHS[name]()), recorded(name))


@pytest.mark.parametrize(("form", "expected"), MEDIAPIPE, ids=[form.op for form, _ in MEDIAPIPE])
def test_mediapipe_op(form, expected):
    for dynamic in (False, True):
        assert_close(compute(form.model(dynamic)), expected)


@pytest.mark.parametrize("op", RANDOM)
def test_random_numbers_have_their_distribution(op):
    (numbers,) = compute(Form(op, (given(i32([100, 100])),), [result()]).model())
    assert numbers.shape == (100, 100)
    assert (numbers.mean(), numbers.std()) == pytest.approx(RANDOM[op], abs=0.08)


def test_every_op_has_a_test():
    names = {name.decode() for name in map(importer("tflite").op_name, range(500)) if name}
    tested = (
        {form.op for form in NAMED_FORMS.values()}
        | {form.op for form, _ in MEDIAPIPE}
        | set(RANDOM)
    )
    assert names == tested.union(*(make().ops for make in GRAPHS.values()))


def test_fast_suppression_gives_zeros_after_the_last_detection():
    """LiteRT leaves those rows unwritten. A score that equals the threshold counts."""
    *expected, _ = recorded("detector")
    second_score = float(expected[2][0, 1])
    *rows, count = compute(detector(DETECTOR | {"nms_score_threshold": second_score}))
    assert count == 2
    assert_close([part[:, :2] for part in rows], [part[:, :2] for part in expected])
    assert not any(part[:, 2:].any() for part in rows)


def test_one_session_takes_any_batch_and_starts_with_the_declared_one(tmp_path):
    data = bytes(GRAPHS["shape arithmetic"]())
    with session_of(data) as session:
        for batch in (5, 1):
            x = floats(batch, 3, 4)
            assert_close(infer(session, {"t0": x}), [x.reshape(-1, 12) @ floats(5, 12).T + 1])
    assert triga("bench", written(tmp_path, data), "--runs", "1").returncode == 0


def test_stand_in_for_a_dynamic_size_is_not_taken_as_one(tmp_path):
    image = given(floats(1, 1, 1, 3), shapeSignature=[-1, -1, -1, 3])
    window = options("Pool2D", padding=VALID, strideH=1, strideW=1, filterHeight=3, filterWidth=3)
    path = written(tmp_path, Form("MAX_POOL_2D", (image,), [result()], window).model())
    assert report(path)["inputs"][0]["name"] == "t0"
    assert "--shape" in triga("bench", path).stderr
    assert run(path, {"t0": floats(1, 4, 5, 3)}, tmp_path)[0].shape == (1, 2, 3, 3)


def test_each_run_starts_from_the_first_state_and_the_metadata_says_so(tmp_path):
    model = GRAPHS["shared state"]()
    expected = recorded("shared state")
    with session_of(bytes(model)) as session:
        for _ in range(2):
            assert_close(infer(session, model.main.feeds), expected)
    for name in ("shared state", "variables", "remembering filters"):
        assert "state" in report(written(tmp_path, GRAPHS[name]()))["metadata"]


def test_index_out_of_range_fails_the_run():
    for index in (2, -1):
        with pytest.raises(TrigaError, match="EMBEDDING_LOOKUP"):
            compute(Form("EMBEDDING_LOOKUP", (given(i32([index])), X), [result()]).model())


def test_buffer_after_the_flatbuffer():
    model = Form("MUL", (given(X), -X), [result()], options("Mul")).model()
    model.table.buffers[1] = table("Buffer", offset=4096, size=X.nbytes)
    data = bytes(model).ljust(4096, b"\0") + (-X).tobytes()
    with session_of(data) as session:
        assert_close(infer(session, model.main.feeds), [-X * X])


def test_empty_and_repeated_names(tmp_path):
    model = Model()
    main = model.main
    x = main.op("ABS", given(X, name="x"), out=result(name="inner"))
    main.give(main.op("NEG", x, out=result(name="x")), main.op("SQRT", x, out=result(name="")))
    path = written(tmp_path, model)
    assert [output["name"] for output in report(path)["outputs"]] == ["x#2", "#3"]
    assert_close(run(path, {"x": X}, tmp_path, "--output", "inner"), [abs(X)])


def test_signatures(tmp_path):
    def aliases(**tensors: int) -> list:
        return [table("TensorMap", name=name, tensorIndex=at) for name, at in tensors.items()]

    model = Model()
    model.main.give(model.main.op("ABS", given(X)))
    second = Graph(model)
    difference = second.op("SUB", given(X), given(X), settings=options("Sub"))
    second.give(difference, second.op("EXP", difference))
    model.table.signatureDefs = [
        table("SignatureDef", signatureKey="size", inputs=aliases(x=0), outputs=aliases(y=1)),
        table("SignatureDef", signatureKey="gap", subgraphIndex=1, inputs=aliases(b=1, a=0)),
    ]
    model.table.signatureDefs[1].outputs = aliases(power=3, gap=2)
    path, feeds = written(tmp_path, model), {"a": X, "b": X[::-1] / 2}
    gap = feeds["a"] - feeds["b"]
    got = run(path, feeds, tmp_path, "--signature", "gap")
    assert_close(got, [np.exp(gap), gap])
    plain = report(path)
    assert plain["inputs"][0]["name"] == "t0"
    assert plain["metadata"]["signatures"] == "size(x) -> (y); gap(b, a) -> (power, gap)"
    missing = triga("inspect", path, "--signature", "other")
    assert 'no signature "other"; the model has "size", "gap"' in missing.stderr


def test_metadata(tmp_path):
    expected = {
        "producer": "A converter",
        "min_runtime_version": "1.5.0",
        "name": "Pets",
        "license": "MIT",
        "pixels.mean": "127.5",
        "pixels.std": "1,2,0.25",
        "pixels.scale": "0.5",
        "pixels.zero_point": "128",
    }
    assert report(written(tmp_path, described(zipfile.ZIP_DEFLATED)))["metadata"] == expected
    expected["labels"] = "cat\ndog\ngold fish"
    assert report(written(tmp_path, described()))["metadata"] == expected


# Without models to give it, pytest would count the test as skipped.
if STORED:

    @pytest.mark.parametrize("model", STORED, ids=lambda path: path.stem)
    def test_trained_float_model(model):
        with np.load(model.with_suffix(".npz")) as stored:
            feeds = {key[3:]: stored[key] for key in stored if key.startswith("in:")}
            expected = [stored[key] for key in stored if key.startswith("out:")]
        with session_of(model) as session:
            assert_close(infer(session, feeds), expected, 3e-4)
