# SPDX-License-Identifier: MIT
"""Small nets beside ncnn itself."""

from contextlib import suppress

import pytest

from answers import compute
from harness import assert_close, floats
from library import TrigaError, infer, session_of
from ncnn_cases import CASES, CONVOLUTION, IMAGE
from ncnn_files import Case, plain, tagged
from ncnn_runtime import ncnn_answer, run_ncnn


@pytest.mark.parametrize("case", CASES, ids=Case.title)
def test_layer(case, tmp_path):
    inputs, expected = case.arrays(), ncnn_answer(case, tmp_path)
    for sizes in ["declared", "fixed"]:
        assert_close(compute(case.write(tmp_path, sizes), inputs), expected, case.tolerance)
    # The rank may then be unknown or wrongly guessed, but the answer is never wrong.
    with suppress(TrigaError):
        assert_close(compute(case.write(tmp_path, "absent"), inputs), expected, case.tolerance)


@pytest.mark.parametrize(
    ("layers", "shapes", "weights"),
    [
        (CONVOLUTION.layers, [IMAGE, (6, 20, 11)], CONVOLUTION.weights),
        ("BinaryOp 0=2 1=1 2=0.5 | Permute 0=1 | Convolution1D 0=2 1=1 6=6", [(4, 3)], [tagged(6)]),
        ("InnerProduct 0=2 2=12 | Softmax 0=-1 1=1", [(6,), (5, 6), (1, 2, 3)], [tagged(12)]),
        ("PReLU 0=3 | Concat | Reduction 4=1", [(3,), (3, 2), (3, 2, 4, 5)], [plain(3)]),
    ],
)
def test_input_without_a_size_takes_that_of_the_array(layers, shapes, weights, tmp_path):
    path = Case(layers, shapes[:1], weights).write(tmp_path, "absent")
    with session_of(path) as session:
        for shape in shapes:
            inputs = {"x0": floats(1, *shape)}
            assert_close(infer(session, inputs), run_ncnn(path, inputs, ["y0"]))
