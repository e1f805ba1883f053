# SPDX-License-Identifier: MIT
"""What TensorFlow and Keras write, beside what TensorFlow computes."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import assert_close, run
from store import HERE, folder_for, python_with

PINS, EXPORTER = HERE / "tensorflow.txt", HERE / "export_tensorflow.py"
ANY_RANK = ["unary", "binary", "slices", "movement", "windows", "resizing"]
RANKED = ["indexing", "dilations", "layers", "detection", "quantised", "audio", "control"]
RANKED += ["spectra", "counting", "sequences", "filters", "postprocess", "rarer"]
PROGRAMS = [f"{name}-{form}" for name in ANY_RANK + RANKED for form in ["static", "dynamic"]]
PROGRAMS += [*(f"{name}-unknown" for name in ANY_RANK), "control-lowered", "control-frames"]


def exported(family: str, name: str) -> Path:
    programs = [HERE / "tensorflow_ops.py"] if family == "ops" else []
    folder = folder_for(f"tensorflow-{family}", EXPORTER, PINS, *programs)
    if not (folder / "complete").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run([python_with(PINS), "-B", EXPORTER, family, folder], check=True)
        (folder / "complete").touch()
    return folder / name


def stored(model: Path, prefix: str) -> dict[str, np.ndarray]:
    with np.load(model.with_suffix(".npz")) as arrays:
        return {key[len(prefix) :]: arrays[key] for key in arrays if key.startswith(prefix)}


def check(model: Path, folder: Path, tolerance: float) -> None:
    expected = stored(model, "out:")
    wanted = [word for name in expected for word in ("--output", name)]
    got = run(model, stored(model, "in:"), folder, *wanted)
    for ours, (name, theirs) in zip(got, expected.items(), strict=True):
        try:
            assert_close([ours], [theirs], tolerance)
        except AssertionError as error:
            raise AssertionError(f"output {name}") from error


@pytest.mark.parametrize("name", PROGRAMS)
def test_ops(name, tmp_path):
    check(exported("ops", f"{name}.pb"), tmp_path, 1e-4 if name.startswith("audio") else 2e-5)


@pytest.mark.parametrize("form", ["lowered", "functions"])
@pytest.mark.parametrize("name", ["sequence", "decoder"])
def test_keras_layers(name, form, tmp_path):
    check(exported("layers", f"{name}-{form}.pb"), tmp_path, 1e-4)


@pytest.mark.parametrize("suffix", [".pb", "-lite.tflite"])
@pytest.mark.parametrize("name", ["MobileNetV3Small", "MobileNetV3Large", "EfficientNetB0"])
def test_keras_application(name, suffix, tmp_path):
    model = exported(name, name + suffix)
    (image,), (logits,) = stored(model, "in:").values(), stored(model, "out:").values()
    assert logits.std() > 1e-3
    np.save(tmp_path / "image.npy", image)
    assert_close(run(model, {}, tmp_path, "-i", tmp_path / "image.npy"), [logits], 3e-4)
