# SPDX-License-Identifier: MIT
"""The rarer ops against ONNX Runtime or NumPy, all in this process."""

import zlib

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from diffusion_forms import DIFFUSION
from forms import CUBE, IMAGE, MATRIX, WHOLE, Fed, Form, reals
from harness import assert_close, floats, ints, make_model, node, peer
from library import TrigaError, infer, model_of, session_of
from newest_forms import BLOCK_FORMATS, NEWEST, blocks_of
from rare_forms import (
    CHANCES,
    HEADS,
    PROJECTION,
    QUANTISED,
    QUANTISED_LSTM,
    RARE_FORMS,
    REQUANTISED,
    TOKENS,
    fed,
    fused,
    int32s,
    matmul_bits,
    scales,
    steps,
)


def results(model, inputs):
    with session_of(model.SerializeToString()) as session:
        return infer(session, inputs)


def result(form):
    [y] = results(form.model(), form.inputs)
    return y


@pytest.mark.parametrize("form", RARE_FORMS, ids=lambda form: form.name)
def test_agrees_with_onnx_runtime(form):
    expected = peer(form.model()).run(None, form.inputs)
    for dynamic in (False, True):
        got = results(form.model(dynamic), form.inputs)
        if form in REQUANTISED:
            assert got[0].dtype == expected[0].dtype
            np.testing.assert_allclose(got[0].astype(int), expected[0], atol=1)
        else:
            assert_close(got, expected, 0 if form in QUANTISED else 2e-5)


ANSWERS = [*NEWEST, *DIFFUSION]


@pytest.mark.parametrize(("form", "expected"), ANSWERS, ids=[form.name for form, _ in ANSWERS])
def test_agrees_with_numpy(form, expected):
    for dynamic in (False, True):
        assert_close(results(form.model(dynamic), form.inputs), [expected])


@pytest.mark.parametrize("name", BLOCK_FORMATS)
def test_blocks_decode_as_in_onnx(name):
    form = blocks_of(name)
    for model, inputs in [
        (form.model(), form.inputs),
        (make_model([form.node], {}, form.inputs, opset=29), {}),
    ]:
        [y] = results(model, inputs)
        assert zlib.crc32(np.nan_to_num(y) + np.float32(0)) == BLOCK_FORMATS[name][2]


@pytest.mark.parametrize("length", [0, 3])
def test_linear_attention_gives_all_states(length):
    q, k, v = (floats(2, length, 2, depth, seed=seed) for seed, depth in enumerate([3, 3, 4]))
    past = floats(2, 2, 3, 4)
    changes = np.einsum("bthk,bthv->bthkv", k, v)
    states = past[:, None] + changes.cumsum(1)
    y = np.einsum("bthk,bthkv->bthv", q, states).reshape(2, length, 8)
    inputs = [Fed(x.reshape(2, length, 2 * x.shape[3])) for x in (q, k, v)]
    options = {"q_num_heads": 2, "kv_num_heads": 2, "update_rule": "linear", "scale": 1.0}
    form = Form("LinearAttention", 29, *inputs, past, outputs="y last states", **options)
    for dynamic in (False, True):
        assert_close(results(form.model(dynamic), form.inputs), [y, past + changes.sum(1), states])


@pytest.mark.parametrize("taps", [1, 3])
def test_causal_convolution_of_no_steps_keeps_its_state(taps):
    x, past = floats(2, 4, 0), floats(2, 4, taps - 1)
    form = Form("CausalConvWithState", 29, x, floats(4, 1, taps), None, past, outputs="y state")
    for dynamic in (False, True):
        assert_close(results(form.model(dynamic), form.inputs), [x, past])


@pytest.mark.parametrize(("left", "right"), [(2, 1), (0, -1), (-1, 0)])
def test_window_of_attention_is_a_mask(left, right):
    lengths = Fed(ints(6, 4))
    ahead = np.arange(6) - np.arange(3)[:, None] - (lengths.array - 3).reshape(2, 1, 1, 1)
    mask = ((ahead >= -left) | (left < 0)) & ((ahead <= right) | (right < 0))
    masked = Form("Attention", 24, *HEADS, mask, None, None, lengths)
    sizes = {"left_window_size": left, "right_window_size": right}
    got = result(Form("Attention", 25, *HEADS, None, None, None, lengths, **sizes))
    assert_close([got], peer(masked.model()).run(None, masked.inputs))


def test_quantised_lstm_is_the_lstm_of_its_real_weights():
    form = QUANTISED_LSTM
    given = form.constants
    weights = [
        (given[w] - given[zero].reshape(2, 1, -1)).mT * given[scale].reshape(2, -1, 1)
        for w, scale, zero in [("x1", "x8", "x9"), ("x2", "x10", "x11")]
    ]
    real = Form(
        "LSTM",
        14,
        form.inputs["x0"],
        *weights,
        given["x3"],
        hidden_size=5,
        direction="bidirectional",
        outputs=form.outputs,
    )
    got = results(form.model(), form.inputs)
    assert_close(got, peer(real.model()).run(None, real.inputs))
    # ONNX Runtime also rounds the input and the state to 8 bits.
    assert_close(got, peer(form.model()).run(None, form.inputs), 0.02)


@pytest.mark.parametrize("length", [1, 2, 3, 64, 97, 400])
def test_real_transforms_agree_with_numpy(length):
    x = np.random.default_rng(length).standard_normal((2, length, 1))
    spectrum = np.fft.rfft(x[..., 0])
    expected = np.stack([spectrum.real, spectrum.imag], -1)
    assert_close([result(Form("DFT", 20, x, onesided=1))], [expected], 1e-13)
    inverse = Form("DFT", 20, expected, np.int64(length), onesided=1, inverse=1)
    assert_close([result(inverse)], [x], 1e-13)


@pytest.mark.parametrize("axes", [ints(), ints(0, -1)], ids=["none", "two"])
def test_axes_whose_number_comes_at_run_time(axes):
    form = Form("ReduceSum", 13, CUBE, Fed(axes), keepdims=0)
    expected = np.asarray(CUBE.sum(tuple(axes) or None))
    assert_close(results(form.model(dynamic=True), form.inputs), [expected])


def test_listed_blocks_keep_their_zero_points():
    """ONNX Runtime ignores packed zero points once the blocks are listed."""
    owners = np.arange(32, dtype=np.int32) % 2
    form = matmul_bits(4, 32, steps(5), owners)
    packed, sizes, zeros = (form.constants[f"x{i}"].reshape(5, -1) for i in (1, 2, 3))
    weights, zeros = (np.stack([a & 15, a >> 4], -1).reshape(5, -1) for a in (packed, zeros))
    weights = (weights.astype(np.float32) - zeros[:, owners]) * sizes[:, owners]
    assert_close([result(form)], [form.inputs["x0"] @ weights.T])


def test_gemm_on_integers_scales_the_sum():
    a, c = WHOLE[0], WHOLE[1, :, :4]
    got = result(Form("Gemm", 13, a, a, c, transB=1, alpha=0.5, beta=-1.0))
    assert_close([got], [(a @ a.T * 0.5 - c).astype(np.int32)])


@pytest.mark.parametrize(
    ("reduction", "combine"), [("add", np.logical_or), ("mul", np.logical_and)]
)
def test_scatter_combines_booleans(reduction, combine):
    x, updates = MATRIX > 0, floats(3, 4, seed=1) > 0
    form = Form("ScatterND", 18, x, ints(0, 1, 2)[:, None], updates, reduction=reduction)
    assert_close([result(form)], [combine(x, updates)])


def test_statistics_in_float64():
    x = CUBE.astype(float)
    form = Form("LayerNormalization", 17, CUBE, reals(1, 1, 1, 1, 1), stash_type=11, outputs="y m")
    mean = x.mean(-1, keepdims=True)
    y = (x - mean) / np.sqrt(x.var(-1, keepdims=True) + np.float32(1e-5))
    assert_close(results(form.model(), form.inputs), [y.astype(np.float32), mean], 1e-14)


def test_unique_of_nothing():
    form = Form("Unique", 11, reals(), outputs="y a b c")
    assert_close(results(form.model(), form.inputs), [reals(), ints(), ints(), ints()])


@pytest.mark.parametrize("indices", [ints(1, 6, 11), ints(0, 1, 1, 2, 2, 3).reshape(3, 2)])
def test_sparse_tensors(indices):
    values = numpy_helper.from_array(reals(5, 6, 7), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [3, 4])
    nodes = [node("Constant", "", "c", sparse_value=sparse), node("Sum", "x w c")]
    model = make_model(nodes, {"x": MATRIX})
    model.graph.sparse_initializer.append(sparse)
    expected = MATRIX + reals(0, 10, 0, 0, 0, 0, 12, 0, 0, 0, 0, 14).reshape(3, 4)
    assert_close(results(model, {"x": MATRIX}), [expected])


def draws(form):
    """The results of two runs."""
    with session_of(form.model().SerializeToString()) as session:
        return [infer(session, form.inputs)[0] for _ in range(2)]


@pytest.mark.parametrize(("form", "mean", "deviation"), CHANCES, ids=[c[0].name for c in CHANCES])
def test_seeded_chance_repeats_and_has_its_distribution(form, mean, deviation):
    first, second = (y.astype(float).ravel() for y in draws(form))
    assert np.array_equal(first, second)
    assert abs(first.mean() - mean) < 0.02 * deviation
    assert abs(first.std() - deviation) < 0.02 * deviation
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.02


def test_chance_without_a_seed_differs_between_runs():
    first, second = draws(Form("RandomUniform", 22, shape=[99]))
    assert not np.array_equal(first, second)


def test_chance_may_decide_a_shape():
    nodes = [
        node("RandomUniform", "", "u", shape=[999]),
        node("Round", "u", "r"),
        node("NonZero", "r"),
    ]
    [y] = results(make_model(nodes, {}), {})
    assert 350 < y.shape[1] < 650


REFUSED = [
    (Form("QuantizeLinear", 21, CUBE, scales(3)), "needs to broadcast"),
    (Form("QuantizeLinear", 21, CUBE, scales(3, 4, 5)), "block_size"),
    (Form("QuantizeLinear", 21, CUBE, scales(3, 3, 5), block_size=2), "each block of 2"),
    (Form("QuantizeLinear", 21, CUBE, scales(), steps(), output_dtype=3), "needs int8"),
    (Form("QuantizeLinear", 21, CUBE, scales(), output_dtype=1), "not a quantised type"),
    (Form("MatMulInteger", 10, steps(2, 2), steps(2, 2), np.int8(1)), "zero point of int8"),
    (Form("BitCast", 26, CUBE, to=TensorProto.INT16), "differ in width"),
    (Form("DFT", 20, CUBE), "DFT"),
    (Form("Cast", 28, CUBE, to=14), "complex64 is not supported"),
    (Form("DequantizePacked", 29, steps(50), format="gguf:iq9_s", shape=[256]), "iq9_s"),
    (Form("DequantizePacked", 29, steps(18), format="gguf:q4_0", shape=[2, 16]), "multiple of 32"),
    (Form("DequantizePacked", 29, steps(19), format="gguf:q4_0", shape=[32]), "DequantizePacked"),
    (
        Form("DequantizePacked", 29, steps(0), format="gguf:q4_k", shape=[2**30] * 8),
        "DequantizePacked",
    ),
    (Form("Pack", 29, steps(3), radix=256, group_size=8), "at most 63"),
    (Form("Unpack", 29, steps(3), np.int64(9), bits=4), "Unpack"),
    (Form("DFT", 17, floats(3, 4, 2), axis=-1), "out of range"),
    (Form("Det", 11, CUBE), "needs [3, 4, 4]"),
    (Form("GridSample", 20, IMAGE, floats(2, 3, 3, 3)), "the grid"),
    (Form("Attention", 23, IMAGE, floats(2, 3, 5, 6), floats(2, 3, 5, 6)), "out of range"),
    (Form("Attention", 23, CUBE, CUBE, CUBE), '"q_num_heads" is missing'),
    (
        Form(
            "Resize",
            13,
            IMAGE,
            None,
            reals(1, 1, 2, 2),
            coordinate_transformation_mode="tf_crop_and_resize",
        ),
        "input 1",
    ),
    (fused("Attention", TOKENS, *PROJECTION, num_heads=2, do_rotary=1), "do_rotary = 1"),
    (fused("Attention", TOKENS, *PROJECTION, int32s(*[1] * 8), num_heads=2), "Attention"),
    (fused("MultiHeadAttention", floats(1, 2, 2, 3, 4), num_heads=2), "packed"),
    (fused("FusedConv", IMAGE, floats(3, 4, 3, 3), activation="Clip"), "lacks a parameter"),
    (fused("FusedGemm", MATRIX, floats(4, 2), activation="Mish"), '"Mish" is not supported'),
    (fused("SkipLayerNormalization", CUBE, fed(3, 4, 5), floats(5), outputs="y mean"), "output 1"),
    (
        fused("MatMulNBits", MATRIX, steps(1, 1, 6), scales(1), K=4, N=1, bits=3, block_size=16),
        "bits = 3",
    ),
    (fused("Relu", CUBE), "unsupported op: com.microsoft.Relu"),
    (Form("BiasGelu", 17, CUBE, floats(5)), "unsupported op: BiasGelu"),
]


@pytest.mark.parametrize(("form", "cause"), REFUSED, ids=[form.name for form, _ in REFUSED])
def test_is_refused(form, cause):
    with pytest.raises(TrigaError) as failure, model_of(form.model().SerializeToString()):
        pass
    assert cause in str(failure.value)
