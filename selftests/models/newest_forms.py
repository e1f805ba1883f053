# SPDX-License-Identifier: MIT
"""Models of one node in opsets 28 and 29, each with what NumPy makes of ONNX's text."""

import hashlib

import numpy as np

from forms import CUBE, IMAGE, MATRIX, WHOLE, Fed, Form, reals
from harness import floats, ints

Answer = tuple[Form, np.ndarray]


def shifts(dtype: type) -> list[Answer]:
    limits = np.iinfo(dtype)
    x = np.array([limits.min, -5, -1, 0, 5, limits.max], dtype)[:, None]
    counts = np.array([-1, 0, 1, limits.bits - 1, limits.bits, 99], dtype)
    return [
        (Form("BitShift", 28, x, counts, direction="LEFT"), x << counts),
        (Form("BitShift", 28, x, counts, direction="RIGHT"), x >> counts),
    ]


def packing(radix: int, size: int, word: type, **attributes: int) -> list[Answer]:
    """Two columns of 11 codes, each of which becomes one of Python's long integers."""
    codes = np.random.default_rng(radix).integers(0, radix, (11, 2)).astype(np.uint8)
    width, item = (radix**size - 1).bit_length(), np.dtype(word).itemsize
    length = -(-width * -(-11 // size) // (8 * item)) * item
    numbers = [
        sum(int(code) * radix ** (i % size) << i // size * width for i, code in enumerate(column))
        for column in codes.T
    ]
    words = np.stack([np.frombuffer(n.to_bytes(length, "little"), word) for n in numbers], 1)
    attributes = {"axis": 0, **(attributes or {"radix": radix, "group_size": size})}
    return [
        (Form("Pack", 29, codes, output_type=12 if item == 4 else 2, **attributes), words),
        (Form("Unpack", 29, words, np.int64(11), **attributes), codes),
    ]


def causal_conv() -> Answer:
    weights, past = floats(4, 1, 2), floats(3, 4, 3)
    steps = np.concatenate([past, CUBE], 2)
    y = steps[..., :5] * weights[..., 0] + steps[..., 3:] * weights[..., 1]
    return Form("CausalConvWithState", 29, CUBE, weights, None, past, dilation=3), y


def linear_attention() -> Answer:
    q, k, v = floats(1, 5, 2, 3), floats(1, 5, 2, 3, seed=1), floats(1, 5, 4, 2)
    scores = np.tril(np.einsum("bthd,bshd->bhts", q, k)).repeat(2, 1)
    y = np.einsum("bhts,bshe->bthe", scores, v).reshape(1, 5, 8)
    heads = {"q_num_heads": 2, "kv_num_heads": 2, "v_num_heads": 4}
    inputs = [x.reshape(1, 5, -1) for x in (q, k, v)]
    return Form("LinearAttention", 29, *inputs, update_rule="linear", scale=1.0, **heads), y


# Elements and bytes of a block, and the CRC-32 of what ONNX 1.24's reference makes of blocks_of(),
# after NumPy's nan_to_num() and with no negative zeros.
BLOCK_FORMATS = {
    "iq1_m": (256, 56, 0x999019ED),
    "iq1_s": (256, 50, 0x971C5F85),
    "iq2_s": (256, 82, 0xF446B731),
    "iq2_xs": (256, 74, 0xD5CF3123),
    "iq2_xxs": (256, 66, 0x7EA1D3F7),
    "iq3_s": (256, 110, 0x956758F8),
    "iq3_xxs": (256, 98, 0xF2642CAB),
    "iq4_nl": (32, 18, 0xEA5A5A38),
    "iq4_xs": (256, 136, 0xEBA5B724),
    "mxfp4": (32, 17, 0xE7167155),
    "nvfp4": (64, 36, 0x81513A8C),
    "q1_0": (128, 18, 0x2C48F7E8),
    "q2_0": (64, 18, 0xB84B9110),
    "q2_k": (256, 84, 0xE81FDA3A),
    "q3_k": (256, 110, 0xF2E64DBD),
    "q4_0": (32, 18, 0x1A11B403),
    "q4_1": (32, 20, 0x9B9B1CD9),
    "q4_k": (256, 144, 0xBCD84310),
    "q5_0": (32, 22, 0x36B2D8CC),
    "q5_1": (32, 24, 0x7497C6A1),
    "q5_k": (256, 176, 0x529DA174),
    "q6_k": (256, 210, 0x74DADDA4),
    "q8_0": (32, 34, 0x5E04FE0F),
    "q8_1": (32, 36, 0xE5E636AB),
    "q8_k": (256, 292, 0x4D0004FD),
    "tq1_0": (256, 54, 0x42FCF8F6),
    "tq2_0": (256, 66, 0x743E7EA0),
}


def blocks_of(name: str) -> Form:
    elements, size, _ = BLOCK_FORMATS[name]
    x = np.frombuffer(hashlib.shake_128(name.encode()).digest(6 * size), np.uint8)
    return Form("DequantizePacked", 29, x, format=f"gguf:{name}", shape=[2, 3 * elements])


def packed_bytes() -> list[Answer]:
    codes = np.arange(-16, 16, dtype=np.int8)
    x = np.frombuffer(np.float16(0.25).tobytes() + codes.tobytes(), np.uint8)
    return [
        (
            Form("DequantizePacked", 29, x, format="gguf:q8_0", shape=[32], output_dtype=11),
            codes / 4,
        ),
        *(
            (
                Form("DequantizePacked", 29, x[:0], format=f"gguf:{n}", shape=[0, 256]),
                floats(0, 256),
            )
            for n in BLOCK_FORMATS
        ),
    ]


GATE = floats(3, 4, 5, seed=1)
TINY = reals(1e-8, -1e-8, 3e-9)
EXTREMES = reals(-np.inf, -np.inf, -900, 3, 2, 800, 801, np.inf, 1, np.nan, 0)
EXPERTS, BIASES, CHOSEN = floats(3, 2, 4), floats(3, 2), ints(2, 0, 1, 1, 0, 2).reshape(3, 2)
SOFT_STEP = np.tanh(np.float32(2 / np.pi) ** 0.5 * (CUBE + 0.044715 * CUBE**3))
WAVE = np.cos(np.arange(9, dtype=np.float32) * np.float32(2 * np.pi / 9))

NEWEST: list[Answer] = [
    *shifts(np.int8),
    *shifts(np.int64),
    (Form("Mod", 28, CUBE, GATE), CUBE % GATE),
    (
        Form("SpaceToDepth", 28, IMAGE[:, :, :4], blocksize=2, mode="CRD"),
        IMAGE[:, :, :4].reshape(2, 4, 2, 2, 3, 2).transpose(0, 1, 3, 5, 2, 4).reshape(2, 16, 2, 3),
    ),
    (Form("SwiGLU", 28, CUBE, Fed(GATE), alpha=0.5), CUBE / (1 + np.exp(-CUBE / 2)) * GATE),
    (Form("GeGLU", 29, CUBE, Fed(GATE), approximate="tanh"), CUBE * (1 + SOFT_STEP) / 2 * GATE),
    (Form("Expm1", 29, TINY), np.expm1(TINY)),
    (Form("Log1p", 29, TINY), np.log1p(TINY)),
    (Form("LogCumSumExp", 29, CUBE, axis=-1), np.logaddexp.accumulate(CUBE, -1)),
    (
        Form("LogCumSumExp", 29, EXTREMES),
        reals(-np.inf, -np.inf, -900, 3, 3.313262, 800, 801.3133, np.inf, np.inf, np.nan, np.nan),
    ),
    (Form("Gemm", 29, CUBE, MATRIX.T, floats(3), transA=1), CUBE.mT @ MATRIX.T + floats(3)),
    (Form("Gemm", 29, floats(3), MATRIX, floats(4), transA=1), floats(3) @ MATRIX + floats(4)),
    (
        Form("GroupedMatMul", 29, MATRIX, EXPERTS, Fed(CHOSEN), BIASES, transB=1),
        np.einsum("mk,msnk->msn", MATRIX, EXPERTS[CHOSEN]) + BIASES[CHOSEN],
    ),
    (Form("HammingWindow", 29, np.array(9)), 0.54 - 0.46 * WAVE),
    (Form("HammingWindow", 29, np.array(9), alpha=0.6, beta=0.3), 0.6 - 0.3 * WAVE),
    (
        Form("MeanVarianceNormalization", 29, MATRIX, axes=[0], epsilon=0.5),
        (MATRIX - MATRIX.mean(0)) / (MATRIX.std(0) + 0.5),
    ),
    (
        Form(
            "ScatterElements", 29, reals(1, 2, 3), ints(0, -3, 2), reals(3, 5, 4), reduction="mean"
        ),
        reals(3, 2, 3.5),
    ),
    (
        Form("ScatterND", 29, WHOLE, np.int32([[1], [1]]), -WHOLE[:2] * 3, reduction="mean"),
        np.stack([WHOLE[0], (-2 * WHOLE[1] - 3 * WHOLE[0]) // 3, *WHOLE[2:]]),
    ),
    *packing(8, 1, np.uint8, bits=3),
    *packing(256, 1, np.uint32, bits=8),
    *packing(3, 5, np.uint8),
    *packing(200, 8, np.uint32),
    *packed_bytes(),
    causal_conv(),
    linear_attention(),
]
