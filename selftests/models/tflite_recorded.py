# SPDX-License-Identifier: MIT
"""What LiteRT gave for the hand-made models. selftests/zoo/test_litert.py checks and renews it."""

from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

from tflite_forms import FORMS, Form

RECORD = Path(__file__).with_suffix(".npz")


def name_forms() -> dict[str, Form]:
    seen, named = Counter(), {}
    for form in FORMS:
        seen[form.op] += 1
        named[f"{form.op}-{seen[form.op]}"] = form
    return named


NAMED_FORMS = name_forms()


@cache
def archive() -> np.lib.npyio.NpzFile:
    return np.load(RECORD)


def recorded(name: str) -> list[np.ndarray]:
    """The outputs of a form or a graph."""
    outputs = [archive()[key] for key in archive().files if key.rpartition(":")[0] == name]
    assert outputs, f"{name} is not recorded"
    return outputs
