# SPDX-License-Identifier: MIT
"""Runs a Caffe net in OpenCV: run_opencv.py NET.prototxt.

It reads inputs.npz beside the net, and writes the tops of the last layer to outputs.npz there.
"""

import sys
from pathlib import Path

import cv2
import numpy as np


def main() -> None:
    path = Path(sys.argv[1])
    net = cv2.dnn.readNetFromCaffe(str(path), str(path.with_suffix(".caffemodel")))
    for name, array in np.load(path.with_name("inputs.npz")).items():
        net.setInput(array, name)
    (tops,) = net.forwardAndRetrieve([net.getLayerNames()[-1]])
    np.savez(path.with_name("outputs.npz"), *tops)


if __name__ == "__main__":
    main()
