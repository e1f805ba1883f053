# SPDX-License-Identifier: MIT
"""Holds Triga to another runtime's answers, which selftests/zoo/record_answers.py has recorded.

A line of FORMAT_answers.jsonl has a case's title, and a sketch of each output: its type, its shape,
and its products with a few seeded random vectors, which any wrong element changes.
"""

import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pytest

from harness import SHARED, assert_close, floats, run, triga
from library import TrigaError, infer, model_of, session_of

PRODUCTS = 3
# It takes the place of larger numbers, which would hide all others.
LARGEST = 1e4


def compute(source: Path | bytes, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    with session_of(source) as session:
        return infer(session, inputs)


def refusal_of(source: Path | bytes) -> str:
    with pytest.raises(TrigaError) as caught, model_of(source):
        pass
    return str(caught.value)


def plan_of(model: Path, *flags: object) -> dict:
    done = triga("plan", model, "--json", "--devices", "cpu", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def arithmetic_of(model: Path, *flags: object) -> list[str]:
    """The types of the planned nodes from the first product on, but for changes of layout."""
    types = [node["type"] for node in plan_of(model, *flags)["nodes"]]
    types = itertools.dropwhile(lambda name: not name.endswith(("conv", "matmul")), types)
    return [name for name in types if name not in {"transpose", "reshape"}]


def bounded(array: np.ndarray) -> np.ndarray:
    return np.nan_to_num(array.astype(float).ravel().clip(-LARGEST, LARGEST), nan=LARGEST / 2)


def sketch(array: np.ndarray) -> list:
    products = floats(PRODUCTS, array.size, seed=99) @ bounded(array) / max(array.size, 1) ** 0.5
    return [array.dtype.name, list(array.shape), [float(f"{number:.7g}") for number in products]]


def file_of(name: str) -> Path:
    return Path(__file__).with_name(f"{name}_answers.jsonl")


def record(name: str, cases: Sequence, runtime: Callable[..., Sequence[np.ndarray]]) -> None:
    lines = [json.dumps([case.title(), *map(sketch, runtime(case))]) for case in cases]
    file_of(name).write_text("\n".join([*lines, ""]))


def recorded(name: str, cases: Sequence) -> list:
    """Each case with its answer, as a test's parameters."""
    lines = [json.loads(line) for line in file_of(name).read_text().splitlines()]
    assert [line[0] for line in lines] == [case.title() for case in cases], "record them again"
    return [
        pytest.param(case, line[1:], id=line[0]) for case, line in zip(cases, lines, strict=True)
    ]


def assert_answer(got: Sequence[np.ndarray], answer: Sequence[list], tolerance: float) -> None:
    for array, (*form, products) in zip(got, answer, strict=True):
        *our_form, our_products = sketch(array)
        assert our_form == form
        scale = np.abs(bounded(array)).max(initial=1e-6)
        np.testing.assert_allclose(our_products, products, 0, 2 * tolerance * scale)


def stored_models(pattern: str) -> list[Path]:
    return sorted(SHARED.glob(f"models/{pattern}")) if SHARED else []


def check_stored(model: Path, folder: Path) -> None:
    """The .npz beside the model has its inputs and outputs."""
    with np.load(model.with_suffix(".npz")) as stored:
        inputs = {key[3:]: stored[key] for key in stored if key.startswith("in:")}
        outputs = {key[4:]: stored[key] for key in stored if key.startswith("out:")}
    wanted = [word for name in outputs for word in ("--output", name)]
    assert_close(run(model, inputs, folder, *wanted), outputs.values(), 3e-4)
