# SPDX-License-Identifier: MIT
"""Quantised ncnn nets: ncnn's recorded answers, what runs in integers, and bad scales."""

import numpy as np
import pytest

from answers import arithmetic_of, assert_answer, compute, recorded, refusal_of
from harness import assert_close, run
from ncnn_files import Case, plain, scales, tagged
from ncnn_int8_cases import CASES, IMAGE, Net, conv, in_blocks


@pytest.mark.parametrize(("net", "answer"), recorded("ncnn_int8", CASES))
def test_net_gives_ncnns_answer_by_the_expected_plan(net, answer, tmp_path):
    path = net.write(tmp_path)
    assert_answer(compute(path, net.arrays()), answer, net.tolerance)
    assert arithmetic_of(path) == net.plan.split()


def test_float_blob_between_products_is_not_rounded(tmp_path):
    net = next(net for net in CASES if net.name == "ReLU and pool")
    alone = Net(conv("x0 y0", 41.3)[0], [IMAGE], net.weights[:1])
    (expected,) = compute(alone.write(tmp_path), net.arrays())
    got = run(net.write(tmp_path), net.arrays(), tmp_path, "--output", "b")
    assert_close(got, [np.maximum(expected, 0)])


def test_input_is_rounded_away_from_zero_and_kept_within_127(tmp_path):
    x = np.float32([0.5, -0.5, 2.5, -2.5, np.nextafter(0.5, 0, dtype="f"), 126.5, -127.5, -np.inf])
    case = Case("InnerProduct 0=1 2=1 8=2", [x[:, None]], [bytes(4), scales(1, 1, 1)])
    (y,) = compute(case.write(tmp_path), case.arrays())
    assert y.ravel().tolist() == [1, -1, 3, -3, 0, 127, -127, -127]


def test_many_ways_back_to_one_blob_are_not_all_walked(tmp_path):
    layers = ["Noop x0 b0"]
    for level in range(60):
        layers += [
            f"Clip b{level} l{level} 0={level - 90}.0",
            f"Clip b{level} r{level} 1={90 - level}.0",
            f"Concat l{level},r{level} c{level}",
            f"Crop c{level} b{level + 1} 3=9 4=8 5=8",
        ]
    last, weights = conv("b60 y0", 1)
    net = Net(" | ".join([*layers, last]), [IMAGE], [weights])
    got = compute(net.write(tmp_path), net.arrays())
    assert_close(
        got, compute(Net(conv("x0 y0", 1)[0], [IMAGE], [weights]).write(tmp_path), net.arrays())
    )


@pytest.mark.parametrize("scale", [0, -2, np.inf, np.nan])
def test_bad_scale_of_a_blob_is_refused(scale, tmp_path):
    case = Case("InnerProduct 0=2 2=8 8=2", [(4,)], [tagged(8, "bytes"), scales(9, 9, scale)])
    assert '"layer0" (InnerProduct): the int8 scale of a blob' in refusal_of(case.write(tmp_path))


@pytest.mark.parametrize(
    ("params", "weights", "words"),
    [
        ("3=1 18=500", [], "parameter 18 is 500"),
        ("3=1 18=403", [], "parameter 18 is 403"),
        ("3=1 18=2", [tagged(1024), plain(1)], "its weights are floats"),
        ("3=1 18=400", in_blocks(32, 32, 400)[:1], "truncated"),
        ("18=400", in_blocks(32, 32, 400), "only a stored and transposed B"),
    ],
)
def test_bad_matrix_is_refused(params, weights, words, tmp_path):
    case = Case(f"Gemm 5=1 8=32 9=32 {params}", [(3, 32)], weights)
    assert words in refusal_of(case.write(tmp_path))
