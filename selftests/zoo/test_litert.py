# SPDX-License-Identifier: MIT
"""TFLite models in LiteRT and MediaPipe. TRIGA_RECORD=1 renews the record of LiteRT's results."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness import SHARED, Arrays, assert_close, floats, run, triga
from store import HERE, folder_for, python_with
from tflite_files import Tensor, fixed
from tflite_graphs import GRAPHS
from tflite_mediapipe import MEDIAPIPE
from tflite_recorded import NAMED_FORMS, RECORD, recorded

MEDIAPIPE_MODELS = """face_detection_full_range_sparse face_detection_short_range face_landmark
face_landmark_with_attention hand_landmark_full hand_landmark_lite hand_recrop iris_landmark
palm_detection_full palm_detection_lite pose_detection pose_landmark_full selfie_segmentation
selfie_segmentation_landscape""".split()  # noqa: SIM905
CONVERTED = """attention-float attention-half attention-weights attention-int8 recurrent-float
recurrent-half recurrent-weights decoder-float decoder-half decoder-int8 decoder-int16
listener-float""".split()  # noqa: SIM905


def only_input(model: Path) -> dict:
    (port,) = json.loads(triga("inspect", model, "--json").stdout)["inputs"]
    return port


def ask(peer: str, models: Mapping[str, tuple[bytes, Arrays]], folder: Path) -> dict[str, list]:
    """The outputs that litert or mediapipe gives of each model for its inputs."""
    for name, (data, feeds) in models.items():
        (folder / f"{name}.tflite").write_bytes(data)
        np.savez(folder / f"{name}.npz", **feeds)
    python = sys.executable if peer == "litert" else python_with(HERE / f"{peer}.txt")
    subprocess.run([python, "-B", HERE / f"run_{peer}.py", folder], check=True)
    return {name: list(np.load(folder / f"{name}.out.npz").values()) for name in models}


def test_record_is_what_litert_gives(tmp_path):
    models = {name: form.model() for name, form in NAMED_FORMS.items()}
    models |= {name: make() for name, make in GRAPHS.items()}
    cases = {name: (bytes(model), model.main.feeds) for name, model in models.items()}
    results = ask("litert", cases, tmp_path)
    if os.environ.get("TRIGA_RECORD"):
        arrays = {f"{name}:{i}": y for name in results for i, y in enumerate(results[name])}
        np.savez_compressed(RECORD, **arrays)
    for name, outputs in results.items():
        try:
            assert_close(recorded(name), outputs, 1e-5)
        except AssertionError as error:
            raise AssertionError(name) from error


def test_mediapipe_gives_what_the_tests_expect_of_its_ops(tmp_path):
    """Its graphs feed one input, so the others become constants."""
    cases = {}
    for index, (form, expected) in enumerate(MEDIAPIPE):
        first, *rest = form.inputs
        rest = [fixed(item.array) if isinstance(item, Tensor) else item for item in rest]
        model = replace(form, inputs=(first, *rest)).model()
        feeds = model.main.feeds | {"outputs": len(expected)}
        cases[f"{index}-{form.op}"] = bytes(model), feeds
    results = ask("mediapipe", cases, tmp_path)
    for (name, outputs), (_, expected) in zip(results.items(), MEDIAPIPE, strict=True):
        try:
            assert_close([output.ravel() for output in expected], outputs)
        except AssertionError as error:
            raise AssertionError(name) from error


@pytest.mark.parametrize("name", MEDIAPIPE_MODELS)
def test_trained_mediapipe_model(name, tmp_path):
    (model,) = python_with(HERE / "mediapipe.txt").parents[1].glob(f"lib/**/{name}.tflite")
    port = only_input(model)
    feeds = {port["name"]: (floats(*port["shape"]) / 4 + 0.5).clip(0, 1)}
    got = run(model, feeds, tmp_path)
    # LiteRT lacks the warps.
    if name.endswith("attention"):
        peer, feeds, got = "mediapipe", feeds | {"outputs": len(got)}, [y.ravel() for y in got]
    else:
        peer = "litert"
    expected = ask(peer, {name: (model.read_bytes(), feeds)}, tmp_path)[name]
    # On noise, LiteRT's own two sets of kernels differ by 1.5e-3 in the pose's mask.
    assert_close(got, expected, 5e-3 if name == "pose_landmark_full" else 1e-3, 1e-5)


@pytest.fixture(scope="module")
def converted() -> Path:
    pins, exporter = HERE / "tensorflow.txt", HERE / "export_tflite.py"
    folder = folder_for("tflite", pins, exporter, HERE / "export_tensorflow.py")
    if not (folder / "complete").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run([python_with(pins), "-B", exporter, folder], check=True)
        (folder / "complete").touch()
    return folder


@pytest.mark.parametrize("name", CONVERTED)
def test_what_the_converter_writes(name, converted, tmp_path):
    model = converted / f"{name}.tflite"
    feeds = {only_input(model)["name"]: np.load(model.with_suffix(".npy"))}
    expected = ask("litert", {name: (model.read_bytes(), feeds)}, tmp_path)[name]
    tolerance = 1e-4 if name.endswith(("float", "half")) else 0.02
    assert_close(run(model, feeds, tmp_path), expected, tolerance)


if SHARED:

    @pytest.mark.parametrize("device", ["cpu", "npu-sim"])
    def test_the_quantised_detector_finds_what_litert_does(device, tmp_path):
        model = SHARED / "models/tflite/ssd_mobilenet_v1_coco_uint8.tflite"
        photo = Image.open(SHARED / "images/chelsea.png").convert("RGB").resize((300, 300))
        feeds = {only_input(model)["name"]: np.asarray(photo)[None]}
        expected = ask("litert", {"ssd": (model.read_bytes(), feeds)}, tmp_path)["ssd"]
        got = run(model, feeds, tmp_path, "--devices", device)
        ours, theirs = (
            [part[0][found[2][0] > 0.5] for part in found[:3]] for found in (got, expected)
        )
        assert len(theirs[0]) > 0
        np.testing.assert_allclose(ours[0], theirs[0], atol=0.02)
        np.testing.assert_array_equal(ours[1], theirs[1])
        np.testing.assert_allclose(ours[2], theirs[2], atol=0.03)
