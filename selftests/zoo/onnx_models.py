# SPDX-License-Identifier: MIT
"""The zoo's ONNX models with inputs for them, and both engines behind one interface."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

import library
from store import HERE, folder_for, python_with

Arrays = dict[str, np.ndarray]
Engine = Callable[[Arrays], list[np.ndarray]]

VOICE = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
EXPORTER, PINS = HERE / "export_onnx.py", HERE / "torch.txt"


def normal(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def uniform(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).random(shape, np.float32)


def tokens(*shape: int, below: int = 20000) -> np.ndarray:
    return np.random.default_rng(shape).integers(1, below, shape)


def ones(*shape: int, last: int = 0) -> np.ndarray:
    """A mask that hides the `last` few places."""
    mask = np.ones(shape, np.int64)
    mask[..., shape[-1] - last :] = 0
    return mask


def generate(engine: Engine) -> list[np.ndarray]:
    """Reads a prompt, and then writes greedily, a token at a time, with a growing cache."""
    new, past = tokens(1, 16), [np.zeros((1, 12, 0, 64), np.float32)] * 24
    scores = []
    for _ in range(17):
        inputs = {"tokens": new, "mask": ones(1, past[0].shape[2] + new.shape[1])}
        logits, *past = engine(inputs | {f"past{i}": array for i, array in enumerate(past)})
        scores.append(logits[:, -1])
        new = scores[-1].argmax(1)[None]
    return scores + past


@dataclass
class Case:
    """`task` uses an engine once, or is the function that makes the inputs of one run."""

    family: str
    inputs: Callable[[], Arrays] | None
    task: Callable[[Engine], list[np.ndarray]] | None = None
    tolerance: float = 3e-4  # of an output's largest magnitude
    detects: bool = False  # each output has a row for each detection, and the first has its box

    def player(self) -> Callable[[Engine], list[np.ndarray]]:
        if self.task:
            return self.task
        inputs = self.inputs()
        return lambda engine: engine(inputs)


def speech(length: int = 60) -> Arrays:
    """The scales are the noise of the sound, the length, and the noise of the durations."""
    return {
        "input": tokens(1, length, below=120),
        "input_lengths": np.array([length]),
        "scales": np.array([0, 1, 0], np.float32),
    }


def converse(engine: Engine) -> list[np.ndarray]:
    """Short sentences of more lengths than a session keeps plans for, so each is planned anew."""
    return [engine(speech(length))[0] for length in range(12, 29)]


CASES = {
    "vit": Case("vit", lambda: {"pixels": normal(1, 3, 224, 224)}),
    "detr": Case(
        "detr", lambda: {"pixels": normal(1, 3, 480, 640), "mask": ones(1, 480, 640, last=70)}
    ),
    "distilbert": Case(
        "distilbert", lambda: {"tokens": tokens(1, 128), "mask": ones(1, 128, last=9)}
    ),
    "gpt2": Case("gpt2", None, generate),
    "whisper_encoder": Case("whisper", lambda: {"mel": normal(1, 80, 3000) / 2}),
    "whisper_decoder": Case(
        "whisper", lambda: {"tokens": tokens(1, 12), "speech": normal(1, 1500, 384)}
    ),
    "piper": Case("", speech, tolerance=1e-3),
    "piper_sentences": Case("", None, converse, 1e-3),
    **{
        f"{version}{form}{size}": Case(
            "detectors", lambda shape=shape: {"images": uniform(*shape)}, detects=bool(form)
        )
        for version in ["yolov5", "yolov8"]
        for form in ["", "_nms"]
        for size, shape in [("", (1, 3, 640, 640)), ("_dynamic", (2, 3, 384, 480))]
    },
    "mask_rcnn": Case("mask_rcnn", lambda: {"image": uniform(3, 250, 330)}, detects=True),
    "video": Case("video", lambda: {"clip": normal(1, 3, 8, 112, 112)}),
    "dcgan": Case("generators", lambda: {"noise": normal(4, 100, 1, 1)}),
    "cyclegan": Case("generators", lambda: {"source": normal(1, 3, 128, 128)}),
    "lstm": Case("recurrent", lambda: {"frames": normal(200, 1, 80)}),
    "gru": Case("recurrent", lambda: {"frames": normal(50, 8, 80)}),
}


def model_file(name: str) -> Path:
    """Fetches or exports the model, the first time."""
    if name.startswith("piper"):
        return Path(hf_hub_download(*VOICE))
    path = folder_for("onnx", EXPORTER, HERE / "yolo.py", PINS) / f"{name}.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        command = [python_with(PINS), "-B", EXPORTER, CASES[name].family, path.parent]
        subprocess.run(command, check=True)
    return path


@contextmanager
def triga(model: Path, threads: int = 0) -> Iterator[Engine]:
    with library.session_of(model, library.on_cpu(threads)) as session:
        yield lambda inputs: library.infer(session, inputs)


@contextmanager
def peer(model: Path, threads: int = 0) -> Iterator[Engine]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    yield lambda inputs: session.run(None, inputs)
