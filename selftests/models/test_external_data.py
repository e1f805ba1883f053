# SPDX-License-Identifier: MIT
"""Weights in files beside the model."""

from pathlib import Path

import onnx
import pytest
from onnx import TensorProto

from harness import assert_close, floats, make_model, node, refusal, run, save
from library import TrigaError, model_of

X, A, B = floats(2, 64), floats(64, 48), floats(48)
EXPECTED = [X @ A + B]


def linear_model():
    return make_model([node("Gemm", "x a b")], {"x": X}, {"a": A, "b": B})


def model_in(folder, **place):
    """A model whose matrix is at `place`."""
    model = linear_model()
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in place.items():
        tensor.external_data.add(key=key, value=str(value))
    folder.mkdir(exist_ok=True)
    return save(model, folder)


@pytest.mark.parametrize("one_file", [True, False])
def test_as_onnx_writes_it(one_file, tmp_path):
    path = tmp_path / "model.onnx"
    options = {"all_tensors_to_one_file": one_file, "location": "all.data", "size_threshold": 0}
    onnx.save(linear_model(), path, save_as_external_data=True, **options)
    assert_close(run(path, {"x": X}, tmp_path), EXPECTED)
    with model_of(path):
        assert Path("/proc/self/maps").read_text().count(str(tmp_path)) == (2 if one_file else 3)


def test_in_a_subfolder_at_an_odd_offset(tmp_path, monkeypatch):
    (tmp_path / "a..b").mkdir()
    (tmp_path / "a..b/w").write_bytes(b"odd" + A.tobytes() + b"more")
    path = model_in(tmp_path, location="./a..b/w", offset=3)
    assert_close(run(path, {"x": X}, tmp_path), EXPECTED)
    monkeypatch.chdir(tmp_path)
    assert_close(run(Path(path.name), {"x": X}, tmp_path), EXPECTED)


@pytest.mark.parametrize("offset", [(2 << 30) + 64, (4 << 30) + 64])
def test_past_a_hole_of_gigabytes(offset, tmp_path):
    with (tmp_path / "w").open("wb") as file:
        file.seek(offset)
        file.write(A.tobytes())
    path = model_in(tmp_path, location="w", offset=offset, length=A.nbytes)
    assert_close(run(path, {"x": X}, tmp_path), EXPECTED)


def test_model_and_data_may_be_links_into_one_store(tmp_path):
    stored = model_in(tmp_path / "store", location="w")
    (tmp_path / "store/blob").write_bytes(A.tobytes())
    (tmp_path / "view").mkdir()
    (tmp_path / "view/model.onnx").symlink_to(stored)
    (tmp_path / "view/w").symlink_to("../store/blob")
    assert_close(run(tmp_path / "view/model.onnx", {"x": X}, tmp_path), EXPECTED)


@pytest.mark.parametrize("location", ["../net2/w", "sub/../../net2/w", "{}/w", "link", "door/w"])
def test_never_outside_the_folder(location, tmp_path):
    outside = tmp_path / "net2"
    outside.mkdir()
    (outside / "w").write_bytes(A.tobytes())
    path = model_in(tmp_path / "net", location=location.format(outside))
    (tmp_path / "net/sub").mkdir()
    (tmp_path / "net/link").symlink_to(outside / "w")
    (tmp_path / "net/door").symlink_to(outside)
    assert "the model's folder" in refusal(path)


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ({}, "not the name of a file"),
        ({"location": "w\0x"}, "not the name of a file"),
        ({"location": "absent"}, "weights is missing; put it beside the model"),
        ({"location": "sub"}, "folder"),
        ({"location": "w", "offset": 1}, "truncated"),
        ({"location": "w", "offset": 2**62}, "truncated"),
        ({"location": "w", "offset": 2**64}, "not a count of bytes"),
        ({"location": "w", "offset": -1}, "not a count of bytes"),
        ({"location": "w", "length": ""}, "not a count of bytes"),
        ({"location": "w", "length": 8}, f"the tensor takes {A.nbytes} bytes"),
    ],
)
def test_a_bad_place(place, cause, tmp_path):
    (tmp_path / "w").write_bytes(A.tobytes())
    (tmp_path / "sub").mkdir()
    message = refusal(model_in(tmp_path, **place))
    assert 'initializer "a": external data' in message
    assert cause in message


def test_a_model_in_memory_has_no_folder(tmp_path):
    data = model_in(tmp_path, location="w").read_bytes()
    with pytest.raises(TrigaError, match="in memory"), model_of(data):
        pass
