# SPDX-License-Identifier: MIT
"""Models of one node for quantisation, attention, sampling, signals and ONNX Runtime's fusions."""

from itertools import product

import numpy as np
from onnx import TensorProto

from forms import CUBE, IMAGE, MATRIX, WHOLE, Fed, Form, reals, statistics
from harness import floats, ints


def steps(*shape: int, dtype: type = np.uint8, seed: int = 0) -> np.ndarray:
    limits = np.iinfo(dtype)
    return np.random.default_rng([seed, *shape]).integers(
        limits.min, limits.max, shape, dtype, True
    )


def scales(*shape: int) -> np.ndarray:
    return np.asarray(np.abs(floats(*shape, seed=9)) / 50 + np.float32(0.01))


def stored(*shape: int, seed: int = 0, dtype: type = np.uint8) -> list:
    """A tensor that is given at run time, its scale and its zero point."""
    tensor = Fed(steps(*shape, dtype=dtype, seed=seed))
    return [tensor, np.float32(0.02 + seed / 77), dtype(99 + seed)]


def fed(*shape: int, seed: int = 1) -> Fed:
    return Fed(floats(*shape, seed=seed))


def int32s(*values: object) -> np.ndarray:
    return np.array(values, np.int32)


def fused(op: str, /, *inputs: object, **attributes: object) -> Form:
    return Form(op, 17, *inputs, domain="com.microsoft", **attributes)


RESULT = [np.float32(0.061), np.uint8(120)]
# Small enough for ONNX Runtime's 16-bit sums of two products on CPUs without VNNI.
WEIGHTS = steps(70, 6, dtype=np.int8) // 2
FILTERS = steps(6, 2, 3, 3, dtype=np.int8) // 2
TIES = np.arange(-300, 300, dtype=np.float32).reshape(3, 4, 50) / 4

QUANTISED = [
    Form("QuantizeLinear", 10, TIES, np.float32(0.5), np.int8(3)),
    Form("QuantizeLinear", 13, TIES, reals(0.1, 0.5, 0.3), steps(3), axis=-3),
    Form("QuantizeLinear", 21, TIES, scales(3, 4, 5), steps(3, 4, 5), axis=2, block_size=10),
    Form("QuantizeLinear", 21, CUBE, scales(3, 2, 5), axis=1, block_size=3, output_dtype=5),
    Form("QuantizeLinear", 21, CUBE.astype(np.float16), np.float16(0.0003), np.int16(0)),
    Form("DequantizeLinear", 10, WHOLE * 999983, np.float32(0.37)),
    Form("DequantizeLinear", 13, steps(3, 4, 5), scales(4), steps(4)),
    Form("DequantizeLinear", 19, steps(3, 4), np.float16(0.37), np.uint8(7)),
    Form("DequantizeLinear", 21, steps(3, 7), scales(3, 2), steps(3, 2), block_size=4),
    Form("DynamicQuantizeLinear", 11, CUBE, outputs="y scale zero"),
    Form("DynamicQuantizeLinear", 11, CUBE * 0, outputs="y scale zero"),
    Form("MatMulInteger", 10, steps(2, 3, 70), WEIGHTS, np.uint8(9), steps(6, dtype=np.int8)),
    Form("MatMulInteger", 10, np.full((1, 999), 255, np.uint8), np.full((999, 2), 253, np.uint8)),
    Form("ConvInteger", 10, steps(1, 4, 5, 6), steps(6, 2, 3, 3), np.uint8(99), group=2),
    Form("ConvInteger", 10, steps(1, 2, 9), steps(3, 2, 3), np.uint8(9), np.uint8(7), pads=[1, 2]),
    Form("QLinearMatMul", 10, *stored(3, 70), WEIGHTS, scales(6), np.zeros(6, np.int8), *RESULT),
    Form(
        "QLinearConv",
        10,
        *stored(2, 4, 5, 6),
        FILTERS,
        scales(6),
        np.zeros(6, np.int8),
        *RESULT,
        int32s(1, -200, 30, 4000, 5, 6),
        group=2,
        pads=[1, 0, 2, 1],
        strides=[1, 2],
    ),
    fused("QuantizeLinear", TIES, np.float32(0.5), np.int16(3)),
    fused(
        "DequantizeLinear",
        steps(3, 4, dtype=np.uint16),
        scales(4),
        steps(4, dtype=np.uint16),
        axis=1,
    ),
    fused(
        "QGemm",
        *stored(3, 70),
        WEIGHTS.T,
        scales(6),
        np.zeros(6, np.int8),
        int32s(*range(6)),
        *RESULT,
        transB=1,
    ),
    fused("QGemm", *stored(70, 3), WEIGHTS, scales(), np.int8(1), transA=1, alpha=0.5),
]

# ONNX Runtime orders their float steps in its own way, so a result may differ by one.
REQUANTISED = [
    fused("QLinearAdd", *stored(3, 4, 5), *stored(4, 1, seed=1), *RESULT),
    fused("QLinearMul", *stored(3, 4, 5), *stored(5, seed=1), *RESULT),
    fused(
        "QLinearAdd", *stored(9, dtype=np.int8), *stored(9, seed=1, dtype=np.int8), np.float32(0.1)
    ),
    fused("QLinearSigmoid", *stored(3, 40), np.float32(1 / 256), np.uint8(0)),
    fused("QLinearLeakyRelu", *stored(3, 40), *RESULT, alpha=0.2),
    fused("QLinearSoftmax", *stored(3, 4, 5), np.float32(1 / 256), np.uint8(0), axis=1, opset=13),
    fused("QLinearSoftmax", *stored(3, 4, 5), np.float32(1 / 256), np.uint8(0), axis=1, opset=11),
    fused("QLinearConcat", *RESULT, *stored(3, 4), *stored(3, 2, seed=1), axis=-1),
    fused("QLinearWhere", MATRIX > 0, *stored(3, 4), *stored(4, seed=1), *RESULT),
    fused("QLinearGlobalAveragePool", *stored(2, 4, 5, 6), *RESULT),
    fused("QLinearGlobalAveragePool", *stored(2, 4, 5, 6), *RESULT, channels_last=1),
    fused("QLinearAveragePool", *stored(2, 4, 5, 6), *RESULT, kernel_shape=[2, 3], pads=[1] * 4),
]


def matmul_bits(bits: int, depth: int, *more: np.ndarray | None) -> Form:
    blocks = -(-depth // 16)
    packed = steps(5, blocks, 2 * bits)
    return fused(
        "MatMulNBits",
        floats(2, 3, depth),
        packed,
        scales(5 * blocks),
        *more,
        K=depth,
        N=5,
        bits=bits,
        block_size=16,
    )


ROWS = Fed(ints(2, 0, -1, 2).reshape(2, 2))
BLOCKS = [
    matmul_bits(4, 48),
    matmul_bits(4, 40, steps(10), None, floats(5)),
    matmul_bits(4, 32, floats(10) + 8),
    matmul_bits(4, 32, None, np.arange(32, dtype=np.int32) % 2),
    matmul_bits(8, 48, steps(15)),
    matmul_bits(2, 64),
    fused(
        "MatMulNBits",
        floats(2, 16),
        steps(1, 1, 8),
        scales(1),
        K=16,
        N=1,
        block_size=16,
        weight_prepacked=0,
    ),
    fused(
        "MatMulBnb4",
        floats(2, 3, 32),
        steps(80),
        scales(10),
        K=32,
        N=5,
        block_size=16,
        quant_type=0,
    ),
    fused("MatMulBnb4", floats(33), steps(116), scales(8), K=33, N=7, block_size=32, quant_type=1),
    fused("GatherBlockQuantized", steps(4, 24), ROWS, scales(4, 3), block_size=16),
    fused("GatherBlockQuantized", steps(4, 24), ROWS, scales(4, 3), steps(4, 2), block_size=16),
    fused("GatherBlockQuantized", steps(4, 32), ROWS, scales(4, 2), block_size=16, bits=8),
    fused("DynamicQuantizeMatMul", floats(2, 3, 70), WEIGHTS, scales(6), None, floats(6)),
    fused(
        "MatMulIntegerToFloat",
        steps(3, 70),
        WEIGHTS,
        scales(1),
        scales(6),
        steps(1),
        steps(6, dtype=np.int8),
        floats(6),
    ),
]

TOKENS = floats(2, 3, 32)
PROJECTION = [floats(32, 48) / 5, floats(48)]
PADDING = int32s([1, 1, 1, 1, 0], [0, 1, 1, 1, 1])
TABLES = [floats(9, 8), floats(9, 8, seed=1)]
CACHED = "y keys values"
HEADS = [floats(2, 2, 3, 4), fed(2, 2, 6, 4), fed(2, 2, 6, 4, seed=2)]


def group_query(
    length: int, held: int, totals: list[int], *more: object, **attributes: object
) -> Form:
    batch = len(totals)
    new = [fed(batch, length, width, seed=seed) for seed, width in enumerate([64, 32, 32])]
    past = [fed(batch, 2, held, 16, seed=seed) if held else None for seed in (1, 2)]
    lengths = [Fed(int32s(*totals) - 1), Fed(np.array(max(totals), np.int32))]
    return fused(
        "GroupQueryAttention",
        *new,
        *past,
        *lengths,
        *more,
        num_heads=4,
        kv_num_heads=2,
        outputs=CACHED,
        **attributes,
    )


ATTENTION = [
    Form(
        "Attention",
        23,
        floats(2, 4, 3, 8),
        fed(2, 2, 70, 8),
        fed(2, 2, 70, 5),
        Fed(np.arange(210).reshape(3, 70) % 70 > 65),
    ),
    Form(
        "Attention",
        23,
        TOKENS,
        fed(2, 3, 8),
        fed(2, 3, 6),
        None,
        fed(2, 1, 2, 8),
        fed(2, 1, 2, 6),
        is_causal=1,
        q_num_heads=4,
        kv_num_heads=1,
        outputs=CACHED,
    ),
    Form("Attention", 23, *HEADS, Fed(np.tri(3, 6, -1) > 0)),
    Form("Attention", 23, *HEADS, np.tri(3, 6, -1) > 0, qk_matmul_output_mode=3, outputs="y k v p"),
    Form("Attention", 24, *HEADS, None, None, None, Fed(ints(5, 2)), is_causal=1),
    Form("RotaryEmbedding", 23, TOKENS, *TABLES, ints(0, 1, 2, 8, 3, 5).reshape(2, 3), num_heads=2),
    fused("Attention", TOKENS, *PROJECTION, num_heads=2),
    fused("Attention", TOKENS, *PROJECTION, Fed(int32s(2, 3)), num_heads=2, scale=0.5),
    fused("Attention", TOKENS, *PROJECTION, Fed(int32s(2, 3, 0, 1)), num_heads=4),
    fused(
        "Attention",
        TOKENS,
        *PROJECTION,
        Fed(PADDING),
        fed(2, 2, 2, 2, 8),
        num_heads=2,
        unidirectional=1,
        outputs="y present",
    ),
    fused(
        "Attention",
        TOKENS,
        *PROJECTION,
        Fed(int32s(*[np.tri(3)] * 2)),
        None,
        fed(1, 2, 3, 3),
        num_heads=2,
        qkv_hidden_sizes=[20, 20, 8],
        mask_filter_value=-2.0,
    ),
    fused(
        "QAttention",
        steps(2, 3, 70),
        WEIGHTS,
        floats(6),
        scales(),
        scales(6) / 9,
        Fed(PADDING[:, 2:]),
        np.uint8(128),
        num_heads=1,
    ),
    fused(
        "MultiHeadAttention",
        TOKENS,
        fed(2, 5, 32),
        fed(2, 5, 8),
        floats(72),
        Fed(PADDING),
        num_heads=2,
    ),
    fused(
        "MultiHeadAttention",
        TOKENS,
        fed(2, 2, 5, 16),
        fed(2, 2, 5, 16, seed=2),
        floats(96),
        num_heads=2,
    ),
    fused(
        "MultiHeadAttention",
        TOKENS,
        fed(2, 3, 32),
        fed(2, 3, 32, seed=2),
        None,
        None,
        fed(2, 1, 3, 5),
        fed(2, 4, 2, 8),
        fed(2, 4, 2, 8, seed=2),
        num_heads=4,
        unidirectional=1,
        outputs=CACHED,
    ),
    fused(
        "MultiHeadAttention",
        floats(2, 1, 8),
        fed(2, 5, 8),
        fed(2, 5, 8, seed=2),
        num_heads=2,
        unidirectional=1,
    ),
    fused("RotaryEmbedding", TOKENS, Fed(ints(4)), *TABLES),
    fused(
        "RotaryEmbedding",
        floats(2, 2, 3, 16),
        Fed(ints(0, 1, 2, 8, 3, 5).reshape(2, 3)),
        *TABLES,
        interleaved=1,
    ),
    fused("RotaryEmbedding", TOKENS, Fed(ints(1)), *TABLES, num_heads=1, rotary_embedding_dim=16),
    fused("MultiHeadAttention", TOKENS, fed(2, 5, 32), fed(2, 5, 8), num_heads=2, unidirectional=1),
    fused(
        "CausalConvWithState",
        CUBE,
        floats(4, 1, 3),
        floats(4),
        fed(3, 4, 4),
        activation="silu",
        dilation=2,
        ndim=1,
        outputs="y state",
    ),
    *[
        fused(
            "LinearAttention",
            floats(2, 3, 4 * queries),
            Fed(floats(2, 3, 8) / 3),
            fed(2, 3, 5 * states),
            fed(2, states, 4, 5),
            Fed(-scales(2, 3, states)),
            fed(2, 3, states),
            q_num_heads=queries,
            kv_num_heads=states,
            outputs="y state",
        )
        for queries, states in [(4, 2), (2, 4)]
    ],
    group_query(5, 0, [5, 5]),
    group_query(5, 0, [5, 3], causal=0),
    group_query(5, 0, [5, 3], local_window_size=2),
    group_query(5, 0, [5], *TABLES, Fed(ints(2, 1, 4, 5, 0)[None]), do_rotary=1),
    group_query(
        1,
        4,
        [5],
        k_quant_type="NONE",
        v_quant_type="NONE",
        sliding_window_cache=0,
        qk_norm_epsilon=1e-6,
    ),
    group_query(5, 0, [5], *TABLES, do_rotary=1, local_window_size=2),
    group_query(1, 4, [5, 3], *TABLES, do_rotary=1, rotary_interleaved=1, softcap=2.0),
    group_query(3, 8, [6], *TABLES, do_rotary=1, scale=0.3),
    group_query(1, 4, [5], None, None, None, fed(1, 1, 1, 5), floats(4)),
    group_query(1, 4, [5], *TABLES, Fed(ints(7).reshape(1, 1)), do_rotary=1, smooth_softmax=1),
    fused(
        "GroupQueryAttention",
        floats(1, 3, 64),
        None,
        None,
        None,
        None,
        int32s(2),
        np.int32(3),
        num_heads=4,
        kv_num_heads=2,
        outputs=CACHED,
    ),
]

WORDS = int32s([3, 1, 4], [1, 5, 2])
EMBEDDINGS = [floats(6, 8), floats(4, 8), floats(2, 8), floats(8), floats(8, seed=1)]
FILTER = floats(3, 4, 3, 3)
FUSIONS = [
    fused("Gelu", CUBE),
    fused("BiasGelu", CUBE, floats(5)),
    fused("FastGelu", CUBE),
    fused("FastGelu", CUBE, floats(5)),
    fused("QuickGelu", CUBE),
    fused("QuickGelu", CUBE, alpha=1.0),
    fused("FusedConv", IMAGE, FILTER, floats(3), fed(2, 3, 3, 4), activation="Relu"),
    fused("FusedConv", IMAGE, FILTER, activation="Clip", activation_params=[-1.0, 2.0]),
    fused("FusedConv", IMAGE, FILTER, activation="HardSigmoid", activation_params=[0.1, 0.4]),
    fused(
        "FusedConv", IMAGE, FILTER, activation="LeakyRelu", activation_params=[0.1], pads=[1] * 4
    ),
    *[
        fused("FusedGemm", MATRIX, floats(4, 2), floats(2), activation=name)
        for name in ["Tanh", "Sigmoid", "Softplus", "Softsign"]
    ],
    *[
        fused("FusedGemm", MATRIX, floats(2, 4), transB=1, activation=name, activation_alpha=0.3)
        for name in ["Elu", "LeakyRelu", "ThresholdedRelu"]
    ],
    fused(
        "FusedGemm",
        MATRIX,
        floats(4, 2),
        activation="Selu",
        activation_alpha=1.5,
        activation_gamma=2.0,
    ),
    fused("FusedMatMul", CUBE, fed(3, 2, 4), transA=1, transB=1, alpha=0.3),
    fused("FusedMatMul", CUBE, fed(2, 4, 5), transBatchA=1, transBatchB=1, transB=1),
    fused("TransposeMatMul", CUBE, floats(4, 2), transA=1),
    fused("SkipLayerNormalization", CUBE, fed(3, 4, 5), *statistics(5)[:3], outputs="y _ _ sum"),
    fused("SkipLayerNormalization", CUBE, fed(4, 5), floats(5), epsilon=0.1),
    fused(
        "SkipSimplifiedLayerNormalization",
        CUBE,
        fed(3, 4, 5),
        *statistics(5)[:2],
        outputs="y _ _ sum",
    ),
    Form("SimplifiedLayerNormalization", 14, CUBE, floats(5), epsilon=0.1, outputs="y inverse"),
    fused(
        "EmbedLayerNormalization",
        WORDS,
        Fed(WORDS % 2),
        *EMBEDDINGS,
        Fed(int32s([1, 1, 0], [1, 1, 1])),
        outputs="y lengths sum",
    ),
    fused(
        "EmbedLayerNormalization",
        WORDS,
        None,
        *EMBEDDINGS[:2],
        None,
        *EMBEDDINGS[3:],
        None,
        int32s([2, 0, 3]),
        outputs="y lengths",
    ),
    fused(
        "QEmbedLayerNormalization",
        WORDS,
        Fed(WORDS % 2),
        *[steps(*table.shape, seed=seed) for seed, table in enumerate(EMBEDDINGS)],
        Fed(int32s([1, 1, 0], [1, 1, 1])),
        *scales(5),
        *steps(5),
        outputs="y lengths",
    ),
]

SIGNAL = floats(2, 45, 1)
CROP = reals(0, 0, -0.2, 0.3, 1, 1, 0.7, 1.1)
OTHERS = [
    *[
        Form(
            "GridSample",
            20,
            IMAGE,
            fed(2, 7, 9, 2),
            mode=mode,
            padding_mode=outside,
            align_corners=corners,
        )
        for mode, outside, corners in product(
            ["nearest", "linear", "cubic"], ["zeros", "border", "reflection"], [0, 1]
        )
    ],
    Form(
        "GridSample", 16, IMAGE[:, :, :1], fed(2, 1, 9, 2), mode="bilinear", padding_mode="border"
    ),
    Form("GridSample", 20, floats(1, 2, 3, 4, 5), fed(1, 2, 3, 4, 3), padding_mode="reflection"),
    Form("AffineGrid", 20, floats(2, 2, 3), ints(2, 1, 3, 5), align_corners=1),
    Form(
        "DeformConv",
        19,
        IMAGE,
        floats(6, 2, 2, 3),
        fed(2, 24, 3, 3),
        floats(6),
        fed(2, 12, 3, 3),
        group=2,
        offset_group=2,
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 0, 0, 1],
    ),
    Form(
        "Col2Im",
        18,
        floats(2, 12, 9),
        ints(5, 6),
        ints(2, 3),
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 0, 0, 1],
    ),
    Form("MaxPool", 12, IMAGE, kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1, outputs="y at"),
    Form(
        "MaxPool",
        12,
        IMAGE.round(),
        kernel_shape=[3, 3],
        pads=[1] * 4,
        storage_order=1,
        outputs="y at",
    ),
    Form(
        "MaxPool",
        12,
        floats(2, 2, 3, 4, 5),
        kernel_shape=[2, 2, 2],
        storage_order=1,
        outputs="y at",
    ),
    Form(
        "MaxUnpool",
        11,
        floats(1, 2, 2),
        Fed(ints(1, 2, 5, 9).reshape(1, 2, 2)),
        kernel_shape=[3],
        strides=[2],
    ),
    Form(
        "MaxUnpool",
        11,
        floats(1, 2, 2),
        ints(1, 2, 5, 9).reshape(1, 2, 2),
        ints(1, 2, 5),
        kernel_shape=[2],
        strides=[2],
    ),
    *[
        Form(
            "Resize",
            13,
            IMAGE,
            None,
            reals(1, 1, 0.5, 1.6),
            mode=mode,
            coordinate_transformation_mode="align_corners",
        )
        for mode in ["linear", "cubic"]
    ],
    Form(
        "Resize",
        13,
        IMAGE,
        CROP,
        reals(1, 1, 1.5, 0.6),
        mode="linear",
        coordinate_transformation_mode="tf_crop_and_resize",
    ),
    Form("LpPool", 18, IMAGE, kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1, p=3),
    Form(
        "MaxRoiPool",
        21,
        IMAGE,
        Fed(reals(1, 0, 1, 9, 6, 0, 3, -4, 30, 5, 0, 40, 0, 50, 2).reshape(3, 5)),
        pooled_shape=[2, 3],
        spatial_scale=0.5,
    ),
    Form(
        "Resize",
        18,
        IMAGE,
        None,
        reals(1, 1, 0.6, 0.5),
        mode="linear",
        antialias=1,
        exclude_outside=1,
    ),
    Form(
        "Resize",
        18,
        IMAGE,
        None,
        None,
        ints(2, 4, 3, 11),
        mode="cubic",
        antialias=1,
        exclude_outside=1,
    ),
    Form(
        "Resize",
        18,
        IMAGE,
        None,
        None,
        ints(8, 8),
        axes=[2, 3],
        mode="linear",
        keep_aspect_ratio_policy="not_larger",
    ),
    Form(
        "Resize",
        13,
        IMAGE,
        CROP,
        None,
        ints(2, 4, 7, 4),
        mode="linear",
        coordinate_transformation_mode="tf_crop_and_resize",
        extrapolation_value=9.0,
    ),
    Form("DFT", 17, SIGNAL, onesided=1),
    Form("DFT", 17, floats(2, 3, 5, 2), np.int64(8), axis=2, inverse=1),
    Form("DFT", 20, floats(2, 9, 3, 2), np.int64(7), Fed(np.array(-3))),
    Form("STFT", 17, SIGNAL, np.int64(7), floats(12), np.int64(12)),
    Form("STFT", 17, SIGNAL, np.int64(5), None, np.int64(16), onesided=0),
    Form(
        "MelWeightMatrix",
        17,
        np.array(20),
        np.int64(400),
        np.int64(16000),
        np.float32(20),
        np.float32(7600),
    ),
    Form("Det", 11, floats(2, 3, 5, 5)),
    Form("Det", 11, reals(0, 1, 2, 0, 3, 4, 0, 5, 6).reshape(3, 3)),
    Form("Unique", 11, CUBE.round(), sorted=0, outputs="y firsts inverse counts"),
    Form(
        "Unique",
        11,
        (floats(2, 30, 1) > 0).astype(np.int64),
        axis=1,
        outputs="y firsts inverse counts",
    ),
    Form(
        "Unique",
        11,
        (floats(2, 30) > 0).astype(np.int64),
        axis=-1,
        sorted=0,
        outputs="y firsts inverse counts",
    ),
    Form("ReverseSequence", 10, CUBE, Fed(ints(3, 1, 2, 3))),
    Form("Affine", 7, CUBE, alpha=0.3, beta=2.0),
    Form("Crop", 7, IMAGE, border=[1, 2, 3, 0]),
    Form("Crop", 7, IMAGE, border=[1, 2, 0, 0], scale=[2, 3]),
    Form("DynamicSlice", 9, IMAGE, ints(1), ints(-1), ints(2)),
    Form("Scale", 7, CUBE, scale=0.3),
    Form("MeanVarianceNormalization", 8, IMAGE, across_channels=1, normalize_variance=0),
    Form("MeanVarianceNormalization", 8, IMAGE, across_channels=0, normalize_variance=1),
    Form("ImageScaler", 7, IMAGE, scale=0.3, bias=[1.0, 2.0, 3.0, 4.0]),
    Form("ParametricSoftplus", 7, CUBE, alpha=0.3, beta=2.0),
    Form("ScaledTanh", 7, CUBE, alpha=0.3, beta=2.0),
    fused("GridSample", IMAGE, fed(2, 3, 3, 2), mode="bicubic"),
    fused("Trilu", CUBE, np.int64(1), upper=0),
    Form("Celu", 12, CUBE, alpha=-0.7),
    Form(
        "BatchNormalization",
        15,
        IMAGE,
        *statistics(4),
        training_mode=1,
        momentum=0.7,
        outputs="y mean variance",
    ),
    Form(
        "SoftmaxCrossEntropyLoss", 13, CUBE, Fed(WHOLE[:, 0] % 4), np.abs(floats(4)), ignore_index=2
    ),
    Form(
        "TfIdfVectorizer",
        9,
        int32s([1, 2, 1, 3, 2, 2], [3, 3, 1, 1, 2, 3]),
        mode="TFIDF",
        weights=[1.5, 2.0, 3.0, 4.0],
        min_gram_length=1,
        max_gram_length=3,
        max_skip_count=2,
        ngram_counts=[0, 1, 5],
        ngram_indexes=[0, 1, 2, 3],
        pool_int64s=[2, 1, 2, 3, 3, 1, 1, 2],
    ),
]

MANY = np.full((200, 200), 0.25, np.float32)
# Each with its mean and deviation.
CHANCES = [
    (Form("RandomNormal", 22, shape=[200, 200], mean=3.0, scale=2.0, seed=1.0), 3, 2),
    (Form("RandomNormalLike", 22, MANY, dtype=TensorProto.DOUBLE, seed=2.0), 0, 1),
    (Form("RandomUniform", 22, shape=[40000], low=-1.0, high=5.0, seed=3.0), 2, 3**0.5),
    (Form("RandomUniformLike", 22, MANY.astype(np.float16), seed=4.0), 0.5, 12**-0.5),
    (Form("Bernoulli", 22, MANY, seed=5.0), 0.25, 3**0.5 / 4),
    (Form("Dropout", 22, MANY, np.float32(0.2), np.True_, seed=6), 0.25, 0.125),
    (
        Form("Multinomial", 22, reals(0, -np.inf, np.log(3))[None], sample_size=40000, seed=7.0),
        1.5,
        0.75**0.5,
    ),
]

QUANTISED_LSTM = fused(
    "DynamicQuantizeLSTM",
    floats(4, 2, 3),
    steps(2, 3, 20, dtype=np.int8) // 2,
    steps(2, 5, 20, dtype=np.int8) // 2,
    floats(2, 40),
    *[None] * 4,
    scales(2, 20) / 3,
    np.zeros((2, 20), np.int8),
    scales(2) / 3,
    np.int8([3, -2]),
    hidden_size=5,
    direction="bidirectional",
    outputs="y state memory",
)


def experts(x: np.ndarray, activation: str, biased: bool = True, **attributes: object) -> Form:
    inner = 12 if activation == "swiglu" else 6
    first, second = (floats(4, inner), floats(4, 5)) if biased else (None, None)
    layers = [floats(4, inner, 5), first, floats(4, 5, 6), second]
    return fused("MoE", x, fed(x.size // 5, 4), *layers, activation_type=activation, **attributes)


EXPERTS = [
    experts(CUBE[0], "relu", biased=False, k=1),
    experts(CUBE, "gelu", k=2, normalize_routing_weights=1),
    experts(CUBE, "silu", k=3),
    experts(CUBE, "identity", k=4),
    experts(CUBE, "swiglu", k=2, swiglu_fusion=1),
    experts(
        CUBE,
        "swiglu",
        k=2,
        swiglu_fusion=1,
        swiglu_limit=1.5,
        activation_alpha=1.7,
        activation_beta=1.0,
    ),
]

RARE_FORMS = [*QUANTISED, *REQUANTISED, *BLOCKS, *ATTENTION, *FUSIONS, *EXPERTS, *OTHERS]
