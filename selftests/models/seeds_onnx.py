# SPDX-License-Identifier: MIT
"""Writes the tests' models of one node into a folder, as seeds for the fuzzer."""

import sys
from pathlib import Path

from onnx import numpy_helper

from forms import FORMS, MATRIX


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tensor").write_bytes(numpy_helper.from_array(MATRIX).SerializeToString())
    for index, form in enumerate(FORMS):
        for dynamic in (False, True):
            path = folder / f"{index}-{form.name}-{'dynamic' if dynamic else 'static'}"
            path.write_bytes(form.model(dynamic).SerializeToString())


if __name__ == "__main__":
    main()
