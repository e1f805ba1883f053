# SPDX-License-Identifier: MIT
"""Writes the benchmark's trained models, of other families than nets.py has, as ONNX files."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import onnx

import checkpoints
import to_onnx
from engines import Array
from wheels import wheel_file

sys.path.append(str(Path(__file__).parents[1] / "examples"))


class Missing(Exception):
    """Why a model's file cannot be had."""


def from_hub(repository: str) -> Path:
    try:
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # the client passes on those of its HTTP library too
        raise Missing(f"cannot download {repository}: {error}") from error


def from_wheel(requirement: str, member: str) -> Path:
    try:
        return wheel_file(requirement, member)
    except subprocess.CalledProcessError as error:
        raise Missing(f"pip cannot download {requirement}") from error


def from_shared(name: str) -> Path:
    folder = os.environ.get("TRIGA_SHARED")
    if not folder or not Path(folder, "models", name).exists():
        raise Missing(f"TRIGA_SHARED names no folder with models/{name}")
    return Path(folder, "models", name).absolute()


def tensors(checkpoint: Path) -> dict[str, Array]:
    from export_resnet18 import read_safetensors  # only now is its hub client known to be there

    return read_safetensors(checkpoint.read_bytes())


class Trained(NamedTuple):
    fetch: Callable[[], Path]
    spell: Callable[[Path], onnx.ModelProto]
    made_for: str = ""  # a peer, which runs the fetched file itself


TRAINED = {
    # Detectors
    "detr": Trained(
        partial(from_hub, "facebook/detr-resnet-50"),
        lambda file: to_onnx.fixed(checkpoints.detr(tensors(file))),
    ),
    "yunet": Trained(
        partial(from_shared, "onnx/yunet_n_dynamic.onnx"),
        lambda file: to_onnx.fixed(onnx.load(file), 1, 3, 640, 640),
    ),
    # A segmenter
    "selfie": Trained(
        partial(
            from_wheel,
            "mediapipe==0.10.21",
            "mediapipe/modules/selfie_segmentation/selfie_segmentation.tflite",
        ),
        to_onnx.selfie,
        made_for="litert",
    ),
    # Super-resolution
    "fsrcnn": Trained(partial(from_shared, "tensorflow/fsrcnn_x2.pb"), to_onnx.fsrcnn),
    "waifu2x": Trained(
        partial(from_shared, "ncnn/waifu2x_upconv7_photo.param"), to_onnx.waifu2x, made_for="ncnn"
    ),
    # A vision transformer
    "vit": Trained(
        partial(from_hub, "google/vit-base-patch16-224"),
        lambda file: checkpoints.vit(tensors(file)),
    ),
    # An LSTM behind convolutions, on the 512 frames that its package passes at once
    "silero_vad": Trained(
        partial(from_wheel, "silero-vad==6.3", "silero_vad/data/silero_vad_16k_sequence.onnx"),
        lambda file: to_onnx.fixed(onnx.load(file), 512, 576),
    ),
}


def write_trained(name: str, model: Path) -> dict[str, Path]:
    """Returns the original file by the peer that it was made for, if there is one."""
    case = TRAINED[name]
    original = case.fetch()
    onnx.save(case.spell(original), model)
    return {case.made_for: original} if case.made_for else {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trained", nargs="+", choices=TRAINED, default=list(TRAINED))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.trained:
        try:
            write_trained(name, options.folder / f"{name}.onnx")
        except Missing as reason:
            print(f"{name} is left out: {reason}")


if __name__ == "__main__":
    main()
