# SPDX-License-Identifier: MIT
"""The command fine-tunes the trained ResNet-18 of `make demo` to shoes and bags."""

import gzip
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

from store import STORE

FASHION_MNIST = STORE / "fashion-mnist"
BUILD = Path(os.environ["TRIGA_BUILD"]).absolute()
LEVELS = ["--fit", "crop", "--mean", "123.675,116.28,103.53", "--std", "58.395,57.12,57.375"]
CLASSES = {5: "sandal", 7: "sneaker", 8: "bag", 9: "ankle boot"}


def triga(*arguments):
    return subprocess.check_output([BUILD / "bin/triga", *arguments], text=True)


def write_pictures(folder, part, count):
    def read(kind, offset):
        data = gzip.decompress((FASHION_MNIST / f"{part}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=offset)

    images, labels = read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)
    for label, name in CLASSES.items():
        (folder / name).mkdir(parents=True)
        for index, image in enumerate(images[labels == label][:count]):
            Image.fromarray(image).save(folder / name / f"{index}.png")
    return folder


def test_run_gives_the_accuracy_that_train_reported(tmp_path):
    data = write_pictures(tmp_path / "data", "train", 48)
    validation = write_pictures(tmp_path / "validation", "t10k", 20)
    model = tmp_path / "shoes.triga"
    flags = ["--data", data, "--validation", validation, "--epochs", "2", "-o", model, "--json"]
    command = [BUILD / "bin/triga", "train", BUILD / "demo/resnet18.onnx", *flags, *LEVELS]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    report = json.loads(done.stdout)
    before_export = re.findall(r"validation accuracy ([\d.]+)%", done.stderr)[-1]

    files = list(validation.glob("*/*.png"))
    lines = [triga("run", model, "-i", file, "--top", "1", *LEVELS) for file in files]
    names = [line.split(maxsplit=2)[2].strip() for line in lines]
    right = sum(name == file.parent.name for name, file in zip(names, files, strict=True))
    print(f"train reported {report['validation_accuracy']:.2%}; run has {right} of {len(files)}")
    assert report["validation_accuracy"] == right / len(files)
    assert before_export == f"{100 * (right / len(files)):.1f}"
    assert right / len(files) > 0.75
