# SPDX-License-Identifier: MIT
"""Fashion-MNIST, from the files of Debian's dataset-fashion-mnist."""

import gzip
from pathlib import Path

import numpy as np

# The training images from here on are left out of training, to choose defaults by.
VALIDATION = 55_000


def load(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    """The normalised images and the labels of `part`, which is "train" or "t10k"."""
    pixels = gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    images = np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 1, 28, 28)
    classes = np.frombuffer(labels, np.uint8, offset=8)
    return (images.astype(np.float32) - 73) / 90, classes.astype(np.int64)
