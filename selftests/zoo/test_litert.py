# SPDX-License-Identifier: MIT
"""TFLite models in LiteRT. With TRIGA_RECORD=1, what it gives becomes the new record."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from harness import Arrays, assert_close
from store import HERE, python_with
from tflite_graphs import GRAPHS
from tflite_recorded import NAMED_FORMS, RECORD, recorded


def litert(models: Mapping[str, tuple[bytes, Arrays]], folder: Path) -> dict[str, list]:
    """The outputs of each model for its inputs."""
    for name, (data, feeds) in models.items():
        (folder / f"{name}.tflite").write_bytes(data)
        np.savez(folder / f"{name}.npz", **feeds)
    python = python_with(HERE / "litert.txt")
    subprocess.run([python, "-B", HERE / "run_litert.py", folder], check=True)
    return {name: list(np.load(folder / f"{name}.out.npz").values()) for name in models}


def test_record_is_what_litert_gives(tmp_path):
    models = {name: form.model() for name, form in NAMED_FORMS.items()}
    models |= {name: make() for name, make in GRAPHS.items()}
    results = litert({name: (bytes(m), m.main.feeds) for name, m in models.items()}, tmp_path)
    if os.environ.get("TRIGA_RECORD"):
        arrays = {f"{name}:{i}": y for name in results for i, y in enumerate(results[name])}
        np.savez_compressed(RECORD, **arrays)
    for name, outputs in results.items():
        try:
            assert_close(recorded(name), outputs, 1e-5)
        except AssertionError as error:
            raise AssertionError(name) from error
