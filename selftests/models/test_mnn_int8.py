# SPDX-License-Identifier: MIT
"""Quantised MNN nets: MNN's recorded answers, what runs in integers, and bad ranges."""

import numpy as np
import pytest

from answers import arithmetic_of, assert_answer, compute, recorded, refusal_of
from harness import assert_close, floats, run, triga
from mnn_files import op, write_net
from mnn_int8_cases import CASES, CHANNELS, FIRST, LOW, SECOND, SHIFTED, THIRD, Net, Range


def result_of(net, folder):
    return compute(write_net(net.net(), folder), net.arrays())[0]


def rounded(x, given):
    steps = np.clip(x / np.float32(given.scale) + given.zero, given.min, given.max)
    return np.float32((np.trunc(steps + np.copysign(0.5, steps)) - given.zero) * given.scale)


@pytest.mark.parametrize(("net", "answer"), recorded("mnn_int8", CASES))
def test_net_gives_mnns_answer_by_the_expected_plan(net, answer, tmp_path):
    assert_answer([result_of(net, tmp_path)], answer, net.tolerance)
    assert arithmetic_of(tmp_path / "model.mnn") == net.plan.split()


def test_other_size_and_inner_tensor(tmp_path):
    path, x = write_net(CASES[0].net(), tmp_path), floats(2, CHANNELS, 9, 5)
    inner, y = run(path, {"t0": x}, tmp_path, "--output", "t1", "--output", "t2")
    assert_close([inner], [rounded(inner, SECOND)])
    assert_close([y[1:]], compute(path, {"t0": x[1:]}))


def test_converted_file_keeps_the_integers(tmp_path):
    net, target = CASES[0], tmp_path / "net.triga"
    expected = result_of(net, tmp_path)
    assert triga("convert", tmp_path / "model.mnn", "-o", target).returncode == 0
    np.testing.assert_array_equal(compute(target, net.arrays())[0], expected)
    assert arithmetic_of(target) == net.plan.split()


@pytest.mark.parametrize("pad", [0, 1])
def test_maximum_of_steps_is_that_of_floats(pad, tmp_path):
    nets = [Net("int8", ""), Net("float", "", None)]
    for net in nets:
        net.pool(0, "MAXPOOL", padX=pad, padY=pad, ceilModel=True)
    assert_close([result_of(nets[0], tmp_path)], [rounded(result_of(nets[1], tmp_path), FIRST)])


@pytest.mark.parametrize("loose", [False, True], ids=["stream", "loose bytes"])
def test_scales_in_the_op_do_what_ranges_do(loose, tmp_path):
    ranged, own = Net("ranges", "", SHIFTED), Net("own scales", "", None)
    steps, scales, _ = ranged.filters(CHANNELS * 9, 1)
    params = ranged.ops[ranged.convolve(0, LOW)]["main"]
    ends = {"scaleIn": SHIFTED.scale, "scaleOut": LOW.scale, "alpha": scales.ravel().tolist()}
    stated = {"zeroPoint": SHIFTED.zero, "outputZeroPoint": LOW.zero}
    if loose:
        stated["weight"] = steps.ravel().tolist()
    else:
        ends |= params["quanParameter"]
    table = "QuantizedFloatParam"
    x = own.add(
        f"FloatToInt8:{table}", [0], tensorScale=[1 / SHIFTED.scale], zeroPoint=SHIFTED.zero
    )
    x = own.add(
        "ConvInt8:Convolution2D", [x], **params | {"quanParameter": ends, "symmetricQuan": stated}
    )
    own.add(f"Int8ToFloat:{table}", [x], tensorScale=[LOW.scale], zeroPoint=LOW.zero)
    np.testing.assert_array_equal(result_of(ranged, tmp_path), result_of(own, tmp_path))
    assert arithmetic_of(tmp_path / "model.mnn") == ["integer_conv", "dequantise"]


def test_relu_of_a_sum_clips_at_the_zero_point(tmp_path):
    net = Net("sum", "")
    net.add("BinaryOp", [0, 0], LOW, opType="ADD", activationType=1)
    expected = rounded(np.maximum(2 * rounded(net.x, FIRST), 0), LOW)
    assert_close([result_of(net, tmp_path)], [expected])


def test_mean_is_rounded_to_the_nearest_step(tmp_path):
    net = Net("mean", "")
    net.pool(0, "AVEPOOL", kernelX=7, kernelY=3, strideY=3)
    expected = rounded(net.x, FIRST).reshape(1, CHANNELS, 2, 21).mean(3, keepdims=True)
    assert_close([result_of(net, tmp_path)], [rounded(expected, FIRST)])


def test_fused_relu6_holds_in_a_wider_range(tmp_path):
    net = Net("ReLU6", "", Range(0.1), floats(1, CHANNELS, 6, 7) * 5)
    net.convolve(0, Range(0.125), relu6=True)
    y = result_of(net, tmp_path)
    assert (y.min(), y.max()) == (0, 6)


def test_op_in_float_reads_a_float_tensor_as_it_is(tmp_path):
    net = Net("two readers", "")
    net.add(
        "Eltwise",
        [net.pool(0, "MAXPOOL", kernelX=1, kernelY=1, strideX=1, strideY=1), 0],
        type="SUB",
    )
    assert_close([result_of(net, tmp_path)], [rounded(net.x, FIRST) - net.x], floor=1e-6)


@pytest.mark.parametrize("given", [Range(0), Range(0.5, type="DT_INT16")])
def test_range_that_mnn_cannot_use_is_ignored(given, tmp_path):
    net = Net("ignored", "", given)
    net.add("ReLU:Relu", [0])
    assert_close([result_of(net, tmp_path)], [np.maximum(net.x, 0)])


def test_each_branch_has_its_own_ranges(tmp_path):
    def branch(name, given):
        nodes = [op("Input", [], [0], "Input"), op("ReLU", [0], [1])]
        notes = [{"index": 0, "quantInfo": given._asdict()}]
        ends = {"inputs": [0], "outputs": [1], "tensors": ["in", "out"]}
        return {"name": name, **ends, "nodes": nodes, "extraTensorDescribe": notes}

    aliases = {
        "aliases_inputs": [{"data": []}, {"data": ["in"]}],
        "aliases_outputs": [{"data": ["out", "out"]}],
    }
    ops = [
        op("Input", [], [0], "Input", dims=[1], dtype="DT_INT32", dformat="NCHW"),
        op("Input", [], [1], "Input", dims=[40], dformat="NCHW"),
        op("If", [0, 1], [2], "IfParam", then_graph="a", else_graph="b", **aliases),
    ]
    branches = [branch("a", SECOND), branch("b", THIRD)]
    net = {"oplists": ops, "tensorName": ["which", "x", "y"], "subgraphs": branches}
    for which, given in [(1, SECOND), (0, THIRD)]:
        got = compute(write_net(net, tmp_path), {"which": np.int32([which]), "x": floats(40)})
        assert_close(got, [rounded(np.maximum(floats(40), 0), given)])


@pytest.mark.parametrize(
    "given",
    [Range(-1), Range(np.nan), Range(np.inf), Range(1, 0.5), Range(1, 128), Range(1, 0, 5, 4)],
    ids=str,
)
def test_bad_range_is_refused(given, tmp_path):
    net = Net("bad", "", given)
    net.convolve(0, SECOND)
    assert 'tensor "t0" has no valid int8 range' in refusal_of(write_net(net.net(), tmp_path))


def test_range_of_a_missing_tensor_is_refused(tmp_path):
    net = Net("bad", "")
    net.ranges[net.convolve(0, SECOND) + 1] = THIRD
    assert "there is no tensor 2" in refusal_of(write_net(net.net(), tmp_path))


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"floatzeros": [0.5]}, "one number of int8"),
        ({"floatzeros": [1, 2]}, "one number of int8"),
        ({"clampMin": 5, "clampMax": 4}, "no valid int8 range"),
        ({"outputDataType": "DT_INT16"}, "other types than int8"),
    ],
)
def test_bad_step_to_int8_is_refused(fields, words, tmp_path):
    net = Net("bad", "", None)
    net.add("FloatToInt8:QuantizedFloatParam", [0], tensorScale=[2], **fields)
    assert words in refusal_of(write_net(net.net(), tmp_path))
