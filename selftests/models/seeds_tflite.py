# SPDX-License-Identifier: MIT
"""Writes the tests' TFLite models into a folder, as seeds for the fuzzer."""

import sys
from pathlib import Path

from tflite_forms import FORMS
from tflite_graphs import GRAPHS, described
from tflite_mediapipe import MEDIAPIPE


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for index, form in enumerate([*FORMS, *(form for form, _ in MEDIAPIPE)]):
        (folder / f"{index}-{form.op}").write_bytes(bytes(form.model(dynamic=index % 3 == 0)))
    for name, make in GRAPHS.items():
        (folder / name.replace(" ", "-")).write_bytes(bytes(make()))
    (folder / "described").write_bytes(described())


if __name__ == "__main__":
    main()
