# SPDX-License-Identifier: MIT
"""What quantising costs trained nets, with Triga's defaults and with ONNX Runtime's quantiser.

Both calibrate on the same samples, and each result runs in its own engine. UltraFace is taken
from TRIGA_SHARED, if that is set.
"""

import argparse
import json
import logging
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization
from PIL import Image

import fashion
from harness import SHARED, TRIGA
from library import infer, session_of
from store import HERE, STORE, folder_for, python_with

MOST_LOSS = 0.5  # points
MOST_SIZE = 0.3
LEAST_OVERLAP = 0.9

DATA, PHOTOS = STORE / "fashion-mnist", STORE / "photos"
# No photo is in two of these.
CALIBRATION_PHOTOS = ["motorcycle_left.png", "coffee.png", "ihc.png", "camera.png", "grass.png"]
VALIDATION_PHOTOS = ["retina.jpg", "coins.png", "gravel.png", "clock_motion.png", "color.png"]
TEST_PHOTOS = ["astronaut.png", "chelsea.png", "rocket.jpg", "hubble_deep_field.jpg", "brick.png"]
IMAGENET = ([123.675, 116.28, 103.53], [58.395, 57.12, 57.375])
ULTRAFACE = ([127] * 3, [128] * 3)


@dataclass
class Trial:
    """A float model, its samples, and a folder for what is made of it."""

    model: Path
    input: str
    samples: list[np.ndarray]
    folder: Path
    flags: list[str]

    def by_triga(self) -> Path:
        calibration, target = self.folder / "samples", self.folder / "int8.triga"
        calibration.mkdir()
        for index, sample in enumerate(self.samples):
            np.save(calibration / f"{index:04}.npy", sample)
        command = [TRIGA, "quantize", self.model, "--calibrate", calibration, "-o", target]
        done = subprocess.run([*command, "--json", *self.flags], capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        report = json.loads(done.stdout)
        print(f"  Triga leaves {report['float_layers']} of {len(report['layers'])} layers in float")
        return target

    def by_peer(self) -> Path:
        """With unsigned activations, its fast ones on x86, and no ties from a rounded softmax."""
        prepared, target = self.folder / "prepared.onnx", self.folder / "int8.onnx"
        feeds = ({self.input: sample} for sample in self.samples)

        class Reader(quantization.CalibrationDataReader):
            def get_next(self) -> dict[str, np.ndarray] | None:
                return next(feeds, None)

        quantization.quant_pre_process(self.model, prepared, skip_symbolic_shape=True)
        nodes = onnx.load(prepared).graph.node
        quantization.quantize_static(
            prepared,
            target,
            Reader(),
            quant_format=quantization.QuantFormat.QDQ,
            per_channel=True,
            nodes_to_exclude=[node.name for node in nodes if node.op_type == "Softmax"],
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )
        return target

    def results(self, model: Path, batches: list[np.ndarray]) -> list[np.ndarray]:
        if model.suffix == ".triga":
            with session_of(model) as session:
                runs = [infer(session, {self.input: batch}) for batch in batches]
        else:
            options = onnxruntime.SessionOptions()
            options.log_severity_level = 3
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            # Without VNNI its sums would saturate.
            options.add_session_config_entry("session.x64quantprecision", "1")
            peer = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            runs = [peer.run(None, {self.input: batch}) for batch in batches]
        return [np.concatenate(parts) for parts in zip(*runs, strict=True)]

    def size(self, model: Path) -> float:
        return model.stat().st_size / self.model.stat().st_size


def fashion_net() -> Path:
    script = HERE / "train_fashion.py"
    path = folder_for("fashion", script, HERE / "fashion.py") / "mobilenet.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([python_with(HERE / "torch.txt"), "-B", script, DATA, path], check=True)
    return path


def resnet18() -> Path:
    script = HERE.parents[1] / "tools/examples/export_resnet18.py"
    path = folder_for("resnet18-trained", script) / "resnet18.onnx"
    if not path.exists():
        subprocess.run([sys.executable, script, path, path.with_name("labels.txt")], check=True)
    return path


def as_input(photo: Image.Image, norm: tuple[list, list]) -> np.ndarray:
    pixels = (np.asarray(photo.convert("RGB")) - np.array(norm[0])) / norm[1]
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)


def crops(names: list[str], count: int, size: tuple[int, int]) -> Iterator[Image.Image]:
    random = np.random.default_rng(count)
    photos = [Image.open(PHOTOS / name).convert("RGB") for name in names]
    for index in range(count):
        photo = photos[index % len(photos)]
        side = min(photo.size) * random.uniform(0.4, 1)
        left, top = (random.uniform(0, length - side) for length in photo.size)
        yield photo.resize(size, Image.Resampling.BILINEAR, (left, top, left + side, top + side))


def error_of(got: np.ndarray, truth: np.ndarray) -> float:
    return float(np.linalg.norm(got - truth) / np.linalg.norm(truth))


def classify(trial: Trial, batches: list[np.ndarray], labels: np.ndarray | None) -> list[int]:
    """How many are right in float, by Triga and by the peer. Without labels, float is right."""
    models = {"fp32": trial.model, "Triga": trial.by_triga(), "ONNX Runtime": trial.by_peer()}
    scores = {name: trial.results(model, batches)[0] for name, model in models.items()}
    top = scores["fp32"].argmax(1)
    counts = []
    for name, model in models.items():
        classes = scores[name].argmax(1)
        counts.append(int((classes == (top if labels is None else labels)).sum()))
        print(
            f"  {name:12} {counts[-1]:5} of {len(top)} right, {(classes != top).sum():3} changed,"
            f" error {error_of(scores[name], scores['fp32']):.4f}, size {trial.size(model):.3f}"
        )
    return counts


def check_fashion(folder: Path, options: argparse.Namespace) -> dict[str, bool]:
    images, labels = fashion.load(DATA, "train")
    trial = Trial(fashion_net(), "image", np.split(images[:500], 20), folder, options.flags)
    images, labels = images[fashion.VALIDATION :], labels[fashion.VALIDATION :]
    if not options.validation:
        images, labels = fashion.load(DATA, "t10k")
    fp32, ours, theirs = classify(trial, np.split(images, 100), labels)
    return {
        f"loses under {MOST_LOSS} points": 100 * (fp32 - ours) / len(labels) < MOST_LOSS,
        "loses no more than under ONNX Runtime's quantiser": ours >= theirs,
        f"is at most {MOST_SIZE} of the size": trial.size(folder / "int8.triga") <= MOST_SIZE,
    }


def check_resnet18(folder: Path, options: argparse.Namespace) -> dict[str, bool]:
    def inputs(names: list[str], count: int) -> list[np.ndarray]:
        return [as_input(crop, IMAGENET) for crop in crops(names, count, (224, 224))]

    trial = Trial(resnet18(), "image", inputs(CALIBRATION_PHOTOS, 50), folder, options.flags)
    held_out = inputs(VALIDATION_PHOTOS, 150) if options.validation else inputs(TEST_PHOTOS, 400)
    _, ours, theirs = classify(trial, held_out, None)
    return {
        "keeps its top class as often as under ONNX Runtime's quantiser": ours >= theirs,
        f"is at most {MOST_SIZE} of the size": trial.size(folder / "int8.triga") <= MOST_SIZE,
    }


def overlap(a: np.ndarray, b: np.ndarray) -> float:
    """Intersection over union, of boxes that are two corners."""
    common = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return float(common / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - common))


def check_ultraface(folder: Path, options: argparse.Namespace) -> dict[str, bool]:
    if not SHARED:
        print("  left out, since TRIGA_SHARED is not set")
        return {}
    samples = [as_input(crop, ULTRAFACE) for crop in crops(CALIBRATION_PHOTOS, 50, (320, 240))]
    model = SHARED / "models/onnx/ultraface_rfb320.onnx"
    trial = Trial(model, "input", samples, folder, options.flags)
    photo = [as_input(Image.open(PHOTOS / "astronaut.png").resize((320, 240)), ULTRAFACE)]
    found = {}
    quantised = trial.by_triga()
    for name, path in {"fp32": model, "Triga": quantised}.items():
        scores, boxes = (result[0] for result in trial.results(path, photo))
        best = scores[:, 1].argmax()
        faces = boxes[scores[:, 1] > 0.7]
        found[name] = boxes[best], faces
        print(
            f"  {name:12} score {scores[best, 1]:.4f} at {boxes[best].round(3)},"
            f" size {trial.size(path):.3f}"
        )
    (truth, _), (box, faces) = found.values()
    return {
        "finds the face": len(faces) > 0 and overlap(box, truth) >= LEAST_OVERLAP,
        "finds no other": all(overlap(face, truth) > 0.3 for face in faces),
        f"is at most {MOST_SIZE} of the size": trial.size(quantised) <= MOST_SIZE,
    }


CHECKS = {"fashion": check_fashion, "resnet18": check_resnet18, "ultraface": check_ultraface}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nets", nargs="+", choices=CHECKS, default=list(CHECKS))
    parser.add_argument("--flags", type=shlex.split, default=[], help="for triga quantize")
    parser.add_argument("--validation", action="store_true", help="spare the test sets, to tune")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    failures = 0
    for name in options.nets:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            for claim, holds in CHECKS[name](Path(folder), options).items():
                print(f"  {'ok' if holds else 'FAILED'}: {claim}")
                failures += not holds
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
